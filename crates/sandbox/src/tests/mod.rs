//! Every command here really runs: in bubblewrap, on temporary folders, with no classifier in front of it.

mod files;
mod limits;
mod walls;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use crate::{Limits, Ran, Sandbox};

const ANA: &str = "a1";
const BEN: &str = "b2";
const MIB: u64 = 1024 * 1024;

/// A data folder with a secret in it, beside the sandbox's root.
struct Host {
    data: TempDir,
    sandbox: Sandbox,
}

impl Host {
    async fn new() -> Self {
        Self::with(Limits::default()).await
    }

    async fn with(limits: Limits) -> Self {
        let data = tempfile::tempdir().unwrap();
        fs::write(data.path().join("master.key"), "the secret").unwrap();
        let sandbox = Sandbox::new(data.path().join("terminal"), limits);
        if let Err(why) = sandbox.probe().await {
            panic!("These tests need a working sandbox. {why}");
        }
        Self { data, sandbox }
    }

    async fn run(&self, command: &str) -> Ran {
        self.sandbox.run(ANA, command).await.unwrap()
    }

    async fn output(&self, command: &str) -> String {
        let ran = self.run(command).await;
        assert_eq!((ran.status, &ran.stopped), (Some(0), &None), "{command}: {}", ran.output);
        ran.output
    }

    fn secret(&self) -> PathBuf {
        self.data.path().join("master.key")
    }

    fn folder(&self, owner: &str) -> PathBuf {
        self.data.path().join("terminal").join(owner)
    }

    async fn until_made(&self, name: &str) {
        until(|| self.folder(ANA).join("work").join(name).exists()).await;
    }

    /// Whether a process still holds the lock that `LINGER` takes.
    fn lingers(&self) -> bool {
        fs::File::open(self.folder(ANA).join("work/lock")).unwrap().try_lock().is_err()
    }
}

/// Leaves behind a process that ignores signals, in a session of its own.
const LINGER: &str = "(trap '' TERM HUP; setsid flock lock sh -c 'touch started; sleep 100' >/dev/null 2>&1 &)
until [ -e started ]; do sleep 0.01; done";

async fn until(condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the condition never came true");
}

#[track_caller]
fn assert_stopped(ran: &Ran, limit: &str) {
    assert!(ran.stopped.as_ref().is_some_and(|stopped| stopped.contains(limit)), "{ran:?}");
}
