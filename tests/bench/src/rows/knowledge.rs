//! Searching and editing the largest knowledge.
//!
//! `knowledge`: 2,000 files of made-up words, and a loopback embeddings server that gives 512 numbers. 500 searches of
//! about six words, one of them mistyped, are timed through the API, the embedding call included. Then ten edits of
//! the folder and ten through the inbox's API, with no cases in the gate, are timed until a search finds them.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{median, percentile};
use crate::Bench;
use crate::engine::{ADMIN_TOKEN, Engine, command_for};
use crate::report::Row;
use crate::visitors::milliseconds;

const FILES: usize = 2_000;
const PASSAGES_PER_FILE: usize = 25;
const PASSAGE_BYTES: usize = 1_250;
const VOCABULARY: f64 = 200_000.0;
/// What is asked of OpenAI.
const DIMENSIONS: usize = 512;
const EDITS: usize = 10;
const MANIFEST: &str =
    "workspace: library\nagent: {instructions: Help., tools: [knowledge_lookup], knowledge: [all]}\n";

/// By Zipf's law, as in a real language.
fn word(random: &mut fastrand::Rng) -> String {
    let mut letters = fastrand::Rng::with_seed(VOCABULARY.powf(random.f64()) as u64);
    (0..letters.usize(3..11)).map(|_| letters.lowercase()).collect()
}

fn words(random: &mut fastrand::Rng, bytes: usize) -> String {
    let mut text = word(random);
    while text.len() < bytes {
        text += &format!(" {}", word(random));
    }
    text
}

/// Each text has a vector of its own, which means nothing.
async fn embed(Json(request): Json<Value>) -> Json<Value> {
    let item = |text: &Value| {
        let seed = text
            .as_str()
            .unwrap_or_default()
            .bytes()
            .fold(0u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        let mut random = fastrand::Rng::with_seed(seed);
        json!({"embedding": Vec::from_iter((0..DIMENSIONS).map(|_| random.i8(..)))})
    };
    Json(json!({"data": Vec::from_iter(request["input"].as_array().into_iter().flatten().map(item))}))
}

async fn search(engine: &Engine, query: &str) -> Result<Value> {
    let request = engine.http.get(format!("{}/api/v1/knowledge/search", engine.url)).query(&[("query", query)]);
    Ok(request.bearer_auth(ADMIN_TOKEN).send().await?.error_for_status()?.json().await?)
}

pub async fn large_knowledge(bench: &Bench, folder: &Path) -> Result<Vec<Row>> {
    let (workspace, mut random, mut bytes) = (folder.join("workspace"), fastrand::Rng::with_seed(1), 0);
    std::fs::create_dir_all(workspace.join("kb/all"))?;
    std::fs::write(workspace.join("prusik.yml"), MANIFEST)?;
    let file = |number: usize| workspace.join(format!("kb/all/{number}.md"));
    for number in 0..bench.scaled(FILES) {
        let passage = |_| format!("# {}\n\n{}\n\n", words(&mut random, 25), words(&mut random, PASSAGE_BYTES));
        let text: String = (0..PASSAGES_PER_FILE).map(passage).collect();
        bytes += text.len();
        std::fs::write(file(number), text)?;
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let mut command = command_for(&workspace, bench, folder, &["serve"])?;
    command.env("PRUSIK_EMBED_URL", format!("http://{}/v1", listener.local_addr()?));
    tokio::spawn(axum::serve(listener, Router::new().fallback(embed)).into_future());
    let (began, engine) = (Instant::now(), Engine::of(command, folder).await?);
    let (passages, first) = (search(&engine, "first").await?["total"].clone(), began.elapsed().as_secs_f64());
    while search(&engine, "ready").await?["unembedded"] != 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }

    let mut searches = Vec::new();
    for _ in 0..bench.scaled(500) {
        // Its last word is mistyped.
        let (query, began) = (words(&mut random, 40) + "q", Instant::now());
        let found = search(&engine, &query).await?;
        searches.push(milliseconds(began.elapsed()));
        ensure!(found["by_meaning"] == true, "meaning had no part in {found}");
    }
    let (mut saved, mut corrected) = (Vec::new(), Vec::new());
    let until_found = async |word: &str, began: Instant| {
        while !search(&engine, word).await?["passages"][0]["text"].as_str().is_some_and(|text| text.contains(word)) {
            ensure!(began.elapsed() < Duration::from_secs(60), "an edit never went live:\n{}", engine.logs());
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        anyhow::Ok(milliseconds(began.elapsed()))
    };
    let marks = |first: usize| (first..first + EDITS).map(|edit| format!("{}", 7_000_000 + edit));
    for (edit, mark) in marks(0).enumerate() {
        // At another moment of the engine's round each time.
        tokio::time::sleep(Duration::from_millis(random.u64(500..1000))).await;
        let path = file(edit % bench.scaled(FILES));
        std::fs::write(&path, std::fs::read_to_string(&path)? + &format!("# New\n\nIt costs {mark}.\n"))?;
        saved.push(until_found(&mark, Instant::now()).await?);
    }
    let answer = async |mark: &str| {
        let request = engine.http.post(format!("{}/api/v1/knowledge/answers", engine.url)).bearer_auth(ADMIN_TOKEN);
        anyhow::Ok(
            request
                .json(&json!({"question": mark, "answer": format!("It is {mark}.")}))
                .send()
                .await?
                .error_for_status()?,
        )
    };
    // The first stores every file.
    answer("first").await?;
    for mark in marks(EDITS) {
        let began = Instant::now();
        answer(&mark).await?;
        corrected.push(until_found(&mark, began).await?);
    }
    let size = format!("{passages} passages, {} MiB", bytes >> 20);
    let [searched, saved_max, corrected_max] =
        [percentile(&searches, 0.99), percentile(&saved, 1.0), percentile(&corrected, 1.0)];
    Ok(vec![
        Row {
            measure: "A search by keywords and meaning, p99",
            size: size.clone(),
            figure: format!(
                "{searched:.1} ms (median {:.1} ms; the first, {first:.1} s after the start; {:.0} MiB)",
                median(&searches),
                engine.peak_mib()?
            ),
            target: "Under 20 ms",
            margin: Some(20.0 / searched),
            ..Row::default()
        },
        Row {
            measure: "A one-line edit until it is found, the slowest",
            size,
            figure: format!("{saved_max:.0} ms in the folder, {corrected_max:.0} ms in the inbox"),
            target: "Within a second",
            margin: Some(1000.0 / saved_max.max(corrected_max)),
            ..Row::default()
        },
    ])
}
