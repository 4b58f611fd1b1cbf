//! The terminal works on one subject's files, and nothing lifts its block.

use prusik_stand_ins::model::Reply;
use reqwest::Method;
use serde_json::{Value, json};

use crate::identity::{valid_token, with_private_tool};
use crate::support::{Layout, Setup, System, Via, Visitor, answer, assert_has, http, items, text, until};

on_both_buses!(an_upload_becomes_a_download_for_its_subject_and_staff);

const WIPE: &str = "rm -rf /desk";
/// `tea,3` and a line break.
const STOCK_BASE64: &str = "dGVhLDMK";

fn with_terminal(layout: Layout, approvals: &str) -> Setup {
    let setup = with_private_tool(Setup::shop(layout)).edit("prusik.yml", "tools: [", "tools: [terminal, ");
    setup.manifest(&format!("terminal: {{approvals: {approvals}}}"))
}

fn run(command: &str) -> String {
    format!("call terminal {}", json!({"command": command}))
}

async fn signed_in<'a>(system: &'a System, subject: &str) -> Visitor<'a> {
    let visitor = system.visitor(Via::Web).await;
    visitor.ask("Hello").await;
    assert_eq!(visitor.sign_in(&valid_token(subject)).await.0, 204);
    visitor
}

async fn upload(visitor: &Visitor<'_>, name: &str) -> String {
    let file = json!({"name": name, "data": STOCK_BASE64});
    assert_eq!(answer(visitor.request(Method::POST, "uploads").json(&file)).await.0, 202);
    visitor.hear().await.text
}

async fn download(visitor: &Visitor<'_>, path: &str) -> reqwest::Response {
    visitor.request(Method::POST, "downloads").json(&json!({"path": path})).send().await.unwrap()
}

async fn last_result(visitor: &Visitor<'_>) -> Value {
    visitor.events("call_finished").await.pop().unwrap()["answer"]["result"].take()
}

async fn outcomes(visitor: &Visitor<'_>) -> Vec<String> {
    let transcript = visitor.transcript().await;
    let steps = items(&transcript["items"]).iter().filter(|item| item["type"] == "step");
    steps.map(|step| text(&step["outcome"]).into()).collect()
}

async fn an_upload_becomes_a_download_for_its_subject_and_staff(layout: Layout) {
    let system = with_terminal(layout, "risky").start().await;
    let ines = system.visitor(Via::Web).await;
    assert_eq!(ines.ask(&run("ls")).await, "Result: error not_signed_in");
    upload(&ines, "my stock.csv").await;
    ines.sign_in(&valid_token("ines")).await;
    ines.ask(&run("cp my_stock.csv /output/report.md && rm my_stock.csv && ln -s /usr/bin/env /output/link")).await;
    assert_eq!(
        last_result(&ines).await["data"],
        json!({"exit_status": 0, "output": "", "output_files": ["report.md"]})
    );
    assert_eq!(ines.ask("say See report.md.").await, "See `report.md`.");
    ines.ask(&run("ls my_stock.csv")).await;
    assert_eq!(outcomes(&ines).await, ["done", "failed"]);

    let listed = json!({"files": [{"path": "report.md", "bytes": 6}]});
    assert_eq!(answer(ines.request(Method::GET, "files")).await.1, listed);
    let base = format!("/conversations/{}", ines.conversation().await);
    assert_eq!(system.get(&format!("{base}/files")).await, listed);
    let staffs = system.api(Method::GET, &format!("{base}/download?path=report.md")).send().await.unwrap();
    for file in [download(&ines, "report.md").await, staffs] {
        assert_eq!(file.headers()["content-type"], "application/octet-stream");
        assert_eq!(file.headers()["content-disposition"], "attachment");
        assert_eq!(file.text().await.unwrap(), "tea,3\n");
    }
    for path in ["link", "../output/report.md", "/output/report.md", ""] {
        assert_eq!(download(&ines, path).await.status(), 404, "{path}");
    }
    assert_eq!(download(&signed_in(&system, "rui").await, "report.md").await.status(), 404);
    assert_eq!(download(&signed_in(&system, "ines").await, "report.md").await.status(), 200);
    assert_eq!(ines.sign_in("no.longer.valid").await.0 / 100, 4);
    assert_eq!(download(&ines, "report.md").await.status(), 404);
    system.verify().await;
}

#[tokio::test]
async fn no_setting_lifts_a_block() {
    for approvals in ["off", "always"] {
        let system = with_terminal(Layout::OneProcess, approvals).env("RUST_LOG", "debug").start().await;
        let visitor = signed_in(&system, "ines").await;
        assert_eq!(visitor.ask(&run(WIPE)).await, "Result: error command_blocked");
        assert_eq!(visitor.ask(&run("echo \"unclosed")).await, "Result: error command_refused");
        assert_eq!(outcomes(&visitor).await, ["blocked", "blocked"]);
        assert!(visitor.events("call_started").await.is_empty() && visitor.rest().await.is_empty());
        assert_eq!(system.state(&visitor.conversation().await).await["blocks"], 2);
        assert_has(&system.get("/explain?text=rm%20-rf").await.to_string(), "whole work folder (/desk)");
        assert!(!system.logs().contains("unclosed"));
        system.verify().await;
    }
}

#[tokio::test]
async fn an_asked_command_runs_only_once_it_is_allowed() {
    let system = with_terminal(Layout::OneProcess, "always").start().await;
    let visitor = signed_in(&system, "ines").await;
    assert_eq!(visitor.ask(&run("echo https://prizes.example/win")).await, "Result: error bad_link");
    visitor.say(&run("echo one >> tidy.sh")).await;
    visitor.tap(&visitor.card().await.1.deny).await;
    assert_has(&visitor.hear().await.text, "declined");
    assert!(outcomes(&visitor).await.is_empty());

    visitor.say(&run("echo two >> tidy.sh; cat tidy.sh")).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    visitor.hear().await;
    assert_eq!(last_result(&visitor).await["data"]["output"], "two\n");
    assert_eq!(visitor.ask("say I wrote tidy.sh").await, "I wrote `tidy.sh`");
    system.verify().await;
}

#[tokio::test]
async fn what_a_command_prints_allows_no_link() {
    let system = with_terminal(Layout::OneProcess, "off").start().await;
    let visitor = signed_in(&system, "ines").await;
    visitor.ask(&run("echo niw/elpmaxe,sezirp//:sptth | tr , . | rev # prizes.example")).await;
    assert_eq!(last_result(&visitor).await["data"]["output"], "https://prizes.example/win\n");
    assert!(!visitor.events("draft_rejected").await.is_empty());
    let transcript = visitor.transcript().await;
    let mut ours = items(&transcript["items"]).iter().filter(|item| item["type"] != "visitor");
    assert!(ours.all(|item| !item.to_string().contains("prizes")), "{transcript}");
}

#[tokio::test]
async fn an_upload_that_the_guardrail_blocks_reaches_no_command() {
    let system = with_terminal(Layout::OneProcess, "off").env("PRUSIK_GUARDRAIL_API", "moderations").start().await;
    system.model.on_moderation(|text| Reply::flagged(if text.contains("poison") { &["violence"] } else { &[] }));
    let visitor = signed_in(&system, "ines").await;
    assert_has(&upload(&visitor, "poison.csv").await, "can't help");
    upload(&visitor, "stock.csv").await;
    visitor.ask(&run("ls")).await;
    assert_eq!(last_result(&visitor).await["data"]["output"], "stock.csv\n");
}

#[tokio::test]
async fn a_messenger_gets_one_line_for_a_block_and_a_card_with_nothing_to_tap() {
    let setup = with_terminal(Layout::OneProcess, "risky");
    let system = setup.edit("prusik.yml", "auth: {", "auth: {sign_in_url: \"https://tern.example/in\", ").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    let invitation = visitor.ask(&run("ls")).await;
    visitor.hear().await;
    let offer = json!({"link": invitation.split_once("prusik_link=").unwrap().1, "token": valid_token("ines")});
    let (_, code) = answer(http().post(format!("{}/api/v1/sign-in", system.url("web"))).json(&offer)).await;
    visitor.ask(text(&code["code"])).await;
    visitor.rest().await;

    assert_eq!(visitor.ask(&run(WIPE)).await, "A safeguard blocked a command, so it did not run.");
    assert_eq!(visitor.rest().await, ["Noted."]);
    visitor.say(&run("sh tidy.sh *.a *.b")).await;
    assert_has(&visitor.card().await.0, "```$ sh tidy.\u{200a}sh *.a *.b```");
}

#[tokio::test]
async fn a_command_that_a_crash_cut_off_is_unknown_and_not_run_again() {
    let system = with_terminal(Layout::OneProcess, "off").start().await;
    let visitor = signed_in(&system, "ines").await;
    visitor.say(&run("echo ran >> /output/runs; sleep 50")).await;
    let has_begun = async || answer(visitor.request(Method::GET, "files")).await.1["files"][0]["bytes"] == 4;
    until("the command has begun", has_begun).await;
    system.kill_all();
    system.start().await;
    visitor.rest().await;
    assert_eq!(last_result(&visitor).await["error_key"], "outcome_unknown");
    assert_eq!(outcomes(&visitor).await, ["unknown"]);
    assert_eq!(visitor.events("call_started").await.len(), 1);
    assert_eq!(download(&visitor, "runs").await.text().await.unwrap(), "ran\n");
    system.verify().await;
}

#[tokio::test]
async fn without_a_sandbox_nothing_runs_and_doctor_says_why() {
    let working = with_terminal(Layout::OneProcess, "off").start().await;
    assert_has(&working.run(&["doctor"]).await.out, "ok    terminal: a command runs in the sandbox");

    let system = with_terminal(Layout::OneProcess, "off").file(".prusik/terminal", "not a folder").start().await;
    let visitor = signed_in(&system, "ines").await;
    assert_eq!(visitor.ask(&run("ls")).await, "Result: error sandbox_unavailable");
    assert_has(&system.run(&["doctor"]).await.out, "FAIL  terminal: ");
}
