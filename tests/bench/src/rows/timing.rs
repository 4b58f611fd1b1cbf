//! How long a turn and an acknowledgement take.
//!
//! - `median`: 1,000 turns, one at a time. A turn ends when its reply reaches the channel, so recording the send
//!   overlaps the next turn.
//! - `long`: two conversations take turns. The figure compares the medians of the 50 turns around turn 1,000 of one
//!   and around turn 100 of the other.
//! - `ack`: peak load is the rate of 32 conversations at once. Webhooks then arrive on a fixed schedule at half of
//!   that rate, for five seconds. Each is timed from when it was due.

use std::path::Path;

use anyhow::Result;

use super::cpu::warm;
use super::{AT_ONCE, median, percentile};
use crate::Bench;
use crate::engine::Engine;
use crate::report::Row;
use crate::visitors::{CONVERSATION_TURNS, Visitor, converse, converse_paced};

const PACED_SECONDS: f64 = 5.0;

pub async fn median_turn(bench: &Bench, folder: &Path) -> Result<Row> {
    let engine = Engine::alone(bench, folder).await?;
    converse(bench, &engine, bench.scaled(10), 1).await?;
    let (times, _) = converse(bench, &engine, bench.scaled(100), 1).await?;
    drop(engine);
    let ours = median(&times);
    let mut row = Row {
        measure: "Median turn, one at a time",
        size: format!("{} turns", times.len()),
        figure: format!("{ours:.2} ms (p99 {:.2} ms)", percentile(&times, 0.99)),
        target: "Within 1.4 times the floor",
        ..Row::default()
    };
    if let Some(peers) = &bench.peers {
        let floor = peers.floor(bench, times.len()).await?;
        let pair = peers.both(bench, bench.scaled(5), 1).await?;
        row.peers = format!("Floor {floor:.2} ms, {}", pair.show(|peer| format!("{:.1} ms", peer.p50_ms)));
        row.margin = Some(1.4 * floor / ours);
    }
    Ok(row)
}

pub async fn long_conversation(bench: &Bench, folder: &Path) -> Result<Row> {
    let engine = Engine::alone(bench, folder).await?;
    let (early, around) = (bench.scaled(100), bench.scaled(25));
    let late = 10 * early;
    let (young, old) = (Visitor::new(bench, &engine), Visitor::new(bench, &engine));
    old.turns(late - around).await?;
    young.turns(early - around).await?;
    // They take turns, so that a change in the machine's speed falls on both.
    let (mut young_ms, mut old_ms) = (Vec::new(), Vec::new());
    for _ in 0..2 * around {
        young_ms.extend(young.turns(1).await?);
        old_ms.extend(old.turns(1).await?);
    }
    bench.stand_ins.settle(early + late + 2 * around).await?;
    let (young_ms, old_ms) = (median(&young_ms), median(&old_ms));
    Ok(Row {
        measure: "A late turn against an early one",
        size: format!("turn {late} and turn {early}"),
        figure: format!("{:.2} times ({old_ms:.2} ms, {young_ms:.2} ms)", old_ms / young_ms),
        target: "Within 1.25 times",
        margin: Some(1.25 * young_ms / old_ms),
        ..Row::default()
    })
}

pub async fn acknowledgement(bench: &Bench, folder: &Path) -> Result<Row> {
    let engine = Engine::alone(bench, folder).await?;
    warm(bench, &engine).await?;
    let (peak, seconds) = converse(bench, &engine, bench.scaled(8 * AT_ONCE), AT_ONCE).await?;
    let rate = peak.len() as f64 / seconds / 2.0;
    let lanes = bench.scaled((rate * PACED_SECONDS) as usize / CONVERSATION_TURNS).max(1);
    let times = converse_paced(bench, &engine, lanes, rate).await?;
    let p99 = percentile(&times, 0.99);
    Ok(Row {
        measure: "Acknowledgement at half of peak load, p99",
        size: format!("{} webhooks, {rate:.0} a second", times.len()),
        figure: format!("{p99:.1} ms (median {:.1} ms)", median(&times)),
        target: "Under 25 ms",
        margin: Some(25.0 / p99),
        ..Row::default()
    })
}
