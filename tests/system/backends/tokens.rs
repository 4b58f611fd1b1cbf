//! API tokens for backends.

use serde_json::json;

use crate::support::{Layout, Setup, Via, answer, assert_has, http, text};

on_both_buses!(a_send_token_writes_under_its_name_until_it_is_revoked);

async fn a_send_token_writes_under_its_name_until_it_is_revoked(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    let (id, made) =
        (visitor.conversation().await, system.json(&["tokens", "add", "payments", "--scope", "send"]).await);
    let reader = system.run(&["tokens", "add", "reports", "--scope", "read"]).await.ok();
    assert_has(&system.run(&["tokens", "add", "Payments", "--scope", "read"]).await.refused(), "has that name");
    system.restart("console").await;

    let (token, api) = (text(&made["token"]), format!("{}/api/v1", system.url("console")));
    let send = async |token: &str| {
        let request = http().post(format!("{api}/messages")).bearer_auth(token).header("Prusik-Actor", "marit");
        answer(request.json(&json!({"to": {"conversation": id}, "text": "The payment arrived."}))).await.0
    };
    let read = async |token: &str| answer(http().get(format!("{api}/conversations/{id}")).bearer_auth(token)).await.0;
    assert_eq!(
        [send(token).await, read(token).await, send(reader.trim()).await, read(reader.trim()).await],
        [200, 403, 403, 200]
    );
    assert_eq!(send(&format!("{token}0")).await, 401);
    assert_eq!(visitor.hear().await.text, "The payment arrived.");
    assert_has(
        &system.get(&format!("/conversations/{id}/recording")).await.to_string(),
        r#""by":{"name":"payments","via":"token"}"#,
    );

    let listed = system.json(&["tokens", "list"]).await;
    assert_eq!(
        (&listed[0]["name"], &listed[0]["scope"], listed[0].get("hash")),
        (&json!("payments"), &json!("send"), None)
    );
    assert!(!(listed.to_string() + &system.logs()).contains(token));
    system.run(&["tokens", "rm", "payments"]).await.ok();
    assert_eq!(send(token).await, 401);
    system.verify().await;
}
