//! What real backends send, and what they must get.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::*;
use crate::ANSWER_BYTES_MAX;
use crate::mask::Mask;

const READ: &str = "request: {path: /x}\nrespond: {data: {all: $}}";
const LONG: &str = "1234567890123456789012";

async fn answered(respond: Respond, file: &str) -> Value {
    Scene::new(move |_| respond.clone()).await.result(file).await
}

#[tokio::test]
async fn a_body_is_decoded_as_its_headers_and_its_mark_say() {
    let text = r#"{"message": "São João"}"#;
    let latin_1: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let utf_16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, kind) in [
        (latin_1.clone(), "application/json; charset=ISO-8859-1"),
        (latin_1, "text/html;Charset=\"windows-1252\""),
        (format!("\u{feff}{text}").into_bytes(), "application/json"),
        (utf_16, "application/json"),
        (text.into(), "application/json; charset=utf8mb4"),
    ] {
        for coding in [|plain| plain, Respond::gzipped, Respond::deflated] {
            let respond = |status| coding(Respond::raw(status, bytes.clone()).header("content-type", kind));
            assert_eq!(answered(respond(200), READ).await["data"]["all"]["message"], "São João", "{kind}");
            assert_eq!(answered(respond(409), READ).await["message"], "São João", "{kind}");
        }
    }
}

#[tokio::test]
async fn a_compressed_body_is_bounded_once_unpacked() {
    let large = Respond::raw(200, format!("1{}", " ".repeat(ANSWER_BYTES_MAX))).gzipped();
    assert_eq!(answered(large, READ).await["error_key"], "too_large");
    let broken = Respond::raw(200, "{}").header("content-encoding", "gzip");
    assert_eq!(answered(broken, READ).await["error_key"], "unreadable");
    assert_eq!(answered(Respond::raw(204, "").header("content-encoding", "gzip"), READ).await["result"], "ok");
}

#[tokio::test]
async fn the_model_gets_every_digit_and_filters_still_compare_numbers() {
    let body = format!(r#"{{"a/b": {LONG}, "items": [{{"price": 10.123456789012345678901}}, {{"price": 9.5}}]}}"#);
    let file =
        "request: {path: /x}\nrespond: {data: {id: \"$['a/b']\", dear: '$.items[?@.price > 10].price', all: $..price}}";
    let expected = json!({"id": LONG, "dear": ["10.123456789012345678901"], "all": ["10.123456789012345678901", 9.5]});
    assert_eq!(answered(Respond::raw(200, body), file).await["data"], expected);
}

#[tokio::test]
async fn the_backend_gets_a_long_number_with_the_type_that_the_schema_names() {
    let manifest = "workspace: shop\nagent: {instructions: Help., tools: [it]}";
    let file = "description: A tool.\n\
        parameters: {properties: {n: {type: integer}, s: {type: string}, list: {items: {type: number}}}}\n\
        request: {method: POST, base_url: $env.URL, path: '/{n}', query: {n: null}, \
        body: {n: null, s: null, in: {list: null, text: 'no. {n}'}}}";
    let workspace = Workspace::load(Source::from_iter([("prusik.yml", manifest), ("tools/it.yml", file)])).unwrap();
    let scene = Scene::answering(200, json!({})).await;
    let arguments = json!({"n": LONG, "s": LONG, "list": [1.5, "0.12345678901234567890123"]});
    assert_eq!(workspace.tools[0].check_arguments(&arguments), Ok(()));
    scene.caller.call(&workspace.tools[0], &scene.invocation(&arguments, None)).await;
    let sent = scene.backend.calls().pop().unwrap();
    assert!(sent.url.ends_with(&format!("/{LONG}?n={LONG}")), "{}", sent.url);
    let expected =
        format!(r#"{{"n":{LONG},"s":"{LONG}","in":{{"list":[1.5,0.12345678901234567890123],"text":"no. {LONG}"}}}}"#);
    assert_eq!(String::from_utf8(sent.body).unwrap(), expected);
}

#[tokio::test]
async fn the_reason_for_a_failure_is_found_where_frameworks_put_it() {
    let invalid = |name, problem| json!({"type": "missing", "loc": ["body", name], "msg": problem, "input": "private"});
    for (body, expected) in [
        (json!({"detail": "No such order."}), "No such order."),
        (
            json!({"detail": [invalid("day", "Required"), invalid("n", "Too big")]}),
            "body.day: Required; body.n: Too big",
        ),
        (json!({"detail": {"message": "Full.", "trace": "row 4"}}), "Full."),
        (
            json!({"type": "/probs/credit", "title": "No credit", "detail": "You have 30.", "status": 422}),
            "No credit: You have 30.",
        ),
        (json!({"title": "Invalid", "errors": [{"detail": "Too low", "pointer": "#/age"}]}), "Invalid: #/age: Too low"),
        (json!({"error": {"message": "Declined.", "code": 7}}), "Declined."),
        (
            json!({"error": "Bad Request", "message": ["a is empty", "b is empty"]}),
            "Bad Request: a is empty; b is empty",
        ),
        (json!({"detail": format!("Bad key {KEY}")}), "Bad key [secret]"),
        (json!({"error": true, "stack": "row 4"}), "The backend answered 422 Unprocessable Entity."),
    ] {
        assert_eq!(answered(Respond::json(422, body), READ).await["message"], expected);
    }
}

#[tokio::test]
async fn respond_error_says_where_the_reason_is() {
    let body =
        json!({"message": "Failed.", "fault": {"why": KEY, "all": [{"t": "A"}, {"t": "B"}], "code": 7, "none": []}});
    for (path, expected) in [
        ("$.fault.why", "[secret]"),
        ("$.fault.all[*].t", "A; B"),
        ("$.fault.all[0]", r#"{"t":"A"}"#),
        ("$.fault.code", "7"),
        ("$.fault.none", "Failed."),
        ("$.gone", "Failed."),
    ] {
        let file = format!("request: {{path: /x}}\nrespond: {{error: '{path}'}}");
        assert_eq!(answered(Respond::json(400, body.clone()), &file).await["message"], expected);
    }
}

#[tokio::test]
async fn a_secret_is_masked_in_every_common_encoding_at_any_alignment() {
    let scene = Scene::answering(200, json!({})).await;
    let mask = Mask::new(&tool(READ).http().unwrap().request, &scene.invocation(&json!({}), None), vec!["".into()]);
    let base64 = |text: &str| BASE64_STANDARD.encode(text);
    let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    for (before, after) in (0..3).flat_map(|before| (0..3).map(move |after| ("u".repeat(before), "?".repeat(after)))) {
        let plain = format!("{before}:{KEY}{after}");
        for encoded in [
            base64(&plain),
            BASE64_URL_SAFE_NO_PAD.encode(&plain),
            BASE64_STANDARD.encode(plain.chars().map(|c| c as u8).collect::<Vec<_>>()),
            format!("key_{before}{}", base64(&plain)),
            format!("{}\r\n{}", &base64(&plain)[..8], &base64(&plain)[8..]),
            base64(&base64(&plain)),
            base64(&json!({"key": plain}).to_string()),
            percent(&base64(&percent(&plain))),
            hex::encode(&plain),
            format!("a{}", hex::encode_upper(&plain)),
        ] {
            assert_eq!(mask.text(&format!("Basic {encoded}, é")), "Basic [secret], é", "{encoded}");
        }
    }
    let html = KEY.replace('&', "&amp;").replace('"', "&quot;").replace('/', "&#x2F;").replace('é', "&#233;");
    assert_eq!(mask.text(&format!("R&D; {html} &#;")), "R&D; [secret] &#;");
    let honest = format!("{} {} https://shop.example/a-b_c", base64("ana:another key"), hex::encode("an order"));
    assert_eq!(mask.text(&honest), honest);
}

#[tokio::test]
async fn ready_made_basic_credentials_are_masked_when_decoded() {
    let mut scene = Scene::answering(200, json!({})).await;
    for (pair, expected) in [("shop:hunter2", "shop:[secret]"), ("hunter2:X", "[secret]:X")] {
        scene.secrets.insert("KEY".into(), format!("Basic {}", BASE64_STANDARD.encode(pair)).into());
        assert_eq!(
            Mask::new(&tool(READ).http().unwrap().request, &scene.invocation(&json!({}), None), vec!["".into()])
                .text(pair),
            expected
        );
    }
}
