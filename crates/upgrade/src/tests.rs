use prusik_conversation::prompt::Answer;
use prusik_conversation::{Conversation, Event, Payload, Record, Task, facts};
use serde_json::{Value, json};

use super::{Left, upgrade, upgrade_record};

const AT: i64 = 1_772_445_600_000;

/// A staff message on Instagram, of which the first release sent `sent` parts. Today it has three.
fn recorded(sent: u32) -> Vec<Record> {
    let opening = json!({"id": "c0000000000000001", "contact": "p1", "channel": "instagram", "settings": {}});
    let typed = |kind: &str, mut fields: Value| {
        fields["type"] = kind.into();
        fields
    };
    let text = ["First", "Second", "Third"].map(|word| format!("{word} ").repeat(110)).join("\n\n");
    let (author, body) = (json!({"type": "staff", "name": "Ana"}), json!({"type": "markdown", "text": text}));
    let mut events =
        vec![typed("opened", opening.clone()), typed("queued", json!({"message": 1, "author": author, "body": body}))];
    for id in (0..sent).map(|part| json!({"message": 1, "part": part})) {
        events.push(typed("claimed", json!({"id": id, "deadline": AT})));
        events.push(typed("send_ended", json!({"id": id, "outcome": {"type": "sent"}})));
    }
    let input = typed("open", opening);
    let record =
        json!({"seq": 1, "at": AT, "seed": "0", "workspace": "w", "rules": 1, "input": input, "events": events});
    vec![serde_json::from_value(record).unwrap()]
}

fn next_part(records: &[Record]) -> Option<String> {
    Conversation::fold(records).unwrap().tasks(AT).into_iter().find_map(|task| match task {
        Task::Deliver { parcel, .. } => match parcel.payload {
            Payload::Text { text, .. } => text.split(' ').next().map(String::from),
            _ => None,
        },
        _ => None,
    })
}

#[test]
fn a_message_that_was_sent_stays_sent_however_it_is_split_today() {
    for sent in 1..=5 {
        let mut records = recorded(sent);
        upgrade(&mut records, Left::AtRest);
        assert_eq!(next_part(&records), None, "{sent}");
    }
}

#[test]
fn a_message_that_a_stop_cut_off_goes_on_where_it_was() {
    for (sent, next) in [(0, Some("First")), (1, Some("Second")), (2, Some("Third")), (3, None), (4, None)] {
        let mut records = recorded(sent);
        upgrade(&mut records, Left::Busy);
        assert_eq!(next_part(&records).as_deref(), next, "{sent}");
        let stored = records.clone();
        upgrade(&mut records, Left::AtRest);
        assert_eq!(records, stored);
    }
}

#[test]
fn a_link_that_was_in_a_calls_arguments_counts_as_carried() {
    let (passed, said) = (facts::link_marks("evil.example"), facts::link_marks("post.example"));
    let call = json!({"wire_id": "a", "name": "save_note", "arguments": r#"{"note":"evil.example"}"#});
    let calls = vec![serde_json::from_value(call).unwrap()];
    let marks = [passed.clone(), said].concat();
    let mut records = recorded(0);
    records[0].events.push(Event::ModelAnswered { number: 2, answer: Answer { calls, ..Answer::default() } });
    records[0].events.push(Event::LinksMarked { marks: marks.clone(), carried: Vec::new() });
    upgrade(&mut records, Left::AtRest);
    assert_eq!(records[0].events.last(), Some(&Event::LinksMarked { marks, carried: passed }));
}

#[test]
fn an_opt_out_that_the_first_release_only_recorded_holds() {
    use prusik_conversation::OptOut::{All, Marketing};
    let said = |text: &str| json!({"type": "visitor_said", "message": 1, "inbound": {"text": text}});
    let set = |what: &str| json!({"type": "visitor_acted", "activity": {"type": "other", "what": what}});
    let (stop, resume) = (set("opted out of marketing messages"), set("opted in to marketing messages again"));
    for (events, expected) in [
        (vec![said("Parar!"), said("What time is it?")], Some(All)),
        (vec![said("STOP"), said("voltar")], None),
        (vec![said("Where is the bus stop")], None),
        (vec![said("start"), stop.clone()], Some(Marketing)),
        (vec![stop, resume], None),
    ] {
        let record = |(hour, event): (usize, &Value)| Record {
            at: AT + hour as i64 * 3_600_000,
            events: vec![serde_json::from_value(event.clone()).unwrap()],
            ..recorded(0).remove(0)
        };
        assert_eq!(super::consent(events.iter().enumerate().map(record).rev()).opt_out(), expected, "{events:?}");
    }
}

#[test]
fn a_record_that_is_read_alone_gains_its_capabilities_and_its_cause() {
    let failed = |reason: &str| json!({"type": "model_failed", "attempt": 1, "reason": reason});
    let capped = failed("a spending cap was reached. It lifts at midnight UTC, or raise PRUSIK_CAP_DAILY_TOKENS");
    let mut record = recorded(0).remove(0);
    record.events.extend([capped, failed("503")].map(|event| serde_json::from_value(event).unwrap()));
    let mut of_today = Record { rules: 2, ..record.clone() };

    upgrade_record(&mut record);
    let shown = json!(record);
    for opening in [&shown["input"], &shown["events"][0]] {
        assert_eq!(
            (&opening["channel"], &opening["capabilities"]["echoes_sends"]),
            (&json!("instagram"), &json!(true))
        );
    }
    assert_eq!((&shown["events"][2]["cause"], &shown["events"][3]["cause"]), (&json!("cap_reached"), &Value::Null));

    let before = of_today.clone();
    upgrade_record(&mut of_today);
    assert_eq!(of_today, before);
}
