//! Handing out backups piece by piece. The commit thread takes no part, so commits go on meanwhile.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_committer::Committer;
use prusik_messages::{BeginBackup, Fault, File, ReadBackup};
use prusik_store::Backup;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::admin::random;

/// Fits one NATS message.
const PIECE_BYTES_MAX: usize = 512 * 1024;
const BACKUPS_MAX: usize = 4;
const UNREAD_MAX: Duration = Duration::from_secs(60);

enum Source {
    Store(Box<Backup>),
    /// In a cluster, the pieces are made from what NATS holds.
    Journal(mpsc::Receiver<Result<Vec<u8>, Fault>>),
}

/// A backup holds its place also while it is out of the map.
struct Open {
    source: Source,
    read_at: Instant,
    _place: OwnedSemaphorePermit,
}

pub(crate) struct Backups {
    committer: Committer,
    open: Mutex<HashMap<String, Open>>,
    places: Arc<Semaphore>,
}

impl Backups {
    pub fn new(committer: Committer) -> Self {
        Self { committer, open: Mutex::default(), places: Arc::new(Semaphore::new(BACKUPS_MAX)) }
    }

    pub async fn begin(self: Arc<Self>, _: BeginBackup) -> Result<String, Fault> {
        let busy = |_| Fault::Failed(format!("{BACKUPS_MAX} backups are being made. Try again in two minutes"));
        let (place, store) = (self.places.clone().try_acquire_owned().map_err(busy)?, self.committer.store().clone());
        let source = match self.committer.replica().cloned() {
            Some(replica) => {
                let (sender, pieces) = mpsc::channel(1);
                tokio::spawn(async move { prusik_replication::back_up(&replica, PIECE_BYTES_MAX, sender).await });
                Source::Journal(pieces)
            }
            None => Source::Store(self.committer.read(|_| Ok(Backup::begin(store, now())?.into())).await?),
        };
        let name = format!("{:032x}", random());
        self.open().insert(name.clone(), Open { source, read_at: Instant::now(), _place: place });
        tokio::spawn(self.drop_when_abandoned(name.clone()));
        Ok(name)
    }

    pub async fn read(self: Arc<Self>, ReadBackup(name): ReadBackup) -> Result<File, Fault> {
        let gone = "the backup was left unread for a minute, or its orchestrator has changed. Start it again";
        let mut open = self.open().remove(&name).ok_or_else(|| Fault::failed(gone))?;
        let bytes;
        (bytes, open.source) = match open.source {
            Source::Journal(mut pieces) => (pieces.recv().await.ok_or(Fault::Stopped)??, Source::Journal(pieces)),
            Source::Store(mut backup) => {
                self.committer.read_owned(move |_| Ok((backup.read(PIECE_BYTES_MAX)?, Source::Store(backup)))).await?
            }
        };
        if !bytes.is_empty() {
            self.open().insert(name, Open { read_at: Instant::now(), ..open });
        }
        Ok(File { bytes })
    }

    async fn drop_when_abandoned(self: Arc<Self>, name: String) {
        // A backup is out of the map while a piece is made, so only a second miss means that it has ended.
        let mut misses = 0;
        while misses < 2 {
            tokio::time::sleep(UNREAD_MAX).await;
            let mut open = self.open();
            open.retain(|_, open| open.read_at.elapsed() < UNREAD_MAX);
            misses = if open.contains_key(&name) { 0 } else { misses + 1 };
        }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<String, Open>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
