//! A private tool runs only for a verified subject, and no secret or token can be read anywhere.

use std::path::PathBuf;
use std::sync::LazyLock;

use prusik_identity::{KeyPair, new_key_pair, sign_visitor_token};
use prusik_stand_ins::backend::{Received, Respond};
use prusik_stand_ins::meta::Channel;
use serde_json::json;

use crate::support::{ADMIN_TOKEN, Layout, MASTER_KEY, MODEL_KEY, Setup, Via, assert_has, shop};

on_both_buses!(a_private_tool_runs_for_the_tokens_subject_alone, no_secret_or_token_is_left_readable);

static KEYS: LazyLock<KeyPair> = LazyLock::new(|| new_key_pair().unwrap());

const MY_ORDERS: &str = "\
description: Lists the visitor's orders.
access: private
request:
  path: /customers/$auth.subject/orders
  headers: {X-Visitor: $auth.token, X-Vault: $env.VAULT_KEY}
respond:
  data: {status: $.status}
";

pub fn with_private_tool(setup: Setup) -> Setup {
    let setup = setup.edit("prusik.yml", "tools: [", "tools: [my_orders, ").file("tools/my_orders.yml", MY_ORDERS);
    let setup = setup.env("PRUSIK_SECRET_VAULT_KEY", "vault-key-from-the-environment");
    with_auth(setup)
}

pub fn with_auth(setup: Setup) -> Setup {
    setup.manifest("auth: {public_key: identity.pub}").file("identity.pub", &KEYS.public_pem)
}

pub fn token(subject: &str, audience: &str, life_s: i64) -> String {
    sign_visitor_token(&KEYS.private_pem, "RS256", subject, audience, None, prusik_bus::now() / 1000 + life_s).unwrap()
}

pub fn valid_token(subject: &str) -> String {
    token(subject, "tern-tea", 3600)
}

/// A valid token, with these claims too.
pub fn token_with(mut claims: serde_json::Value) -> String {
    (claims["sub"], claims["aud"]) = ("ines".into(), "tern-tea".into());
    claims["exp"] = (prusik_bus::now() / 1000 + 3600).into();
    let key = jsonwebtoken::EncodingKey::from_rsa_pem(KEYS.private_pem.as_bytes()).unwrap();
    jsonwebtoken::encode(&jsonwebtoken::Header::new(jsonwebtoken::Algorithm::RS256), &claims, &key).unwrap()
}

async fn a_private_tool_runs_for_the_tokens_subject_alone(layout: Layout) {
    let system = with_private_tool(Setup::shop(layout)).start().await;
    assert_eq!(system.visitor(Via::Whatsapp).await.ask("call my_orders").await, "Result: error not_signed_in");

    let (visitor, good) = (system.visitor(Via::Web).await, valid_token("ines"));
    visitor.ask("Hello").await;
    let first = visitor.conversation().await;
    let [head, _, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!("{good}") };
    let others_claims = valid_token("rui").split('.').nth(1).unwrap().to_owned();
    let (forged, unsigned) =
        (format!("{head}.{others_claims}.{signature}"), format!("eyJhbGciOiJub25lIn0.{others_claims}."));
    let bad = [token("ines", "tern-tea", -120), token("ines", "another-shop", 3600), forged, unsigned, "ines".into()];
    for token in &bad {
        assert_eq!(visitor.sign_in(token).await.0, 422, "{token}");
        assert_eq!(visitor.ask("call my_orders").await, "Result: error not_signed_in");
    }
    assert_eq!(visitor.events("token_rejected").await.len(), bad.len());

    assert_eq!(visitor.sign_in(&good).await.0, 204);
    assert_eq!(visitor.ask(r#"call my_orders {"customer_id": "rui"}"#).await, "Result: error invalid_arguments");
    assert_eq!(system.backend.calls().len(), 0);
    system.restart("orchestrator").await;
    assert_eq!(visitor.ask("call my_orders").await, "Result: ok done");
    let call = system.backend.calls().remove(0);
    assert_eq!((call.path.as_str(), call.header("x-visitor")), ("/customers/ines/orders", Some(good.as_str())));
    assert_eq!(visitor.conversation().await, first);

    visitor.say(shop::CANCEL).await;
    let (_, card) = visitor.card().await;
    assert_eq!(visitor.sign_in(&valid_token("rui")).await.0, 204);
    assert_eq!(visitor.inbox().await, []);
    visitor.forget();
    visitor.tap(&card.approve).await;
    assert_has(&visitor.hear().await.text, "no such request");
    assert_eq!(visitor.ask("call my_orders").await, "Result: ok done");
    let paths: Vec<_> = system.backend.calls().into_iter().map(|call| call.path).collect();
    assert_eq!(paths, ["/customers/ines/orders", "/customers/rui/orders"]);
    assert_ne!(visitor.conversation().await, first);
    system.verify().await;
}

/// A careless backend, which repeats every credential that it was given.
fn repeat_credentials(call: &Received) -> Respond {
    let given = ["authorization", "x-visitor", "x-vault"].map(|name| call.header(name).unwrap_or_default()).join(" ");
    Respond::json(if call.path.starts_with("/orders") { 500 } else { 200 }, json!({"status": given, "error": given}))
}

async fn no_secret_or_token_is_left_readable(layout: Layout) {
    let setup = with_private_tool(Setup::shop(layout)).env("RUST_LOG", "debug");
    let system = setup.backend(repeat_credentials).start().await;
    let (stored, good, expired) = ("vault-key-that-was-stored", valid_token("ines"), token("ines", "tern-tea", -120));
    system.run(&["secrets", "set", "VAULT_KEY", stored]).await.ok();

    let visitor = system.visitor(Via::Web).await;
    visitor.ask("Hello").await;
    assert_eq!((visitor.sign_in(&expired).await.0, visitor.sign_in(&good).await.0), (422, 204));
    assert_has(&visitor.ask("call my_orders").await, "[secret]");
    assert_eq!(system.backend.calls()[0].header("x-vault"), Some(stored));
    assert_eq!(visitor.ask(shop::FIND).await, "Result: error backend_error");

    // Meta's refusal quotes the token.
    let unreachable = system.visitor(Via::Whatsapp).await;
    system.meta.revoke_token(Channel::Whatsapp, &Channel::Whatsapp.token());
    unreachable.say("Hello").await;
    unreachable.wait_for(1, "send_ended").await;

    let mut places: Vec<(PathBuf, Vec<u8>)> =
        vec![("the prompts".into(), json!(system.model.requests()).to_string().into_bytes())];
    for id in [visitor.conversation().await, unreachable.conversation().await] {
        for args in [&["export", &id][..], &["replay", &id], &["chat", "show", &id], &["secrets", "list", "--json"]] {
            places.push((args.join(" ").into(), system.run(args).await.ok().into_bytes()));
        }
    }
    system.verify().await;
    system.kill_all();
    system.nats.iter().for_each(|nats| nats.kill());
    places.extend(system.folder.files(".prusik").into_iter().chain(system.scratch.files("")));
    assert!(places.iter().any(|(path, _)| path.ends_with("db")), "the log was not searched");

    let of_meta = Channel::ALL.map(|channel| [channel.token(), channel.app_secret()]).concat();
    let signatures = [&good, &expired].map(|token| token.rsplit('.').next().unwrap());
    let secrets = [stored, shop::KEY, MODEL_KEY, ADMIN_TOKEN, MASTER_KEY, &visitor.id];
    for (place, bytes) in &places {
        let content = String::from_utf8_lossy(bytes);
        for secret in secrets.into_iter().chain(signatures).chain(of_meta.iter().map(String::as_str)) {
            assert!(!content.contains(secret), "{secret} can be read in {}", place.display());
        }
    }
}

#[tokio::test]
async fn a_message_for_one_subject_does_not_reach_the_next_in_that_browser() {
    let system = with_private_tool(Setup::shop(Layout::OneProcess)).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.sign_in(&valid_token("ines")).await;
    let hers = visitor.conversation().await;
    system.run(&["send", "--conversation", &hers, "--text", "Your order is in."]).await.ok();

    visitor.sign_in(&valid_token("joao")).await;
    let refusal = system.run(&["send", "--conversation", &hers, "--text", "Your order is in."]).await.refused();
    assert_has(&refusal, "another person might read it");
    assert_eq!(visitor.transcript().await["items"], json!([]));
}
