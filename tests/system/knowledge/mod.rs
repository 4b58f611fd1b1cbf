//! Importing knowledge, searching it by meaning, and filling its gaps.

mod gaps;
mod importing;
mod meaning;

use prusik_stand_ins::model::{Asked, Reply};
use serde_json::json;

use crate::support::{Layout, Setup, System, items, shop, text};

/// Searches for whatever is asked, and answers with the best passage.
fn librarian(asked: &Asked) -> Reply {
    match asked.last_result() {
        Some(result) => Reply::text(result["data"]["passages"][0]["text"].as_str().unwrap_or("I do not know.")),
        None if asked.last_text().contains('?') => {
            Reply::call("knowledge_lookup", json!({"query": asked.last_text().lines().last()}))
        }
        None => shop::puppet(asked),
    }
}

fn setup(layout: Layout) -> Setup {
    Setup::shop(layout).model(librarian)
}

async fn titles(system: &System, query: &str) -> Vec<String> {
    items(&system.json(&["kb", "search", query]).await["passages"]).iter().map(|it| text(&it["title"]).into()).collect()
}
