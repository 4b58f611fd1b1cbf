//! One tap when a conversation ends.

use serde_json::json;

use super::{MESSENGERS, answer, greeted, setup, staff, with_agent};
use crate::support::{Via, items, text};

#[tokio::test]
async fn a_rating_reaches_the_figures_and_a_bad_one_leads_to_its_conversation() {
    let system = with_agent(setup(), "rating: true").start().await;
    let mut ids = Vec::new();
    for (via, place) in MESSENGERS.into_iter().zip([0, 2]) {
        let visitor = greeted(&system, via).await;
        ids.push(visitor.conversation().await);
        staff(&system, &visitor, &["close"]).await;
        visitor.hear().await;
        let question = system.meta.sent_to(&visitor.id).pop().unwrap();
        answer(&system, &visitor.person(), &question.tap(&question.buttons[place].0)).await;
    }
    let web = greeted(&system, Via::Web).await;
    staff(&system, &web, &["close"]).await;
    web.hear().await;
    web.tap(text(&items(&web.transcript().await["items"]).last().unwrap()["options"][1]["id"])).await;
    web.hear().await;

    let totals = system.get("/overview").await["totals"].take();
    assert_eq!(totals["ratings"], json!({"asked": 3, "good": 1, "okay": 1, "bad": 1}));
    assert_eq!((&totals["conversations"], system.model.requests().len()), (&json!(3), 3));
    let bad = system.json(&["conversations", "--rating", "bad"]).await;
    assert_eq!(Vec::from_iter(items(&bad).iter().map(|it| text(&it["id"]))), [&ids[1]]);
    system.verify().await;
}
