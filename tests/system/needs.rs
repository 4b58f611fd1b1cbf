//! Whenever a visitor is left without an answer, staff see it; and what staff do is done once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use prusik_stand_ins::model::Reply;
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::events::with_receiver;
use crate::support::{Layout, Setup, Via, answer, assert_has, shop, until};

on_both_buses!(a_message_to_staff_is_listed_and_a_release_answers_it, a_staff_action_that_is_sent_again_is_done_once);

async fn a_message_to_staff_is_listed_and_a_release_answers_it(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Instagram).await;
    visitor.ask("I want to talk to a person").await;
    let id = visitor.conversation().await;
    system.run(&["reply", &id, "Here I am"]).await.ok();
    visitor.hear().await;
    visitor.say("Is it ready?").await;
    visitor.wait_for(2, "visitor_said").await;
    system.run(&["release", &id]).await.ok();
    assert_eq!(visitor.rest().await, ["Noted."]);
    assert_eq!(system.needing_a_person().await, []);

    system.run(&["takeover", &id]).await.ok();
    visitor.say("Thanks!").await;
    visitor.wait_for(3, "visitor_said").await;
    assert_eq!(system.needing_a_person().await, [(id.clone(), json!(["unanswered"]))]);
    system.run(&["dismiss", &id]).await.ok();
    assert_eq!(system.needing_a_person().await, []);
    system.verify().await;
}

#[tokio::test]
async fn after_an_apology_a_person_is_needed_and_the_answer_follows_when_the_model_returns() {
    let down = Arc::new(AtomicBool::new(true));
    let is_down = down.clone();
    let model = move |_: &_| if is_down.load(Ordering::SeqCst) { Reply::status(429) } else { Reply::text("At nine.") };
    let system = Setup::shop(Layout::OneProcess).model(model).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    assert_eq!(visitor.ask("When are you open?").await, shop::FALLBACK);
    assert_eq!(system.needing_a_person().await, [(visitor.conversation().await, json!(["apology"]))]);
    system.restart("orchestrator").await;
    down.store(false, Ordering::SeqCst);
    assert_eq!(visitor.hear().await.text, "At nine.");
    assert_eq!(system.needing_a_person().await, []);
    system.verify().await;
}

#[tokio::test]
async fn a_phone_that_answers_every_reply_is_answered_five_times_and_staff_are_told() {
    let receiver = BackendStandIn::start(|_| Respond::raw(204, "")).await;
    let system = with_receiver(Setup::shop(Layout::OneProcess), &receiver).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    for round in 0..8 {
        visitor.say("I am away until Monday").await;
        assert_eq!(visitor.rest().await.len(), usize::from(round < 5), "{round}");
    }
    assert_eq!(system.needing_a_person().await, [(visitor.conversation().await, json!(["loop"]))]);
    let event = receiver.wait_for_calls(1).await[0].json();
    assert_eq!((&event["type"], &event["data"]["need"]), (&json!("person.needed"), &json!("loop")));
    system.verify().await;
}

#[tokio::test]
async fn the_hourly_limit_counts_fixed_lines_and_outlasts_a_conversation() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_REPLIES_PER_HOUR", "3").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    for round in 0..6 {
        visitor.tap(&format!("approve:nothing-{round}")).await;
        assert_eq!(visitor.rest().await.len(), usize::from(round < 3), "{round}");
        system.run(&["close", &visitor.conversation().await]).await.ok();
    }
    system.verify().await;
}

async fn a_staff_action_that_is_sent_again_is_done_once(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    let id = visitor.conversation().await;
    let post = async |action: &str, key: &str, body| {
        let request = system.api(Method::POST, &format!("/conversations/{id}/{action}")).header("Idempotency-Key", key);
        answer(request.json(&body)).await
    };
    for round in 0..2 {
        assert_eq!(post("reply", "one", json!({"text": "It is ready."})).await.0, 200);
        assert_eq!(post("notes", "two", json!({"text": "Told her."})).await.0, 200);
        assert_eq!(post("release", "three", json!({})).await.0, 200);
        system.idle(&id).await;
        if round == 0 {
            system.restart("orchestrator").await;
        }
    }
    assert_eq!((visitor.rest().await, visitor.events("staff_noted").await.len()), (vec!["It is ready.".into()], 1));
    assert_has(&post("reply", "one", json!({"text": "Other words"})).await.1.to_string(), "Use a new key");
    system.verify().await;
}

#[tokio::test]
async fn a_command_whose_answer_is_lost_asks_again_and_the_reply_arrives_once() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    // A proxy that passes the first request on, and hangs up when the answer comes.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, console) =
        (format!("http://{}", listener.local_addr().unwrap()), system.url("console").replace("http://", ""));
    tokio::spawn(async move {
        for lossy in std::iter::once(true).chain(std::iter::repeat(false)) {
            let (mut client, mut server) =
                (listener.accept().await.unwrap().0, TcpStream::connect(&console).await.unwrap());
            if !lossy {
                let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
                continue;
            }
            let (mut answers, mut requests) = server.split();
            tokio::select! {
                _ = tokio::io::copy(&mut client, &mut requests) => {}
                _ = answers.read_u8() => {}
            }
            let _ = client.shutdown().await;
        }
    });
    system.run(&["reply", &visitor.conversation().await, "It is ready.", "--url", &url]).await.ok();
    until("the reply", async || visitor.inbox().await.len() > 1).await;
    assert_eq!(visitor.rest().await, ["It is ready."]);
}
