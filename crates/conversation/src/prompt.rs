//! What a model is asked and what it answers, in terms that no provider owns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// Never ends with the agent, and each call is followed by its result before anything else.
    pub messages: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type object.
    pub parameters: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    /// `header` gives the date, weekday and time, and goes on a line before the text.
    Visitor { header: String, text: String, images: Vec<Image> },
    /// The engine's word to the model: a correction, a decision on a write, or what staff said.
    Note { text: String },
    Agent {
        text: String,
        calls: Vec<PastCall>,
        /// The answer's `opaque`, for as long as its turn lasts.
        opaque: Option<Value>,
    },
    /// `content` is the JSON of a tool result.
    Result { call_id: String, tool: String, content: String, is_error: bool },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub media: String,
    pub mime: String,
    /// Filled in from the media store just before the request.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastCall {
    /// Unique in the conversation, and of the form `call_12`.
    pub id: String,
    /// The provider's id, for as long as its turn lasts. It may be empty or repeated.
    pub wire_id: Option<String>,
    pub name: String,
    /// Always an object: empty where the model's arguments could not be read.
    pub arguments: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    /// With reasoning removed.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub text: String,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub calls: Vec<RequestedCall>,
    /// The token limit ended it, so neither the text nor the arguments can be trusted to be whole.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub cut_off: bool,
    /// What the provider needs back within the turn, such as signed thinking. Absent when there is nothing of the kind.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub opaque: Option<Value>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub model: String,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub elapsed_ms: Millis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestedCall {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub wire_id: String,
    pub name: String,
    /// JSON as the model wrote it, which may be malformed.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Cached tokens included.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub input: u64,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub output: u64,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub cached: u64,
}

/// A question checker's word on one message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Judgement {
    Safe,
    Flagged {
        categories: Vec<String>,
    },
    /// The checker was slow, down or made no sense.
    Failed {
        reason: String,
    },
}
