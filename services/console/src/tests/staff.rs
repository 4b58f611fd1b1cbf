//! Accounts, sessions and links.

use super::*;

fn ana(password: &str) -> Value {
    json!({"name": " ANA", "password": password})
}

#[tokio::test]
async fn a_password_signs_in_and_neither_it_nor_a_token_is_kept() {
    let console = Fixture::start().await;
    console.add("Ana", "supervisor").await;
    let wrong = answer(console.request("POST session").json(&ana("not the password"))).await;
    let unknown = answer(console.request("POST session").json(&json!({"name": "Ben", "password": PASSWORD}))).await;
    let [wrong, unknown] =
        [wrong, unknown].map(|(status, mut body)| (status, body["request_id"].take().is_string(), body));
    assert_eq!((wrong.0, &wrong), (401, &unknown));

    let (session, link) = (console.sign_in(&ana(PASSWORD)).await.unwrap(), console.link("developer").await);
    let (_, who) = answer(console.within(&session, "GET session")).await;
    assert_eq!((&who["name"], &who["role"]), (&json!("Ana"), &json!("supervisor")));
    let kept = format!("{:?}", console.values.lock().unwrap());
    assert!(kept.contains("$argon2id$"));
    for secret in [PASSWORD, session.cookie.split_once('=').unwrap().1, link["link"].as_str().unwrap()] {
        assert!(!kept.contains(secret));
    }
    assert_eq!(status(console.within(&session, "DELETE session")).await, 200);
    assert_eq!(status(console.within(&session, "GET session")).await, 401);
}

#[tokio::test]
async fn tries_made_at_once_are_limited_and_a_link_still_works() {
    let console = Fixture::start().await;
    console.add("Ana", "supervisor").await;
    let guess = ana("a guess");
    let tries = futures::future::join_all((0..14).map(|_| console.sign_in(&guess))).await;
    assert_eq!(tries.iter().filter(|tried| matches!(tried, Err(401))).count(), 10);
    assert_eq!(console.sign_in(&ana(PASSWORD)).await.err(), Some(429));
    assert!(console.sign_in(&console.link("supervisor").await).await.is_ok());
}

#[tokio::test]
async fn a_link_works_once_and_is_no_session() {
    let console = Fixture::start().await;
    let link = console.link("developer").await;
    let cookie = format!("prusik_session={}", link["link"].as_str().unwrap());
    assert_eq!(status(console.request("GET session").header("cookie", cookie)).await, 401);
    let tries = futures::future::join_all((0..8).map(|_| console.sign_in(&link))).await;
    assert_eq!(tries.iter().filter(|tried| tried.is_ok()).count(), 1);
}

#[tokio::test]
async fn sessions_and_links_expire_and_are_swept() {
    let console = Fixture::start().await;
    let session = console.sign_in(&console.link("developer").await).await.unwrap();
    let link = console.link("developer").await;
    console.values.lock().unwrap().values_mut().for_each(|grant| grant["expires_at"] = json!(prusik_bus::now()));
    assert_eq!(status(console.within(&session, "GET session")).await, 401);
    assert_eq!(console.sign_in(&link).await.err(), Some(401));
    console.link("developer").await;
    assert_eq!(console.values.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn replacing_or_removing_an_account_ends_its_sessions_and_links() {
    let console = Fixture::start().await;
    console.add("Rui", "developer").await;
    for removes in [false, true] {
        console.add("Ana", "developer").await;
        let (session, link) = (console.sign_in(&ana(PASSWORD)).await.unwrap(), console.link("developer").await);
        if removes {
            assert_eq!(console.admin("DELETE staff/ana", json!({})).await.0, 200);
        } else {
            console.add("ana", "supervisor").await;
        }
        assert_eq!(status(console.within(&session, "GET session")).await, 401);
        assert_eq!(console.sign_in(&link).await.err(), Some(401));
    }
    assert_eq!(console.admin("GET staff", json!({})).await.1.as_array().unwrap().len(), 1);
    assert_eq!(console.admin("DELETE staff/ana", json!({})).await.0, 404);
}

#[tokio::test]
async fn the_cookie_is_secure_except_on_this_machine_and_other_sites_get_none() {
    let console = Fixture::start().await;
    for (origin, site, secure) in [
        ("https://help.kiln.example", "same-origin", Some(true)),
        ("http://localhost:7700", "same-origin", Some(false)),
        ("http://help.kiln.example", "same-origin", None),
        ("https://elsewhere.example", "cross-site", None),
    ] {
        let request = console.request("POST session").header("origin", origin).header("sec-fetch-site", site);
        let response = request.json(&console.link("supervisor").await).send().await.unwrap();
        let cookie = response.headers().get("set-cookie").map(|cookie| cookie.to_str().unwrap());
        assert_eq!(cookie.map(|cookie| cookie.ends_with("; Secure")), secure, "{origin}");
        assert!(cookie.is_none_or(|cookie| cookie.contains("HttpOnly; SameSite=Strict")));
    }
}

#[tokio::test]
async fn only_the_admin_token_can_say_who_acts() {
    let console = Fixture::start().await;
    let session = console.sign_in(&console.link("developer").await).await.unwrap();
    let named =
        async |request: RequestBuilder, name| answer(request.header("prusik-actor", name)).await.1["name"].clone();
    assert_eq!(named(console.request("GET session").bearer_auth(TOKEN), "Jos%C3%A9").await, "José");
    assert_eq!(named(console.request("GET session").bearer_auth(TOKEN), "a%1Bb").await, Value::Null);
    assert_eq!(named(console.within(&session, "GET session"), "Ben").await, "Ana");
}

#[tokio::test]
async fn the_last_developer_is_neither_removed_nor_demoted() {
    let console = Fixture::start().await;
    console.add("Dev", "developer").await;
    let demotion = json!({"name": "dev", "role": "agent", "password": "another password"});
    assert_eq!(console.admin("POST staff", demotion.clone()).await.0, 409);
    assert_eq!(console.admin("DELETE staff/Dev", json!({})).await.0, 409);
    assert!(console.sign_in(&json!({"name": "Dev", "password": PASSWORD})).await.is_ok());
    console.add("Other", "developer").await;
    assert_eq!(console.admin("POST staff", demotion).await.0, 200);
}
