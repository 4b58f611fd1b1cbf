//! NATS holds each role's user to its own subjects.

use prusik_bus::{Bus, Error, NatsOptions};
use prusik_messages::{Limits, Pace, Role};
use prusik_stand_ins::gate::Gate;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::rig::{Rig, nats_url};
use crate::support::until;

/// Whether the server lets this user send one line of its protocol.
async fn may(rig: &Rig, user: &str, line: &str) -> bool {
    let mut stream = TcpStream::connect(rig.nodes[0]).await.expect("a connection");
    let login = serde_json::json!({"user": user, "pass": format!("passwordof{user}"), "verbose": false});
    stream.write_all(format!("CONNECT {login}\r\n{line}\r\nPING\r\n").as_bytes()).await.expect("a write");
    let mut lines = BufReader::new(stream).lines();
    loop {
        match lines.next_line().await.expect("a line").expect("an open connection") {
            line if line == "PONG" => return true,
            line if line.contains("Permissions Violation") => return false,
            line => assert!(!line.starts_with("-ERR"), "{line}"),
        }
    }
}

#[tokio::test]
async fn an_adapter_cannot_act_as_staff_listen_in_or_touch_the_journal() {
    let rig = Rig::without_tls().await;
    let (publish, subscribe) = (|subject| format!("PUB {subject} 0\r\n"), |subject| format!("SUB {subject} 1"));
    let only_for = [
        ("console", publish("prusik.tea.ask.console.orchestrator.3.act")),
        ("delivery", publish("prusik.tea.ask.delivery.orchestrator.3.claim")),
        ("delivery", publish("prusik.tea.ask.delivery.whatsapp.16.transmit")),
        ("orchestrator", publish("prusik.tea.journal.orchestrator.3")),
        ("orchestrator", publish("$KV.prusik-tea-nodes.1")),
        ("orchestrator", publish("$JS.API.STREAM.MSG.GET.prusik-tea-inputs")),
        ("orchestrator", publish("$JS.API.CONSUMER.CREATE.prusik-tea-journal")),
        ("orchestrator", publish("$JS.API.DIRECT.GET.OBJ_prusik-tea-kept")),
        ("orchestrator", publish("prusik.tea.key.orchestrator")),
        ("orchestrator", subscribe("prusik.tea.ask.*.orchestrator.3.*")),
        ("orchestrator", subscribe("_INBOX.orchestrator.>")),
        ("console", subscribe("_INBOX.console.>")),
        ("console", subscribe("prusik.tea.large.console.*")),
        ("whatsapp", subscribe("prusik.tea.ask.*.whatsapp.*.transmit")),
        ("nobody", subscribe("prusik.tea.input.>")),
        ("nobody", subscribe("prusik.tea.journal.>")),
        ("nobody", subscribe(">")),
        ("nobody", publish("prusik.tea.ask.whatsapp.orchestrator.3.act")),
        ("nobody", publish("$JS.API.STREAM.DELETE.prusik-tea-journal")),
    ];
    for user in ["whatsapp", "instagram", "web", "orchestrator", "delivery", "console"] {
        for (allowed, line) in &only_for {
            assert_eq!(may(&rig, user, line).await, user == *allowed, "{user}: {line}");
        }
        let as_whatsapp = may(&rig, user, &publish("prusik.tea.input.whatsapp.3")).await;
        assert_eq!(as_whatsapp, user == "whatsapp", "{user}");
    }
}

#[tokio::test]
async fn nobody_gets_in_without_a_password() {
    let rig = Rig::without_tls().await;
    let refusal = async_nats::connect(rig.nodes[0].to_string()).await.map(drop).map_err(|error| error.kind());
    assert_eq!(refusal, Err(async_nats::ConnectErrorKind::AuthorizationViolation));
}

#[tokio::test]
async fn a_draining_service_ends_what_it_has_begun_and_takes_no_more() {
    let rig = Rig::without_tls().await;
    let connect = async |role: Role| {
        let options = NatsOptions {
            url: nats_url(role.name(), &rig.nodes[..1]),
            slug: "tea".into(),
            roles: vec![role],
            ..Default::default()
        };
        Bus::over_nats(role, &options).await.expect("a connection")
    };
    let (adapter, delivery, begun, gate) =
        (connect(Role::of(prusik_whatsapp::CHANNEL)).await, connect(Role::Delivery).await, Gate::new(), Gate::new());
    let gates = (begun.clone(), gate.clone());
    let serving = adapter.serve(move |_, _: Limits| {
        let (begun, gate) = gates.clone();
        async move {
            begun.open();
            gate.wait().await;
            Ok(Pace::default())
        }
    });
    serving.await.expect("a subscription");
    let ask = async || delivery.request(&Limits { channel: prusik_whatsapp::CHANNEL }).await.map(drop);
    let drain = async {
        begun.wait().await;
        tokio::join!(biased; adapter.drain(), async { gate.open() });
    };
    assert_eq!(tokio::join!(ask(), drain).0, Ok(()));
    until("requests to find nobody", async || ask().await == Err(Error::NoService(Role::of(prusik_whatsapp::CHANNEL))))
        .await;
}
