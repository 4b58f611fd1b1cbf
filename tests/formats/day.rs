//! What happens in the shop. Between them, these scenes give every type of event.

use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_identity::{KeyPair, new_key_pair, sign_visitor_token};
use prusik_stand_ins::backend::{Received, Respond};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::webhooks::aged;
use prusik_stand_ins::meta::{Channel, Fault};
use prusik_stand_ins::model::{Asked, Reply};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Layout, Ran, Setup, System, Via, Visitor, answer, http, shop, text, until};

static KEYS: LazyLock<KeyPair> = LazyLock::new(|| new_key_pair().unwrap());

const MY_ORDERS: &str = "\
description: The visitor's own orders.
access: private
request: {path: /mine, query: {owner: $auth.subject}}
respond: {data: {status: $.status}}
";

const SEARCH: &str = "\
description: Searches the catalogue.
parameters: {type: object, properties: {words: {type: string}}, required: [words]}
request: {path: /search, query: {words: null}}
respond: {data: {found: $.found, price: $.price}}
";

/// One white pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9b\x55\
    \0\0\0\nIDAT\x78\x9c\x63\xf8\x0f\0\x01\x01\x01\0\xb1\x38\xf6\x14\0\0\0\0IEND\xae\x42\x60\x82";

pub fn setup(layout: Layout) -> Setup {
    let setup = Setup::shop(layout)
        .file("identity.pub", &KEYS.public_pem)
        .file("tools/my_orders.yml", MY_ORDERS)
        .file("tools/search.yml", SEARCH)
        .edit("prusik.yml", "tools: [", "tools: [my_orders, search, terminal, ")
        .edit("prusik.yml", "  handoff: {}", "  handoff: {}\n  checks: [amounts]")
        .manifest("auth: {public_key: identity.pub, sign_in_url: 'https://tern-tea.example/in'}")
        .manifest("whatsapp: {reopen_template: {name: still_there, language: en}}")
        .model(model)
        .backend(backend);
    let clock = ["LD_PRELOAD", "FAKETIME", "FAKETIME_DONT_FAKE_MONOTONIC"];
    clock.into_iter().fold(setup, |setup, name| setup.env(name, &std::env::var(name).expect("run tests/formats/make")))
}

fn model(asked: &Asked) -> Reply {
    match asked.last_text() {
        _ if asked.last_result().is_some_and(|result| result["data"]["price"].is_string()) => Reply::text("Found it."),
        text if text.ends_with("Are you there?") => Reply::status(400),
        _ => shop::puppet(asked),
    }
}

fn backend(call: &Received) -> Respond {
    match call.parameter("words") {
        // It does not compress, so its record is stored as a large value.
        Some("everything") => {
            let found: Vec<_> = (0..160).map(|_| uuid::Uuid::new_v4().to_string()).collect();
            Respond::json(200, json!({"found": found, "price": "€12.50"}))
        }
        Some(words) => Respond::json(200, json!({"found": words, "price": "€4.20"})),
        None if call.json()["order"] == "T-404" => shop::backend(call).after(Gate::new()),
        None => shop::backend(call),
    }
}

fn token(audience: &str) -> String {
    sign_visitor_token(&KEYS.private_pem, "RS256", "ines", audience, None, prusik_bus::now() / 1000 + 3600).unwrap()
}

/// Markdown that each channel renders in its own way, in several parts.
fn long_answer() -> String {
    let step = |number| format!("{number}. **Warm** the pot, _rinse_ the leaves, and pour at `90 °C`. Não ferva! 🍵\n");
    format!(
        "# Brewing\n\n{}\nMore in [your account](https://tern-tea.example/account).",
        String::from_iter((1..70).map(step))
    )
}

async fn talk(visitor: &Visitor<'_>, words: &str) -> Vec<String> {
    let before = if visitor.inbox().await.is_empty() { 0 } else { visitor.events("visitor_said").await.len() };
    visitor.say(words).await;
    visitor.wait_for(before + 1, "visitor_said").await;
    visitor.rest().await
}

async fn greeted(system: &System, via: Via) -> Visitor<'_> {
    let visitor = system.visitor(via).await;
    talk(&visitor, "Olá! Do you have oolong?").await;
    visitor
}

async fn staff(system: &System, visitor: &Visitor<'_>, command: &str, args: &[&str]) {
    system.run(&[&[command, &visitor.conversation().await], args].concat()).await.ok();
}

/// Leaves the system stopped, on a restored store. Gives the conversation that came through.
pub async fn before_a_restore(system: &System) -> String {
    let id = greeted(system, Via::Whatsapp).await.conversation().await;
    let backup = system.scratch.path("early.backup").display().to_string();
    system.run(&["backup", &backup]).await.ok();
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    if let Some(nats) = &system.nats {
        nats.kill();
        std::fs::remove_dir_all(system.scratch.path("nats")).unwrap();
        nats.restart().await;
    }
    system.run(&["restore", &backup]).await.ok();
    id
}

/// Gives the web visitors who never signed in, and what a later release needs to carry on with whatever waits.
pub async fn live<'a>(system: &'a System, earlier: &str) -> (Vec<Visitor<'a>>, Value) {
    system.model.on_moderation(|text| Reply::flagged(if text.contains("poison") { &["violence"] } else { &[] }));
    assert_eq!(system.post(&format!("/conversations/{earlier}/notes"), json!({"text": "A regular."})).await.0 / 100, 2);
    administer(system).await;
    crash(system).await;
    let mut readers = Vec::new();
    for via in [Via::Whatsapp, Via::Instagram, Via::Web] {
        let visitors = [shop(system, via).await, hand_over(system, via).await];
        readers.extend(visitors.into_iter().filter(|_| via == Via::Web));
    }
    sign_in(system).await;
    messenger_traffic(system).await;
    write_first(system).await;
    (readers, leave_waiting(system).await)
}

async fn administer(system: &System) {
    system.json(&["push"]).await;
    system.json(&["publish"]).await;
    system.run(&["secrets", "set", "FIXTURE_KEY", "only for this store"]).await.ok();
    Ran::of(system.command(&["staff", "add", "sam"]), "a password for this store\n").await.ok();
    assert_eq!(system.post("/preview/messages", json!({"id": "1", "text": "Hello from the preview"})).await.0 / 100, 2);
    let stranger = system.visitor(Via::Instagram).await;
    stranger.deliver(&stranger.person().event(json!({"read": {"mid": "unknown"}}))).await;
    let erased = greeted(system, Via::Whatsapp).await;
    system.json(&["contacts", "erase", &erased.id]).await;
}

/// The engine dies during a write, and while it is unsure of a send.
async fn crash(system: &System) {
    let (writer, reader) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    writer.say(r#"call cancel_order {"order": "T-404"}"#).await;
    let card = writer.card().await.1;
    writer.rest().await;
    system.meta.fail_next(Fault::AcceptThenDrop);
    reader.say("Hello").await;
    reader.wait_for(1, "send_ended").await;
    let unsure = system.meta.sent().pop().unwrap();
    writer.tap(&card.approve).await;
    system.backend.wait_for_calls(1).await;
    system.restart("orchestrator").await;
    reader.wait_for(1, "resend_postponed").await;
    reader.deliver(&unsure.status("delivered")).await;
    writer.wait_for(1, "call_finished").await;
    for visitor in [writer, reader] {
        visitor.rest().await;
    }
}

/// Tools, files, checks, and cards that are split, approved and declined.
async fn shop(system: &System, via: Via) -> Visitor<'_> {
    let visitor = system.visitor(via).await;
    match via.messenger() {
        Some(channel) => {
            let photo = system.meta.host_media(channel, "image/png", PNG);
            visitor.deliver(&visitor.person().media(&photo, Some("This one"))).await;
        }
        None => {
            let file = json!({"name": "leaf.png", "mime": "image/png", "data": BASE64_STANDARD.encode(PNG)});
            assert_eq!(answer(visitor.request(Method::POST, "uploads").json(&file)).await.0, 202);
        }
    }
    visitor.wait_for(1, "attachments_read").await;
    visitor.rest().await;
    let reason = "The parcel went to my *old* address, and I have moved since. ".repeat(75);
    let answer_card = async |verb: &str, reason: &str| {
        talk(&visitor, &format!("call cancel_order {}", json!({"order": "T-100", "reason": reason}))).await;
        let code = visitor.events("approval_requested").await.pop().unwrap()["card"]["code"].take();
        talk(&visitor, &format!("{verb} {}", text(&code))).await;
    };
    answer_card("YES", &reason).await;
    talk(
        &visitor,
        &format!("say {}", "Tea leaves unfold slowly. ".repeat(if via == Via::Whatsapp { 170 } else { 45 })),
    )
    .await;
    // The rest is the same on every channel.
    if via != Via::Web {
        return visitor;
    }
    for words in [
        shop::FIND,
        r#"call search {"words": "everything"}"#,
        r#"call search {"words": "https://elsewhere.example/offer"}"#,
        "say Pay at https://elsewhere.example/pay",
        "Which leaves are poison?",
        "Are you there?",
    ] {
        talk(&visitor, words).await;
    }
    answer_card("NO", "Too strong").await;
    talk(&visitor, "C2C2C").await;
    talk(&visitor, shop::REFUND).await;
    let request = visitor.events("approval_requested").await.pop().unwrap();
    system.json(&["approvals", "approve", text(&request["id"])]).await;
    visitor.rest().await;
    system.json(&["flags", "add", &visitor.conversation().await, "Too curt"]).await;
    visitor
}

/// A person comes, leaves, and comes again. The visitor's last message has no answer.
async fn hand_over(system: &System, via: Via) -> Visitor<'_> {
    let visitor = system.visitor(via).await;
    talk(&visitor, "I want to talk to a person").await;
    staff(system, &visitor, "reply", &[&long_answer()]).await;
    assert!(visitor.rest().await.len() > 1 || via == Via::Web);
    staff(system, &visitor, "release", &[]).await;
    staff(system, &visitor, "takeover", &[]).await;
    let id = visitor.conversation().await;
    system.run(&["send", "--conversation", &id, "--prompt", "Ask how the tea was"]).await;
    talk(&visitor, "And how long does it keep?").await;
    visitor
}

async fn sign_in(system: &System) {
    let on_phone = system.visitor(Via::Whatsapp).await;
    talk(&on_phone, "call my_orders").await;
    let link = on_phone.events("sign_in_link_issued").await.remove(0)["link"].take();
    let hand_back = http().post(format!("{}/api/v1/sign-in", system.url("web")));
    let code = answer(hand_back.json(&json!({"link": link, "token": token("tern-tea")}))).await.1["code"].take();
    let wrong = format!("{:06}", (text(&code).parse::<u32>().unwrap() + 1) % 1_000_000);
    for words in [&wrong, text(&code), "call my_orders"] {
        talk(&on_phone, words).await;
    }

    let at_desk = greeted(system, Via::Web).await;
    assert_eq!(at_desk.sign_in(&token("another-shop")).await.0 / 100, 4);
    assert_eq!(at_desk.sign_in(&token("tern-tea")).await.0, 204);
    for command in ["echo oolong | wc -c", "rm -rf /desk"] {
        talk(&at_desk, &format!("call terminal {}", json!({"command": command}))).await;
    }
    assert_eq!(answer(at_desk.request(Method::DELETE, "identity")).await.0, 204);

    let developer = greeted(system, Via::Terminal).await;
    staff(system, &developer, "close", &[]).await;
}

/// Statuses, echoes, a reaction and a send that fails.
async fn messenger_traffic(system: &System) {
    let visitor = greeted(system, Via::Whatsapp).await;
    let sent = system.meta.sent().pop().unwrap();
    visitor.deliver(&sent.status("read")).await;
    let reaction = json!({"type": "reaction", "reaction": {"message_id": sent.id, "emoji": "🍵"}});
    visitor.deliver(&visitor.person().message(reaction)).await;
    system.meta.fail_next(Fault::Error(131026));
    talk(&visitor, "Hello again").await;
    visitor.deliver(&visitor.person().staff_echo("Marit here, from the phone")).await;
    visitor.wait_for(1, "staff_said_elsewhere").await;

    let (visitor, gate) = (greeted(system, Via::Instagram).await, Gate::new());
    visitor.deliver(&visitor.person().event(json!({"read": {"mid": "from-the-app"}}))).await;
    visitor.wait_for(1, "skipped").await;
    system.meta.fail_next(Fault::AcceptThenDelay(gate.clone()));
    visitor.say("say One moment.").await;
    visitor.hear().await;
    let mut sent = system.meta.sent().pop().unwrap();
    sent.text = "One moment!".into();
    visitor.deliver(&sent.status("read")).await;
    visitor.deliver(&sent.echo()).await;
    visitor.wait_for(1, "echo_held").await;
    gate.open();
    visitor.rest().await;
}

async fn write_first(system: &System) {
    let visitor = greeted(system, Via::Whatsapp).await;
    for content in [
        &["--text", &long_answer()][..],
        &["--template", "tasting_reminder", "--param", "Friday"],
        &["--prompt", "say Your tea is ready."],
        &["--text", "Happy new century!", "--at", "300d"],
    ] {
        system.json(&[&["send", "--to", &visitor.id], content].concat()).await;
        visitor.rest().await;
    }
}

/// A card on each channel, a request for staff, and a split message behind the closed window.
async fn leave_waiting(system: &System) -> Value {
    let mut cards = Vec::new();
    for via in [Via::Whatsapp, Via::Instagram, Via::Web] {
        let visitor = system.visitor(via).await;
        visitor.say(shop::CANCEL).await;
        cards.push(json!({"channel": via.name(), "visitor": visitor.id, "approve": visitor.card().await.1.approve}));
        visitor.rest().await;
    }
    let claimant = system.visitor(Via::Whatsapp).await;
    talk(&claimant, shop::REFUND).await;
    let request = claimant.events("approval_requested").await.remove(0)["id"].take();

    let absent = system.visitor(Via::Whatsapp).await;
    absent.deliver(&aged(absent.compose("Hello", None), Duration::from_secs(48 * 3600))).await;
    absent.hear().await;
    staff(system, &absent, "reply", &[&long_answer()]).await;
    let id = absent.conversation().await;
    let waits = async || system.state(&id).await["doing"].as_str().is_some_and(|doing| doing.contains("reopen"));
    until("the template to have left", waits).await;
    // The same text has gone to another visitor, in the parts that this one is owed.
    let staff_parts = system.meta.sent().into_iter().filter(|sent| sent.text.contains("Não ferva"));
    let staff_parts: Vec<_> = staff_parts.filter(|sent| sent.channel == Channel::Whatsapp).collect();
    let parts: Vec<_> = staff_parts.iter().filter(|sent| sent.to == staff_parts[0].to).map(|sent| &sent.text).collect();
    json!({"cards": cards, "request": request, "window": {"visitor": absent.id, "parts": parts}})
}
