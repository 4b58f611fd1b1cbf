//! Quick messages get one answer, soon, and the visitor sees that it is coming.

use prusik_stand_ins::meta::webhooks::{batch, message_id};

use super::{MESSENGERS, files, last_prompt, setup, slow, times};
use crate::support::{Via, assert_has, until};

#[tokio::test]
async fn texts_and_an_album_get_one_turn_after_the_quiet_period() {
    let system = setup().env("PRUSIK_BURST_MS", "700").start().await;
    for via in MESSENGERS {
        let (visitor, channel) = (system.visitor(via).await, via.messenger().expect("a messenger"));
        let photo = || visitor.person().media(&system.meta.host_media(channel, "image/png", files::PNG), None);
        let burst = [visitor.compose("Hi", None), photo(), photo(), photo(), visitor.compose("Which is oolong?", None)];
        visitor.deliver(&batch(&burst)).await;
        assert_eq!(visitor.rest().await, ["Noted."]);
        assert_eq!(last_prompt(&system).matches("data:image/png").count(), 3);
        assert_has(&last_prompt(&system), "Which is oolong?");
        let (said, asked) =
            (times(&system, &visitor, "visitor_said").await, times(&system, &visitor, "model_asked").await);
        assert!(matches!(asked[..], [at] if at >= said[0] + 700), "{said:?} {asked:?}");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_draft_that_a_later_message_overtakes_is_never_sent() {
    for via in MESSENGERS {
        let (setup, gate) = slow(setup());
        let system = setup.start().await;
        let visitor = system.visitor(via).await;
        visitor.say("say Green, slowly").await;
        system.model.wait_for_requests(1).await;
        visitor.say("say Black").await;
        gate.open();
        assert_eq!(visitor.rest().await, ["Black"]);
        assert_eq!(visitor.events("discarded").await[0]["reason"], "overtaken");
        system.verify().await;
    }
}

#[tokio::test]
async fn a_visitor_who_never_pauses_is_answered_all_the_same() {
    let system = setup().env("PRUSIK_BURST_MS", "500").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    until("an answer", async || {
        visitor.say("And another thing").await;
        !visitor.inbox().await.is_empty()
    })
    .await;
    visitor.rest().await;
    system.verify().await;
}

#[tokio::test]
async fn the_web_has_no_quiet_period_and_messengers_show_read_and_typing_during_theirs() {
    let system = setup().env("PRUSIK_BURST_MS", "600000").start().await;
    assert_eq!(system.visitor(Via::Web).await.ask("Hello").await, "Noted.");
    for via in MESSENGERS {
        let visitor = system.visitor(via).await;
        let message = visitor.compose("Hello", None);
        visitor.deliver(&message).await;
        let about = if via == Via::Whatsapp { message_id(&message) } else { visitor.id.clone() };
        let shown = system.meta.wait_until(|meta| {
            let signals: Vec<_> = meta.signals().into_iter().filter(|signal| signal.about == about).collect();
            signals.iter().any(|signal| signal.read) && signals.iter().any(|signal| signal.typing)
        });
        shown.await;
    }
    assert_eq!((system.meta.attempts(), system.model.requests().len()), (0, 1));
}
