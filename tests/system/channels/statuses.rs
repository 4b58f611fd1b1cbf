//! WhatsApp accepts a send and fails it later, with the outcome that the same code has in answer to the send.

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use prusik_stand_ins::meta::Channel;
use serde_json::json;

use super::{delivery, greeted, setup};
use crate::events::with_receiver;
use crate::support::Via;

#[tokio::test]
async fn a_code_that_may_pass_keeps_the_message_and_one_that_may_not_needs_a_person() {
    let receiver = BackendStandIn::start(|_| Respond::raw(204, "")).await;
    let system = with_receiver(setup(), &receiver).start().await;
    for code in [131042, 131031, 131056, 130429, 131048, 131016, 131000] {
        let visitor = greeted(&system, Via::Whatsapp).await;
        let accepted = system.meta.sent().pop().unwrap();
        system.webhook(Channel::Whatsapp, &accepted.failed(code)).await;
        system.webhook(Channel::Whatsapp, &accepted.status("sent")).await;
        assert_eq!(visitor.rest().await, ["Noted."], "{code}");
        assert_eq!(delivery(&system, &visitor).await.0, "sent");
    }
    assert_eq!(system.needing_a_person().await, []);

    let visitor = greeted(&system, Via::Whatsapp).await;
    system.webhook(Channel::Whatsapp, &system.meta.sent().pop().unwrap().failed(131026)).await;
    assert_eq!(system.needing_a_person().await, [(visitor.conversation().await, json!(["failed_send"]))]);
    let mut types: Vec<_> =
        receiver.wait_for_calls(2).await.iter().map(|call| call.json()["type"].to_string()).collect();
    types.sort();
    assert_eq!(types, ["\"channel.paused\"", "\"send.failed\""]);
    let metrics =
        crate::support::http().get(system.url("orchestrator") + "/metrics").send().await.unwrap().text().await.unwrap();
    for counted in ["outcome=\"paused\"} 3", "outcome=\"retry\"} 3", "outcome=\"failed\"} 1"] {
        crate::support::assert_has(&metrics, &format!("prusik_sends_total{{{counted}"));
    }
    system.verify().await;
}
