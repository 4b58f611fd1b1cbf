//! Whether the business may write first, and on what terms a message that it starts may leave.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;

const STOP_WORDS: [&str; 7] = ["stop", "stopall", "stop all", "unsubscribe", "parar", "sair", "baja"];
const START_WORDS: [&str; 4] = ["start", "unstop", "voltar", "alta"];
/// The opt-out button of a marketing template.
const STOP_MARKETING_WORDS: [&str; 3] = ["stop promotions", "parar promoções", "detener promociones"];
const WORDS_BYTES_MAX: usize = 64;

/// Since when a person has wanted fewer messages. By default they have refused none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Consent {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub all_stopped_at: Option<Millis>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub marketing_stopped_at: Option<Millis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OptOut {
    /// No message that the business starts.
    All,
    /// Only service messages.
    Marketing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConsentChange {
    Stop,
    /// Undoes both kinds of stop.
    Start,
    StopMarketing,
    ResumeMarketing,
}

/// What holds for a message that the business starts, until it has left.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Terms {
    /// It is no marketing.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub service: bool,
    /// It is dropped if it has not begun to leave by then.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub expires_at: Option<Millis>,
    /// The sender chose that time, so it holds even once the person has been asked to reopen the window.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub firm: bool,
    /// Its sender is no longer waiting for an answer, so staff are told of a refusal.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub scheduled: bool,
    /// It is dropped if the visitor writes after this time, before it has left.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub unless_replied_since: Option<Millis>,
    /// The engine started it and nobody waits for it, so it is dropped without a word where another would fail.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub optional: bool,
}

impl ConsentChange {
    /// Only a whole message counts.
    pub fn read(text: &str) -> Option<Self> {
        let text = Some(text.trim()).filter(|text| text.len() <= WORDS_BYTES_MAX)?.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        match words.collect::<Vec<_>>().join(" ").as_str() {
            words if STOP_WORDS.contains(&words) => Some(Self::Stop),
            words if STOP_MARKETING_WORDS.contains(&words) => Some(Self::StopMarketing),
            words if START_WORDS.contains(&words) => Some(Self::Start),
            _ => None,
        }
    }
}

impl Consent {
    pub fn opt_out(self) -> Option<OptOut> {
        self.all_stopped_at.map(|_| OptOut::All).or(self.marketing_stopped_at.map(|_| OptOut::Marketing))
    }

    pub fn bars(self, terms: Terms) -> bool {
        self.all_stopped_at.is_some() || (self.marketing_stopped_at.is_some() && !terms.service)
    }

    /// `at` is when the person said so. Webhooks can pass each other, so an opt-in undoes no stop that came after it.
    pub fn after(mut self, change: ConsentChange, at: Millis) -> Self {
        // A channel's times may be whole seconds.
        let undo = |stop: Option<Millis>| stop.filter(|stopped_at| stopped_at / 1000 > at / 1000);
        match change {
            ConsentChange::Stop => self.all_stopped_at = self.all_stopped_at.max(Some(at)),
            ConsentChange::StopMarketing => self.marketing_stopped_at = self.marketing_stopped_at.max(Some(at)),
            ConsentChange::ResumeMarketing => self.marketing_stopped_at = undo(self.marketing_stopped_at),
            ConsentChange::Start => {
                self.all_stopped_at = undo(self.all_stopped_at);
                self.marketing_stopped_at = undo(self.marketing_stopped_at);
            }
        }
        self
    }

    /// For two contacts that turn out to be one person: every stop holds.
    pub fn and(self, other: Self) -> Self {
        Self {
            all_stopped_at: self.all_stopped_at.max(other.all_stopped_at),
            marketing_stopped_at: self.marketing_stopped_at.max(other.marketing_stopped_at),
        }
    }
}

impl Terms {
    /// For one message that the agent writes from two prompts.
    pub(crate) fn and(self, later: Self) -> Self {
        match (self.optional, later.optional) {
            (false, true) => self,
            _ => Self { service: self.service && later.service, ..later },
        }
    }
}
