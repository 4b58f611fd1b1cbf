use prusik_conversation::{Address, Button, ConversationId, Parcel, Payload, SendId, SendOutcome, Template};
use prusik_messages::{Limits, Pace, Transmit, Typing};
use prusik_meta_adapter::now;
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::{Fault, Signal};

use super::*;

fn parcel(text: &str) -> Parcel {
    Parcel {
        conversation: ConversationId::new("contact", 7),
        id: SendId { message: 4, part: 1, attempt: 2 },
        channel: crate::CHANNEL,
        to: Address { user_id: Some("GB.41".into()), phone: Some(PHONE.into()) },
        payload: Payload::Text { text: text.into(), buttons: Vec::new() },
        human_agent: false,
        account: None,
    }
}

fn card(text: &str, titles: &[&str]) -> Parcel {
    let buttons = titles.iter().zip(1..).map(|(title, n)| Button { title: title.to_string(), choice: format!("c{n}") });
    Parcel { payload: Payload::Text { text: text.into(), buttons: buttons.collect() }, ..parcel("") }
}

impl Rig {
    async fn send(&self, parcel: Parcel) -> SendOutcome {
        self.send_by(parcel, now() + 15_000).await
    }

    async fn send_by(&self, parcel: Parcel, deadline: i64) -> SendOutcome {
        self.bus.as_role(Role::Delivery).request(&Transmit { parcel, deadline, file: None }).await.unwrap()
    }
}

fn kind(outcome: &SendOutcome) -> String {
    serde_json::to_value(outcome).unwrap()["type"].as_str().unwrap().into()
}

#[tokio::test]
async fn text_goes_to_the_phone_with_its_reference_and_no_preview() {
    let rig = Rig::start(&[]).await;
    let outcome = rig.send(parcel("Ready at 5")).await;
    let [sent] = rig.meta.sent().try_into().unwrap();
    assert_eq!(outcome, SendOutcome::Sent { external_id: Some(sent.id) });
    assert_eq!((sent.to.as_str(), sent.text.as_str()), (PHONE, "Ready at 5"));
    assert_eq!(sent.body["biz_opaque_callback_data"], parcel("").conversation.send_reference(parcel("").id));
    assert_eq!(sent.body["text"]["preview_url"], false);
}

#[tokio::test]
async fn a_person_with_no_phone_is_reached_and_mobile_prefixes_go_only_on_request() {
    let to = |phone: Option<&str>| Parcel {
        to: Address { phone: phone.map(Into::into), ..parcel("").to },
        ..parcel("Hola")
    };
    for (drop, expected) in [("false", "5215500001111"), ("true", "525500001111")] {
        let rig = Rig::start(&[("DROP_MOBILE_PREFIX", drop)]).await;
        rig.send(to(None)).await;
        rig.send(to(Some("5215500001111"))).await;
        assert_eq!(rig.meta.sent().iter().map(|sent| &sent.to).collect::<Vec<_>>(), ["GB.41", expected]);
    }
}

#[tokio::test]
async fn buttons_are_made_to_fit_or_left_out_and_nothing_too_long_is_tried() {
    let rig = Rig::start(&[]).await;
    rig.send(card("Book it?", &["Yes", "No, keep my booking👍🏽"])).await;
    assert_eq!(rig.meta.sent()[0].buttons, [("Yes".into(), "c1".into()), ("No, keep my booking".into(), "c2".into())]);

    for unfit in [card(&"x".repeat(1025), &["Yes"]), card("?", &["a", "b", "c", "d"]), card("?", &["a", "a"])] {
        assert_eq!(kind(&rig.send(unfit).await), "sent");
        assert_eq!(rig.meta.sent().last().unwrap().buttons, []);
    }
    assert_eq!(kind(&rig.send(parcel(&"🧀".repeat(2048))).await), "sent");
    assert_eq!(kind(&rig.send(parcel(&"🧀".repeat(2049))).await), "failed");
    assert_eq!(rig.meta.attempts(), 5);
}

#[tokio::test]
async fn only_a_template_passes_a_closed_window() {
    let rig = Rig::start(&[]).await;
    rig.meta.close_window(Whatsapp, PHONE);
    assert_eq!(kind(&rig.send(parcel("Still there?")).await), "window_closed");

    let template = |value: &str| Parcel {
        payload: Payload::Template(Template {
            name: "nudge".into(),
            language: "en_GB".into(),
            parameters: vec![value.into()],
            ..Template::default()
        }),
        ..parcel("")
    };
    assert_eq!(kind(&rig.send(template("two\n\tlines")).await), "sent");
    assert_eq!(rig.meta.sent()[0].body["template"]["components"][0]["parameters"][0]["text"], "two lines");
    assert_eq!(kind(&rig.send(template("5912FLOR  E CIA.")).await), "sent");
    assert_eq!(rig.meta.sent()[1].body["template"]["components"][0]["parameters"][0]["text"], "5912FLOR  E CIA.");
    for unfit in [" ", &"x".repeat(1025)] {
        assert_eq!(kind(&rig.send(template(unfit)).await), "failed");
    }
    assert_eq!(rig.meta.attempts(), 3);
}

#[tokio::test]
async fn the_error_code_decides_the_outcome_and_is_in_the_reason() {
    let rig = Rig::start(&[]).await;
    let groups: [(&str, &[i64]); 4] = [
        ("retry", &[2, 4, 80007, 130429, 131016, 131056, 131057, 133004]),
        ("unknown", &[1, 131000]),
        ("paused", &[0, 3, 10, 33, 190, 200, 299, 368, 131005, 131031, 131037, 131042, 131045, 131048, 131064, 133010]),
        (
            "failed",
            &[100, 130472, 130497, 131021, 131026, 131030, 131049, 131050, 131062, 132000, 132001, 132016, 999999],
        ),
    ];
    for (expected, code) in groups.iter().flat_map(|(expected, codes)| codes.iter().map(move |code| (expected, code))) {
        rig.meta.fail_next(Fault::Error(*code));
        let outcome = rig.send(parcel("Hello")).await;
        assert_eq!(kind(&outcome), *expected, "{code}");
        assert!(format!("{outcome:?}").contains(&format!("error {code}: ")), "{outcome:?}");
    }
}

#[tokio::test]
async fn the_pair_rate_asks_for_a_wait_that_grows_with_the_attempt() {
    let rig = Rig::start(&[]).await;
    rig.meta.fail_next(Fault::Error(131056));
    assert!(matches!(rig.send(parcel("Hello")).await, SendOutcome::Retry { after_ms: 16_000, .. }));
}

#[tokio::test]
async fn a_send_that_may_have_left_is_unknown_and_never_repeated() {
    let rig = Rig::start(&[]).await;
    let faults = [
        (Fault::AcceptThenDrop, "unknown"),
        (Fault::Drop, "unknown"),
        (Fault::Http(502), "unknown"),
        (Fault::Http(200), "unknown"),
        (Fault::Http(429), "retry"),
        (Fault::Http(404), "paused"),
    ];
    for (fault, expected) in faults.clone() {
        rig.meta.fail_next(fault.clone());
        assert_eq!(kind(&rig.send(parcel("Hello")).await), expected, "{fault:?}");
    }
    assert_eq!((rig.meta.attempts(), rig.meta.sent().len()), (faults.len(), 1));
}

#[tokio::test]
async fn nothing_starts_after_the_deadline_and_a_slow_send_is_cut_at_it() {
    let rig = Rig::start(&[]).await;
    assert_eq!(kind(&rig.send_by(parcel("Late"), now()).await), "retry");
    assert_eq!(rig.meta.attempts(), 0);

    rig.meta.fail_next(Fault::Delay(Gate::new()));
    assert_eq!(kind(&rig.send_by(parcel("Slow"), now() + 1000).await), "unknown");
}

#[tokio::test]
async fn a_refused_connection_can_be_retried() {
    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let rig = Rig::start(&[("API_URL", &format!("http://{}/v26.0", socket.local_addr().unwrap()))]).await;
    assert_eq!(kind(&rig.send(parcel("Hello")).await), "retry");
}

#[tokio::test]
async fn a_dead_token_pauses_and_is_not_quoted() {
    let rig = Rig::start(&[]).await;
    rig.meta.revoke_token(Whatsapp, &Whatsapp.token());
    let SendOutcome::Paused { reason } = rig.send(parcel("Hello")).await else { panic!("not paused") };
    assert!(reason.contains("PRUSIK_WHATSAPP_TOKEN") && !reason.contains(&Whatsapp.token()), "{reason}");
}

#[tokio::test]
async fn typing_marks_the_message_read_and_is_no_send() {
    let rig = Rig::start(&[]).await;
    rig.bus
        .request(&Typing { channel: crate::CHANNEL, to: parcel("").to, external_id: "wamid.I".into(), account: None })
        .await
        .unwrap();
    assert_eq!(rig.meta.signals(), [Signal { channel: Whatsapp, about: "wamid.I".into(), read: true, typing: true }]);
    assert_eq!(rig.meta.attempts(), 0);
}

#[tokio::test]
async fn a_rate_of_zero_turns_all_pacing_off() {
    let paced = Pace { sends_per_second: 80, recipient_gap_ms: 6000, recipient_burst: 40 };
    for (rate, expected) in [("0", Pace::default()), ("", paced)] {
        let bus = Rig::start(&[("RATE", rate)]).await.bus.as_role(Role::Delivery);
        assert_eq!(bus.request(&Limits { channel: crate::CHANNEL }).await, Ok(expected));
    }
}
