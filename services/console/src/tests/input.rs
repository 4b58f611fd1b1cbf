//! Bad input is refused before the orchestrator is asked, with its cause.

use super::*;
use crate::intake::BODY_BYTES_MAX;

#[tokio::test]
async fn bad_input_names_its_cause() {
    let console = Fixture::start().await;
    let to = json!({"channel": "whatsapp", "phone": "+44 (0)7700 900123"});
    let long_search = format!("GET explain?text={}", "a".repeat(1001));
    for (line, body, expected, cause) in [
        ("GET conversations/nope", json!({}), 404, "no conversation nope"),
        ("GET conversations/%FF", json!({}), 400, "path"),
        ("GET conversations?channel=fax", json!({}), 400, "whatsapp"),
        ("GET conversations?blokced", json!({}), 400, "blocked"),
        ("GET conversations?blocked=maybe", json!({}), 400, "true"),
        ("GET conversations?limit=0", json!({}), 400, "limit"),
        ("GET conversations?after=3", json!({}), 400, "next"),
        (&long_search, json!({}), 400, "1000 characters"),
        ("PUT conversations", json!({}), 405, "method"),
        ("POST approvals/nope/approve", json!({}), 404, "no approval"),
        ("POST messages", json!({"to": to, "text": "Hi"}), 503, "orchestrator"),
        ("POST messages", json!({"to": to}), 400, "exactly one"),
        ("POST messages", json!({"to": to, "text": "Hi", "prompt": "Hi"}), 400, "exactly one"),
        ("POST messages", json!({"to": to, "text": " "}), 400, "characters"),
        ("POST messages", json!({"to": to, "text": "Hi", "at": "2031-05-04 09:30"}), 400, "`at`"),
        ("POST messages", json!({"to": {"channel": "web", "user_id": "1"}, "text": "Hi"}), 400, "`to`"),
        (
            "POST messages",
            json!({"to": {"channel": "whatsapp", "phone": "07700 900123"}, "text": "Hi"}),
            400,
            "country",
        ),
        ("POST messages", json!({"to": to, "text": "a".repeat(BODY_BYTES_MAX)}), 413, "bytes"),
        ("PUT secrets/a%2Fb", json!({"value": "x"}), 400, "name"),
        ("PUT secrets/KEY", json!({"value": ""}), 400, "bytes"),
        ("POST terminal/me/messages", json!({"id": "1", "text": "Hi", "phone": "447700900123"}), 409, "preview"),
        ("POST terminal/me/messages", json!({"id": "1", "text": ""}), 400, "characters"),
        ("POST staff", json!({"name": "Ana", "role": "owner", "password": PASSWORD}), 400, "supervisor"),
        ("POST staff", json!({"name": "Ana", "role": "developer", "password": "short"}), 400, "password"),
        ("POST staff", json!({"name": "A\nna", "role": "developer", "password": PASSWORD}), 400, "one line"),
    ] {
        let (got, refusal) = console.admin(line, body).await;
        assert!(got == expected && refusal["error"].as_str().unwrap().contains(cause), "{line}: {got} {refusal}");
    }
    assert_eq!(console.admin("GET conversations?blocked&error=true", json!({})).await.0, 200);
}
