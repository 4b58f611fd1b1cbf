//! Signing in from a messenger: a link, the business's site, and a code typed back into the chat.

use std::sync::LazyLock;

use prusik_identity::KeyPair;
use serde_json::{Value, json};

use super::{MESSENGERS, setup};
use crate::support::{Setup, System, Via, Visitor, answer, assert_has, http, shop, text};

pub(super) static KEYS: LazyLock<KeyPair> = LazyLock::new(|| prusik_identity::new_key_pair().expect("a key pair"));

const MY_ORDERS: &str = "\
description: The visitor's own orders.
access: private
request: {path: /mine, query: {owner: $auth.subject}}
respond: {data: {status: $.status}}
";

async fn start() -> System {
    with_sign_in(setup()).start().await
}

pub(super) fn with_sign_in(setup: Setup) -> Setup {
    setup
        .file("identity.pub", &KEYS.public_pem)
        .file("tools/my_orders.yml", MY_ORDERS)
        .edit("prusik.yml", "tools: [", "tools: [my_orders, ")
        .manifest("auth: {public_key: identity.pub, sign_in_url: 'https://tern-tea.example/in?from=chat'}")
        .model(|asked| match asked.last_text().contains("before signing in") && asked.last_result().is_none() {
            true => prusik_stand_ins::model::Reply::call("my_orders", json!({})),
            false => shop::puppet(asked),
        })
}

pub(super) fn token(subject: &str, audience: &str) -> String {
    let expires = jiff::Timestamp::now().as_second() + 3600;
    prusik_identity::sign_visitor_token(&KEYS.private_pem, "RS256", subject, audience, None, expires).expect("a token")
}

/// Asks for something private, and gives the secret of the link that comes instead.
pub(super) async fn link(visitor: &Visitor<'_>) -> String {
    let before = visitor.inbox().await.len();
    visitor.say("call my_orders").await;
    crate::support::until("an answer", async || visitor.inbox().await.len() > before).await;
    let heard = visitor.rest().await.join("\n");
    assert_has(&heard, "not_signed_in");
    let (_, rest) = heard.split_once("https://tern-tea.example/in?from=chat&prusik_link=").expect("a link");
    rest.split_whitespace().next().expect("its secret").into()
}

/// What the business's site does once someone has signed in there.
pub(super) async fn hand_back(system: &System, link: &str, token: &str) -> (u16, Value) {
    answer(http().post(format!("{}/api/v1/sign-in", system.url("web"))).json(&json!({"link": link, "token": token})))
        .await
}

#[tokio::test]
async fn the_conversation_carries_on_once_the_sites_code_is_typed() {
    let (system, token) = (start().await, token("ines", "tern-tea"));
    for via in MESSENGERS {
        let visitor = system.visitor(via).await;
        let (link, conversation) = (link(&visitor).await, visitor.conversation().await);
        assert_eq!(hand_back(&system, &link, &self::token("ines", "another-shop")).await.0, 422);
        let code = hand_back(&system, &link, &token).await.1["code"].take();
        assert_eq!(hand_back(&system, &link, &token).await.0, 422, "a link works once");
        system.idle(&conversation).await;
        system.restart("orchestrator").await;

        visitor.say(text(&code)).await;
        assert_eq!(visitor.rest().await, ["You're signed in.", "Result: ok done"]);
        assert_eq!(system.backend.calls().pop().expect("a call").parameter("owner"), Some("ines"));
        assert_eq!(visitor.conversation().await, conversation);
        let elsewhere = json!(system.model.requests()).to_string() + &system.logs();
        assert!(!elsewhere.contains(&link) && !elsewhere.contains(&token));
        assert!(!system.run(&["export", &conversation]).await.ok().contains(&token));
    }
    assert_eq!(system.backend.calls().len(), 2);
    system.verify().await;
}

#[tokio::test]
async fn a_forwarded_link_signs_in_neither_its_sender_nor_the_chat_of_whoever_opens_it() {
    let system = start().await;
    let (sender, opener) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    let forwarded = link(&sender).await;
    let code = hand_back(&system, &forwarded, &token("ines", "tern-tea")).await.1["code"].take();
    assert_eq!(opener.ask(text(&code)).await, "Noted.");

    // Guessing spends the link, so that even the right code then does nothing.
    let right: u32 = text(&code).parse().expect("six digits");
    for guess in (1..=5).chain([0]) {
        sender.say(&format!("{:06}", (right + guess) % 1_000_000)).await;
        sender.rest().await;
    }
    assert_ne!(link(&sender).await, forwarded);
    for visitor in [sender, opener] {
        assert_eq!(system.state(&visitor.conversation().await).await["subject"], Value::Null);
    }
    assert!(system.backend.calls().is_empty());
    system.verify().await;
}
