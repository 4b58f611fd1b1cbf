//! How often the right passage is among those that the agent gets, on public sets of questions.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;

use crate::support::{Layout, Setup, System, answer, items, text};

const SETS: [&str; 3] = ["faq-en", "thai", "spanish-over-english"];

fn set(name: &str) -> Value {
    serde_json::from_str(&crate::read(&format!("retrieval/{name}.json"))).unwrap()
}

async fn search(system: &System, query: &str) -> Value {
    let (status, found) = answer(system.api(Method::GET, "/knowledge/search").query(&[("query", query)])).await;
    assert!(status == 200 && found["problem"].is_null(), "{found}");
    found
}

/// In percent. Each passage is a file, and the workspace says nothing of their language.
async fn measure(name: &str, embeddings_url: &str) -> f64 {
    let (own, mut setup) = (set(name), Setup::shop(Layout::OneProcess).env("PRUSIK_EMBED_URL", embeddings_url));
    for (number, passage) in items(&own["passages"]).iter().enumerate() {
        let heading = Some(text(&passage["heading"]).replace('\n', " ")).filter(|heading| !heading.is_empty());
        let heading = heading.map(|heading| format!("# {heading}\n\n")).unwrap_or_default();
        setup = setup.file(&format!("kb/help/p{number}.md"), heading + text(&passage["text"]));
    }
    let system = setup.env("PRUSIK_EMBED_TIMEOUT_MS", "60000").start().await;
    while search(&system, "ready").await["unembedded"] != 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let (questions, mut right, mut empty) = (items(&own["questions"]), 0, 0);
    for question in questions {
        let found = search(&system, text(&question["text"])).await;
        let is_right = |passage: &Value| {
            items(&question["passages"]).iter().any(|it| passage["source"] == format!("kb/help/p{it}.md"))
        };
        right += usize::from(items(&found["passages"]).iter().any(is_right));
    }
    let other = set(if name == SETS[0] { SETS[2] } else { SETS[0] });
    let strangers = Vec::from_iter(items(&other["questions"]).iter().take(244));
    for question in &strangers {
        empty += usize::from(items(&search(&system, text(&question["text"])).await["passages"]).is_empty());
    }
    let (right, empty) = (100.0 * right as f64 / questions.len() as f64, 100.0 * empty as f64 / strangers.len() as f64);
    println!(
        "{name}, embeddings {embeddings_url}: {right:.1}% of {} right; {empty:.1}% of another set's questions find nothing",
        questions.len()
    );
    right
}

#[tokio::test]
async fn by_keywords() {
    for (name, least) in SETS.into_iter().zip([73.0, 95.0, 37.0]) {
        assert!(measure(name, "off").await >= least, "{name}");
    }
}

#[tokio::test]
#[ignore = "it needs a real embedding model. Run `just retrieval URL`"]
async fn by_keywords_and_meaning() {
    let url = std::env::var("RETRIEVAL_EMBED_URL").expect("RETRIEVAL_EMBED_URL names the embeddings server");
    for (name, least) in SETS.into_iter().zip([85.0, 95.0, 85.0]) {
        assert!(measure(name, &url).await >= least, "{name}");
    }
}
