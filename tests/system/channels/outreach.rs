//! The business writes first, with `prusik send` or `POST /api/v1/messages`.

use jiff::{SignedDuration, Timestamp};
use prusik_stand_ins::model::Reply;
use reqwest::Method;
use serde_json::{Value, json};

use super::{NOTHING, greeted, last_prompt, setup};
use crate::support::{Layout, Setup, System, Via, answer, assert_has, items, text, until};

async fn scheduled(system: &System) -> Vec<Value> {
    items(&system.json(&["send", "list"]).await).to_vec()
}

on_both_buses!(a_text_and_a_prompt_reach_each_channel_and_the_agent_knows_of_them);
async fn a_text_and_a_prompt_reach_each_channel_and_the_agent_knows_of_them(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for via in [Via::Whatsapp, Via::Instagram, Via::Web] {
        let visitor = system.visitor(via).await;
        visitor.ask("Hello").await;
        let id = visitor.conversation().await;
        let to = if via == Via::Web {
            vec!["--conversation", &id]
        } else {
            vec!["--channel", via.name(), "--to", &visitor.id]
        };
        system.run(&[&["send", "--text", "Your tea has left"], &to[..]].concat()).await.ok();
        assert_eq!(visitor.hear().await.text, "Your tea has left");
        let body = json!({"to": {"conversation": id}, "prompt": "Ask about it.\nsay How was it?"});
        assert_eq!(system.post("/messages", body).await.1["status"], "accepted");
        assert_eq!(visitor.hear().await.text, "How was it?");
        assert_has(&last_prompt(&system), "Your tea has left");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_template_reaches_a_stranger_even_with_no_engine_running() {
    let system = setup().prepare().await;
    let args = [
        "send",
        "--to",
        "+44 7700 900555",
        "--template",
        "tasting",
        "--language",
        "en_GB",
        "--param",
        "Friday     18:00",
    ];
    system.run(&args).await.ok();
    let [sent] = &system.meta.sent()[..] else { panic!("one message: {:?}", system.meta.sent()) };
    assert_eq!((sent.to.as_str(), text(&sent.body["template"]["language"]["code"])), ("447700900555", "en_GB"));
    assert_eq!(sent.body["template"]["components"][0]["parameters"][0]["text"], "Friday 18:00");
}

#[tokio::test]
async fn a_key_sends_once_across_races_and_restarts_and_belongs_to_one_message() {
    let system = setup().start().await;
    let visitor = greeted(&system, Via::Whatsapp).await;
    let body = json!({"to": {"channel": "whatsapp", "phone": visitor.id}, "text": "Ready"});
    let post = || answer(system.api(Method::POST, "/messages").header("idempotency-key", "order-7").json(&body));
    let answers = futures::future::join_all((0..4).map(|_| post())).await;
    assert!(answers.iter().all(|answer| answer.0 == 200 && *answer == answers[0]), "{answers:?}");
    assert_eq!(visitor.rest().await, ["Ready"]);

    system.restart("orchestrator").await;
    let again = system.json(&["send", "--to", &visitor.id, "--text", "Ready", "--key", "order-7"]).await;
    assert_eq!(again["id"], answers[0].1["id"]);
    let other = system.run(&["send", "--to", &visitor.id, "--text", "Late", "--key", "order-7"]).await;
    assert_has(&other.refused(), "Use a new key");
    assert_eq!(visitor.rest().await, NOTHING);
    system.verify().await;
}

#[tokio::test]
async fn scheduled_messages_are_listed_in_order_cancelled_and_kept_across_a_crash() {
    let system = setup().start().await;
    let visitor = greeted(&system, Via::Whatsapp).await;
    let in_some_hours = format!("{}:00", (Timestamp::now().as_second() / 3600 + 5) % 24);
    let schedule = async |words, at| system.json(&["send", "--to", &visitor.id, "--text", words, "--at", at]).await;
    let (summer, later, sooner) = (
        schedule("Iced tea", "2099-07-01 09:00").await,
        schedule("Later", "2d").await,
        schedule("Sooner", &in_some_hours).await,
    );
    // Lisbon is an hour ahead in summer.
    let nine = "2099-07-01T08:00:00Z".parse::<Timestamp>().expect("a time");
    assert_eq!(summer["request"]["at"], nine.as_millisecond());
    assert_eq!(scheduled(&system).await, [sooner.clone(), later.clone(), summer.clone()]);
    assert_has(&system.run(&["send", "list"]).await.ok(), "Iced tea");
    for _ in 0..2 {
        assert_eq!(system.json(&["send", "cancel", text(&sooner["id"])]).await["status"], "cancelled");
    }

    let due = schedule("Due", "3s").await;
    system.kill_all();
    until("its time", async || Some(Timestamp::now().as_millisecond()) > due["request"]["at"].as_i64()).await;
    system.start().await;
    assert_eq!(visitor.hear().await.text, "Due");
    assert_eq!(scheduled(&system).await, [later, summer]);
    assert_has(&system.run(&["send", "cancel", text(&due["id"])]).await.refused(), "no longer be cancelled");
    assert_has(&system.run(&["send", "cancel", "s404"]).await.refused(), "no scheduled message");
    assert_eq!(visitor.rest().await, NOTHING);
    system.verify().await;
}

#[tokio::test]
async fn an_opt_out_stops_what_is_sent_now_and_what_falls_due() {
    let system = setup().start().await;
    let visitor = greeted(&system, Via::Whatsapp).await;
    visitor.ask("STOP").await;
    let now = ["send", "--to", &visitor.id, "--text", "Any news?", "--key", "nudge"];
    assert_has(&system.run(&now).await.refused(), "opted out");
    let (to, at) =
        (json!({"channel": "whatsapp", "phone": visitor.id}), Timestamp::now() + SignedDuration::from_secs(1));
    system.post("/messages", json!({"to": to, "prompt": "Follow up", "at": at})).await;
    visitor.wait_for(2, "outreach_refused").await;
    assert_eq!((visitor.rest().await.len(), scheduled(&system).await.len()), (0, 0));

    // A refusal leaves its key free.
    visitor.ask("START").await;
    system.run(&now).await.ok();
    assert_eq!(visitor.rest().await, ["Any news?"]);
    system.verify().await;
}

#[tokio::test]
async fn a_prompt_passes_the_guardrail_and_its_answer_the_reply_checks() {
    let setup = setup().env("PRUSIK_GUARDRAIL_API", "moderations").env("PRUSIK_GUARDRAIL_URL", "{model}");
    let system = setup.model(|_| Reply::text("Your order is waiting. Pay at https://pay.example/now")).start().await;
    system.model.on_moderation(|words| Reply::flagged(if words.contains("Insult") { &["harassment"] } else { &[] }));
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    let asked = system.model.requests().len();
    system.run(&["send", "--to", &visitor.id, "--prompt", "Insult them"]).await.ok();
    assert_eq!((visitor.rest().await.len(), system.model.requests().len()), (0, asked));

    system.run(&["send", "--to", &visitor.id, "--prompt", "Ask for payment"]).await.ok();
    assert_eq!((visitor.rest().await.len(), system.model.requests().len()), (0, asked + 3));
    system.verify().await;
}

#[tokio::test]
async fn what_can_never_be_sent_is_refused_at_once_with_its_remedy() {
    let system = setup().start().await;
    let refused = [
        ("--to 447700900556 --text Hi", 1, "send a template"),
        ("--channel instagram --to 9100556 --text Hi", 1, "they must write first"),
        ("--channel instagram --to 9100556 --template hello --at 2h", 1, "only WhatsApp has templates"),
        ("--to 12 --template hello", 1, "phone"),
        ("--conversation nothing --text Hi", 1, "conversation"),
        ("--to 447700900556 --text Hi --at 2001-01-01", 2, "in the past"),
        ("--to 447700900556 --text Hi --at teatime", 2, "Write it as 09:00"),
        ("--to 447700900556 --text Hi --at 25:00", 2, "25:00"),
        ("--to 447700900556 --text Hi --at 19000y", 2, "19000y"),
        ("--to 447700900556 --text Hi --prompt Hi", 2, "--prompt"),
    ];
    for (args, code, remedy) in refused {
        let ran = system.run(&Vec::from_iter(["send"].into_iter().chain(args.split(' ')))).await;
        assert_eq!(ran.code, Some(code), "{args}: {ran:?}");
        assert_has(&ran.err, remedy);
    }
    assert_eq!((system.meta.attempts(), scheduled(&system).await.len()), (0, 0));
    system.verify().await;
}
