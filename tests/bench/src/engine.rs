//! The binary under measurement, as one process or as several over NATS.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use prusik_identity::SealingKey;

use crate::Bench;
use crate::process::{POLL, Process};
use crate::stand_ins::PHONE_NUMBER_ID;

pub const APP_SECRET: &str = "app-secret-of-the-benchmark";
pub const ADMIN_TOKEN: &str = "admin-token-of-the-benchmark-only";
/// Every role of a deployment without Instagram. Webhooks go to the first.
const ROLES: [&str; 5] = ["whatsapp", "web", "delivery", "console", "orchestrator"];
const READY_MAX: Duration = Duration::from_secs(60);

pub struct Engine {
    pub url: String,
    pub http: reqwest::Client,
    processes: Vec<Process>,
}

pub fn master_key() -> SealingKey {
    SealingKey::from_bytes([7; 32])
}

pub fn data(folder: &Path) -> PathBuf {
    folder.join("data")
}

/// No setting of the caller's reaches it, so it can call nothing but the stand-ins.
pub fn command(bench: &Bench, folder: &Path, arguments: &[&str]) -> Result<Command> {
    command_for(&bench.workspace, bench, folder, arguments)
}

pub fn command_for(workspace: &Path, bench: &Bench, folder: &Path, arguments: &[&str]) -> Result<Command> {
    // It hides any `.env` in the folders above.
    std::fs::write(folder.join(".env"), "")?;
    let (mut command, url) = (Command::new(&bench.binary), &bench.stand_ins.url);
    command.args(arguments).arg("--workspace").arg(workspace).arg("--data").arg(data(folder));
    command.current_dir(folder).env_clear().envs([
        ("PRUSIK_LISTEN", "127.0.0.1:0"),
        ("PRUSIK_ADMIN_TOKEN", ADMIN_TOKEN),
        ("PRUSIK_MASTER_KEY", &master_key().to_base64()),
        ("PRUSIK_MODEL_URL", &format!("{url}/v1")),
        ("PRUSIK_MODEL", "stand-in"),
        ("PRUSIK_MODEL_KEY", "model-key-of-the-benchmark"),
        ("PRUSIK_MODEL_TIMEOUT_MS", "600000"),
        ("PRUSIK_BURST_MS", "0"),
        ("PRUSIK_REPLIES_PER_HOUR", "0"),
        ("PRUSIK_SECRET_SHOP_URL", url),
        ("PRUSIK_WHATSAPP_API_URL", &format!("{url}/v23.0")),
        ("PRUSIK_WHATSAPP_APP_SECRET", APP_SECRET),
        ("PRUSIK_WHATSAPP_VERIFY_TOKEN", "verify-token-of-the-benchmark"),
        ("PRUSIK_WHATSAPP_TOKEN", "access-token-of-the-benchmark"),
        ("PRUSIK_WHATSAPP_PHONE_NUMBER_ID", PHONE_NUMBER_ID),
        ("PRUSIK_WHATSAPP_RATE", "0"),
    ]);
    Ok(command)
}

impl Engine {
    pub async fn alone(bench: &Bench, folder: &Path) -> Result<Self> {
        Self::of(command(bench, folder, &["serve"])?, folder).await
    }

    pub async fn of(command: Command, folder: &Path) -> Result<Self> {
        let mut engine = Self::new()?;
        engine.serve(command, folder.join("prusik.log")).await?;
        Ok(engine)
    }

    pub async fn over_nats(bench: &Bench, folder: &Path) -> Result<Self> {
        let (mut engine, mut server) = (Self::new()?, Command::new("nats-server"));
        server.args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"]).arg(folder.join("nats"));
        let mut server = Process::spawn(&mut server, folder.join("nats.log"))?;
        let url = format!("nats://{}", server.announced("Listening for client connections on").await?);
        server.announced("Server is ready").await?;
        engine.processes.push(server);
        for role in ROLES {
            let command = command(bench, folder, &["serve", role, "--nats", &url])?;
            engine.serve(command, folder.join(format!("{role}.log"))).await?;
        }
        Ok(engine)
    }

    fn new() -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().timeout(READY_MAX).build()?;
        Ok(Self { url: String::new(), http, processes: Vec::new() })
    }

    async fn serve(&mut self, mut command: Command, log: PathBuf) -> Result<()> {
        let mut process = Process::spawn(&mut command, log)?;
        let (url, began) = (process.announced("is listening on").await?, Instant::now());
        while !self.http.get(format!("{url}/readyz")).send().await?.status().is_success() {
            ensure!(began.elapsed() < READY_MAX, "the engine is not ready:\n{}", process.last_lines());
            tokio::time::sleep(POLL).await;
        }
        if self.url.is_empty() {
            self.url = url;
        }
        self.processes.push(process);
        Ok(())
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        self.processes.iter().map(Process::cpu_seconds).sum()
    }

    pub fn peak_mib(&self) -> Result<f64> {
        self.processes.iter().map(|process| process.mib("VmHWM:")).sum()
    }

    pub fn mib(&self) -> Result<f64> {
        self.processes.iter().map(|process| process.mib("VmRSS:")).sum()
    }

    pub fn logs(&self) -> String {
        self.processes.iter().map(Process::last_lines).collect()
    }
}
