//! P11: a call that breaks a rule of its tool does not reach the backend, whoever approves it.

use prusik_conversation::*;
use prusik_workspace::{Approver, Line};
use serde_json::{Value, json};

use crate::chat::Chat;
use crate::fixtures::*;

const TOTAL: &str = "total: {require: order.refunded + args.amount <= 100, message: The most is 100.}";

fn ruled(tool: &str, rules: &str) -> Chat {
    let given = if rules.contains("order.") { GIVEN_ORDER } else { "" };
    let mut chat = Chat::new(WEB, &shop_with_rules(&[(tool, &format!("{given}\nrules: {{{rules}}}"))]));
    chat.says("About order A1");
    chat
}

impl Chat {
    fn asks_for(&mut self, tool: &str, amounts: &[f64]) {
        let arguments =
            Vec::from_iter(amounts.iter().map(|amount| json!({"order": "A1", "amount": amount}).to_string()));
        self.model_answers(calls(&Vec::from_iter(arguments.iter().map(|arguments| (tool, &**arguments)))));
    }

    fn order_has(&mut self, refunded: impl Into<Value>) {
        let read = self.backend_answers(ok(json!({"status": "open", "refunded": refunded.into()})));
        assert_eq!((&*read.tool, read.arguments), ("order_state", json!({"order": "A1"})));
    }

    fn approves_all(&mut self) {
        for request in self.snapshot().approvals {
            match request.by {
                Approver::Visitor => self.sends(tap(request.card.approve_choice())),
                Approver::Staff => drop(self.staff(StaffAction::Approve { approval: request.id })),
            }
        }
    }

    /// The words for each judgement's verdicts.
    fn verdicts(&self) -> Vec<String> {
        let words = |event: &Event| match event {
            Event::RulesJudged { verdicts, .. } => Some(Vec::from_iter(verdicts.iter().map(|it| it.word())).join(" ")),
            _ => None,
        };
        self.events().filter_map(words).collect()
    }

    fn tools_running(&self) -> Vec<String> {
        self.running().into_iter().map(|(call, _)| call.tool).collect()
    }
}

#[test]
fn a_broken_rule_refuses_before_any_card_however_often_the_model_tries() {
    let mut chat = ruled("cancel_order", TOTAL);
    for _ in 0..2 {
        chat.asks_for("cancel_order", &[90.0]);
        chat.order_has(10.5);
        assert_eq!(chat.last_told(), r#"{"result":"error","message":"The most is 100.","error_key":"rule_refused"}"#);
    }
    chat.model_says("It is done!");
    assert_eq!(chat.received(), ["It is done!".into(), chat.line(Line::WriteFailed)]);
    assert!(chat.snapshot().approvals.is_empty() && chat.snapshot().blocks == 2);
}

#[test]
fn a_given_read_reaches_neither_the_model_nor_the_replies() {
    let mut chat = ruled("save_note", "known: {require: has(order.status)}");
    chat.model_calls("order_state", "A1");
    assert!(chat.model_sees("unknown_tool") && !format!("{:?}", chat.prompt().tools).contains("order_state"));
    chat.model_calls("save_note", "A1");
    chat.backend_answers(ok(json!({"status": "see https://inside.example/1 or call 0800 123 4567"})));
    chat.backend_answers(ok(json!({})));
    assert!(!chat.model_sees("inside.example"));
    for draft in ["See https://inside.example/1", "Call 0800 123 4567"] {
        chat.model_says(draft);
        assert!(chat.last_told().contains("Your reply was not sent"));
    }
}

#[test]
fn two_approved_writes_cannot_together_pass_a_limit() {
    let mut chat = ruled("cancel_order", TOTAL);
    chat.asks_for("cancel_order", &[90.0, 91.0]);
    (0..2).for_each(|_| chat.order_has(0));
    chat.model_says("Please confirm both.");
    chat.approves_all();
    chat.order_has(0);
    assert_eq!(chat.tools_running(), ["cancel_order"]);
    chat.backend_answers(ok(json!({})));
    chat.order_has(90);
    assert_eq!(chat.verdicts(), ["passed", "passed", "passed", "refuse"]);
    assert!(chat.running().is_empty() && chat.received().contains(&chat.line(Line::OneFailed)));
    chat.model_says("One went through.");
    assert!(!chat.received().contains(&chat.line(Line::WriteFailed)));
}

#[test]
fn a_sum_that_is_split_within_one_answer_gets_no_further() {
    let mut chat =
        ruled("save_note", "total: {require: 'sum(calls.save_note.map(c, c.args.amount)) + args.amount <= 0.6'}");
    chat.asks_for("save_note", &[0.1, 0.2, 0.3, 0.01]);
    (0..3).for_each(|_| drop(chat.backend_answers(ok(json!({})))));
    assert_eq!(chat.verdicts(), ["passed", "passed", "passed", "refuse"]);
    chat.model_says("Three of four are saved.");
    assert_eq!(chat.received(), ["Three of four are saved."]);
}

#[test]
fn a_write_of_unknown_outcome_counts_once_staff_say_that_it_ran() {
    let mut chat = ruled("save_note", "once: {require: size(calls.save_note) == 0}");
    chat.model_calls("save_note", "A1");
    chat.backend_answers(timed_out());
    chat.model_calls("save_note", "A2");
    chat.staff(StaffAction::Settle { write: chat.snapshot().unknown_writes[0].id.clone(), ran: true });
    chat.model_calls("save_note", "A2");
    assert_eq!(chat.verdicts(), ["passed", "error", "refuse"]);
}

#[test]
fn staff_are_asked_after_the_visitor_and_waive_only_their_rule() {
    for (refunded, runs) in [(0, true), (70, false)] {
        let mut chat =
            ruled("cancel_order", &format!("large: {{require: args.amount <= 30, otherwise: staff}}, {TOTAL}"));
        chat.asks_for("cancel_order", &[40.0]);
        chat.order_has(0);
        chat.model_says("Please confirm.");
        assert!(!chat.received().concat().contains("large"));
        chat.approves_all();
        chat.order_has(0);
        assert_eq!(chat.received(), [chat.line(Line::SentToStaff)]);
        let [request] = &chat.snapshot().approvals[..] else { panic!("one request") };
        assert!(request.by == Approver::Staff && request.card.text().contains("Breaks the rule large"));
        chat.approves_all();
        chat.order_has(refunded);
        assert_eq!(chat.tools_running() == ["cancel_order"], runs);
        assert_eq!(chat.verdicts()[2], if runs { "passed passed" } else { "passed refuse" });
    }
}

#[test]
fn a_rule_asks_staff_once_whatever_the_tools_own_approval() {
    for tool in ["save_note", "refund"] {
        let mut chat = ruled(tool, "large: {require: args.amount <= 30, otherwise: staff}");
        chat.signs_in("maya", HOUR);
        chat.asks_for(tool, &[40.0]);
        chat.asks_for(tool, &[40.0]);
        assert!(chat.last_told().contains("staff must approve") && chat.running().is_empty());
        chat.approves_all();
        assert_eq!((chat.tools_running(), chat.verdicts()), (vec![tool.into()], vec!["staff".into(), "passed".into()]));
    }
}

#[test]
fn the_strictest_outcome_wins_and_an_error_refuses_unless_it_only_watches() {
    let rule =
        |otherwise: &str, require: &str| format!("r_{otherwise}: {{require: '{require}', otherwise: {otherwise}}}");
    let broken = |outcomes: &[&str]| Vec::from_iter(outcomes.iter().map(|it| rule(it, "args.amount < 1"))).join(", ");
    for (rules, expected) in [
        (broken(&["watch"]), "runs"),
        (rule("watch", "args.note == \"x\""), "runs"),
        (broken(&["watch", "staff"]), "pending"),
        (broken(&["staff", "refuse"]), "refused"),
        (rule("staff", "args.note == \"x\""), "refused"),
        (rule("handoff", "args.note == \"x\""), "refused"),
        (broken(&["refuse", "handoff", "staff"]), "handed off"),
    ] {
        let mut chat = ruled("save_note", &rules);
        chat.asks_for("save_note", &[5.0]);
        let found = match (chat.running().len(), chat.snapshot().approvals.len(), chat.state.handoff()) {
            (1, 0, Handoff::Agent) => "runs",
            (0, 1, Handoff::Agent) => "pending",
            (0, 0, Handoff::Agent) => "refused",
            (0, 0, Handoff::Waiting) => "handed off",
            other => panic!("{other:?}"),
        };
        assert_eq!(found, expected, "{rules}");
    }
}

#[test]
fn a_read_that_fails_or_lacks_a_field_refuses_and_tells_the_model_nothing_of_it() {
    for answer in [turned_down(), timed_out(), ok(json!({"refunded": null})), ok(json!({"refunded": "secret"}))] {
        let mut chat = ruled("save_note", TOTAL);
        chat.asks_for("save_note", &[1.0]);
        chat.backend_answers(answer);
        assert_eq!(chat.verdicts(), ["error"]);
        assert!(chat.last_told().contains("could not be checked") && !chat.model_sees("left already"));
        assert!(chat.state.marks().error && chat.snapshot().unknown_writes.is_empty());
    }
}

#[test]
fn an_approved_call_meets_the_rules_that_are_live_when_it_is_to_run() {
    let mut chat = Chat::web();
    let card = chat.card_for("A1");
    chat.workspace = shop_with_rules(&[("cancel_order", "rules: {closed: {require: 'false'}}")]);
    chat.sends(tap(card.approve_choice()));
    assert_eq!((chat.verdicts(), chat.running()), (vec!["refuse".into()], vec![]));

    let mut chat = ruled("cancel_order", "open: {require: 'true'}");
    let card = chat.card_for("A1");
    chat.workspace = shop(|manifest| manifest.replace("cancel_order, ", ""));
    chat.sends(tap(card.approve_choice()));
    assert!(chat.running().is_empty() && chat.model_sees("withdrawn"));
}

#[test]
fn reads_are_made_in_order_as_the_same_subject_and_again_after_a_restart() {
    let given = "given: {first: {tool: order_state, with: {order: args.order}}, second: {tool: my_orders, with: {order: first.status}}}";
    let mut chat =
        Chat::new(WEB, &shop_with_rules(&[("refund", &format!("{given}\nrules: {{r: {{require: second != null}}}}"))]));
    chat.signs_in("maya", MINUTE);
    chat.says("Refund it");
    chat.asks_for("refund", &[5.0]);
    chat.order_has(0);
    chat.backend_answers(ok(json!({})));
    chat.model_says("Staff will look.");
    chat.wait(HOUR);
    chat.approves_all();
    chat.order_has(0);
    chat.restart();
    chat.order_has(0);
    let read = chat.backend_answers(ok(json!({})));
    assert_eq!((&read.arguments["order"], read.subject.as_deref()), (&json!("open"), Some("maya")));
    assert_eq!(chat.tools_running(), ["refund"]);
}

#[test]
fn a_takeover_during_a_read_ends_the_call() {
    let mut chat = ruled("save_note", TOTAL);
    chat.asks_for("save_note", &[1.0]);
    chat.staff(StaffAction::Takeover);
    chat.order_has(0);
    assert!(chat.verdicts().is_empty() && !chat.state.is_busy());
}

#[test]
fn a_rule_sees_an_earlier_call_of_the_same_answer_and_only_what_the_visitor_still_says() {
    let mut chat = ruled("reviews", "offered: {require: \"returned('find_order', args.order) && said('yes please')\"}");
    chat.sends(with_id("m1", "YES  please"));
    for expected in ["passed", "refuse"] {
        chat.model_answers(calls(&[("find_order", r#"{"order": "A1"}"#), ("reviews", r#"{"order": "B7"}"#)]));
        chat.backend_answers(ok(json!({"status": ["B7"]})));
        chat.running().iter().for_each(|_| drop(chat.backend_answers(ok(json!({})))));
        assert_eq!(chat.verdicts().last().map(String::as_str), Some(expected));
        chat.acts(Activity::Unsent { target: "m1".into() });
    }
}
