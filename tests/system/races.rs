//! Things that happen at once have one winner.

use std::time::Duration;

use futures::future::join_all;
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Fault;
use serde_json::{Value, json};

use crate::steps::{self, STEPS};
use crate::support::{Layout, Setup, System, Via, Visitor, shop, text, until};

on_both_buses!(
    many_confirms_at_once_run_one_write,
    a_confirm_against_an_expiry_has_one_winner,
    a_confirm_against_a_takeover_has_one_winner,
    a_kill_after_an_approval_never_doubles_the_write,
    an_idempotent_write_is_repeated_under_its_key,
    a_takeover_at_each_step_silences_the_agent,
    a_takeover_during_a_send_lets_only_that_part_land,
);

const CONFIRMS: usize = 10;

fn cancel(visitor: &Visitor<'_>) -> String {
    format!("call cancel_order {}", json!({"order": visitor.id}))
}

/// How often the backend got the write from [`cancel`].
fn writes(system: &System, visitor: &Visitor<'_>) -> usize {
    system.backend.calls().iter().filter(|call| call.json()["order"] == visitor.id).count()
}

/// The one settlement, which must agree with what the backend saw.
async fn winner(system: &System, visitor: &Visitor<'_>) -> Value {
    visitor.wait_for(2, "visitor_said").await;
    visitor.wait_for(1, "approval_settled").await;
    visitor.rest().await;
    let settled = visitor.events("approval_settled").await;
    assert_eq!(settled.len(), 1, "{settled:?}");
    assert_eq!(writes(system, visitor), usize::from(settled[0]["settlement"] == "approved"));
    settled[0]["settlement"].clone()
}

async fn many_confirms_at_once_run_one_write(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for via in Via::ALL {
        let visitor = system.visitor(via).await;
        visitor.say(&cancel(&visitor)).await;
        let (_, card) = visitor.card().await;
        let taps = join_all((0..CONFIRMS / 2).map(|_| visitor.tap(&card.approve)));
        tokio::join!(taps, join_all((0..CONFIRMS / 2).map(|_| visitor.say(&card.code))));

        visitor.wait_for(CONFIRMS - 1, "confirm_refused").await;
        assert_eq!(winner(&system, &visitor).await, "approved");
    }

    let visitor = system.visitor(Via::Web).await;
    visitor.ask(shop::REFUND).await;
    let path = format!("/approvals/{}/approve", text(&system.get("/approvals").await[0]["id"]));
    let answers = join_all((0..CONFIRMS).map(|_| system.post(&path, json!({})))).await;
    assert_eq!(answers.iter().filter(|(status, _)| *status == 200).count(), 1, "{answers:?}");
    visitor.rest().await;
    assert_eq!(system.backend.calls().iter().filter(|call| call.path == "/refunds").count(), 1);
    system.verify().await;
}

async fn a_confirm_against_an_expiry_has_one_winner(layout: Layout) {
    let setup = Setup::shop(layout).edit("tools/cancel_order.yml", "  by: visitor", "  by: visitor\n  expires_in: 1s");
    let system = setup.start().await;
    // The offsets only spread the confirms around the expiry. Either side may win, except after it.
    let race = async |offset_ms: i64| {
        let visitor = system.visitor(Via::Whatsapp).await;
        visitor.say(&cancel(&visitor)).await;
        let request = visitor.wait_for(1, "approval_requested").await.remove(0);
        let wait_ms = request["expires_at"].as_i64().unwrap() + offset_ms - prusik_bus::now();
        tokio::time::sleep(Duration::from_millis(wait_ms.try_into().unwrap_or(0))).await;
        visitor.tap(&format!("approve:{}", text(&request["id"]))).await;
        let won = winner(&system, &visitor).await;
        assert!(won == "expired" || (won == "approved" && offset_ms <= 0), "{won} at {offset_ms} ms");
    };
    join_all([-300, -40, -20, -10, -5, -2, 0, 20].map(race)).await;
    system.verify().await;
}

async fn a_confirm_against_a_takeover_has_one_winner(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    // With no order, and then with each side first.
    for (via, winner_expected) in
        Via::ALL.into_iter().flat_map(|via| [None, Some("approved"), Some("voided")].map(|w| (via, w)))
    {
        let visitor = system.visitor(via).await;
        visitor.say(&cancel(&visitor)).await;
        let (_, card) = visitor.card().await;
        let path = format!("/conversations/{}/takeover", visitor.conversation().await);
        let confirming = async {
            if winner_expected == Some("voided") {
                visitor.wait_for(1, "taken_over").await;
            }
            visitor.tap(&card.approve).await;
        };
        let taking = async {
            if winner_expected == Some("approved") {
                visitor.wait_for(2, "visitor_said").await;
            }
            assert_eq!(system.post(&path, json!({})).await.0, 200);
        };
        tokio::join!(confirming, taking);
        let won = winner(&system, &visitor).await;
        assert!(winner_expected.map_or(won == "approved" || won == "voided", |expected| won == expected), "{won}");
    }
    system.verify().await;
}

async fn a_kill_after_an_approval_never_doubles_the_write(layout: Layout) {
    let gate = Gate::new();
    let held = gate.clone();
    let system = Setup::shop(layout).backend(move |call| shop::backend(call).after(held.clone())).start().await;
    let (running, starting) = (system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    running.say(&cancel(&running)).await;
    starting.say(&cancel(&starting)).await;
    let ((_, first), (_, second)) = (running.card().await, starting.card().await);
    running.tap(&first.approve).await;
    until("the write", async || writes(&system, &running) == 1).await;
    starting.tap(&second.approve).await;
    system.kill("orchestrator");
    gate.open();
    system.start().await;

    for (visitor, card) in [(&running, first), (&starting, second)] {
        let answer = visitor.wait_for(1, "call_finished").await.remove(0)["answer"].take();
        visitor.tap(&card.approve).await;
        visitor.wait_for(1, "confirm_refused").await;
        visitor.rest().await;
        match writes(&system, visitor) {
            0 => assert_eq!(answer["result"]["error_key"], "outcome_unknown"),
            count => assert_eq!(count, 1),
        }
    }
    assert_eq!(running.events("call_finished").await[0]["answer"]["unknown"], true);
    system.verify().await;
}

async fn an_idempotent_write_is_repeated_under_its_key(layout: Layout) {
    let gate = Gate::new();
    let held = gate.clone();
    let setup = Setup::shop(layout).edit("tools/cancel_order.yml", "effect: write", "effect: write\nidempotent: true");
    let system = setup.backend(move |call| shop::backend(call).after(held.clone())).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.say(shop::CANCEL).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    until("the write", async || system.backend.calls().len() == 1).await;
    system.kill("orchestrator");
    gate.open();
    system.start().await;

    assert_eq!(visitor.wait_for(1, "call_finished").await[0]["answer"]["result"]["result"], "ok");
    let [first, second] = &system.backend.calls()[..] else { panic!("{:?}", system.backend.calls()) };
    assert!(first.header("idempotency-key").is_some());
    assert_eq!((first.header("idempotency-key"), &first.body), (second.header("idempotency-key"), &second.body));
    system.verify().await;
}

async fn act(system: &System, visitor: &Visitor<'_>, action: &str, body: Value) {
    let (status, answer) =
        system.post(&format!("/conversations/{}/{action}", visitor.conversation().await), body).await;
    assert_eq!(status, 200, "{answer}");
}

async fn a_takeover_at_each_step_silences_the_agent(layout: Layout) {
    let gate = Gate::new();
    let system = steps::start(layout, &gate).await;
    let mut visitors = Vec::new();
    for step in STEPS {
        for via in [Via::Whatsapp, Via::Web] {
            let visitor = steps::stand_at(&system, via, step).await;
            act(&system, &visitor, "takeover", json!({})).await;
            visitors.push(visitor);
        }
    }
    // Only where delivery is a process of its own can a draft be held before its check.
    if layout == Layout::SixProcesses {
        system.kill("delivery");
        let visitor = system.visitor(Via::Instagram).await;
        visitor.say("say A draft.").await;
        visitor.wait_for(1, "model_answered").await;
        act(&system, &visitor, "takeover", json!({})).await;
        system.start().await;
        visitors.push(visitor);
    }
    let asked = system.model.requests().len();
    gate.open();

    for visitor in visitors {
        assert_eq!(visitor.rest().await, [""; 0]);
        act(&system, &visitor, "reply", json!({"text": "Marit here."})).await;
        assert_eq!(visitor.rest().await, ["Marit here."]);
        assert_eq!(visitor.events("claimed").await.len(), 1);
    }
    assert_eq!(system.model.requests().len(), asked);
    system.verify().await;
}

async fn a_takeover_during_a_send_lets_only_that_part_land(layout: Layout) {
    let (system, gate) = (Setup::shop(layout).start().await, Gate::new());
    let visitor = system.visitor(Via::Instagram).await;
    system.meta.fail_next(Fault::Delay(gate.clone()));
    visitor.say(&format!("say {}", "Warm the pot first. ".repeat(150))).await;
    system.meta.wait_until(|meta| meta.attempts() == 1).await;
    assert!(visitor.events("draft_passed").await[0]["parts"][2].is_string());

    act(&system, &visitor, "reply", json!({"text": "Marit here."})).await;
    gate.open();
    assert!(visitor.hear().await.text.starts_with("Warm the pot"));
    assert_eq!(visitor.rest().await, ["Marit here."]);
    system.verify().await;
}
