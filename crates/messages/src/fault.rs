//! Why a request could not be handled. A business outcome, such as a refusal, is a reply and never a fault.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Nothing was done. Over NATS, the bus asks that partition's owner next.
    #[error("partition {0} belongs to another orchestrator just now. Try again")]
    Elsewhere(u8),
    /// Nothing was done. The committer runs the command again when the partition's last commit has been confirmed.
    #[error("partition {0} is waiting for the journal. Try again")]
    Waiting(u8),
    #[error("the orchestrator is overloaded. Try again shortly")]
    Overloaded,
    /// The disk lacks something that may come back, such as space or file descriptors.
    #[error("{0}")]
    Stalled(String),
    /// The store as a whole cannot be used.
    #[error("{0}")]
    Broken(String),
    /// Names the one conversation or value that is harmed.
    #[error("{0} is damaged and cannot be read. Restore it from a backup")]
    Damaged(String),
    #[error(
        "{0} was written by a later release of Prusik, so this one leaves it alone. Upgrade Prusik on this machine"
    )]
    NewerRecord(String),
    #[error("the journal did not confirm this. Check whether it happened, and try again")]
    Unconfirmed,
    #[error("the orchestrator has stopped. See its log, and restart it")]
    Stopped,
    #[error("{role} may not ask {request}")]
    Forbidden { role: String, request: String },
    #[error("no version has been published, and the workspace folder cannot be read. Run `prusik check` in it")]
    NoWorkspace,
    /// Any other cause, with its remedy. No caller can do better than show it.
    #[error("{0}")]
    Failed(String),
}

impl Fault {
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    /// The `code` of an HTTP error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Elsewhere(_) => "no_service",
            Self::Waiting(_) | Self::Overloaded => "overloaded",
            Self::Stalled(_) => "stalled",
            Self::Broken(_) | Self::Stopped => "stopped",
            Self::Damaged(_) => "damaged",
            Self::NewerRecord(_) => "newer_record",
            Self::Unconfirmed => "unconfirmed",
            Self::Forbidden { .. } => "forbidden",
            Self::NoWorkspace => "no_workspace",
            Self::Failed(_) => "failed",
        }
    }
}
