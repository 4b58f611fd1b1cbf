//! The wire format of Chat Completions, as OpenAI and the servers that imitate it speak it.

use std::borrow::Cow;

use prusik_conversation::prompt::{self, Answer, Image, PastCall, RequestedCall, ToolSpec, Usage};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::endpoint::Fault;
use crate::options::{Options, TokensField};
use crate::reasoning;
use crate::schema::Tools;
use crate::view::{CallIds, Text, View, as_data_url, as_json_text, tool_name};

/// Fields of an assistant message that Gemini, LiteLLM, OpenRouter and DeepSeek need back with the results.
const ECHOED: [&str; 4] = ["extra_content", "thinking_blocks", "reasoning_details", "reasoning_content"];
/// Stands for reasoning that is no longer kept. It is not empty, so that it passes for present.
const NO_REASONING: &str = " ";
const BRIDGE: &str = "I have the result.";

#[derive(Serialize)]
pub(crate) struct Request<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool {
    function: ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        #[serde(serialize_with = "as_content")]
        content: Vec<Part<'a>>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(flatten)]
        echoed: Option<&'a Map<String, Value>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: Text<'a> },
    ImageUrl { image_url: ImageUrl<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    #[serde(serialize_with = "as_data_url")]
    url: &'a Image,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Value::is_null")]
    extra_content: &'a Value,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    #[serde(serialize_with = "as_json_text")]
    arguments: Cow<'a, Value>,
}

pub(crate) fn request<'a>(view: View<'a>, tools: &Tools, options: Options<'a>) -> Request<'a> {
    let ids = if options.short_ids { view.short_call_ids() } else { view.call_ids(|_| true) };
    let assistant = |text, calls, opaque| assistant(text, calls, opaque, &ids, tools, options);
    let mut messages = Vec::with_capacity(view.messages.len() + 1);
    if !view.prompt.system.is_empty() {
        messages.push(Message::System { content: &view.prompt.system });
    }
    for message in view.messages {
        let next = match message {
            prompt::Message::Visitor { header, text, images } => {
                let (text, images) = view.visitor(header, text, images);
                let images = images.into_iter().map(|url| Part::ImageUrl { image_url: ImageUrl { url } });
                Message::User { content: [Part::Text { text }].into_iter().chain(images).collect() }
            }
            prompt::Message::Note { text, .. } => {
                Message::User { content: vec![Part::Text { text: Text::note(text) }] }
            }
            prompt::Message::Agent { text, calls, .. } if calls.is_empty() && text.trim().is_empty() => continue,
            prompt::Message::Agent { text, calls, opaque } => {
                assistant(text, calls, opaque.as_ref().filter(|_| view.opaque).unwrap_or(&Value::Null))
            }
            prompt::Message::Result { call_id, content, .. } => {
                Message::Tool { tool_call_id: ids.of(call_id), content }
            }
        };
        match (messages.last_mut(), next) {
            (Some(Message::User { content }), Message::User { content: more }) if options.alternate => {
                content.extend(more)
            }
            (Some(Message::Tool { .. }), next @ Message::User { .. }) if options.bridge => {
                messages.extend([assistant(BRIDGE, &[], &Value::Null), next])
            }
            (_, next) => messages.push(next),
        }
    }
    let limit = |field| (options.tokens_field == field).then_some(options.max_tokens);
    Request {
        model: options.model,
        max_tokens: limit(TokensField::MaxTokens),
        max_completion_tokens: limit(TokensField::MaxCompletionTokens),
        reasoning_effort: options.effort,
        tools: tools.specs.iter().cloned().map(|function| Tool { function }).collect(),
        messages,
    }
}

pub(crate) fn answer(body: &Value) -> Result<Answer, Fault> {
    let choice = &body["choices"][0];
    if choice["finish_reason"] == "content_filter" {
        return Err(Fault::Withheld("content_filter".into()));
    }
    let message = choice.get("message").filter(|message| message.is_object()).ok_or(Fault::Unreadable)?;
    // The finish reason is no guide to calls: several servers say `stop` and make them anyway.
    let wire_calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
    let mut calls: Vec<_> = wire_calls.iter().map(|call| requested(&call["id"], &call["function"])).collect();
    if calls.is_empty() && message["function_call"].is_object() {
        calls.push(requested(&Value::Null, &message["function_call"]));
    }
    let mut text = match &message["content"] {
        Value::Array(parts) => {
            let visible = parts.iter().filter(|part| part["type"] == "text");
            reasoning::strip(&visible.filter_map(|part| part["text"].as_str()).collect::<String>())
        }
        content => reasoning::strip(content.as_str().unwrap_or_default()),
    };
    if text.is_empty() {
        text = message["refusal"].as_str().unwrap_or_default().into();
    }
    let usage = &body["usage"];
    let count = |tokens: &Value| tokens.as_u64().unwrap_or(0);
    Ok(Answer {
        text,
        calls,
        cut_off: choice["finish_reason"] == "length",
        opaque: opaque(message, wire_calls),
        model: body["model"].as_str().unwrap_or_default().into(),
        usage: Usage {
            input: count(&usage["prompt_tokens"]),
            output: count(&usage["completion_tokens"]),
            cached: count(&usage["prompt_tokens_details"]["cached_tokens"]),
        },
        elapsed_ms: 0,
        asked: None,
    })
}

fn assistant<'a>(
    text: &'a str,
    calls: &'a [PastCall],
    opaque: &'a Value,
    ids: &CallIds<'a>,
    tools: &Tools,
    options: Options,
) -> Message<'a> {
    let tool_calls = calls.iter().enumerate().map(|(index, call)| Call {
        id: ids.of(&call.id),
        function: Function { name: tool_name(&call.name), arguments: tools.arguments(call) },
        extra_content: &opaque["calls"][index],
    });
    Message::Assistant {
        content: Some(text).filter(|text| !text.is_empty()),
        tool_calls: tool_calls.collect(),
        echoed: opaque["message"].as_object(),
        reasoning_content: (options.reasoning_content && opaque["message"]["reasoning_content"].is_null())
            .then_some(NO_REASONING),
    }
}

pub(crate) fn requested(id: &Value, function: &Value) -> RequestedCall {
    let arguments = match &function["arguments"] {
        Value::String(text) if !text.trim().is_empty() => text.clone(),
        Value::String(_) | Value::Null => "{}".into(),
        other => other.to_string(),
    };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    RequestedCall { wire_id: text(id), name: text(&function["name"]), arguments }
}

/// Only a message with calls is needed back whole.
fn opaque(message: &Value, calls: &[Value]) -> Option<Value> {
    if calls.is_empty() {
        return None;
    }
    let filled = |value: &Value| !value.is_null() && *value != "" && value.as_array().is_none_or(|all| !all.is_empty());
    let echoed = ECHOED.into_iter().filter(|name| filled(&message[name]));
    let echoed: Map<_, _> = echoed.map(|name| (name.to_owned(), message[name].clone())).collect();
    let extras: Vec<&Value> = calls.iter().map(|call| &call["extra_content"]).collect();
    (!echoed.is_empty() || extras.iter().any(|extra| filled(extra)))
        .then(|| json!({"message": echoed, "calls": extras}))
}

/// Text alone goes as a string, which every server takes.
fn as_content<S: Serializer>(parts: &[Part], serializer: S) -> Result<S::Ok, S::Error> {
    match parts {
        [Part::Text { text }] => text.serialize(serializer),
        _ => parts.serialize(serializer),
    }
}
