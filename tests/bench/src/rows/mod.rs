//! The measures, by name.
//!
//! Each row starts a new engine on an empty data folder. Its method is at the top of its file.
//!
//! In a turn, a WhatsApp webhook arrives. The engine calls the model, calls `order_status` over HTTP, calls the model
//! again, checks a 200-character reply and posts it to the channel. The agent has 1.5 KB of instructions and three
//! tools, `order_status` has one rule, and a conversation has ten turns. Syncing, sealing, signing, the reply checks
//! and typing indicators are on. There is no guardrail, burst delay or pacing, and only `statuses` has statuses.

mod checks;
mod cpu;
mod knowledge;
mod rules;
mod space;
mod stored;
mod timing;

use anyhow::{Result, bail};

use crate::Bench;
use crate::report::Row;

const AT_ONCE: usize = 32;
/// `stored` is last, since the disk stays busy after it.
pub const NAMES: [&str; 16] = [
    "cpu",
    "light",
    "statuses",
    "nats",
    "urls",
    "median",
    "long",
    "ack",
    "idle",
    "waiting",
    "disk",
    "replay",
    "checks",
    "rules",
    "knowledge",
    "stored",
];

pub async fn measure(bench: &Bench, name: &str) -> Result<Vec<Row>> {
    let scratch = bench.scratch()?;
    let folder = scratch.path();
    Ok(match name {
        "cpu" => vec![cpu::full(bench, folder).await?],
        "light" => vec![cpu::light(bench, folder).await?],
        "statuses" => vec![cpu::statuses(bench, folder).await?],
        "nats" => vec![cpu::nats(bench, folder).await?],
        "urls" => vec![cpu::urls(bench, folder).await?],
        "median" => vec![timing::median_turn(bench, folder).await?],
        "long" => vec![timing::long_conversation(bench, folder).await?],
        "ack" => vec![timing::acknowledgement(bench, folder).await?],
        "idle" => vec![space::idle(bench, folder).await?],
        "waiting" => vec![space::waiting(bench, folder).await?],
        "disk" => vec![space::disk(bench, folder).await?],
        "replay" => stored::replay(bench, folder).await?,
        "checks" => checks::reply_checks(bench)?,
        "rules" => vec![rules::judging(bench)?, rules::backtest(bench, folder).await?],
        "knowledge" => knowledge::large_knowledge(bench, folder).await?,
        "stored" => stored::large_store(bench, folder).await?,
        _ => bail!("`{name}` is no row"),
    })
}

/// By nearest rank.
fn percentile(values: &[f64], share: f64) -> f64 {
    let mut ranked = values.to_vec();
    ranked.sort_by(f64::total_cmp);
    ranked[(share * ranked.len() as f64).ceil() as usize - 1]
}

fn median(values: &[f64]) -> f64 {
    percentile(values, 0.5)
}
