use prusik_conversation::Input;
use prusik_meta_adapter::BODY_BYTES_MAX;
use prusik_stand_ins::meta::{VERIFY_TOKEN, post, post_bytes, sign};

use super::*;

async fn post_signed(rig: &Rig, bytes: Vec<u8>) -> u16 {
    let signature = sign(&Whatsapp.app_secret(), &bytes);
    post_bytes(&rig.url, Whatsapp, bytes, Some(&signature)).await
}

#[tokio::test]
async fn the_handshake_returns_the_challenge_as_text_and_only_for_our_token() {
    let rig = Rig::start(&[]).await;
    let ask = |mode, token| {
        reqwest::get(format!(
            "{}/webhooks/whatsapp?hub.mode={mode}&hub.verify_token={token}&hub.challenge=%3Cb%3E7",
            rig.url
        ))
    };
    let answer = ask("subscribe", VERIFY_TOKEN).await.unwrap();
    assert_eq!(answer.status(), 200);
    assert!(answer.headers()["content-type"].to_str().unwrap().starts_with("text/plain"));
    assert_eq!(answer.text().await.unwrap(), "<b>7");
    for (mode, token) in [("subscribe", "guess"), ("subscribe", ""), ("unsubscribe", VERIFY_TOKEN)] {
        assert_eq!(ask(mode, token).await.unwrap().status(), 403);
    }
}

#[tokio::test]
async fn a_message_is_acknowledged_only_once_the_bus_has_it() {
    let rig = Rig::start(&[]).await;
    let body = visitor().text("Pão de queijo 🧀, 1/2 kg");
    assert_eq!(post(&rig.url, Whatsapp, &body).await, 503);

    let published = rig.record().await;
    assert_eq!(post(&rig.url, Whatsapp, &body).await, 200);
    let published = published.lock().unwrap();
    assert!(
        matches!(&published[..], [Envelope { input: Input::Message(m), .. }] if m.text == "Pão de queijo 🧀, 1/2 kg")
    );
}

#[tokio::test]
async fn forged_oversized_and_unparsable_bodies_publish_nothing() {
    let rig = Rig::start(&[]).await;
    let published = rig.record().await;
    let body = visitor().text("Hello").to_string().into_bytes();
    let (wrong_key, other_body) = (sign("another secret", &body), sign(&Whatsapp.app_secret(), b"{}"));
    for signature in [None, Some("sha256="), Some(wrong_key.as_str()), Some(other_body.as_str())] {
        assert_eq!(post_bytes(&rig.url, Whatsapp, body.clone(), signature).await, 401);
    }
    assert_eq!(post_signed(&rig, b"{\"entry\": [".to_vec()).await, 400);
    assert_eq!(post_signed(&rig, vec![b' '; BODY_BYTES_MAX + 1]).await, 413);
    assert_eq!(*published.lock().unwrap(), []);

    let mut largest = body;
    largest.resize(BODY_BYTES_MAX, b' ');
    assert_eq!(post_signed(&rig, largest).await, 200);
}

#[tokio::test]
async fn a_commit_that_hangs_gets_meta_to_retry() {
    let rig = Rig::start(&[]).await;
    rig.bus.consume(|_| std::future::pending()).await.unwrap();
    assert_eq!(post(&rig.url, Whatsapp, &visitor().text("Hello")).await, 503);
}
