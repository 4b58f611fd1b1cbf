//! What can go wrong with a data folder, and what to do about it.

use std::io::ErrorKind;
use std::path::PathBuf;

use prusik_messages::Fault;
use rustix::io::Errno;

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the data folder {} is in use by another Prusik. Stop that one, or choose another folder with --data", .0.display())]
    Locked(PathBuf),
    #[error(
        "the data is in format {0}, and this Prusik reads format {FORMAT}. Upgrade Prusik. If no later release has \
         written it, it is damaged: for a data folder, run `prusik repair`"
    )]
    Newer(u8),
    #[error("{}", Fault::NewerRecord(.0.clone()))]
    NewerRecord(String),
    #[error(
        "the master key does not open this data folder. Set PRUSIK_MASTER_KEY to its key, or during a rotation to both \
         keys with a comma between. If `master.key` is damaged, put back a copy. In a cluster, an orchestrator can \
         start with an empty folder instead"
    )]
    WrongMasterKey,
    #[error(
        "this data folder follows a journal in NATS. Use it with --nats, or copy it with `prusik backup` and `restore`"
    )]
    Joined,
    #[error("{}", Fault::Damaged(.0.clone()))]
    Damaged(String),
    /// The store as a whole cannot be trusted.
    #[error(
        "the data folder is damaged: {0}. With Prusik stopped, run `prusik repair` to go on with what is left, or \
         restore a backup"
    )]
    Broken(String),
    #[error("{0}")]
    Backup(String),
    #[error("a restore into {} did not finish. Empty that folder, and restore again", .0.display())]
    HalfRestored(PathBuf),
    #[error("the data folder cannot be read or written: {0}. Check its permissions and the disk's free space")]
    Disk(#[from] std::io::Error),
}

impl Error {
    /// Whether it can go away by itself: a lack of space, file descriptors or memory.
    pub fn passes(&self) -> bool {
        use ErrorKind::{FileTooLarge, Interrupted, OutOfMemory, QuotaExceeded, ResourceBusy, StorageFull};
        let Self::Disk(error) = self else { return false };
        matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | OutOfMemory | ResourceBusy | Interrupted)
            || matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            _ if error.passes() => Self::Stalled(error.to_string()),
            Error::Disk(_) | Error::Broken(_) => Self::Broken(error.to_string()),
            Error::Damaged(what) => Self::Damaged(what),
            Error::NewerRecord(what) => Self::NewerRecord(what),
            _ => Self::failed(error),
        }
    }
}
