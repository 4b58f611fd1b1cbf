//! Changing `business.description` in a manifest's text, so that its comments and layout survive.

use serde_json::{Value, json};

use crate::Source;
use crate::layout::MANIFESTS;
use crate::syntax::yaml::{self, Bounds, Node};

impl Source {
    /// The manifest's path and its text with this description. `None` if there is no manifest that parses.
    pub fn manifest_describing(&self, description: &str) -> Option<(String, String)> {
        let (path, text) = MANIFESTS.iter().find_map(|name| self.files.get_key_value(*name))?;
        let (root, _) = yaml::parse(path, text, Bounds::CEILINGS).ok()?;
        let mut wanted = root.to_json();
        let business = wanted.as_object_mut()?.entry("business").or_insert(Value::Null);
        if !business.is_object() {
            *business = json!({});
        }
        business["description"] = description.into();

        // JSON is YAML, so each value is written as JSON. The smallest edit that reads back right is taken.
        let fields = business.as_object()?.iter().map(|(key, value)| format!("\n  {key}: {value}"));
        let block = format!("business:{}", fields.collect::<String>());
        let edits = [
            replace_description(text, &root, &format!("description: {}", json!(description))),
            Some(root.entry("business").map_or_else(
                || format!("{}\n\n{block}\n", text.trim_end()),
                |business| replace_entry(text, business.key_line, &block),
            )),
            serde_json::to_string_pretty(&wanted).ok(),
        ];
        let reads_back = |edited: &String| {
            yaml::parse(path, edited, Bounds::CEILINGS)
                .is_ok_and(|(root, problems)| problems.is_empty() && root.to_json() == wanted)
        };
        Some((path.clone(), edits.into_iter().flatten().find(reads_back)?))
    }
}

fn replace_description(text: &str, root: &Node, entry: &str) -> Option<String> {
    let business = &root.entry("business")?.value;
    if let Some(description) = business.entry("description") {
        return Some(replace_entry(text, description.key_line, entry));
    }
    let index = business.entries().first()?.1.key_line.checked_sub(1)?;
    let mut lines: Vec<&str> = text.lines().collect();
    let added = format!("{}{entry}", " ".repeat(indent(lines.get(index)?)));
    lines.insert(index, &added);
    Some(lines.join("\n") + "\n")
}

/// Replaces the key on `line`, and the deeper lines below it.
fn replace_entry(text: &str, line: usize, entry: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let (before, rest) = lines.split_at(line.saturating_sub(1).min(lines.len()));
    let depth = rest.first().map_or(0, |key| indent(key));
    let within = rest.iter().skip(1).take_while(|line| line.trim().is_empty() || indent(line) > depth).count();
    let end = rest.iter().take(within + 1).rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
    let entry = format!("{}{entry}", " ".repeat(depth));
    [before, &[&entry], &rest[end..]].concat().join("\n") + "\n"
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
