//! An `async` tool is answered 202, and its result is posted to a callback URL.

use std::time::Duration;

use prusik_stand_ins::backend::Respond;
use prusik_stand_ins::gate::Gate;
use serde_json::{Value, json};

use crate::support::{Layout, Setup, System, Via, Visitor, answer, assert_has, eventually, http, items, shop, until};

const PUBLIC_URL: &str = "https://agent.tern-tea.example";

on_both_buses!(a_refund_of_two_minutes_completes_once_across_a_kill);

fn slow_shop(layout: Layout, wait: &str) -> Setup {
    let setup = Setup::shop(layout).edit("tools/cancel_order.yml", "effect:", &format!("async: {wait}\neffect:"));
    let backend =
        |call: &_| Some(shop::backend(call)).filter(|_| call.method == "GET").unwrap_or(Respond::raw(202, ""));
    setup.env("PRUSIK_PUBLIC_URL", PUBLIC_URL).backend(backend)
}

/// Gives the callback URL's path.
async fn approve(system: &System, visitor: &Visitor<'_>) -> String {
    let made = system.backend.calls().len();
    visitor.say(shop::CANCEL).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    let calls = system.backend.wait_for_calls(made + 1).await;
    calls[made].header("prusik-callback").unwrap().strip_prefix(PUBLIC_URL).unwrap().into()
}

async fn post(system: &System, path: &str, body: impl ToString) -> u16 {
    let post = async || answer(http().post(format!("{}{path}", system.url("console"))).body(body.to_string())).await.0;
    eventually("a callback to be taken", async || Some(post().await).filter(|status| *status != 503)).await
}

fn done() -> Value {
    json!({"result": "ok", "data": {"status": "refunded", "internal": "left out"}})
}

async fn a_refund_of_two_minutes_completes_once_across_a_kill(layout: Layout) {
    let mut system = slow_shop(layout, "true").start().await;
    let (callback, id) = {
        let visitor = system.visitor(Via::Whatsapp).await;
        let callback = approve(&system, &visitor).await;
        assert_has(&visitor.hear().await.text, "under way");
        assert_has(&visitor.ask(shop::FIND).await, "shipped");
        let id = visitor.conversation().await;
        until("only the result to be awaited", async || system.state(&id).await["waiting_for"] == "callback").await;
        (callback, id)
    };
    system.kill_all();
    system.set_clock_ahead(Duration::from_secs(120));
    system.start().await;

    let (told, asked) = (system.meta.sent().len(), system.model.requests().len());
    assert_eq!(post(&system, &callback, done()).await, 200);
    assert_eq!(post(&system, &callback, done()).await, 409);
    assert_eq!(system.idle(&id).await["needs"], json!([]));
    assert_eq!((system.meta.sent().len(), system.model.requests().len()), (told + 1, asked + 1));
    let prompt = system.model.requests()[asked].to_string();
    assert!(prompt.contains("refunded") && !prompt.contains("left out"), "{prompt}");
    assert_eq!(system.backend.calls().iter().filter(|call| call.method == "POST").count(), 1);

    let export = system.run(&["export", &id]).await.ok();
    assert!(!(export.clone() + &system.logs()).contains(callback.rsplit('-').next().unwrap()));
    system.verify().await;
    system.kill_all();
    system.scratch.write("refund.jsonl", export);
    assert_eq!(system.scratch.json(&["replay", "--file", "refund.jsonl", "--verify"]).await["ok"], true);
}

#[tokio::test]
async fn a_bad_callback_changes_nothing() {
    let system = slow_shop(Layout::OneProcess, "true").start().await;
    let (visitor, other) = (system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    let (callback, others) = (approve(&system, &visitor).await, approve(&system, &other).await);
    visitor.hear().await;
    let ((call, secret), (_, others_secret)) = (callback.rsplit_once('-').unwrap(), others.rsplit_once('-').unwrap());
    let huge = json!({"result": "ok", "data": "a".repeat(1024 * 1024)});
    let tries = [
        (format!("{call}-{}", "0".repeat(secret.len())), done().to_string(), 404),
        (format!("{call}-{others_secret}"), done().to_string(), 404),
        (format!("{call}0-{secret}"), done().to_string(), 404),
        (call.into(), done().to_string(), 404),
        ("/api/v1/callbacks/%C3%A9".into(), done().to_string(), 404),
        (callback.clone(), huge.to_string(), 413),
        (callback.clone(), "done".into(), 400),
        (callback.clone(), r#"{"result": "pending"}"#.into(), 400),
        (callback.clone(), r#"{"result": "ok", "status": "refunded"}"#.into(), 400),
    ];
    for (path, body, status) in tries {
        assert_eq!(post(&system, &path, body).await, status, "{path}");
    }
    assert_eq!(visitor.events("call_finished").await, [] as [Value; 0]);

    let failed = json!({"result": "error", "message": format!("{} was refused at {callback}", shop::KEY)});
    assert_eq!(post(&system, &callback, failed).await, 200);
    assert_has(&visitor.hear().await.text, "did not go through");
    let recorded = visitor.events("call_finished").await[0].to_string();
    assert!(
        recorded.contains("was refused") && !recorded.contains(shop::KEY) && !recorded.contains(secret),
        "{recorded}"
    );
    system.verify().await;
}

#[tokio::test]
async fn a_result_that_comes_before_the_202_is_kept() {
    let gate = Gate::new();
    let held = gate.clone();
    let system =
        slow_shop(Layout::OneProcess, "true").backend(move |_| Respond::raw(202, "").after(held.clone())).start().await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(post(&system, &approve(&system, &visitor).await, done()).await, 200);
    gate.open();
    assert_eq!(visitor.rest().await, ["Noted."]);
    assert_eq!(visitor.events("call_finished").await[0]["answer"]["result"]["data"], json!({"status": "refunded"}));
    system.verify().await;
}

#[tokio::test]
async fn a_late_result_settles_an_expired_write() {
    let system = slow_shop(Layout::OneProcess, "{expires_in: 1s}").start().await;
    let visitor = system.visitor(Via::Web).await;
    let callback = approve(&system, &visitor).await;
    until("it to expire", async || items(&system.json(&["writes"]).await).len() == 1).await;
    assert_has(&visitor.rest().await.concat(), "can't tell whether");
    assert_eq!(post(&system, &callback, done()).await, 200);
    assert_eq!((visitor.rest().await, system.json(&["writes"]).await), (vec!["Noted.".into()], json!([])));
    system.verify().await;
}

#[tokio::test]
async fn any_other_answer_than_202_is_the_result_and_a_local_engine_needs_no_setting() {
    let system =
        slow_shop(Layout::OneProcess, "true").env("PRUSIK_PUBLIC_URL", "").backend(shop::backend).start().await;
    let ended = super::servers::call(&system.visitor(Via::Web).await, "cancel_order", json!({"order": "T-100"})).await;
    assert_eq!(ended["result"]["data"], json!({"status": "done"}));
    let callback = system.backend.calls()[0].header("prusik-callback").unwrap().to_owned();
    assert_eq!(post(&system, callback.strip_prefix(&system.url("console")).unwrap(), done()).await, 409);
}
