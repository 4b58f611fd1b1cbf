//! `prusik doctor` tries each thing that the settings name, and says how to fix what fails.

use std::collections::BTreeMap;

use prusik_stand_ins::meta::{Channel, INSTAGRAM_ACCOUNT_ID};
use prusik_stand_ins::model::Reply;
use serde_json::Value;

use super::setup;
use crate::support::{Layout, MODEL_KEY, Setup, System, assert_has, items, text};

/// Checks that exactly these checks fail, each with these words in its remedy.
async fn fails(system: &System, expected: &[(&str, &str)]) {
    let ran = system.run(&["doctor", "--json"]).await;
    assert_eq!(ran.code, Some(1), "{ran:?}");
    let report: Value = ran.out.parse().expect("JSON");
    let failed = items(&report["findings"]).iter().filter(|finding| finding["ok"] == false);
    let failed: BTreeMap<_, _> = failed.map(|finding| (text(&finding["check"]), text(&finding["detail"]))).collect();
    assert!(failed.keys().eq(BTreeMap::from_iter(expected.iter().copied()).keys()), "{failed:#?}");
    expected.iter().for_each(|(check, remedy)| assert_has(failed[check], remedy));
    for secret in Channel::ALL.map(Channel::token).iter().map(String::as_str).chain([MODEL_KEY]) {
        assert!(!ran.out.contains(secret) && !ran.err.contains(secret), "{ran:?}");
    }
}

#[tokio::test]
async fn a_sound_setup_passes_with_or_without_an_engine_and_nothing_is_sent() {
    let setup = setup().env("PRUSIK_GUARDRAIL_API", "moderations").env("PRUSIK_GUARDRAIL_URL", "{model}");
    let system = setup.prepare().await;
    system.run(&["doctor"]).await.ok();
    system.start().await;
    let report = system.run(&["doctor"]).await.ok();
    for check in ["model", "guardrail", "transcription", "whatsapp subscription", "instagram subscription"] {
        assert_has(&report, &format!("ok    {check}: "));
    }
    assert_eq!((system.model.requests().len(), system.model.moderations().len()), (2, 2));
    let reached =
        Vec::from_iter(system.backend.calls().into_iter().map(|call| format!("{} {}", call.method, call.path)));
    assert_eq!((system.meta.attempts(), reached), (0, vec!["GET /".to_owned(); 2]));
}

#[tokio::test]
async fn every_refusal_and_missing_key_is_named_in_one_run() {
    let setup = setup().env("PRUSIK_GUARDRAIL_API", "moderations").env("PRUSIK_GUARDRAIL_URL", "{model}");
    let setup = setup.env("PRUSIK_SECRET_SHOP_KEY", "");
    let system = setup.model(|_| Reply::status(401)).prepare().await;
    let manifest = system.folder.read("prusik.yml");
    system.folder.write("prusik.yml", format!("{manifest}auth: {{jwks_url: '{}/keys'}}\n", system.backend.url()));
    system.model.on_moderation(|_| Reply::flagged(&["harassment"]));
    Channel::ALL.into_iter().for_each(|channel| system.meta.revoke_token(channel, &channel.token()));
    let expected = [
        ("data and secrets", "prusik secrets set SHOP_KEY"),
        ("model", "PRUSIK_MODEL_KEY"),
        ("guardrail", "flags a greeting"),
        ("visitor keys", "lists no keys"),
        ("whatsapp token", "PRUSIK_WHATSAPP_TOKEN"),
        ("instagram token", "PRUSIK_INSTAGRAM_TOKEN"),
    ];
    fails(&system, &expected).await;
}

#[tokio::test]
async fn wrong_ids_missing_subscriptions_and_missing_settings_get_their_remedies() {
    // The second is `id` in Instagram's answer, where webhooks carry `user_id`.
    let wrong = setup().env("PRUSIK_WHATSAPP_PHONE_NUMBER_ID", "442079460000");
    let system = wrong.env("PRUSIK_INSTAGRAM_ACCOUNT_ID", "9990000000000055").prepare().await;
    let right = format!("Set PRUSIK_INSTAGRAM_ACCOUNT_ID={INSTAGRAM_ACCOUNT_ID}");
    fails(&system, &[("whatsapp number", "PRUSIK_WHATSAPP_PHONE_NUMBER_ID"), ("instagram account", &right)]).await;

    let system = setup().prepare().await;
    Channel::ALL.into_iter().for_each(|channel| system.meta.unsubscribe(channel));
    fails(&system, &[("whatsapp subscription", "subscribed_apps"), ("instagram subscription", "subscribed_apps")])
        .await;

    let system = setup().env("PRUSIK_WHATSAPP_APP_SECRET", "").prepare().await;
    fails(&system, &[("whatsapp", "PRUSIK_WHATSAPP_APP_SECRET")]).await;
}

#[tokio::test]
async fn over_nats_it_tries_the_server_and_the_orchestrator() {
    let mut system = Setup::shop(Layout::SixProcesses).start().await;
    let nats = system.nats.as_ref().expect("a server").url();
    system.folder.env.extend([("PRUSIK_NATS".into(), nats), ("PRUSIK_URL".into(), system.url("console"))]);
    assert_has(&system.run(&["doctor"]).await.ok(), "an orchestrator answers");
    system.nats.as_ref().expect("a server").kill();
    system.kill_all();
    fails(&system, &[("nats", "nats-server"), ("data and secrets", "prusik serve")]).await;
}
