//! The requests that real servers answer with 400.

use std::collections::BTreeSet;

use axum::http::HeaderMap;
use serde_json::Value;

use super::asked::items;
use super::schemas;

/// A model that, as DeepSeek's do when they think, wants `reasoning_content` on every assistant message.
pub const DEEPSEEK: &str = "deepseek-reasoner";
/// A model with the rules of Mistral's older ones on call ids and the order of roles.
pub const MISTRAL: &str = "mistral-large-2407";
/// An Anthropic key that may act in several workspaces.
pub const SPANNING_KEY: &str = "sk-ant-spans-workspaces";

const CACHE_BREAKPOINTS_MAX: usize = 4;
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

pub(super) fn openai(body: &Value) -> Result<(), String> {
    common(body)?;
    for tool in items(&body["tools"]) {
        require(tool["type"] == "function" && is_name(&tool["function"]["name"]), "a tool has an invalid name")?;
        schemas::openai(&tool["function"]["parameters"])?;
    }
    match body["model"].as_str() {
        Some(DEEPSEEK) => deepseek(items(&body["messages"]))?,
        Some(MISTRAL) => mistral(items(&body["messages"]))?,
        _ => {}
    }
    let mut awaited: Vec<&Value> = Vec::new();
    for message in items(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        require(matches!(role, "system" | "developer" | "user" | "assistant" | "tool"), "unknown role")?;
        if role == "tool" {
            let position = awaited.iter().position(|id| **id == message["tool_call_id"]);
            awaited.remove(position.ok_or("a tool message answers no call of the message before it")?);
            require(message["content"].is_string(), "a tool message holds text only")?;
            continue;
        }
        require(awaited.is_empty(), "a tool call has no tool message")?;
        let calls = items(&message["tool_calls"]);
        require(message.get("tool_calls").is_none() || !calls.is_empty(), "tool_calls is empty")?;
        require(!message["content"].is_null() || !calls.is_empty(), "a message has no content")?;
        for call in calls {
            let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
            require(serde_json::from_str::<Value>(arguments).is_ok(), "arguments must be a string of JSON")?;
            require(is_name(&call["function"]["name"]), "a call has an invalid name")?;
            require(call["id"].as_str().is_some_and(|id| !id.is_empty()), "a call has no id")?;
            awaited.push(&call["id"]);
        }
    }
    require(awaited.is_empty(), "a tool call has no tool message")
}

fn deepseek(messages: &[Value]) -> Result<(), String> {
    let mut own = messages.iter().filter(|message| message["role"] == "assistant");
    let why = "The `reasoning_content` in the thinking mode must be passed back to the API.";
    require(own.all(|message| message["reasoning_content"].is_string()), why)
}

fn mistral(messages: &[Value]) -> Result<(), String> {
    for message in messages {
        let ids = items(&message["tool_calls"]).iter().map(|call| &call["id"]).chain(message.get("tool_call_id"));
        for id in ids.filter_map(Value::as_str) {
            let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(fits, &format!("Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."))?;
        }
    }
    let interrupts = messages.windows(2).any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user");
    require(!interrupts, "Unexpected role 'user' after role 'tool'")
}

pub(super) fn anthropic(headers: &HeaderMap, body: &Value) -> Result<(), String> {
    common(body)?;
    require(headers.contains_key("anthropic-version"), "the anthropic-version header is required")?;
    let spans = headers.get("x-api-key").is_some_and(|key| key == SPANNING_KEY);
    require(!spans || headers.contains_key("anthropic-workspace-id"), "the anthropic-workspace-id header is required")?;
    require(body["max_tokens"].is_u64(), "max_tokens is required")?;
    for tool in items(&body["tools"]) {
        require(is_name(&tool["name"]), "a tool has an invalid name")?;
        schemas::anthropic(&tool["input_schema"])?;
    }
    let messages = items(&body["messages"]);
    require(messages.first().is_some_and(|first| first["role"] == "user"), "the first message must be the user's")?;
    require(messages.last().is_some_and(|last| last["role"] == "user"), "the last message must be the user's")?;
    let in_messages = messages.iter().flat_map(|message| items(&message["content"]));
    let blocks: Vec<&Value> = items(&body["system"]).iter().chain(in_messages).collect();
    let breakpoints = blocks.iter().chain([&body]).filter(|block| block.get("cache_control").is_some()).count();
    require(breakpoints <= CACHE_BREAKPOINTS_MAX, "too many cache breakpoints")?;
    let mut ids = BTreeSet::new();
    for block in blocks {
        match block["type"].as_str().unwrap_or_default() {
            "text" => require(has_text(&block["text"]), "text blocks must not be empty")?,
            "image" => require(IMAGE_TYPES.iter().any(|t| block["source"]["media_type"] == *t), "bad image type")?,
            "thinking" => require(has_text(&block["signature"]), "a thinking block has no signature")?,
            "tool_use" => {
                require(is_name(&block["id"]) && ids.insert(block["id"].as_str()), "a call id is invalid or repeated")?;
                require(is_name(&block["name"]) && block["input"].is_object(), "a tool_use block is invalid")?;
            }
            "tool_result" | "redacted_thinking" | "document" => {}
            _ => return Err("unknown block type".into()),
        }
    }
    results_follow_calls(messages)
}

fn results_follow_calls(messages: &[Value]) -> Result<(), String> {
    let mut awaited = BTreeSet::new();
    for message in messages {
        require(message["role"] == "user" || message["role"] == "assistant", "unknown role")?;
        let blocks = items(&message["content"]);
        require(!blocks.is_empty() || has_text(&message["content"]), "a message is empty")?;
        for block in blocks {
            if block["type"] == "tool_result" {
                require(awaited.remove(&block["tool_use_id"].as_str()), "a tool_result answers no tool_use")?;
            } else {
                require(awaited.is_empty(), "tool_result blocks must come first")?;
            }
        }
        require(awaited.is_empty(), "a tool_use has no tool_result in the next message")?;
        awaited = blocks.iter().filter(|block| block["type"] == "tool_use").map(|block| block["id"].as_str()).collect();
    }
    Ok(())
}

fn common(body: &Value) -> Result<(), String> {
    require(has_text(&body["model"]), "model is required")?;
    require(!items(&body["messages"]).is_empty(), "messages must not be empty")?;
    let has_tools = !items(&body["tools"]).is_empty();
    let needs_tools = ["tools", "tool_choice", "parallel_tool_calls"].iter().any(|field| body.get(field).is_some());
    require(has_tools || !needs_tools, "tool settings need at least one tool")
}

pub(super) fn is_name(value: &Value) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    value.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.bytes().all(allowed))
}

pub(super) fn has_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

pub(super) fn require(holds: bool, why: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why.into()) }
}
