use std::sync::atomic::{AtomicUsize, Ordering};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prusik_conversation::ResultKind;
use prusik_stand_ins::gate::Gate;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::*;
use crate::mask::Mask;
use crate::{ANSWER_BYTES_MAX, RESULT_BYTES_MAX};

const READ: &str = "request: {path: /x}\nrespond: {data: {all: $}}";
const WRITE: &str = "request: {method: POST, path: /x}\nrespond: {data: {all: $}}";

#[tokio::test]
async fn the_model_sees_only_what_is_mapped() {
    let scene = Scene::answering(200, json!({"cost": 3, "items": [{"id": 7}], "none": []})).await;
    assert_eq!(scene.result("request: {path: /x}").await, json!({"result": "ok"}));
    let message = "message: {when_empty: Nothing., default: '{{count}} found.'}";
    for (paths, data, expected) in [
        ("n: '$.items[0].id', ids: '$.items[*].id'", json!({"n": 7, "ids": [7]}), "1 found."),
        ("none: $.none, items: $.items", json!({"none": [], "items": [{"id": 7}]}), "Nothing."),
        ("ids: '$.items[?@.id > 7]'", json!({"ids": []}), "Nothing."),
        ("ids: $..id, cost: \"$['cost']\"", json!({"ids": [7], "cost": 3}), "1 found."),
        ("gone: $.gone", json!({"gone": null}), "0 found."),
    ] {
        let result = scene.result(&format!("request: {{path: /x}}\nrespond: {{data: {{{paths}}}, {message}}}")).await;
        assert_eq!(result, json!({"result": "ok", "message": expected, "data": data}));
    }
}

#[tokio::test]
async fn the_developer_is_told_when_no_path_matches() {
    let scene = Scene::answering(200, json!({"status": "sent", "note": null, "items": []})).await;
    for (paths, told) in
        [("a: $.state", true), ("a: $.state, b: $.status", false), ("a: $.note", false), ("a: '$.items[*]'", false)]
    {
        let answer = scene.call(&format!("request: {{path: /x}}\nrespond: {{data: {{{paths}}}}}"), json!({})).await;
        assert_eq!(answer.detail.is_some_and(|detail| detail.contains("respond.data")), told, "{paths}");
    }
}

#[tokio::test]
async fn a_status_outside_2xx_is_an_error_with_a_short_quote() {
    let scene = Scene::answering(409, json!({"error": "Just taken.", "internal": "row 4"})).await;
    assert_eq!(scene.result(READ).await, json!({"result": "error", "error_key": "conflict", "message": "Just taken."}));
    let scene = Scene::answering(500, json!({"message": format!("{}{KEY}", "é".repeat(295))})).await;
    assert_eq!(scene.result(READ).await["message"], format!("{}[secr…", "é".repeat(295)));
    let scene = Scene::new(|_| Respond::raw(307, "<html>").header("location", "/elsewhere")).await;
    assert_eq!(scene.result(READ).await["error_key"], "redirected");
    assert_eq!(scene.backend.calls().len(), 1);
}

#[tokio::test]
async fn an_unusable_body_fails_a_read_but_never_a_write() {
    let text = |bytes| json!("x".repeat(bytes)).to_string();
    for (body, key) in [
        ("<html>".to_owned(), "unreadable"),
        ("[".repeat(100_000), "unreadable"),
        (text(RESULT_BYTES_MAX), "too_large"),
        (text(ANSWER_BYTES_MAX), "too_large"),
    ] {
        let scene = Scene::new(move |_| Respond::raw(200, body.clone())).await;
        assert_eq!(scene.result(READ).await["error_key"], key);
        let write = scene.call(WRITE, json!({})).await;
        assert_eq!((write.result.result, write.unknown), (ResultKind::Ok, false));
        assert!(write.result.message.unwrap().contains("was done") && write.detail.is_some());
    }
    assert_eq!(Scene::new(|_| Respond::raw(204, "")).await.result(READ).await["result"], "ok");
}

#[tokio::test]
async fn a_read_is_retried_and_a_write_is_not() {
    let count = AtomicUsize::new(0);
    let scene =
        Scene::new(move |_| Respond::json(if count.fetch_add(1, Ordering::SeqCst) < 3 { 503 } else { 200 }, json!(1)))
            .await;
    assert_eq!(scene.result(WRITE).await["error_key"], "outcome_unknown");
    assert_eq!(scene.backend.calls().len(), 1);
    assert_eq!(scene.result(READ).await["result"], "ok");
    assert_eq!(scene.backend.calls().len(), 4);
}

#[tokio::test]
async fn only_a_status_that_refuses_a_write_shows_that_it_did_not_run() {
    let scene = Scene::new(|call| Respond::json(call.path[1..].parse().unwrap(), json!({"error": "No."}))).await;
    let refusing = [301, 307, 308, 400, 401, 403, 404, 405, 409, 410, 413, 422, 429, 499, 501];
    let doubtful = [300, 302, 303, 304, 305, 408, 500, 502, 503, 504, 505, 507, 520, 522, 524, 599, 999];
    for status in refusing.into_iter().chain(doubtful) {
        let write = scene.call(&format!("request: {{method: POST, path: /{status}}}"), json!({})).await;
        assert_eq!((write.unknown, write.status), (doubtful.contains(&status), Some(status)));
        assert!(!write.unknown || write.detail.unwrap().contains(&status.to_string()));
    }
    assert_eq!(scene.backend.calls().len(), refusing.len() + doubtful.len());
    let read = scene.call("effect: read\nrequest: {method: POST, path: /500}", json!({})).await;
    assert_eq!((read.unknown, read.result.message.as_deref()), (false, Some("No.")));
}

#[tokio::test]
async fn a_stored_tool_with_a_key_from_a_newer_release_is_not_called() {
    let scene = Scene::answering(200, json!({})).await;
    let manifest = "workspace: shop\nagent: {instructions: Help., tools: [it]}";
    let file = "description: A tool.\nrequest: {method: POST, base_url: $env.URL}\nquota: {day: 0}";
    let stored = Workspace::stored(Source::from_iter([("prusik.yml", manifest), ("tools/it.yml", file)])).unwrap();
    let answer = scene.caller.call(&stored.tools[0], &scene.invocation(&json!({}), None)).await;
    assert_eq!((answer.result.error_key.as_deref(), scene.backend.calls().len()), (Some("not_configured"), 0));
}

#[tokio::test]
async fn with_no_status_an_outcome_is_unknown_only_if_the_request_left() {
    let mut scene = Scene::new(|_| Respond::json(200, json!({})).after(Gate::new())).await;
    let answer = scene.call("request: {method: POST, timeout: 0.2}", json!({})).await;
    assert_eq!((answer.unknown, answer.result.error_key.as_deref()), (true, Some("timeout")));

    // Bound but not listening, so the port is ours and refuses.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    scene.secrets.insert("URL".into(), format!("http://{}", socket.local_addr().unwrap()).into());
    let answer = scene.call(WRITE, json!({})).await;
    assert_eq!((answer.unknown, answer.result.error_key.as_deref()), (false, Some("unreachable")));
    assert!(!format!("{answer:?}").contains("127.0.0.1"));

    for (sent, unknown, kind) in
        [("", true, ResultKind::Error), ("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{", false, ResultKind::Ok)]
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        scene.secrets.insert("URL".into(), format!("http://{}", listener.local_addr().unwrap()).into());
        let hang_up = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            while stream.read_u8().await.unwrap() != b'}' {}
            stream.write_all(sent.as_bytes()).await.unwrap();
        };
        let (answer, ()) = tokio::join!(scene.call(WRITE, json!({})), hang_up);
        assert_eq!((answer.unknown, answer.result.result), (unknown, kind));
    }
}

#[tokio::test]
async fn a_backend_that_repeats_the_request_reveals_no_secret() {
    let mut scene = Scene::new(|call| {
        let (signature, token) = (call.header("prusik-signature"), call.header("x-token"));
        Respond::json(200, json!({"url": call.url, "signature": signature, "token": token, KEY: 482_916, "en": 1}))
    })
    .await;
    scene.secrets.extend([("PIN".into(), "482916".into()), ("LANGUAGE".into(), "en".into())]);
    let file = "access: private\nrequest: {path: /x, query: {k: $env.KEY}, headers: {X-Token: $auth.token}}\n\
                respond: {data: {all: $}}";
    let expected = json!({"url": "[secret]/x?k=[secret]", "signature": "[secret]", "token": "[secret]", "[secret]": "[secret]", "en": 1});
    assert_eq!(scene.result(file).await["data"]["all"], expected);
}

#[tokio::test]
async fn a_secret_is_masked_under_two_layers_of_escapes() {
    let scene = Scene::answering(200, json!({})).await;
    let mask = Mask::new(&tool(READ).http().unwrap().request, &scene.invocation(&json!({}), None), vec!["".into()]);
    let escapes: [fn(&str) -> String; 5] = [
        str::to_owned,
        |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string(),
        |text| text.replace('%', "%25").replace('&', "%26").replace('/', "%2f").replace(' ', "+"),
        |text| text.replace('\\', "\\\\").replace('"', "\\\"").replace('/', "\\/"),
        |text| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    ];
    for (inner, outer) in escapes.iter().flat_map(|inner| escapes.iter().map(move |outer| (inner, outer))) {
        let text = format!("5% é\\ {0}, {0} %", outer(&inner(KEY)));
        assert_eq!(mask.text(&text), "5% é\\ [secret], [secret] %", "{text}");
    }
}

#[tokio::test]
async fn only_a_public_base_address_is_left_readable() {
    let mut scene = Scene::answering(200, json!({})).await;
    for (name, secret, text, expected) in [
        ("URL", "https://shop.example", "https://shop.example/o/1", "https://shop.example/o/1"),
        (
            "URL",
            "https://shop.example/t0k",
            "https://shop.example/o https://shop.example/t0k",
            "https://shop.example/o [secret]",
        ),
        ("URL", "https://me:hunter2@shop.example", "hunter2 bWU6aHVudGVyMg==", "[secret] [secret]"),
        ("URL", "https://shop.internal", "https://shop.internal/o", "[secret]/o"),
        ("KEY", "https://other.example", "https://other.example/o", "[secret]/o"),
        ("KEY", "Bearer abcd1", "bad key abcd1", "bad key [secret]"),
    ] {
        scene.secrets.insert(name.into(), secret.into());
        assert_eq!(
            Mask::new(&tool(READ).http().unwrap().request, &scene.invocation(&json!({}), None), vec!["".into()])
                .text(text),
            expected
        );
    }
}

#[tokio::test]
async fn a_read_is_given_up_after_three_tries() {
    let scene = Scene::answering(503, json!({})).await;
    assert_eq!(scene.result(READ).await["error_key"], "backend_error");
    assert_eq!(scene.backend.calls().len(), 3);
}

#[tokio::test]
async fn a_body_past_a_mebibyte_is_too_large_however_little_is_mapped() {
    for (bytes, key) in [(1024 * 1024, json!(null)), (1024 * 1024 + 1, json!("too_large"))] {
        let scene = Scene::new(move |_| Respond::raw(200, format!("1{}", " ".repeat(bytes - 1)))).await;
        assert_eq!(scene.result(READ).await["error_key"], key);
    }
}
