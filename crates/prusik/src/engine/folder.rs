//! Follows the workspace folder, so that saving a file needs no restart.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_evals::describe_problems;
use prusik_workspace::{Seen, Workspace};
use tokio::sync::watch;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A folder of many files is looked at less often, down to half as often.
const PAUSE_PER_LOOK: u32 = 10;

pub fn follow(folder: Option<PathBuf>, first: Workspace) -> watch::Receiver<Arc<Workspace>> {
    let (mut last, slug) = (Some(first.source.clone()), first.slug.clone());
    let (sender, receiver) = watch::channel(Arc::new(first));
    let Some(folder) = folder else { return receiver };
    std::thread::spawn(move || {
        let (mut seen, mut look) = (Seen::default(), Duration::MAX);
        while !sender.is_closed() {
            std::thread::sleep(look.saturating_mul(PAUSE_PER_LOOK).clamp(LOOK_EVERY, LOOK_EVERY * 2));
            let started = Instant::now();
            let source = seen.source(&folder).ok();
            look = started.elapsed();
            if source == last {
                continue;
            }
            last = source;
            let what = format!("the workspace in {}", folder.display());
            match seen.workspace(&folder).map_err(|problems| describe_problems(&what, &problems)) {
                Ok(workspace) if workspace.slug != slug => {
                    tracing::warn!("the workspace's slug changed. Restart to use it")
                }
                // A default that was written into the files can make other files the same version.
                Ok(workspace) if workspace.version == sender.borrow().version => {}
                Ok(workspace) => {
                    tracing::info!(
                        version = workspace.version,
                        "the workspace folder was reloaded; after a first publish, only `prusik push` takes it further"
                    );
                    sender.send_replace(Arc::new(workspace));
                }
                Err(error) => tracing::warn!("the last good workspace stays in use, because {error}"),
            }
        }
    });
    receiver
}
