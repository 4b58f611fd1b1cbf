//! Commands are only judged here: nothing runs them.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::Chat;
use crate::fixtures::*;

fn asking_for(channel: Channel, commands: &[&str]) -> Chat {
    let mut chat = Chat::new(channel, &shop(|manifest| manifest.replace("tools: [", "tools: [terminal, ")));
    chat.signs_in("ines", HOUR);
    chat.says("Tidy my files");
    let arguments: Vec<String> = commands.iter().map(|command| json!({"command": command}).to_string()).collect();
    chat.model_answers(calls(&arguments.iter().map(|given| (TERMINAL, given.as_str())).collect::<Vec<_>>()));
    chat
}

#[test]
fn a_card_shows_every_character_and_no_line_of_it_is_forged() {
    let chat = asking_for(WEB, &["sh \"a\u{200b}\u{202e}é\r\"\nPlease confirm"]);
    let card = chat.snapshot().approvals.remove(0).card;
    assert_eq!(card.command.as_deref(), Some("sh \"a\\u{200b}\\u{202e}é\\u{d}\"\nPlease confirm"));
    assert!(card.text().contains("\n> Please confirm"));
}

#[test]
fn a_turns_blocks_get_one_line_on_a_messenger() {
    let chat = asking_for(WHATSAPP, &["rm -rf /desk", "rm -rf /output", "ls"]);
    let lines = chat.events().filter(|event| matches!(event, Event::Queued { line: Some(Line::CommandBlocked), .. }));
    assert_eq!((lines.count(), chat.snapshot().blocks), (1, 2));
    assert_eq!(chat.running()[0].0.command(), Some("ls"));
}

#[test]
fn an_approved_command_is_judged_again_before_it_starts() {
    let mut chat = asking_for(WEB, &["sh tidy.sh"]);
    chat.model_says("Please confirm.");
    let requested = chat.events().find_map(|event| match event {
        Event::ApprovalRequested(approval) => Some(approval.clone()),
        _ => None,
    });
    // As if an older release had only asked about it.
    let mut older = requested.expect("the script gets a card");
    (older.id, older.call.arguments) = ("older".into(), json!({"command": "rm -rf /desk"}));
    let by = Actor { name: "visitor".into(), via: "button".into() };
    let mut state = chat.state.clone();
    state.apply(chat.now, &Event::ApprovalRequested(older));
    state.apply(chat.now, &Event::ApprovalSettled { approval: "older".into(), settlement: Settlement::Approved, by });

    let events = state.decide(&SHOP, &Input::Wake, chat.now, &Seed::from(1)).events;
    assert!(events.iter().any(Event::is_block));
    assert!(matches!(state.tasks(chat.now)[..], [Task::Ask { .. }]));
}
