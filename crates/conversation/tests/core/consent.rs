//! A person who opted out gets no message that the business starts.

use prusik_conversation::*;
use prusik_workspace::Line;

use crate::chat::{Chat, assert_refused};
use crate::fixtures::*;

fn by_whatsapp(chat: &mut Chat, change: ConsentChange, sent_at: Millis) {
    chat.take(Input::Consent { by: ana(), change, sent_at: Some(sent_at), address: Address::default() });
}

#[test]
fn a_stop_is_confirmed_once_and_questions_are_still_answered() {
    for (stop, start) in [("STOP", "START"), ("parar", "Voltar"), (" Sair! ", "voltar."), ("¡Baja!", "ALTA 🙏")] {
        let mut chat = Chat::whatsapp();
        chat.says(stop);
        chat.says(stop);
        assert_eq!((chat.received(), chat.asking()), (vec![chat.line(Line::OptedOut)], None));
        for content in [notice("Offer"), template("offer"), prompt("Offer something")] {
            assert_refused(chat.take(outreach(content, Terms { service: true, ..Terms::default() })), "opted out");
        }
        chat.exchange("When are you open?", "At nine.");
        let mut chat = chat.next();
        assert_refused(chat.business(template("offer")), "opted out");
        chat.says(start);
        chat.business(notice("Offer"));
        assert_eq!(chat.received(), [&chat.line(Line::OptedIn), "Offer"]);
    }
}

#[test]
fn the_words_count_only_alone_and_start_only_after_a_stop() {
    let mut chat = Chat::whatsapp();
    for words in ["Please don't stop", "Quero sair do plano", "planta baja", "Voltar", "start"] {
        chat.exchange(words, "Noted.");
    }
    assert_eq!(chat.snapshot().opted_out, None);
}

#[test]
fn consent_is_checked_when_a_message_leaves() {
    let mut chat = Chat::whatsapp();
    chat.exchange("Hello", "Hi!");
    chat.business(template("offer"));
    chat.send(paused());
    chat.business(prompt("Offer something"));
    chat.model_calls("cancel_order", "A100");
    chat.says("STOP");
    chat.model_says("Ten percent off!");
    assert_eq!((chat.received(), chat.needs()), (vec![chat.line(Line::OptedOut)], vec![]));
}

#[test]
fn a_marketing_opt_out_lets_service_messages_through() {
    let mut chat = Chat::whatsapp();
    let now = chat.now;
    by_whatsapp(&mut chat, ConsentChange::StopMarketing, now);
    // This one was overtaken on its way.
    by_whatsapp(&mut chat, ConsentChange::ResumeMarketing, now - MINUTE);
    assert_refused(chat.business(template("offer")), "marketing");
    chat.take(outreach(template("reminder"), Terms { service: true, ..Terms::default() }));
    by_whatsapp(&mut chat, ConsentChange::ResumeMarketing, now);
    chat.business(template("offer"));
    assert_eq!(chat.received(), ["template reminder", "template offer"]);
}

#[test]
fn no_template_reopens_the_window_of_someone_who_opted_out() {
    let mut chat = Chat::new(WHATSAPP, &CAREFUL_SHOP);
    chat.says("STOP");
    chat.received();
    chat.wait(2 * DAY);
    chat.staff_says("Are you there?");
    assert_eq!((chat.received(), chat.needs()), (vec![], vec![Need::FailedSend]));
}
