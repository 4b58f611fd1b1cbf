//! Decides, commits and runs what conversations need.
//!
//! One thread (`committer`) feeds inputs to the core and commits the records in groups. Only after a commit does it
//! answer, broadcast, or start the effects that the new state calls for. Their results come back as inputs.

mod alerts;
mod committer;
mod conversations;
mod effects;
mod engine;
mod options;
mod outreach;
mod requests;
mod routing;
mod runner;
mod secrets;
mod versions;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use prusik_bus::Bus;

use crate::engine::Engine;
pub use crate::options::Options;

/// A tool's longest time-out, and a little more.
const DRAIN_MAX: Duration = Duration::from_secs(35);

#[derive(Clone)]
pub struct Handle(Arc<Engine>);

pub async fn start(options: Options, bus: Bus) -> Result<Handle, String> {
    let (engine, jobs) = Engine::new(options, bus)?;
    committer::spawn(engine.clone(), jobs)?;
    // Recovery comes before the first job, so once this returns it is done.
    engine.commit(|_| Ok(())).await?;
    requests::serve(&engine).await.map_err(|error| error.to_string())?;
    if !engine.options.passive {
        tokio::spawn(alerts::deliver(engine.clone()));
        tokio::spawn(outreach::send_when_due(engine.clone()));
        tokio::spawn(routing::tidy_hourly(engine.clone()));
    }
    Ok(Handle(engine))
}

impl Handle {
    /// Why nothing more can be committed, if that is so.
    pub fn failure(&self) -> Option<String> {
        self.0.failure.get().cloned()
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
            while self.0.commit(|committer| Ok(committer.has_work_in_flight())).await == Ok(true) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        if tokio::time::timeout(DRAIN_MAX, settled).await.is_err() {
            tracing::warn!("stopping with a write or send under way; its outcome will be reported as unknown");
        }
    }
}
