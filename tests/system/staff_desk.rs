//! What staff do besides writing: files, retries, handing over, and the owner's figures.

use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_stand_ins::meta::Fault;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Layout, Setup, System, Via, answer, assert_has, eventually, items, text, until};

const PDF: &[u8] = b"%PDF-1.7\nPrice list";

async fn attach(system: &System, id: &str, name: &str, bytes: &[u8]) -> (u16, Value) {
    let request = system.api(Method::POST, &format!("/conversations/{id}/attachments"));
    let body = json!({"name": name, "data": BASE64_STANDARD.encode(bytes)});
    answer(request.header("idempotency-key", format!("file {}", bytes.len())).json(&body)).await
}

async fn a_file_reaches_each_channel_once(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for via in [Via::Whatsapp, Via::Instagram, Via::Web] {
        let visitor = system.visitor(via).await;
        visitor.ask("say Hello").await;
        let (id, before) = (visitor.conversation().await, system.meta.sent().len());
        for _ in 0..2 {
            assert_eq!(attach(&system, &id, "preços.pdf", PDF).await.0, 200);
        }
        assert_eq!(system.idle(&id).await["handoff"], "human");
        if via.messenger().is_some() {
            let [sent] = &system.meta.sent()[before..] else { panic!("not one message") };
            assert_eq!(system.meta.uploaded(&sent.text).as_deref(), Some(PDF));
            assert_eq!(sent.body["document"]["filename"] == "preços.pdf", matches!(via, Via::Whatsapp));
            continue;
        }
        let file = items(&visitor.transcript().await["items"]).last().unwrap()["file"].clone();
        let (wanted, stranger) = (json!({"id": file["media"]["id"]}), system.visitor(Via::Web).await);
        stranger.ask("say Hello").await;
        assert_eq!(stranger.request(Method::POST, "downloads").json(&wanted).send().await.unwrap().status(), 404);
        let download = visitor.request(Method::POST, "downloads").json(&wanted).send().await.unwrap();
        assert_eq!(download.bytes().await.unwrap(), PDF);

        let media = format!("/conversations/{id}/media/{}", text(&wanted["id"]));
        let part = system.api(Method::GET, &media).header("range", "bytes=1-3").send().await.unwrap();
        assert_eq!((part.status().as_u16(), part.headers()["content-range"].to_str().unwrap()), (206, "bytes 1-3/19"));
        assert_eq!(part.text().await.unwrap(), "PDF");
    }
    assert_eq!(system.meta.refusals(), [0; 0]);
    system.verify().await;
}

#[tokio::test]
async fn a_file_reaches_each_channel_once_in_one_process() {
    a_file_reaches_each_channel_once(Layout::OneProcess).await;
}

#[tokio::test]
async fn a_file_reaches_each_channel_once_over_nats() {
    a_file_reaches_each_channel_once(Layout::SixProcesses).await;
}

#[tokio::test]
async fn a_file_that_the_channel_cannot_take_is_refused_with_the_limit() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let photo = [b"\x89PNG\r\n\x1a\n".as_slice(), &vec![0; 5_000_000]].concat();
    for (via, bytes, status, limit) in [(Via::Whatsapp, &photo[..], 413, "5 MB"), (Via::Instagram, b"a,b", 415, "PDF")]
    {
        let visitor = system.visitor(via).await;
        visitor.ask("say Hello").await;
        let id = visitor.conversation().await;
        let (got, refusal) = attach(&system, &id, "looks.pdf", bytes).await;
        assert_eq!(got, status);
        assert_has(text(&refusal["error"]), limit);
        assert_eq!(system.state(&id).await["handoff"], "agent");
    }
}

#[tokio::test]
async fn a_failed_send_is_tried_again_once_and_takes_nothing_over() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    system.meta.fail_next(Fault::Error(131026));
    visitor.say("say It is ready").await;
    let id = visitor.conversation().await;
    let message = eventually("a failure", async || items(&system.state(&id).await["retryable"]).first().cloned()).await;
    let retry = async || system.post(&format!("/conversations/{id}/retry"), json!({"message": message})).await.0;
    assert_eq!([retry().await, retry().await], [200, 409]);
    assert_eq!(visitor.hear().await.text, "It is ready");
    let state = system.idle(&id).await;
    assert_eq!((&state["handoff"], &state["needs"]), (&json!("agent"), &json!([])));
    system.verify().await;
}

#[tokio::test]
async fn a_conversation_is_handed_on_and_waits_again_when_its_owner_is_removed() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    for name in ["Ana", "Ben"] {
        system.post("/staff", json!({"name": name, "role": "agent", "password": "wedge and throw"})).await;
        let visitor = system.visitor(Via::Web).await;
        visitor.ask("say Hello").await;
        let id = visitor.conversation().await;
        let assign = async |to: &str| system.post(&format!("/conversations/{id}/assign"), json!({"to": to})).await;
        assert_eq!(assign("Nobody").await.0, 404);
        assert_eq!(assign(&name.to_lowercase()).await.1["owner"], name);
        if name == "Ben" {
            system.kill_all();
            let refused = system.command(&["staff", "rm", name]).output().unwrap();
            assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("prusik serve"));
            system.start().await;
        }
        system.run(&["staff", "rm", name]).await.ok();
        let waiting = system.json(&["conversations", "--needs-person"]).await;
        assert_eq!((&waiting[0]["id"], &waiting[0]["handoff"]), (&json!(id), &json!("waiting")));
    }
}

#[tokio::test]
async fn earlier_conversations_stay_until_the_visitor_starts_over() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let visitor = system.visitor(Via::Web).await;
    let say = async |words: &str| {
        visitor.say(words).await;
        let id = visitor.transcript().await["conversation"].as_str().unwrap().to_owned();
        system.idle(&id).await;
        system.post(&format!("/conversations/{id}/close"), json!({})).await;
        visitor.transcript().await["earlier"].to_string()
    };
    assert_eq!(say("say One").await, "[]");
    assert_has(&say("say Two").await, "One");
    visitor.request(Method::POST, "new").send().await.unwrap();
    assert_eq!(visitor.transcript().await["conversation"], Value::Null);
    assert_eq!(say("say Three").await, "[]");
    system.verify().await;
}

#[tokio::test]
async fn the_owner_sees_what_the_agent_resolved_and_what_it_cost() {
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL_PRICE_IN", "1000000");
    let system = setup.env("PRUSIK_MODEL_PRICE_OUT", "2000000").start().await;
    system.visitor(Via::Web).await.ask("say Hello").await;
    let visitor = system.visitor(Via::Web).await;
    visitor.ask("I want to talk to a person").await;
    system.post(&format!("/conversations/{}/reply", visitor.conversation().await), json!({"text": "Hello"})).await;
    let totals = async || system.get("/overview?until_now").await["totals"].clone();
    until("the reply to be counted", async || totals().await["human_reply_latency"].is_object()).await;
    let totals = totals().await;
    assert_eq!([&totals["asked"], &totals["resolved_alone"], &totals["model_failures"]], [2, 1, 0]);
    let [input, output] = ["input", "output"].map(|kind| totals["tokens"][kind].as_f64().unwrap());
    assert!(output > 0.0 && totals["cost"] == input + 2.0 * output, "{totals}");
}
