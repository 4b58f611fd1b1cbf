//! Inputs on their way to the orchestrator: what waits, what passes, and what NATS can read of them.

use prusik_stand_ins::meta::webhooks::batch;
use prusik_stand_ins::meta::{Channel, Fault, Person};

use crate::support::{Layout, Setup, System, Via, http, until};

async fn metrics(system: &System, role: &str) -> String {
    http().get(format!("{}/metrics", system.url(role))).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_queued_message_cannot_be_read_in_nats_and_an_adapter_starts_without_an_orchestrator() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    system.kill_all();
    system.start_roles(&["whatsapp"]).await;
    visitor.say("say Lapsang").await;

    let files = system.scratch.files("nats");
    let holds = |text: &str| files.iter().any(|(_, bytes)| bytes.windows(text.len()).any(|it| it == text.as_bytes()));
    assert!(holds(".input.whatsapp."), "the queue's files were not found");
    assert!(!holds("Lapsang") && !holds(&visitor.id));
    system.start().await;
    assert_eq!(visitor.hear().await.text, "Lapsang");
}

#[tokio::test]
async fn a_receipt_passes_a_backlog_and_settles_its_send() {
    for layout in [Layout::OneProcess, Layout::SixProcesses] {
        for via in [Via::Whatsapp, Via::Instagram] {
            let setup = Setup::shop(layout).env("PRUSIK_BUSY_MAX", "1").env("PRUSIK_RESEND_AFTER_MS", "600000");
            let system = setup.start().await;
            let visitor = system.visitor(via).await;
            system.meta.fail_next(Fault::AcceptThenDrop);
            visitor.say("say First").await;
            assert_eq!(visitor.wait_for(1, "send_ended").await[0]["outcome"]["type"], "unknown");

            // The open send keeps the engine at its capacity, so only the receipt can make room for this message.
            let sent = system.meta.sent().pop().expect("the first");
            let receipt = if via == Via::Whatsapp { sent.status("sent") } else { sent.echo() };
            let both = batch(&[visitor.compose("say Second", None), receipt]);
            until("both to be taken", async || visitor.post(&both).await == 200).await;
            until("the second reply", async || system.meta.sent().len() == 2).await;
            assert_eq!(visitor.rest().await, ["First", "Second"], "{layout:?} {via:?}");
            system.verify().await;
        }
    }
}

#[tokio::test]
async fn a_webhook_of_5200_items_is_accepted() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (visitor, stranger) = (system.visitor(Via::Whatsapp).await, Person::new(Channel::Whatsapp, "447700900999"));
    let status = |n| serde_json::json!({"id": format!("wamid.{n}"), "status": "read", "timestamp": "1700000000", "recipient_id": stranger.phone});
    let mut items = Vec::from_iter((1..5200).map(|n| stranger.change("messages", "statuses", status(n))));
    items.push(visitor.compose("say Last", None));
    until("the webhook to be taken", async || visitor.post(&batch(&items)).await == 200).await;
    assert_eq!(visitor.hear().await.text, "Last");
}

#[tokio::test]
async fn a_full_jetstream_refuses_webhooks_and_goes_on_when_there_is_room() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (visitor, nats) = (system.visitor(Via::Whatsapp).await, system.nats.as_ref().unwrap());
    assert_eq!(visitor.ask("say Before").await, "Before");
    assert_eq!(visitor.rest().await, Vec::<String>::new());
    let refusals = async || {
        let page = metrics(&system, "whatsapp").await;
        page.lines().find_map(|line| line.strip_prefix(r#"prusik_nats_full_total{stream="inputs"} "#)?.parse().ok())
    };
    assert_eq!(refusals().await, Some(0));

    nats.restart_with_room_for(1).await;
    let (mut taken, mut message) = (Vec::new(), visitor.compose("say During 0", None));
    until("a refusal for lack of room", async || {
        if visitor.post(&message).await == 200 {
            taken.push(format!("During {}", taken.len()));
            message = visitor.compose(&format!("say During {}", taken.len()), None);
        }
        refusals().await > Some(0)
    })
    .await;
    assert_eq!(visitor.post(&message).await, 503);

    nats.restart().await;
    until("room", async || visitor.post(&message).await == 200).await;
    let last = format!("During {}", taken.len());
    until("the answer", async || system.meta.sent().iter().any(|sent| sent.text == last)).await;
    assert_eq!(visitor.events("visitor_said").await.len(), taken.len() + 2);
    system.verify().await;
}
