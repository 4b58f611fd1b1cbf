//! Where a conversation takes place, and what can be done there.
//!
//! Each channel's service describes itself with an [`Endpoint`]. A conversation records the one that it opened on, so
//! the core decides from capabilities alone, and a replay needs no service.

use std::fmt;
use std::sync::Arc;

use prusik_checks::Surface;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Channel, Millis, Taps};

const MINUTE_MS: Millis = 60 * 1000;

/// A channel, and one of the business's accounts there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Endpoint {
    pub channel: Channel,
    /// The channel's id for the account that the visitor wrote to, where that is known.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub account: Option<String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub capabilities: Capabilities,
}

/// The default is a chat that reads its replies from the log, shows Markdown and has no limits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Capabilities {
    /// Replies are sent through the channel's adapter, which also fetches files. Otherwise the visitor reads the log.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub push: bool,
    /// With none, the business may write at any time.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub window: Option<ReplyWindow>,
    /// It sends templates that were approved beforehand, even when the window is closed.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub templates: bool,
    /// It echoes the engine's own sends, besides what staff write in the channel's app.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub echoes_sends: bool,
    /// It reports later what became of a send.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub statuses: bool,
    /// People write several short messages in a row, so a turn waits for a pause.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub bursts: bool,
    /// A sent message may have buttons, and a tap's payload cannot be made up.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub buttons: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub taps: Taps,
    /// A person can be addressed by their phone number.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub phone_numbers: bool,
    /// Once someone has signed in, only their token opens the conversation.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub bound_to_subject: bool,
    /// Only the business tries its agent here. A visitor may ask for the preview version, repeats are not taken for a
    /// loop, and a new conversation starts signed out.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub for_testing: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub surface: Surface,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub wording: Wording,
}

/// How long after the visitor's last message the business may write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReplyWindow {
    pub open_ms: Millis,
    /// A longer time for what a person writes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub staff_ms: Option<Millis>,
    /// The workspace's reopen template may ask the visitor to write. Otherwise they must do so unasked.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub reopens_by_template: bool,
}

/// The channel's own sentences. They are shown, and nothing is decided from them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Wording {
    /// The last line of the model's instructions.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub instructions: Option<String>,
    /// Why a template is refused.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub no_templates: Option<String>,
    /// What the business can do when the window has closed.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub window_remedy: Option<String>,
}

/// Every endpoint that this program can serve, whether or not it is switched on here.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Endpoints(Arc<[Endpoint]>);

/// Its sentence lists the channels that there are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownChannel {
    pub name: String,
    pub known: Vec<Channel>,
}

impl ReplyWindow {
    /// Such as `(24, "hour")`.
    pub fn length(&self) -> (Millis, &'static str) {
        let minutes = self.open_ms / MINUTE_MS;
        if minutes % 60 == 0 { (minutes / 60, "hour") } else { (minutes, "minute") }
    }
}

/// Such as `24-hour window`.
impl fmt::Display for ReplyWindow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, unit) = self.length();
        write!(f, "{count}-{unit} window")
    }
}

impl Endpoints {
    pub fn get(&self, channel: Channel) -> Option<&Endpoint> {
        self.iter().find(|endpoint| endpoint.channel == channel)
    }

    /// For a name that a person typed.
    pub fn named(&self, name: &str) -> Result<&Endpoint, UnknownChannel> {
        let unknown = || UnknownChannel { name: name.into(), known: self.channels().collect() };
        Channel::parse(name).and_then(|channel| self.get(channel)).ok_or_else(unknown)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Endpoint> {
        self.0.iter()
    }

    pub fn channels(&self) -> impl Iterator<Item = Channel> {
        self.iter().map(|endpoint| endpoint.channel)
    }
}

impl FromIterator<Endpoint> for Endpoints {
    fn from_iter<I: IntoIterator<Item = Endpoint>>(endpoints: I) -> Self {
        Self(endpoints.into_iter().collect())
    }
}

impl fmt::Display for UnknownChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known: Vec<&str> = self.known.iter().map(Channel::name).collect();
        write!(f, "there is no channel `{:.40}`. Give one of {}", self.name, known.join(", "))
    }
}

impl std::error::Error for UnknownChannel {}
