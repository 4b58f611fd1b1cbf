//! What a call's arguments mean, on the card and in the call.

use prusik_conversation::*;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

#[test]
fn the_card_and_the_call_hold_the_arguments_as_they_were_meant() {
    for (written, shown, amount) in [
        ("2.0", "2", json!(2)),
        ("2.5", "2.5", json!(2.5)),
        ("1234567890123456789012", "1234567890123456789012", json!("1234567890123456789012")),
        ("0.12345678901234567890123", "0.12345678901234567890123", json!("0.12345678901234567890123")),
    ] {
        let mut chat = Chat::web();
        chat.says("Cancel my order");
        let arguments = format!(r#"{{"order": "7", "note": null, "amount": {written}}}"#);
        let attempt = chat.asking().unwrap();
        chat.take(Input::ModelAnswered { attempt, answer: calls(&[("cancel_order", &arguments)]) });
        assert!(chat.model_sees(written), "{written}");
        chat.model_says("Please confirm.");
        let card = chat.snapshot().approvals.pop().expect("a request is pending").card;
        assert_eq!(card.fields.iter().map(|field| &field.value).collect::<Vec<_>>(), ["7", shown]);
        chat.sends(tap(card.approve_choice()));
        assert_eq!(chat.backend_answers(ok(json!({}))).arguments, json!({"order": "7", "amount": amount}));
    }
}
