//! Limits from `docs/limits.md` that only a running engine enforces.

use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::{Channel, webhooks};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Layout, Setup, System, Via, answer, assert_has, eventually, items, shop, text};

const CASE: &str = "conversation: [{visitor: slowly}]\nexpect: {says: Noted}";

/// The model holds its answer to "slowly" until the gate opens.
fn slow() -> (Setup, Gate) {
    let gate = Gate::new();
    let held = gate.clone();
    let setup = Setup::shop(Layout::OneProcess).model(move |asked| match asked.last_text().contains("slowly") {
        true => shop::puppet(asked).after(held.clone()),
        false => shop::puppet(asked),
    });
    (setup, gate)
}

/// Gives the version, which differs for each number.
async fn push(system: &System, number: usize, cases: Value) -> Value {
    let files = json!({"prusik.yml": format!("workspace: tern-tea\nagent: {{instructions: Rule {number}.}}")});
    let (status, mut release) = system.post("/versions/push", json!({"files": files, "cases": cases})).await;
    assert_eq!(status, 200, "{release}");
    release["version"].take()
}

#[tokio::test]
async fn a_model_call_past_the_setting_waits_for_its_turn() {
    let (setup, gate) = slow();
    let system = setup.env("PRUSIK_MODEL_CONCURRENCY", "1").start().await;
    let (first, second) = (system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    first.say("slowly").await;
    system.model.wait_for_requests(1).await;
    second.say("Hello").await;
    second.wait_for(1, "model_asked").await;
    assert_eq!(system.model.requests().len(), 1);
    gate.open();
    assert_eq!([first.hear().await.text, second.hear().await.text], ["Noted."; 2]);
}

#[tokio::test]
async fn lists_and_explanations_stop_at_their_size_and_say_so() {
    // No turn starts within the quiet period, which keeps this many conversations cheap.
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_BURST_MS", "60000").start().await;
    let mut messages = Vec::new();
    for _ in 0..501 {
        messages.push(system.visitor(Via::Instagram).await.compose("Marmalade", None));
    }
    for some in messages.chunks(50) {
        system.visitor(Via::Instagram).await.deliver(&webhooks::batch(some)).await;
    }
    let page = system.get("/conversations?limit=501").await;
    let rest = system.get(&format!("/conversations?after={}", text(&page["next"]))).await;
    assert_eq!((items(&page["conversations"]).len(), items(&rest["conversations"]).len()), (500, 1));

    let explained = system.api(Method::GET, "/explain?text=Marmalade").send().await.unwrap();
    assert!(explained.headers().contains_key("prusik-searched-since"));
    assert_eq!(items(&explained.json().await.unwrap()).len(), 200);

    let odd = json!({"object": "whatsapp_business_account", "entry": Vec::from_iter(0..201)});
    assert_eq!(system.webhook(Channel::Whatsapp, &odd).await, 200);
    assert_eq!(items(&system.get("/skipped").await).len(), 200);
}

#[tokio::test]
async fn a_case_repeats_a_hundred_times_at_most_and_keeps_ten_results() {
    let system = Setup::shop(Layout::OneProcess).file("evals/a.yml", CASE).start().await;
    assert_has(&system.run(&["eval", "--repeat", "101"]).await.err, "1..=100");
    system.run(&["eval", "--repeat", "11"]).await.ok();
    assert_eq!(system.model.requests().len(), 11);
    assert_eq!(items(&system.get("/cases").await[0]["results"]).len(), 10);
}

#[tokio::test]
async fn the_gate_runs_32_cases_at_once_however_many_are_asked_for() {
    let (setup, gate) = slow();
    let system = setup.start().await;
    push(&system, 0, (0..33).map(|number| (format!("evals/{number}.yml"), CASE)).collect()).await;
    let watch = async {
        system.model.wait_for_requests(32).await;
        // A whole turn, in which a 33rd case would have reached the model.
        system.visitor(Via::Web).await.ask("Hello").await;
        assert_eq!(system.model.requests().len(), 32 + 1);
        gate.open();
    };
    let ((_, release), ()) = tokio::join!(system.post("/versions/publish", json!({"jobs": 100})), watch);
    assert_eq!(release["gate"]["passed"], 33, "{release}");
}

#[tokio::test]
async fn rollbacks_reach_a_hundred_versions_back() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let mut versions = Vec::new();
    for number in 0..102 {
        versions.push(push(&system, number, json!({})).await);
        assert_eq!(system.post("/versions/publish", json!({})).await.0, 200);
    }
    for version in versions[1..101].iter().rev() {
        assert_eq!(system.post("/versions/rollback", json!({})).await.1["version"], *version);
    }
    assert_eq!(system.post("/versions/rollback", json!({})).await.0, 409);
    assert_eq!(items(&system.get("/versions").await["history"]).len(), 100);
}

#[tokio::test]
async fn a_backup_is_refused_while_four_wait_to_be_read() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    // More than the sockets hold, and past compressing, so an unread backup stays open.
    let noise: Vec<u8> = (0..12_000_000u64).map(|n| (n.wrapping_pow(3) >> 20) as u8).collect();
    let file = json!({"name": "noise", "data": BASE64_STANDARD.encode(noise)});
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(answer(visitor.request(Method::POST, "uploads").json(&file)).await.0, 202);
    let mut unread = Vec::new();
    let refusal = eventually("a refusal", async || {
        let response = system.api(Method::GET, "/backup").send().await.unwrap();
        if response.status() != 200 {
            return response.text().await.ok();
        }
        unread.push(response);
        None
    });
    assert_has(&refusal.await, "4 backups are being made");
    assert!(unread.len() >= 4);
}
