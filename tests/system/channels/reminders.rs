//! A reminder leaves in time or is reported, whoever has the conversation and whatever the model does.

use jiff::{SignedDuration, Timestamp};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::json;

use super::{NOTHING, greeted, setup, staff};
use crate::support::{Layout, Setup, Via, assert_has, items, shop, text, until};

on_both_buses!(
    while_staff_hold_a_conversation_texts_go_out_and_a_prompt_waits,
    someone_with_only_a_scheduled_message_is_erased
);

async fn while_staff_hold_a_conversation_texts_go_out_and_a_prompt_waits(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    let id = visitor.conversation().await;
    for ending in ["release", "close"] {
        staff(&system, &visitor, &["takeover"]).await;
        system.run(&["send", "--conversation", &id, "--text", "See you at nine", "--at", "1s"]).await.ok();
        assert_eq!(visitor.hear().await.text, "See you at nine");
        assert_has(&system.run(&["send", "--conversation", &id, "--prompt", "say Did it come?"]).await.ok(), "waits");
        system.idle(&id).await;
        system.restart("orchestrator").await;
        assert_eq!(items(&system.json(&["send", "list"]).await).len(), 1);
        staff(&system, &visitor, &[ending]).await;
        assert_eq!(visitor.hear().await.text, "Did it come?");
    }
    assert_eq!((visitor.rest().await.len(), system.json(&["send", "list"]).await), (0, json!([])));
    system.verify().await;
}

#[tokio::test]
async fn a_reminder_that_is_too_late_is_dropped_and_reported() {
    let system = setup().start().await;
    let (stale, held, fresh) = (
        greeted(&system, Via::Whatsapp).await,
        greeted(&system, Via::Whatsapp).await,
        greeted(&system, Via::Whatsapp).await,
    );
    let ago = |hours| json!({"to": {"channel": "whatsapp", "phone": format!("+{}", fresh.id)}, "text": "Soon", "at": Timestamp::now() - SignedDuration::from_hours(hours)});
    assert_has(&system.post("/messages", ago(7)).await.1.to_string(), "valid for");
    assert_eq!(system.post("/messages", ago(5)).await.0, 200);
    assert_eq!(fresh.rest().await, ["Soon"]);

    staff(&system, &held, &["takeover"]).await;
    system
        .run(&["send", "--conversation", &held.conversation().await, "--prompt", "say Hi", "--valid-for", "2s"])
        .await
        .ok();
    let id = stale.conversation().await;
    // It can only be late, however slowly this test runs.
    let scheduled =
        system.json(&["send", "--conversation", &id, "--text", "Now", "--at", "4s", "--valid-for", "1ms"]).await;
    system.terminate("orchestrator").await;
    until("its time to pass", async || {
        Some(Timestamp::now().as_millisecond() - 1) > scheduled["request"]["at"].as_i64()
    })
    .await;
    system.start().await;
    until("both to be reported", async || system.needing_a_person().await.len() == 2).await;
    for visitor in [&stale, &held] {
        assert_has(text(&visitor.events("outreach_refused").await[0]["reason"]), "valid for");
        assert_eq!(visitor.rest().await, NOTHING);
    }
    assert_has(
        &system.run(&["send", "--conversation", &id, "--text", "Hi", "--valid-for", "soon"]).await.refused(),
        "30m",
    );
    system.verify().await;
}

#[tokio::test]
async fn a_prompt_sends_no_apology_and_may_end_in_silence() {
    let model = |asked: &Asked| match asked.text() {
        text if text.contains("Break down") => Reply::status(500),
        text if text.contains("Invent a link") => Reply::text("Your tea is ready to be paid at https://evil.example"),
        text if text.contains("Say nothing") => Reply::text(""),
        _ => shop::puppet(asked),
    };
    let system = setup().model(model).start().await;
    for (prompt, listed) in [("Say nothing", 0), ("Break down", 1), ("Invent a link", 2)] {
        let visitor = greeted(&system, Via::Whatsapp).await;
        system.run(&["send", "--conversation", &visitor.conversation().await, "--prompt", prompt]).await.ok();
        assert_eq!(visitor.rest().await, NOTHING, "{prompt}");
        assert_eq!(system.needing_a_person().await.len(), listed, "{prompt}");
    }
    system.verify().await;
}

async fn someone_with_only_a_scheduled_message_is_erased(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let schedule = async |to| system.json(&["send", "--to", to, "--template", "reminder", "--at", "1h"]).await;
    let (cancelled, _, kept) =
        (schedule("+447700900801").await, schedule("+447700900801").await, schedule("+447700900802").await);
    system.run(&["send", "cancel", text(&cancelled["id"])]).await.ok();
    assert_eq!(items(&system.json(&["contacts", "export", "+44 7700 900801"]).await["outreach"]).len(), 2);
    assert_eq!(system.json(&["contacts", "erase", "+44 7700 900801"]).await["messages"], 2);
    assert_eq!(system.json(&["send", "list"]).await, json!([kept]));
    assert_has(&system.run(&["contacts", "export", "+447700900801"]).await.refused(), "no such contact");
}
