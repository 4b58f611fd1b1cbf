//! Walks the table of routes.

use std::collections::BTreeSet;

use super::*;
use crate::access::Role::{Agent, Developer, Supervisor};
use crate::router::Route;
use crate::routes::table;

fn line(route: &Route) -> String {
    let path: Vec<&str> = route.path.split('/').map(|part| if part.starts_with('{') { ID } else { part }).collect();
    format!("{} {}", route.method, path.join("/"))
}

#[test]
fn only_these_routes_are_open_and_supervisors_reach_no_settings() {
    let open: Vec<&str> = table().iter().filter(|route| route.role.is_none()).map(|route| route.path).collect();
    assert_eq!(
        open,
        ["/openapi.json", "/inbox", "/inbox/", "/inbox/assets/{*file}", "/api/v1/session", "/api/v1/callbacks/{token}"]
    );
    for route in table() {
        let guarded = ["/secrets", "/staff", "/terminal", "/recording", "/export", "/prompt"];
        assert!(
            route.role == Some(Developer) || !guarded.iter().any(|part| route.path.contains(part)),
            "{}",
            route.path
        );
    }
}

#[tokio::test]
async fn every_route_refuses_a_missing_or_weak_role_and_admits_its_own() {
    let console = Fixture::start().await;
    for route in table().iter().filter(|route| route.role.is_some()) {
        let line = line(route);
        assert_eq!(status(console.request(&line)).await, 401, "{line}");
        assert_eq!(status(console.request(&line).bearer_auth("another token")).await, 401, "{line}");
        assert_eq!(status(console.request(&line).header("cookie", "prusik_session=")).await, 401, "{line}");
        for (name, role) in [("agent", Agent), ("supervisor", Supervisor), ("developer", Developer)] {
            let session = console.sign_in(&console.link(name).await).await.unwrap();
            if route.method != "GET" {
                let forged = console.request(&line).header("cookie", &session.cookie);
                assert_eq!(status(forged.try_clone().unwrap()).await, 403, "{line}");
                assert_eq!(status(forged.header("prusik-csrf", "guess")).await, 403, "{line}");
            }
            let got = status(console.within(&session, &line)).await;
            assert_eq!(got == 403, Some(role) < route.role, "{line} as {name}: {got}");
            assert!(![401, 405, 500].contains(&got), "{line} as {name}: {got}");
        }
    }
}

#[tokio::test]
async fn a_send_token_reaches_one_route_and_a_read_token_changes_nothing() {
    let console = Fixture::start().await;
    for scope in ["send", "read"] {
        let making =
            console.request("POST /api/v1/tokens").bearer_auth(TOKEN).json(&json!({"name": scope, "scope": scope}));
        let made: Value = making.send().await.unwrap().json().await.unwrap();
        let mut reached = Vec::new();
        for route in table().iter().filter(|route| route.role.is_some()) {
            let got = status(console.request(&line(route)).bearer_auth(made["token"].as_str().unwrap())).await;
            assert!(![401, 500].contains(&got), "{}: {got}", route.path);
            reached.extend((got != 403).then_some((route.method, route.path, route.role)));
        }
        match scope {
            "send" => assert_eq!(reached, [("POST", "/api/v1/messages", Some(Agent))]),
            _ => assert!(
                reached.len() > 20
                    && reached.iter().all(|(method, _, role)| *method == "GET" && *role < Some(Developer))
            ),
        }
    }
}

#[tokio::test]
async fn every_answer_has_a_content_policy_that_allows_nothing_inline() {
    let console = Fixture::start().await;
    for route in table() {
        let response = console.request(&line(&route)).bearer_auth(TOKEN).send().await.unwrap();
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{}", route.path);
        assert_eq!(response.headers()["x-content-type-options"], "nosniff");
    }
}

#[test]
fn openapi_describes_every_route_and_resolves_every_reference() {
    let document = crate::openapi(json!({"/api/v1/chat/visitors": {"post": {}}}));
    assert!(document["paths"]["/api/v1/chat/visitors"]["post"].is_object());
    let mut ids = BTreeSet::new();
    for route in table().iter().filter(|route| route.path.starts_with("/api/")) {
        let operation = &document["paths"][route.path][route.method.to_lowercase()];
        assert!(ids.insert(operation["operationId"].as_str().unwrap()), "{}", route.path);
        assert_eq!(operation["x-role"], json!(route.role));
        assert_eq!(operation["security"].as_array().unwrap().is_empty(), route.role.is_none());
        let is_file = ["/events", "/{media}", "/export", "/download", "/backup"].map(|end| route.path.ends_with(end));
        let kind = if is_file.contains(&true) { "*/*" } else { "application/json" };
        assert!(operation["responses"]["200"]["content"][kind].is_object(), "{} lacks its schema", route.path);
    }
    let filters = document["paths"]["/api/v1/conversations"]["get"]["parameters"].as_array().unwrap();
    assert!(filters.iter().any(|parameter| parameter["name"] == "blocked"));
    for rest in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[tokio::test]
async fn a_file_is_sent_once_and_only_if_a_browser_needs_it() {
    let console = Fixture::start().await;
    let first = console.request("GET /inbox/assets/inbox.js").send().await.unwrap();
    let again = console.request("GET /inbox/assets/inbox.js").header("if-none-match", &first.headers()["etag"]);
    assert_eq!((first.status().as_u16(), status(again).await), (200, 304));
    assert_eq!(status(console.request("GET /inbox/assets/core/types.d.ts")).await, 404);
}
