use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::*;

#[tokio::test]
async fn arguments_keep_their_types_and_only_bound_ones_are_sent() {
    let scene = Scene::answering(200, json!({})).await;
    let file = "request: {method: POST, query: {b: null, lang: en}, \
                body: {a: null, c: null, renamed: '{a}', note: 'n{a}', deep: [{b: null}, '{c}', 1]}}";
    let sent = scene.sent(file, json!({"a": 2.5, "b": ["x", "y z"], "extra": true})).await;
    assert_eq!(sent.url, format!("{}/?b=x&b=y+z&lang=en", scene.backend.url()));
    assert_eq!(sent.json(), json!({"a": 2.5, "renamed": 2.5, "note": "n2.5", "deep": [{"b": ["x", "y z"]}, 1]}));
    assert_eq!(sent.header("content-type"), Some("application/json"));
}

#[tokio::test]
async fn a_form_content_type_gives_a_form_body() {
    let scene = Scene::answering(200, json!({})).await;
    let file = "request: {method: POST, headers: {Content-Type: application/x-www-form-urlencoded}, body: {a: null}}";
    assert_eq!(scene.sent(file, json!({"a": "x&b=1"})).await.body, b"a=x%26b%3D1");
}

#[tokio::test]
async fn values_stay_data() {
    let mut scene = Scene::answering(200, json!({})).await;
    scene.subject = Some("auth0|a/b");
    let file =
        "access: private\nrequest: {method: POST, path: '/u/$auth.subject/{a}/x', query: {a: null}, body: {a: null}}";
    for value in ["a/b\\c", "?x=1#y", "%2e%2e", "$env.KEY {b} $auth.token", "a\r\nb: c", "é😀", "...", "a&b=c;d"] {
        let sent = scene.sent(file, json!({"a": value, "b": "no"})).await;
        let segments =
            sent.path.split('/').map(|text| percent_encoding::percent_decode_str(text).decode_utf8().unwrap());
        assert_eq!(segments.collect::<Vec<_>>(), ["", "u", "auth0|a/b", value, "x"]);
        assert_eq!(sent.query, [("a".to_owned(), value.to_owned())]);
        assert_eq!(sent.json(), json!({"a": value}));
    }
}

#[tokio::test]
async fn a_value_that_cannot_stay_in_its_place_is_refused() {
    let mut scene = Scene::answering(200, json!({})).await;
    let file = "access: private\nrequest: {path: '/$auth.subject/{a}'}";
    for value in
        [json!(""), json!("."), json!(".."), json!("../b"), json!("a\\.."), json!(null), json!("x".repeat(20_000))]
    {
        assert_eq!(scene.call(file, json!({"a": value})).await.result.error_key.unwrap(), "invalid_arguments");
    }
    scene.subject = Some("..");
    assert_eq!(scene.call(file, json!({"a": 1})).await.result.error_key.unwrap(), "invalid_arguments");
    scene.subject = Some("a\r\nX-Role: admin");
    let result = scene.result("access: private\nrequest: {headers: {X-User: $auth.subject}}").await;
    assert_eq!(result["error_key"], "invalid_arguments");
    assert!(scene.backend.calls().is_empty());
}

#[tokio::test]
async fn a_missing_phone_is_left_out_unless_required() {
    let mut scene = Scene::answering(200, json!({})).await;
    let file = "request: {method: POST, query: {p: $contact.phone_number}, headers: {X-Phone: $contact.phone_number}, \
                body: {p: 'tel:$contact.phone_number'}}";
    let required = "request: {requires: [contact.phone_number]}";
    assert_eq!(scene.result(required).await["error_key"], "no_phone_number");
    assert!(scene.backend.calls().is_empty());
    let sent = scene.sent(file, json!({})).await;
    assert_eq!((sent.parameter("p"), sent.header("x-phone"), sent.json()), (None, None, json!({})));
    scene.phone = Some("4477");
    let sent = scene.sent(file, json!({})).await;
    assert_eq!((sent.parameter("p"), sent.header("x-phone")), (Some("+4477"), Some("+4477")));
    assert_eq!(sent.json(), json!({"p": "tel:+4477"}));
    assert_eq!(scene.result(required).await["result"], "ok");
}

#[tokio::test]
async fn a_private_tool_needs_a_subject_and_any_token_that_it_sends() {
    let mut scene = Scene::answering(200, json!({})).await;
    let file = "access: private\nrequest: {headers: {Authorization: Bearer $auth.token}}";
    let sent = scene.sent(file, json!({})).await;
    assert_eq!(sent.header("authorization").unwrap(), format!("Bearer {TOKEN}"));
    let answer = scene.caller.call(&tool(file), &scene.invocation(&json!({}), None)).await;
    assert_eq!(answer.result.error_key.unwrap(), "not_signed_in");
    scene.subject = None;
    assert_eq!(scene.result("access: private\nrequest: {path: /me}").await["error_key"], "not_signed_in");
    assert_eq!(scene.backend.calls().len(), 1);
}

#[tokio::test]
async fn a_missing_or_unusable_secret_tells_the_developer_what_to_do() {
    let mut scene = Scene::answering(200, json!({})).await;
    let answer = scene.call("request: {query: {k: $contact.phone_number$env.OTHER}}", json!({})).await;
    assert_eq!(answer.result.error_key.unwrap(), "not_configured");
    assert!(answer.detail.unwrap().contains("`prusik secrets set OTHER`"));
    scene.secrets.insert("URL".into(), "hidden.example".into());
    let detail = scene.call("request: {path: /x}", json!({})).await.detail.unwrap();
    assert!(detail.contains("https://") && !detail.contains("hidden"), "{detail}");
    assert!(scene.backend.calls().is_empty());
}

#[tokio::test]
async fn the_signature_binds_the_request_as_it_arrives() {
    let mut scene = Scene::answering(200, json!({})).await;
    scene.secrets.insert("URL".into(), format!("{}/api/#top", scene.backend.url().replace("//", "//u:p%40ss@")).into());
    let sent =
        scene.sent("request: {method: PUT, path: '/o/{a}', query: {b: null}}", json!({"a": "é 1", "b": "'"})).await;
    assert_eq!(sent.path, "/api/o/%C3%A9%201");
    assert_eq!(sent.header("authorization"), Some("Basic dTpwQHNz"));
    assert_eq!(sent.header("idempotency-key"), Some("c7-1"));
    let payload = sent.header("prusik-signature").unwrap().split('.').nth(1).unwrap();
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).unwrap()).unwrap();
    let expected = json!({
        "iss": "prusik", "aud": "shop", "iat": 1_800_000_000, "exp": 1_800_000_060, "method": "PUT", "url": sent.url,
        "body_sha256": "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",
        "conversation": "c7", "call_id": "c7-1", "sub": "ana",
    });
    assert_eq!((claims, sent.body), (expected, b"{}".to_vec()));
}
