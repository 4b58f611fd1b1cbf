//! What a partition is given besides its storage.

use std::sync::Arc;

use prusik_conversation::{Conversation, Endpoints, Event, Millis, Settings};
use prusik_messages::{Fault, OutboundMessage};
use prusik_workspace::Workspace;

#[derive(Clone)]
pub struct Config {
    pub settings: Settings,
    pub endpoints: Endpoints,
    /// With this many conversations waiting on something, new messages are turned away.
    pub busy_max: usize,
    /// There is a receiver of event webhooks.
    pub alerts: bool,
    /// A spending cap is set.
    pub counts_tokens: bool,
}

pub trait Host {
    fn now(&self) -> Millis;
    fn random(&mut self) -> u128;
    /// The version that a turn under way is pinned to, or else the current one.
    fn workspace(&self, state: &Conversation) -> Result<Arc<Workspace>, Fault>;
    /// For logs, metrics and traces. Gives the id of the trace that the decision belongs to.
    fn observe(&mut self, decision: &Decision<'_>) -> Option<String>;
    fn notice(&mut self, notice: Notice<'_>);
}

/// One decision, which is not committed yet.
pub struct Decision<'a> {
    /// After the events.
    pub state: &'a Conversation,
    pub workspace: &'a Workspace,
    pub at: Millis,
    pub events: &'a [Event],
    /// The events with their numbers, less those that repeat what an operator has just been told.
    pub news: &'a [(u64, &'a Event)],
}

/// What an operator should hear of, though no event records it.
pub enum Notice<'a> {
    /// An input met damaged data.
    Parked(&'a Fault),
    /// A contact's latest conversation is damaged, and they get a new one.
    SetAside(&'a Fault),
    /// A scheduled message fell due before a restore, so it may have been sent already.
    Overtaken(&'a OutboundMessage),
    /// A scheduled message was refused, and there is no conversation to record that in.
    NotSent(&'a OutboundMessage),
}
