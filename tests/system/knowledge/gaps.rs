//! What visitors asked in vain, and a supervisor's edits.

use reqwest::Method;
use serde_json::{Value, json};

use super::{setup, titles};
use crate::support::{Layout, System, Via, answer, assert_has, items, text, until};

on_both_buses!(a_gap_is_answered_in_the_inbox_and_no_push_undoes_that);

const PRICES: &str = "kb/help/prices.md";
const TABLE: &str =
    "# Prices\n\n| Tea | Price |\n|---|---|\n| Sencha | €7 |\n| Assam | €5 |\n| Mint | €3 |\n| Chai | €4 |\n";

async fn gaps(system: &System) -> Vec<(String, Value)> {
    items(&system.json(&["kb", "gaps"]).await)
        .iter()
        .map(|gap| (text(&gap["question"]).into(), gap["count"].clone()))
        .collect()
}

async fn correct(system: &System, query: &str, from: &str, to: &str) -> (u16, Value) {
    let found = &system.get(&format!("/knowledge/search?query={query}")).await["passages"][0];
    let new = text(&found["written"]).replace(from, to);
    let body = json!({"source": found["source"], "at": found["at"], "replaces": found["written"], "text": new});
    system.post("/knowledge/corrections", body).await
}

async fn live_text(system: &System, query: &str) -> String {
    text(&system.json(&["kb", "search", query]).await["passages"][0]["text"]).into()
}

async fn a_gap_is_answered_in_the_inbox_and_no_push_undoes_that(layout: Layout) {
    let system = setup(layout).start().await;
    let mut last = String::new();
    for question in [
        "Is there parking?",
        "Hi, where can I park nearby?",
        "How do I brew oolong?",
        "Is oolong sold wholesale abroad?",
        "Bitcoin?",
    ] {
        let visitor = system.visitor(Via::Web).await;
        visitor.ask(question).await;
        last = visitor.conversation().await;
    }
    let one = |question: &str| (question.to_owned(), json!(1));
    assert_eq!(
        gaps(&system).await,
        [("Is there parking?".into(), json!(2)), one("Bitcoin?"), one("Is oolong sold wholesale abroad?")]
    );
    system.json(&["contacts", "erase", &last]).await;
    let listed = system.json(&["kb", "gaps"]).await;
    assert_eq!(answer(system.api(Method::DELETE, &format!("/knowledge/gaps/{}", text(&listed[1]["id"])))).await.0, 200);
    let written = json!({"question": "Is there parking?", "answer": "Yes, behind the shop.", "gap": listed[0]["id"]});
    assert_eq!(system.post("/knowledge/answers", written.clone()).await.1["action"], "knowledge");
    assert_eq!(system.post("/knowledge/answers", written).await.0, 409);
    assert_eq!(gaps(&system).await, []);
    assert_eq!(system.visitor(Via::Web).await.ask("Where do I park?").await, "Yes, behind the shop.");

    assert_has(&system.run(&["push"]).await.refused(), "kb/help/answers.md");
    system.run(&["push", "--keep-edits"]).await.ok();
    assert_has(&system.folder.read("kb/help/answers.md"), "## Is there parking?\n\nYes, behind the shop.");
    system.run(&["push"]).await.ok();
    system.verify().await;
}

#[tokio::test]
async fn a_correction_joins_the_developers_changes_or_stops_at_a_clash() {
    let system = setup(Layout::OneProcess).file(PRICES, TABLE).start().await;
    system.run(&["publish"]).await.ok();
    system.folder.write(PRICES, TABLE.replace("€4", "€6"));
    system.run(&["push"]).await.ok();
    assert_has(text(&correct(&system, "chai", "€4", "€9").await.1["error"]), "waits in the preview");
    assert_eq!(correct(&system, "sencha", "€7", "€8").await.0, 200);
    assert!(live_text(&system, "sencha").await.contains("€8 |\n| Assam | €5 |\n| Mint | €3 |\n| Chai | €4"));
    let stale = json!({"source": PRICES, "at": 10, "replaces": &TABLE[10..], "text": "Free"});
    assert_has(text(&system.post("/knowledge/corrections", stale).await.1["error"]), "changed while you were editing");
    let fetching =
        json!({"source": PRICES, "at": 0, "replaces": "# Prices", "text": "---\nsource: ../.env\nimported: 0\n---"});
    assert_eq!(system.post("/knowledge/corrections", fetching).await.0, 400);

    system.run(&["push", "--keep-edits"]).await.ok();
    assert_eq!(system.folder.read(PRICES), TABLE.replace("€4", "€6").replace("€7", "€8"));
    system.run(&["publish"]).await.ok();
    assert_eq!(correct(&system, "sencha", "€8", "€1").await.0, 200);
    system.run(&["rollback"]).await.ok();
    let status = system.json(&["status"]).await;
    assert_eq!((&status["preview"], &status["edited_documents"]), (&status["live"], &json!([])));

    assert_eq!(correct(&system, "sencha", "€8", "€2").await.0, 200);
    system.folder.write(PRICES, TABLE.replace("€7", "€10"));
    assert_has(&system.run(&["push", "--keep-edits"]).await.refused(), "changed the same part");
    assert_eq!(system.json(&["push", "--overwrite-edits"]).await["forced"], true);
}

#[tokio::test]
async fn the_gate_holds_a_correction_that_breaks_a_case() {
    let case = "conversation: [{visitor: 'Sencha?'}]\nexpect: {says: €7}\n";
    let system = setup(Layout::OneProcess).file(PRICES, TABLE).file("evals/sencha.yml", case).start().await;
    assert_has(text(&correct(&system, "sencha", "€7", "€9").await.1["error"]), "the gate holds");
    assert_has(&live_text(&system, "sencha").await, "€7 |");
    assert_eq!(correct(&system, "sencha", "€5", "€6").await.1["gate"]["passed"], 1);
}

#[tokio::test]
async fn a_gap_closes_when_a_file_comes_to_answer_it() {
    let system = setup(Layout::OneProcess).start().await;
    system.visitor(Via::Web).await.ask("Any vouchers?").await;
    assert_eq!(gaps(&system).await.len(), 1);
    system.folder.write("kb/help/gifts.md", "# Gift cards\n\nThey last a year.");
    system.folder.write(
        "prusik.yml",
        system.folder.read("prusik.yml").replace("  handoff:", "  synonyms: [[voucher, gift card]]\n  handoff:"),
    );
    until("the folder to be read", async || titles(&system, "voucher").await == ["Gift cards"]).await;
    assert_eq!(gaps(&system).await, []);
}
