//! Other tests mean something only if the stand-in refuses what Meta would.

use super::*;

async fn send(meta: &MetaStandIn, channel: Channel, body: Value) -> Value {
    let url = format!("{}/v26.0/{}/messages", meta.shared.read().origin, channel.account_id());
    reqwest::Client::new()
        .post(url)
        .bearer_auth(channel.token())
        .json(&body)
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap()
}

fn text(to: &str, text: &str) -> Value {
    json!({"messaging_product": "whatsapp", "to": to, "type": "text", "text": {"body": text}})
}

fn card(text: &str, titles: &[&str]) -> Value {
    let buttons: Vec<_> =
        titles.iter().map(|title| json!({"type": "reply", "reply": {"id": title, "title": title}})).collect();
    let interactive = json!({"type": "button", "body": {"text": text}, "action": {"buttons": buttons}});
    json!({"messaging_product": "whatsapp", "to": "1", "type": "interactive", "interactive": interactive})
}

#[tokio::test]
async fn what_breaks_a_limit_is_refused() {
    let meta = MetaStandIn::start().await;
    let long = |length| "x".repeat(length);
    let unfit = [
        text("1", &long(4097)),
        card(&long(1025), &["a"]),
        card("?", &[&long(21)]),
        card("?", &["a", "a"]),
        card("?", &["a", "b", "c", "d"]),
    ];
    for body in unfit {
        send(&meta, Channel::Whatsapp, body).await;
    }
    send(&meta, Channel::Instagram, json!({"recipient": {"id": "1"}, "message": {"text": "é".repeat(501)}})).await;
    assert_eq!((meta.refusals(), meta.sent()), (vec![100; 6], Vec::new()));
}

#[tokio::test]
async fn a_user_id_in_the_phones_place_is_accepted_and_lost() {
    let meta = MetaStandIn::start().await;
    assert!(send(&meta, Channel::Whatsapp, text("GB.41", "Hello")).await["messages"][0]["id"].is_string());
    assert_eq!(meta.sent(), []);
}

#[tokio::test]
async fn a_delayed_send_arrives_when_its_gate_opens() {
    let (meta, gate) = (MetaStandIn::start().await, Gate::new());
    meta.fail_next(Fault::Delay(gate.clone()));
    tokio::join!(send(&meta, Channel::Whatsapp, text("1", "Hello")), async {
        meta.wait_until(|meta| meta.attempts() == 1).await;
        assert_eq!(meta.sent(), []);
        gate.open();
    });
    assert_eq!(meta.wait_for_sent(1).await[0].text, "Hello");
}

#[test]
fn rates_hold_for_the_account_and_for_each_recipient() {
    let codes = |rate, recipient: fn(u32) -> u32| {
        let mut world = World { rates: Some(rules::Rates::new(rate)), ..World::default() };
        let sends =
            (0..100).map(|n| rules::admit(&mut world, Channel::Whatsapp, "1", text(&recipient(n).to_string(), "Hi")));
        sends.filter_map(|sent| Some(sent.err()?.code)).collect::<HashSet<_>>()
    };
    assert_eq!(codes(1, |n| n), HashSet::from([130429]));
    assert_eq!(codes(1000, |_| 1), HashSet::from([131056]));
    assert_eq!(codes(1000, |n| n), HashSet::new());
}
