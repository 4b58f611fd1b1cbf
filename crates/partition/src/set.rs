//! A set of partitions.

use prusik_conversation::SHARED_PARTITION;
use serde::{Deserialize, Serialize};

/// The shared partition can be one of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct PartitionSet(u32);

impl PartitionSet {
    pub const ALL: Self = Self((2 << SHARED_PARTITION) - 1);
    pub const SHARED: Self = Self(1 << SHARED_PARTITION);

    pub fn only(partition: u8) -> Self {
        Self(1_u32.checked_shl(partition.into()).unwrap_or(0))
    }

    pub fn contains(self, partition: u8) -> bool {
        self.0 & Self::only(partition).0 != 0
    }

    pub fn insert(&mut self, partition: u8) {
        self.0 |= Self::only(partition).0;
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..=SHARED_PARTITION).filter(move |partition| self.contains(*partition))
    }
}

impl FromIterator<u8> for PartitionSet {
    fn from_iter<I: IntoIterator<Item = u8>>(partitions: I) -> Self {
        Self(partitions.into_iter().fold(0, |set, partition| set | Self::only(partition).0))
    }
}
