//! What a turn costs in CPU, which is the engine's user and system time, from `/proc`. Each row but `urls` first warms
//! up with 640 turns, and is compared with the better peer at full load.
//!
//! - `cpu`: 6,400 turns, 32 conversations at once.
//! - `light`: 3,200 turns on a fixed schedule, 200 a second.
//! - `statuses`: as `cpu`, with webhooks that say that each reply was sent, delivered and read.
//! - `nats`: 3,200 turns as in `cpu`, with a process for each role but Instagram. Their CPU and the server's are
//!   added up. The server is one node with default settings, so it does not sync each message.
//! - `urls`: one conversation of 500 turns, in each of which the tool returns 700 new URLs. The figure compares the
//!   last 100 turns with the second 100.

use std::path::Path;

use anyhow::{Result, ensure};

use super::AT_ONCE;
use crate::Bench;
use crate::engine::Engine;
use crate::report::Row;
use crate::visitors::{Visitor, converse, converse_paced, converse_with};

const LIGHT_RATE: f64 = 200.0;
const STATUSES: [&str; 3] = ["sent", "delivered", "read"];
const URLS_PER_TURN: usize = 700;

pub async fn warm(bench: &Bench, engine: &Engine) -> Result<()> {
    converse(bench, engine, bench.scaled(2 * AT_ONCE), AT_ONCE).await.map(drop)
}

pub async fn full(bench: &Bench, folder: &Path) -> Result<Row> {
    let row = at_full_load(bench, Engine::alone(bench, folder).await?, 20 * AT_ONCE, &[], 40.0).await?;
    Ok(Row { measure: "Turns per CPU-second, full load", target: "40 times the better peer", ..row })
}

pub async fn statuses(bench: &Bench, folder: &Path) -> Result<Row> {
    let row = at_full_load(bench, Engine::alone(bench, folder).await?, 20 * AT_ONCE, &STATUSES, 25.0).await?;
    Ok(Row { measure: "Turns per CPU-second, with statuses", target: "25 times the better peer", ..row })
}

pub async fn nats(bench: &Bench, folder: &Path) -> Result<Row> {
    let row = at_full_load(bench, Engine::over_nats(bench, folder).await?, 10 * AT_ONCE, &[], 10.0).await?;
    Ok(Row { measure: "Turns per CPU-second, over NATS", target: "10 times the better peer", ..row })
}

pub async fn light(bench: &Bench, folder: &Path) -> Result<Row> {
    let engine = Engine::alone(bench, folder).await?;
    warm(bench, &engine).await?;
    let (times, cpu_seconds) = timed(&engine, converse_paced(bench, &engine, bench.scaled(320), LIGHT_RATE)).await?;
    drop(engine);
    let row = against_peers(bench, times.len() as f64 / cpu_seconds, 20.0).await?;
    let size = format!("{} turns, {LIGHT_RATE} a second", times.len());
    Ok(Row { measure: "Turns per CPU-second, light load", size, target: "20 times the better peer", ..row })
}

pub async fn urls(bench: &Bench, folder: &Path) -> Result<Row> {
    let (engine, fifth) = (Engine::alone(bench, folder).await?, bench.scaled(100));
    let (visitor, mut ms) = (Visitor::new(bench, &engine), [0.0; 5]);
    bench.stand_ins.add_urls(URLS_PER_TURN);
    for ms in &mut ms {
        *ms = timed(&engine, visitor.turns(fifth)).await?.1 * 1000.0 / fifth as f64;
    }
    bench.stand_ins.settle(5 * fifth).await?;
    let [_, early, .., late] = ms;
    Ok(Row {
        measure: "CPU for a late turn, with many URLs",
        size: format!("{} turns, {URLS_PER_TURN} new URLs in each", 5 * fifth),
        figure: format!("{:.2} times ({late:.1} ms, {early:.1} ms)", late / early),
        target: "Within 1.25 times",
        margin: Some(1.25 * early / late),
        ..Row::default()
    })
}

async fn at_full_load(bench: &Bench, engine: Engine, count: usize, statuses: &[&str], wanted: f64) -> Result<Row> {
    warm(bench, &engine).await?;
    let count = bench.scaled(count);
    let ((times, seconds), cpu_seconds) =
        timed(&engine, converse_with(statuses, bench, &engine, count, AT_ONCE)).await?;
    drop(engine);
    let turns = times.len() as f64;
    let size = format!("{turns} turns, {} at once, {:.0} a second", count.min(AT_ONCE), turns / seconds);
    Ok(Row { size, ..against_peers(bench, turns / cpu_seconds, wanted).await? })
}

/// With the CPU seconds that the engine took meanwhile.
async fn timed<T>(engine: &Engine, load: impl Future<Output = Result<T>>) -> Result<(T, f64)> {
    let before = engine.cpu_seconds()?;
    let (result, cpu_seconds) = (load.await?, engine.cpu_seconds()? - before);
    ensure!(cpu_seconds > 0.0, "the run is too short to measure. Raise PRUSIK_BENCH_SCALE");
    Ok((result, cpu_seconds))
}

async fn against_peers(bench: &Bench, rate: f64, times_wanted: f64) -> Result<Row> {
    let mut row = Row { figure: format!("{rate:.0}"), ..Row::default() };
    if let Some(peers) = &bench.peers {
        let pair = peers.under_load(bench, AT_ONCE).await?;
        let times = rate / pair.langgraph.turns_per_cpu_s.max(pair.agents.turns_per_cpu_s);
        row.figure += &format!(", {times:.1} times the better peer");
        row.peers = pair.show(|peer| format!("{:.1}", peer.turns_per_cpu_s));
        row.margin = Some(times / times_wanted);
    }
    Ok(row)
}
