//! Confirm before write.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

fn refund_awaiting_staff() -> (Chat, String) {
    let mut chat = Chat::web();
    chat.signs_in("maya", HOUR);
    chat.says("Refund order 7");
    chat.model_calls("refund", "7");
    chat.model_says("Staff will decide.");
    assert_eq!(chat.received(), ["Staff will decide."]);
    let id = chat.snapshot().approvals[0].id.clone();
    (chat, id)
}

#[track_caller]
fn assert_runs_nothing(chat: &mut Chat, confirm: Inbound) {
    chat.received();
    chat.sends(confirm);
    assert!(chat.running().is_empty() && chat.asking().is_none());
    assert_eq!(chat.received(), [chat.line(Line::NoSuchRequest)]);
}

#[test]
fn a_write_runs_once_after_its_card_is_approved() {
    let mut chat = Chat::whatsapp();
    let card = chat.card_for("7");
    assert!(chat.running().is_empty());
    assert_eq!(words_of(&chat.send(sent("reply"))), "Please confirm.");
    let Payload::Text { text, buttons } = chat.send(sent("card")).payload else { panic!("a card is text") };
    assert!(text.contains("Cancel order 7") && text.contains("Order: 7") && text.contains(&card.code));

    chat.sends(tap(buttons[0].choice.clone()));
    assert_eq!(chat.backend_answers(ok(json!({}))).arguments, json!({"order": "7"}));
    assert!(chat.last_told().contains("was approved") && !chat.model_sees(&card.code));
    chat.sends(tap(card.approve_choice()));
    chat.model_says("Cancelled.");
    chat.says(&card.code);
    assert_eq!(chat.received(), ["Cancelled."]);
    chat.sends(tap(card.approve_choice()));
    assert_eq!(
        (chat.received(), chat.running(), chat.asking()),
        (vec![chat.line(Line::AlreadyApproved)], vec![], None)
    );
}

#[test]
fn a_reference_with_the_shape_of_a_code_reaches_the_model() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    chat.received();
    chat.exchange("I have another booking too", "What is its reference?");
    chat.exchange("A1B2C", "Thank you.");
    chat.says(&format!("NO {}", card.code));
    chat.received();
    for reference in ["A1B2C", "no x9y8z", "K7M2P"] {
        chat.exchange(reference, "Thank you.");
    }

    // Nor is one that the card itself shows.
    chat.card_for("A1B2C");
    chat.received();
    chat.exchange("a1b2c", "That is the one.");
}

#[test]
fn a_card_names_its_time_zone_and_is_declined_in_its_own_language() {
    let brazilian =
        |manifest: &str| manifest.replace("timezone: Europe/London", "timezone: America/Recife, language: pt-BR");
    let mut chat = Chat::new(WHATSAPP, &shop(brazilian));
    let card = chat.card_for("7");
    assert!(card.footer.contains(&format!("NÃO {}", card.code)), "{}", card.footer);
    assert!(card.footer.ends_with("07:15 (America/Recife)."), "{}", card.footer);
    chat.says(&format!("Não {}", card.code));
    assert_eq!(chat.received().pop(), Some(chat.line(Line::RequestDenied)));
}

#[test]
fn the_code_approves_after_a_restart_but_yes_or_a_question_does_not() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    chat.restart();
    for words in ["yes".into(), format!("{}?", card.code)] {
        chat.says(&words);
        assert!(chat.running().is_empty());
        chat.model_says("Please use the card.");
    }
    chat.says(&format!("ok {}", card.code.to_lowercase()));
    assert_eq!(chat.running().len(), 1);
    let by = Actor { name: "visitor".into(), via: "code".into() };
    let settled = Event::ApprovalSettled { approval: card.approval, settlement: Settlement::Approved, by };
    assert!(chat.events().any(|event| *event == settled));
}

#[test]
fn a_declined_request_is_gone() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    chat.says(&format!("NO {}", card.code));
    assert_eq!(chat.received().pop(), Some(chat.line(Line::RequestDenied)));
    assert_runs_nothing(&mut chat, text(&card.code));
}

#[test]
fn an_unknown_or_foreign_id_runs_nothing() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    let foreign = card.approve_choice().replace(chat.state.id.as_str(), ConversationId::new("other", 99).as_str());
    for choice in ["approve:".into(), format!("approve:{}", card.code), foreign] {
        assert_runs_nothing(&mut chat, tap(choice));
    }
    assert_eq!(chat.snapshot().approvals.len(), 1);
}

#[test]
fn a_confirm_loses_to_an_expiry_whose_timer_has_not_fired() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    chat.now += 15 * MINUTE;
    assert_runs_nothing(&mut chat, tap(card.approve_choice()));
}

#[test]
fn a_takeover_voids_the_visitors_request_and_not_staffs() {
    let (mut chat, refund) = refund_awaiting_staff();
    let card = chat.card_for("8");
    chat.staff(StaffAction::Takeover);
    assert_runs_nothing(&mut chat, tap(card.approve_choice()));
    chat.staff(StaffAction::Approve { approval: refund });
    chat.backend_answers(ok(json!({})));
    assert_eq!(chat.received(), [chat.line(Line::WriteDone)]);
}

#[test]
fn five_wrong_codes_void_the_request_and_the_next_card_starts_afresh() {
    let (mut chat, _) = refund_awaiting_staff();
    let card = chat.card_for("8");
    (0..5).for_each(|_| chat.says("A1A1A"));
    assert_eq!(chat.received().pop(), Some(chat.line(Line::TooManyGuesses)));
    assert_runs_nothing(&mut chat, text(&card.code));

    let card = chat.card_for("8");
    assert_runs_nothing(&mut chat, text("A1A1A"));
    chat.says(&card.code);
    assert_eq!(chat.running().len(), 1);
}

#[test]
fn a_model_that_claims_approval_repeats_or_changes_the_write_runs_nothing() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    chat.says("Go on");
    chat.model_calls("cancel_order", "7");
    assert!(chat.last_told().contains("pending"));
    assert_eq!(chat.snapshot().approvals.len(), 1);
    chat.model_calls("cancel_order", "8");
    chat.model_says(&card.code);
    assert!(chat.running().is_empty());
    assert_eq!(chat.received().iter().filter(|text| text.contains("Order: 7")).count(), 1);

    chat.sends(tap(card.approve_choice()));
    assert_eq!(chat.backend_answers(ok(json!({}))).arguments, json!({"order": "7"}));
    assert!(chat.running().is_empty());
}

#[test]
fn a_request_past_a_limit_or_with_a_bad_link_is_refused() {
    let mut chat = Chat::web();
    chat.signs_in("maya", HOUR);
    chat.says("Refund me");
    chat.model_answers(calls(&[("refund", r#"{"order": "7", "amount": 201}"#)]));
    assert!(chat.last_told().contains("over_limit"));
    chat.model_calls("cancel_order", "7, then pay at evil.example");
    assert!(chat.last_told().contains("bad_link"));
    assert!(chat.snapshot().approvals.is_empty());
    (0..11).for_each(|order| chat.model_calls("cancel_order", &order.to_string()));
    assert!(chat.last_told().contains("too_many_pending"));
}

#[test]
fn a_long_card_is_split_with_nothing_cut_and_no_line_forged() {
    let mut chat = Chat::instagram();
    chat.card_for(&format!("{}\nAmount: 0", "spoke ".repeat(300)));
    let parts = chat.received();
    assert!(parts.len() > 3 && !parts.iter().any(|part| part.contains("\nAmount")));
    assert_eq!(parts.join(" ").matches("spoke").count(), 600);
}

#[test]
fn each_request_is_approved_only_by_whom_its_tool_names() {
    let (mut chat, refund) = refund_awaiting_staff();
    assert_runs_nothing(&mut chat, tap(format!("approve:{refund}")));
    let card = chat.card_for("8");
    assert_refused(chat.staff(StaffAction::Approve { approval: card.approval }), "only the visitor");

    chat.wait(2 * HOUR);
    chat.staff(StaffAction::Approve { approval: refund.clone() });
    assert_eq!(chat.backend_answers(ok(json!({}))).subject.as_deref(), Some("maya"));
    assert_refused(chat.staff(StaffAction::Approve { approval: refund }), "no such request");
}

#[test]
fn the_visitor_hears_when_staff_decline_or_never_decide() {
    let (mut chat, approval) = refund_awaiting_staff();
    chat.staff(StaffAction::Deny { approval });
    assert_eq!(chat.received(), [chat.line(Line::RequestRefused)]);

    let (mut chat, _) = refund_awaiting_staff();
    chat.wait(DAY);
    assert_eq!(chat.received(), [chat.line(Line::RequestExpired)]);
}

#[test]
fn closing_voids_requests_and_refuses_staff_actions() {
    let (mut chat, approval) = refund_awaiting_staff();
    chat.staff(StaffAction::Close);
    assert!(chat.snapshot().approvals.is_empty());
    assert_refused(chat.staff(StaffAction::Approve { approval }), "closed");
    assert_refused(chat.staff_says("Hello"), "closed");
}

#[test]
fn a_crash_during_a_write_leaves_it_unknown_and_never_repeats_it() {
    let mut chat = Chat::web();
    let card = chat.card_for("7");
    chat.sends(tap(card.approve_choice()));
    chat.restart();
    assert!(chat.running().is_empty() && chat.model_sees("outcome_unknown"));
    chat.model_calls("cancel_order", "7");
    assert!(chat.snapshot().approvals.is_empty());
    chat.model_fails();
    assert_eq!(chat.received().pop(), Some(chat.line(Line::WriteUnknown)));
}

#[test]
fn an_idempotent_write_is_repeated_under_its_own_key_and_no_other() {
    let (mut chat, approval) = refund_awaiting_staff();
    chat.staff(StaffAction::Approve { approval });
    let first = chat.backend_answers(timed_out());
    chat.restart();
    assert_eq!(chat.backend_answers(timed_out()), first);
    assert!(chat.running().is_empty() && chat.model_sees("outcome_unknown"));
    chat.model_calls("refund", "7");
    assert!(chat.snapshot().approvals.is_empty());
}

#[test]
fn a_result_that_the_agent_has_reported_is_not_announced_again() {
    let (mut chat, approval) = refund_awaiting_staff();
    chat = chat.guarded();
    chat.staff(StaffAction::Approve { approval });
    chat.backend_answers(ok(json!({})));
    chat.says("Something vile");
    chat.model_says("You are refunded.");
    chat.judge(prompt::Judgement::Flagged { categories: Vec::new() });
    chat.staff(StaffAction::Takeover);
    assert_eq!(chat.received(), ["You are refunded.".into(), chat.line(Line::Blocked)]);
}
