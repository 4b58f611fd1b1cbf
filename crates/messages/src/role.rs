//! The services, and what each may publish.

use std::fmt;

use prusik_conversation::{Channel, ConsentChange, Envelope, Input};

/// The web service's channel.
pub const WEB_CHANNEL: Channel = Channel::new("web");
/// The console's channel, for `prusik chat` and the inbox's preview.
pub const TERMINAL_CHANNEL: Channel = Channel::new("terminal");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// It speaks for one channel, and is named after it.
    Adapter(Channel),
    Web,
    Orchestrator,
    Delivery,
    Console,
}

impl Role {
    /// The roles that are more than an adapter.
    pub const FIXED: [Self; 4] = [Self::Web, Self::Orchestrator, Self::Delivery, Self::Console];

    pub fn name(&self) -> &str {
        match self {
            Self::Adapter(channel) => channel.name(),
            Self::Web => "web",
            Self::Orchestrator => "orchestrator",
            Self::Delivery => "delivery",
            Self::Console => "console",
        }
    }

    /// Any name that could be a channel's is taken for its adapter, so this does not show that the role exists.
    pub fn parse(name: &str) -> Option<Self> {
        Self::FIXED.into_iter().find(|role| role.name() == name).or_else(|| Channel::parse(name).map(Self::Adapter))
    }

    /// The role that speaks for a channel.
    pub const fn of(channel: Channel) -> Self {
        match channel {
            WEB_CHANNEL => Self::Web,
            TERMINAL_CHANNEL => Self::Console,
            other => Self::Adapter(other),
        }
    }

    /// An adapter reports what happened on its own channel. It cannot sign anyone in, approve, or act as staff.
    pub fn may_publish(self, envelope: &Envelope) -> bool {
        let from_a_channel = matches!(
            envelope.input,
            Input::Message(_)
                | Input::Activity { .. }
                | Input::Status(_)
                | Input::Echo(_)
                | Input::Skipped { .. }
                | Input::Consent { change: ConsentChange::StopMarketing | ConsentChange::ResumeMarketing, .. }
        );
        from_a_channel && self == Self::of(envelope.channel)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
