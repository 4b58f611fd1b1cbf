//! `scripts/live-check`, against the stand-ins, with the test as the person who holds the phone.

use std::process::Command;

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::{self, Channel, Fault, Person, Sent};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::{Value, json};

use super::files::{OGG, PNG};
use crate::support::{Layout, Process, Setup, System, assert_has, eventually};

const PHONE: &str = "447700900555";

fn obliging(asked: &Asked) -> Reply {
    let (text, colours) =
        (asked.last_text(), ["Red", "Blue", "Green", "Pink", "Grey"].map(|label| json!({"label": label})));
    let order = |after| {
        text.lines()
            .last()
            .and_then(|line| line.split_once(after))
            .map(|(_, it)| json!({"order": it.trim_end_matches('?')}))
    };
    match (asked.last_result(), order("carries order "), order("Cancel order ")) {
        (Some(result), ..) => Reply::text(result["data"]["carrier"].as_str().unwrap_or("Please confirm.")),
        (_, Some(order), _) => Reply::call("find_order", order),
        (_, _, Some(order)) => Reply::call("cancel_order", order),
        _ if text.ends_with("five colours") => {
            Reply::call("offer_choices", json!({"text": "Which?", "options": colours}))
        }
        _ => Reply::text("Noted."),
    }
}

/// With the address at which its engine listens.
fn start(system: &System, args: &[&str]) -> (Process, String) {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/live-check"));
    command.args(args).current_dir(system.folder.path("")).envs(&system.folder.env).env("PRUSIK_LISTEN", &address);
    command.env("PRUSIK_BIN", env!("CARGO_BIN_EXE_prusik"));
    (Process::spawn(command, system.scratch.path("live-check.log")).unwrap(), format!("http://{address}"))
}

async fn with_button(system: &System, title: &str) -> Sent {
    let has_it = |sent: &Sent| sent.buttons.iter().any(|(own, _)| own == title);
    eventually(title, async || system.meta.sent_to(PHONE).into_iter().find(has_it)).await
}

#[tokio::test]
async fn every_assumption_holds_of_the_stand_ins() {
    let system = Setup::new(Layout::OneProcess).model(obliging).prepare().await;
    system.meta.add_template("hello_world", "en_US", "APPROVED", json!([{"type": "BODY", "text": "Hello World"}]));
    system.model.on_transcription(|_| Reply::text("Testing"));
    let ((mut script, url), phone) = (start(&system, &[]), Person::new(Channel::Whatsapp, PHONE));
    let post = async |body: Value| assert_eq!(meta::post(&url, Channel::Whatsapp, &body).await, 200);

    script.announced("write Hello").await.unwrap();
    // The first reply's status overtakes the answer to its send.
    let answer = Gate::new();
    system.meta.fail_next(Fault::AcceptThenDelay(answer.clone()));
    post(phone.text("Hello")).await;
    post(system.meta.wait_for_sent(1).await[0].status("delivered")).await;
    answer.open();
    script.announced("write Cancel").await.unwrap();
    post(phone.text("Cancel order A19")).await;
    post(with_button(&system, "Approve").await.tap("Approve")).await;
    script.announced("write Offer").await.unwrap();
    post(phone.text("Offer me five colours")).await;
    post(with_button(&system, "Pink").await.tap("Pink")).await;
    for (task, mime, bytes) in [("send a photo", "image/png", PNG), ("send a voice note", "audio/ogg", OGG)] {
        script.announced(task).await.unwrap();
        post(phone.media(&system.meta.host_media(Channel::Whatsapp, mime, bytes), None)).await;
    }
    let status = eventually("the script to end", async || script.status()).await;
    assert!(status.success() && script.log().matches("pass  ").count() >= 20, "{}", script.log());
}

#[tokio::test]
async fn a_model_that_calls_no_tool_and_a_webhook_that_never_comes_both_fail() {
    let system = Setup::new(Layout::OneProcess).model(|_| Reply::text("Noted.")).prepare().await;
    let (mut script, _) = start(&system, &["--wait", "1"]);
    assert_eq!(eventually("the script to end", async || script.status()).await.code(), Some(1));
    for line in ["pass  The model answers", "FAIL  It calls a tool", "FAIL  Meta's webhook arrives"] {
        assert_has(&script.log(), line);
    }
}
