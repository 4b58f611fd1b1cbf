//! "Remember that…", "Forget that…" and "What do you remember?"

use prusik_conversation::prompt::{Message, NotePurpose, ToolSpec};
use prusik_conversation::{FORGET, REMEMBER};
use serde_json::json;

use super::step::{Step, has_tool};
use super::words::Said;

pub(super) fn step(tools: &[ToolSpec], messages: &[Message], said: &Said) -> Option<Step> {
    if !has_tool(tools, REMEMBER) || said.gives_up() {
        return None;
    }
    let text = said.text.trim_end_matches(['.', '!']);
    let request = after(text, "please ").unwrap_or(text);
    for tool in [REMEMBER, FORGET] {
        if let Some(fact) = after(request, tool).and_then(|rest| rest.strip_prefix([' ', ':'])).map(str::trim) {
            return Some(Step::Call(tool.into(), json!({"fact": after(fact, "that ").unwrap_or(fact)})));
        }
    }
    (said.asks() && said.has(&["remember"]))
        .then(|| Step::Say(recalled(messages).unwrap_or_else(|| "I remember nothing about you yet.".into())))
}

pub(super) fn greeting(messages: &[Message]) -> String {
    recalled(messages).map_or("Hello!".into(), |facts| format!("Welcome back! {facts}"))
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.split_at_checked(start.len()).filter(|(front, _)| front.eq_ignore_ascii_case(start)).map(|(_, rest)| rest)
}

fn recalled(messages: &[Message]) -> Option<String> {
    let facts: Vec<String> = messages.iter().find_map(|message| match message {
        Message::Note { text, purpose: NotePurpose::Memory } => serde_json::from_str(&text[text.find('[')?..]).ok(),
        _ => None,
    })?;
    Some(format!("You told me: “{}”.", facts.join("”, “")))
}
