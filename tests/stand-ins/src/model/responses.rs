//! The requests that OpenAI's Responses API answers with 400.

use serde_json::Value;

use super::asked::items;
use super::rules::{has_text, is_name, require};
use super::schemas;

const FIELDS: &str = "model input instructions tools tool_choice parallel_tool_calls store include max_output_tokens \
    reasoning text temperature top_p truncation metadata prompt_cache_key safety_identifier";

pub(super) fn check(body: &Value) -> Result<(), String> {
    for field in body.as_object().into_iter().flatten().map(|(field, _)| field) {
        require(FIELDS.split_whitespace().any(|known| known == field), &format!("Unknown parameter: '{field}'"))?;
    }
    require(has_text(&body["model"]) && !items(&body["input"]).is_empty(), "model and input are required")?;
    require(body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= 16), "max_output_tokens is below 16")?;
    for tool in items(&body["tools"]) {
        require(tool["type"] == "function" && is_name(&tool["name"]), "a tool has an invalid name")?;
        require(tool["strict"].is_boolean(), "a tool does not say whether it is strict")?;
        schemas::openai(&tool["parameters"])?;
    }
    let input = items(&body["input"]);
    let (mut awaited, mut has_reasoning): (Vec<&Value>, bool) = (Vec::new(), false);
    for (index, item) in input.iter().enumerate() {
        match item["type"].as_str().unwrap_or("message") {
            "message" => message(item)?,
            "reasoning" => {
                require(item["summary"].is_array() && has_text(&item["id"]), "reasoning needs an id and a summary")?;
                require(has_text(&item["encrypted_content"]), "Items are not persisted when `store` is set to false")?;
                let is_followed = input.get(index + 1).is_some_and(|next| has_text(&next["id"]));
                require(is_followed, "reasoning was provided without its required following item")?;
                has_reasoning = true;
            }
            "function_call" => {
                let arguments = item["arguments"].as_str().unwrap_or_default();
                require(serde_json::from_str::<Value>(arguments).is_ok(), "arguments must be a string of JSON")?;
                require(is_name(&item["name"]) && is_name(&item["call_id"]), "a call has an invalid name or id")?;
                require(item["id"].is_null() || has_reasoning, "a call was provided without its reasoning item")?;
                awaited.push(&item["call_id"]);
            }
            "function_call_output" => {
                let position = awaited.iter().position(|id| **id == item["call_id"]);
                awaited.remove(position.ok_or("No tool call found for function call output")?);
                require(item["output"].is_string(), "an output holds text only")?;
                has_reasoning = false;
            }
            _ => return Err("unknown item type".into()),
        }
    }
    require(awaited.is_empty(), "No tool output found for function call")
}

fn message(item: &Value) -> Result<(), String> {
    let role = item["role"].as_str().unwrap_or_default();
    require(matches!(role, "system" | "developer" | "user" | "assistant"), "unknown role")?;
    require(item["content"].is_string() || item["content"].is_array(), "a message has no content")?;
    items(&item["content"]).iter().try_for_each(|part| match (role == "assistant", part["type"].as_str()) {
        (true, Some("output_text" | "refusal")) | (false, Some("input_text")) => Ok(()),
        (false, Some("input_image")) => {
            require(part["image_url"].is_string() && part["detail"].is_string(), "an image needs a URL and a detail")
        }
        _ => Err("a part's type does not suit its role".into()),
    })
}
