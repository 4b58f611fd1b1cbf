//! The clients against the stand-in server on loopback, and the built-in responder by itself.

mod built_in;
mod checkers;
mod failures;
mod providers;
mod retries;
mod schemas;
mod settings;
mod wire;

use prusik_conversation::prompt::{Image, Message, PastCall, Prompt, ToolSpec};
use prusik_stand_ins::model::{Asked, ModelStandIn, Reply};
use serde_json::{Value, json};

use crate::{Guardrail, Model, Transcriber};

const APIS: [&str; 3] = ["openai", "responses", "anthropic"];
const KEY: &str = "sk-test-0123456789";
const HEADER: &str = "[Friday 2026-03-06 10:15 Europe/Lisbon]";

// The engine awaits the clients in spawned tasks, so the build fails if a future stops being `Send`.
const _: fn(&Model, &Guardrail, &Transcriber, &Prompt) = |model, guardrail, transcriber, prompt| {
    let futures = (model.ask(prompt), guardrail.judge("", None, None), transcriber.transcribe(Vec::new(), ""));
    let _: &dyn Send = &futures;
};

fn settings<'a>(pairs: &'a [(&str, &str)]) -> impl Fn(&str) -> Option<String> + 'a {
    // Two retries unless a test says otherwise, so that a server which stays down is soon given up.
    move |name| {
        [("PRUSIK_MODEL_RETRIES", "2")]
            .iter()
            .chain(pairs)
            .rev()
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value.to_string())
    }
}

fn model_at(url: &str, api: &str, more: &[(&str, &str)]) -> Model {
    let base = [("PRUSIK_MODEL_URL", url), ("PRUSIK_MODEL_API", api), ("PRUSIK_MODEL_KEY", KEY), ("PRUSIK_MODEL", "m")];
    Model::from_settings(&settings(&[&base, more].concat())).unwrap()
}

async fn serve(api: &str, script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> (ModelStandIn, Model) {
    let server = ModelStandIn::start(script).await;
    let model = model_at(&server.url(), api, &[]);
    (server, model)
}

fn prompt(messages: Vec<Message>) -> Prompt {
    let parameters = json!({"type": "object", "properties": {"order": {"type": "string"}}});
    let tool = ToolSpec {
        name: "order_status".into(),
        description: "Look up an order.".into(),
        parameters: parameters.into(),
    };
    Prompt { system: "Help the shop's customers.".into(), tools: vec![tool], messages }
}

fn hello() -> Prompt {
    prompt(vec![visitor("Hello")])
}

fn visitor(text: &str) -> Message {
    Message::Visitor { header: HEADER.into(), text: text.into(), images: Vec::new() }
}

fn photo(mime: &str) -> Message {
    let image = Image { media: "m1".into(), mime: mime.into(), bytes: vec![1, 2, 3] };
    Message::Visitor { header: HEADER.into(), text: "Is this broken?".into(), images: vec![image] }
}

fn said(text: &str) -> Message {
    Message::Agent { text: text.into(), calls: Vec::new(), opaque: None }
}

fn note(text: &str) -> Message {
    Message::Note { text: text.into(), purpose: Default::default() }
}

/// Each pair is our id of a call and the provider's.
fn called(ids: &[(&str, Option<&str>)], opaque: Option<Value>) -> Message {
    let calls = ids.iter().map(|(id, wire_id)| PastCall {
        id: id.to_string(),
        wire_id: wire_id.map(String::from),
        name: "order_status".into(),
        arguments: json!({"order": "A-17"}),
    });
    Message::Agent { text: String::new(), calls: calls.collect(), opaque }
}

fn result(id: &str) -> Message {
    Message::Result {
        call_id: id.into(),
        tool: "order_status".into(),
        content: r#"{"result":"ok"}"#.into(),
        is_error: false,
    }
}

fn error(status: u16, error: Value) -> Reply {
    Reply::raw(status, json!({"error": error})).header("retry-after-ms", "1")
}
