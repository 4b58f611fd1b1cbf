use std::os::unix::fs::PermissionsExt;

use prusik_meta_adapter::{Graph, now};
use prusik_stand_ins::meta::INSTAGRAM_ACCOUNT_ID;
use tempfile::TempDir;

use super::*;
use crate::token::Keeper;

const DAY_MS: i64 = 24 * 3600 * 1000;

fn keeper(options: &Options, data: &Path) -> Keeper {
    Keeper::resume(
        Graph::new(&options.settings, &options.settings.accounts[0]).unwrap(),
        &options.settings.accounts[0],
        data,
    )
}

#[tokio::test]
async fn starting_refreshes_the_token_in_the_background() {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    meta.age_instagram_token();
    let _running = start(options(&meta, &[]), data.path()).await;
    meta.wait_until(|meta| !meta.refreshed_tokens().is_empty()).await;
    assert_eq!(meta.refreshed_tokens().len(), 1);
}

#[tokio::test]
async fn a_refreshed_token_outlasts_a_restart_until_the_setting_changes() {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    meta.age_instagram_token();
    keeper(&options(&meta, &[]), data.path()).refresh_if_due(now()).await.unwrap();
    let [file] = std::fs::read_dir(data.path()).unwrap().collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);

    meta.revoke_token(Instagram, &Instagram.token());
    let (bus, _) = start(options(&meta, &[]), data.path()).await;
    assert_eq!(kind(send(&bus, parcel("Hello")).await), "sent");
    assert!(crate::diagnose(&options(&meta, &[]).with_refreshed_token(data.path())).await[0].ok);

    meta.revoke_token(Instagram, &meta.refreshed_tokens()[0]);
    meta.accept_token(Instagram, "from-a-new-login");
    let (bus, _) = start(options(&meta, &[("TOKEN", "from-a-new-login")]), data.path()).await;
    assert_eq!(kind(send(&bus, parcel("Hello")).await), "sent");
}

#[tokio::test]
async fn a_saved_token_is_sealed_and_so_is_one_of_format_1() {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    let file = data.path().join(format!("instagram-token-{}.json", Instagram.account_id()));
    let former = data.path().join("instagram-token.json");
    meta.age_instagram_token();
    keeper(&options(&meta, &[]), data.path()).refresh_if_due(now()).await.unwrap();
    let (token, saved) = (meta.refreshed_tokens().remove(0), std::fs::read_to_string(&file).unwrap());
    assert!(!saved.contains(&token) && !saved.contains(&hex::encode(&token)), "{saved}");

    let origin = prusik_meta_adapter::fingerprint(Instagram.token().as_bytes());
    std::fs::remove_file(&file).unwrap();
    std::fs::write(&former, serde_json::json!({"origin": origin, "token": token, "refreshed_at": now()}).to_string())
        .unwrap();
    meta.revoke_token(Instagram, &Instagram.token());
    for _ in 0..2 {
        let (bus, _) = start(options(&meta, &[]), data.path()).await;
        assert_eq!(kind(send(&bus, parcel("Hello")).await), "sent");
        assert!(!std::fs::read_to_string(&file).unwrap().contains(&token) && !former.exists());
    }
}

#[tokio::test]
async fn refreshes_are_weekly_and_each_uses_the_latest_token() {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    let mut keeper = keeper(&options(&meta, &[]), data.path());
    for (day, refreshes) in [(0, 1), (6, 1), (7, 2)] {
        meta.age_instagram_token();
        keeper.refresh_if_due(day * DAY_MS).await.unwrap();
        meta.revoke_token(Instagram, &Instagram.token());
        assert_eq!(meta.refreshed_tokens().len(), refreshes);
    }
}

#[tokio::test]
async fn a_failed_refresh_quotes_no_token_and_a_damaged_file_stops_nothing() {
    let (meta, data) = (MetaStandIn::start().await, TempDir::new().unwrap());
    std::fs::write(data.path().join("instagram-token.json"), "{").unwrap();
    let reason = keeper(&options(&meta, &[("TOKEN", "IGstale")]), data.path()).refresh_if_due(now()).await.unwrap_err();
    assert!(reason.contains("190") && !reason.contains("IGstale"), "{reason}");

    let (bus, _) = start(options(&meta, &[]), data.path()).await;
    assert_eq!(kind(send(&bus, parcel("Hello")).await), "sent");
}

#[tokio::test]
async fn facebook_login_sends_as_the_page() {
    let options = options(&MetaStandIn::start().await, &[("API_URL", "https://graph.facebook.com/v26.0")]);
    assert_eq!((options.node(&options.settings.accounts[0]), options.uses_instagram_login()), ("me", false));
}

#[tokio::test]
async fn the_doctor_gives_the_id_that_webhooks_carry() {
    let meta = MetaStandIn::start().await;
    let findings = crate::diagnose(&options(&meta, &[])).await;
    assert_eq!(findings.iter().map(|finding| finding.ok).collect::<Vec<_>>(), [true; 3]);

    meta.unsubscribe(Instagram);
    let [_, account, subscription] =
        crate::diagnose(&options(&meta, &[("ACCOUNT_ID", "999")])).await.try_into().unwrap();
    assert!(!account.ok && account.detail.ends_with(&format!("PRUSIK_INSTAGRAM_ACCOUNT_ID={INSTAGRAM_ACCOUNT_ID}")));
    assert!(!subscription.ok && subscription.detail.contains("subscribed_fields=messages"));
}
