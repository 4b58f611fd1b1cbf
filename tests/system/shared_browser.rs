//! A browser outlasts its user, so its key alone neither shows nor continues a signed-in conversation.

use futures::future::join_all;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::identity::{token, token_with, valid_token, with_private_tool};
use crate::support::{Layout, Setup, System, Via, Visitor, answer, assert_has, http, items, shop, text, until};

on_both_buses!(
    the_key_alone_is_refused_on_every_route,
    a_message_is_never_decided_as_another_subject,
    a_stream_shows_one_subject_alone,
);

/// With the visitor's key, and no other token than this.
fn request(system: &System, visitor: &Visitor<'_>, route: &str, token: Option<&str>) -> RequestBuilder {
    let (method, path) = route.split_once(' ').unwrap();
    let request = http().request(method.parse().unwrap(), format!("{}/api/v1/chat/{path}", system.url("web")));
    token.into_iter().fold(request.bearer_auth(&visitor.id), |request, token| request.header("prusik-token", token))
}

async fn start(layout: Layout) -> System {
    with_private_tool(Setup::shop(layout)).start().await
}

async fn signed_in<'a>(system: &'a System, token: &str) -> Visitor<'a> {
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.sign_in(token).await.0, 204);
    visitor
}

async fn assert_refused(request: RequestBuilder, code: &str) -> Value {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 401, "{}", response.url());
    let refusal: Value = response.json().await.unwrap();
    assert_eq!(refusal["code"], code, "{refusal}");
    refusal
}

async fn read_until(stream: &mut Response, words: &str) {
    let mut streamed = String::new();
    while !streamed.contains(words) {
        streamed += &String::from_utf8_lossy(&stream.chunk().await.unwrap().expect("an open stream"));
    }
}

async fn the_key_alone_is_refused_on_every_route(layout: Layout) {
    let system = start(layout).await;
    let ines = signed_in(&system, &valid_token("ines")).await;
    ines.say(shop::CANCEL).await;
    let card = ines.card().await.1;
    let routes = [
        ("GET messages", json!({})),
        ("GET events", json!({})),
        ("GET files", json!({})),
        ("POST downloads", json!({"path": "report.md"})),
        ("POST messages", json!({"text": "call my_orders"})),
        ("POST messages", json!({"text": "Approve", "choice": card.approve})),
        ("POST messages", json!({"text": card.code})),
        ("POST uploads", json!({"name": "a.txt", "data": "YQ=="})),
        ("POST new", json!({})),
    ];
    let (expired, others) = (token("ines", "tern-tea", -120), valid_token("rui"));
    for (token, code, remedy) in [
        (None, "token_required", "`Prusik-Token` header"),
        (Some(expired.as_str()), "token_refused", "issue a new one"),
        (Some(others.as_str()), "other_subject", "PUT /api/v1/chat/identity"),
    ] {
        for (route, body) in &routes {
            let refusal = assert_refused(request(&system, &ines, route, token).json(body), code).await;
            assert_has(text(&refusal["error"]), remedy);
        }
    }
    assert_eq!((ines.events("visitor_said").await.len(), system.backend.calls().len()), (1, 0));

    ines.tap(&card.approve).await;
    ines.wait_for(1, "call_finished").await;
    system.verify().await;
}

#[tokio::test]
async fn only_a_sign_out_frees_the_key() {
    let system = start(Layout::OneProcess).await;
    for ending in ["new", "close", "rejected", "rejected, then written to"] {
        let ines = signed_in(&system, &valid_token("ines")).await;
        ines.ask("Hello").await;
        let id = ines.conversation().await;
        if ending.starts_with("rejected") {
            assert_eq!(ines.sign_in("not.a.token").await.0, 422);
        }
        match ending {
            "new" => assert_eq!(answer(ines.request(Method::POST, "new")).await.0, 204),
            "rejected" => {}
            _ => drop(system.run(&["close", &id]).await.ok()),
        }
        if ending.ends_with("written to") {
            system.run(&["send", "--conversation", &id, "--text", "Your results are in."]).await.ok();
            assert_eq!(ines.inbox().await.len(), 1);
        }
        let orders = || request(&system, &ines, "POST messages", None).json(&json!({"text": "call my_orders"}));
        assert_refused(request(&system, &ines, "GET messages", None), "token_required").await;
        assert_refused(orders(), "token_required").await;

        assert_eq!(answer(request(&system, &ines, "DELETE identity", None)).await.0, 204);
        assert_refused(ines.request(Method::POST, "messages").json(&json!({"text": "Late"})), "other_subject").await;
        assert_eq!(answer(orders()).await.0, 202);
        let read = async || answer(request(&system, &ines, "GET messages", None)).await.1["items"].take();
        until("the reply", async || items(&read().await).len() == 2).await;
        assert_eq!(read().await[1]["text"], "Result: error not_signed_in", "{ending}");
    }
    assert!(system.backend.calls().is_empty());
    system.verify().await;
}

#[tokio::test]
async fn a_token_that_runs_out_keeps_the_conversation_for_the_next_one() {
    let system = start(Layout::OneProcess).await;
    // All but a few seconds of its leeway are spent.
    valid_token("so that the key pair exists");
    let brief = token("ines", "tern-tea", -52);
    let ines = signed_in(&system, &brief).await;
    let id = ines.conversation().await;
    ines.request(Method::GET, "events").send().await.unwrap().text().await.expect("the stream ends");
    assert_refused(ines.request(Method::GET, "messages"), "token_refused").await;
    assert_refused(request(&system, &ines, "GET messages", None), "token_required").await;

    let renewed = valid_token("ines");
    let orders = request(&system, &ines, "POST messages", Some(&renewed)).json(&json!({"text": "call my_orders"}));
    assert_eq!(answer(orders).await.0, 202);
    assert_eq!(system.backend.wait_for_calls(1).await[0].header("x-visitor"), Some(renewed.as_str()));
    assert_eq!(answer(request(&system, &ines, "GET messages", Some(&renewed))).await.1["conversation"], id);
    system.verify().await;
}

async fn a_message_is_never_decided_as_another_subject(layout: Layout) {
    let system = start(layout).await;
    let (hers, his) = (valid_token("ines"), valid_token("rui"));
    let visitor = signed_in(&system, &hers).await;
    let first = visitor.conversation().await;
    let write = async |number: usize| {
        let words = json!({"text": format!("From Ines, {number}.")});
        answer(request(&system, &visitor, "POST messages", Some(&hers)).json(&words)).await.0
    };
    let (mut statuses, _, later) =
        tokio::join!(join_all((0..15).map(write)), visitor.sign_in(&his), join_all((15..30).map(write)));
    statuses.extend(later.into_iter().chain([write(30).await]));

    visitor.say("From Rui.").await;
    assert_eq!(visitor.wait_for(1, "visitor_said").await[0]["inbound"]["text"], "From Rui.");
    let kept = system.events(&first).await.iter().filter(|event| event["type"] == "visitor_said").count();
    let count = |wanted: u16| statuses.iter().filter(|status| **status == wanted).count();
    assert_eq!((count(202), count(401)), (kept, statuses.len() - kept));
    system.verify().await;
}

async fn a_stream_shows_one_subject_alone(layout: Layout) {
    let system = start(layout).await;
    let visitor = system.visitor(Via::Web).await;
    let mut speaker = "nobody";
    visitor.ask("say For nobody.").await;
    for next in ["ines", "rui"] {
        let mut stream = visitor.request(Method::GET, "events").send().await.unwrap();
        read_until(&mut stream, &format!("<p>For {speaker}.")).await;
        visitor.sign_in(&valid_token(next)).await;
        visitor.say(&format!("say For {next}.")).await;
        let mut rest = String::new();
        while let Some(chunk) = stream.chunk().await.unwrap() {
            rest += &String::from_utf8_lossy(&chunk);
            assert!(!rest.contains(&format!("For {next}")), "{rest}");
        }
        assert_eq!(rest.contains("event: reset"), speaker == "ines");
        speaker = next;
    }
    system.verify().await;
}

#[tokio::test]
async fn an_anonymous_users_token_is_no_sign_in() {
    let system = start(Layout::OneProcess).await;
    for claims in [json!({"is_anonymous": true}), json!({"firebase": {"sign_in_provider": "anonymous"}})] {
        let visitor = system.visitor(Via::Web).await;
        let (status, refusal) = visitor.sign_in(&token_with(claims)).await;
        assert_eq!(status, 422);
        assert_has(text(&refusal["error"]), "anonymous");
        assert_eq!(visitor.ask("call my_orders").await, "Result: error not_signed_in");
    }
    let member = signed_in(&system, &token_with(json!({"is_anonymous": false}))).await;
    assert_eq!(member.ask("call my_orders").await, "Result: ok done");
}
