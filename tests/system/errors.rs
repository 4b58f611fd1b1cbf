//! Every HTTP error has a sentence, a code and a request id, whichever service gives it.

use std::collections::BTreeSet;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Layout, Setup, assert_has, http, items, text};

/// The status, the code and the request id.
async fn refusal(request: RequestBuilder) -> (u16, String, String) {
    let response = request.send().await.unwrap();
    let (status, ids) = (response.status().as_u16(), response.headers().get_all("x-request-id"));
    let ids: Vec<String> = ids.iter().map(|id| id.to_str().unwrap().into()).collect();
    let body: Value = response.json().await.unwrap();
    assert!(!text(&body["error"]).is_empty());
    assert_eq!(ids, [text(&body["request_id"])]);
    (status, text(&body["code"]).into(), text(&body["request_id"]).into())
}

#[tokio::test]
async fn every_service_refuses_in_one_form() {
    let setup = ["APP_SECRET", "VERIFY_TOKEN", "TOKEN", "ACCOUNT_ID", "API_URL", "RATE"]
        .iter()
        .fold(Setup::shop(Layout::OneProcess), |setup, name| setup.env(&format!("PRUSIK_INSTAGRAM_{name}"), ""));
    let system = setup.start().await;
    let ask = |method, path: &str| http().request(method, format!("{}{path}", system.url("web")));
    let requests = [
        (ask(Method::GET, "/nowhere"), 404, "not_found"),
        (ask(Method::POST, "/healthz"), 405, "wrong_method"),
        (ask(Method::POST, "/widget.js"), 405, "wrong_method"),
        (ask(Method::PUT, "/webhooks/whatsapp"), 405, "wrong_method"),
        (ask(Method::GET, "/webhooks/whatsapp"), 403, "forbidden"),
        (ask(Method::POST, "/webhooks/whatsapp").body("{}"), 401, "unauthorized"),
        (ask(Method::POST, "/webhooks/instagram").body("{}"), 404, "not_found"),
        (ask(Method::GET, "/api/v1/chat/messages"), 401, "unauthorized"),
        (ask(Method::GET, "/api/v1/chat/visitors"), 405, "wrong_method"),
        (ask(Method::POST, "/api/v1/chat/visitors").header("origin", "https://other.example"), 403, "forbidden"),
        (ask(Method::POST, "/api/v1/sign-in").body("{"), 400, "bad_request"),
        (ask(Method::GET, "/api/v1/conversations"), 401, "unauthorized"),
        (ask(Method::GET, "/inbox/assets/none.js"), 404, "not_found"),
        (system.api(Method::PUT, "/conversations"), 405, "wrong_method"),
        (system.api(Method::GET, "/conversations?colour=red"), 400, "bad_request"),
        (system.api(Method::GET, "/contacts/%FF"), 400, "bad_request"),
        (system.api(Method::POST, "/versions/rollback").json(&json!({})), 409, "conflict"),
    ];
    let mut ids = BTreeSet::new();
    for (request, status, code) in requests {
        let line = format!("{request:?}");
        let (got_status, got_code, id) = refusal(request).await;
        assert_eq!((got_status, got_code.as_str()), (status, code), "{line}");
        assert!(ids.insert(id), "{line}");
    }
}

#[tokio::test]
async fn a_failure_is_logged_with_its_cause_under_the_id_that_the_caller_gets() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    system.terminate("orchestrator").await;
    let chat = http().get(format!("{}/api/v1/chat/messages", system.url("web"))).bearer_auth("a".repeat(64));
    let (console, web, command) =
        tokio::join!(refusal(system.api(Method::GET, "/staff")), refusal(chat), system.run(&["--json", "status"]));
    let printed: Value = serde_json::from_str(&command.out).unwrap();
    assert_eq!((console.0, console.1.as_str(), text(&printed["code"])), (503, "no_service", "no_service"));
    // The public is not told how the engine is deployed.
    assert_eq!((web.0, web.1.as_str()), (503, "unavailable"));
    assert_has(&command.err, text(&printed["request_id"]));
    let logs = system.logs();
    for id in [&console.2, &web.2, text(&printed["request_id"])] {
        assert_has(logs.lines().find(|line| line.contains(id)).unwrap(), "orchestrator service is not running");
    }
}

#[test]
fn the_manual_lists_every_code_of_the_openapi_document() {
    let document = prusik_console::openapi(prusik_web::openapi_paths());
    let described: BTreeSet<&str> =
        items(&document["components"]["schemas"]["ErrorCode"]["enum"]).iter().map(text).collect();
    let (_, section) = include_str!("../../docs/api.md").split_once("\n## Errors\n").unwrap();
    let rows = section.split("\n## ").next().unwrap().lines().filter_map(|line| line.strip_prefix("| `"));
    assert_eq!(rows.filter_map(|row| row.split('`').next()).collect::<BTreeSet<_>>(), described);
}
