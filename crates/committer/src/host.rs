//! The real clock, random numbers and workspace versions, for the partitions.

use std::sync::Arc;

use prusik_conversation::{Conversation, Millis};
use prusik_deployment::Deployment;
use prusik_messages::Fault;
use prusik_partition::alerts::Kind;
use prusik_partition::{Decision, Effects, Host, Notice};
use prusik_telemetry::metrics::METRICS;
use prusik_workspace::Workspace;

/// Runs the effects, on the commit thread. It must not block.
pub trait Runner: Effects + Send {
    /// As [`Host::observe`].
    fn observe(&mut self, decision: &Decision<'_>) -> Option<String>;
}

pub(crate) struct RealHost {
    pub deployment: Arc<Deployment>,
    pub runner: Box<dyn Runner>,
}

impl Host for RealHost {
    fn now(&self) -> Millis {
        prusik_bus::now()
    }

    fn random(&mut self) -> u128 {
        u128::from_ne_bytes(prusik_identity::random())
    }

    fn workspace(&self, state: &Conversation) -> Result<Arc<Workspace>, Fault> {
        Ok(self.deployment.versions.for_conversation(state)?.workspace.clone())
    }

    fn observe(&mut self, decision: &Decision<'_>) -> Option<String> {
        self.runner.observe(decision)
    }

    fn notice(&mut self, notice: Notice<'_>) {
        match notice {
            Notice::Parked(error) => tracing::error!(%error, "an input was parked; `prusik skipped` lists it"),
            Notice::SetAside(error) => {
                tracing::error!(%error, "a conversation is set aside, and its contact gets a new one");
            }
            Notice::Overtaken(message) => {
                tracing::warn!(id = message.id, reason = message.reason, "a scheduled message is not sent");
            }
            Notice::NotSent(message) => {
                METRICS.alerts.one(Kind::SendFailed.name());
                tracing::warn!(id = message.id, reason = message.reason, "a scheduled message was not sent");
            }
        }
    }
}
