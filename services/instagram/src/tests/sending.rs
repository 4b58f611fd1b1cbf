use prusik_conversation::{Button, Input, Template};
use prusik_messages::{Fetch, Fetched, File, Typing};
use prusik_meta_adapter::Unavailable;
use prusik_stand_ins::meta::{Fault, post};
use tempfile::TempDir;

use super::*;

async fn rig() -> (MetaStandIn, Bus, TempDir) {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    let (bus, _) = start(options(&meta, &[]), data.path()).await;
    (meta, bus, data)
}

#[tokio::test]
async fn a_send_comes_back_over_http_as_an_echo_with_its_id() {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    let secrets = format!("the-meta-app-secret, {}", Instagram.app_secret());
    let (bus, router) = start(options(&meta, &[("APP_SECRET", &secrets)]), data.path()).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, router).await });
    let (sink, mut published) = tokio::sync::mpsc::unbounded_channel();
    bus.consume(move |inputs| std::future::ready(sink.send(inputs).map_err(prusik_messages::Fault::failed)))
        .await
        .unwrap();

    let SendOutcome::Sent { external_id } = send(&bus, parcel("Até já")).await else { panic!("not sent") };
    assert_eq!(post(&url, Instagram, &meta.sent()[0].echo()).await, 200);
    let [(role, envelope)] = published.recv().await.unwrap().try_into().unwrap();
    assert_eq!((role, envelope.aliases), (Role::of(crate::CHANNEL), vec![VISITOR.into()]));
    assert!(
        matches!(envelope.input, Input::Echo(echo) if Some(&echo.external_id) == external_id.as_ref() && echo.text == "Até já")
    );
}

#[tokio::test]
async fn buttons_are_quick_replies_and_the_limit_is_in_bytes() {
    let (meta, bus, _data) = rig().await;
    let card = |count| {
        let buttons = vec![Button { title: "Confirm".into(), choice: "ok:1".into() }; count];
        Parcel { payload: Payload::Text { text: "Book it?".into(), buttons }, ..parcel("") }
    };
    for parcel in [card(1), card(14), parcel(&"é".repeat(500))] {
        assert_eq!(kind(send(&bus, parcel).await), "sent");
    }
    assert_eq!(meta.sent()[0].buttons, [("Confirm".into(), "ok:1".into())]);
    assert_eq!(meta.sent()[1].buttons, []);

    let template = Payload::Template(Template {
        name: "nudge".into(),
        language: "en".into(),
        parameters: Vec::new(),
        ..Template::default()
    });
    for unfit in [parcel(&"é".repeat(501)), Parcel { payload: template, ..parcel("") }] {
        assert_eq!(kind(send(&bus, unfit).await), "failed");
    }
    assert_eq!(meta.attempts(), 3);
}

#[tokio::test]
async fn only_a_persons_reply_is_tagged_past_a_closed_window() {
    let (meta, bus, _data) = rig().await;
    meta.close_window(Instagram, VISITOR);
    assert_eq!(kind(send(&bus, parcel("From the agent")).await), "window_closed");
    assert_eq!(kind(send(&bus, Parcel { human_agent: true, ..parcel("From staff") }).await), "sent");
}

#[tokio::test]
async fn a_tag_that_has_not_passed_review_fails_one_message_and_pauses_nothing() {
    let (meta, bus, _data) = rig().await;
    let tagged = || Parcel { human_agent: true, ..parcel("From staff") };
    for (code, subcode, expected) in [(10, 2534022, "window_closed"), (10, 1893063, "paused"), (190, 0, "paused")] {
        meta.fail_next(Fault::Suberror(code, subcode));
        assert_eq!(kind(send(&bus, tagged()).await), expected);
    }
    meta.withhold_human_agent();
    let outcome = send(&bus, tagged()).await;
    assert!(matches!(&outcome, SendOutcome::Failed { reason } if reason.contains("App Review")), "{outcome:?}");
    assert_eq!(kind(send(&bus, parcel("From the agent")).await), "sent");
}

#[tokio::test]
async fn the_subcode_decides_before_the_code() {
    let (meta, bus, _data) = rig().await;
    let groups: [(&str, &[(i64, i64)]); 5] = [
        ("retry", &[(2, 0), (4, 0), (17, 0), (32, 0), (613, 2534040), (80002, 0)]),
        ("unknown", &[(1, 0), (1, 1357046)]),
        ("window_closed", &[(10, 2534022), (10, 2018278)]),
        (
            "paused",
            &[(190, 463), (1, 99), (10, 0), (10, 1893063), (100, 2534029), (100, 2534013), (200, 2534041), (368, 0)],
        ),
        (
            "failed",
            &[(551, 0), (200, 1545041), (10, 2018108), (100, 2534014), (100, 2534015), (100, 2534037), (10, 2018300)],
        ),
    ];
    for (expected, codes) in groups {
        for &(code, subcode) in codes {
            meta.fail_next(Fault::Suberror(code, subcode));
            assert_eq!(kind(send(&bus, parcel("Hello")).await), expected, "{code}/{subcode}");
        }
    }
}

#[tokio::test]
async fn typing_follows_the_read_mark() {
    let (meta, bus, _data) = rig().await;
    bus.request(&Typing { channel: crate::CHANNEL, to: parcel("").to, external_id: "mid.1".into(), account: None })
        .await
        .unwrap();
    let signals: Vec<_> = meta.signals().iter().map(|signal| (signal.read, signal.typing)).collect();
    assert_eq!(signals, [(true, false), (false, true)]);
}

#[tokio::test]
async fn files_come_from_the_apis_origin_alone_and_without_the_token() {
    let ((meta, bus, _data), other) = (rig().await, MetaStandIn::start().await);
    let [near, far] = [&meta, &other].map(|host| host.host_media(Instagram, "image/png", "pixels"));
    let fetch = async |url: &str| {
        bus.request(&Fetch { channel: crate::CHANNEL, source: url.into(), account: None }).await.unwrap()
    };
    assert_eq!(fetch(&near.url).await, Fetched::File(File { bytes: "pixels".into() }));
    assert_eq!(fetch(&far.url).await, Fetched::Unavailable { reason: Unavailable::Foreign.to_string() });
    assert_eq!(other.downloads(&far), 0);
}
