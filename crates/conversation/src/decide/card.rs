//! Drawing an approval card from the arguments that will be sent. Nothing is left out or shortened.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use prusik_workspace::{Line, Tool, Workspace};
use serde_json::Value;

use crate::{Card, Field, Millis};

pub(super) fn draw(
    workspace: &Workspace,
    tool: &Tool,
    arguments: &Value,
    id: &str,
    code: String,
    expires_at: Millis,
) -> Card {
    let schemas = &tool.parameters["properties"];
    let shown = |name: &str| arguments.get(name).map(|value| show(workspace, &schemas[name], value));
    // In the schema's order, which the developer chose, and not the model's.
    let mut names: Vec<&String> = arguments.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    names.sort_by_key(|name| schemas.as_object().and_then(|all| all.keys().position(|key| key == *name)));
    let fields =
        names.into_iter().filter_map(|name| Some(Field { label: label(&schemas[name], name), value: shown(name)? }));

    let summary = tool.policy.approval.as_ref().and_then(|rule| rule.summary.as_deref());
    Card {
        summary: summary.map_or_else(|| tool.description.trim().into(), |summary| fill(summary.trim(), shown)),
        fields: fields.collect(),
        ..blank(workspace, id, code, expires_at)
    }
}

/// Only staff see these, so that they know why they are asked.
pub(super) fn broken_rules(tool: &Tool, names: &[String]) -> impl Iterator<Item = Field> {
    tool.policy.rules.iter().filter(|rule| names.contains(&rule.name)).map(|rule| Field {
        label: format!("Breaks the rule {}", rule.name),
        value: one_line(rule.message.as_deref().unwrap_or(rule.require.text())),
    })
}

pub(super) fn draw_command(
    workspace: &Workspace,
    command: &str,
    reason: &str,
    id: &str,
    code: String,
    expires_at: Millis,
) -> Card {
    Card {
        summary: workspace.line(Line::CommandCard).into(),
        command: Some(command.chars().map(|c| if matches!(c, '\n' | '\t') { c.into() } else { exact(c) }).collect()),
        fields: vec![Field { label: workspace.line(Line::CommandReason).into(), value: one_line(reason) }],
        approve: workspace.line(Line::CommandAllow).into(),
        deny: workspace.line(Line::CommandDeny).into(),
        ..blank(workspace, id, code, expires_at)
    }
}

/// To a shell, a zero-width or no-break space is part of a word.
fn exact(c: char) -> String {
    if c.is_ascii_graphic() || c.escape_debug().len() == 1 { c.into() } else { c.escape_unicode().to_string() }
}

fn blank(workspace: &Workspace, id: &str, code: String, expires_at: Millis) -> Card {
    let how = workspace.line(Line::CardCode).replace("{code}", &code);
    let zone = workspace.business.timezone.iana_name().unwrap_or("UTC");
    let time = format!("{} ({zone})", workspace.format_time(expires_at));
    let until = workspace.line(Line::CardExpires).replace("{time}", &time);
    Card {
        approval: id.into(),
        heading: workspace.line(Line::CardHeading).into(),
        summary: String::new(),
        command: None,
        fields: Vec::new(),
        code,
        footer: format!("{how} {until}"),
        approve: workspace.line(Line::Approve).into(),
        deny: workspace.line(Line::Deny).into(),
    }
}

/// One pass, so that braces inside a value stay as they are.
fn fill(template: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}') {
            Some((name, rest)) => text.extend([value_of(name).as_deref().unwrap_or("–"), rest]),
            None => text.extend(["{", piece]),
        }
    }
    text
}

fn label(schema: &Value, name: &str) -> String {
    schema["title"].as_str().map_or_else(|| one_line(&name.replace('_', " ")), str::to_owned)
}

fn show(workspace: &Workspace, schema: &Value, value: &Value) -> String {
    match value {
        Value::Null => "–".into(),
        Value::Bool(yes) => workspace.line(if *yes { Line::Yes } else { Line::No }).into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => date(workspace, schema, text).unwrap_or_else(|| one_line(text)),
        Value::Array(items) if items.is_empty() => "–".into(),
        Value::Array(items) => {
            items.iter().map(|item| show(workspace, &schema["items"], item)).collect::<Vec<_>>().join("; ")
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| {
                let schema = &schema["properties"][name];
                format!("{}: {}", label(schema, name), show(workspace, schema, value))
            });
            format!("({})", fields.collect::<Vec<_>>().join(", "))
        }
    }
}

fn date(workspace: &Workspace, schema: &Value, text: &str) -> Option<String> {
    match schema["format"].as_str()? {
        "date" => {
            let day = text.parse::<Date>().ok().filter(|date| date.to_string() == text)?;
            let noon = workspace.business.timezone.to_timestamp(day.at(12, 0, 0, 0)).ok()?;
            Some(workspace.format_time(noon.as_millisecond()).rsplit_once(", ")?.0.into())
        }
        "date-time" => {
            let local = || workspace.business.timezone.to_timestamp(text.parse::<DateTime>().ok()?).ok();
            let time = text.parse::<Timestamp>().ok().or_else(local)?;
            // The words have no place for seconds or a bracketed zone, and nothing may be hidden.
            (time.as_nanosecond() % 60_000_000_000 == 0 && !text.contains('['))
                .then(|| workspace.format_time(time.as_millisecond()))
        }
        _ => None,
    }
}

/// A value cannot forge another line of the card, or reorder what is shown.
fn one_line(text: &str) -> String {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let visible = |c: char| if hidden(c) { c.escape_unicode().to_string() } else { c.to_string() };
    text.replace("\r\n", " ↵ ").replace('\n', " ↵ ").chars().map(visible).collect()
}
