//! An MCP result as the JSON body that `respond` reads.

use prusik_workspace::numbers::quote_long;
use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::answer::Outcome;

/// The structured content if there is any. Otherwise the one block, or a list of them.
pub(super) fn outcome(result: &Value) -> Outcome {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    if result["isError"] == true {
        let reason = Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str())).join("\n");
        return Outcome::Failed { key: "tool_error", reason };
    }
    let body = match (&result["structuredContent"], blocks) {
        (Value::Null, []) => Value::Null,
        (Value::Null, [only]) => block(only),
        (Value::Null, several) => several.iter().map(block).collect(),
        (structured, _) => structured.clone(),
    };
    Outcome::Answered { status: StatusCode::OK, body: Ok(body.to_string()) }
}

/// Text that is a JSON object or list counts as that. A picture's or a file's bytes are left out.
fn block(block: &Value) -> Value {
    match (block["text"].as_str().or(block["resource"]["text"].as_str()), block["type"].as_str()) {
        (Some(text), _) => {
            let parsed = serde_json::from_str::<Value>(&quote_long(text)).ok();
            parsed.filter(|value| value.is_object() || value.is_array()).unwrap_or_else(|| text.into())
        }
        (None, Some("resource_link")) => json!({"name": block["name"], "uri": block["uri"]}),
        (None, kind) => format!("[{} that cannot be shown]", kind.unwrap_or("content")).into(),
    }
}
