//! An MCP result as the JSON body that `respond` reads.

use prusik_conversation::ErrorKey;
use prusik_workspace::numbers::quote_long;
use reqwest::StatusCode;
use serde_json::{Value, json};

use crate::answer::Outcome;

/// The key of an error that cannot have followed a change, as after a 4xx.
const REFUSED: &str = "rejected";

/// The structured content if there is any. Otherwise the one block, or a list of them.
pub(super) fn outcome(result: &Value) -> Outcome {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    if result["isError"] == true {
        let reason = Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str())).join("\n");
        // No exception has structured content.
        if !result["structuredContent"].is_null() || reason.contains("Input validation error") {
            return Outcome::Failed { key: REFUSED.into(), reason };
        }
        let key = ErrorKey::ToolError.into();
        return if tells_of_crash(&reason) {
            Outcome::Crashed { key, reason }
        } else {
            Outcome::Failed { key, reason }
        };
    }
    let body = match (&result["structuredContent"], blocks) {
        (Value::Null, []) => Value::Null,
        (Value::Null, [only]) => block(only),
        (Value::Null, several) => several.iter().map(block).collect(),
        (structured, _) => structured.clone(),
    };
    Outcome::Answered { status: StatusCode::OK, body: Ok(body.to_string()) }
}

/// JSON-RPC's error in place of a result. -32603 is its internal error, and servers give the other codes here for an
/// exception that nothing caught, a lost connection or a time-out.
pub(super) fn protocol_error(code: i32, reason: String) -> Outcome {
    let key = ErrorKey::McpError.into();
    match code {
        0 | -32000 | -32001 | -32603 => Outcome::Crashed { key, reason },
        // The request itself is invalid.
        -32602..=-32600 => Outcome::Failed { key: REFUSED.into(), reason },
        _ => Outcome::Failed { key, reason },
    }
}

/// MCP has one flag for a refusal and a crash, so only the SDKs' words tell them apart. After a crash, the Python SDK
/// and FastMCP name what failed and give no reason, and the others pass on the runtime's words. A result is
/// checked against its schema after the tool has run.
fn tells_of_crash(reason: &str) -> bool {
    const BARE: [&str; 4] = [
        "Error executing tool ",
        "Error calling tool ",
        "Error reading resource ",
        "Error creating resource from template ",
    ];
    const FAULTS: [&str; 14] = [
        "Output validation error",
        "MCP error -32603",
        "ECONN",
        "ETIMEDOUT",
        "ENOTFOUND",
        "EPIPE",
        "ENOSPC",
        "fetch failed",
        "socket hang up",
        "aborted due to timeout",
        "Cannot read properties of",
        "is not a function",
        "[Errno ",
        "Traceback (most",
    ];
    let last = reason.trim().rsplit(": ").next().unwrap_or_default();
    let is_bare = BARE.iter().filter_map(|start| last.strip_prefix(start)).any(|name| !name.contains(' '));
    matches!(last, "" | "undefined") || is_bare || FAULTS.iter().any(|fault| reason.contains(fault))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_no_exception_gives_is_a_sure_refusal() {
        let error = |text: &str, structured: Value| {
            outcome(
                &json!({"isError": true, "content": [{"type": "text", "text": text}], "structuredContent": structured}),
            )
        };
        for (ended, expected) in [
            (error("Too late", json!({})), REFUSED),
            (error("MCP error -32602: Input validation error: order", Value::Null), REFUSED),
            (protocol_error(-32602, "No".into()), REFUSED),
            (error("Too late", Value::Null), "tool_error"),
            (protocol_error(1062, "No".into()), "mcp_error"),
        ] {
            assert!(matches!(ended, Outcome::Failed { key, .. } if key == expected), "{expected}");
        }
    }

    #[test]
    fn a_crash_is_told_from_a_refusal() {
        for (text, crashed) in [
            ("", true),
            ("Error executing tool refund", true),
            ("Error executing tool refund: Error executing tool notify", true),
            ("Error executing tool refund: Error reading resource orders://T-1", true),
            ("Error calling tool 'refund'", true),
            ("MCP error -32602: Output validation error: Invalid structured content for tool refund: id", true),
            ("MCP error -32603: Internal error", true),
            ("ECONNRESET writing receipt to ledger-db:5432", true),
            ("Cannot read properties of undefined (reading 'id')", true),
            ("Error executing tool refund: [Errno 111] Connection refused", true),
            ("undefined", true),
            ("Error executing tool refund: No such order", false),
            ("MCP error -32602: Input validation error: Invalid arguments for tool refund", false),
            ("The order has shipped.", false),
        ] {
            let ended = outcome(&json!({"isError": true, "content": [{"type": "text", "text": text}]}));
            assert_eq!(matches!(ended, Outcome::Crashed { .. }), crashed, "{text}");
        }
        for (code, crashed) in [(-32603, true), (-32001, true), (0, true), (-32602, false), (4001, false)] {
            assert_eq!(matches!(protocol_error(code, "No".into()), Outcome::Crashed { .. }), crashed, "{code}");
        }
    }
}
