//! What the commit thread shares with its handles.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prusik_deployment::Deployment;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_replication::Replica;
use prusik_store::Store;
use tokio::sync::{Notify, watch};

/// The commit thread goes round at least once a second, unless the disk hangs.
const HANG_AFTER: Duration = Duration::from_secs(6);

pub(crate) struct Shared {
    pub store: Arc<Store>,
    pub deployment: Arc<Deployment>,
    /// Present over NATS.
    pub replica: Option<Arc<Replica>>,
    pub status: watch::Sender<Status>,
    /// Apart from the status, so that a wait for it is not woken by the rest.
    pub owned: watch::Sender<PartitionSet>,
    /// The jobs that wait.
    pub backlog: AtomicUsize,
    pub alerted: Notify,
    /// When the commit thread last went round.
    pub turned: Mutex<Instant>,
}

#[derive(Clone, Default)]
pub(crate) struct Status {
    /// A fault that does not pass. Nothing more is done, and the process ends.
    pub failure: Option<Fault>,
    /// Why nothing can be written just now.
    pub stall: Option<Fault>,
    /// How many groups a stall has undone.
    pub rollbacks: u64,
    /// The process is stopping.
    pub leaving: bool,
}

impl Shared {
    pub fn note_turn(&self) {
        *self.turned.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    pub fn hangs(&self) -> bool {
        self.turned.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > HANG_AFTER
    }

    /// The first fault stands.
    pub fn fail(&self, fault: Fault) {
        self.status.send_modify(|status| prusik_bus::vital::fail(status.failure.get_or_insert(fault).to_string()));
    }
}
