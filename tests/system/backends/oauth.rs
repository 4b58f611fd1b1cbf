//! OAuth client credentials, and what `doctor` and `explain` say of a backend.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use prusik_stand_ins::backend::{Received, Respond};
use serde_json::json;

use super::servers::call;
use crate::support::{Layout, Setup, System, Via, assert_has, shop};

const OAUTH: &str =
    "oauth: {token_url: $env.BACKEND_URL/token, client_id: tern, client_secret: $env.SHOP_KEY, scope: orders}";

/// It takes credentials only in the form, and only its latest token. Adding to the count revokes that.
fn guarded(expires_in: &'static str) -> (Setup, Arc<AtomicU32>) {
    let count = Arc::new(AtomicU32::new(0));
    let issued = count.clone();
    let backend = move |call: &Received| match &*call.path {
        "/token" if !String::from_utf8_lossy(&call.body).contains(&format!("client_secret={}", shop::KEY)) => {
            Respond::json(
                401,
                json!({"error": "invalid_client", "error_description": String::from_utf8_lossy(&call.body)}),
            )
        }
        "/token" => Respond::json(
            200,
            json!({"access_token": format!("token-{}", issued.fetch_add(1, SeqCst) + 1), "expires_in": expires_in}),
        ),
        _ if call.header("authorization") != Some(&format!("Bearer token-{}", issued.load(SeqCst))) => {
            Respond::raw(401, "")
        }
        _ => Respond::json(200, json!({"status": call.header("authorization")})),
    };
    let setup =
        Setup::shop(Layout::OneProcess).edit("prusik.yml", "headers: {Authorization: Bearer $env.SHOP_KEY}", OAUTH);
    (setup.backend(backend), count)
}

fn posts(system: &System, path: &str) -> usize {
    system.backend.calls().iter().filter(|call| call.method == "POST" && call.path == path).count()
}

#[tokio::test]
async fn many_calls_share_one_token_which_is_masked_and_renewed_once_after_a_401() {
    let (setup, count) = guarded("3600");
    let system = setup.start().await;
    let visitors = futures::future::join_all((0..12).map(|_| system.visitor(Via::Web))).await;
    let replies = futures::future::join_all(visitors.iter().map(|visitor| visitor.ask(shop::FIND))).await;
    assert!(replies.iter().all(|reply| reply == "Result: ok Bearer [secret]"), "{replies:?}");
    assert_eq!((count.load(SeqCst), posts(&system, "/token")), (1, 2));

    count.fetch_add(1, SeqCst);
    assert_eq!(call(&visitors[0], "cancel_order", json!({"order": "T-100"})).await["result"]["result"], "ok");
    assert_eq!((posts(&system, "/token"), posts(&system, "/cancellations")), (3, 2));
    system.verify().await;
}

#[tokio::test]
async fn a_token_is_renewed_before_it_is_refused() {
    let (setup, count) = guarded("1");
    let system = setup.start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.ask(shop::FIND).await;
    tokio::time::sleep(Duration::from_millis(800)).await;
    visitor.ask(shop::FIND).await;
    assert_eq!((count.load(SeqCst), system.backend.calls().len()), (2, 5));
}

#[tokio::test]
async fn a_second_401_is_the_result() {
    let token = json!({"access_token": "token-1"});
    let refusing = move |call: &Received| Respond::json(if call.path == "/token" { 200 } else { 401 }, token.clone());
    let system = guarded("1").0.backend(refusing).start().await;
    let ended = call(&system.visitor(Via::Web).await, "cancel_order", json!({"order": "T-100"})).await;
    assert_eq!((&ended["result"]["error_key"], posts(&system, "/cancellations")), (&json!("unauthorized"), 2));
}

#[tokio::test]
async fn with_no_token_nothing_runs_and_doctor_says_why() {
    let system = guarded("60").0.env("PRUSIK_SECRET_SHOP_KEY", "a mistyped+key").start().await;
    let ended = call(&system.visitor(Via::Web).await, "cancel_order", json!({"order": "T-100"})).await;
    assert_eq!((&ended["result"]["error_key"], ended.get("unknown")), (&json!("no_token"), None));
    let report = system.run(&["doctor"]).await.refused();
    assert_has(&report, "ok    backend: $env.BACKEND_URL: it is up");
    assert_has(&report, "FAIL  token endpoint: $env.BACKEND_URL/token: the token endpoint answered 401");
    assert!(!(report + &ended.to_string() + &system.logs()).contains("mistyped"));
    assert!(
        system.backend.calls().iter().all(|call| call.path == "/token" || (call.method == "GET" && call.path == "/"))
    );
}

#[tokio::test]
async fn doctor_reaches_a_backend_with_no_engine_running() {
    let system = guarded("60").0.prepare().await;
    assert_has(&system.run(&["doctor"]).await.out, "ok    token endpoint: ");
    let system = Setup::shop(Layout::OneProcess).backend(|_| Respond::raw(502, "")).prepare().await;
    assert_has(&system.run(&["doctor"]).await.refused(), "FAIL  backend: ");
}

#[tokio::test]
async fn explain_shows_a_failed_calls_method_and_url_without_secrets() {
    let setup = Setup::shop(Layout::OneProcess).edit(
        "tools/find_order.yml",
        "{email: null}",
        "{email: null, key: $env.SHOP_KEY, pin: $env.PIN}",
    );
    let system = setup.env("PRUSIK_SECRET_PIN", "77").start().await;
    let visitor = system.visitor(Via::Web).await;
    call(&visitor, "find_order", json!({"order": "T 9", "email": "a@b.example"})).await;
    let said = system.run(&["explain", &visitor.conversation().await]).await.ok();
    assert_has(&said, "GET $env.BACKEND_URL/orders/T%209?email=a%40b.example&key=[secret]&pin=[secret] answered 404");
}
