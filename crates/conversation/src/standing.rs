//! What is true of a contact whichever conversation they are in.
//!
//! It is stored beside the conversations. Before each decision a conversation is told of any change, as an input, so
//! that it replays alone. After the decision, what it changed is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Call, Consent, Conversation, ConversationId, Event};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub consent: Consent,
    /// In the order of their ids.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub writes: Vec<HeldWrite>,
    /// The id of the write that was settled last, and whether it ran, for the contact's other conversations.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub settled: Option<(String, bool)>,
    /// A repair could not save their latest conversation, and staff have not been told yet.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub lost: bool,
}

/// A write that may have run, and must not run again for now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeldWrite {
    /// The call's id.
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub subject: Option<String>,
    /// It is under way: a slow one, or one whose conversation the contact has left. Otherwise its outcome is unknown.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub running: bool,
}

impl HeldWrite {
    pub fn is_of(&self, conversation: &ConversationId) -> bool {
        self.id.starts_with(conversation.as_str())
    }
}

impl Conversation {
    /// As it last saw it.
    pub fn consent(&self) -> Consent {
        self.consent
    }

    /// Whether it must be given `stored` before it decides anything.
    pub fn is_behind(&self, stored: &Standing) -> bool {
        let others = stored.writes.iter().filter(|write| !write.is_of(&self.id));
        self.consent != stored.consent || !others.eq(&self.held_elsewhere)
    }

    /// `stored`, with what the decision that gave `events` has changed.
    pub fn standing_after(&self, stored: &Standing, events: &[Event]) -> Standing {
        let changed = events.iter().any(|event| matches!(event, Event::ConsentChanged { .. }));
        let others = stored.writes.iter().filter(|write| !write.is_of(&self.id)).cloned();
        let mut writes: Vec<_> =
            others.chain(self.held_here(self.closed.is_some() || self.quiet.heard_elsewhere_at.is_some())).collect();
        writes.sort_by(|one, other| one.id.cmp(&other.id));
        let settled = events.iter().find_map(|event| match event {
            Event::WriteSettled { call, ran, .. } => Some((self.id.call_id(*call), *ran)),
            _ => None,
        });
        let consent = if changed { self.consent } else { stored.consent };
        Standing { consent, writes, settled: settled.or_else(|| stored.settled.clone()), lost: stored.lost }
    }

    pub(crate) fn held(&self, call: &Call, running: bool) -> HeldWrite {
        HeldWrite {
            id: self.id.call_id(call.number),
            tool: call.tool.clone(),
            arguments: call.arguments.clone(),
            subject: call.subject.clone(),
            running,
        }
    }

    pub(crate) fn held_here(&self, with_running: bool) -> Vec<HeldWrite> {
        let unknown = self.unsettled.iter().map(|write| self.held(&write.call, false));
        let running = self.calls.iter().filter(|open| open.call.write && with_running);
        unknown
            .chain(running.map(|open| &open.call).chain(self.slow.writes()).map(|call| self.held(call, true)))
            .collect()
    }
}
