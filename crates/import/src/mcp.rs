//! A tool file for each tool that an MCP server lists.

use serde_json::{Value, json};

use crate::credentials::names_a_person;
use crate::draft::Draft;
use crate::names::{Names, prose};
use crate::schema::{Reader, fields, settle};
use crate::{Document, Offer, ToolFile, Unfit, answers};

const DESCRIPTION_CHARS_MAX: usize = 4_000;
const SUMMARY_CHARS_MAX: usize = 70;

/// In the order of `tools`.
pub fn offers(tools: &[Value], prefix: &str) -> Vec<Offer> {
    let mut names = Names::of_tools();
    let offer = |tool: &Value| {
        let id = tool["name"].as_str().unwrap_or_default();
        let summary = prose(tool["description"].as_str().unwrap_or_default(), SUMMARY_CHARS_MAX);
        Offer { name: names.take(&format!("{prefix}{id}")), id: Some(id.into()), route: None, summary, is_write: true }
    };
    tools.iter().map(offer).collect()
}

pub fn tool_file(server: &str, tool: &Value) -> Result<ToolFile, Unfit> {
    let mut draft = Draft { origin: format!("the MCP server {server}"), ..Draft::default() };
    let texts = ["description", "title", "name"]
        .map(|key| prose(tool[key].as_str().unwrap_or_default(), DESCRIPTION_CHARS_MAX));
    draft.set("description", texts.into_iter().find(|text| !text.is_empty()));
    draft.set("effect", "write");
    if tool["annotations"]["readOnlyHint"] == true {
        draft.notes.push("The server says that this only reads. If you know that it does, set `effect: read`.".into());
    }

    let input = Document::of(tool["inputSchema"].clone());
    let mut reader = Reader::new(&input);
    let mut parameters = reader.read(&input.root)?;
    settle(&mut parameters);
    parameters.shift_remove("description");
    let people = Vec::from_iter(fields(&parameters).map(|(name, ..)| name.clone()).filter(|name| names_a_person(name)));
    draft.note_people(&people, "`mcp.with`");
    draft.note("The pattern {} cannot be enforced here, and is left to the server.", &reader.dropped_patterns);
    draft.set("parameters", parameters);
    draft.set("mcp", json!({"server": server, "tool": tool["name"]}));
    if let Some(schema) = tool.get("outputSchema").filter(|schema| schema.is_object()) {
        let output = Document::of(schema.clone());
        answers::respond(&output, &output.root, &mut draft);
    } else {
        draft.set("respond", json!({"data": {"result": "$"}, "mask_credentials": true}));
    }
    draft.finish()
}
