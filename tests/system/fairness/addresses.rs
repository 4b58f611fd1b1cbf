//! Behind a proxy each visitor has their own address's limits, and nobody can choose an address.

use reqwest::Method;
use serde_json::json;

use crate::support::{Layout, Setup, System, answer, assert_has, http};

fn one_request_each() -> Setup {
    Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_ADDRESS_RATE", "1")
}

async fn ask_from(system: &System, forwarded: &str) -> u16 {
    let url = format!("{}/api/v1/chat/visitors", system.url("web"));
    answer(http().post(url).header("x-forwarded-for", forwarded)).await.0
}

#[tokio::test]
async fn each_deployment_tells_the_visitors_behind_its_proxy_apart() {
    for (file, before, after) in [
        (include_str!("../../../deploy/compose.yml"), "PRUSIK_WEB_PROXIES: ${PRUSIK_WEB_PROXIES:-", '}'),
        (include_str!("../../../deploy/compose.cluster.yml"), "PRUSIK_WEB_PROXIES: ${PRUSIK_WEB_PROXIES:-", '}'),
        (include_str!("../../../deploy/systemd/prusik.service"), "Environment=PRUSIK_WEB_PROXIES=", '\n'),
        (include_str!("../../../deploy/systemd/prusik@.service"), "Environment=PRUSIK_WEB_PROXIES=", '\n'),
    ] {
        let (proxies, _) = file.split_once(before).and_then(|(_, rest)| rest.split_once(after)).expect("the setting");
        let system = one_request_each().env("PRUSIK_WEB_PROXIES", proxies).start().await;
        for (forwarded, expected) in [
            ("192.0.2.1", 201),
            ("192.0.2.9, 192.0.2.1", 429),
            ("::ffff:192.0.2.1", 429),
            ("192.0.2.2:4000", 201),
            ("2001:db8::1", 201),
            ("2001:db8::2", 429),
            ("2001:db8:0:1::1", 201),
        ] {
            assert_eq!(ask_from(&system, forwarded).await, expected, "{forwarded}");
        }
    }
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_proxy() {
    let elsewhere = one_request_each().env("PRUSIK_WEB_PROXIES", "1").env("PRUSIK_WEB_PROXY_NETWORKS", "10.0.0.0/8");
    for setup in [elsewhere, one_request_each()] {
        let system = setup.start().await;
        assert_eq!((ask_from(&system, "192.0.2.1").await, ask_from(&system, "192.0.2.2").await), (201, 429));
        assert_has(&system.logs(), "X-Forwarded-For was ignored");
    }
}

#[tokio::test]
async fn a_stranger_behind_the_proxy_cannot_lock_staff_out() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_PROXIES", "1").start().await;
    let sign_in = async |name: &str, from: &str| {
        let request = http().request(Method::POST, format!("{}/api/v1/session", system.url("console")));
        answer(request.header("x-forwarded-for", from).json(&json!({"name": name, "password": "a guess"}))).await.0
    };
    futures::future::join_all((0..70).map(|_| sign_in("guessed", "192.0.2.1"))).await;
    assert_eq!((sign_in("ana", "192.0.2.1").await, sign_in("ana", "192.0.2.2").await), (429, 401));
}
