//! The agent does not talk to a machine for ever.

use prusik_conversation::*;

use crate::chat::Chat;
use crate::fixtures::*;

/// A phone that answers whatever it gets. Gives how many messages it got.
fn ping_pong(chat: &mut Chat, away: impl Fn(usize) -> String) -> usize {
    for round in 0..200 {
        chat.says(&away(round));
        if chat.asking().is_some() {
            chat.model_says("How can I help?");
        }
        if chat.received().is_empty() {
            return round;
        }
        chat.wait(6 * SECOND);
    }
    200
}

fn limited() -> Chat {
    Chat::whatsapp().with_replies_per_hour(60)
}

#[test]
fn five_identical_messages_silence_the_agent_until_something_else_is_said() {
    let mut chat = limited();
    assert_eq!((ping_pong(&mut chat, |_| "I am away".into()), chat.needs()), (5, vec![Need::Loop]));
    chat.exchange("Sorry, that was my phone", "No trouble.");
}

#[test]
fn the_hourly_limit_holds_for_the_contact_and_a_release_lifts_it() {
    let mut chat = limited();
    assert_eq!(
        (ping_pong(&mut chat, |round| format!("Ticket {round} was opened")), chat.needs()),
        (60, vec![Need::Loop])
    );
    let mut chat = chat.next();
    assert_eq!(ping_pong(&mut chat, |_| "Hello?".into()), 0);
    chat.staff(StaffAction::Release);
    chat.model_says("Here I am.");
    assert_eq!((chat.received().len(), chat.needs()), (1, vec![]));
}

#[test]
fn fixed_lines_count_too() {
    assert_eq!(ping_pong(&mut limited(), |_| "a".repeat(9000)), 5);
    assert_eq!(ping_pong(&mut limited(), |round| "a".repeat(9000 + round)), 60);
    assert_eq!(ping_pong(&mut limited(), |round| ["STOP", "START"][round % 2].into()), 60);
}

#[test]
fn an_album_the_same_word_each_morning_and_a_limit_of_zero_are_no_loop() {
    let mut chat = limited();
    for _ in 0..8 {
        chat.sends(voice_note());
        chat.transcribe("Look");
        chat.model_says("Lovely.");
        chat.received();
    }
    for _ in 0..8 {
        chat.exchange("ok", "Good.");
        chat.wait(20 * HOUR);
    }
    assert_eq!(chat.needs(), []);
    assert_eq!(ping_pong(&mut Chat::whatsapp(), |_| "I am away".into()), 200);
}
