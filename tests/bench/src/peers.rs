//! LangGraph, the Agents SDK and the floor, run from their own folder against the same stand-ins.
//!
//! The peers report their own CPU time and latency, over 320 turns under load and 50 one at a time.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::Bench;
use crate::visitors::CONVERSATION_TURNS;

/// What the scripts run before they measure. The stand-ins count these too.
const WARM_UP_TURNS: usize = 30;
const FLOOR_WARM_UP_TURNS: usize = 500;

pub struct Peers {
    folder: PathBuf,
    python: PathBuf,
    loaded: OnceCell<Pair>,
}

#[derive(Deserialize)]
pub struct Figures {
    pub p50_ms: f64,
    pub turns_per_cpu_s: f64,
    pub disk_bytes_per_turn: f64,
}

pub struct Pair {
    pub langgraph: Figures,
    pub agents: Figures,
}

#[derive(Deserialize)]
struct Floor {
    p50_ms: f64,
}

impl Pair {
    pub fn show(&self, figure: impl Fn(&Figures) -> String) -> String {
        format!("LangGraph {}, Agents SDK {}", figure(&self.langgraph), figure(&self.agents))
    }
}

impl Peers {
    pub fn install(folder: PathBuf, root: &Path) -> Result<Self> {
        let (requirements, venv) = (folder.join("requirements.txt"), root.join(".tools/peers"));
        ensure!(requirements.is_file(), "{} is missing. Correct PRUSIK_PEERS, or unset it", requirements.display());
        let python = venv.join("bin/python");
        if !python.exists() {
            let made = std::process::Command::new("python3").args(["-m", "venv"]).arg(&venv).status();
            ensure!(made.is_ok_and(|status| status.success()), "the peers need Python 3 with venv. Install it");
        }
        let mut pip = std::process::Command::new(&python);
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"]).arg(requirements);
        ensure!(pip.status()?.success(), "pip failed. Fix what it reports, or unset PRUSIK_PEERS");
        Ok(Self { folder, python, loaded: OnceCell::new() })
    }

    /// One conversation in each of `at_once` lanes. It runs once, however many rows ask.
    pub async fn under_load(&self, bench: &Bench, at_once: usize) -> Result<&Pair> {
        self.loaded.get_or_try_init(|| self.both(bench, at_once, at_once)).await
    }

    pub async fn both(&self, bench: &Bench, conversations: usize, at_once: usize) -> Result<Pair> {
        let turns = conversations * CONVERSATION_TURNS;
        let one = async |peer: &str| {
            let mut command = Command::new(&self.python);
            command.arg(self.folder.join("peers.py")).args([peer, "--url", &bench.stand_ins.url]);
            command.args(["--turns", &turns.to_string(), "--concurrency", &at_once.to_string()]);
            run(bench, command, turns + WARM_UP_TURNS.next_multiple_of(at_once)).await
        };
        Ok(Pair { langgraph: one("langgraph").await?, agents: one("agents").await? })
    }

    /// Its median turn, in milliseconds.
    pub async fn floor(&self, bench: &Bench, turns: usize) -> Result<f64> {
        let mut command = Command::new("node");
        command.arg(self.folder.join("floor.mjs")).args([&bench.stand_ins.url, &turns.to_string()]);
        Ok(run::<Floor>(bench, command, turns + FLOOR_WARM_UP_TURNS).await?.p50_ms)
    }
}

async fn run<T: DeserializeOwned>(bench: &Bench, mut command: Command, turns: usize) -> Result<T> {
    let (folder, line) = (bench.scratch()?, format!("{:?}", command.as_std()));
    let output = command.current_dir(&folder).kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("{line} cannot start. Install it, or unset PRUSIK_PEERS"))?;
    ensure!(output.status.success(), "{line} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    bench.stand_ins.settle(turns).await.context(line)?;
    Ok(serde_json::from_slice(&output.stdout)?)
}
