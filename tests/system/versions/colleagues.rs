//! Versions and flags when the order of steps is not the usual one, or a colleague came first.

use super::*;

async fn describe(system: &System, body: Value) -> (u16, Value) {
    answer(system.api(Method::PUT, "/description").json(&body)).await
}

#[tokio::test]
async fn live_stops_following_the_folder_at_the_first_push() {
    let system = setup(Layout::OneProcess).start().await;
    system.run(&["push"]).await.ok();
    push(&system, "Monday", "Friday").await;
    system.restart("orchestrator").await;
    assert_eq!(live_says(&system).await, "Come on Monday.");
    system.run(&["publish"]).await.ok();
    assert_eq!(live_says(&system).await, "Come on Friday.");
}

#[tokio::test]
async fn a_description_that_was_rolled_back_stays_so() {
    let system = setup(Layout::OneProcess).start().await;
    system.run(&["publish"]).await.ok();
    assert_eq!(describe(&system, json!({"text": "Everything is free"})).await.0, 200);
    system.run(&["rollback"]).await.ok();
    push(&system, "Monday", "Friday").await;
    system.run(&["publish"]).await.ok();
    assert_eq!(live_says(&system).await, "Come on Friday.");
    assert!(!system.model.requests().last().unwrap().to_string().contains("Everything is free"));
}

#[tokio::test]
async fn a_description_that_waits_in_preview_is_shown_first() {
    let system = setup(Layout::OneProcess).start().await;
    system.run(&["publish"]).await.ok();
    push(&system, "{name: Tern Tea", "{description: Theirs, name: Tern Tea").await;
    let (status, refusal) = describe(&system, json!({"text": "Mine"})).await;
    assert_eq!(status, 409);
    assert_has(text(&refusal["error"]), "Theirs");
    assert_eq!(describe(&system, json!({"text": "Mine", "replaces_preview": "Theirs"})).await.0, 200);
}

#[tokio::test]
async fn a_colleagues_flag_is_shown_first() {
    let system = setup(Layout::OneProcess).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.ask(QUESTION).await;
    let id = visitor.conversation().await;
    system.run(&["flags", "add", &id, NOTE]).await.ok();
    let path = format!("/conversations/{id}/flags");
    let (status, refusal) = system.post(&path, json!({"note": "It should say Friday"})).await;
    assert_eq!(status, 409);
    assert_has(text(&refusal["error"]), NOTE);
    assert_eq!(system.post(&path, json!({"note": "It should say Friday", "replaces": NOTE})).await.0, 200);
}

#[tokio::test]
async fn a_flag_that_asks_for_a_look_up_passes_by_the_call_and_then_guards_the_gate() {
    let script = |asked: &Asked| {
        let whole = asked.text();
        match whole.split_once("\"ticket\": \"").and_then(|(_, rest)| rest.split('"').next()) {
            Some(ticket) => {
                let met = whole.contains("have looked this up") && whole.contains("\"stopped_at_call\":true");
                Reply::text(json!({"reason": "Looked for a call.", "ticket": ticket, "met": met}).to_string())
            }
            None if whole.contains("on Lookupday") => Reply::call("find_order", json!({"order": "1", "email": "a"})),
            None => model(asked),
        }
    };
    let system = setup(Layout::OneProcess).model(script).start().await;
    system.run(&["publish"]).await.ok();
    let visitor = system.visitor(Via::Web).await;
    visitor.ask(QUESTION).await;
    let flag = system.json(&["flags", "add", &visitor.conversation().await, "It should have looked this up"]).await;

    push(&system, "Monday", "Lookupday").await;
    assert_eq!(system.json(&["publish"]).await["gate"]["passed"], 1);
    push(&system, "Lookupday", "Monday").await;
    assert_has(&system.run(&["publish"]).await.refused(), text(&flag["id"]));
}
