//! The benchmark. `docs/performance.md` gives the method and the settings.

mod engine;
mod peers;
mod process;
mod report;
mod rows;
mod stand_ins;
mod store;
mod visitors;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::peers::Peers;
use crate::report::Report;
use crate::stand_ins::StandIns;

pub struct Bench {
    binary: PathBuf,
    workspace: PathBuf,
    /// Under `target/`, since the system's temporary folder may be held in memory.
    output: PathBuf,
    scale: f64,
    stand_ins: StandIns,
    peers: Option<Peers>,
}

impl Bench {
    fn scaled(&self, full: usize) -> usize {
        (full as f64 * self.scale).ceil() as usize
    }

    fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::Builder::new().prefix("run-").tempdir_in(&self.output)?)
    }
}

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

// One thread for the visitors and the stand-ins, so that they leave the other cores to the engine.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = package.join("../..").canonicalize()?;
    let mut names: Vec<_> = std::env::args().skip(1).filter(|name| name != "--bench").collect();
    if names.is_empty() {
        names = rows::NAMES.map(String::from).into();
    }
    for name in &names {
        ensure!(rows::NAMES.contains(&name.as_str()), "`{name}` is no row. Choose from {}", rows::NAMES.join(", "));
    }
    let scale = setting("PRUSIK_BENCH_SCALE").map_or(Some(1.0), |text| text.parse().ok());
    let scale = scale.filter(|scale| (0.0001..=100.0).contains(scale));
    let scale = scale.context("PRUSIK_BENCH_SCALE is not usable. Give a number from 0.0001 to 100")?;
    let binary = root.join(setting("PRUSIK_BIN").unwrap_or_else(|| "target/release/prusik".into()));
    ensure!(binary.is_file(), "{} is missing. Run `cargo build --release`, or set PRUSIK_BIN", binary.display());
    // Each conversation that waits on the model holds a connection. The children inherit the limit.
    rlimit::increase_nofile_limit(u64::MAX)?;

    let output = root.join("target/bench");
    let mut report = Report::begin(&output, scale)?;
    let peers = setting("PRUSIK_PEERS").map(|folder| Peers::install(root.join(folder), &root)).transpose()?;
    let (workspace, stand_ins) = (package.join("workspace"), StandIns::start()?);
    let bench = Bench { binary, workspace, output, scale, stand_ins, peers };
    for name in &names {
        let began = Instant::now();
        let rows = rows::measure(&bench, name).await.with_context(|| format!("`{name}` failed, and has no figure"))?;
        report.add(name, began.elapsed(), rows);
    }
    report.write()
}
