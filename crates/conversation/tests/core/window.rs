//! The 24-hour window.

use prusik_conversation::*;

use crate::chat::*;
use crate::fixtures::*;

const TEMPLATE: &str = "template reopen";

fn careful() -> Chat {
    Chat::new(WHATSAPP, &CAREFUL_SHOP)
}

fn a_day_later(mut chat: Chat) -> Chat {
    chat.says("Hello");
    chat.model_says("Hi.");
    chat.received();
    chat.wait(DAY);
    chat
}

fn bounce(chat: &mut Chat, parcel: &Parcel, id: &str) {
    chat.status(parcel, id, Progress::Failed, Some(window_closed()));
}

#[test]
fn messages_wait_behind_one_template_until_the_visitor_answers() {
    let mut chat = a_day_later(careful());
    chat.staff_says("One");
    chat.staff_says("Two");
    assert_eq!(chat.received(), [TEMPLATE]);
    assert_refused(chat.staff(StaffAction::Close), "would lose it");
    chat.says("Yes?");
    assert_eq!(chat.received(), ["One", "Two"]);
    assert_eq!(chat.staff(StaffAction::Close), Outcome::Accepted);
}

#[test]
fn after_a_week_the_wait_is_reported_and_the_next_message_gets_its_own_template() {
    let mut chat = a_day_later(careful());
    chat.staff_says("One");
    chat.received();
    chat.wait(8 * DAY);
    assert_eq!(chat.failed_sends(), 1);
    chat.staff_says("Two");
    assert_eq!(chat.received(), [TEMPLATE]);
    chat.says("Yes?");
    assert_eq!(chat.received(), ["Two"]);
}

#[test]
fn without_a_template_a_late_message_fails_with_the_remedy() {
    let mut chat = a_day_later(Chat::whatsapp());
    let reminder = outreach(notice("Reminder"), Terms::default());
    assert_refused(chat.take(reminder), "reopen_template");
    chat.staff_says("One");
    assert_eq!((chat.failed_sends(), chat.next_part()), (1, None));
}

#[test]
fn on_instagram_staff_have_a_week_under_the_human_agent_tag() {
    let mut chat = a_day_later(Chat::instagram());
    chat.staff_says("One");
    assert!(chat.send(sent("out-2")).human_agent);
    chat.wait(6 * DAY);
    chat.staff_says("Two");
    assert_eq!((chat.failed_sends(), chat.next_part()), (1, None));
}

#[test]
fn a_send_refused_for_the_window_is_kept() {
    let mut chat = careful();
    chat.says("Hello");
    chat.staff_says("One");
    chat.send(SendOutcome::WindowClosed { reason: WINDOW_ERROR.into() });
    assert_eq!(chat.received(), [TEMPLATE]);
    chat.says("Yes?");
    assert_eq!(chat.received(), ["One"]);
}

#[test]
fn sends_that_fail_late_for_the_window_are_kept_once_each_in_order_and_as_rendered() {
    let mut chat = careful();
    chat.says("Hello");
    ["**One**", "Two", "Three"].into_iter().for_each(|text| drop(chat.staff_says(text)));
    let (one, two, three) = (chat.send(sent("out-1")), chat.send(sent("out-2")), chat.claim());
    bounce(&mut chat, &two, "out-2");
    bounce(&mut chat, &three, "out-3");
    chat.take(Input::SendEnded { id: three.id, outcome: sent("out-3") });
    bounce(&mut chat, &one, "out-1");
    bounce(&mut chat, &one, "out-1");
    chat.status(&one, "out-1", Progress::Sent, None);
    chat.restart();
    assert_eq!(chat.received(), [TEMPLATE]);
    chat.says("Yes?");
    assert_eq!(chat.received(), ["*One*", "Two", "Three"]);
}

#[test]
fn a_late_failure_needs_no_template_if_the_visitor_has_written_since() {
    let mut chat = careful();
    chat.says("Hello");
    chat.model_says("Hi.");
    let parcel = chat.send(sent("out-1"));
    chat.says("Anyone?");
    bounce(&mut chat, &parcel, "out-1");
    assert_eq!(chat.received(), ["Hi."]);
}

#[test]
fn a_late_failure_revives_nothing_after_a_takeover_without_a_template_or_for_another_cause() {
    let other = SendOutcome::Failed { reason: "undeliverable".into() };
    for (mut chat, takeover, error) in
        [(careful(), true, window_closed()), (Chat::whatsapp(), false, window_closed()), (careful(), false, other)]
    {
        chat.says("Hello");
        chat.model_says("Hi.");
        let parcel = chat.send(sent("out-1"));
        if takeover {
            chat.staff(StaffAction::Takeover);
        }
        chat.status(&parcel, "out-1", Progress::Failed, Some(error));
        assert!(!chat.state.is_busy() && chat.snapshot().errors == 1);
    }
}

#[test]
fn the_late_answer_to_a_resend_that_has_failed_does_not_count_as_arrival() {
    let mut chat = careful();
    chat.says("Hello");
    chat.staff_says("One");
    chat.send(unknown());
    let resend = chat.claim();
    bounce(&mut chat, &resend, "out-2");
    chat.take(Input::SendEnded { id: resend.id, outcome: sent("out-2") });
    assert_eq!(chat.received(), [TEMPLATE]);
    chat.says("Yes?");
    assert_eq!(chat.received(), ["One"]);
}
