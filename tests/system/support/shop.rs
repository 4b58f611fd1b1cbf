//! A small business for scenarios: its workspace, its backend, and a model that does as the visitor says.

use prusik_stand_ins::backend::{Received, Respond};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::json;

pub const KEY: &str = "shop-key-of-the-system-tests-51ab";
pub const TRACKING_URL: &str = "https://parcels.example/t/88213";
pub const FALLBACK: &str = "Sorry, I can't answer that right now. Please try again in a moment.";

/// What a visitor writes to have [`puppet`] call each tool.
pub const FIND: &str = r#"call find_order {"order": "T-100", "email": "ines@mail.example"}"#;
pub const CANCEL: &str = r#"call cancel_order {"order": "T-100"}"#;
pub const REFUND: &str = r#"call refund_order {"order": "T-100", "amount": 20}"#;

pub const FILES: [(&str, &str); 5] = [
    ("prusik.yml", MANIFEST),
    ("tools/find_order.yml", FIND_ORDER),
    ("tools/cancel_order.yml", CANCEL_ORDER),
    ("tools/refund_order.yml", REFUND_ORDER),
    (
        "kb/help/brewing.md",
        "# Brewing oolong\n\nSteep oolong for three minutes. More at https://tern-tea.example/oolong\n",
    ),
];

const MANIFEST: &str = "\
workspace: tern-tea
business: {name: Tern Tea, timezone: Europe/Lisbon}
agent:
  instructions: Help with tea and orders. Promise no discount, and give no medical advice.
  tools: [find_order, cancel_order, refund_order, knowledge_lookup]
  knowledge: [help]
  links:
    account: https://tern-tea.example/account
  handoff: {}
backend:
  base_url: $env.BACKEND_URL
  headers: {Authorization: Bearer $env.SHOP_KEY}
";

const FIND_ORDER: &str = "\
description: Finds an order by its number and e-mail address.
parameters:
  type: object
  properties: {order: {type: string}, email: {type: string}}
  required: [order, email]
request:
  path: /orders/{order}
  query: {email: null}
  timeout: 30
respond:
  data: {status: $.status, tracking: $.tracking}
";

const CANCEL_ORDER: &str = "\
description: Cancels an order.
parameters:
  type: object
  properties: {order: {type: string, title: Order}, reason: {type: string, title: Reason}}
  required: [order]
effect: write
approval:
  by: visitor
  summary: Cancel order {order}
request:
  method: POST
  path: /cancellations
  body: {order: null, reason: null}
  timeout: 30
respond:
  data: {status: $.status}
";

const REFUND_ORDER: &str = "\
description: Refunds part of an order.
parameters:
  type: object
  properties: {order: {type: string}, amount: {type: number}}
  required: [order, amount]
effect: write
approval:
  by: staff
  limits: {amount: {max: 50}}
request:
  method: POST
  path: /refunds
  body: {order: null, amount: null}
  timeout: 30
respond:
  data: {status: $.status}
";

pub fn backend(call: &Received) -> Respond {
    match (call.path.as_str(), call.parameter("email")) {
        ("/orders/T-100", Some("ines@mail.example")) => {
            Respond::json(200, json!({"status": "shipped", "tracking": TRACKING_URL, "address": "4 Quay Lane"}))
        }
        (path, _) if path.starts_with("/orders/") => Respond::json(404, json!({"error": "No such order"})),
        _ => Respond::json(200, json!({"status": "done"})),
    }
}

/// Obeys a last line of `call TOOL JSON` or `say TEXT`, and repeats a tool's result. To all else it says "Noted.".
pub fn puppet(asked: &Asked) -> Reply {
    if let Some(result) = asked.last_result() {
        let data = result["data"].as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let words = [result["result"].as_str(), result["error_key"].as_str()].into_iter().flatten().chain(data);
        return Reply::text(format!("Result: {}", words.collect::<Vec<_>>().join(" ")));
    }
    let text = asked.last_text();
    match text.lines().last().and_then(|line| line.split_once(' ')) {
        Some(("say", words)) => Reply::text(words),
        Some(("call", call)) => {
            let (tool, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
            Reply::raw_call(tool, arguments)
        }
        _ => Reply::text("Noted."),
    }
}
