//! A real `nats-server`, which keeps its port and its store across restarts.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use super::eventually;
use super::process::Process;

const ROOM: u64 = 1 << 30;

pub struct Nats {
    folder: PathBuf,
    port: String,
    process: Mutex<Option<Process>>,
}

impl Nats {
    /// Its store is `nats` in the folder, and its log `nats.log`.
    pub async fn start(folder: &Path) -> Self {
        let (process, port) = launch(folder, "-1", ROOM).await.unwrap_or_else(|log| panic!("nats-server ended:\n{log}"));
        Self { folder: folder.into(), port, process: Mutex::new(Some(process)) }
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn kill(&self) {
        self.process.lock().expect("the lock").take();
    }

    pub async fn restart(&self) {
        self.restart_with_room_for(ROOM).await;
    }

    pub async fn restart_with_room_for(&self, bytes: u64) {
        self.kill();
        // Another test's connection may hold the port for a moment.
        let (process, _) = eventually("NATS to restart", async || launch(&self.folder, &self.port, bytes).await.ok()).await;
        *self.process.lock().expect("the lock") = Some(process);
    }
}

async fn launch(folder: &Path, port: &str, room: u64) -> Result<(Process, String), String> {
    let mut command = Command::new("nats-server");
    let (settings, store) = (folder.join("nats.conf"), folder.join("nats"));
    let jetstream = format!("jetstream {{ store_dir: {store:?}, max_file_store: {room} }}");
    std::fs::write(&settings, jetstream).expect("a writable folder");
    command.args(["-a", "127.0.0.1", "-p", port, "-c"]).arg(settings);
    let mut process = Process::spawn(command, folder.join("nats.log"))
        .unwrap_or_else(|error| panic!("nats-server cannot start: {error}. Put it on PATH, or run scripts/test"));
    let port = process.announced("Listening for client connections on 127.0.0.1:").await?;
    process.announced("Server is ready").await?;
    Ok((process, port))
}
