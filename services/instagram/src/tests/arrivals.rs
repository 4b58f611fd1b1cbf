use std::collections::HashSet;

use prusik_conversation::{Activity, AttachmentKind, Envelope, Inbound, Input, Progress, Status};
use prusik_stand_ins::meta::webhooks::batch;
use prusik_stand_ins::meta::{INSTAGRAM_ACCOUNT_ID, Person};
use serde_json::{Value, json};

use super::*;

fn visitor() -> Person {
    Person::new(Instagram, VISITOR)
}

fn read(body: &Value) -> Vec<Envelope> {
    crate::read_webhook(body.to_string().as_bytes(), &[INSTAGRAM_ACCOUNT_ID.into()]).unwrap()
}

fn message(body: Value) -> Inbound {
    let [Envelope { input: Input::Message(message), .. }] = &read(&body)[..] else { panic!("not one message") };
    message.clone()
}

#[test]
fn quick_replies_and_postbacks_give_their_title_and_payload() {
    let postback = visitor().event(json!({"postback": {"mid": "m1", "title": "Go", "payload": "go:1"}}));
    for message in [visitor().tap("Go", "go:1"), postback].map(message) {
        assert_eq!((message.text.as_str(), message.choice.as_deref()), ("Go", Some("go:1")));
        assert_eq!(message.address, parcel("").to);
    }
}

#[test]
fn a_story_is_only_ever_a_story_attachment() {
    let url = "https://cdn.test/s";
    for fields in [
        json!({"text": "How much?", "reply_to": {"story": {"id": "1", "url": url}}}),
        json!({"attachments": [{"type": "story_mention", "payload": {"url": url}}]}),
        json!({"attachments": [{"type": "ig_story", "payload": {"story_media_url": url}}]}),
    ] {
        let message = message(visitor().message(fields));
        let [story] = message.attachments.try_into().unwrap();
        assert_eq!((story.kind, story.source.as_deref()), (AttachmentKind::Story, Some(url)));
        assert!(message.context.unwrap().contains("story"));
    }
}

#[test]
fn a_post_under_two_names_is_one_and_an_ad_is_context() {
    let payload = json!({"url": "https://cdn.test/p", "title": "New scarves"});
    let message = message(visitor().message(json!({
        "attachments": [{"type": "share", "payload": payload}, {"type": "ig_post", "payload": payload}],
        "referral": {"ad_id": "55", "ads_context_data": {"ad_title": "Winter"}},
        "reply_to": {"mid": "m0"},
    })));
    assert_eq!((message.attachments.len(), message.quoted.as_deref()), (1, Some("m0")));
    let context = "The visitor came from an ad (55): \"Winter\". The visitor shared a post: \"New scarves\".";
    assert_eq!(message.context.unwrap(), context);
}

#[test]
fn what_cannot_be_shown_is_still_a_message() {
    let attached = |kind| json!({"attachments": [{"type": kind}]});
    for fields in [json!({"is_unsupported": true}), attached("ephemeral"), attached("hologram"), attached("image")] {
        let message = message(visitor().message(fields));
        assert!(message.text.is_empty() && message.attachments.is_empty() && message.context.is_some());
    }
}

#[test]
fn events_that_share_a_mid_do_not_share_a_key() {
    let events = [
        json!({"message": {"mid": "m", "is_unsupported": true}}),
        json!({"message": {"mid": "m", "text": "Monday"}}),
        json!({"message_edit": {"mid": "m", "text": "Tuesday", "num_edit": 1}}),
        json!({"message_edit": {"mid": "m", "text": "Friday", "num_edit": "2"}}),
        json!({"reaction": {"mid": "m", "action": "react", "emoji": "🔥"}}),
        json!({"reaction": {"mid": "m", "action": "unreact"}}),
        json!({"message": {"mid": "m", "is_deleted": true}}),
        json!({"referral": {"ref": "flyer"}}),
        json!({"read": {"mid": "m"}}),
    ];
    let envelopes = read(&batch(&events.map(|event| visitor().event(event))));
    assert_eq!(envelopes.iter().map(|envelope| &envelope.dedup_key).collect::<HashSet<_>>().len(), 9);

    let target = || "m".to_owned();
    let activities = [
        Activity::Edited { target: target(), text: "Tuesday".into() },
        Activity::Edited { target: target(), text: "Friday".into() },
        Activity::Reacted { target: target(), emoji: Some("🔥".into()) },
        Activity::Reacted { target: target(), emoji: None },
        Activity::Unsent { target: target() },
        Activity::Other { what: "The visitor came from a link tagged \"flyer\".".into() },
    ];
    let seen = Input::Status(Status {
        external_id: target(),
        reference: None,
        progress: Progress::Read,
        error: None,
        outcome: None,
    });
    let expected = activities.map(|activity| Input::Activity { activity }).into_iter().chain([seen]);
    assert_eq!(
        envelopes.into_iter().skip(2).map(|envelope| envelope.input).collect::<Vec<_>>(),
        expected.collect::<Vec<_>>()
    );
}

#[test]
fn what_is_not_ours_to_answer_is_skipped_and_its_neighbour_is_served() {
    let item = visitor().text("private words")["entry"][0]["messaging"][0].clone();
    let entry = |entry| json!({"object": "instagram", "entry": [entry]});
    let envelopes = read(&batch(&[
        entry(json!({"id": "404", "messaging": [item]})),
        entry(json!({"id": "0", "messaging": [item]})),
        entry(json!({"id": INSTAGRAM_ACCOUNT_ID, "standby": [item]})),
        entry(
            json!({"id": INSTAGRAM_ACCOUNT_ID, "changes": [{"field": "comments", "value": {"text": "private words"}}]}),
        ),
        visitor().event(json!({"sender": null, "message_edit": {"mid": "m", "num_edit": 0}})),
        visitor().message(json!({"text": "private words", "is_echo": true, "is_self": true})),
        visitor().event(json!({"sender": {"id": INSTAGRAM_ACCOUNT_ID}, "read": {"mid": "m"}})),
        visitor().event(json!({"optin": {}})),
        visitor().text("Hello"),
    ]));
    let (served, skipped) = envelopes.split_last().unwrap();
    assert!(matches!(&served.input, Input::Message(message) if message.text == "Hello"));
    assert_eq!(skipped.iter().filter(|envelope| matches!(envelope.input, Input::Skipped { .. })).count(), 8);
    assert!(!format!("{skipped:?}").contains("private words"));
    assert!(
        format!("{:?}", skipped[0])
            .contains(&format!("404, but PRUSIK_INSTAGRAM_ACCOUNT_ID is {INSTAGRAM_ACCOUNT_ID}"))
    );
}

#[test]
fn a_flood_of_attachments_stays_a_small_envelope() {
    let image = json!({"type": "image", "payload": {"url": format!("https://cdn.test/{}", "a".repeat(4000))}});
    let message = message(visitor().message(json!({"attachments": vec![image; 500]})));
    assert!(serde_json::to_vec(&message).unwrap().len() < 100_000);
    assert_eq!(message.context.unwrap(), "Only the first 20 of 500 attachments are shown.");
}
