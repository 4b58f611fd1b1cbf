//! Each limit at the figure in `docs/limits.md`, and one past it.

use super::*;

fn template(parameters: Vec<String>) -> (String, Value) {
    let template = json!({"name": "hello", "language": "en", "parameters": parameters});
    ("POST messages".into(), json!({"to": {"channel": "whatsapp", "user_id": "1"}, "template": template}))
}

fn message(key: String, text: String) -> (String, Value) {
    (
        "POST messages".into(),
        json!({"to": {"channel": "whatsapp", "user_id": "1"}, "text": text, "idempotency_key": key}),
    )
}

fn account(name: String, password: String) -> (String, Value) {
    ("POST staff".into(), json!({"name": name, "role": "developer", "password": password}))
}

#[tokio::test]
async fn a_value_is_taken_at_its_limit_and_refused_past_it() {
    type Request = fn(usize) -> (String, Value);
    let limits: [(usize, Request); 11] = [
        (8000, |n| ("PUT description".into(), json!({"text": "é".repeat(n)}))),
        (8000, |n| message("key".into(), "é".repeat(n))),
        (512, |n| message("é".repeat(n), "Hi".into())),
        (100, |n| template(vec!["a".into(); n])),
        (1024, |n| template(vec!["é".repeat(n)])),
        (128, |n| (format!("PUT secrets/{}", "A".repeat(n)), json!({"value": "a"}))),
        (32 * 1024, |n| ("PUT secrets/KEY".into(), json!({"value": "a".repeat(n)}))),
        (64, |n| account("é".repeat(n), PASSWORD.into())),
        (256, |n| account("Ana".into(), "é".repeat(n))),
        (1000, |n| (format!("GET conversations?text={}", "a".repeat(n)), json!({}))),
        (2000, |n| (format!("POST conversations/{ID}/flags"), json!({"note": "é".repeat(n)}))),
    ];
    let console = Fixture::start().await;
    for (limit, request) in limits {
        // 503 shows that it was passed on, since no orchestrator is there to take it.
        let (line, body) = request(limit);
        let (status, answer) = console.admin(&line, body).await;
        assert!(matches!(status, 200 | 503), "{line:.40} at {limit}: {answer}");

        let (line, body) = request(limit + 1);
        let (status, refusal) = console.admin(&line, body).await;
        assert!(status == 400 && refusal.to_string().contains(&limit.to_string()), "{line:.40}: {refusal}");
    }
}

#[tokio::test]
async fn a_push_past_32_mib_is_refused() {
    let console = Fixture::start().await;
    let push = console.request("POST versions/push").bearer_auth(TOKEN).body(vec![b' '; 160 * 1024 * 1024 + 1]);
    let (status, refusal) = answer(push).await;
    assert!(status == 413 && refusal.to_string().contains("160 MiB"), "{refusal}");
}

#[tokio::test]
async fn a_field_that_a_template_does_not_have_is_refused_by_name() {
    let console = Fixture::start().await;
    for field in ["components", "params", "variables"] {
        let (line, mut body) = template(Vec::new());
        body["template"][field] = json!(["Friday"]);
        let (status, refusal) = console.admin(&line, body).await;
        assert!(status == 400 && refusal.to_string().contains(field), "{refusal}");
    }
}
