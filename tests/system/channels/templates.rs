//! Templates, checked against those that Meta has approved.

use prusik_stand_ins::meta::Sent;
use serde_json::json;

use super::{answer, greeted, last_prompt, setup};
use crate::support::{Layout, Ran, Setup, System, Via, assert_has, items, text, until};

on_both_buses!(a_template_is_filled_in_full_and_shown_as_the_customer_saw_it);

const TO: &str = "+447700900511";
const FULL: [&str; 14] = [
    "--template",
    "delivery",
    "--named",
    "name=Inês {{day}}",
    "--named",
    "day=Tuesday",
    "--header",
    "T-100",
    "--button",
    "keep:T-100",
    "--button",
    "move:T-100",
    "--url-param",
    "88213",
];

async fn start(layout: Layout) -> System {
    let system = Setup::shop(layout).start().await;
    let body = |text| json!({"type": "BODY", "text": text});
    system.meta.add_template("draft", "en", "PENDING", json!([body("Soon")]));
    system.meta.add_template(
        "offer",
        "pt_BR",
        "APPROVED",
        json!([{"type": "HEADER", "format": "IMAGE"}, body("{{1}} por {{2}}")]),
    );
    let buttons = json!([
        {"type": "URL", "text": "Track", "url": "https://parcels.example/t/{{1}}"},
        {"type": "QUICK_REPLY", "text": "Keep"},
        {"type": "QUICK_REPLY", "text": "Move"},
    ]);
    let parts = json!([
        {"type": "HEADER", "format": "TEXT", "text": "Order {{order}}"},
        body("Hello {{name}}, your tea comes on {{day}}."),
        {"type": "FOOTER", "text": "Tern Tea"},
        {"type": "BUTTONS", "buttons": buttons},
    ]);
    system.meta.add_template("delivery", "en_GB", "APPROVED", parts);
    system
}

async fn send(system: &System, args: &[&str]) -> Ran {
    system.run(&[&["send", "--to", TO], args].concat()).await
}

async fn sent(system: &System, args: &[&str]) -> Sent {
    let before = system.meta.sent().len();
    send(system, args).await.ok();
    system.meta.wait_for_sent(before + 1).await.remove(before)
}

async fn a_template_is_filled_in_full_and_shown_as_the_customer_saw_it(layout: Layout) {
    const SEEN: &str = "Hello Inês {{day}}, your tea comes on Tuesday.";
    let system = start(layout).await;
    let message = sent(&system, &[&FULL[..], &["--note", "She was away last time."]].concat()).await;
    assert!(!message.body.to_string().contains("away"));
    answer(&system, &message.recipient(), &message.tap("Move")).await;
    let id = system.json(&["conversations"]).await[0]["id"].take();
    let shown = system.run(&["chat", "show", text(&id)]).await.ok();
    for part in ["Order T-100", SEEN, "https://parcels.example/t/88213", "She was away last time."] {
        assert_has(&last_prompt(&system), part);
        assert_has(&shown, part);
    }
    assert_has(&last_prompt(&system), r#"payload \"move:T-100\""#);

    sent(
        &system,
        &["--template", "offer", "--param", "Chá", "--param", "5 €", "--header", "https://tern-tea.example/a.jpg"],
    )
    .await;
    assert_eq!(items(&system.json(&["templates"]).await).len(), 2);
    assert_eq!(system.meta.refusals(), [0_i64; 0]);
    system.verify().await;
}

#[tokio::test]
async fn a_template_that_meta_would_refuse_is_refused_at_once() {
    let system = start(Layout::OneProcess).await;
    let without = |index: usize| [&FULL[..index], &FULL[index + 2..]].concat();
    for (args, cause) in [
        (vec!["--template", "delivry"], "delivery, offer"),
        (vec!["--template", "draft"], "no approved template draft"),
        ([&FULL[..], &["--language", "es"]].concat(), "one of en_GB"),
        (without(4), "lacks a value for day"),
        (without(6), "Order {{order}}"),
        (without(12), "https://parcels.example/t/{{1}}"),
        ([&FULL[..], &["--named", "hour=9"]].concat(), "no variable hour"),
        ([&FULL[..], &["--param", "9"]].concat(), "0 numbered variables"),
        ([&FULL[..], &["--button", "third"]].concat(), "fewer quick replies"),
        ([&without(8)[..], &["--button", "approve:1"]].concat(), "Prusik's own buttons"),
        (vec!["--template", "offer", "--param", "Chá", "--at", "1h"], "2 numbered variables"),
        (vec!["--template", "offer", "--param", "Chá", "--param", "5"], "Give its URL"),
    ] {
        assert_has(&send(&system, &args).await.refused(), cause);
    }
    assert_eq!((system.meta.attempts(), system.json(&["conversations"]).await), (0, json!([])));

    // One that was approved a moment ago is found, and a campaign does not read the list for each message.
    system.meta.add_template("hello", "en", "APPROVED", json!([{"type": "BODY", "text": "Hello"}]));
    let reads = system.meta.template_reads();
    for _ in 0..3 {
        sent(&system, &["--template", "hello"]).await;
    }
    assert_eq!(system.meta.template_reads(), reads + 1);
}

#[tokio::test]
async fn a_message_for_someone_quiet_is_dropped_once_they_write() {
    let system = setup().start().await;
    let (quiet, talkative) = (greeted(&system, Via::Whatsapp).await, greeted(&system, Via::Whatsapp).await);
    // Staff hold a prompt back until they release, so the message is due and has not left.
    for visitor in [&quiet, &talkative] {
        let id = visitor.conversation().await;
        system.run(&["takeover", &id]).await.ok();
        system.run(&["send", "--conversation", &id, "--prompt", "say Still there?", "--unless-replied"]).await.ok();
    }
    talkative.say("Yes").await;
    talkative.wait_for(2, "visitor_said").await;
    for visitor in [&quiet, &talkative] {
        system.run(&["release", &visitor.conversation().await]).await.ok();
    }
    until("nothing to be scheduled", async || system.json(&["send", "list"]).await == json!([])).await;
    assert_eq!((quiet.rest().await, talkative.rest().await), (vec!["Still there?".into()], vec!["Noted.".into()]));
    assert_eq!(system.needing_a_person().await, []);
    system.verify().await;
}
