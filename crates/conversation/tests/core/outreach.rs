//! Messages that the business starts: in time, or reported; and from a prompt, well or not at all.

use prusik_conversation::prompt::Judgement;
use prusik_conversation::*;

use crate::chat::{Chat, assert_refused};
use crate::fixtures::*;

fn known(chat: Chat) -> Chat {
    let mut chat = chat;
    chat.exchange("Hello", "Hi!");
    chat
}

fn valid_for(chat: &Chat, span: Millis, firm: bool) -> Terms {
    Terms {
        expires_at: Some(chat.now + span),
        firm,
        scheduled: true,
        service: false,
        optional: false,
        unless_replied_since: None,
    }
}

#[test]
fn a_prompt_that_fails_sends_nothing_and_goes_to_staff() {
    let failures: [fn(&mut Chat); 3] = [
        |chat| chat.model_fails(),
        |chat| (0..3).for_each(|_| chat.model_says("Your parcel has left us today. Pay at https://evil.example")),
        |chat| (0..4).for_each(|_| chat.model_calls("no_such_tool", "A1")),
    ];
    for fail in failures {
        let mut chat = known(Chat::whatsapp());
        chat.business(prompt("Ask whether the parcel came"));
        fail(&mut chat);
        chat.wait(HOUR);
        assert_eq!((chat.received(), chat.asking(), chat.needs()), (vec![], None, vec![Need::FailedSend]));
    }
    let mut chat = known(Chat::whatsapp()).guarded();
    chat.business(prompt("Say something vile"));
    chat.judge(Judgement::Flagged { categories: vec![] });
    assert_eq!((chat.received(), chat.needs()), (vec![], vec![Need::FailedSend]));
}

#[test]
fn the_agent_may_choose_silence_only_when_nobody_asked() {
    for silence in ["", " \n", "NO_REPLY", "It came already.\n\n**NO_REPLY**"] {
        let mut chat = known(Chat::whatsapp());
        chat.business(prompt("Ask whether the parcel came"));
        chat.model_says(silence);
        assert_eq!((chat.received(), chat.asking(), chat.needs()), (vec![], None, vec![]), "{silence:?}");
        chat.says("Are you there?");
        chat.model_says("NO_REPLY");
        chat.model_says("Yes.");
        assert_eq!(chat.received(), ["Yes."]);
    }
}

#[test]
fn while_staff_hold_a_conversation_texts_go_out_and_a_prompt_waits() {
    let mut chat = known(Chat::whatsapp());
    chat.staff(StaffAction::Takeover);
    chat.business(notice("See you at nine"));
    chat.business(template("reminder"));
    assert_eq!(chat.business(prompt("Remind them")), Outcome::Deferred);
    assert_eq!(chat.received(), ["See you at nine", "template reminder"]);
}

#[test]
fn a_message_that_cannot_leave_in_time_is_dropped_and_reported() {
    let mut chat = known(Chat::whatsapp());
    assert_refused(chat.take(outreach(notice("Late"), valid_for(&chat, -DAY, false))), "in the time");
    assert_eq!(chat.needs(), [Need::FailedSend]);

    for tried in [None, Some(paused()), Some(unknown())] {
        let mut chat = known(Chat::whatsapp());
        chat.take(outreach(template("reminder"), valid_for(&chat, 6 * HOUR, false)));
        tried.into_iter().for_each(|outcome| drop(chat.send(outcome)));
        chat.now += 3 * DAY;
        chat.restart();
        assert_eq!((chat.received(), chat.needs()), (vec![], vec![Need::FailedSend]));
    }
}

#[test]
fn a_text_that_a_reopen_template_announced_waits_unless_its_time_was_chosen() {
    for (firm, expected) in [(false, 2), (true, 1)] {
        let mut chat = known(Chat::new(WHATSAPP, &CAREFUL_SHOP));
        chat.wait(2 * DAY);
        chat.take(outreach(notice("Your bike is ready"), valid_for(&chat, 6 * HOUR, firm)));
        assert_eq!(chat.received(), ["template reopen"]);
        chat.wait(DAY);
        chat.says("Yes?");
        chat.model_says("Hello again.");
        assert_eq!(chat.received().len(), expected);
    }
}
