//! What a script answers, and its shape in each API.

use axum::Json;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use super::Api;
use crate::gate::Gate;

#[derive(Debug, Clone, Default)]
pub struct Reply {
    text: String,
    /// Each call's name and arguments.
    calls: Vec<(String, String)>,
    thought: Option<String>,
    cut_off: bool,
    flagged: Vec<String>,
    /// With no body, the API's own error shape is sent.
    verbatim: Option<(u16, Option<String>)>,
    headers: Vec<(&'static str, String)>,
    gate: Option<Gate>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(name: impl Into<String>, arguments: Value) -> Self {
        Self::calls([(name, arguments)])
    }

    pub fn calls<N: Into<String>>(calls: impl IntoIterator<Item = (N, Value)>) -> Self {
        let calls = calls.into_iter().map(|(name, arguments)| (name.into(), arguments.to_string())).collect();
        Self { calls, ..Self::default() }
    }

    /// A call whose arguments need not be JSON.
    pub fn raw_call(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { calls: vec![(name.into(), arguments.into())], ..Self::default() }
    }

    /// Text that the token limit ended.
    pub fn cut_off(text: impl Into<String>) -> Self {
        Self::text(text).at_token_limit()
    }

    /// A moderation result. With no categories, the text is safe.
    pub fn flagged(categories: &[&str]) -> Self {
        Self { flagged: categories.iter().map(|&name| name.into()).collect(), ..Self::default() }
    }

    /// An error. It asks for a retry after a millisecond, so that tests do not wait out a back-off.
    pub fn status(code: u16) -> Self {
        Self { verbatim: Some((code, None)), ..Self::default() }.header("retry-after-ms", "1")
    }

    /// Exactly this status and body.
    pub fn raw(code: u16, body: impl ToString) -> Self {
        Self { verbatim: Some((code, Some(body.to_string()))), ..Self::default() }
    }

    /// Adds text to calls.
    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    /// Adds reasoning, where the API has a place for it.
    pub fn thinking(self, thought: impl Into<String>) -> Self {
        Self { thought: Some(thought.into()), ..self }
    }

    pub fn at_token_limit(self) -> Self {
        Self { cut_off: true, ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Holds the answer until the gate opens.
    pub fn after(self, gate: Gate) -> Self {
        Self { gate: Some(gate), ..self }
    }

    pub(super) async fn respond(self, api: Api, index: usize) -> Response {
        if let Some(gate) = &self.gate {
            gate.wait().await;
        }
        let status = |code| StatusCode::from_u16(code).expect("the script gives a valid status");
        let mut response = match (&self.verbatim, api) {
            (Some((code, Some(body))), _) => (status(*code), body.clone()).into_response(),
            (Some((code, None)), _) => error(api, status(*code), "The stand-in fails on purpose."),
            (None, Api::Chat) => Json(self.completion(index)).into_response(),
            (None, Api::Responses) => Json(self.response(index)).into_response(),
            (None, Api::Messages) => Json(self.message(index)).into_response(),
            (None, Api::Moderations) => Json(self.moderation()).into_response(),
            (None, Api::Transcriptions) => Json(json!({"text": self.text})).into_response(),
        };
        for (name, value) in self.headers {
            let value = HeaderValue::from_str(&value).expect("the script gives a valid header");
            response.headers_mut().insert(HeaderName::from_static(name), value);
        }
        response
    }

    fn completion(&self, index: usize) -> Value {
        let mut message = json!({"role": "assistant", "content": (!self.text.is_empty()).then_some(&self.text)});
        if let Some(thought) = &self.thought {
            message["reasoning_content"] = json!(thought);
        }
        if !self.calls.is_empty() {
            let calls = self.calls.iter().enumerate().map(|(position, (name, arguments))| {
                let function = json!({"name": name, "arguments": arguments});
                json!({"id": format!("call_r{index}n{position}"), "type": "function", "function": function})
            });
            message["tool_calls"] = calls.collect();
        }
        json!({
            "id": format!("chatcmpl-{index}"), "object": "chat.completion", "model": "stand-in",
            "choices": [{"index": 0, "finish_reason": self.ending(["length", "tool_calls", "stop"]), "message": message}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        })
    }

    fn response(&self, index: usize) -> Value {
        let thought = self.thought.as_ref().map(|thought| {
            let sealed = hex::encode(thought);
            json!({"type": "reasoning", "id": format!("rs_{index}"), "summary": [], "encrypted_content": sealed})
        });
        let text = (!self.text.is_empty()).then(|| {
            json!({
                "type": "message", "id": format!("msg_{index}"), "role": "assistant", "status": "completed",
                "phase": if self.calls.is_empty() { "final_answer" } else { "commentary" },
                "content": [{"type": "output_text", "text": self.text, "annotations": []}],
            })
        });
        let calls = self.calls.iter().enumerate().map(|(position, (name, arguments))| {
            let (id, call_id) = (format!("fc_r{index}n{position}"), format!("call_r{index}n{position}"));
            json!({"type": "function_call", "id": id, "call_id": call_id, "name": name, "arguments": arguments})
        });
        json!({
            "id": format!("resp_{index}"), "object": "response", "model": "stand-in", "error": null,
            "status": self.ending(["incomplete", "completed", "completed"]),
            "incomplete_details": self.cut_off.then(|| json!({"reason": "max_output_tokens"})),
            "output": thought.into_iter().chain(text).chain(calls).collect::<Value>(),
            "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
        })
    }

    fn message(&self, index: usize) -> Value {
        let thought =
            self.thought.iter().map(|text| json!({"type": "thinking", "thinking": text, "signature": "c2ln"}));
        let text = (!self.text.is_empty()).then(|| json!({"type": "text", "text": self.text}));
        let calls = self.calls.iter().enumerate().map(|(position, (name, arguments))| {
            let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
            json!({"type": "tool_use", "id": format!("toolu_r{index}n{position}"), "name": name, "input": input})
        });
        json!({
            "id": format!("msg_{index}"), "type": "message", "role": "assistant", "model": "stand-in",
            "content": thought.chain(text).chain(calls).collect::<Value>(),
            "stop_reason": self.ending(["max_tokens", "tool_use", "end_turn"]),
            "usage": {"input_tokens": 100, "output_tokens": 10},
        })
    }

    fn moderation(&self) -> Value {
        let mut categories = Map::from_iter([("harassment".into(), json!(false)), ("illicit".into(), Value::Null)]);
        categories.extend(self.flagged.iter().map(|name| (name.clone(), json!(true))));
        json!({"model": "stand-in", "results": [{"flagged": !self.flagged.is_empty(), "categories": categories}]})
    }

    fn ending(&self, [cut_off, calls, finished]: [&'static str; 3]) -> &'static str {
        match (self.cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (false, false) => calls,
            (false, true) => finished,
        }
    }
}

pub(super) fn error(api: Api, status: StatusCode, message: &str) -> Response {
    let kind = if status.is_server_error() { "api_error" } else { "invalid_request_error" };
    let mut body = json!({"error": {"type": kind, "message": message}});
    if api == Api::Messages {
        body["type"] = json!("error");
    }
    (status, Json(body)).into_response()
}
