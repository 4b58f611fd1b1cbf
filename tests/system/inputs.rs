//! What arrives from outside: forged, repeated, odd, too large, or while the bus is down.

use futures::future::join_all;
use prusik_stand_ins::meta::{self, Channel, VERIFY_TOKEN, webhooks};
use reqwest::Method;
use serde_json::json;

use crate::support::{Layout, ROLES, Setup, Via, answer, assert_has, http, items, text, until};

on_both_buses!(
    a_forged_webhook_is_refused_and_stores_nothing,
    a_message_that_comes_again_starts_no_second_turn,
    an_odd_item_is_skipped_and_its_neighbours_are_served,
    a_web_visitor_follows_their_own_conversation_and_no_other,
);

const MESSENGERS: [(Via, Channel); 2] = [(Via::Whatsapp, Channel::Whatsapp), (Via::Instagram, Channel::Instagram)];

async fn a_forged_webhook_is_refused_and_stores_nothing(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for (via, channel) in MESSENGERS {
        let url = system.url(channel.name());
        let handshake = async |token: &str| {
            let query = [("hub.mode", "subscribe"), ("hub.verify_token", token), ("hub.challenge", "4711")];
            answer(http().get(format!("{url}/webhooks/{}", channel.name())).query(&query)).await
        };
        assert_eq!(handshake(VERIFY_TOKEN).await, (200, json!(4711)));
        assert_eq!(handshake("a-guess").await.0, 403);

        let body = system.visitor(via).await.compose("say Forged.", None).to_string().into_bytes();
        let (wrong_key, wrong_body) = (meta::sign("a-guess", &body), meta::sign(&channel.app_secret(), b"{}"));
        for signature in [None, Some(""), Some("sha256="), Some(&wrong_key), Some(&wrong_body)] {
            assert_eq!(meta::post_bytes(&url, channel, body.clone(), signature).await, 401);
        }
        // Inputs are taken in order, so anything stored above would be listed by now.
        assert_eq!(system.visitor(via).await.ask("say Genuine.").await, "Genuine.");
    }
    assert_eq!(items(&system.json(&["conversations"]).await).len(), 2);
    assert_eq!(system.json(&["skipped"]).await, json!([]));
    system.verify().await;
}

async fn a_message_that_comes_again_starts_no_second_turn(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let mut senders = Vec::new();
    for via in Via::ALL {
        let visitor = system.visitor(via).await;
        let message = visitor.compose("say Once.", None);
        join_all((0..5).map(|_| visitor.deliver(&message))).await;
        assert_eq!(visitor.hear().await.text, "Once.");
        assert_eq!(visitor.rest().await, [""; 0]);
        senders.push((visitor, message));
    }
    system.restart("orchestrator").await;
    for (visitor, message) in senders {
        visitor.deliver(&message).await;
        assert_eq!(visitor.ask("say Next.").await, "Next.");
        assert_eq!(visitor.events("visitor_said").await.len(), 2);
    }
    assert_eq!(system.model.requests().len(), 2 * Via::ALL.len());
    system.verify().await;
}

async fn an_odd_item_is_skipped_and_its_neighbours_are_served(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for (via, channel) in MESSENGERS {
        let (before, after) = (system.visitor(via).await, system.visitor(via).await);
        let mut odd = before.compose("", None);
        odd["entry"][0] = json!({"id": odd["entry"][0]["id"], "changes": [17], "messaging": [17]});
        let earlier = items(&system.json(&["skipped"]).await).len();
        before
            .deliver(&webhooks::batch(&[before.compose("say One.", None), odd, after.compose("say Two.", None)]))
            .await;

        assert_eq!([before.hear().await.text, after.hear().await.text], ["One.", "Two."]);
        assert!(items(&system.json(&["skipped"]).await).len() > earlier, "nothing was recorded on {channel:?}");
    }
    system.verify().await;
}

async fn a_web_visitor_follows_their_own_conversation_and_no_other(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let (visitor, stranger) = (system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    let mut events = visitor.request(Method::GET, "events").send().await.unwrap();

    assert_eq!(stranger.ask("say For the stranger.").await, "For the stranger.");
    visitor.say("say For **you**.").await;
    let mut streamed = String::new();
    while !streamed.contains("For <strong>you</strong>.") {
        streamed += &String::from_utf8_lossy(&events.chunk().await.unwrap().expect("an open stream"));
    }
    assert!(!streamed.contains("stranger") && !visitor.transcript().await.to_string().contains("stranger"));

    let (chat, theirs) = (format!("{}/api/v1/chat/messages", system.url("web")), stranger.conversation().await);
    assert_eq!(answer(http().get(&chat)).await.0, 401);
    assert_eq!(answer(http().get(&chat).bearer_auth(&theirs)).await.0, 401);
    let staff = format!("{}/api/v1/conversations/{theirs}", system.url("console"));
    assert_eq!(answer(http().get(staff).bearer_auth(&visitor.id)).await.0, 401);
    system.verify().await;
}

#[tokio::test]
async fn nothing_is_acknowledged_while_nats_is_down() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let nats = system.nats.as_ref().unwrap();
    let visitors = join_all(Via::ALL.map(|via| system.visitor(via))).await;
    let messages: Vec<_> = visitors.iter().map(|visitor| visitor.compose("say Back again.", None)).collect();
    let probe = async |role: &str, route: &str| answer(http().get(format!("{}/{route}", system.url(role)))).await.0;

    nats.kill();
    for role in ROLES {
        until("a process to notice", async || probe(role, "readyz").await == 503).await;
        assert_eq!(probe(role, "healthz").await, 200);
    }
    for (visitor, message) in visitors.iter().zip(&messages) {
        assert_eq!(visitor.post(message).await, 503, "{:?}", visitor.via);
    }

    nats.restart().await;
    for role in ROLES {
        until("a process to reconnect", async || probe(role, "readyz").await == 200).await;
    }
    for (visitor, message) in visitors.iter().zip(&messages) {
        visitor.deliver(message).await;
        assert_eq!(visitor.hear().await.text, "Back again.");
        assert_eq!(visitor.rest().await, [""; 0]);
    }
    system.verify().await;
}

#[tokio::test]
async fn input_past_a_limit_is_refused() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_RATE", "2").start().await;
    let (long, visitor) = ("tea ".repeat(3000), system.visitor(Via::Web).await);
    let post =
        async |words: &str| answer(visitor.request(Method::POST, "messages").json(&json!({"text": words}))).await;

    let (status, refusal) = post(&long).await;
    assert_eq!(status, 413);
    assert_has(text(&refusal["error"]), "8000");
    assert_has(&system.visitor(Via::Instagram).await.ask(&long).await, "too long");
    assert_eq!(system.model.requests().len(), 0);

    let statuses = join_all((0..10).map(|_| post("Hello"))).await;
    assert!(statuses.iter().any(|(status, _)| *status == 429), "{statuses:?}");

    let body = vec![b' '; 3 * 1024 * 1024 + 1];
    assert_eq!(meta::post_bytes(&system.url("whatsapp"), Channel::Whatsapp, body, None).await, 413);
    system.verify().await;
}
