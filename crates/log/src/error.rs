//! What can go wrong with a data folder, and what to do about it.

use std::path::PathBuf;

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the data folder {} is in use by another Prusik. Stop that one, or choose another folder with --data", .0.display())]
    Locked(PathBuf),
    #[error("the data is in format {0}, and this Prusik reads format {FORMAT}. Upgrade Prusik")]
    Newer(u8),
    #[error(
        "{0} was written by a later release of Prusik, so this one leaves it alone. Upgrade Prusik on this machine"
    )]
    NewerRecord(String),
    #[error("the master key does not open this data folder. Set PRUSIK_MASTER_KEY to the key that it was made with")]
    WrongMasterKey,
    #[error(
        "this data folder follows a journal in NATS. Use it with --nats, or copy it with `prusik backup` and `restore`"
    )]
    Joined,
    #[error("partition {0} belongs to another orchestrator just now. Try again")]
    Elsewhere(u8),
    #[error("{0} is damaged and cannot be read. Restore it from a backup")]
    Damaged(String),
    #[error("{0}")]
    Backup(String),
    #[error("a restore into {} did not finish. Empty that folder, and restore again", .0.display())]
    HalfRestored(PathBuf),
    #[error("the data folder cannot be read or written: {0}. Check its permissions and the disk's free space")]
    Disk(#[from] std::io::Error),
}

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) => Self::Disk(error),
            other => Self::Damaged(format!("the log ({other})")),
        }
    }
}
