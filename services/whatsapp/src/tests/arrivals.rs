use std::time::Duration;

use prusik_conversation::{Activity, Address, AttachmentKind, Inbound, Input, Progress};
use prusik_stand_ins::meta::PHONE_NUMBER_ID;
use prusik_stand_ins::meta::webhooks::{aged, batch};
use serde_json::{Value, json};

use super::*;

fn read(body: impl ToString) -> Vec<Envelope> {
    crate::read_webhook(body.to_string().as_bytes(), &[PHONE_NUMBER_ID.into()]).unwrap()
}

fn only(body: Value) -> Envelope {
    let [envelope] = read(body).try_into().unwrap();
    envelope
}

fn of_kind(kind: &str, content: Value) -> Value {
    visitor().message(json!({"type": kind, kind: content}))
}

fn message(body: Value) -> Inbound {
    let Input::Message(message) = only(body).input else { panic!("not a message") };
    message
}

fn activity(envelope: Envelope) -> Activity {
    let Input::Activity { activity } = envelope.input else { panic!("not an activity: {envelope:?}") };
    activity
}

/// Each envelope as its text, or as `-` if it was skipped.
fn outline(envelopes: &[Envelope]) -> Vec<&str> {
    let words = envelopes.iter().map(|envelope| match &envelope.input {
        Input::Message(message) => message.text.as_str(),
        Input::Skipped { .. } => "-",
        other => panic!("{other:?}"),
    });
    words.collect()
}

#[test]
fn aliases_are_canonical_and_the_address_is_as_received() {
    let person = Person { user_id: Some("BR.77a".into()), ..Person::new(Whatsapp, "553188880000") };
    let quoting = json!({"type": "text", "text": {"body": "Oi"}, "context": {"id": "wamid.Q"}});
    let mut body = person.message(quoting);
    body["entry"][0]["changes"][0]["value"]["messages"][0]["from_user_id"].take();
    assert_eq!(only(body.clone()).aliases, ["BR.77a", "5531988880000"]);

    let message = message(body);
    assert_eq!(message.address, Address { user_id: person.user_id, phone: person.phone });
    assert_eq!((message.name, message.quoted), (Some(person.name), Some("wamid.Q".into())));
    assert_eq!(message.sent_at.map(|at| at.to_string().len()), Some(13));
    assert_eq!(only(Person::new(Whatsapp, "BR.77a").text("Oi")).aliases, ["BR.77a"]);
}

#[test]
fn a_strangers_contact_in_the_same_change_lends_no_ids() {
    let mut body = Person::new(Whatsapp, "GB.other").text("Hello");
    let item = &mut body["entry"][0]["changes"][0]["value"]["messages"][0];
    item["from_user_id"].take();
    item["from"] = PHONE.into();
    assert_eq!(only(body).aliases, [PHONE]);
}

#[test]
fn structured_messages_become_words() {
    let answers = json!({"flow_token": "kept out", "size": "L", "extras": ["bell"]}).to_string();
    let item = json!({"product_retailer_id": "rye", "quantity": 2, "item_price": 3.5, "currency": "GBP"});
    let card = json!({"name": {"formatted_name": "Ivo"}, "phones": [{"phone": "+44 1"}]});
    for (kind, content, words) in [
        (
            "location",
            json!({"latitude": 1.5, "longitude": -2, "name": "Mill"}),
            "Location: Mill; latitude 1.5, longitude -2",
        ),
        ("contacts", json!([card]), "Contact card: Ivo, +44 1"),
        (
            "order",
            json!({"product_items": [item], "text": "Sliced"}),
            "Order from the catalogue:\n2 x rye at 3.5 GBP each\nSliced",
        ),
        (
            "interactive",
            json!({"type": "nfm_reply", "nfm_reply": {"response_json": answers}}),
            "Form sent:\nsize: L\nextras: [\"bell\"]",
        ),
    ] {
        assert_eq!(message(of_kind(kind, content)).text, words);
    }
}

#[test]
fn every_kind_of_tap_gives_its_title_and_its_id() {
    let list = of_kind("interactive", json!({"type": "list_reply", "list_reply": {"id": "go:1", "title": "Go"}}));
    for body in [visitor().tap("Go", "go:1"), list, of_kind("button", json!({"payload": "go:1", "text": "Go"}))] {
        let message = message(body);
        assert_eq!((message.text.as_str(), message.choice.as_deref()), ("Go", Some("go:1")));
    }
}

#[test]
fn a_file_keeps_its_caption_and_an_ad_goes_into_the_context() {
    let file = json!({"id": "81", "mime_type": "application/pdf", "filename": "../a.pdf", "caption": "My bill"});
    let referral = json!({"source_id": "55", "headline": "Half price"});
    let message = message(visitor().message(json!({"type": "document", "document": file, "referral": referral})));
    assert_eq!(message.text, "My bill");
    assert_eq!(
        (message.attachments[0].kind, message.attachments[0].source.as_deref()),
        (AttachmentKind::Document, Some("81"))
    );
    assert_eq!(message.context.unwrap(), "The visitor came from an ad (55): \"Half price\".");
}

#[test]
fn missing_content_opens_the_conversation_and_does_not_hide_the_real_message() {
    let real = visitor().message(json!({"id": "wamid.AD", "type": "text", "text": {"body": "Hello"}}));
    for fields in [
        json!({"id": "wamid.AD", "type": "unsupported", "errors": [{"code": 131060}]}),
        json!({"id": "wamid.AD", "type": "interactive"}),
    ] {
        let placeholder = visitor().message(fields);
        assert_ne!(only(placeholder.clone()).dedup_key, only(real.clone()).dedup_key);
        let placeholder = message(placeholder);
        assert!(placeholder.text.is_empty() && placeholder.context.is_some());
    }
}

#[test]
fn reactions_edits_and_unsends_are_activity() {
    let target = || "wamid.T".to_owned();
    let edit = json!({"original_message_id": target(), "message": {"type": "text", "text": {"body": "Tuesday"}}});
    for (kind, content, expected) in [
        (
            "reaction",
            json!({"message_id": target(), "emoji": "👍"}),
            Activity::Reacted { target: target(), emoji: Some("👍".into()) },
        ),
        ("reaction", json!({"message_id": target(), "emoji": ""}), Activity::Reacted { target: target(), emoji: None }),
        ("edit", edit, Activity::Edited { target: target(), text: "Tuesday".into() }),
        ("revoke", json!({"original_message_id": target()}), Activity::Unsent { target: target() }),
    ] {
        assert_eq!(activity(only(of_kind(kind, content))), expected);
    }
    let stop = json!({"wa_id": PHONE, "category": "marketing_messages", "value": "stop"});
    let stop = only(visitor().change("user_preferences", "user_preferences", stop));
    assert!(matches!(stop.input, Input::Consent { change: prusik_conversation::ConsentChange::StopMarketing, .. }));
}

#[test]
fn a_move_names_the_old_and_the_new_together() {
    let number = only(of_kind("system", json!({"type": "user_changed_number", "wa_id": "447700900999"})));
    assert_eq!(number.aliases, [PHONE, "447700900999"]);
    let address = Address { user_id: None, phone: Some("447700900999".into()) };
    assert_eq!(activity(number), Activity::Moved { address });

    let system =
        |system| visitor().change("messages", "messages", json!({"id": "wamid.S", "type": "system", "system": system}));
    let ids = json!({"user_id": {"previous": "GB.old", "current": "GB.new"}});
    let misleading_name = "User changed from GB.victim to GB.new changed from GB.old to GB.new";
    for body in [
        system(json!({"user_id": "GB.new", "previous_user_id": "GB.old"})),
        system(json!({"user_id": "GB.new", "body": misleading_name})),
        visitor().change("user_id_update", "user_id_update", ids),
    ] {
        assert_eq!(only(body).aliases, ["GB.old", "GB.new"]);
    }
}

#[test]
fn each_status_of_a_message_has_its_own_key_and_a_failure_is_explained() {
    let status = |name: &str| {
        let item = json!({"id": "wamid.O", "status": name, "recipient_id": PHONE, "biz_opaque_callback_data": "ref",
                          "errors": [{"code": 131047}]});
        only(visitor().change("messages", "statuses", item))
    };
    assert_ne!(status("sent").dedup_key, status("read").dedup_key);
    assert!(matches!(status("played").input, Input::Status(s) if s.progress == Progress::Read && s.error.is_none()));
    let Input::Status(failed) = status("failed").input else { panic!("not a status") };
    assert_eq!((failed.progress, failed.reference.as_deref()), (Progress::Failed, Some("ref")));
    assert!(failed.error.unwrap().starts_with("whatsapp error 131047: the person last wrote"));
}

#[test]
fn an_echo_belongs_to_the_customer_whatever_its_kind() {
    let echo = only(visitor().staff_echo("On its way"));
    assert_eq!(echo.aliases, [PHONE]);
    assert!(matches!(echo.input, Input::Echo(echo) if echo.text == "On its way"));
    let poll =
        visitor().change("smb_message_echoes", "message_echoes", json!({"id": "wamid.P", "to": PHONE, "type": "poll"}));
    assert!(matches!(only(poll).input, Input::Echo(echo) if echo.text == "[poll]"));
}

#[test]
fn what_is_not_ours_is_skipped_without_its_text_and_its_neighbours_are_served() {
    let private = json!({"id": "wamid.X", "from": PHONE, "type": "text", "text": {"body": "private words"}});
    let mut elsewhere = visitor().text("private words");
    elsewhere["entry"][0]["changes"][0]["value"]["metadata"]["phone_number_id"] = "404".into();
    let body = batch(&[
        visitor().text("first"),
        elsewhere,
        visitor().change("history", "messages", private),
        visitor().message(json!({"group_id": "1@g.us", "type": "text", "text": {"body": "private words"}})),
        of_kind("private words", json!({})),
        visitor().text("HALF"),
        of_kind("text", json!("DEEP")),
        visitor().text("last"),
    ]);
    let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
    let envelopes = read(body.to_string().replace("HALF", "\\ud83d").replace("\"DEEP\"", &deep));
    assert_eq!(outline(&envelopes), ["first", "-", "-", "-", "-", "-", "-", "last"]);
    assert!(!format!("{envelopes:?}").contains("private words"));
    let other_account = format!("{:?}", envelopes[1]);
    assert!(
        ["404", PHONE_NUMBER_ID, "PRUSIK_WHATSAPP_PHONE_NUMBER_ID"].iter().all(|part| other_account.contains(part))
    );
}

#[test]
fn items_come_oldest_first_and_ties_keep_their_order() {
    let at = |text: &str| visitor().message(json!({"timestamp": "1700000000", "type": "text", "text": {"body": text}}));
    let body = batch(&[visitor().text("d"), aged(visitor().text("c"), Duration::from_secs(60)), at("a"), at("b")]);
    assert_eq!(outline(&read(body)), ["a", "b", "c", "d"]);
}

#[test]
fn envelopes_stay_small_and_few_whatever_the_body_holds() {
    let long = "\u{1}".repeat(100_000);
    let person = Person { name: long.clone(), ..visitor() };
    let cards = vec![json!({"name": {"formatted_name": "\u{1}".repeat(400)}}); 500];
    let body = batch(&[
        person.message(json!({"type": "text", "text": {"body": long}, "context": {"id": long}})),
        of_kind("contacts", cards.into()),
    ]);
    let envelopes = read(body);
    assert_eq!(envelopes.len(), 2);
    assert!(envelopes.iter().all(|envelope| serde_json::to_vec(envelope).unwrap().len() < 300_000));
    assert_eq!(read(json!({"object": "whatsapp_business_account", "entry": vec![0; 50_000]})).len(), 1001);
}

#[test]
fn any_json_at_all_has_an_outcome() {
    for body in
        ["null", "[]", "7", "{}", r#"{"object": "page"}"#, r#"{"object": "whatsapp_business_account", "entry": 1}"#]
    {
        assert_eq!(outline(&read(body)), ["-"], "{body}");
    }
}
