//! Reading what is stored: replay, a restart, and the views.
//!
//! `replay`: 500 stored conversations. One figure is reading, unsealing and folding them on one thread, through the
//! libraries. The other is the whole command `prusik replay --verify`, which also decides and checks everything again.
//!
//! `stored`: 100,000 conversations, which hold a million turns. The engine starts, is killed and starts again, and the
//! slower time to `/readyz` is judged. The page cache is not emptied. The views are then rebuilt from the log, and
//! loaded from their files at another start.
//!
//! Lists, searches and reports are read through the API, five times each, and the slowest median of each kind is
//! judged. Lists are filtered by channel (all match), handoff (one in 100), contact (only the oldest) and block
//! (none). The searches are for a word in the oldest conversation, a word in all, and both. Of 50 threads from across
//! the store, the slowest is judged.

use std::path::Path;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use prusik_conversation::Conversation;
use serde_json::{Value, json};

use super::median;
use super::space::allocated_bytes;
use crate::Bench;
use crate::engine::{self, ADMIN_TOKEN, Engine};
use crate::report::Row;
use crate::stand_ins::REPLY;
use crate::store::{self, DAY_MS, Filled, TAKEN_OVER_ONE_IN};
use crate::visitors::{CONVERSATION_TURNS, converse, milliseconds};

const PAGE: usize = 50;
const RUNS: usize = 5;
const THREADS: usize = 50;
const REPORT_DAYS: i64 = 30;
const REBUILD_POLL: std::time::Duration = std::time::Duration::from_millis(50);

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
        target: "Within 2 s",
        margin: Some(2.0 / first.max(second)),
        ..Row::default()
    };
    drop(engine);
    let (engine, views) = rebuild(bench, folder, &store).await?;
    let (lists, searches) = (lists(&engine, &store).await?, searches(&engine, &store).await?);
    Ok(vec![restart, views, lists, searches, report(&engine, &store).await?, threads(&engine, &store).await?])
}

/// Builds the views from the log alone, and then starts again with the ones that were saved.
async fn rebuild(bench: &Bench, folder: &Path, store: &Filled) -> Result<(Engine, Row)> {
    let saved = engine::data(folder).join("views");
    if saved.exists() {
        std::fs::remove_dir_all(&saved)?;
    }
    let (engine, from_log) = until_whole(bench, folder).await?;
    let mib = engine.peak_mib()?;
    drop(engine);
    let (engine, from_files) = until_whole(bench, folder).await?;
    let size =
        format!("{} conversations, {} MB saved", store.conversations.len(), allocated_bytes(&saved)? / 1_000_000);
    let figure = format!("{from_log:.1} s and {mib:.0} MiB from the log, {from_files:.1} s from saved views");
    Ok((engine, Row { measure: "Rebuilding the views, while serving", size, figure, ..Row::default() }))
}

/// Starts an engine, and gives the seconds from when it is ready until its views are whole.
async fn until_whole(bench: &Bench, folder: &Path) -> Result<(Engine, f64)> {
    let (engine, began) = (Engine::alone(bench, folder).await?, Instant::now());
    while !get(&engine, "/conversations?limit=1").await?.0["rebuilding"].is_null() {
        tokio::time::sleep(REBUILD_POLL).await;
    }
    Ok((engine, began.elapsed().as_secs_f64()))
}

/// The rare word is in the oldest conversation, so every other one is ruled out first.
async fn searches(engine: &Engine, store: &Filled) -> Result<Row> {
    let (rare, page) = (store::own_word(1), PAGE.min(store.conversations.len()));
    let two = format!("{rare}+courier");
    let (mut slowest, mut figures) = (0.0_f64, Vec::new());
    for (name, text, wanted) in [("a rare word", &*rare, 1), ("a word in all", "courier", page), ("two words", &two, 1)]
    {
        let (body, ms) = median_get(engine, &format!("/conversations?text={text}&limit={page}")).await?;
        let found = body["conversations"].as_array().map(Vec::len);
        ensure!(found == Some(wanted), "the search for {name} found {found:?} conversations, not {wanted}");
        slowest = slowest.max(ms);
        figures.push(format!("{name} {ms:.1} ms"));
    }
    Ok(inbox_row("A text search", store, figures.join(", "), slowest))
}

async fn report(engine: &Engine, store: &Filled) -> Result<Row> {
    let since = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as i64 - REPORT_DAYS * DAY_MS;
    let (overview, overview_ms) = median_get(engine, &format!("/overview?since={since}")).await?;
    let (tools, tools_ms) = median_get(engine, &format!("/tools?since={since}")).await?;
    let (replies, calls) = (&overview["totals"]["replies"], &tools["tools"][0]["calls"]);
    // The store spans 100 days evenly, so 30 of them hold over a quarter of its turns.
    let enough = |count: &Value| count.as_u64() > Some((store.conversations.len() * CONVERSATION_TURNS / 4) as u64);
    ensure!(enough(replies) && enough(calls), "the report counts {replies} replies and {calls} calls");
    let figure = format!("overview {overview_ms:.1} ms, tools {tools_ms:.1} ms");
    Ok(inbox_row("A 30-day report", store, figure, overview_ms.max(tools_ms)))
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
        let wanted = matching.min(PAGE);
        let limit = if matching == count { wanted } else { PAGE };
        let (body, ms) = median_get(engine, &format!("/conversations?{name}={value}&limit={limit}")).await?;
        let listed = body["conversations"].as_array().map(Vec::len);
        ensure!(listed == Some(wanted), "the list by {name} holds {listed:?} conversations, not {wanted}");
        slowest = slowest.max(ms);
        figures.push(format!("{name} {ms:.1} ms"));
    }
    Ok(inbox_row("A filtered list", store, figures.join(", "), slowest))
}

async fn threads(engine: &Engine, store: &Filled) -> Result<Row> {
    let mut times = Vec::new();
    for id in store.conversations.iter().skip(1).step_by(store.conversations.len().div_ceil(THREADS)) {
        let (thread, ms) = get(engine, &format!("/conversations/{id}/thread")).await?;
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

/// The last answer, and the median time.
async fn median_get(engine: &Engine, path: &str) -> Result<(Value, f64)> {
    let (mut body, mut times) = (Value::Null, [0.0; RUNS]);
    for time in &mut times {
        (body, *time) = get(engine, path).await?;
    }
    Ok((body, median(&times)))
}

async fn get(engine: &Engine, path: &str) -> Result<(Value, f64)> {
    let request = engine.http.get(format!("{}/api/v1{path}", engine.url)).bearer_auth(ADMIN_TOKEN);
    let began = Instant::now();
    let body = request.send().await?.error_for_status()?.text().await?;
    let ms = milliseconds(began.elapsed());
    Ok((serde_json::from_str(&body)?, ms))
}
