//! Our own echoes are history; a person's is a takeover.

use prusik_conversation::*;

use crate::chat::*;
use crate::fixtures::*;

fn sending_hi() -> (Chat, Parcel) {
    let mut chat = Chat::instagram();
    chat.says("Hello");
    chat.model_says("Hi.");
    let parcel = chat.claim();
    (chat, parcel)
}

#[test]
fn our_own_echo_is_no_takeover_whether_it_comes_before_or_after_the_answer() {
    for (text, early) in [("Hi.", true), ("Hi.", false), ("Hi, as Instagram rewrote it.", true)] {
        let (mut chat, parcel) = sending_hi();
        let mut inputs = [Input::SendEnded { id: parcel.id, outcome: sent("out-1") }, echo("out-1", text)];
        inputs.rotate_left(early.into());
        inputs.into_iter().for_each(|input| drop(chat.take(input)));
        assert!(chat.state.handoff() == Handoff::Agent && !chat.state.is_busy());
    }
}

#[test]
fn an_echo_with_the_same_text_settles_an_unknown_send() {
    let (mut chat, parcel) = sending_hi();
    chat.take(Input::SendEnded { id: parcel.id, outcome: unknown() });
    chat.take(echo("out-1", "Hi."));
    assert!(chat.state.handoff() == Handoff::Agent && !chat.state.is_busy());
}

#[test]
fn a_persons_echo_during_a_send_takes_over_before_the_next_claim() {
    let (mut chat, parcel) = sending_hi();
    chat.says("And another thing");
    chat.model_says("Go on.");
    chat.take(echo("app-1", "Ana here."));
    assert_eq!(chat.state.handoff(), Handoff::Agent);
    chat.take(Input::SendEnded { id: parcel.id, outcome: sent("out-1") });
    assert_eq!((chat.state.handoff(), chat.next_part()), (Handoff::Human, None));
}

#[test]
fn a_held_echo_does_not_undo_a_release_that_came_after_it() {
    let (mut chat, parcel) = sending_hi();
    chat.staff(StaffAction::Takeover);
    chat.take(echo("app-1", "Ana here."));
    chat.staff(StaffAction::Release);
    chat.says("And another thing");
    chat.take(Input::SendEnded { id: parcel.id, outcome: sent("out-1") });
    assert_eq!(chat.state.handoff(), Handoff::Agent);
    // The first draft was begun before Ana's words were known.
    chat.model_says("Go on.");
    chat.model_says("As Ana said.");
    assert_eq!(chat.received(), ["As Ana said."]);
}

#[test]
fn on_whatsapp_every_echo_is_a_person_and_the_agent_later_sees_it() {
    let mut chat = Chat::whatsapp();
    chat.says("Hello");
    chat.model_says("Hi.");
    chat.take(echo("app-1", "Ana here."));
    assert!(chat.state.handoff() == Handoff::Human && chat.received().is_empty());
    chat.staff(StaffAction::Release);
    chat.says("Thanks");
    assert!(chat.model_sees("Ana here.") && !chat.model_sees("Hi."));
}

#[test]
fn the_late_echo_of_a_first_copy_is_ours_too() {
    let (mut chat, first) = sending_hi();
    chat.take(Input::SendEnded { id: first.id, outcome: unknown() });
    let second = chat.claim();
    chat.take(echo("out-2", "Hi."));
    chat.take(Input::SendEnded { id: second.id, outcome: sent("out-2") });
    chat.take(echo("out-1", "Hi."));
    assert_eq!(chat.state.handoff(), Handoff::Agent);
}
