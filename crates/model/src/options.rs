//! The choices that shape a chat request, whichever API it goes to.

use serde::{Deserialize, Serialize};

use crate::server::Api;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TokensField {
    MaxTokens,
    MaxCompletionTokens,
}

/// What one request is sent with: the configuration, and where that is silent, what the server has asked for.
/// They are recorded, so their names are part of the format, and one that is absent must mean "off".
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Options<'a> {
    pub api: Api,
    pub model: &'a str,
    pub max_tokens: u32,
    pub tokens_field: TokensField,
    #[serde(borrow)]
    pub effort: Option<&'a str>,
    /// Whether user messages in a row are merged.
    pub alternate: bool,
    /// Whether schemas are in the form that every provider accepts.
    #[serde(default)]
    pub portable: bool,
    /// Whether every assistant message has a `reasoning_content`.
    #[serde(default)]
    pub reasoning_content: bool,
    /// Whether call ids are nine letters and digits.
    #[serde(default)]
    pub short_ids: bool,
    /// Whether an assistant message is put between a tool's result and a user message.
    #[serde(default)]
    pub bridge: bool,
    /// Whether encrypted reasoning is not asked for.
    #[serde(default)]
    pub no_include: bool,
}
