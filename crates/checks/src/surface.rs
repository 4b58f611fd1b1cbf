//! How a channel shows text. The channel supplies this, so the checks and the renderer name none.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The default shows Markdown of any length.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Surface {
    #[serde(skip_serializing_if = "is_default")]
    pub markup: Markup,
    /// Longer text is sent as several messages.
    #[serde(skip_serializing_if = "is_default")]
    pub text_max: Option<Length>,
    /// For a message with buttons, if that must be shorter.
    #[serde(skip_serializing_if = "is_default")]
    pub text_with_buttons_max: Option<Length>,
    /// A user name such as `@tea.shop` is shown as a mention, and not as a link.
    #[serde(skip_serializing_if = "is_default")]
    pub mentions: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Markup {
    #[default]
    Markdown,
    /// `*bold*`, `_italic_`, `~struck~` and backticks, with no way to escape them.
    SingleMarks,
    Plain,
}

/// A length, in the unit that the channel counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Length {
    Bytes(u32),
    Utf16Units(u32),
}

impl Length {
    pub fn holds(self, text: &str) -> bool {
        match self {
            Self::Bytes(max) => text.len() <= max as usize,
            Self::Utf16Units(max) => text.encode_utf16().count() <= max as usize,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
