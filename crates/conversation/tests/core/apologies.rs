//! After an apology a person is needed, and the visitor is answered if the model returns within the hour.

use prusik_conversation::*;
use prusik_workspace::Line;

use crate::chat::Chat;
use crate::fixtures::*;

fn after_an_apology() -> Chat {
    let mut chat = Chat::whatsapp();
    chat.says("When are you open?");
    chat.model_fails();
    assert_eq!((chat.received(), chat.needs()), (vec![chat.line(Line::Fallback)], vec![Need::Apology]));
    chat
}

/// Every try in that time fails. Gives how many there were.
fn stays_down(chat: &mut Chat, duration: Millis) -> usize {
    let mut tries = 0;
    for _ in 0..duration / (5 * SECOND) {
        chat.wait(5 * SECOND);
        if chat.asking().is_some() {
            assert!(!chat.state.presence().typing);
            chat.model_fails();
            tries += 1;
        }
    }
    tries
}

#[test]
fn the_answer_follows_when_the_model_returns() {
    let mut chat = after_an_apology();
    assert!(stays_down(&mut chat, 50 * MINUTE) < 30);
    chat.restart();
    chat.wait(3 * MINUTE);
    assert!(chat.model_sees("When are you open?"));
    chat.model_says("At nine.");
    chat.wait(MINUTE);
    assert_eq!((chat.received(), chat.needs(), chat.asking()), (vec!["At nine.".into()], vec![], None));
}

#[test]
fn after_an_hour_it_is_left_to_staff() {
    let mut chat = after_an_apology();
    stays_down(&mut chat, HOUR + MINUTE);
    assert_eq!((stays_down(&mut chat, HOUR), chat.received(), chat.needs()), (0, vec![], vec![Need::Apology]));

    let mut chat = after_an_apology();
    chat.now += 3 * HOUR;
    chat.take(Input::Wake);
    assert_eq!((chat.asking(), chat.needs()), (None, vec![Need::Apology]));
}

#[test]
fn an_answer_from_anyone_ends_the_tries() {
    let mut chat = after_an_apology();
    chat.exchange("Hello?", "At nine.");
    assert_eq!((stays_down(&mut chat, HOUR), chat.needs()), (0, vec![]));

    let mut chat = after_an_apology();
    chat.staff_says("At nine.");
    chat.staff(StaffAction::Release);
    chat.received();
    assert_eq!((stays_down(&mut chat, HOUR), chat.needs()), (0, vec![]));
}
