//! What the committer, the effects and the request handlers share.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};

use prusik_bus::Bus;
use prusik_conversation::{ConversationId, Input, Outcome, SHARED_PARTITION};
use prusik_identity::Signer;
use prusik_sandbox::{Limits, Sandbox};
use prusik_store::{Error, Store, Table};
use prusik_tools::Caller;
use tokio::sync::{Notify, oneshot, watch};

use crate::Options;
use crate::cluster::Cluster;
use crate::committer::{Committer, Job};
use crate::partitions::Partitions;
use crate::secrets::Secrets;
use crate::stall::Stall;
use crate::versions::Versions;

const SIGNING_KEY: &str = "signing-key";

pub(crate) struct Engine {
    pub options: Options,
    pub log: Arc<Store>,
    pub bus: Bus,
    pub versions: Versions,
    pub secrets: Secrets,
    pub briefs: crate::briefs::Briefs,
    pub signer: Arc<Signer>,
    pub caller: Caller,
    pub sandbox: Sandbox,
    /// Present over NATS.
    pub cluster: Option<Cluster>,
    pub owned: watch::Sender<Partitions>,
    /// Set by a fault that does not pass. Nothing more is done, and the process ends.
    pub failure: OnceLock<String>,
    pub stall: watch::Sender<Stall>,
    pub draining: AtomicBool,
    pub backups: crate::backup::Backups,
    pub backlog: AtomicUsize,
    pub alerts_queued: Notify,
    pub schedule_changed: Notify,
    jobs: mpsc::Sender<Job>,
}

impl Engine {
    pub fn new(
        options: Options,
        bus: Bus,
        cluster: Option<Cluster>,
    ) -> Result<(Arc<Self>, mpsc::Receiver<Job>), String> {
        let (log, (jobs, queue)) = (options.log.clone(), mpsc::channel());
        let signer = Arc::new(signer(&log)?);
        let engine = Self {
            versions: Versions::load(log.clone(), options.folder.clone()).map_err(|error| error.to_string())?,
            secrets: Secrets::load(&log, options.environment_secrets.clone()).map_err(|error| error.to_string())?,
            caller: Caller::new(signer.clone())?,
            sandbox: Sandbox::new(log.folder().join(prusik_sandbox::FOLDER), Limits::default()),
            briefs: Default::default(),
            signer,
            options,
            log,
            bus,
            cluster,
            owned: watch::Sender::default(),
            failure: OnceLock::new(),
            stall: watch::Sender::default(),
            draining: AtomicBool::new(false),
            backups: Default::default(),
            backlog: AtomicUsize::new(0),
            alerts_queued: Notify::new(),
            schedule_changed: Notify::new(),
            jobs,
        };
        Ok((Arc::new(engine), queue))
    }

    /// Queues `work` on what belongs to no contact, and gives its result when what it wrote is durable.
    pub fn commit<T: Send + 'static, F>(&self, work: F) -> impl Future<Output = Result<T, String>> + use<T, F>
    where
        F: FnOnce(&mut Committer<'_>) -> Result<T, Error> + Send + 'static,
    {
        self.queue(false, |committer| committer.enter(SHARED_PARTITION).and_then(|()| work(committer)))
    }

    /// Likewise, for work that enters a contact's partition before it writes, as loading a conversation does.
    pub fn commit_for_contact<T: Send + 'static, F>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T, String>> + use<T, F>
    where
        F: FnOnce(&mut Committer<'_>) -> Result<T, Error> + Send + 'static,
    {
        self.queue(false, work)
    }

    /// For work that needs everything before it committed, and nothing else committed meanwhile.
    pub fn between_groups<T: Send + 'static, F>(&self, work: F) -> impl Future<Output = Result<T, String>> + use<T, F>
    where
        F: FnOnce(&mut Committer<'_>) -> Result<T, Error> + Send + 'static,
    {
        self.queue(true, work)
    }

    /// Rebuilds what is cached of the shelves, after another orchestrator has changed them.
    pub fn reload(&self) -> Result<(), Error> {
        self.versions.reload()?;
        self.secrets.reload(&self.log)
    }

    fn queue<T: Send + 'static, F>(&self, alone: bool, work: F) -> impl Future<Output = Result<T, String>> + use<T, F>
    where
        F: FnOnce(&mut Committer<'_>) -> Result<T, Error> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let run = Box::new(move |committer: &mut Committer<'_>| -> crate::committer::Finish {
            let result = committer.attempt(work);
            Box::new(move |committed| {
                // The asker may have stopped waiting.
                let _ = sender.send(committed.and(result));
            })
        });
        let job = Job { run, alone };
        self.backlog.fetch_add(1, Ordering::Relaxed);
        let queued = self.jobs.send(job).is_ok();
        async move {
            let result = if queued { receiver.await.ok() } else { None };
            result.unwrap_or_else(|| Err("the orchestrator has stopped. See its log, and restart it".into()))
        }
    }

    /// Gives nothing if there is no such conversation.
    pub async fn submit(&self, conversation: ConversationId, input: Input) -> Result<Option<Outcome>, String> {
        self.commit_for_contact(move |committer| committer.decide(&conversation, input)).await
    }

    /// For an effect's result, which would be lost if it were not given again after a stall.
    pub async fn hand_in(&self, conversation: ConversationId, inputs: Vec<Input>) {
        let deciding = move |committer: &mut Committer<'_>| {
            inputs.into_iter().try_for_each(|input| committer.decide(&conversation, input).map(drop))
        };
        // The committer logs a failure, and whoever takes the conversation up does the work again.
        let _ = self.commit_after_stalls(deciding).await;
    }

    /// As [`Self::commit_for_contact`], and again whenever a stall has undone it.
    pub async fn commit_after_stalls<F>(&self, work: F) -> Result<(), String>
    where
        F: FnOnce(&mut Committer<'_>) -> Result<(), Error> + Clone + Send + 'static,
    {
        let mut stall = self.stall.subscribe();
        loop {
            let resumed = stall.wait_for(|stall| stall.cause.is_none()).await.map(|stall| stall.rollbacks);
            let rollbacks = resumed.map_err(|error| error.to_string())?;
            let committed = self.commit_for_contact(work.clone()).await;
            if committed.is_ok() || stall.borrow().rollbacks == rollbacks {
                return committed;
            }
        }
    }

    pub fn fail(&self, reason: String) {
        prusik_bus::vital::fail(self.failure.get_or_init(|| reason).clone());
    }

    /// Waits until what other orchestrators have committed is in this one's store.
    pub async fn catch_up(&self) {
        if let Some(cluster) = self.cluster.as_ref().filter(|_| *self.owned.borrow() != Partitions::ALL) {
            cluster.catch_up().await;
        }
    }

    /// Reads the log off the threads that serve requests.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, String> {
        self.catch_up().await;
        let engine = self.clone();
        let result = tokio::task::spawn_blocking(move || read(&engine)).await.map_err(|error| error.to_string())?;
        result.map_err(|error| error.to_string())
    }
}

/// The key is made on the first start, and kept so that backends can cache it.
pub(crate) fn signer(log: &Store) -> Result<Signer, String> {
    let mut transaction = log.begin();
    if let Some(pkcs8) = transaction.value::<Vec<u8>>(Table::Engine, SIGNING_KEY).map_err(|error| error.to_string())? {
        return Signer::from_pkcs8(&pkcs8);
    }
    let pkcs8 = Signer::generate_pkcs8()?;
    let stored = transaction.insert(Table::Engine, SIGNING_KEY, &pkcs8).and_then(|()| transaction.commit());
    stored.map_err(|error| error.to_string())?;
    Signer::from_pkcs8(&pkcs8)
}

pub(crate) fn random() -> u128 {
    u128::from_ne_bytes(prusik_identity::random())
}
