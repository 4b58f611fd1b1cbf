//! What administration works with.

use std::path::PathBuf;
use std::sync::Arc;

use prusik_bus::Bus;
use prusik_committer::Committer;
use prusik_conversation::Endpoints;
use prusik_deployment::{Deployment, Secrets, Version, Versions};
use prusik_messages::{Fault, Refusal};
use prusik_model::{Guardrail, Model};
use prusik_sandbox::Sandbox;
use prusik_store::Store;
use prusik_tools::Caller;

pub struct Admin {
    pub committer: Committer,
    /// For the conversations that other orchestrators store.
    pub bus: Bus,
    pub deployment: Arc<Deployment>,
    pub endpoints: Endpoints,
    pub sandbox: Arc<Sandbox>,
    /// The workspace folder. Its `evals/` holds the cases until the first push.
    pub folder: Option<PathBuf>,
    /// A stopped store has none.
    pub evaluator: Option<Evaluator>,
}

/// What an eval can reach. Evals run in the orchestrator, since the model's key and the secrets never leave it.
pub struct Evaluator {
    pub model: Arc<Model>,
    pub guardrail: Option<Arc<Guardrail>>,
    pub caller: Arc<Caller>,
}

/// Lets `?` pass on both a refusal and a fault.
pub(crate) enum Stop {
    Refused(Refusal),
    Failed(Fault),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl Admin {
    pub(crate) fn store(&self) -> &Store {
        self.committer.store()
    }

    pub(crate) fn versions(&self) -> &Versions {
        &self.deployment.versions
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.deployment.secrets
    }

    /// As [`Committer::read`].
    pub(crate) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let admin = self.clone();
        self.committer.read(move |_| read(&admin)).await
    }

    /// `live`, `preview` or a version's id.
    pub(crate) async fn version(self: &Arc<Self>, name: &str) -> Result<Arc<Version>, Stop> {
        let wanted = name.to_owned();
        let unknown = || Refusal::Unknown(format!("there is no version {name:.40}. See `prusik status`"));
        Ok(self.read(move |admin| admin.versions().named(&wanted)).await?.ok_or_else(unknown)?)
    }
}

pub(crate) fn random() -> u128 {
    u128::from_ne_bytes(prusik_identity::random())
}
