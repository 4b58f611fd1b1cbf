//! The durable, sealed event log on sled.
//!
//! A data folder holds `log/` (sled, with a write-ahead log: records and indexes), `keys` (each conversation's key, sealed under the master
//! key), `large` (values too big for sled), `media/` and `mark` (what the rest should add up to). The format is
//! described in `ARCHITECTURE.md`.

mod accounts;
mod backup;
#[cfg(test)]
mod backup_tests;
mod change;
mod commit;
#[cfg(test)]
mod damage_tests;
mod derived;
mod dictionary;
mod dump;
mod entries;
mod erase;
mod error;
mod feed;
mod files;
mod format;
mod health;
mod index;
mod keys;
mod listing;
mod master;
#[cfg(test)]
mod master_tests;
mod media;
mod memory;
mod open;
mod outbound;
mod pages;
mod places;
mod records;
mod repair;
mod replica;
mod reserve;
mod restore;
mod rotation;
mod segments;
mod space;
mod spending;
mod storage;
#[cfg(test)]
mod storage_tests;
mod store;
mod survey;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod transaction;
mod tree;
mod versions;
mod wal;
#[cfg(test)]
mod wal_tests;
mod writer;

pub use backup::{Backup, BackupFile};
pub use change::Change;
pub use derived::Bookmark;
pub use dump::Check;
pub use error::Error;
pub use feed::{Feed, Touch};
pub use files::write_private;
pub use format::FORMAT;
pub use master::MasterKey;
pub use media::SealedMedia;
pub use prusik_partition::{Alert, Contact, Listed, PartitionSet, Unfinished};
pub use repair::Repaired;
pub use replica::Membership;
pub use restore::Restored;
pub use store::Store;
pub use table::Table;
pub use transaction::{ConversationKey, Edit, Transaction, decode, encode};
pub use versions::digests;
