//! The agent is told which message a tap or a reply belongs to, however long ago that was sent.

use serde_json::json;

use super::{last_prompt, setup, staff};
use crate::support::{Via, assert_has};

#[tokio::test]
async fn a_tap_on_a_reminder_of_an_earlier_conversation_comes_with_that_reminder() {
    let system = setup().start().await;
    let (visitor, stranger) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    for day in ["Tuesday", "Friday", "Sunday"] {
        system.run(&["send", "--to", &format!("+{}", visitor.id), "--template", "reminder", "--param", day]).await.ok();
        visitor.rest().await;
        staff(&system, &visitor, &["close"]).await;
    }
    let (button, context) = (json!({"text": "Confirm", "payload": "yes-41"}), json!({"id": system.meta.sent()[0].id}));
    let tap = json!({"type": "button", "button": button, "context": context});
    visitor.deliver(&visitor.person().message(tap.clone())).await;
    visitor.hear().await;
    ["yes-41", "Tuesday", "Odile"].into_iter().for_each(|seen| assert_has(&last_prompt(&system), seen));
    assert!(!last_prompt(&system).contains("Friday\\\""));

    stranger.deliver(&stranger.person().message(tap)).await;
    stranger.hear().await;
    assert_has(&last_prompt(&system), "belongs to an earlier message");
    system.verify().await;
}
