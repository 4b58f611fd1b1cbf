//! One contact for a person, one pace for an account and one limit on signing in, however many processes there are.

use std::time::{Duration, Instant};

use prusik_conversation::partition_of;
use prusik_stand_ins::meta::{Channel, Person};
use serde_json::json;

use super::{Cluster, ORCHESTRATORS, phones, setup};
use crate::support::{answer, http, items, until};

#[tokio::test]
async fn a_person_is_one_contact_in_order_whichever_alias_comes_first() {
    let cluster = Cluster::start(setup(), &[]).await;
    // All of it is queued first, so that the orchestrators meet it at the same moment.
    for name in ORCHESTRATORS {
        assert!(cluster.rig.end(name, "TERM").await);
    }
    for (index, phone) in phones().into_iter().enumerate() {
        let apart = |id: &String| usize::from(partition_of(id)) == (index + 1 + index % 5) % phones().len();
        let hidden =
            Person::new(Channel::Whatsapp, &(0..).map(|n| format!("PT.{index}0{n}")).find(apart).expect("an id"));
        let (both, by_phone) =
            (Person { phone: Some(phone.clone()), ..hidden.clone() }, Person::new(Channel::Whatsapp, &phone));
        let first = [&both, &hidden, &by_phone][index % 3];
        for (number, person) in [first, &both, &hidden, &by_phone, &hidden, &by_phone].into_iter().enumerate() {
            cluster.post(&person.text(&format!("note/{number}"))).await;
        }
    }
    cluster.rig.start(&ORCHESTRATORS).await;
    for phone in phones() {
        let mut said = String::new();
        until("the last message", async || {
            said = cluster.json(&["contacts", "export", &phone]).await["conversations"][0]["records"]
                .take()
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|record| record["input"]["text"].as_str()?.strip_prefix("note/"))
                .collect();
            said.len() == 6
        })
        .await;
        assert_eq!(said, "012345");
    }
    assert_eq!(items(&cluster.json(&["conversations"]).await).len(), phones().len());
}

#[tokio::test]
async fn copies_of_delivery_share_a_rate_and_copies_of_the_console_a_limit() {
    let cluster = Cluster::start(setup().env("PRUSIK_WHATSAPP_RATE", "2"), &["console-2"]).await;
    let began = Instant::now();
    cluster.round("Paced").await;
    assert!(began.elapsed() >= Duration::from_millis(500) * (phones().len() as u32 - 1));

    let mut statuses = Vec::new();
    for console in ["console", "console-2"].repeat(6) {
        let request = http().post(format!("{}/api/v1/session", cluster.urls[console]));
        statuses.push(answer(request.json(&json!({"name": "Ana", "password": "not her password"}))).await.0);
    }
    assert_eq!(statuses, [&[401; 10][..], &[429; 2]].concat());
}
