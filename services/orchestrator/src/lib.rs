//! Decides, commits and runs what conversations need.
//!
//! One thread (`committer`) feeds inputs to the core and commits the records in groups. Only after a commit does it
//! answer, broadcast, or start the effects that the new state calls for. Their results come back as inputs.

mod alerts;
mod backup;
mod briefs;
mod cache;
mod caps;
mod cluster;
mod committer;
mod conversations;
mod effects;
mod engine;
mod erasure;
mod evals;
mod observe;
mod options;
mod outreach;
mod partitions;
mod quotes;
mod requests;
mod reserve;
mod retention;
mod routing;
mod runner;
mod scrub;
mod secrets;
mod stall;
mod standings;
mod terminal;
mod upgrade;
mod versions;
mod views;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use prusik_bus::{Bus, vital};

use crate::engine::Engine;
pub use crate::options::Options;
use crate::partitions::Partitions;
pub use crate::versions::mend_versions;

/// A tool's longest time-out, and a little more.
const DRAIN_MAX: Duration = Duration::from_secs(35);

#[derive(Clone)]
pub struct Handle(Arc<Engine>);

pub async fn start(options: Options, bus: Bus) -> Result<Handle, String> {
    let cluster = match bus.journal().await.map_err(|error| error.to_string())? {
        Some(journal) => Some(cluster::join(journal, &options.log).await?),
        None => None,
    };
    let joined =
        options.log.membership().map_err(|error| error.to_string())?.is_some_and(|membership| membership.seeded);
    if joined && cluster.is_none() && !options.passive {
        return Err(prusik_store::Error::Joined.to_string());
    }
    let (engine, jobs) = Engine::new(options, bus, cluster)?;
    committer::spawn(engine.clone(), jobs)?;
    if !joined {
        let taken_up = engine.between_groups(|committer| committer.take_up(Partitions::ALL)).await;
        // On a full disk it still serves reads and erasures, and takes its work up when there is room.
        if engine.stall.borrow().rollbacks == 0 || engine.failure.get().is_some() {
            taken_up?;
        }
    }
    upgrade::relist(&engine).await;
    let reader = engine.clone();
    views::serve(engine.log.clone(), &engine.bus, move || {
        let engine = reader.clone();
        async move { engine.catch_up().await }
    })
    .await?;
    requests::serve(&engine).await.map_err(|error| error.to_string())?;
    vital::spawn("following the journal", cluster::follow(engine.clone()));
    vital::spawn("watching the journal", cluster::watch_lag(engine.clone()));
    cluster::keep_leases(engine.clone()).await?;
    if !engine.options.passive {
        vital::spawn("sending event webhooks", alerts::deliver(engine.clone()));
        vital::spawn("sending scheduled messages", outreach::send_when_due(engine.clone()));
        vital::spawn("retention", retention::enforce(engine.clone()));
        vital::spawn("tidying", routing::tidy_hourly(engine.clone()));
        vital::spawn("checking the data folder", scrub::scrub(engine.clone()));
    }
    Ok(Handle(engine))
}

impl Handle {
    /// Why it cannot serve, if that is so.
    pub fn failure(&self) -> Option<String> {
        let behind = self.0.cluster.as_ref().filter(|cluster| cluster.behind.load(Ordering::Relaxed));
        let behind = behind.map(|_| "this orchestrator is behind the journal. Check its disk and its load".into());
        self.0.failure.get().cloned().or_else(|| self.0.stall.borrow().cause.clone()).or(behind)
    }

    /// The secrets that the live workspace's tools need and do not have.
    pub fn missing_secrets(&self) -> Vec<String> {
        let needed = self.0.versions.current(prusik_conversation::Env::Live).workspace.secret_names();
        needed.into_iter().filter(|name| !self.0.secrets.has(name)).collect()
    }

    /// Starts no more model calls or sends, and waits for the writes and sends under way, whose outcome would
    /// otherwise be unknown. The rest resumes at the next start.
    pub async fn drain(&self) {
        self.0.draining.store(true, Ordering::Relaxed);
        let settled = async {
            while self.0.between_groups(|committer| Ok(committer.has_work_to_end())).await == Ok(true) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            if self.0.cluster.is_some() {
                // Time to announce that nothing is owned, so that the others need not wait for the lease to run out.
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        };
        if tokio::time::timeout(DRAIN_MAX, settled).await.is_err() {
            tracing::warn!("stopping with a write or send under way; its outcome will be reported as unknown");
        }
    }
}
