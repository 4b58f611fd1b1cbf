//! Orchestrators die, freeze, lose their disks and are restarted.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::Reply;

use super::{Cluster, ORCHESTRATORS, OTHERS, phones, setup};
use crate::support::{shop, until};

#[tokio::test]
async fn conversations_outlive_a_frozen_a_killed_and_a_wiped_orchestrator() {
    let (gate, [first, second, third]) = (Gate::new(), ORCHESTRATORS);
    let (held, stale) = (gate.clone(), std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true)));
    let is_stale = stale.clone();
    let setup = setup().model(move |asked| {
        match asked.last_text().ends_with("Two") && is_stale.load(std::sync::atomic::Ordering::SeqCst) {
            true => Reply::text("Begun before the freeze").after(held.clone()),
            false => shop::puppet(asked),
        }
    });
    let cluster = Cluster::start(setup, &[]).await;
    let (rig, model) = (&cluster.rig, &cluster.system.model);
    cluster.round("One").await;

    // It freezes with turns waiting for the model, whose answers it finds when it thaws.
    let asked = model.requests().len();
    for phone in phones() {
        cluster.say(&phone, "say Two").await;
    }
    until("every turn to wait", async || model.requests().len() >= asked + phones().len()).await;
    stale.store(false, std::sync::atomic::Ordering::SeqCst);
    rig.signal(first, "STOP");
    cluster.spread_over(&[second, third]).await;
    let moved = || Vec::from_iter(phones().into_iter().filter(|phone| cluster.heard(phone).contains(&"Two".into())));
    until("its turns to be taken elsewhere", async || moved().len() >= 4).await;
    gate.open();
    until("every turn to end", async || phones().iter().all(|phone| cluster.heard(phone).len() == 2)).await;
    cluster.round("Three").await;
    rig.signal(first, "CONT");
    cluster.spread_over(&ORCHESTRATORS).await;
    cluster.round("Four").await;

    at_rest(&cluster).await;
    rig.end(second, "KILL").await;
    cluster.round("Five").await;

    // In the end the one that lost its disk is alone, so every answer comes from what it rebuilt.
    std::fs::remove_dir_all(rig.path(second)).expect("its data folder");
    rig.start(&[second]).await;
    at_rest(&cluster).await;
    rig.end(first, "KILL").await;
    rig.end(third, "KILL").await;
    cluster.round("Six").await;
    assert!(model.requests().pop().expect("a request").to_string().contains("say One"));
    for phone in phones() {
        let mut heard = cluster.heard(&phone);
        heard.remove(1);
        assert_eq!(heard, ["One", "Three", "Four", "Five", "Six"]);
    }
    cluster.verify(phones().len()).await;
}

#[tokio::test]
async fn an_orchestrator_that_slept_through_two_pushes_catches_up_and_serves() {
    let (cluster, [sleeper, others @ ..]) = (Cluster::start(setup(), &[]).await, ORCHESTRATORS);
    let push = async |mark: &str| {
        let manifest = cluster.system.folder.path("prusik.yml");
        std::fs::write(&manifest, std::fs::read_to_string(&manifest).unwrap() + mark).unwrap();
        cluster.json(&["push"]).await;
    };
    cluster.rig.signal(sleeper, "STOP");
    cluster.spread_over(&others).await;
    // The second push destroys the first one's key, more than a batch of entries later.
    push("# One\n").await;
    for round in 0..8 {
        cluster.round(&format!("Round {round}")).await;
    }
    push("# Two\n").await;

    cluster.rig.signal(sleeper, "CONT");
    cluster.spread_over(&ORCHESTRATORS).await;
    cluster.round("Awake").await;
    cluster.verify(phones().len()).await;
}

#[tokio::test]
async fn a_rolling_restart_under_traffic_loses_and_doubles_nothing() {
    let cluster = Cluster::start(setup(), &[]).await;
    let mut said = Vec::new();
    for name in ORCHESTRATORS.into_iter().chain(OTHERS) {
        said.push(format!("While {} restarts", name.replace('-', " ")));
        let restart = async {
            assert!(cluster.rig.end(name, "TERM").await, "{name} did not stop cleanly");
            cluster.rig.start(&[name]).await;
        };
        let words = said.last().expect("the words");
        if ORCHESTRATORS.contains(&name) {
            let asked = cluster.system.model.requests().len();
            tokio::join!(cluster.round(words), async {
                cluster.system.model.wait_for_requests(asked + 1).await;
                restart.await;
            });
        } else {
            at_rest(&cluster).await;
            restart.await;
            cluster.round(words).await;
        }
    }
    phones().iter().for_each(|phone| assert_eq!(cluster.heard(phone), said));
    cluster.verify(phones().len()).await;
}

/// A send whose outcome is cut off waits a minute for a status, which these tests do not post.
async fn at_rest(cluster: &Cluster) {
    for phone in phones() {
        let path = format!("/conversations/{}", cluster.conversation(&phone).await);
        until("a conversation to come to rest", async || cluster.get(&path).await["doing"].is_null()).await;
    }
}
