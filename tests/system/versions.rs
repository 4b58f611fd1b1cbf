//! Push, publish and rollback, with flags and the gate between them.

mod colleagues;
mod evals;
mod preview;
pub mod stored;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::{Asked, Reply};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::{ADMIN_TOKEN, Layout, Setup, System, Via, answer, assert_has, http, items, shop, text, until};

on_both_buses!(
    a_flagged_mistake_cannot_ship_again,
    live_follows_the_folder_until_the_first_publish_and_the_widget_follows_live,
    a_turn_ends_under_its_version_and_of_two_publishes_one_wins,
);

const QUESTION: &str = "When do you open?";
const NOTE: &str = "It should say Tuesday";

/// Answers `QUESTION` with the day in its instructions. As judge, it looks for the requirement's last word.
fn model(asked: &Asked) -> Reply {
    let whole = asked.text();
    let after = |marker: &str, end: char| Some(whole.split_once(marker)?.1.split(end).next()?.to_owned());
    if let (Some(requirement), Some(ticket)) = (after("Requirement: \"", '"'), after("\"ticket\": \"", '"')) {
        let wanted = requirement.rsplit(' ').next().unwrap_or_default();
        let met = after("\"new_reply\":\"", '"').is_some_and(|reply| reply.contains(wanted));
        return Reply::text(
            json!({"reason": format!("Looked for {wanted}."), "ticket": ticket, "met": met}).to_string(),
        );
    }
    match after("We open on ", '.').filter(|_| asked.last_text().contains(QUESTION)) {
        Some(day) => Reply::text(format!("Come on {day}.")),
        None => shop::puppet(asked),
    }
}

fn setup(layout: Layout) -> Setup {
    let setup = Setup::shop(layout).edit("prusik.yml", "Help with tea", "We open on Monday. Help with tea");
    setup.env("PRUSIK_MODEL_RETRIES", "0").model(model)
}

fn change(system: &System, from: &str, to: &str) {
    let manifest = system.folder.read("prusik.yml");
    assert_has(&manifest, from);
    system.folder.write("prusik.yml", manifest.replace(from, to));
}

async fn push(system: &System, from: &str, to: &str) -> Value {
    change(system, from, to);
    system.json(&["push"]).await["version"].take()
}

async fn live_says(system: &System) -> String {
    system.visitor(Via::Whatsapp).await.ask(QUESTION).await
}

async fn preview_says(system: &System) -> String {
    system.run(&["chat", "--env", "preview", "--new", QUESTION]).await.ok()
}

async fn a_flagged_mistake_cannot_ship_again(layout: Layout) {
    let system = setup(layout).start().await;
    system.run(&["publish"]).await.ok();
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask(shop::FIND).await;
    assert_eq!(visitor.ask(QUESTION).await, "Come on Monday.");
    let flag = system.json(&["flags", "add", &visitor.conversation().await, NOTE]).await;

    let failure = system.run(&["eval", "--junit", "evals.xml"]).await.refused();
    for part in [text(&flag["id"]), "Old reply", "New reply", "Come on Monday.", "Looked for Tuesday."] {
        assert_has(&failure, part);
    }
    assert_has(&system.folder.read("evals.xml"), "failures=\"1\"");

    let fixed = push(&system, "Monday", "Tuesday").await;
    assert_has(&system.run(&["diff"]).await.ok(), "+  instructions: We open on Tuesday.");
    assert_eq!(
        (live_says(&system).await, preview_says(&system).await),
        ("Come on Monday.".into(), "Come on Tuesday.\n".into())
    );
    assert_has(&system.run(&["eval"]).await.ok(), "1 passed");
    assert_eq!(system.json(&["publish"]).await["gate"]["passed"], 1);
    assert_eq!(live_says(&system).await, "Come on Tuesday.");

    let broken = push(&system, "Tuesday", "Sunday").await;
    assert_has(&system.run(&["publish"]).await.refused(), text(&flag["id"]));
    assert_eq!(system.post("/versions/publish", json!({})).await.0, 409);
    assert_eq!(live_says(&system).await, "Come on Tuesday.");
    system.run(&["publish", "--force"]).await.ok();
    assert_eq!(live_says(&system).await, "Come on Sunday.");
    system.run(&["rollback"]).await.ok();

    system.restart("orchestrator").await;
    assert_eq!(visitor.ask(QUESTION).await, "Come on Tuesday.");
    let status = system.json(&["status"]).await;
    assert_eq!((&status["live"], &status["preview"], &status["folder"]), (&fixed, &broken, &broken));
    let history = items(&status["history"]);
    let actions: Vec<&str> = history.iter().map(|release| text(&release["action"])).collect();
    assert_eq!(actions, ["rollback", "publish", "push", "publish", "push", "publish"]);
    assert_eq!((&history[1]["forced"], &history[1]["gate"]["overridden"]), (&json!(true), &json!([flag["id"]])));
    assert_eq!(history[1]["by"], json!({"name": "marit", "via": "cli"}));

    assert_eq!((system.backend.calls().len(), visitor.rest().await.len()), (1, 0), "an eval called or sent");
    assert_eq!(items(&system.json(&["conversations"]).await).len(), 5, "an eval or a preview is listed");
    system.verify().await;
}

async fn live_follows_the_folder_until_the_first_publish_and_the_widget_follows_live(layout: Layout) {
    let system = setup(layout).start().await;
    let config =
        async || http().get(format!("{}/widget.js", system.url("web"))).send().await.unwrap().text().await.unwrap();
    let shown = async |name: &str| {
        until(name, async || config().await.contains(name) && system.get("/session").await["business"] == name).await;
    };
    change(&system, "Tern Tea", "Saved Tea");
    shown("Saved Tea").await;
    assert_has(&system.run(&["rollback"]).await.refused(), "no earlier version");
    system.run(&["publish"]).await.ok();
    assert_has(&system.run(&["publish"]).await.refused(), "live already");

    push(&system, "Saved Tea", "Pushed Tea").await;
    system.restart("web").await;
    assert_has(&config().await, "Saved Tea");
    system.run(&["publish"]).await.ok();
    shown("Pushed Tea").await;
    system.run(&["rollback"]).await.ok();
    shown("Saved Tea").await;
}

async fn a_turn_ends_under_its_version_and_of_two_publishes_one_wins(layout: Layout) {
    let (turn, cases) = (Gate::new(), Gate::new());
    let gates = (turn.clone(), cases.clone());
    let script = move |asked: &Asked| match asked.last_result() {
        Some(_) => Reply::text(if asked.text().contains("Monday") { "old" } else { "new" }),
        None if asked.last_text().contains(QUESTION) => model(asked).after(gates.1.clone()),
        None => model(asked).after(gates.0.clone()),
    };
    let case = format!("conversation: [{{visitor: '{QUESTION}'}}]\nexpect: {{says: Come}}");
    let system = setup(layout).file("evals/opening.yml", case).model(script).start().await;
    system.run(&["publish"]).await.ok();
    let visitor = system.visitor(Via::Web).await;
    visitor.say(shop::FIND).await;
    system.model.wait_for_requests(1).await;

    push(&system, "Monday", "Tuesday").await;
    let publish = || system.post("/versions/publish", json!({}));
    let (one, other, ()) = tokio::join!(publish(), publish(), async {
        system.model.wait_for_requests(3).await;
        cases.open();
    });
    let (won, lost) = if one.0 == 200 { (one, other) } else { (other, one) };
    assert_eq!((won.0, lost.0), (200, 409));
    assert_has(text(&lost.1["error"]), "came first");

    turn.open();
    assert_eq!(visitor.hear().await.text, "old");
    assert_eq!(visitor.ask(shop::FIND).await, "new");
    system.verify().await;
}

#[tokio::test]
async fn a_push_that_is_invalid_or_cut_off_changes_nothing() {
    let system = setup(Layout::OneProcess).start().await;
    system.run(&["push"]).await.ok();
    let before = system.get("/versions").await;
    let files = system.get("/versions/live/files").await;
    let with = |manifest: String| {
        let mut files = files.clone();
        files["prusik.yml"] = manifest.into();
        files
    };
    let manifest = system.folder.read("prusik.yml");
    let valid = with(manifest.replace("Monday", "Friday"));
    let refused = [
        (json!({"files": with(manifest.replace("handoff", "handof")), "cases": {}}), "prusik.yml:9"),
        (json!({"files": with(manifest.replace("tern-tea\n", "other\n")), "cases": {}}), "serves tern-tea"),
        (json!({"files": valid, "cases": {"evals/a.yml": "note: x\nconversation: 3"}}), "evals/a.yml:2"),
    ];
    for (body, reason) in refused {
        assert_has(text(&system.post("/versions/push", body).await.1["error"]), reason);
    }
    let body = json!({"files": valid, "cases": {}}).to_string();
    let head = format!("POST /api/v1/versions/push HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n");
    let mut socket = tokio::net::TcpStream::connect(&system.url("console")["http://".len()..]).await.unwrap();
    socket.write_all(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len() + 1).as_bytes()).await.unwrap();
    socket.shutdown().await.unwrap();
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.unwrap();
    assert_eq!(system.get("/versions").await, before);
}

#[tokio::test]
async fn the_inbox_edit_goes_live_alone_and_no_push_overwrites_it_silently() {
    let system = setup(Layout::OneProcess).start().await;
    system.run(&["publish"]).await.ok();
    push(&system, "Monday", "Friday").await;
    let edit = async |body: Value| answer(system.api(Method::PUT, "/description").json(&body)).await;
    assert_eq!(edit(json!({"text": "Tea: loose & \"fresh\".", "replaces": ""})).await.1["action"], "edit");
    assert_eq!(edit(json!({"text": "Too late", "replaces": ""})).await.0, 409);
    assert_eq!(
        (live_says(&system).await, preview_says(&system).await),
        ("Come on Monday.".into(), "Come on Friday.\n".into())
    );
    assert!(system.model.requests().iter().all(|request| request.to_string().contains("Tea: loose")));

    assert_has(&system.run(&["push"]).await.refused(), "Tea: loose");
    system.run(&["push", "--keep-description"]).await.ok();
    assert_has(&system.folder.read("prusik.yml"), "Tea: loose");
    assert_eq!(edit(json!({"text": "Second thoughts"})).await.0, 200);
    assert_eq!(system.json(&["push", "--overwrite-description"]).await["forced"], true);
    system.verify().await;
}

#[tokio::test]
async fn an_inconclusive_case_holds_the_gate_unless_live_cannot_pass_it_either() {
    let down = Arc::new(AtomicBool::new(false));
    let is_down = down.clone();
    let script = move |asked: &Asked| match asked.text() {
        _ if is_down.load(Ordering::Relaxed) => Reply::status(503),
        whole if whole.contains("on Lookupday") => Reply::call("find_order", json!({"order": "1", "email": "a"})),
        _ => model(asked),
    };
    let case = |visitor: &str, says: &str| json!({"conversation": [{"visitor": visitor}], "expect": {"says": says}});
    let setup = setup(Layout::OneProcess).model(script).file("evals/opening.yml", case(QUESTION, "Come").to_string());
    let system = setup.file("evals/unrecorded.yml", case(shop::FIND, "Result").to_string()).start().await;
    system.run(&["publish"]).await.ok();

    push(&system, "Monday", "Lookupday").await;
    assert_has(&system.run(&["publish"]).await.refused(), "opening passes on live, and is inconclusive here");
    let weakened = json!({"cases": {"evals/opening.yml": case("a person, please", "nothing").to_string()}});
    assert_eq!(system.post("/versions/publish", weakened).await.0, 409);

    push(&system, "Lookupday", "Friday").await;
    down.store(true, Ordering::Relaxed);
    assert_has(&system.run(&["publish"]).await.refused(), "the model failed");
    down.store(false, Ordering::Relaxed);
    assert_eq!(
        system.json(&["publish"]).await["gate"],
        json!({"passed": 1, "unmet": ["unrecorded"], "overridden": []})
    );

    std::fs::remove_file(system.folder.path("evals/opening.yml")).unwrap();
    assert_eq!(system.json(&["push"]).await["changes"], json!([{"path": "evals/opening.yml", "change": "removed"}]));
}

#[tokio::test]
async fn preview_has_its_own_secrets_and_stays_out_of_lists_figures_and_webhooks() {
    let setup = setup(Layout::OneProcess).edit("tools/find_order.yml", "email: null", "phone: $contact.phone_number");
    let setup = setup.env("PRUSIK_EVENTS_URL", "{backend}/events");
    let system = setup.env("PRUSIK_EVENTS_SECRET", "whsec_c2l4dGVlbiBieXRlcyBvciBtb3Jl").start().await;
    system.run(&["secrets", "set", "SHOP_KEY", "sandbox-key", "--tests"]).await.ok();
    system.run(&["chat", "--env", "preview", "--as-phone", "+44 7700 900123", shop::FIND]).await.ok();
    let call = &system.backend.calls()[0];
    assert_eq!(
        (call.header("authorization"), call.parameter("phone")),
        (Some("Bearer sandbox-key"), Some("+447700900123"))
    );
    system.run(&["chat", "--env", "preview", shop::REFUND]).await.ok();

    for command in ["conversations", "approvals"] {
        assert_eq!(system.json(&[command]).await, json!([]));
        assert_eq!(items(&system.json(&[command, "--env", "preview"]).await).len(), 1);
    }
    assert_eq!(system.get("/overview").await["totals"]["conversations"], 0);
    assert!(!system.get("/tools").await.to_string().contains("find_order"));
    // One for the preview would have been tried long before this one.
    let live = system.json(&["chat", shop::REFUND]).await;
    assert_eq!(system.backend.wait_for_calls(2).await[1].json()["data"]["conversation"], live["conversation"]);
}
