//! Follows the workspace folder, so that saving a file needs no restart.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use prusik_workspace::{Source, Workspace};
use tokio::sync::watch;

use crate::place::read_workspace;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub fn follow(folder: Option<PathBuf>, first: Workspace) -> watch::Receiver<Arc<Workspace>> {
    let (mut seen, slug) = (Some(first.version.clone()), first.slug.clone());
    let (sender, receiver) = watch::channel(Arc::new(first));
    let Some(folder) = folder else { return receiver };
    std::thread::spawn(move || {
        while !sender.is_closed() {
            std::thread::sleep(LOOK_EVERY);
            let version = Source::read(&folder).ok().map(|source| source.version());
            if std::mem::replace(&mut seen, version.clone()) == version {
                continue;
            }
            match read_workspace(&folder) {
                Ok(workspace) if workspace.slug != slug => {
                    tracing::warn!("the workspace's slug changed. Restart to use it")
                }
                // A default that was written into the files makes their own hash differ from the version.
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
