//! Puts results, questions and offers of help into words.

use prusik_conversation::prompt::{Message, ToolSpec};
use prusik_conversation::{ErrorKey, FORGET, KNOWLEDGE_LOOKUP, ResultKind, ToolResult};
use serde_json::Value;

use super::arguments::spelling;
use super::choice::is_business;
use super::parameter::{Kind, Parameter};
use super::words::{objects, words};

pub(super) const PENDING: &str = "That needs approval first. Nothing has changed yet.";
const QUESTION: &str = "To do that I need";
const PICK: &str = "Please pick the";
const KEYS_WITH_REASONS: [&str; 15] = [
    "unauthorized",
    "forbidden",
    "not_found",
    "conflict",
    "rate_limited",
    "rejected",
    "backend_error",
    "tool_error",
    "mcp_error",
    "unreachable",
    "unreadable",
    "no_token",
    "not_configured",
    "over_limit",
    "invalid_arguments",
];
const PASSAGE_CHARS_MAX: usize = 900;
const LINE_CHARS_MAX: usize = 400;
const LINES_MAX: usize = 12;

/// What a result, or the engine's note about a write, means for the visitor. A fruitless lookup gives nothing.
pub(super) fn report(message: &Message) -> Option<String> {
    match message {
        Message::Result { tool, content, .. } => match serde_json::from_str::<ToolResult>(content) {
            Ok(result) if tool == KNOWLEDGE_LOOKUP => passage(&result.data?["passages"][0]),
            Ok(result) if tool == FORGET && result.result == ResultKind::Error => {
                Some("I could not tell which fact you mean, so I forgot nothing.".into())
            }
            Ok(result) => Some(outcome(&result)),
            Err(_) => Some("I could not read the answer to that.".into()),
        },
        Message::Note { text, .. } => noted_result(text).map(|result| outcome(&result)),
        Message::Visitor { .. } | Message::Agent { .. } => None,
    }
}

pub(super) fn ask_for(missing: &[Parameter]) -> String {
    let mut needs: Vec<String> = missing.iter().map(need).collect();
    let last = needs.pop().unwrap_or_default();
    if needs.is_empty() {
        format!("{QUESTION} {last}.")
    } else {
        format!("{QUESTION} {} and {last}.", needs.join(", "))
    }
}

pub(super) fn is_question(reply: &str) -> bool {
    reply.contains(QUESTION) || reply.contains(PICK)
}

pub(super) fn ask_to_pick(parameter: &Parameter) -> String {
    format!("{PICK} {}.", parameter.label())
}

pub(super) fn help(opening: &str, tools: &[ToolSpec]) -> String {
    let offers = tools.iter().filter(|tool| is_business(tool)).take(LINES_MAX).map(|tool| {
        let first_line = tool.description.lines().next().unwrap_or_default();
        let sentence = first_line.split(". ").next().unwrap_or_default().trim_end_matches('.');
        without_links(&shortened(if sentence.is_empty() { &tool.name } else { sentence }, LINE_CHARS_MAX))
    });
    let knows = tools.iter().any(|tool| tool.name == KNOWLEDGE_LOOKUP);
    let offers: Vec<String> = offers.chain(knows.then(|| "Answer questions about the business".into())).collect();
    if offers.is_empty() {
        return format!("{opening} This workspace has no tools or knowledge for me to answer from yet.");
    }
    format!("{opening} Here is what I can help with:\n\n- {}", offers.join("\n- "))
}

/// Leaves out each word that the link or media check could object to.
pub(super) fn without_links(text: &str) -> String {
    let dotted = |word: &str| word.split('.').skip(1).any(|after| after.starts_with(char::is_alphabetic));
    let suspect =
        |word: &str| word.contains("://") || word.contains(['<', '[', ']']) || (dotted(word) && !word.contains('@'));
    let lines = text.lines().map(|line| line.split(' ').filter(|word| !suspect(word)).collect::<Vec<_>>().join(" "));
    lines.collect::<Vec<_>>().join("\n")
}

fn noted_result(note: &str) -> Option<ToolResult> {
    objects(note).find_map(|object| serde_json::from_value(Value::Object(object)).ok())
}

fn outcome(result: &ToolResult) -> String {
    let message = fit_to_show(result).map(|message| shortened(&message, LINE_CHARS_MAX));
    let is_under_way = matches!(result.message.as_deref(), Some(ToolResult::UNDER_WAY | ToolResult::RUNNING));
    match (result.result, result.key()) {
        (ResultKind::Pending, _) if is_under_way => "That is under way, and has no result yet.".into(),
        (ResultKind::Pending, _) => PENDING.into(),
        (ResultKind::Error, Some(ErrorKey::NotSignedIn)) => "You need to be signed in for that.".into(),
        (ResultKind::Error, Some(ErrorKey::OutcomeUnknown)) => "I cannot tell whether that went through.".into(),
        // An MCP tool may have done its work before the error.
        (ResultKind::Error, Some(ErrorKey::ToolError | ErrorKey::McpError)) => {
            format!("There was an error. {}", message.unwrap_or_default()).trim().into()
        }
        (ResultKind::Error, _) => format!("Sorry, that did not work. {}", message.unwrap_or_default()).trim().into(),
        (ResultKind::Ok, _) => match (message, result.data.as_ref().map(list).filter(|list| !list.is_empty())) {
            (Some(message), Some(list)) => format!("{message}\n\n{list}"),
            (None, Some(list)) => format!("Here are the details:\n\n{list}"),
            (Some(message), None) => message,
            (None, None) if result.data.is_some() => "Nothing came back for that.".into(),
            (None, None) => "Done.".into(),
        },
    }
}

/// The engine's messages instruct a model, so only a reason or the business's own words are passed on.
fn fit_to_show(result: &ToolResult) -> Option<String> {
    let message = result.message.as_deref()?;
    match result.error_key.as_deref() {
        None => (message != ToolResult::DONE_UNREAD).then(|| message.into()),
        Some("rule_refused") => {
            Some(message.replace(ToolResult::UNJUDGED, "I could not check that. Is each id and number right?"))
        }
        Some("timeout" | "connection_lost") => Some("The backend did not answer.".into()),
        Some("too_many_pending") => Some("An earlier request must end first.".into()),
        Some("memory_full") => Some("I can remember no more.".into()),
        Some(key) => KEYS_WITH_REASONS.contains(&key).then(|| message.into()),
    }
}

fn passage(passage: &Value) -> Option<String> {
    let text = shortened(passage["text"].as_str()?.trim(), PASSAGE_CHARS_MAX);
    Some(match passage["title"].as_str().filter(|title| !title.is_empty() && !text.starts_with('#')) {
        Some(title) => format!("**{title}**\n\n{text}"),
        None => text,
    })
}

/// A line for each field, and for each record of a list.
fn list(data: &Value) -> String {
    let mut lines = Vec::new();
    let fields: Vec<(&str, &Value)> = match data {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.as_str(), value)).collect(),
        other => vec![("", other)],
    };
    for (name, value) in fields {
        match value {
            Value::Array(records) if records.iter().any(Value::is_object) => lines.extend(records.iter().map(inline)),
            Value::Object(fields) => lines.extend(fields.iter().map(|(name, value)| field(name, value))),
            _ => lines.push(field(name, value)),
        }
    }
    lines.retain(|line| !line.is_empty());
    let more = (lines.len() > LINES_MAX).then(|| format!("and {} more", lines.len() - LINES_MAX));
    let shown = lines.iter().take(LINES_MAX).map(|line| capitalised(&shortened(line, LINE_CHARS_MAX))).chain(more);
    shown.map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

fn field(name: &str, value: &Value) -> String {
    match inline(value) {
        text if text.is_empty() || name.is_empty() => text,
        text => format!("{}: {text}", words(name).join(" ")),
    }
}

fn inline(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Null => Vec::new(),
        Value::Bool(flag) => vec![if *flag { "yes" } else { "no" }.into()],
        Value::Number(_) | Value::String(_) => vec![spelling(value).replace('\n', " ")],
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| field(name, value)).collect(),
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

fn need(parameter: &Parameter) -> String {
    let hint = match parameter.kind {
        Kind::Choice => parameter.choices().iter().take(LINES_MAX).map(spelling).collect::<Vec<_>>().join(", "),
        Kind::Date => "YYYY-MM-DD".into(),
        Kind::Time => "HH:MM".into(),
        Kind::DateTime => "YYYY-MM-DD HH:MM".into(),
        Kind::Boolean => "true or false".into(),
        Kind::Object => "as JSON".into(),
        Kind::Code if !parameter.prefix().is_empty() => format!("it starts with {}", parameter.prefix()),
        Kind::Email | Kind::Code | Kind::Integer | Kind::Number | Kind::Prose | Kind::Search => String::new(),
    };
    if hint.is_empty() { format!("the {}", parameter.label()) } else { format!("the {} ({hint})", parameter.label()) }
}

/// Cuts between words, so never inside a URL.
fn shortened(text: &str, chars_max: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(chars_max) else { return text.into() };
    format!("{} …", text[..end].rsplit_once(char::is_whitespace).map_or("", |(kept, _)| kept.trim_end()))
}

fn capitalised(line: &str) -> String {
    match line.split_once(": ") {
        Some(_) if line.is_char_boundary(1) => line[..1].to_uppercase() + &line[1..],
        _ => line.into(),
    }
}
