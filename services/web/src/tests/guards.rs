use super::*;

#[tokio::test]
async fn only_listed_origins_and_our_own_may_call() {
    let site = Site::start(|_| {}).await;
    for origin in ["https://shop.example.evil.test", "http://shop.example", "https://shop.example:8443", "null", ""] {
        assert_eq!(status(site.say(ANA).header("origin", origin)).await, 403, "{origin}");
    }
    assert!(site.log.lock().unwrap().said.is_empty());
    assert_eq!(status(site.say(ANA).header("origin", SHOP)).await, 202);
    assert_eq!(status(site.say(ANA).header("origin", &site.url)).await, 202);
    let proxied = site.say(ANA).header("origin", "https://chat.example").header("sec-fetch-site", "same-origin");
    assert_eq!(status(proxied).await, 202);
}

#[tokio::test]
async fn preflights_follow_the_workspace_as_it_changes() {
    let site = Site::start(|_| {}).await;
    let preflight = || {
        site.request(Method::OPTIONS, crate::IDENTITY)
            .header("origin", SHOP)
            .header("access-control-request-method", "PUT")
    };
    assert_eq!(preflight().send().await.unwrap().headers()["access-control-allow-origin"], SHOP);
    site.workspace.send_replace(workspace("https://other.example"));
    assert_eq!(status(preflight()).await, 403);
    site.workspace.send_replace(workspace("*"));
    assert_eq!(status(preflight()).await, 200);
}

#[tokio::test]
async fn a_hasty_visitor_is_told_when_to_come_back_and_slows_nobody_else() {
    let site = Site::start(|options| options.visitor_rate = 1).await;
    assert_eq!(status(site.say(ANA)).await, 202);
    let refused = site.say(ANA).header("origin", SHOP).send().await.unwrap();
    assert_eq!(refused.status(), 429);
    assert!((1..=60).contains(&refused.headers()["retry-after"].to_str().unwrap().parse::<u32>().unwrap()));
    assert_eq!(refused.headers()["access-control-allow-origin"], SHOP);
    assert_eq!(status(site.say(BEN)).await, 202);
}

#[test]
fn a_rate_of_zero_lifts_both_limits_and_a_bad_setting_is_named() {
    let read = |value: &str| {
        let get = |name: &str| (name == "PRUSIK_WEB_RATE").then(|| value.to_owned());
        Options::from_settings(&get, watch::channel(workspace(SHOP)).1).map(|it| (it.visitor_rate, it.address_rate))
    };
    assert_eq!(read("0"), Ok((0, 0)));
    assert_eq!(read(""), Ok((20, 300)));
    assert!(read("-1").unwrap_err().starts_with("PRUSIK_WEB_RATE"));
}
