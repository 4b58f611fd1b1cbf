//! A real `nats-server`, which keeps its port and its store across restarts.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use async_nats::jetstream::stream::Stream;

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
        let (process, port) =
            launch(folder, "-1", ROOM, "").await.unwrap_or_else(|log| panic!("nats-server ended:\n{log}"));
        Self { folder: folder.into(), port, process: Mutex::new(Some(process)) }
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    pub fn kill(&self) {
        self.process.lock().expect("the lock").take();
    }

    pub async fn restart(&self) {
        self.restart_with(ROOM, "").await;
    }

    pub async fn restart_with_room_for(&self, bytes: u64) {
        self.restart_with(bytes, "").await;
    }

    /// What is published on this subject gets no answer.
    pub async fn restart_denying(&self, subject: &str) {
        let user = format!("{{user: all, password: all, permissions: {{publish: {{deny: [{subject:?}]}}}}}}");
        self.restart_with(ROOM, &format!("authorization {{ users: [{user}] }}\nno_auth_user: all")).await;
    }

    pub async fn stream(&self, name: &str) -> Stream {
        async_nats::jetstream::new(async_nats::connect(self.url()).await.unwrap()).get_stream(name).await.unwrap()
    }

    async fn restart_with(&self, bytes: u64, more: &str) {
        self.kill();
        // Another test's connection may hold the port for a moment.
        let (process, _) =
            eventually("NATS to restart", async || launch(&self.folder, &self.port, bytes, more).await.ok()).await;
        *self.process.lock().expect("the lock") = Some(process);
    }
}

async fn launch(folder: &Path, port: &str, room: u64, more: &str) -> Result<(Process, String), String> {
    let mut command = Command::new("nats-server");
    let (settings, store) = (folder.join("nats.conf"), folder.join("nats"));
    let jetstream = format!("jetstream {{ store_dir: {store:?}, max_file_store: {room} }}\n{more}");
    std::fs::write(&settings, jetstream).expect("a writable folder");
    command.args(["-a", "127.0.0.1", "-p", port, "-c"]).arg(settings);
    let mut process = Process::spawn(command, folder.join("nats.log"))
        .unwrap_or_else(|error| panic!("nats-server cannot start: {error}. Put it on PATH, or run scripts/test"));
    let port = process.announced("Listening for client connections on 127.0.0.1:").await?;
    process.announced("Server is ready").await?;
    Ok((process, port))
}
