//! A small bicycle shop, and the inputs that tests are written in.

use std::sync::LazyLock;

use prusik_conversation::prompt::{Answer, Message, Prompt, RequestedCall};
use prusik_conversation::*;
use prusik_workspace::Workspace;
use serde_json::Value;

pub const WHATSAPP: Channel = Channel::new("whatsapp");
pub const INSTAGRAM: Channel = Channel::new("instagram");
pub const WEB: Channel = Channel::new("web");

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// Monday 2 March 2026, 10:00 in London.
pub const MONDAY_MORNING: Millis = 1_772_445_600_000;
pub const WINDOW_ERROR: &str = "whatsapp error 131047: the window has closed";

const MANIFEST: &str = r#"workspace: spokes
business: {name: Spokes, timezone: Europe/London, hours: {mon-fri: "09:00-18:00"}}
agent:
  instructions: Help with orders.
  tools: [find_order, reviews, my_orders, cancel_order, refund, save_note]
  links: {warranty: "https://spokes.example/warranty"}
  handoff: {when: [complaints]}
auth: {jwks_url: "https://spokes.example/keys", sign_in_url: "https://spokes.example/sign-in"}
backend: {base_url: "https://backend.spokes.example"}
"#;
const ORDER: &str = "parameters:
  type: object
  properties: {order: {type: string, title: Order}, amount: {type: number, title: Amount}, note: {type: string}}
  required: [order]
";
const READ: &str = "request: {method: GET, path: /orders, query: {order: null, amount: null, note: null}}\n";
const WRITE: &str =
    "effect: write\nrequest: {method: POST, path: /orders, body: {order: null, amount: null, note: null}}\n";
const TOOLS: [(&str, &str, &str); 6] = [
    ("find_order", READ, "respond: {data: {status: $.status}}"),
    ("reviews", READ, "respond: {data: {page: $.page, text: $.text}, links: [page]}"),
    ("my_orders", READ, "access: private"),
    ("cancel_order", WRITE, "approval: {by: visitor, summary: 'Cancel order {order}'}"),
    ("refund", WRITE, "access: private\nidempotent: true\napproval: {by: staff, limits: {amount: {max: 200}}}"),
    ("save_note", WRITE, "approval: none"),
];

pub static SHOP: LazyLock<Workspace> = LazyLock::new(|| shop(|manifest| manifest.into()));
/// It has a reopen template, and refuses a question that could not be judged.
pub static CAREFUL_SHOP: LazyLock<Workspace> = LazyLock::new(|| {
    shop_with("whatsapp: {reopen_template: {name: reopen, language: en}}\nguardrail: {on_failure: block}")
});

pub const GIVEN_ORDER: &str = "given: {order: {tool: order_state, with: {order: args.order}}}";
/// Only an open order is cancelled, and `Item3` needs staff too. A conversation saves two notes at most.
pub static RULED_SHOP: LazyLock<Workspace> = LazyLock::new(|| {
    let rules = "open: {require: order.status == 'open'}, dear: {require: args.order != 'Item3', otherwise: staff}";
    let cancel = format!("{GIVEN_ORDER}\nrules: {{{rules}}}");
    shop_with_rules(&[("cancel_order", &cancel), ("save_note", "rules: {few: {require: size(calls.save_note) < 2}}")])
});

pub fn shop_with(more: &str) -> Workspace {
    shop(|manifest| format!("{manifest}{more}\n"))
}

pub fn shop(edit: impl Fn(&str) -> String) -> Workspace {
    Workspace::load(files(edit).collect()).expect("the shop's workspace loads")
}

/// With more lines in some tools' files, and the read `order_state`, which the model is not offered.
pub fn shop_with_rules(rules: &[(&str, &str)]) -> Workspace {
    let state =
        format!("description: Reads.\n{ORDER}{READ}respond: {{data: {{status: $.status, refunded: $.refunded}}}}");
    let files = files(|manifest| manifest.into()).map(|(path, text)| {
        let more = rules.iter().find(|(tool, _)| path == format!("tools/{tool}.yml"));
        (path, text + more.map_or("", |(_, lines)| lines))
    });
    Workspace::load(files.chain([("tools/order_state.yml".into(), state)]).collect()).expect("the rules load")
}

fn files(edit: impl Fn(&str) -> String) -> impl Iterator<Item = (String, String)> {
    let tools = TOOLS.map(|(name, request, rest)| {
        (format!("tools/{name}.yml"), format!("description: Works on an order.\n{ORDER}{request}{rest}\n"))
    });
    tools.into_iter().chain([("prusik.yml".into(), edit(MANIFEST))])
}

pub fn text(words: &str) -> Inbound {
    Inbound { text: words.into(), ..Inbound::default() }
}

pub fn with_id(id: &str, words: &str) -> Inbound {
    Inbound { external_id: Some(id.into()), ..text(words) }
}

pub fn tap(choice: String) -> Inbound {
    Inbound { choice: Some(choice), ..text("(button)") }
}

pub fn voice_note() -> Inbound {
    let attachment = Attachment { kind: AttachmentKind::Audio, mime: None, name: None, source: Some("1".into()) };
    Inbound { attachments: vec![attachment], ..Inbound::default() }
}

pub fn transcript(words: &str) -> Vec<Reading> {
    vec![Reading { media: None, content: Content::Text { text: words.into() } }]
}

pub fn draft(text: &str) -> Answer {
    Answer { text: text.into(), ..Answer::default() }
}

pub fn calls(calls: &[(&str, &str)]) -> Answer {
    let request = |(name, arguments): &(&str, &str)| RequestedCall {
        wire_id: "same".into(),
        name: name.to_string(),
        arguments: arguments.to_string(),
    };
    Answer { calls: calls.iter().map(request).collect(), ..Answer::default() }
}

pub fn ok(data: Value) -> ToolAnswer {
    let result = ToolResult::ok(None, Some(data));
    ToolAnswer { status: Some(200), elapsed_ms: 1, ..result.into() }
}

pub fn timed_out() -> ToolAnswer {
    let result = ToolResult::error("timeout", "No answer came.");
    ToolAnswer { unknown: true, elapsed_ms: 1, ..result.into() }
}

pub fn sent(id: &str) -> SendOutcome {
    SendOutcome::Sent { external_id: Some(id.into()) }
}

pub fn unknown() -> SendOutcome {
    SendOutcome::Unknown { reason: "timed out".into() }
}

pub fn retry(after_ms: Millis) -> SendOutcome {
    SendOutcome::Retry { reason: "busy".into(), after_ms }
}

pub fn paused() -> SendOutcome {
    SendOutcome::Paused { reason: "the payment method has a problem".into() }
}

pub fn window_closed() -> SendOutcome {
    SendOutcome::WindowClosed { reason: WINDOW_ERROR.into() }
}

pub fn turned_down() -> ToolAnswer {
    let result = ToolResult::error("rejected", "The order has left already.");
    ToolAnswer { status: Some(409), elapsed_ms: 1, ..result.into() }
}

pub fn outreach(content: Outreach, terms: Terms) -> Input {
    Input::Outreach { by: ana(), content, terms, note: None }
}

pub fn notice(words: &str) -> Outreach {
    Outreach::Text { text: words.into() }
}

pub fn prompt(words: &str) -> Outreach {
    Outreach::Prompt { text: words.into() }
}

pub fn template(name: &str) -> Outreach {
    Outreach::Template(Template {
        name: name.into(),
        language: "en".into(),
        parameters: Vec::new(),
        ..Template::default()
    })
}

pub fn echo(id: &str, text: &str) -> Input {
    Input::Echo(Echo { external_id: id.into(), address: Address::default(), text: text.into() })
}

pub fn ana() -> Actor {
    Actor { name: "Ana".into(), via: "inbox".into() }
}

pub fn staff(action: StaffAction) -> Input {
    Input::Staff { by: ana(), action }
}

pub fn words_of(parcel: &Parcel) -> String {
    match &parcel.payload {
        Payload::Text { text, .. } | Payload::List { text, .. } | Payload::Link { text, .. } => text.clone(),
        Payload::Template(template) => format!("template {}", template.name),
        Payload::File(file) => format!("file {}", file.name),
    }
}

/// What every provider demands: each call is followed by its result, and the agent speaks neither first nor last.
pub fn assert_well_formed(prompt: &Prompt) {
    let mut due: Vec<&str> = Vec::new();
    for message in &prompt.messages {
        if let Message::Result { call_id, .. } = message {
            assert_eq!(due.pop(), Some(call_id.as_str()), "prompt: a result without its call");
            continue;
        }
        assert!(due.is_empty(), "prompt: a call without its result");
        if let Message::Agent { calls, .. } = message {
            due.extend(calls.iter().rev().map(|call| call.id.as_str()));
        }
    }
    assert!(due.is_empty(), "prompt: a call without its result");
    for end in [prompt.messages.first(), prompt.messages.last()] {
        assert!(!matches!(end, None | Some(Message::Agent { .. })), "prompt: it starts or ends with {end:?}");
    }
}
