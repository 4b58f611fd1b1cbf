use prusik_stand_ins::meta::BUSINESS_ACCOUNT_ID;

use super::*;

#[test]
fn no_settings_mean_no_channel_and_some_name_all_that_is_wrong() {
    assert!(Options::from_settings(&|_| None).unwrap().is_none());
    assert!(Options::from_settings(&|_| Some(" ".into())).unwrap().is_none());

    let given = HashMap::from([("PRUSIK_WHATSAPP_TOKEN", "EAAsecret"), ("PRUSIK_WHATSAPP_RATE", "fast")]);
    let problems = Options::from_settings(&|name| given.get(name).map(|value| value.to_string())).unwrap_err();
    for part in ["_APP_SECRET is not set", "App settings", "_VERIFY_TOKEN", "_PHONE_NUMBER_ID", "_RATE"] {
        assert!(problems.contains(part), "{problems}");
    }
    assert!(!problems.contains("EAAsecret"));
}

#[tokio::test]
async fn options_print_no_secret() {
    let printed = format!("{:?}", options(&MetaStandIn::start().await, &[]));
    assert!(!printed.contains("stand-in-"), "{printed}");
}

#[tokio::test]
async fn the_doctor_names_the_first_thing_to_fix() {
    let meta = MetaStandIn::start().await;
    let findings = crate::diagnose(&options(&meta, &[])).await;
    assert_eq!(findings.iter().map(|finding| finding.ok).collect::<Vec<_>>(), [true; 5]);

    meta.unsubscribe(Whatsapp);
    for (change, check, remedy) in [
        (("TOKEN", "stale"), "whatsapp token", "PRUSIK_WHATSAPP_TOKEN"),
        (("PHONE_NUMBER_ID", "442079460000"), "whatsapp number", "not the number"),
        (("BUSINESS_ACCOUNT_ID", BUSINESS_ACCOUNT_ID), "whatsapp subscription", "subscribed_apps"),
    ] {
        let first = crate::diagnose(&options(&meta, &[change])).await.into_iter().find(|it| !it.ok).unwrap();
        assert!(first.check == check && first.detail.contains(remedy), "{first:?}");
    }
}

#[tokio::test]
async fn the_doctor_reports_the_numbers_health_in_metas_words() {
    let meta = MetaStandIn::start().await;
    let health = async || {
        let mut findings = crate::diagnose(&options(&meta, &[])).await;
        assert!(findings.pop().is_some_and(|templates| templates.detail.contains("sent unchecked")));
        assert!(findings.pop().is_some_and(|subscription| subscription.ok));
        findings.pop().filter(|finding| finding.check == "whatsapp health").unwrap()
    };
    assert_eq!(health().await.detail, "health_status is AVAILABLE");

    meta.unverify_business();
    let limited = health().await;
    assert!(limited.ok && !limited.detail.contains("SIP"), "{limited:?}");
    assert!(["LIMITED", "Start its verification", "Fewer people"].iter().all(|words| limited.detail.contains(words)));

    meta.remove_payment_method(1000);
    let blocked = health().await;
    assert!(!blocked.ok, "{blocked:?}");
    assert!(["BLOCKED", "Add a way to pay", "1,000"].iter().all(|words| blocked.detail.contains(words)));
}
