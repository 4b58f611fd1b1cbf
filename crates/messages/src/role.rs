//! The six services, and what each may publish.

use std::fmt;
use std::str::FromStr;

use prusik_conversation::{Channel, ConsentChange, Envelope, Input};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Whatsapp,
    Instagram,
    Web,
    Orchestrator,
    Delivery,
    Console,
}

impl Role {
    pub const ALL: [Self; 6] =
        [Self::Whatsapp, Self::Instagram, Self::Web, Self::Orchestrator, Self::Delivery, Self::Console];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whatsapp => "whatsapp",
            Self::Instagram => "instagram",
            Self::Web => "web",
            Self::Orchestrator => "orchestrator",
            Self::Delivery => "delivery",
            Self::Console => "console",
        }
    }

    /// The role that speaks for a channel.
    pub fn of(channel: Channel) -> Self {
        match channel {
            Channel::Whatsapp => Self::Whatsapp,
            Channel::Instagram => Self::Instagram,
            Channel::Web => Self::Web,
            Channel::Terminal => Self::Console,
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

impl FromStr for Role {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || format!("the roles are {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|role| role.name() == name).ok_or_else(known)
    }
}
