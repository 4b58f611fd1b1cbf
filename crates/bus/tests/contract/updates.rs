//! A broadcast reaches everyone who is listening, and is not kept.

use futures::{Stream, StreamExt};
use prusik_conversation::ConversationId;
use prusik_conversation::transcript::Presence;
use prusik_messages::{Role, Update};

use crate::Network;
use crate::wait::WAIT_MAX;

on_both_transports!(every_listener_gets_every_update_in_order);

pub fn update(number: u64) -> Update {
    Update {
        conversation: ConversationId::new("visitor", number << 4),
        visitor: None,
        bound: false,
        items: Vec::new(),
        presence: Presence::default(),
    }
}

pub async fn next(updates: &mut (impl Stream<Item = std::sync::Arc<Update>> + Unpin)) -> Update {
    let update = tokio::time::timeout(WAIT_MAX, updates.next()).await.expect("an update");
    Update::clone(&update.expect("an open stream"))
}

async fn every_listener_gets_every_update_in_order(network: Network) {
    let orchestrator = network.join(Role::Orchestrator).await;
    let mut early = network.join(Role::Web).await.updates().await.unwrap();
    orchestrator.broadcast(update(0)).await;
    assert_eq!(next(&mut early).await, update(0));

    let mut late = network.join(Role::Web).await.updates().await.unwrap();
    for number in 1..50 {
        orchestrator.broadcast(update(number)).await;
    }
    for number in 1..50 {
        assert_eq!([next(&mut early).await, next(&mut late).await], [update(number), update(number)]);
    }
}
