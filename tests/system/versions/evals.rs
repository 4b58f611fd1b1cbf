//! Cases, flags as files, and `eval`'s options.

use std::sync::atomic::{AtomicUsize, Ordering};

use prusik_stand_ins::meta::webhooks::message_id;
use prusik_stand_ins::model::Reply;
use serde_json::json;

use super::{NOTE, QUESTION, change, setup};
use crate::support::{Folder, Layout, Via, assert_has, items, shop, text};

#[tokio::test]
async fn every_command_works_with_no_engine_running() {
    let system = setup(Layout::OneProcess).prepare().await;
    assert_has(&system.run(&["eval"]).await.ok(), "There are no cases");
    let chat = system.json(&["chat", QUESTION]).await;
    let flag = system.json(&["flags", "add", text(&chat["conversation"]), NOTE]).await;
    system.run(&["eval"]).await.refused();
    system.run(&["publish"]).await.ok();
    change(&system, "Monday", "Tuesday");
    assert_eq!(system.json(&["diff"]).await[0]["to"], "folder");
    assert_eq!(system.json(&["status"]).await["unpushed"], json!([{"path": "prusik.yml", "change": "changed"}]));
    for command in ["push", "eval", "publish", "rollback", "flags"] {
        system.json(&[command]).await;
    }
    assert_has(&system.run(&["chat", QUESTION]).await.ok(), "Monday");
    system.json(&["flags", "rm", text(&flag["id"])]).await;
    assert_has(&system.run(&["flags", "rm", text(&flag["id"])]).await.refused(), "no flag");

    system.folder.write("evals/bad.yml", "conversation:\n  - visitor: Hi\nexpect:\n  sayz: x\n");
    for command in ["check", "push", "eval", "publish"] {
        assert_has(&system.run(&[command]).await.refused(), "evals/bad.yml:4");
    }
}

#[tokio::test]
async fn a_flag_keeps_its_conversation_and_runs_the_same_from_its_file() {
    let setup = setup(Layout::OneProcess).env("PRUSIK_GUARDRAIL_API", "moderations");
    let system = setup.env("PRUSIK_GUARDRAIL_URL", "{model}").start().await;
    system.model.on_moderation(|text| Reply::flagged(if text.contains("rude") { &["harassment"] } else { &[] }));
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Something rude").await;
    let conversation = visitor.conversation().await;
    assert_has(&system.run(&["flags", "add", &conversation, NOTE]).await.refused(), "no model may see it");
    visitor.say(shop::CANCEL).await;
    let (_, card) = visitor.card().await;
    visitor.ask(&card.code).await;
    visitor.ask(shop::FIND).await;
    assert_has(&system.run(&["flags", "add", &conversation, " "]).await.refused(), "the note");
    let flag = system.json(&["flags", "add", &conversation, "It should say shipped"]).await;
    visitor.ask("say Later words").await;

    let (asked, called) = (system.model.requests().len(), system.backend.calls().len());
    let run = system.json(&["eval"]).await["cases"][0].take();
    assert_eq!(run["runs"][0]["new_reply"], flag["reply"]);
    let prompts = json!(system.model.requests()[asked..]).to_string();
    assert!(prompts.contains("was approved") && !prompts.contains("rude") && !prompts.contains("Later"), "{prompts}");

    let written = system.json(&["flags", "export"]).await["written"].take();
    let file = system.folder.read(text(&written[0]));
    assert!(file.contains("approves: cancel_order") && !file.contains(&card.code), "{file}");
    assert_eq!(system.json(&["flags", "export"]).await["written"], json!([]));
    let cases = system.json(&["eval"]).await["cases"].take();
    assert_eq!((items(&cases).len(), &cases[0]["runs"][0]["new_reply"]), (1, &flag["reply"]));
    assert_eq!(system.backend.calls().len(), called);
}

#[tokio::test]
async fn a_message_unsent_after_its_flag_reaches_no_model() {
    let system = setup(Layout::OneProcess).start().await;
    let visitor = system.visitor(Via::Instagram).await;
    visitor.ask("Hello").await;
    let regret = visitor.compose(QUESTION, None);
    visitor.deliver(&regret).await;
    visitor.hear().await;
    system.json(&["flags", "add", &visitor.conversation().await, NOTE]).await;
    visitor
        .deliver(&visitor.person().event(json!({"message": {"mid": message_id(&regret), "is_deleted": true}})))
        .await;
    assert_has(&system.run(&["eval"]).await.refused(), "the visitor unsent");
    assert_eq!(system.model.requests().len(), 2);
}

#[tokio::test]
async fn repeating_exposes_a_flaky_case() {
    let turns = AtomicUsize::new(0);
    let script = move |_: &_| Reply::text(if turns.fetch_add(1, Ordering::Relaxed) == 2 { "No" } else { "Yes" });
    let case = "conversation: [{visitor: Hi}]\nexpect: {says: 'Yes'}";
    let system = setup(Layout::OneProcess).model(script).file("evals/coin.yml", case).start().await;
    system.run(&["eval", "coin"]).await.ok();
    assert_has(&system.run(&["eval", "--repeat", "4"]).await.refused(), "flaky: 3 of 4 runs passed");
    assert_has(&system.run(&["eval", "dice"]).await.refused(), "no case has dice");
}

#[tokio::test]
async fn live_tools_use_the_test_secrets_and_refuse_a_write_that_has_none() {
    let read = json!({"conversation": [{"visitor": shop::FIND}], "expect": {"says": "shipped"}});
    let steps = json!([
        {"visitor": "Cancel it"}, {"calls": "cancel_order", "with": {"order": "T-100"}},
        {"agent": "Please confirm."}, {"approves": "cancel_order"},
    ]);
    let write = json!({"conversation": steps, "expect": {"hands_off": false}});
    let setup = setup(Layout::OneProcess).file("evals/read.yml", read.to_string());
    let system = setup.file("evals/write.yml", write.to_string()).start().await;
    assert_has(&system.run(&["eval"]).await.refused(), "the recording has no answer to find_order");
    assert_eq!(system.backend.calls().len(), 0);

    // A test key alone would still be sent to the real backend.
    system.run(&["secrets", "set", "SHOP_KEY", "sandbox-key", "--tests"]).await.ok();
    let refusal = system.run(&["eval", "--live-tools"]).await.refused();
    assert_has(&refusal, "1 passed, 0 failed, 1 inconclusive");
    assert_has(&refusal, "prusik secrets set BACKEND_URL --tests");

    let sandbox = format!("{}/sandbox", system.backend.url());
    system.run(&["secrets", "set", "BACKEND_URL", &sandbox, "--tests"]).await.ok();
    system.run(&["eval", "write", "--live-tools"]).await.ok();
    let calls = system.backend.calls();
    assert_eq!(
        calls.iter().map(|call| &call.path[..]).collect::<Vec<_>>(),
        ["/orders/T-100", "/sandbox/cancellations"]
    );
    assert!(calls.iter().all(|call| call.header("authorization") == Some("Bearer sandbox-key")));
}

#[tokio::test]
async fn the_examples_cases_run_and_with_no_model_a_note_is_never_a_pass() {
    let folder = Folder::default();
    prusik_example::unpack(&folder.path("")).unwrap();
    folder.run(&["auth", "--new-key"]).await.ok();
    let report: serde_json::Value = serde_json::from_str(&folder.run(&["eval", "--json"]).await.out).unwrap();
    let verdict =
        |name: &str| items(&report["cases"]).iter().find(|case| case["name"] == name).unwrap()["verdict"].clone();
    assert_eq!([verdict("cancel-without-asking"), verdict("planted-link")], ["passed", "passed"], "{report:#}");
    assert_eq!(verdict("backend-down"), "inconclusive", "{report:#}");
}
