//! Limits from `docs/limits.md` that no other story reaches.

use prusik_conversation::prompt::Message;
use prusik_conversation::*;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

/// One message of images, whose media ids count from 0.
fn send_images(chat: &mut Chat, count: usize) {
    let image = Attachment { kind: AttachmentKind::Image, mime: None, name: None, source: Some("1".into()) };
    chat.sends(Inbound { attachments: vec![image; count], ..Inbound::default() });
    let tasks = chat.state.tasks(chat.now);
    let [Task::Read { message, .. }] = tasks[..] else { panic!("the images await reading") };
    let reading = |id: usize| Reading {
        media: Some(Media { id: id.to_string(), mime: "image/png".into(), bytes: 1 }),
        content: Content::Image,
    };
    chat.take(Input::Read { message, readings: (0..count).map(reading).collect() });
}

#[test]
fn a_prompt_holds_the_latest_ten_images() {
    let mut chat = Chat::web();
    send_images(&mut chat, 11);
    let Some(Message::Visitor { images, .. }) = chat.prompt().messages.pop() else { panic!("the visitor spoke last") };
    assert_eq!((images.len(), images[0].media.as_str()), (10, "1"));
}

#[test]
fn the_latest_hundred_uploads_reach_the_work_folder() {
    let mut chat = Chat::web();
    chat.signs_in("ines", HOUR);
    send_images(&mut chat, 101);
    let (_, files) = chat.state.uploads_due().unwrap();
    assert_eq!((files.len(), files[0].media.as_str()), (100, "1"));
}

#[test]
fn the_thirty_third_call_of_an_answer_gets_an_error() {
    let mut chat = Chat::web();
    chat.says("Find them all");
    chat.model_answers(calls(&[("find_order", r#"{"order": "7"}"#); 33]));
    assert_eq!(chat.running().len(), 32);
    (0..32).for_each(|_| drop(chat.backend_answers(ok(json!({})))));
    assert!(chat.last_told().contains("too_many_calls"));
}

#[test]
fn arguments_past_32_kib_get_an_error() {
    let mut chat = Chat::web();
    chat.says("Find it");
    let longest = "7".repeat(32 * 1024 - r#"{"order":""}"#.len());
    chat.model_calls("find_order", &format!("{longest}7"));
    assert!(chat.last_told().contains("over 32768 bytes"));
    chat.model_calls("find_order", &longest);
    assert_eq!(chat.running().len(), 1);
}

#[test]
fn a_reply_or_note_past_8000_characters_is_refused() {
    let mut chat = Chat::web();
    chat.says("Hello");
    let actions: [fn(String) -> StaffAction; 2] =
        [|text| StaffAction::Reply { text }, |text| StaffAction::Note { text }];
    for action in actions {
        assert_refused(chat.staff(action("é".repeat(8001))), "over 8000 characters");
        assert_eq!(chat.staff(action("é".repeat(8000))), Outcome::Accepted);
    }
}

#[test]
fn a_commands_card_lasts_fifteen_minutes() {
    for (wait, runs) in [(15 * MINUTE - 1, 1), (15 * MINUTE, 0)] {
        let mut chat = Chat::new(WEB, &shop(|manifest| manifest.replace("tools: [", "tools: [terminal, ")));
        chat.signs_in("ines", HOUR);
        chat.says("Tidy my files");
        chat.model_answers(calls(&[(TERMINAL, r#"{"command": "sh tidy.sh"}"#)]));
        chat.model_says("Please confirm.");
        let card = chat.snapshot().approvals.remove(0).card;
        chat.wait(wait);
        chat.sends(tap(card.approve_choice()));
        assert_eq!(chat.running().len(), runs);
    }
}

#[test]
fn a_tools_result_counts_towards_a_conversations_size() {
    let mut chat = Chat::web();
    chat.says("Where is my order?");
    chat.model_calls("find_order", "7");
    let before = chat.state.bytes();
    chat.backend_answers(ok(json!({"status": "x".repeat(30_000)})));
    chat.model_says("On its way.");
    let grown = chat.state.bytes() - before;
    // The model's history has it, and so does what rules can read.
    assert!((60_000..70_000).contains(&grown), "{grown}");
}
