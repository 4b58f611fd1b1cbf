//! Channels that no service has, to show that each capability stands alone.

use prusik_conversation::*;

use crate::chat::{Chat, assert_refused};
use crate::fixtures::*;

fn pager(capabilities: Capabilities) -> Chat {
    let capabilities = Capabilities { push: true, ..capabilities };
    Chat::on(Endpoint { channel: Channel::new("pager"), account: Some("7".into()), capabilities }, &CAREFUL_SHOP)
}

#[test]
fn with_no_window_the_business_may_write_at_any_time() {
    let mut chat = pager(Capabilities::default());
    assert_eq!(chat.business(notice("We are open")), Outcome::Accepted);
    assert_eq!(chat.received(), ["We are open"]);
    chat.exchange("Hello", "Hi");
    chat.wait(30 * DAY);
    chat.staff_says("Still there?");
    assert!(!chat.next_part().unwrap().0.human_agent);
    assert_eq!(chat.received(), ["Still there?"]);
    assert_refused(chat.business(template("hello")), "this channel has no templates");
}

#[test]
fn a_window_has_the_channels_own_length_and_no_other_channels_template() {
    let window = ReplyWindow { open_ms: 2 * HOUR, staff_ms: None, reopens_by_template: true };
    let mut chat = pager(Capabilities { window: Some(window), templates: true, ..Capabilities::default() });
    chat.exchange("Hello", "Hi");
    chat.wait(HOUR);
    assert_eq!(chat.business(notice("In time")), Outcome::Accepted);
    assert_eq!(chat.received(), ["In time"]);
    chat.wait(HOUR + MINUTE);
    assert_refused(chat.business(notice("Too late")), "in the last 2 hours");
}

#[test]
fn with_no_buttons_a_card_is_approved_by_its_code() {
    let mut chat = pager(Capabilities::default());
    chat.says("Cancel A1");
    chat.model_calls("cancel_order", "A1");
    chat.model_says("Please confirm.");
    chat.send(sent("1"));
    let code = chat.snapshot().approvals.remove(0).card.code;
    let Payload::Text { text, buttons } = chat.send(sent("2")).payload else { panic!("a card is no template") };
    assert!(text.contains(&code) && buttons.is_empty(), "{text} {buttons:?}");
    chat.says(&code);
    assert_eq!(chat.running().len(), 1);
}

#[test]
fn a_send_of_unknown_outcome_waits_only_where_a_status_or_an_echo_can_come() {
    for (statuses, echoes_sends, wait) in [(false, false, 0), (true, false, MINUTE), (false, true, MINUTE)] {
        let mut chat = pager(Capabilities { statuses, echoes_sends, ..Capabilities::default() });
        chat.business(notice("Ready"));
        chat.send(unknown());
        assert_eq!(chat.next_part().unwrap().1 - chat.now, wait);
    }
}

#[test]
fn a_channels_name_is_checked() {
    let longest = "a".repeat(24);
    assert_eq!(Channel::parse(&longest).unwrap().name(), longest);
    for name in ["", "Web", "a.b", "a b", "*", ">", "é", "a\0", &"a".repeat(25)] {
        assert!(serde_json::from_value::<Channel>(name.into()).is_err(), "{name}");
    }
}
