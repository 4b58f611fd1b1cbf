//! Each orchestrator stores a part, and whatever is asked of the cluster covers the whole.

use std::collections::BTreeSet;

use prusik_identity::SealingKey;
use prusik_store::Store;

use super::{Cluster, ORCHESTRATORS, phones, setup};
use crate::support::{MASTER_KEY, assert_has, items, text, until};

const FOURTH: &str = "orchestrator-4";

#[tokio::test]
async fn a_fourth_orchestrator_takes_its_share_and_nothing_is_left_out() {
    let mut cluster = Cluster::start(setup(), &[]).await;
    cluster.round("One").await;
    cluster.urls.insert(FOURTH, cluster.rig.add(FOURTH, cluster.system.command(&[]), &cluster.rig.nodes));
    cluster.rig.start(&[FOURTH]).await;
    let (all, count) = ([&ORCHESTRATORS[..], &[FOURTH]].concat(), phones().len());
    cluster.spread_over(&all).await;
    until("two copies of each partition, and four of the shared one", async || {
        let stored = all.iter().map(async |name| cluster.metric(name, "prusik_partitions_stored ").await.unwrap_or(0));
        futures::future::join_all(stored).await.iter().sum::<u8>() == 2 * 16 + 4
    })
    .await;
    cluster.round("Two").await;

    let (mut listed, mut after) = (Vec::new(), String::new());
    loop {
        let page = cluster.get(&format!("/conversations?text=two&limit=5{after}")).await;
        assert_eq!(items(&page["lacking"]).len(), 0);
        listed.extend(
            items(&page["conversations"]).iter().map(|one| (one["active_at"].as_i64(), text(&one["id"]).to_owned())),
        );
        let Some(next) = page["next"].as_str() else { break };
        after = format!("&after={next}");
    }
    assert!(listed.len() == count && listed.is_sorted_by(|one, other| one > other), "{listed:?}");
    assert_eq!(cluster.get("/overview").await["totals"]["visitor_messages"], 2 * count);
    for (_, id) in &listed {
        cluster.json(&["flags", "add", id, "Too curt"]).await;
        assert_eq!(items(&cluster.json(&["contacts", "export", id]).await["flags"]).len(), 1);
    }
    cluster.json(&["contacts", "erase", &listed.pop().expect("one").1]).await;
    until("a trim", async || all.iter().any(|name| cluster.rig.log(name).contains("journal was trimmed behind"))).await;
    cluster.verify(count - 1).await;
    cluster.json(&["backup", "whole.backup"]).await;
    cluster.json(&["restore", "whole.backup", "--data", "restored"]).await;
    let restored = cluster.json(&["replay", "--verify", "--data", "restored"]).await;
    assert!(restored["ok"] == true && restored["verified"] == count - 1, "{restored}");

    all.iter().for_each(|name| cluster.rig.signal(name, "STOP"));
    let mut stored = BTreeSet::new();
    for name in all {
        cluster.rig.end(name, "KILL").await;
        let folder = cluster.rig.path(name).display().to_string();
        let partial = cluster.system.run(&["conversations", "--data", &folder]).await;
        assert_has(&partial.err, "Some conversations are left out");
        assert_has(&cluster.system.run(&["backup", "part", "--data", &folder]).await.refused(), "only some");
        let store = Store::open(folder.as_ref(), SealingKey::from_base64(MASTER_KEY).unwrap()).unwrap();
        let ids = Vec::from_iter(store.listing(0, None).map(|listed| listed.unwrap().conversation));
        assert!(ids.len() * 100 <= (count - 1) * 60, "{name} stores {} conversations", ids.len());
        stored.extend(ids);
    }
    assert_eq!(stored.len(), count - 1);
}
