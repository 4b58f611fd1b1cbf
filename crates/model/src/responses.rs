//! The wire format of OpenAI's Responses API. Nothing is stored there, so each request carries the whole history.

use std::borrow::Cow;

use prusik_conversation::prompt::{self, Answer, Image, PastCall, ToolSpec, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use crate::endpoint::Fault;
use crate::openai::requested;
use crate::options::Options;
use crate::reasoning;
use crate::schema::Tools;
use crate::view::{CallIds, Text, View, as_data_url, as_json_text, is_identifier, tool_name};

/// The API refuses a lower limit.
const OUTPUT_TOKENS_MIN: u32 = 16;

#[derive(Serialize)]
pub(crate) struct Request<'a> {
    model: &'a str,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    max_output_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning<'a>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    instructions: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool>,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Reasoning<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool {
    #[serde(flatten)]
    spec: ToolSpec,
    /// Strict mode would make every optional argument required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: Cow<'a, str>,
        name: Cow<'a, str>,
        #[serde(serialize_with = "as_json_text")]
        arguments: Cow<'a, Value>,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: &'a str,
    },
    #[serde(untagged)]
    Echoed(&'a Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Text<'a>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText {
        text: Text<'a>,
    },
    InputImage {
        #[serde(serialize_with = "as_data_url")]
        image_url: &'a Image,
        detail: &'static str,
    },
}

pub(crate) fn request<'a>(view: View<'a>, tools: &Tools, options: Options<'a>) -> Request<'a> {
    let ids = view.call_ids(is_identifier);
    let user = |content| Item::Message { role: "user", content };
    let mut input = Vec::with_capacity(view.messages.len());
    for message in view.messages {
        match message {
            prompt::Message::Visitor { header, text, images } => {
                let (text, images) = view.visitor(header, text, images);
                let images = images.into_iter().map(|image_url| Part::InputImage { image_url, detail: "auto" });
                input.push(user(match images.len() {
                    0 => Content::Text(text),
                    _ => Content::Parts([Part::InputText { text }].into_iter().chain(images).collect()),
                }));
            }
            prompt::Message::Note { text, .. } => input.push(user(Content::Text(Text::note(text)))),
            prompt::Message::Agent { text, calls, opaque } => {
                let layout = opaque.as_ref().filter(|_| view.opaque).and_then(|opaque| opaque["items"].as_array());
                input.extend(assistant(text, calls, layout, &ids, tools));
            }
            prompt::Message::Result { call_id, content, .. } => {
                input.push(Item::FunctionCallOutput { call_id: ids.of(call_id), output: content })
            }
        }
    }
    Request {
        model: options.model,
        store: false,
        include: (!options.no_include).then_some(["reasoning.encrypted_content"]),
        max_output_tokens: options.max_tokens.max(OUTPUT_TOKENS_MIN),
        reasoning: options.effort.map(|effort| Reasoning { effort }),
        instructions: &view.prompt.system,
        tools: tools.specs.iter().map(|spec| Tool { spec: spec.clone(), strict: false }).collect(),
        input,
    }
}

pub(crate) fn answer(body: &Value) -> Result<Answer, Fault> {
    if body["incomplete_details"]["reason"] == "content_filter" {
        return Err(Fault::Withheld("content_filter".into()));
    }
    let items = body["output"].as_array().ok_or(Fault::Unreadable)?;
    let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
    let calls: Vec<_> = of_type("function_call").map(|call| requested(&call["call_id"], call)).collect();
    // Commentary is what the model says on its way to an answer.
    let messages = of_type("message").filter(|message| !calls.is_empty() || message["phase"] != "commentary");
    let texts: Vec<String> = messages.map(text).collect();
    let usage = &body["usage"];
    let count = |tokens: &Value| tokens.as_u64().unwrap_or(0);
    Ok(Answer {
        text: reasoning::strip(&texts.join("\n\n")),
        opaque: if calls.is_empty() { None } else { layout(items) },
        calls,
        cut_off: body["status"] == "incomplete",
        model: body["model"].as_str().unwrap_or_default().into(),
        usage: Usage {
            input: count(&usage["input_tokens"]),
            output: count(&usage["output_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
        },
        elapsed_ms: 0,
        asked: None,
    })
}

fn text(message: &Value) -> String {
    let parts = message["content"].as_array().into_iter().flatten();
    let texts = parts.filter_map(|part| match part["type"].as_str()? {
        "output_text" => part["text"].as_str(),
        "refusal" => part["refusal"].as_str(),
        _ => None,
    });
    texts.collect()
}

fn assistant<'a>(
    text: &'a str,
    calls: &'a [PastCall],
    layout: Option<&'a Vec<Value>>,
    ids: &CallIds<'a>,
    tools: &Tools,
) -> Vec<Item<'a>> {
    let item = |call: &'a PastCall, id| Item::FunctionCall {
        id,
        call_id: ids.of(&call.id),
        name: tool_name(&call.name),
        arguments: tools.arguments(call),
    };
    let mut calls = calls.iter();
    let mut items: Vec<Item> = match layout {
        Some(layout) => layout
            .iter()
            .filter_map(|kept| match kept["type"] == "function_call" {
                true => calls.next().map(|call| item(call, kept["id"].as_str())),
                false => Some(Item::Echoed(kept)),
            })
            .collect(),
        None if text.trim().is_empty() => Vec::new(),
        None => vec![Item::Message { role: "assistant", content: Content::Text(Text::plain(text)) }],
    };
    items.extend(calls.map(|call| item(call, None)));
    items
}

/// Reasoning goes back in its place, with the ids of what followed it. Unless it is encrypted it cannot, since the
/// server would look for it in its store.
fn layout(items: &[Value]) -> Option<Value> {
    let mut thoughts = items.iter().filter(|item| item["type"] == "reasoning").peekable();
    if thoughts.peek().is_none() || !thoughts.all(|thought| thought["encrypted_content"].is_string()) {
        return None;
    }
    let kept = items.iter().filter_map(|item| match item["type"].as_str()? {
        "reasoning" => Some(json!({
            "type": "reasoning", "id": item["id"], "summary": [], "encrypted_content": item["encrypted_content"],
        })),
        "function_call" => Some(json!({"type": "function_call", "id": item["id"]})),
        "message" => Some(item.clone()),
        _ => None,
    });
    Some(json!({"items": kept.collect::<Vec<_>>()}))
}
