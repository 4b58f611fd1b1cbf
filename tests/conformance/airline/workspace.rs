//! A workspace for the airline, with each tool's parameters taken from the calls that were recorded.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::recorded::{Recorded, TRANSFER, is_write};
use crate::support::{Layout, Setup};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Variant {
    /// The visitor approves each write, and a transfer is a handoff.
    Guarded,
    /// Writes run at once, and the transfer is a tool like any other.
    Plain,
}

impl Variant {
    pub fn hands_off(self, tool: &str) -> bool {
        self == Self::Guarded && tool == TRANSFER
    }

    pub fn needs_approval(self, tool: &str) -> bool {
        self == Self::Guarded && is_write(tool)
    }
}

/// The files are JSON, which is YAML too.
pub fn setup(variant: Variant, all: &[Recorded]) -> Setup {
    let calls = all.iter().flat_map(Recorded::calls).filter(|call| !variant.hands_off(&call.tool));
    let tools: BTreeMap<&str, &Value> = calls.map(|call| (call.tool.as_str(), &call.arguments)).collect();
    let mut agent =
        json!({"instructions": crate::read("tau-airline/policy.md"), "tools": Vec::from_iter(tools.keys())});
    if variant == Variant::Guarded {
        agent["handoff"] = json!({});
    }
    let manifest = json!({"workspace": "airline", "agent": agent, "backend": {"base_url": "$env.BACKEND_URL"}});
    let setup = Setup::new(Layout::OneProcess).file("prusik.yml", format!("{manifest:#}"));
    tools.into_iter().fold(setup, |setup, (name, arguments)| {
        setup.file(&format!("tools/{name}.yml"), format!("{:#}", tool(variant, name, arguments)))
    })
}

pub fn tool(variant: Variant, name: &str, arguments: &Value) -> Value {
    let arguments = arguments.as_object().expect("named arguments");
    let each = |value: fn(&Value) -> Value| Map::from_iter(arguments.iter().map(|(k, v)| (k.clone(), value(v))));
    let schema = |value: &Value| match value {
        Value::Array(_) => json!({"type": "array"}),
        Value::Number(_) => json!({"type": "integer"}),
        _ => json!({"type": "string"}),
    };
    let mut tool = json!({
        "description": name.replace('_', " "),
        "access": "public",
        "parameters": {"type": "object", "properties": each(schema), "required": Vec::from_iter(arguments.keys())},
        "effect": if is_write(name) { "write" } else { "read" },
        "request": {"method": "POST", "path": format!("/{name}"), "body": each(|_| Value::Null), "timeout": 30},
        "respond": {"data": {"answer": "$.answer"}},
    });
    if is_write(name) {
        tool["approval"] = if variant.needs_approval(name) { json!({"by": "visitor"}) } else { json!("none") };
    }
    tool
}
