//! A status that can follow a write that ran is never called a failure.

use std::sync::atomic::{AtomicBool, Ordering};

use prusik_stand_ins::backend::Respond;
use serde_json::{Value, json};

use crate::support::{Layout, Setup, System, Via, assert_has};

/// Approves a cancellation, and gives the call's recorded answer with all that the visitor was told.
async fn cancel(system: &System, order: u16) -> (Value, String) {
    let visitor = system.visitor(Via::Web).await;
    visitor.say(&format!("call cancel_order {}", json!({"order": order.to_string()}))).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    let answer = visitor.wait_for(1, "call_finished").await[0]["answer"].take();
    (answer, visitor.rest().await.concat())
}

#[tokio::test]
async fn a_proxys_error_or_a_redirect_leaves_the_outcome_unknown() {
    let setup = Setup::shop(Layout::OneProcess);
    let status_of = |body: Value| body["order"].as_str().unwrap().parse().unwrap();
    let system = setup.backend(move |call| Respond::raw(status_of(call.json()), "<html>")).start().await;
    for status in [502, 504, 524, 500, 408, 303] {
        let (answer, told) = cancel(&system, status).await;
        assert_eq!(answer["unknown"], true, "{answer}");
        assert_has(&told, "can't tell whether");
    }
    for status in [422, 501, 308, 200] {
        assert_ne!(cancel(&system, status).await.0["unknown"], true);
    }
    assert_eq!((system.backend.calls().len(), system.logs().matches("write.unknown").count()), (10, 6));
    system.verify().await;
}

#[tokio::test]
async fn an_idempotent_write_is_asked_again_under_its_key() {
    let setup = Setup::shop(Layout::OneProcess).edit("tools/cancel_order.yml", "effect:", "idempotent: true\neffect:");
    let answered = AtomicBool::new(false);
    let status = move || if answered.swap(true, Ordering::SeqCst) { 200 } else { 504 };
    let system = setup.backend(move |_| Respond::json(status(), json!({"status": "done"}))).start().await;
    assert_eq!(cancel(&system, 7).await.0["result"]["result"], "ok");
    let calls = system.backend.calls();
    assert_eq!(calls[0].header("idempotency-key"), calls[1].header("idempotency-key"));
    system.verify().await;
}
