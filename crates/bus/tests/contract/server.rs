//! What only a bus with a server can meet.

use std::sync::atomic::Ordering;

use prusik_bus::Error;
use prusik_messages::{Fault, Request, Role};
use serde::{Deserialize, Serialize};

use crate::connect;
use crate::inputs::{Committed, input, publish};
use crate::nats::Nats;
use crate::requests::{reverse, serve};
use crate::updates::{next, update};
use crate::wait::until;

#[tokio::test]
async fn two_deployments_on_one_server_hear_nothing_of_each_other() {
    let store = tempfile::tempdir().unwrap();
    let server = Nats::start(store.path()).await;
    let (tea, coffee) = (connect(&server, "tea", Role::Web).await, connect(&server, "tea-2", Role::Web).await);
    let (of_tea, of_coffee) = (Committed::by(&tea).await, Committed::by(&coffee).await);
    let mut updates = coffee.updates().await.unwrap();
    serve(&tea.as_role(Role::Delivery)).await;

    tea.broadcast(update(1)).await;
    publish(&tea, 1).await;
    publish(&coffee, 2).await;
    publish(&tea, 3).await;
    coffee.broadcast(update(2)).await;

    assert_eq!((of_tea.up_to(3).await, of_coffee.up_to(2).await), (vec![1, 3], vec![2]));
    assert_eq!(next(&mut updates).await, update(2));
    assert_eq!(reverse(&coffee, b"ab").await, Err(Error::NoService(Role::Delivery)));
}

#[tokio::test]
async fn a_restart_of_the_server_loses_no_input_and_replays_no_request() {
    let store = tempfile::tempdir().unwrap();
    let server = Nats::start(store.path()).await;
    let web = connect(&server, "tea", Role::Web).await;
    let (handled, mut updates) = (serve(&web.as_role(Role::Delivery)).await, web.updates().await.unwrap());
    let restart = async || {
        server.kill();
        until("the loss to be noticed", async || !web.is_connected()).await;
        assert!(matches!(web.publish(vec![input(99)]).await, Err(Error::Transport(_))));
        assert!(matches!(reverse(&web, b"ab").await, Err(Error::Transport(_))));
        server.restart().await;
        until("a new connection", async || web.is_connected()).await;
    };

    // First with inputs in the queue, and then under a consumer.
    web.publish((0..5).map(input).collect()).await.unwrap();
    restart().await;
    let committed = Committed::by(&web.as_role(Role::Orchestrator)).await;
    assert_eq!(committed.up_to(4).await, Vec::from_iter(0..5));
    restart().await;
    publish(&web, 5).await;
    assert_eq!(committed.up_to(5).await, Vec::from_iter(0..6));

    assert_eq!(reverse(&web, b"cd").await, Ok(b"dc".into()));
    assert_eq!(handled.load(Ordering::SeqCst), 1);
    web.broadcast(update(1)).await;
    assert_eq!(next(&mut updates).await, update(1));
}

#[tokio::test]
async fn a_consumer_that_dies_before_its_commit_leaves_the_inputs_to_the_next() {
    let store = tempfile::tempdir().unwrap();
    let server = Nats::start(store.path()).await;
    let (web, first) = (connect(&server, "tea", Role::Web).await, connect(&server, "tea", Role::Orchestrator).await);
    let (reached, mut commits) = tokio::sync::mpsc::unbounded_channel();
    let hang = move |_| {
        reached.send(()).unwrap();
        std::future::pending()
    };
    first.consume(hang).await.unwrap();
    let held = first.hold(input(0).partition()).await.unwrap();
    web.publish((0..5).map(input).collect()).await.unwrap();
    until("a commit to begin", async || commits.try_recv().is_ok()).await;
    drop(held);

    let committed = Committed::by(&connect(&server, "tea", Role::Orchestrator).await).await;
    publish(&web, 5).await;
    assert_eq!(committed.up_to(5).await, Vec::from_iter(0..6));
}

#[derive(Clone, Serialize, Deserialize)]
struct WhoOwns(u8);

impl Request for WhoOwns {
    type Reply = u8;
    const NAME: &'static str = "who-owns";
    const FROM: &'static [Role] = &[Role::Web];
    const REPEATABLE: bool = true;

    fn to(&self) -> Role {
        Role::Orchestrator
    }

    fn partition(&self) -> u8 {
        1
    }
}

#[tokio::test]
async fn an_orchestrator_passes_a_request_on_to_the_partitions_owner() {
    let store = tempfile::tempdir().unwrap();
    let server = Nats::start(store.path()).await;
    let own = async |partition: u8| {
        let bus = connect(&server, "tea", Role::Orchestrator).await;
        let answer = move |wanted| if wanted == partition { Ok(partition) } else { Err(Fault::Elsewhere(wanted)) };
        bus.serve(move |_, WhoOwns(wanted)| std::future::ready(answer(wanted))).await.unwrap();
        bus.hold(partition).await.unwrap()
    };
    let (web, _owners) = (connect(&server, "tea", Role::Web).await, [own(1).await, own(2).await]);
    assert_eq!([web.request(&WhoOwns(1)).await, web.request(&WhoOwns(2)).await], [Ok(1), Ok(2)]);
}

#[tokio::test]
async fn a_read_that_is_lost_with_its_orchestrator_is_answered_by_the_next() {
    let store = tempfile::tempdir().unwrap();
    let server = Nats::start(store.path()).await;
    let (web, first) = (connect(&server, "tea", Role::Web).await, connect(&server, "tea", Role::Orchestrator).await);
    let (reached, mut asked) = tokio::sync::mpsc::unbounded_channel();
    let hang = move |_, WhoOwns(_)| {
        reached.send(()).unwrap();
        std::future::pending()
    };
    first.serve(hang).await.unwrap();
    let held = first.hold(1).await.unwrap();
    let take_over = async {
        asked.recv().await;
        drop(held);
        let next = connect(&server, "tea", Role::Orchestrator).await;
        next.serve(|_, WhoOwns(wanted)| std::future::ready(Ok(wanted))).await.unwrap();
        next.hold(1).await.unwrap()
    };
    let (answer, _held) = tokio::join!(web.request(&WhoOwns(1)), take_over);
    assert_eq!(answer, Ok(1));
}

#[tokio::test]
async fn a_server_that_dies_while_a_consumer_is_being_made_does_not_strand_the_inputs() {
    let store = tempfile::tempdir().unwrap();
    let server = Nats::start(store.path()).await;
    let web = connect(&server, "tea", Role::Web).await;
    // On this one thread, the consumers are still being made when it returns.
    let committed = Committed::by(&connect(&server, "tea", Role::Orchestrator).await).await;
    tokio::task::yield_now().await;
    server.restart().await;

    publish(&web, 0).await;
    assert_eq!(committed.up_to(0).await, [0]);
}
