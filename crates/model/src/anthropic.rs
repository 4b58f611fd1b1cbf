//! The wire format of Anthropic's Messages API.

use std::borrow::Cow;
use std::sync::Arc;

use prusik_conversation::prompt::{self, Answer, Image, PastCall, RequestedCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::endpoint::{Fault, Received};
use crate::options::Options;
use crate::reasoning;
use crate::schema::Tools;
use crate::view::{CallIds, Text, View, as_base64, is_identifier, tool_name};

const USER: &str = "user";
const ASSISTANT: &str = "assistant";

#[derive(Serialize)]
pub(crate) struct Request<'a> {
    model: &'a str,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
struct Tool {
    name: String,
    description: String,
    input_schema: Arc<Value>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Ephemeral>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Ephemeral {}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: Text<'a>,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: Cow<'a, Value>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: &'a str,
        is_error: bool,
    },
    #[serde(untagged)]
    Echoed(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    #[serde(serialize_with = "as_base64")]
    data: &'a [u8],
}

/// An answer's calls as they were written, since a parsed number may have lost digits.
#[derive(Deserialize)]
struct Written<'a> {
    #[serde(borrow)]
    content: Vec<WrittenBlock<'a>>,
}

#[derive(Deserialize)]
struct WrittenBlock<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

pub(crate) fn request<'a>(view: View<'a>, tools: &Tools, options: Options<'a>) -> Request<'a> {
    let mut messages = messages(view, tools);
    // One breakpoint serves every conversation (tools and system); the other serves this one's next request.
    let system = text_block(Text::plain(&view.prompt.system));
    let system = system.map(|block| Item { block, cache_control: Some(Ephemeral {}) });
    if let Some(last) = messages.last_mut().and_then(|message| message.content.last_mut()) {
        last.cache_control = Some(Ephemeral {});
    }
    let tools = tools.specs.iter().cloned();
    Request {
        model: options.model,
        max_tokens: options.max_tokens,
        output_config: options.effort.map(|effort| OutputConfig { effort }),
        system: system.into_iter().collect(),
        tools: tools
            .map(|tool| Tool { name: tool.name, description: tool.description, input_schema: tool.parameters })
            .collect(),
        messages,
    }
}

pub(crate) fn answer(Received { json: body, bytes }: &Received) -> Result<Answer, Fault> {
    let stop = body["stop_reason"].as_str().unwrap_or_default();
    if stop == "refusal" {
        let details = ["explanation", "category"].into_iter().find_map(|name| body["stop_details"][name].as_str());
        return Err(Fault::Withheld(details.unwrap_or(stop).into()));
    }
    let blocks = body["content"].as_array().ok_or(Fault::Unreadable)?;
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let written: Written = serde_json::from_slice(bytes).map_err(|_| Fault::Unreadable)?;
    let calls = blocks.iter().zip(written.content).filter(|(block, _)| block["type"] == "tool_use");
    let calls = calls.map(|(block, written)| RequestedCall {
        wire_id: string(&block["id"]),
        name: string(&block["name"]),
        arguments: written.input.map_or("{}", RawValue::get).into(),
    });
    let calls: Vec<_> = calls.collect();
    let texts: Vec<&str> = of_type("text").filter_map(|block| block["text"].as_str()).collect();
    let count = |name: &str| body["usage"][name].as_u64().unwrap_or(0);
    let cached = count("cache_read_input_tokens");
    let input = count("input_tokens").saturating_add(count("cache_creation_input_tokens")).saturating_add(cached);
    Ok(Answer {
        text: reasoning::strip(&texts.join("\n\n")),
        opaque: (!calls.is_empty() && blocks.iter().any(is_thinking)).then(|| layout(blocks)),
        calls,
        cut_off: matches!(stop, "max_tokens" | "model_context_window_exceeded" | "pause_turn"),
        model: string(&body["model"]),
        usage: Usage { input, output: count("output_tokens"), cached },
        elapsed_ms: 0,
        asked: None,
    })
}

fn messages<'a>(view: View<'a>, tools: &Tools) -> Vec<Message<'a>> {
    let ids = view.call_ids(is_identifier);
    let mut messages = Vec::with_capacity(view.messages.len());
    for message in view.messages {
        match message {
            prompt::Message::Visitor { header, text, images } => {
                let (text, images) = view.visitor(header, text, images);
                append(&mut messages, USER, text_block(text).into_iter().chain(images.into_iter().map(image_block)));
            }
            prompt::Message::Note { text, .. } => append(&mut messages, USER, text_block(Text::note(text))),
            prompt::Message::Agent { text, calls, opaque } => {
                let layout = opaque.as_ref().filter(|_| view.opaque).and_then(|opaque| opaque["blocks"].as_array());
                append(&mut messages, ASSISTANT, assistant(text, calls, layout, &ids, tools));
            }
            prompt::Message::Result { call_id, content, is_error, .. } => {
                let result = Block::ToolResult { tool_use_id: ids.of(call_id), content, is_error: *is_error };
                append(&mut messages, USER, [result]);
            }
        }
    }
    if messages.first().is_none_or(|first| first.role != USER) {
        let opening = Item { block: Block::Text { text: Text::note("The conversation begins.") }, cache_control: None };
        messages.insert(0, Message { role: USER, content: vec![opening] });
    }
    messages
}

/// Neighbours of one role become one message, which is how the results of parallel calls must arrive.
fn append<'a>(messages: &mut Vec<Message<'a>>, role: &'static str, blocks: impl IntoIterator<Item = Block<'a>>) {
    for block in blocks {
        let item = Item { block, cache_control: None };
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.push(item),
            _ => messages.push(Message { role, content: vec![item] }),
        }
    }
}

fn assistant<'a>(
    text: &'a str,
    calls: &'a [PastCall],
    layout: Option<&'a Vec<Value>>,
    ids: &CallIds<'a>,
    tools: &Tools,
) -> Vec<Block<'a>> {
    let mut calls = calls.iter().map(|call| Block::ToolUse {
        id: ids.of(&call.id),
        name: tool_name(&call.name),
        input: tools.arguments(call),
    });
    let mut blocks: Vec<Block> = match layout {
        Some(layout) => layout
            .iter()
            .filter_map(|block| if block.is_null() { calls.next() } else { Some(Block::Echoed(block)) })
            .collect(),
        None => text_block(Text::plain(text)).into_iter().collect(),
    };
    blocks.extend(calls);
    blocks
}

/// Signed thinking must come back in its place among the other blocks. A null stands for the next call.
fn layout(blocks: &[Value]) -> Value {
    let has_text = |block: &Value| block["text"].as_str().is_some_and(|text| !text.trim().is_empty());
    let kept = blocks.iter().filter_map(|block| match block["type"].as_str() {
        Some("tool_use") => Some(&Value::Null),
        _ => (is_thinking(block) || has_text(block)).then_some(block),
    });
    json!({"blocks": kept.collect::<Vec<_>>()})
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

fn text_block(text: Text<'_>) -> Option<Block<'_>> {
    (!text.is_blank()).then_some(Block::Text { text })
}

fn image_block(image: &Image) -> Block<'_> {
    Block::Image { source: Source { media_type: &image.mime, data: &image.bytes } }
}
