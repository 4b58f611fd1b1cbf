//! Conversations with the built-in responder.

use prusik_conversation::ToolResult;
use prusik_conversation::prompt::{Answer, NotePurpose};

use super::*;
use crate::built_in;

struct Talk(Prompt);

impl Talk {
    fn new() -> Self {
        let tool = |name: &str, description: &str, properties: Value, required: &[&str]| ToolSpec {
            name: name.into(),
            description: description.into(),
            parameters: json!({"type": "object", "properties": properties, "required": required}).into(),
        };
        let text = json!({"type": "string"});
        let order = json!({"order": text, "email": text});
        let booking = json!({
            "service": {"enum": ["full_service", "puncture"]}, "date": {"type": "string", "format": "date"},
            "bikes": {"type": "integer"}, "name": text,
        });
        let invoice = json!({"invoice": {"type": "string", "pattern": "^INV-[0-9]+$"}});
        let visit = json!({"start": {"type": "string", "format": "date-time"}});
        let tools = vec![
            tool("cancel_order", "Cancel an order. It cannot be undone.", order.clone(), &["order", "email"]),
            tool("find_order", "Show where an order is.", order, &["order", "email"]),
            tool("book_repair", "Book the workshop.", booking, &["service", "date", "bikes", "name"]),
            tool("check_stock", "Tell whether a product is in stock.", json!({"product": text}), &["product"]),
            tool("invoice_copy", "Show an invoice.", invoice, &["invoice"]),
            tool("schedule_visit", "Schedule a fitting.", visit, &["start"]),
            tool("list_rides", "List the upcoming group rides.", json!({}), &[]),
            tool("my_rides", "Show the rides that the visitor has joined.", json!({}), &[]),
            tool("knowledge_lookup", "Search the documents.", json!({"query": text}), &["query"]),
            tool("handoff", "Pass the conversation to a person.", json!({"reason": text}), &[]),
        ];
        Self(Prompt { system: "".into(), tools, messages: Vec::new() })
    }

    fn hear(&mut self, message: Message) -> Answer {
        self.0.messages.push(message);
        let answer = built_in::answer(&self.0);
        let calls = answer.calls.iter().map(|call| PastCall {
            id: "call_1".into(),
            wire_id: None,
            name: call.name.clone(),
            arguments: serde_json::from_str(&call.arguments).unwrap(),
        });
        self.0.messages.push(Message::Agent { text: answer.text.clone(), calls: calls.collect(), opaque: None });
        answer
    }

    /// The call as `name arguments`, or else the reply.
    fn say(&mut self, text: &str) -> String {
        let answer = self.hear(visitor(text));
        answer.calls.first().map_or(answer.text.clone(), |call| format!("{} {}", call.name, call.arguments))
    }

    fn give(&mut self, content: Value) -> String {
        let Some(Message::Agent { calls, .. }) = self.0.messages.last() else { panic!("no call was made") };
        let (tool, content) = (calls[0].name.clone(), content.to_string());
        self.hear(Message::Result { call_id: "call_1".into(), tool, content, is_error: false }).text
    }
}

fn passages(passages: Value) -> Value {
    json!({"result": "ok", "data": {"passages": passages}})
}

#[tokio::test]
async fn it_says_that_it_is_no_model_fully_once_and_briefly_after() {
    let model = Model::from_settings(&|_| None).unwrap();
    let answer = model.ask(&hello()).await.unwrap();
    assert!(model.is_built_in() && answer.model == "built-in" && answer.text.contains("OPENAI_API_KEY"));

    let mut talk = Talk::new();
    let greeting = talk.say("Hi there!");
    assert!(greeting.contains("- Cancel an order\n") && !greeting.contains("person"), "{greeting}");
    assert_eq!(talk.say("Thanks"), "You are welcome.\n\n*(Built-in responder, not a model.)*");
}

#[test]
fn a_request_picks_its_tool_and_arguments() {
    for (text, expected) in [
        ("Where is order A-17? I'm jo@mail.example.", r#"find_order {"order":"A-17","email":"jo@mail.example"}"#),
        ("Please cancel #1042, jo@mail.example", r#"cancel_order {"order":"1042","email":"jo@mail.example"}"#),
        ("find_order email=jo@mail.example order: ABC", r#"find_order {"order":"ABC","email":"jo@mail.example"}"#),
        (r#"cancel {"order": "X", "email": "e", "other": 1}"#, r#"cancel_order {"order":"X","email":"e"}"#),
        (
            "Book a full service on Monday for two bikes, “Jo Ng”",
            r#"book_repair {"service":"full_service","date":"2026-03-09","bikes":2,"name":"Jo Ng"}"#,
        ),
        (
            "book a repair name: Jo Ng bikes=1 puncture 2026-04-01",
            r#"book_repair {"service":"puncture","date":"2026-04-01","bikes":1,"name":"Jo Ng"}"#,
        ),
        ("Schedule a visit tomorrow at 3pm", r#"schedule_visit {"start":"2026-03-07T15:00:00+00:00"}"#),
        ("Do you have the Ridge helmet in stock?", r#"check_stock {"product":"Ridge helmet"}"#),
        ("inv-88", r#"invoice_copy {"invoice":"INV-88"}"#),
        ("What rides are on next week?", "list_rides {}"),
        ("Show my rides", "my_rides {}"),
    ] {
        assert_eq!(Talk::new().say(text), expected, "{text}");
    }
}

#[test]
fn general_questions_go_to_knowledge_and_nothing_goes_to_handoff() {
    for text in [
        "What is your cancellation policy?",
        "How do I cancel an order?",
        "What should I wear on a ride?",
        "handoff to a person",
    ] {
        assert_eq!(Talk::new().say(text), format!("knowledge_lookup {}", json!({"query": text})));
    }
    let mut talk = Talk::new();
    talk.say("When do you open?");
    let found = passages(json!([{"source": "hours.md", "title": "Hours", "text": "We open at nine."}]));
    assert!(talk.give(found).starts_with("**Hours**\n\nWe open at nine.\n\n"));
    talk.say("Do you sell kayaks?");
    assert!(talk.give(passages(json!([]))).starts_with("I found nothing on that. Here is what I can help with"));
    talk.say("How do I cancel an order?");
    assert!(talk.give(passages(json!([]))).starts_with("To do that I need the order and the email."));
}

#[test]
fn missing_arguments_are_asked_for_until_they_come_or_the_subject_changes() {
    let mut talk = Talk::new();
    assert!(
        talk.say("I'd like to book a repair").starts_with("To do that I need the service (full_service, puncture), ")
    );
    assert!(talk.say("A puncture, tomorrow").starts_with("To do that I need the bikes and the name."));
    assert!(talk.say("1").starts_with("To do that I need the name."));
    assert_eq!(talk.say("Jo Ng"), r#"book_repair {"service":"puncture","date":"2026-03-07","bikes":1,"name":"Jo Ng"}"#);

    for (next, expected) in
        [("When do you open?", "knowledge_lookup"), ("list rides", "list_rides"), ("never mind", "All right.")]
    {
        let mut talk = Talk::new();
        assert!(talk.say("Where is my order?").starts_with("To do that"));
        assert!(talk.say(next).starts_with(expected), "{next}");
    }
}

#[test]
fn results_and_an_approved_write_are_put_into_words() {
    let mut talk = Talk::new();
    talk.say("Where is order A-17? jo@mail.example");
    let data = json!({"status": "shipped", "paid": true, "eta": null, "parcels": [{"tracking_code": "P1", "kg": 2}]});
    let reply = talk.give(json!({"result": "ok", "message": "1 parcel.", "data": data}));
    assert!(
        reply.starts_with("1 parcel.\n\n- Status: shipped\n- Paid: yes\n- Tracking code: P1, kg: 2\n\n"),
        "{reply}"
    );

    assert_eq!(talk.say("Cancel it"), r#"cancel_order {"order":"A-17","email":"jo@mail.example"}"#);
    assert!(talk.give(json!({"result": "pending"})).starts_with("That needs approval first."));
    // The engine may answer a pending write with a card alone.
    talk.0.messages.pop();
    let approved = note(r#"It was approved. Tell the visitor its result: {"result":"ok","message":"Cancelled."}"#);
    assert!(talk.hear(approved).text.starts_with("Cancelled.\n\n*("));

    talk.say("Where is order B-2?");
    let reply = talk.give(json!({"result": "error", "error_key": "not_found", "message": "No such order."}));
    assert!(reply.starts_with("Sorry, that did not work. No such order."));
}

#[test]
fn what_the_engine_tells_a_model_is_not_shown_to_the_visitor() {
    let instruction = "Say that you could not check. Do not call the tool again.";
    let error = |key: &str| ToolResult::error(key, instruction);
    let unjudged = format!("Too late. {}", ToolResult::UNJUDGED);
    for (result, expected) in [
        (error("timeout"), "Sorry, that did not work. The backend did not answer."),
        (error("too_many_pending"), "Sorry, that did not work. An earlier request must end first."),
        (ToolResult::error("tool_error", "No email was sent."), "There was an error. No email was sent."),
        (error("outcome_unknown"), "I cannot tell whether that went through."),
        (error("too_large"), "Sorry, that did not work."),
        (error("too_many_calls"), "Sorry, that did not work."),
        (error("bad_link"), "Sorry, that did not work."),
        (error("a_future_key"), "Sorry, that did not work."),
        (
            ToolResult::error("rule_refused", unjudged),
            "Sorry, that did not work. Too late. I could not check that. Is each id and number right?",
        ),
        (ToolResult::ok(Some(ToolResult::DONE_UNREAD.into()), None), "Done."),
        (ToolResult::pending(ToolResult::UNDER_WAY), "That is under way, and has no result yet."),
        (ToolResult::pending(ToolResult::RUNNING), "That is under way, and has no result yet."),
    ] {
        let mut talk = Talk::new();
        talk.say("list rides");
        assert_eq!(talk.give(json!(result)).split("\n\n*").next(), Some(expected));
    }
}

#[test]
fn a_result_is_reported_even_if_the_engine_spoke_after_it() {
    let mut talk = Talk::new();
    talk.say("list rides");
    talk.give(json!({"result": "error", "error_key": "outcome_unknown"}));
    talk.0.messages.pop();
    assert!(talk.hear(note("The visitor was sent this: We are checking.")).text.starts_with("I cannot tell whether"));
}

#[test]
fn a_yes_to_a_card_is_told_how_to_approve() {
    let mut talk = Talk::new();
    talk.say("Cancel order A-17, jo@mail.example");
    talk.give(json!({"result": "pending"}));
    assert!(talk.say("yes").starts_with("Words do not approve it."));
}

#[test]
fn it_carries_on_after_a_sign_in_and_mends_a_rejected_draft() {
    let mut talk = Talk::new();
    talk.say("my rides");
    assert!(
        talk.give(json!({"result": "error", "error_key": "not_signed_in"})).starts_with("You need to be signed in")
    );
    assert_eq!(
        talk.hear(Message::Note { text: "Go on.".into(), purpose: NotePurpose::Resumption }).calls[0].name,
        "my_rides"
    );
    assert!(talk.give(json!({"result": "ok", "message": "See rides.example/1 today."})).contains("rides.example"));
    assert!(
        talk.hear(Message::Note { text: "Again.".into(), purpose: NotePurpose::Correction })
            .text
            .starts_with("See today.")
    );
}

#[test]
fn any_message_gets_a_reply_or_one_call() {
    let pieces = [
        "order",
        "book",
        "visit",
        "inv-",
        "name:",
        "date=",
        "é",
        "İ",
        "\"",
        "“",
        "{\"",
        "9",
        "@",
        ".",
        ":",
        "\n",
        " ",
        " ",
        "[",
        "]",
        "9999-12-31",
        "23:59",
        "monday",
        "🙂",
        "cancel",
        "1e999",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..60 {
        let mut talk = Talk::new();
        for _ in 0..3 {
            let text: String = (0..random.usize(..16)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let answer = talk.hear(visitor(&text));
            assert_eq!(answer.calls.len(), usize::from(answer.text.is_empty()), "{text}");
        }
    }
}
