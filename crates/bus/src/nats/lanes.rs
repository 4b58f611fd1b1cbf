//! The inputs that have been read for one partition, until they are committed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_conversation::Envelope;
use prusik_messages::Fault;
use prusik_telemetry::metrics::METRICS;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use crate::{Consumer, Role};

const BATCH_MAX: usize = 256;
/// A lane whose first input has waited this long has a backlog.
const BACKLOG_AFTER: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const WARNING_GAP: Duration = Duration::from_secs(30);

/// Shared by the inputs of one message. The last of them to be committed has it erased.
pub(super) struct Ticket {
    pub seq: u64,
    pub erasing: mpsc::UnboundedSender<u64>,
}

impl Ticket {
    pub fn hand_in(self: Arc<Self>) {
        // If the reader has ended, the next one meets the message again.
        let _ = Arc::into_inner(self).map(|last| last.erasing.send(last.seq));
    }
}

pub(super) struct Waiting {
    pub from: Role,
    pub envelope: Envelope,
    pub since: Instant,
    /// Absent if another orchestrator erases its message.
    pub ticket: Option<Arc<Ticket>>,
    pub _room: OwnedSemaphorePermit,
}

/// Inputs keep their order until there is a backlog. Receipts then pass it, since a send whose receipt is late is
/// repeated. It ends when an input turns out to belong to another partition, so that all are routed again.
pub(super) async fn run(partition: u8, mut arrivals: mpsc::UnboundedReceiver<Waiting>, commit: &Consumer) -> Fault {
    let (mut lane, mut warned) = (VecDeque::<Waiting>::new(), None::<Instant>);
    // The inputs at the front that are known to be no receipts.
    let mut searched = 0;
    loop {
        METRICS.queued(partition, lane.len() as u64);
        if lane.is_empty() {
            let Some(first) = arrivals.recv().await else { return Fault::Stopped };
            lane.push_back(first);
        }
        lane.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        let mut passing = 0;
        if lane[0].since.elapsed() > BACKLOG_AFTER && searched < lane.len() {
            let (receipts, rest): (Vec<_>, Vec<_>) = lane.drain(searched..).partition(|it| it.envelope.is_receipt());
            lane.extend(rest);
            (searched, passing) = (if receipts.is_empty() { lane.len() } else { 0 }, receipts.len());
            receipts.into_iter().rev().for_each(|receipt| lane.push_front(receipt));
        }
        let count = BATCH_MAX.min(if passing > 0 { passing } else { lane.len() });
        match commit(lane.iter().take(count).map(|it| (it.from, it.envelope.clone())).collect()).await {
            Ok(()) => {
                lane.drain(..count).filter_map(|done| done.ticket).for_each(Ticket::hand_in);
                searched = searched.saturating_sub(count);
            }
            Err(fault @ Fault::Elsewhere(home)) if home != partition => return fault,
            Err(error) => {
                if warned.is_none_or(|at| at.elapsed() > WARNING_GAP) {
                    warned = Some(Instant::now());
                    tracing::warn!(partition, %error, "a partition's inputs are waiting");
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }
}
