//! What is true of a contact whichever conversation they are in.
//!
//! It is stored beside the conversations. Before each decision a conversation is told of any change, as an input, so
//! that it replays alone. After the decision, what it changed is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::state::DAY_MS;
use crate::{Call, Consent, Conversation, ConversationId, Event, Millis};

/// After this, the same write in another conversation is more likely a new request than a repeat.
const REPEAT_WINDOW_MS: Millis = 7 * DAY_MS;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub consent: Consent,
    /// In the order of their ids.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub writes: Vec<HeldWrite>,
    /// In the order of their ids.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub erred: Vec<ErredWrite>,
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

/// A write whose error may have followed a change. It is held once it is asked for again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErredWrite {
    pub write: HeldWrite,
    pub at: Millis,
}

impl ErredWrite {
    pub(crate) fn is_recent(&self, now: Millis) -> bool {
        now.saturating_sub(self.at) < REPEAT_WINDOW_MS
    }
}

impl Standing {
    pub(crate) fn erred_outside<'a>(&'a self, id: &'a ConversationId) -> impl Iterator<Item = &'a ErredWrite> {
        self.erred.iter().filter(move |erred| !erred.write.is_of(id))
    }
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
        self.consent != stored.consent
            || !others.eq(&self.held_elsewhere)
            || !stored.erred_outside(&self.id).eq(&self.erred_elsewhere)
    }

    /// `stored`, with what the decision that gave `events` has changed.
    pub fn standing_after(&self, stored: &Standing, events: &[Event]) -> Standing {
        let changed = events.iter().any(|event| matches!(event, Event::ConsentChanged { .. }));
        let others = stored.writes.iter().filter(|write| !write.is_of(&self.id)).cloned();
        let mut writes: Vec<_> =
            others.chain(self.held_here(self.closed.is_some() || self.quiet.heard_elsewhere_at.is_some())).collect();
        writes.sort_by(|one, other| one.id.cmp(&other.id));
        let erred = stored.erred_outside(&self.id).cloned().chain(self.erred_here());
        let mut erred = Vec::from_iter(erred.filter(|erred| erred.is_recent(self.active_at)));
        erred.sort_by(|one, other| one.write.id.cmp(&other.write.id));
        let settled = events.iter().find_map(|event| match event {
            Event::WriteSettled { call, ran, .. } => Some((self.id.call_id(*call), *ran)),
            _ => None,
        });
        let consent = if changed { self.consent } else { stored.consent };
        Standing { consent, writes, erred, settled: settled.or_else(|| stored.settled.clone()), lost: stored.lost }
    }

    pub(crate) fn erred_here(&self) -> impl Iterator<Item = ErredWrite> {
        self.erred.iter().map(|erred| ErredWrite { write: self.held(&erred.call, false), at: erred.at })
    }

    fn held(&self, call: &Call, running: bool) -> HeldWrite {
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
