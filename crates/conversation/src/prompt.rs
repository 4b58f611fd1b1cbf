//! What a model is asked and what it answers, in terms that no provider owns.

use std::sync::Arc;

use ring::digest::{Context, SHA256};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub system: Arc<str>,
    pub tools: Vec<ToolSpec>,
    /// Never ends with the agent, and each call is followed by its result before anything else.
    pub messages: Vec<Message>,
}

/// The part of a request that many share. It is stored once, so a later release's wording cannot change it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub system: Arc<str>,
    pub tools: Vec<ToolSpec>,
    /// The model and the options that it was asked with, in its client's terms. Null for the built-in responder.
    pub options: Value,
}

/// What a request to the model was made of, so that it can be built again and known to be the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Asked {
    /// The name of its [`Brief`].
    pub brief: String,
    /// Its messages are the history after this event.
    pub seq: u64,
    /// A checksum of those messages.
    pub messages: u32,
    /// The stored file that was sent for each of their images, which may be a shrunk copy. The id is empty if none was.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub images: Vec<Image>,
    /// A checksum of the body that was posted.
    pub body: u32,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub left_out: LeftOut,
}

/// What a request went without, because the server had refused it or takes none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    /// This many of the oldest.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub messages: usize,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub images: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub thinking: bool,
}

impl Prompt {
    pub fn images_mut(&mut self) -> impl Iterator<Item = &mut Image> {
        self.messages.iter_mut().flat_map(|message| match message {
            Message::Visitor { images, .. } => images.as_mut_slice(),
            Message::Note { .. } | Message::Agent { .. } | Message::Result { .. } => &mut [],
        })
    }
}

impl Brief {
    pub fn name(&self) -> String {
        hex::encode(&digest(&serde_json::to_vec(self).unwrap_or_default())[..8])
    }
}

/// Of a value's JSON. It catches a change, and is no signature.
pub fn checksum(value: &impl Serialize) -> u32 {
    checksum_of_json(&serde_json::to_vec(value).unwrap_or_default())
}

pub fn checksum_of_json(json: &[u8]) -> u32 {
    let [a, b, c, d, ..] = digest(json);
    u32::from_be_bytes([a, b, c, d])
}

fn digest(json: &[u8]) -> [u8; 32] {
    let mut context = Context::new(&SHA256);
    context.update(json);
    context.finish().as_ref().try_into().unwrap_or_default()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type object.
    pub parameters: Arc<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    /// `header` gives the date, weekday and time, and goes on a line before the text.
    Visitor { header: String, text: String, images: Vec<Image> },
    /// The engine's word to the model: a correction, a decision on a write, or what staff said.
    Note {
        text: String,
        /// For the built-in responder. A model is given only the text.
        #[serde(skip)]
        purpose: NotePurpose,
    },
    Agent {
        text: String,
        calls: Vec<PastCall>,
        /// The answer's `opaque`, for as long as its turn lasts.
        opaque: Option<Value>,
    },
    /// `content` is the JSON of a tool result.
    Result { call_id: String, tool: String, content: String, is_error: bool },
}

/// What the engine's note asks of the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotePurpose {
    #[default]
    Other,
    /// To write its last draft again, which was not sent.
    Correction,
    /// To take up the visitor's request again, as after a sign-in.
    Resumption,
    /// To follow up on a visitor who has gone quiet, or to stay silent.
    FollowUp,
    /// To know what is kept about the visitor.
    Memory,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub asked: Option<Box<Asked>>,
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

impl Usage {
    pub fn plus(self, more: Self) -> Self {
        Self {
            input: self.input.saturating_add(more.input),
            output: self.output.saturating_add(more.output),
            cached: self.cached.saturating_add(more.cached),
        }
    }
}
