//! Writes `effect: write` into each tool file that would otherwise be read as running unapproved.
//!
//! In store format 1, a tool with no `effect` under `vatio.yml` ran at once, and such a version must go on meaning
//! that. With the key written in, the same folder is another version, and `prusik diff` shows why.

use crate::layout::tool_name;
use crate::syntax::yaml::{self, Bounds};
use crate::{Diagnostic, Effect, Source, Workspace};

const LINE: &str = "effect: write  # The default, added when this version was made.";
/// A brace in a comment can come before the one that opens the file.
const BRACES_TRIED_MAX: usize = 8;

pub(super) fn accept(source: Source) -> Result<Workspace, Diagnostic> {
    let workspace = read(source)?;
    let mut source = workspace.source.clone();
    for (path, text) in &mut source.files {
        let tool = tool_name(path).and_then(|name| workspace.tool(name));
        if tool.is_some_and(|tool| tool.policy.effect == Effect::Write && tool.policy.approval.is_none()) {
            let remedy = "Add `effect: read` if it only looks something up, and `effect: write` if not.";
            let written = with_effect(path, text);
            *text = written.ok_or_else(|| Diagnostic::error(path, 1, "this tool needs an `effect`", remedy))?.into();
        }
    }
    if source == workspace.source { Ok(workspace) } else { read(source) }
}

fn read(source: Source) -> Result<Workspace, Diagnostic> {
    Workspace::stored(source).map_err(|error| Diagnostic::error(&error.file, 1, error.to_string(), "Correct it."))
}

/// The text as it is, if it waives approval itself.
fn with_effect(path: &str, text: &str) -> Option<String> {
    let (root, _) = yaml::parse(path, text, Bounds::CEILINGS).ok()?;
    let mut wanted = root.to_json();
    if !wanted["approval"].is_null() {
        return Some(text.to_owned());
    }
    wanted.as_object_mut()?.insert("effect".into(), "write".into());

    // Above `request`, or in place of an `effect:` that has no value.
    let blank = root.entry("effect");
    let index = blank.or(root.entry("request"))?.key_line.checked_sub(1)?;
    let mut lines: Vec<&str> = text.split('\n').collect();
    let indent = lines.get(index)?.chars().take_while(|c| *c == ' ').count();
    let line = format!("{}{LINE}", " ".repeat(indent));
    lines.splice(index..index + usize::from(blank.is_some()), [line.as_str()]);
    let in_braces = text.match_indices('{').take(BRACES_TRIED_MAX);
    let in_braces = in_braces.map(|(at, _)| format!("{}\"effect\": \"write\", {}", &text[..=at], &text[at + 1..]));
    [lines.join("\n")].into_iter().chain(in_braces).find(|edited| {
        let parsed = yaml::parse(path, edited, Bounds::CEILINGS);
        parsed.is_ok_and(|(root, problems)| problems.is_empty() && root.to_json() == wanted)
    })
}
