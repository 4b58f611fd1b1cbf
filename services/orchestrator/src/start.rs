//! Putting the parts together, for an engine that serves and for a command on a stopped store.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use prusik_admin::{Admin, Evaluator};
use prusik_bus::{Bus, now, vital};
use prusik_committer::{Committer, join_cluster};
use prusik_conversation::{Endpoints, Env, Settings};
use prusik_deployment::{Deployment, make_first_signing_key};
use prusik_messages::{Fault, PublicKeys};
use prusik_model::Embedder;
use prusik_partition::Config;
use prusik_sandbox::{Limits, Sandbox};
use prusik_store::Store;
use prusik_tools::Caller;
use prusik_workspace::Workspace;
use secrecy::SecretString;
use tokio::sync::watch;

use crate::downloads::Downloads;
use crate::options::Options;
use crate::runner::{Idle, Runner};
use crate::shell::Shell;
use crate::{requests, views, visitors};

#[derive(Clone)]
pub struct Handle(Arc<Admin>);

pub async fn start(mut options: Options, bus: Bus) -> Result<Handle, Fault> {
    let store = options.store.clone();
    // Before the store can begin a journal, so that every orchestrator gets the same key.
    make_first_signing_key(&store)?;
    let replica = match bus.journal().await? {
        Some(journal) => Some(prusik_replication::join(journal, &store).await?),
        None if store.membership()?.is_some_and(|it| it.seeded) => return Err(prusik_store::Error::Joined.into()),
        None => None,
    };
    // Only once the journal has shown that the master key is the cluster's.
    bus.open_inputs_with(&store.master().inputs_secrets()).await?;
    let secrets = std::mem::take(&mut options.environment_secrets);
    let deployment =
        Arc::new(Deployment::load(&store, Some(options.folder.clone()), secrets, options.embedder.take())?);
    let (committer, unstarted) = Committer::new(store.clone(), deployment.clone(), replica);
    let (signing, sandbox) = (deployment.clone(), sandbox(&store));
    let caller = Arc::new(Caller::new(move || signing.signing_keys.signer()).map_err(Fault::Failed)?);
    let evaluator =
        Evaluator { model: options.model.clone(), guardrail: options.guardrail.clone(), caller: caller.clone() };
    let admin = Arc::new(Admin {
        committer: committer.clone(),
        bus: bus.clone(),
        deployment: deployment.clone(),
        endpoints: options.endpoints.clone(),
        sandbox: sandbox.clone(),
        folder: options.folder_path.clone(),
        evaluator: Some(evaluator),
    });
    let (config, receiver, retention_ms) = (options.config(), options.events.take(), options.retention_ms);
    let (bus, briefs) = (&bus, Default::default());
    let shell = Arc::new(Shell { options, bus: bus.clone(), committer, deployment, caller, sandbox, briefs });

    unstarted.start(config, Runner::new(shell.clone()), true).await?;
    serve_data(&admin, bus).await?;
    bus.serve_with(&admin.deployment, |it, PublicKeys| async move { Ok(it.signing_keys.jwks(now())) }).await?;
    prusik_admin::find_former_accounts(&admin.committer, bus, &admin.endpoints).await;
    visitors::serve(&shell).await?;
    requests::serve_decisions(&shell).await?;
    join_cluster(&admin.committer, bus).await?;
    if let Some(receiver) = receiver {
        vital::spawn("sending event webhooks", prusik_webhooks::deliver(admin.committer.clone(), receiver));
    }
    prusik_admin::start_upkeep(&admin, retention_ms);
    Ok(Handle(admin))
}

/// Answers what reads and keeps data. No conversation goes on, and nothing outside is called but the
/// embeddings server, by a search.
pub async fn open_stopped(
    store: Arc<Store>,
    folder: Option<(PathBuf, Workspace)>,
    secrets: BTreeMap<String, SecretString>,
    embedder: Option<Embedder>,
    endpoints: Endpoints,
    bus: Bus,
) -> Result<Handle, Fault> {
    let (folder, workspace) = folder.map(|(path, workspace)| (path, watch::channel(Arc::new(workspace)).1)).unzip();
    let deployment = Arc::new(Deployment::load(&store, workspace, secrets, embedder)?);
    let (sandbox, (committer, unstarted)) = (sandbox(&store), Committer::new(store, deployment.clone(), None));
    let settings = Settings::default();
    let config = Config { settings, endpoints: endpoints.clone(), busy_max: 0, alerts: false, counts_tokens: false };
    unstarted.start(config, Idle, false).await?;
    let admin =
        Arc::new(Admin { committer, bus: bus.clone(), deployment, endpoints, sandbox, folder, evaluator: None });
    serve_data(&admin, &bus).await.map(|()| Handle(admin))
}

async fn serve_data(admin: &Arc<Admin>, bus: &Bus) -> Result<(), Fault> {
    prusik_admin::upgrade(&admin.committer).await;
    views::serve(&admin.committer, bus).await?;
    visitors::serve_transcripts(&admin.committer, bus).await?;
    prusik_admin::serve(admin, bus).await?;
    Downloads::new(&admin.committer, &admin.sandbox).serve(bus).await?;
    Ok(requests::serve_upkeep(&admin.committer, bus).await?)
}

fn sandbox(store: &Store) -> Arc<Sandbox> {
    Arc::new(Sandbox::new(store.folder().join(prusik_sandbox::FOLDER), Limits::default()))
}

impl Handle {
    /// Why it cannot serve, if that is so.
    pub fn failure(&self) -> Option<Fault> {
        self.0.committer.fault()
    }

    /// The secrets that the live workspace's tools need and do not have.
    pub fn missing_secrets(&self) -> Vec<String> {
        let Deployment { versions, secrets, .. } = &*self.0.deployment;
        let needed = versions.current(Env::Live).into_iter().flat_map(|live| live.workspace.secret_names());
        needed.filter(|name| !secrets.has(name)).collect()
    }

    /// As [`Committer::drain`].
    pub async fn drain(&self) {
        self.0.committer.drain().await;
    }
}
