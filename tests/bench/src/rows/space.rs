//! What the engine takes of memory and disk.
//!
//! - `idle`: resident memory five seconds after the engine is ready, with the workspace of `prusik demo`.
//! - `waiting`: the model holds the first call of 10,000 conversations. The figure is the engine's peak resident
//!   memory once all are held. All are then answered and checked.
//! - `disk`: the blocks that the data folder gains over 19,200 turns, after 3,200.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, stream};

use super::AT_ONCE;
use crate::Bench;
use crate::engine::{self, Engine};
use crate::process::POLL;
use crate::report::Row;
use crate::visitors::{Pending, Visitor, converse};

const ASKING_MAX: Duration = Duration::from_secs(120);
const IDLING: Duration = Duration::from_secs(5);

pub async fn idle(bench: &Bench, folder: &Path) -> Result<Row> {
    let example = folder.join("example");
    prusik_example::unpack(&example)?;
    let made = engine::command_for(&example, bench, folder, &["auth", "--new-key"])?.output()?;
    ensure!(made.status.success(), "`auth --new-key` said {}", String::from_utf8_lossy(&made.stderr));
    let mut serve = engine::command_for(&example, bench, folder, &["serve"])?;
    serve.env(format!("PRUSIK_SECRET_{}", prusik_example::BACKEND_SECRET), &bench.stand_ins.url);
    let engine = Engine::of(serve, folder).await?;
    tokio::time::sleep(IDLING).await;
    let mib = engine.mib()?;
    Ok(Row {
        measure: "Memory, idle",
        size: "the example workspace".into(),
        figure: format!("{mib:.0} MiB"),
        target: "Under 40 MiB",
        margin: Some(40.0 / mib),
        ..Row::default()
    })
}

pub async fn waiting(bench: &Bench, folder: &Path) -> Result<Row> {
    let (engine, count, stand_ins) = (Engine::alone(bench, folder).await?, bench.scaled(10_000), &bench.stand_ins);
    stand_ins.hold_model();
    let asking = stream::iter(0..count).map(|_| async { Visitor::new(bench, &engine).ask().await });
    let pending: Vec<_> = asking.buffer_unordered(AT_ONCE).try_collect().await?;
    let began = Instant::now();
    while stand_ins.held() < count {
        let held = stand_ins.held();
        stand_ins.fault().map_or(Ok(()), |fault| Err(anyhow!(fault)))?;
        ensure!(began.elapsed() < ASKING_MAX, "only {held} of {count} reached the model:\n{}", engine.logs());
        tokio::time::sleep(POLL).await;
    }
    let mib = engine.peak_mib()?;
    // A few at a time, or their tool calls would need as many connections again.
    stand_ins.release(AT_ONCE);
    let mut replies: FuturesUnordered<_> = pending.into_iter().map(Pending::answered).collect();
    while replies.try_next().await?.is_some() {
        stand_ins.release(1);
    }
    stand_ins.settle(count).await?;
    Ok(Row {
        measure: "Memory, waiting on a slow model",
        size: format!("{count} conversations"),
        figure: format!("{mib:.0} MiB"),
        target: "Under 350 MiB",
        margin: Some(350.0 / mib),
        ..Row::default()
    })
}

pub async fn disk(bench: &Bench, folder: &Path) -> Result<Row> {
    let (engine, data) = (Engine::alone(bench, folder).await?, engine::data(folder));
    // sled keeps a few spare segments, which are no cost of a turn.
    converse(bench, &engine, bench.scaled(10 * AT_ONCE), AT_ONCE).await?;
    let before = allocated_bytes(&data)?;
    let turns = converse(bench, &engine, bench.scaled(60 * AT_ONCE), AT_ONCE).await?.0.len();
    drop(engine);
    let bytes = allocated_bytes(&data)?.saturating_sub(before) as f64 / turns as f64;
    let peers = match &bench.peers {
        Some(peers) => peers.under_load(bench, AT_ONCE).await?.show(|peer| format!("{:.0}", peer.disk_bytes_per_turn)),
        None => String::new(),
    };
    let (size, figure) = (format!("{turns} turns"), format!("{bytes:.0} bytes"));
    Ok(Row { measure: "Disk per turn", size, figure, peers, target: "Under 2,000 bytes", margin: Some(2000.0 / bytes) })
}

/// What `du` counts.
pub fn allocated_bytes(path: &Path) -> Result<u64> {
    let metadata = path.metadata()?;
    if !metadata.is_dir() {
        return Ok(metadata.blocks() * 512);
    }
    path.read_dir()?.map(|entry| allocated_bytes(&entry?.path())).sum()
}
