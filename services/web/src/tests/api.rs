use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_conversation::{AttachmentKind, MEDIA_BYTES_MAX, MESSAGE_CHARS_MAX, Outcome};
use prusik_messages::{Identify, OfferSignIn};

use super::*;
use crate::{IDENTITY, MESSAGES, SIGN_IN, UPLOADS, VISITORS};

#[tokio::test]
async fn a_message_is_passed_on_under_the_hash_of_its_key() {
    let site = Site::start(|_| {}).await;
    let (created, visitor) = answer(site.request(Method::POST, VISITORS)).await;
    assert_eq!(created, 201);
    for key in [ANA, ANA, visitor["key"].as_str().unwrap()] {
        let accepted = answer(site.post(MESSAGES, key, json!({ "text": "Hello", "id": "m1" }))).await;
        assert_eq!(accepted, (202, json!({ "id": "m1" })));
    }
    let [first, again, other] = &site.log.lock().unwrap().said[..] else { panic!("three were sent") };
    assert_eq!(first.alias, ANA_ALIAS);
    assert!(!json!(first).to_string().contains(ANA));
    assert!(first == again && first.alias != other.alias);
}

#[tokio::test]
async fn nothing_is_acknowledged_when_the_log_fails() {
    let site = Site::start(|_| {}).await;
    site.log.lock().unwrap().broken = true;
    let upload = site.post(UPLOADS, ANA, json!({ "name": "a", "data": "YQ==" }));
    for request in [site.say(ANA), upload, site.request(Method::GET, crate::EVENTS).bearer_auth(ANA)] {
        let (status, body) = answer(request).await;
        assert_eq!(status, 503);
        assert!(!body.to_string().contains("disk"));
    }
}

#[tokio::test]
async fn bad_messages_are_refused_and_the_longest_good_one_is_not() {
    let site = Site::start(|_| {}).await;
    let escaped = |chars: usize| format!(r#"{{"text": "{}"}}"#, r"\ud83d\ude00".repeat(chars));
    for (body, expected) in [
        (String::new(), 400),
        ("[".repeat(50_000), 400),
        (r#"{"text": " \n"}"#.into(), 400),
        (r#"{"text": 5}"#.into(), 400),
        (r#"{"text": "a", "id": "a:b"}"#.into(), 400),
        (r#"{"text": "a", "subject": "admin"}"#.into(), 400),
        (escaped(MESSAGE_CHARS_MAX + 1), 413),
        (" ".repeat(crate::extract::BODY_BYTES_MAX + 1), 413),
        (escaped(MESSAGE_CHARS_MAX), 202),
    ] {
        let request = site.request(Method::POST, MESSAGES).bearer_auth(ANA).body(body.clone());
        assert_eq!(status(request).await, expected, "{body:.40}");
    }
    assert_eq!(status(site.say("guessable")).await, 401);
    assert_eq!(status(site.request(Method::PATCH, MESSAGES)).await, 405);
    assert_eq!(site.log.lock().unwrap().said.len(), 1);
}

#[tokio::test]
async fn an_upload_keeps_its_bytes_and_caption_and_its_name_is_no_path() {
    let site = Site::start(|_| {}).await;
    let file = |data: &str| json!({ "name": "../a\n\u{202e}b.png", "mime": "image/png", "text": "Mine", "data": data });
    assert_eq!(status(site.post(UPLOADS, ANA, file(""))).await, 400);
    assert_eq!(status(site.post(UPLOADS, ANA, file("?"))).await, 400);
    assert_eq!(status(site.post(UPLOADS, ANA, file(&BASE64_STANDARD.encode(vec![0; MEDIA_BYTES_MAX + 1])))).await, 413);
    assert_eq!(status(site.post(UPLOADS, ANA, file("AP8B"))).await, 202);
    let [upload] = &site.log.lock().unwrap().said[..] else { panic!("one was good") };
    let Say { message, file: Some(file), .. } = &upload.request else { panic!("an upload has a file") };
    assert_eq!((file.bytes.as_slice(), message.text.as_str()), (&[0, 255, 1][..], "Mine"));
    assert_eq!(message.attachments[0].kind, AttachmentKind::Image);
    assert_eq!(message.attachments[0].name.as_deref(), Some(".._ab.png"));
}

#[tokio::test]
async fn a_refused_token_gives_its_reason_and_a_handed_back_one_gives_a_code() {
    let site = Site::start(|_| {}).await;
    let judge = |token: Option<String>, good: Outcome| async move {
        Ok(if token.as_deref() == Some("old") { Outcome::Refused { reason: "Expired.".into() } } else { good })
    };
    site.orchestrator.serve(move |_, asked: Identify| judge(asked.token, Outcome::Accepted)).await.unwrap();
    let offer = move |_, asked: OfferSignIn| judge(Some(asked.token), Outcome::SignInCode { code: "4821".into() });
    site.orchestrator.serve(offer).await.unwrap();

    let sign_in = |token| site.request(Method::PUT, IDENTITY).bearer_auth(ANA).json(&json!({ "token": token }));
    assert_eq!(status(sign_in("new")).await, 204);
    let (refused, body) = answer(sign_in("old")).await;
    let id = body["request_id"].as_str().unwrap();
    assert_eq!((refused, &body), (422, &json!({ "error": "Expired.", "code": "sign_in_refused", "request_id": id })));
    assert_eq!(status(site.request(Method::DELETE, IDENTITY).bearer_auth(ANA)).await, 204);
    let hand_back = |token| site.request(Method::POST, SIGN_IN).json(&json!({ "link": "l", "token": token }));
    assert_eq!(answer(hand_back("new").header("origin", "https://id.example")).await, (200, json!({ "code": "4821" })));
    assert_eq!(status(hand_back("old")).await, 422);
    assert_eq!(status(site.say(ANA).header("origin", "https://id.example")).await, 403);
}

#[tokio::test]
async fn every_described_operation_is_served_and_needs_a_key_if_it_says_so() {
    let site = Site::start(|_| {}).await;
    let paths = crate::openapi_paths();
    assert!(!paths.to_string().replace(r##""$ref":"#/components/schemas/Error""##, "").contains("$ref"));
    for (path, operations) in paths.as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let status = status(site.request(method.to_uppercase().parse().unwrap(), path)).await;
            let expected: &[u16] = if operation["security"] == json!([]) { &[201, 204, 400] } else { &[401] };
            assert!(expected.contains(&status), "{method} {path} gave {status}");
        }
    }
}

#[tokio::test]
async fn the_script_is_sent_again_only_when_it_has_changed() {
    let site = Site::start(|_| {}).await;
    let response = site.request(Method::GET, "/widget.js").send().await.unwrap();
    let tag = response.headers()["etag"].clone();
    assert!(response.text().await.unwrap().contains(r#""business":"A \"Shop\"""#));
    let again = || site.request(Method::GET, "/widget.js").header("if-none-match", &tag);
    assert_eq!(status(again()).await, 304);
    site.workspace.send_modify(|workspace| Arc::make_mut(workspace).widget.accent_color = Some("#0a7".into()));
    assert_eq!(status(again()).await, 200);
}
