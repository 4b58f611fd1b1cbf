//! A send that the channel accepts and then fails ends as it would have if it had been refused at once.

use prusik_conversation::*;

use crate::chat::Chat;
use crate::fixtures::*;

fn answering(words: &str) -> Chat {
    let mut chat = Chat::whatsapp();
    chat.says("Hello");
    chat.model_says(words);
    chat
}

#[test]
fn a_paused_account_keeps_the_message_for_as_long_as_it_takes() {
    let mut chat = answering("Hi!");
    for round in 0..200 {
        let (id, before) = (format!("out-{round}"), chat.now);
        let parcel = chat.send(sent(&id));
        assert!(round == 0 || chat.now > before);
        chat.status(&parcel, &id, Progress::Failed, Some(paused()));
        assert_eq!(chat.needs(), [Need::Paused]);
    }
    assert_eq!((chat.received(), chat.needs(), chat.snapshot().errors), (vec!["Hi!".into()], vec![], 0));
}

#[test]
fn throttling_is_retried_and_given_up_after_as_many_tries_as_ever() {
    let (mut chat, mut tries) = (answering("Hi!"), 0);
    while chat.next_part().is_some() {
        let id = format!("out-{tries}");
        let parcel = chat.send(sent(&id));
        chat.status(&parcel, &id, Progress::Failed, Some(retry(0)));
        tries += 1;
    }
    assert_eq!((tries, chat.needs()), (64, vec![Need::FailedSend]));
}

#[test]
fn the_status_may_come_before_the_answer_or_with_the_same_error_as_the_answer() {
    for (status_first, answer) in [(true, sent("out")), (true, paused()), (false, paused())] {
        let mut chat = answering("Hi!");
        let parcel = chat.claim();
        for status in [status_first, !status_first] {
            match status {
                true => chat.status(&parcel, "out", Progress::Failed, Some(paused())),
                false => drop(chat.take(Input::SendEnded { id: parcel.id, outcome: answer.clone() })),
            }
        }
        assert_eq!(chat.received(), ["Hi!"], "{status_first} {answer:?}");
    }
}

#[test]
fn a_message_that_reached_one_device_is_not_sent_again() {
    for order in [[Progress::Delivered, Progress::Failed], [Progress::Failed, Progress::Delivered]] {
        let mut chat = answering("Hi!");
        let parcel = chat.send(sent("out"));
        order
            .into_iter()
            .for_each(|step| chat.status(&parcel, "out", step, (step == Progress::Failed).then(|| retry(0))));
        assert_eq!((chat.received(), chat.needs()), (vec![], vec![]));
    }
}

#[test]
fn a_staff_reply_is_kept_after_its_conversation_has_closed() {
    let mut chat = answering("Hi!");
    chat.staff_says("Goodbye");
    let parcel = chat.send(sent("out"));
    chat.staff(StaffAction::Close);
    chat.status(&parcel, "out", Progress::Failed, Some(paused()));
    assert_eq!(chat.received(), ["Goodbye"]);
}

#[test]
fn a_lasting_failure_drops_the_rest_of_the_message_and_needs_a_person() {
    let mut chat = answering(&"A long sentence. ".repeat(300));
    let parcel = chat.send(sent("out"));
    chat.status(&parcel, "out", Progress::Failed, Some(SendOutcome::Failed { reason: "not on WhatsApp".into() }));
    assert_eq!((chat.received(), chat.needs()), (vec![], vec![Need::FailedSend]));
}
