//! What many conversations at once cost in CPU, memory and disk.
//!
//! - `cpu`: 6,400 turns, 32 conversations at once, after 640 to warm up. CPU is the engine's user and system time,
//!   from `/proc`.
//! - `nats`: 3,200 turns in the same way, with a process for each role but Instagram. Their CPU and the server's are
//!   added up. The server is one node with default settings, so it does not sync each message.
//! - `waiting`: the model holds the first call of 10,000 conversations. The figure is the engine's peak resident
//!   memory once all are held. All are then answered and checked.
//! - `disk`: the blocks that the data folder gains over 19,200 turns, after 3,200.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, stream};

use crate::Bench;
use crate::engine::{self, Engine};
use crate::process::POLL;
use crate::report::Row;
use crate::visitors::{Pending, Visitor, converse};

pub const AT_ONCE: usize = 32;
const ASKING_MAX: Duration = Duration::from_secs(120);

pub async fn warm(bench: &Bench, engine: &Engine) -> Result<()> {
    converse(bench, engine, bench.scaled(2 * AT_ONCE), AT_ONCE).await.map(drop)
}

pub async fn cpu(bench: &Bench, folder: &Path) -> Result<Row> {
    let row = per_cpu_second(bench, Engine::alone(bench, folder).await?, 20 * AT_ONCE, 30.0).await?;
    Ok(Row { measure: "Turns per CPU-second, one process", target: "30 times the better peer", ..row })
}

pub async fn nats(bench: &Bench, folder: &Path) -> Result<Row> {
    let row = per_cpu_second(bench, Engine::over_nats(bench, folder).await?, 10 * AT_ONCE, 10.0).await?;
    Ok(Row { measure: "Turns per CPU-second, over NATS", target: "10 times the better peer", ..row })
}

async fn per_cpu_second(bench: &Bench, engine: Engine, conversations: usize, times_wanted: f64) -> Result<Row> {
    warm(bench, &engine).await?;
    let (conversations, before) = (bench.scaled(conversations), engine.cpu_seconds()?);
    let (times, seconds) = converse(bench, &engine, conversations, AT_ONCE).await?;
    let (turns, cpu_seconds) = (times.len() as f64, engine.cpu_seconds()? - before);
    ensure!(cpu_seconds > 0.0, "the run is too short to measure. Raise PRUSIK_BENCH_SCALE");
    drop(engine);
    let rate = turns / cpu_seconds;
    let mut row = Row {
        size: format!("{turns} turns, {} at once", conversations.min(AT_ONCE)),
        figure: format!("{rate:.0} ({:.0} turns a second)", turns / seconds),
        ..Row::default()
    };
    if let Some(peers) = &bench.peers {
        let pair = peers.under_load(bench, AT_ONCE).await?;
        let times = rate / pair.langgraph.turns_per_cpu_s.max(pair.agents.turns_per_cpu_s);
        row.figure += &format!(", {times:.1} times the better peer");
        row.peers = pair.show(|peer| format!("{:.1}", peer.turns_per_cpu_s));
        row.margin = Some(times / times_wanted);
    }
    Ok(row)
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
        target: "Under 500 MiB",
        margin: Some(500.0 / mib),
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
    Ok(Row { measure: "Disk per turn", size, figure, peers, target: "Under 4 KB", margin: Some(4000.0 / bytes) })
}

/// What `du` counts.
pub fn allocated_bytes(path: &Path) -> Result<u64> {
    let metadata = path.metadata()?;
    if !metadata.is_dir() {
        return Ok(metadata.blocks() * 512);
    }
    path.read_dir()?.map(|entry| allocated_bytes(&entry?.path())).sum()
}
