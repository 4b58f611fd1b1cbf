//! A request is handled once at most, and its sender learns which way it went.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::join_all;
use prusik_bus::{Bus, Error};
use prusik_messages::{Fault, Request, Role};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tokio::sync::{Barrier, Notify};

use crate::Network;
use crate::wait::{WAIT_MAX, until};
use crate::{INSTAGRAM, WHATSAPP};

on_both_transports!(
    requests_are_answered_side_by_side,
    another_role_is_refused_before_the_handler_runs,
    a_missing_service_is_named,
    a_handlers_error_comes_back_in_its_words,
    a_handler_runs_to_its_end_after_a_time_out,
    a_request_and_its_reply_can_exceed_a_mebibyte,
    one_of_two_handlers_takes_each_request,
);

#[derive(Clone, Serialize, Deserialize)]
pub struct Reverse(ByteBuf);

impl Request for Reverse {
    type Reply = ByteBuf;
    const NAME: &'static str = "reverse";
    const FROM: &'static [Role] = &[Role::Web, Role::Console];
    const TIMEOUT: Duration = WAIT_MAX;

    fn to(&self) -> Role {
        Role::Delivery
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Hurry;

impl Request for Hurry {
    type Reply = ();
    const NAME: &'static str = "hurry";
    const FROM: &'static [Role] = &[Role::Web];
    const TIMEOUT: Duration = Duration::from_millis(200);

    fn to(&self) -> Role {
        Role::Delivery
    }
}

/// Gives the count of requests that reach the handler.
pub async fn serve(bus: &Bus) -> Arc<AtomicUsize> {
    let handled = Arc::new(AtomicUsize::new(0));
    let count = handled.clone();
    let handler = move |_, Reverse(bytes)| {
        count.fetch_add(1, Ordering::SeqCst);
        std::future::ready(Ok(ByteBuf::from(Vec::from_iter(bytes.into_iter().rev()))))
    };
    bus.serve(handler).await.unwrap();
    handled
}

pub async fn reverse(bus: &Bus, bytes: &[u8]) -> Result<Vec<u8>, Error> {
    bus.request(&Reverse(bytes.to_vec().into())).await.map(ByteBuf::into_vec)
}

async fn requests_are_answered_side_by_side(network: Network) {
    let everyone = Arc::new(Barrier::new(20));
    let handler = move |from: Role, Reverse(bytes)| {
        let everyone = everyone.clone();
        async move {
            everyone.wait().await;
            Ok(ByteBuf::from([from.name().as_bytes(), &bytes].concat()))
        }
    };
    network.join(Role::Delivery).await.serve(handler).await.unwrap();
    let (web, console) = (network.join(Role::Web).await, network.join(Role::Console).await);
    let ask = async |number: u8| {
        let (bus, name) = if number < 10 { (&web, "web") } else { (&console, "console") };
        assert_eq!(reverse(bus, &[number]).await, Ok([name.as_bytes(), &[number]].concat()));
    };
    join_all((0..20).map(ask)).await;
}

async fn another_role_is_refused_before_the_handler_runs(network: Network) {
    let handled = serve(&network.join(Role::Delivery).await).await;
    let refusal = reverse(&network.join(WHATSAPP).await, b"ab").await;
    assert_eq!(refusal, Err(Error::Failed(Fault::Forbidden { role: "whatsapp".into(), request: "reverse".into() })));
    assert_eq!(handled.load(Ordering::SeqCst), 0);
}

async fn a_missing_service_is_named(network: Network) {
    let (web, impostor) = (network.join(Role::Web).await, serve(&network.join(INSTAGRAM).await).await);
    assert_eq!(reverse(&web, b"ab").await, Err(Error::NoService(Role::Delivery)));

    let handled = serve(&network.join(Role::Delivery).await).await;
    assert_eq!(reverse(&web, b"cd").await, Ok(b"dc".into()));
    assert_eq!([impostor, handled].map(|count| count.load(Ordering::SeqCst)), [0, 1], "a request was kept for later");
}

async fn a_handlers_error_comes_back_in_its_words(network: Network) {
    const WORDS: &str = "the disk is full.\r\nFree some space, s'il vous plaît";
    network
        .join(Role::Delivery)
        .await
        .serve(|_, _: Reverse| async { Err(Fault::Stalled(WORDS.into())) })
        .await
        .unwrap();
    assert_eq!(reverse(&network.join(Role::Web).await, b"ab").await, Err(Error::Failed(Fault::Stalled(WORDS.into()))));
}

async fn a_handler_runs_to_its_end_after_a_time_out(network: Network) {
    let (go_on, ended) = (Arc::new(Notify::new()), Arc::new(AtomicUsize::new(0)));
    let shared = (go_on.clone(), ended.clone());
    let handler = move |_, Hurry| {
        let (go_on, ended) = shared.clone();
        async move {
            go_on.notified().await;
            ended.fetch_add(1, Ordering::SeqCst);
            Ok(())
        }
    };
    network.join(Role::Delivery).await.serve(handler).await.unwrap();
    let web = network.join(Role::Web).await;
    assert_eq!(web.request(&Hurry).await, Err(Error::TimedOut(Role::Delivery)));
    go_on.notify_one();
    until("the handler to end", async || ended.load(Ordering::SeqCst) == 1).await;
}

async fn a_request_and_its_reply_can_exceed_a_mebibyte(network: Network) {
    serve(&network.join(Role::Delivery).await).await;
    let web = network.join(Role::Web).await;
    for length in [0, 900 * 1024 - 5, 900 * 1024, 1024 * 1024, 3 * 1024 * 1024] {
        let bytes: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
        assert!(reverse(&web, &bytes).await.unwrap().iter().eq(bytes.iter().rev()), "{length} bytes");
    }
}

async fn one_of_two_handlers_takes_each_request(network: Network) {
    let first = serve(&network.join(Role::Delivery).await).await;
    let second = serve(&network.join(Role::Delivery).await).await;
    let web = network.join(Role::Web).await;
    for _ in 0..20 {
        reverse(&web, b"ab").await.unwrap();
    }
    assert_eq!(first.load(Ordering::SeqCst) + second.load(Ordering::SeqCst), 20);
}
