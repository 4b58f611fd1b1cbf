//! Reading what is stored: replay, a restart, lists and threads.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use prusik_conversation::Conversation;
use serde_json::{Value, json};

use super::load::allocated_bytes;
use super::median;
use crate::Bench;
use crate::engine::{self, ADMIN_TOKEN, Engine};
use crate::report::Row;
use crate::stand_ins::REPLY;
use crate::store::{self, Filled, TAKEN_OVER_ONE_IN};
use crate::visitors::{CONVERSATION_TURNS, converse, milliseconds};

const PAGE: usize = 50;
const LIST_RUNS: usize = 5;
const THREADS: usize = 50;

pub async fn replay(bench: &Bench, folder: &Path) -> Result<Vec<Row>> {
    let count = bench.scaled(500);
    let store = store::fill(bench, folder, count).await?;
    let log = store::open(folder)?;
    let (began, mut events) = (Instant::now(), 0);
    for id in &store.conversations {
        let state = log.read(id)?.and_then(|(_, records)| Conversation::fold(&records));
        events += state.context("a stored conversation is missing")?.seq;
    }
    let folding = began.elapsed();
    ensure!(events == store.events, "{events} of {} events were replayed", store.events);
    drop(log);

    let began = Instant::now();
    let output = engine::command(bench, folder, &["replay", "--verify", "--json"])?.output()?;
    let verifying = began.elapsed();
    let said = String::from_utf8_lossy(if output.stdout.is_empty() { &output.stderr } else { &output.stdout });
    let verified = serde_json::from_str::<Value>(&said).is_ok_and(|report| report["verified"] == count + 1);
    ensure!(output.status.success() && verified, "`replay --verify` said {said:.2000}");
    let rows = [("Replay: reading and folding", folding), ("Replay: the command, with --verify", verifying)];
    let rows = rows.map(|(measure, took)| {
        let rate = events as f64 / took.as_secs_f64();
        let (size, figure) = (format!("{events} events"), format!("{rate:.0} events a second"));
        Row { measure, size, figure, target: "200,000 a second", margin: Some(rate / 200_000.0), ..Row::default() }
    });
    Ok(rows.into())
}

pub async fn large_store(bench: &Bench, folder: &Path) -> Result<Vec<Row>> {
    let count = bench.scaled(100_000);
    eprintln!("Storing {count} conversations.");
    let store = store::fill(bench, folder, count).await?;
    let megabytes = allocated_bytes(&engine::data(folder))? / 1_000_000;
    let (engine, first) = restart(bench, folder).await?;
    drop(engine);
    let (engine, second) = restart(bench, folder).await?;
    let restart = Row {
        measure: "Restart, until ready",
        size: format!("{} turns, {megabytes} MB", count * CONVERSATION_TURNS),
        figure: format!("{first:.2} s, then {second:.2} s"),
        target: "Within 3 s",
        margin: Some(3.0 / first.max(second)),
        ..Row::default()
    };
    Ok(vec![restart, lists(&engine, &store).await?, threads(&engine, &store).await?])
}

/// The seconds until it is ready. A conversation then shows that it was.
async fn restart(bench: &Bench, folder: &Path) -> Result<(Engine, f64)> {
    let began = Instant::now();
    let engine = Engine::alone(bench, folder).await?;
    let seconds = began.elapsed().as_secs_f64();
    converse(bench, &engine, 1, 1).await?;
    Ok((engine, seconds))
}

async fn lists(engine: &Engine, store: &Filled) -> Result<Row> {
    let (count, handoff) = (store.conversations.len(), json!(store.taken_over));
    let filters = [
        ("channel", "whatsapp", count),
        ("handoff", handoff.as_str().context("none is taken over")?, count.div_ceil(TAKEN_OVER_ONE_IN)),
        ("contact", &store::phone(0), 1),
        ("blocked", "true", 0),
    ];
    let (mut slowest, mut figures) = (0.0_f64, Vec::new());
    for (name, value, matching) in filters {
        let (wanted, mut times) = (matching.min(PAGE), Vec::new());
        let limit = if matching == count { wanted } else { PAGE };
        for _ in 0..LIST_RUNS {
            let (body, ms) = get(engine, &format!("?{name}={value}&limit={limit}")).await?;
            let listed = serde_json::from_str::<Value>(&body)?["conversations"].as_array().map(Vec::len);
            ensure!(listed == Some(wanted), "the list by {name} holds {listed:?} conversations, not {wanted}");
            times.push(ms);
        }
        slowest = slowest.max(median(&times));
        figures.push(format!("{name} {:.1} ms", median(&times)));
    }
    Ok(inbox_row("A filtered list", store, figures.join(", "), slowest))
}

async fn threads(engine: &Engine, store: &Filled) -> Result<Row> {
    let mut times = Vec::new();
    for id in store.conversations.iter().skip(1).step_by(store.conversations.len().div_ceil(THREADS)) {
        let (body, ms) = get(engine, &format!("/{id}/thread")).await?;
        let thread: Value = serde_json::from_str(&body)?;
        let entries = thread["entries"].as_array().into_iter().flatten();
        let replies = entries.filter(|entry| entry.to_string().contains(REPLY)).count();
        ensure!(replies == CONVERSATION_TURNS, "the thread of {id} holds {replies} replies");
        times.push(ms);
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    Ok(inbox_row("A thread", store, format!("{slowest:.1} ms at worst (median {:.1} ms)", median(&times)), slowest))
}

fn inbox_row(measure: &'static str, store: &Filled, figure: String, ms: f64) -> Row {
    let size = format!("{} conversations", store.conversations.len());
    Row { measure, size, figure, target: "Within 100 ms", margin: Some(100.0 / ms), ..Row::default() }
}

async fn get(engine: &Engine, rest: &str) -> Result<(String, f64)> {
    let request = engine.http.get(format!("{}/api/v1/conversations{rest}", engine.url)).bearer_auth(ADMIN_TOKEN);
    let began = Instant::now();
    let body = request.send().await?.error_for_status()?.text().await?;
    Ok((body, milliseconds(began.elapsed())))
}
