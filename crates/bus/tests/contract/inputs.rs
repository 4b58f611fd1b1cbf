//! Channel inputs arrive in their visitor's order, at least once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures::future::try_join_all;
use prusik_bus::{Bus, Held};
use prusik_conversation::{Echo, Envelope, Inbound, Input, PARTITIONS};
use prusik_messages::{Fault, Role, WEB_CHANNEL};

use crate::Network;
use crate::WHATSAPP;
use crate::wait::until;

on_both_transports!(
    inputs_arrive_in_order_with_their_senders_role,
    a_failed_commit_loses_nothing_and_keeps_the_order,
    an_input_is_acknowledged_only_if_it_will_arrive,
    a_batch_of_over_a_mebibyte_arrives,
    each_of_many_visitors_keeps_their_order,
);

pub fn input(number: usize) -> Envelope {
    let message = Inbound { text: number.to_string(), ..Inbound::default() };
    let aliases = vec!["visitor".into()];
    Envelope {
        channel: WEB_CHANNEL,
        aliases,
        dedup_key: Some(number.to_string()),
        input: Input::Message(message),
        account: None,
    }
}

fn number(envelope: &Envelope) -> usize {
    envelope.dedup_key.as_ref().unwrap().parse().unwrap()
}

/// What a consumer has committed.
pub struct Committed {
    inputs: Arc<Mutex<Vec<(Role, Envelope)>>>,
    _partitions: Vec<Held>,
}

impl Committed {
    pub async fn by(bus: &Bus) -> Self {
        Self::unless(bus, |_| false).await
    }

    async fn unless(bus: &Bus, fails: impl Fn(&Envelope) -> bool + Send + Sync + 'static) -> Self {
        let inputs = Arc::new(Mutex::new(Vec::new()));
        let kept = inputs.clone();
        let commit = move |inputs: Vec<(Role, Envelope)>| {
            if inputs.iter().any(|(_, envelope)| fails(envelope)) {
                return std::future::ready(Err(Fault::failed("the disk is full")));
            }
            kept.lock().unwrap().extend(inputs);
            std::future::ready(Ok(()))
        };
        bus.open_inputs_with(&[crate::SECRET]).await.unwrap();
        bus.consume(commit).await.unwrap();
        let partitions = try_join_all((0..PARTITIONS).map(|partition| bus.hold(partition))).await.unwrap();
        Self { inputs, _partitions: partitions }
    }

    /// In order of first arrival, once `last` is among them.
    pub async fn up_to(&self, last: usize) -> Vec<usize> {
        let all = || self.inputs.lock().unwrap().iter().map(|(_, envelope)| number(envelope)).collect::<Vec<_>>();
        until(&format!("input {last}"), async || all().contains(&last)).await;
        let mut seen = std::collections::HashSet::new();
        all().into_iter().filter(|number| seen.insert(*number)).collect()
    }
}

/// As Meta does: again after an error.
pub async fn publish(bus: &Bus, number: usize) {
    until("a publish to succeed", async || bus.publish(vec![input(number)]).await.is_ok()).await;
}

async fn inputs_arrive_in_order_with_their_senders_role(network: Network) {
    let committed = Committed::by(&network.join(Role::Orchestrator).await).await;
    let (web, whatsapp) = (network.join(Role::Web).await, network.join(WHATSAPP).await);
    web.publish((0..600).map(input).collect()).await.unwrap();
    // It claims to come from the web. The orchestrator can refuse it, because it is told who sent it.
    whatsapp.publish(vec![input(600)]).await.unwrap();

    assert_eq!(committed.up_to(600).await, Vec::from_iter(0..=600));
    let committed = committed.inputs.lock().unwrap();
    assert_eq!([&committed[0], committed.last().unwrap()], [&(Role::Web, input(0)), &(WHATSAPP, input(600))]);
    assert!(Role::Web.may_publish(&input(0)) && !WHATSAPP.may_publish(&input(600)));
}

async fn a_failed_commit_loses_nothing_and_keeps_the_order(network: Network) {
    let failed = Arc::new(AtomicBool::new(false));
    let once = failed.clone();
    let fails = move |envelope: &Envelope| number(envelope) == 5 && !once.swap(true, Ordering::SeqCst);
    let committed = Committed::unless(&network.join(Role::Orchestrator).await, fails).await;
    let web = network.join(Role::Web).await;
    for number in 0..=20 {
        publish(&web, number).await;
    }
    assert_eq!(committed.up_to(20).await, Vec::from_iter(0..=20));
    assert!(failed.load(Ordering::SeqCst));
}

async fn an_input_is_acknowledged_only_if_it_will_arrive(network: Network) {
    let web = network.join(Role::Web).await;
    let acknowledged = web.publish(vec![input(0)]).await.is_ok();
    let committed = Committed::by(&network.join(Role::Orchestrator).await).await;
    publish(&web, 1).await;

    assert_eq!(acknowledged, matches!(network, Network::OverNats { .. }), "only NATS has a queue");
    assert_eq!(committed.up_to(1).await.contains(&0), acknowledged);
}

async fn a_batch_of_over_a_mebibyte_arrives(network: Network) {
    let committed = Committed::by(&network.join(Role::Orchestrator).await).await;
    let long = Input::Message(Inbound { text: "é".repeat(32_000), ..Inbound::default() });
    let batch: Vec<_> = (0..40).map(|number| Envelope { input: long.clone(), ..input(number) }).collect();
    network.join(Role::Web).await.publish(batch).await.unwrap();

    assert_eq!(committed.up_to(39).await, Vec::from_iter(0..40));
    assert!(committed.inputs.lock().unwrap().iter().all(|(_, envelope)| envelope.input == long));
}

async fn each_of_many_visitors_keeps_their_order(network: Network) {
    const VISITORS: usize = 50;
    let committed = Committed::by(&network.join(Role::Orchestrator).await).await;
    let mixed = (0..10 * VISITORS).map(|n| Envelope { aliases: vec![(n % VISITORS).to_string()], ..input(n) });
    network.join(Role::Web).await.publish(mixed.collect()).await.unwrap();

    for visitor in 0..VISITORS {
        let mut theirs = committed.up_to(9 * VISITORS + visitor).await;
        theirs.retain(|number| number % VISITORS == visitor);
        assert_eq!(theirs, Vec::from_iter((0..10).map(|round| round * VISITORS + visitor)));
    }
}

#[tokio::test]
async fn an_input_of_a_later_release_stays_queued_and_one_that_is_no_input_is_dropped() {
    let network = Network::over_nats().await;
    let (web, Network::OverNats { server, .. }) = (network.join(Role::Web).await, &network) else { unreachable!() };
    let jetstream = async_nats::jetstream::new(async_nats::connect(server.url()).await.unwrap());
    let subject = format!("prusik.tern-tea.input.web.{}", input(0).partition());
    let later = serde_json::json!({"channel": "web", "aliases": ["visitor"], "input": {"type": "unheard_of"}});
    for (number, bytes) in [b"noise".to_vec(), rmp_serde::to_vec_named(&later).unwrap()].into_iter().enumerate() {
        publish(&web, number).await;
        jetstream.publish(subject.clone(), bytes.into()).await.unwrap().await.unwrap();
    }
    publish(&web, 2).await;

    let committed = Committed::by(&network.join(Role::Orchestrator).await).await;
    let stream = jetstream.get_stream(jetstream.stream_by_subject(&subject).await.unwrap()).await.unwrap();
    until("only the last two to be left", async || stream.get_info().await.unwrap().state.messages == 2).await;
    assert_eq!(committed.up_to(1).await, [0, 1]);
}

fn receipt(number: usize) -> Envelope {
    let echo = Echo { external_id: number.to_string(), address: Default::default(), text: "Hello".into() };
    Envelope { input: Input::Echo(echo), ..input(number) }
}

#[tokio::test]
async fn an_input_that_format_1_queued_in_the_clear_arrives() {
    let network = Network::over_nats().await;
    let (orchestrator, Network::OverNats { server, .. }) = (network.join(Role::Orchestrator).await, &network) else {
        unreachable!()
    };
    let jetstream = async_nats::jetstream::new(async_nats::connect(server.url()).await.unwrap());
    let subject = format!("prusik.tern-tea.input.web.{}", input(0).partition());
    jetstream.publish(subject, rmp_serde::to_vec_named(&input(0)).unwrap().into()).await.unwrap().await.unwrap();
    assert_eq!(Committed::by(&orchestrator).await.up_to(0).await, [0]);
}

#[tokio::test]
async fn receipts_pass_a_backlog_and_a_queue_that_is_full() {
    let network = Network::over_nats().await;
    let (web, Network::OverNats { server, .. }) = (network.join(Role::Web).await, &network) else { unreachable!() };
    let overloaded = Arc::new(AtomicBool::new(true));
    let still = overloaded.clone();
    let refuses = move |envelope: &Envelope| !envelope.is_receipt() && still.load(Ordering::SeqCst);
    let committed = Committed::unless(&network.join(Role::Orchestrator).await, refuses).await;
    web.publish((0..600).map(input).chain([receipt(600)]).collect()).await.unwrap();
    assert_eq!(committed.up_to(600).await, [600]);

    let jetstream = async_nats::jetstream::new(async_nats::connect(server.url()).await.unwrap());
    let info = jetstream.get_stream("prusik-tern-tea-inputs").await.unwrap().get_info().await.unwrap();
    let full = async_nats::jetstream::stream::Config { max_messages: info.state.messages as i64, ..info.config };
    jetstream.update_stream(full).await.unwrap();
    assert_eq!(web.publish(vec![receipt(601)]).await, Ok(()));
    assert!(matches!(web.publish(vec![input(999), receipt(602)]).await, Err(prusik_bus::Error::Full(_))));
    assert_eq!(committed.up_to(602).await, [600, 601, 602]);

    overloaded.store(false, Ordering::SeqCst);
    assert_eq!(committed.up_to(599).await[3..], Vec::from_iter(0..600));
}
