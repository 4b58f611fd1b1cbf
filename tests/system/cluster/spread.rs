//! What must not depend on which orchestrator owns a partition.

use prusik_conversation::partition_of;
use prusik_stand_ins::meta::{Channel, Person};
use serde_json::json;

use super::{Cluster, ORCHESTRATORS, phones, setup};
use crate::support::{answer, http, items, shop, text, until};

#[tokio::test]
async fn staff_timers_secrets_and_versions_reach_every_partition() {
    let setup = setup().edit("prusik.yml", "handoff: {}", "handoff: {return_after: 2s}");
    // Larger than a NATS message, so that it crosses the bus in pieces and the journal as an object.
    let setup = setup.file("kb/help/long.md", format!("# Leaves\n\n{}", "Keep the leaves dry.\n\n".repeat(45_000)));
    let cluster = Cluster::start(setup, &["web", "instagram"]).await;
    let system = &cluster.system;
    cluster.round("Hello").await;
    assert_eq!(items(&cluster.json(&["conversations"]).await).len(), phones().len());

    cluster.json(&["secrets", "set", "SHOP_KEY", "the-new-shop-key"]).await;
    system.folder.write("prusik.yml", system.folder.read("prusik.yml").replace("Help with tea", "Help with matcha"));
    cluster.json(&["push"]).await;
    cluster.json(&["publish"]).await;
    system.folder.write("prusik.yml", system.folder.read("prusik.yml").replace("matcha", "unpublished things"));
    for phone in phones() {
        // The others learn of both changes through the journal, in order and a moment later.
        let mut tries = 0;
        until("the published version", async || {
            tries += 1;
            cluster.say(&phone, &format!("say Try {tries}")).await;
            cluster.hears(&phone, &format!("Try {tries}")).await;
            system.model.requests().pop().expect("a request").to_string().contains("Help with matcha")
        })
        .await;
        cluster.say(&phone, shop::FIND).await;
        cluster.hears(&phone, &format!("Result: ok shipped {}", shop::TRACKING_URL)).await;
    }
    assert!(system.backend.calls().iter().all(|call| call.header("authorization") == Some("Bearer the-new-shop-key")));

    for phone in phones() {
        cluster.json(&["send", "--to", &phone, "--text", "Due", "--at", "3s", "--key", &phone]).await;
    }
    // What one has scheduled, the next owner sends.
    assert!(cluster.rig.end(ORCHESTRATORS[0], "TERM").await);
    for phone in phones() {
        cluster.hears(&phone, "Due").await;
        cluster.json(&["takeover", &cluster.conversation(&phone).await]).await;
    }
    cluster.rig.start(&ORCHESTRATORS).await;
    for phone in phones() {
        let path = format!("/conversations/{}", cluster.conversation(&phone).await);
        until("the agent to return", async || cluster.get(&path).await["handoff"] != "human").await;
    }
    cluster.spread_over(&ORCHESTRATORS).await;

    one_contact_under_names_in_every_partition(&cluster).await;
    a_web_visitor_is_answered(&cluster).await;
    let found = cluster.get("/conversations?text=find_order").await;
    assert_eq!(items(&found["conversations"]).len(), phones().len());
    cluster.verify(phones().len() + 1).await;
}

/// Each new name hashes to another partition than the contact's, so most of these inputs are passed on.
async fn one_contact_under_names_in_every_partition(cluster: &Cluster) {
    for (index, phone) in phones().into_iter().enumerate() {
        let apart = |id: &String| usize::from(partition_of(id)) == (index + 1 + index % 3) % phones().len();
        let id = (0..).map(|n| format!("PT.{index}0{n}")).find(apart).expect("an id");
        let hidden = Person::new(Channel::Whatsapp, &id);
        cluster.post(&Person { phone: Some(phone.clone()), ..hidden.clone() }.text("say Both")).await;
        cluster.hears(&phone, "Both").await;
        cluster.post(&hidden.text("say Hidden")).await;
        cluster.hears(&id, "Hidden").await;
    }
    assert_eq!(items(&cluster.json(&["conversations"]).await).len(), phones().len());
}

async fn a_web_visitor_is_answered(cluster: &Cluster) {
    let url = |route: &str| format!("{}/api/v1/chat/{route}", cluster.urls["web"]);
    let key = answer(http().post(url("visitors"))).await.1["key"].take();
    let message = json!({"id": "m1", "text": "Hello"});
    assert_eq!(answer(http().post(url("messages")).bearer_auth(text(&key)).json(&message)).await.0 / 100, 2);
    let read = async || answer(http().get(url("messages")).bearer_auth(text(&key))).await.1.to_string();
    until("an answer on the web", async || read().await.contains("Noted.")).await;
}
