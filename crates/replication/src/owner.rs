//! What following the journal and keeping partitions ask of the thread that commits.

use prusik_messages::Fault;
use prusik_partition::PartitionSet;

use crate::reading::Batch;

pub trait Owner: Send + Sync {
    /// Has [`crate::Appends::apply`] called with it.
    fn apply(&self, batch: Batch) -> impl Future<Output = Result<(), Fault>> + Send;
    /// Has [`crate::Replica::let_go`] called with those that are not owned or, with `resign`, with all of them.
    fn let_go(&self, partitions: PartitionSet, resign: bool) -> impl Future<Output = Result<(), Fault>> + Send;
    /// Commits something in an owned partition.
    fn mark(&self, partition: u8) -> impl Future<Output = Result<(), Fault>> + Send;
}
