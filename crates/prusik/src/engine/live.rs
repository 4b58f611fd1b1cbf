//! Follows the live version for the services that show it, wherever the orchestrator runs.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::Bus;
use prusik_messages::{ReadOutline, WatchLive};
use prusik_workspace::{Source, Workspace};
use tokio::sync::watch;

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Until an orchestrator first answers, `live` keeps the folder's workspace that it was made with.
pub async fn follow(bus: Bus, live: watch::Sender<Arc<Workspace>>) {
    // Before anything is served, so that a restart does not show what was never published.
    let mut known = look(&bus, &live, None).await;
    prusik_bus::vital::spawn("following the live version", async move {
        while !live.is_closed() {
            match look(&bus, &live, known.clone()).await {
                Some(version) => known = Some(version),
                None => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    });
}

/// Gives the live version, or nothing if the orchestrator cannot say just now.
async fn look(bus: &Bus, live: &watch::Sender<Arc<Workspace>>, known: Option<String>) -> Option<String> {
    let version = bus.request(&WatchLive { known }).await.ok()?;
    if version != live.borrow().version {
        let (id, files) = bus.request(&ReadOutline(version.clone())).await.ok()?;
        match tokio::task::spawn_blocking(move || Workspace::outlined(&id, Source::from_iter(files))).await.ok()? {
            Ok(workspace) => drop(live.send_replace(Arc::new(workspace))),
            Err(_) => tracing::warn!(version, "the live version does not load here. Run the same release everywhere"),
        }
    }
    Some(version)
}
