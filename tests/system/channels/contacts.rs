//! One person is one contact, however WhatsApp names them.

use prusik_stand_ins::meta::{Channel, Fault, Person, Sent};
use serde_json::{Value, json};

use super::{conversations, last_prompt, setup};
use crate::support::{System, assert_has, text};

fn person(id: &str) -> Person {
    Person::new(Channel::Whatsapp, id)
}

/// Posts a message and gives its answer.
async fn answer_to(system: &System, body: Value) -> Sent {
    let before = system.meta.sent().len();
    assert_eq!(system.webhook(Channel::Whatsapp, &body).await, 200);
    system.meta.wait_for_sent(before + 1).await.remove(before)
}

#[tokio::test]
async fn an_answer_from_another_form_of_the_number_joins_the_conversation_that_was_started() {
    let system = setup().start().await;
    let forms = [
        ("+55 21 98877-0001", "552188770001"),
        ("552188770002", "5521988770002"),
        ("+52 33 1000 0003", "5213310000003"),
        ("+54 351 100 0004", "5493511000004"),
    ];
    for (count, (dialled, given)) in (1..).zip(forms) {
        let started = system.json(&["send", "--to", dialled, "--template", "tasting_reminder"]).await;
        system.idle(text(&started["conversation"])).await;
        assert_eq!(answer_to(&system, person(given).text("I will come")).await.to, given);
        assert_has(&last_prompt(&system), "tasting_reminder");
        assert_eq!(conversations(&system).await, count);
    }
    system.verify().await;
}

#[tokio::test]
async fn a_test_numbers_refusal_names_the_setting_that_cures_it() {
    let numbers = [("5213310000003", "523310000003"), ("5493511000004", "543511000004")];
    let system = setup().start().await;
    for (given, _) in numbers {
        system.meta.fail_recipient(given, Some(Fault::Error(131030)));
        system.webhook(Channel::Whatsapp, &person(given).text("Hola")).await;
        let id = system.get(&format!("/conversations?contact={given}")).await["conversations"][0]["id"].take();
        system.idle(text(&id)).await;
        assert_has(&system.run(&["chat", "show", text(&id)]).await.ok(), "PRUSIK_WHATSAPP_DROP_MOBILE_PREFIX");
    }
    assert_eq!(system.meta.attempts(), 2);

    let system = setup().env("PRUSIK_WHATSAPP_DROP_MOBILE_PREFIX", "true").start().await;
    for (given, allowed) in numbers {
        assert_eq!(answer_to(&system, person(given).text("Hola")).await.to, allowed);
        assert_eq!(system.get("/conversations").await["conversations"][0]["phone"], format!("+{given}"));
    }
}

#[tokio::test]
async fn a_person_is_followed_as_their_phone_comes_goes_and_changes() {
    let system = setup().start().await;
    let hidden = person("PT.5001");
    let shown = Person { phone: Some("351910000001".into()), ..hidden.clone() };
    let first = answer_to(&system, hidden.text("Olá")).await;
    assert_eq!((&first.body["recipient"], &first.body["to"]), (&json!("PT.5001"), &Value::Null));
    assert_eq!(answer_to(&system, shown.text("Olá")).await.to, "351910000001");
    assert_eq!(answer_to(&system, person("351910000001").text("Olá")).await.to, "351910000001");
    assert_eq!(answer_to(&system, hidden.text("Olá")).await.to, "PT.5001");

    let change = json!({"type": "user_changed_number", "wa_id": "351910000002", "user_id": "PT.5002"});
    system.webhook(Channel::Whatsapp, &shown.message(json!({"type": "system", "system": change}))).await;
    for id in ["351910000002", "PT.5002"] {
        assert_eq!(answer_to(&system, person(id).text(&format!("Sou {id}"))).await.to, id);
    }
    assert_eq!((conversations(&system).await, system.meta.sent().len()), (1, 6));
    system.verify().await;
}
