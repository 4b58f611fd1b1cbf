//! Several numbers and accounts in one workspace.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Channel::{Instagram, Whatsapp};
use prusik_stand_ins::meta::{INSTAGRAM_ACCOUNT_ID, PHONE_NUMBER_ID, Person, webhooks};
use serde_json::{Value, json};

use super::{SECOND_NUMBER, answer, with_agent};
use crate::support::{Layout, Setup, System, assert_has, eventually, items, shop, text, until};

on_both_buses!(each_number_has_its_own_conversation_and_consent_covers_all, a_dead_token_pauses_only_its_account);

const PHONE: &str = "447700900321";
const SECOND_INSTAGRAM: &str = "17849990000000034";

async fn branches(setup: Setup, tokens: &str) -> System {
    let names = format!(
        "accounts:\n  quay: {{whatsapp: '{PHONE_NUMBER_ID}'}}\n  hill: {{whatsapp: '{SECOND_NUMBER}', \
         instagram: '{SECOND_INSTAGRAM}', instructions: This is the shop on the hill.}}"
    );
    let setup = setup
        .manifest(&names)
        .env("PRUSIK_WHATSAPP_PHONE_NUMBER_ID", &format!("{PHONE_NUMBER_ID}, {SECOND_NUMBER}"))
        .env("PRUSIK_WHATSAPP_TOKEN", tokens)
        .env("PRUSIK_INSTAGRAM_ACCOUNT_ID", &format!("{INSTAGRAM_ACCOUNT_ID},{SECOND_INSTAGRAM}"))
        .edit("tools/find_order.yml", "{email: null}", "{email: null, branch: $account.name}");
    let system = setup.start().await;
    system.meta.add_account(Whatsapp, SECOND_NUMBER);
    system.meta.add_account(Instagram, SECOND_INSTAGRAM);
    system
}

fn writing_to(account: &str) -> Person {
    Person { account: account.into(), ..Person::new(Whatsapp, PHONE) }
}

async fn listed(system: &System, account: &str) -> Vec<Value> {
    items(&system.json(&["conversations", "--account", account]).await).to_vec()
}

async fn each_number_has_its_own_conversation_and_consent_covers_all(layout: Layout) {
    let system = branches(Setup::shop(layout), &Whatsapp.token()).await;
    let (quay, hill) = (writing_to(PHONE_NUMBER_ID), writing_to(SECOND_NUMBER));
    let follower = Person { account: SECOND_INSTAGRAM.into(), ..Person::new(Instagram, "9100000000000077") };
    for (person, is_hill) in [(&hill, true), (&quay, false), (&follower, true), (&hill, true)] {
        let sent = answer(&system, person, &person.text(shop::FIND)).await;
        assert_eq!(sent.from, person.account);
        let prompt = system.model.requests().pop().unwrap().to_string();
        assert_eq!(prompt.contains("the shop on the hill"), is_hill);
        let call = system.backend.calls().pop().unwrap();
        assert_eq!(call.parameter("branch"), Some(if is_hill { "hill" } else { "quay" }));
    }
    system.run(&["chat", "--as-account", "hill", shop::FIND]).await.ok();
    assert_eq!(system.backend.calls().pop().unwrap().parameter("branch"), Some("hill"));
    let (on_quay, on_hill) = (listed(&system, "quay").await, listed(&system, "hill").await);
    assert_eq!((on_quay.len(), on_hill.len(), listed(&system, SECOND_NUMBER).await.len()), (1, 2, 1));
    assert_eq!((&on_hill[0]["account"], &on_hill[0]["contact"]), (&json!("hill"), &on_quay[0]["contact"]));
    assert_eq!(system.get("/overview?account=hill").await["totals"]["conversations"], 2);
    assert_eq!(system.json(&["tools", "--account", "quay"]).await["tools"][0]["calls"], 1);
    assert_has(&system.run(&["conversations", "--account", "dale"]).await.refused(), "quay, hill");

    let send = async |more: &[&str]| system.run(&[&["send", "--to", &format!("+{PHONE}")], more].concat()).await;
    for (from, account) in [(&[][..], SECOND_NUMBER), (&["--from", "quay"], PHONE_NUMBER_ID)] {
        let before = system.meta.sent().len();
        send(&[&["--text", "New tea"], from].concat()).await.ok();
        assert_eq!(system.meta.wait_for_sent(before + 1).await[before].from, account);
    }
    assert_has(&send(&["--text", "Hi", "--from", "dale"]).await.refused(), "quay, hill");

    send(&["--text", "Once", "--from", "quay", "--key", "once", "--at", "1h"]).await.ok();
    assert_has(&send(&["--text", "Once", "--from", "hill", "--key", "once"]).await.refused(), "another message");
    assert_eq!(system.json(&["send", "cancel", "once"]).await["status"], "cancelled");

    // Writing to one number opens no window on the other.
    let other = Person::new(Whatsapp, "447700900322");
    answer(&system, &other, &other.text("Hello")).await;
    assert_has(
        &system.run(&["send", "--to", "+447700900322", "--from", "hill", "--text", "Hi"]).await.refused(),
        "24 hours",
    );

    system.run(&["send", "--to", "+447700900322", "--text", "Hi"]).await.ok();
    assert_eq!(
        eventually("it", async || system.meta.sent_to("447700900322").into_iter().nth(1)).await.from,
        PHONE_NUMBER_ID
    );

    answer(&system, &quay, &quay.text("STOP")).await;
    assert_has(&send(&["--text", "More tea", "--from", "hill"]).await.refused(), "opted out");

    let stray = webhooks::batch(&[writing_to("770000000000099").text("Anyone?"), hill.text("say Still here")]);
    assert_eq!(answer(&system, &hill, &stray).await.text, "Still here");
    until("the skip", async || system.json(&["skipped"]).await.to_string().contains("770000000000099")).await;
    system.verify().await;
}

async fn a_dead_token_pauses_only_its_account(layout: Layout) {
    let system = branches(Setup::shop(layout), &format!("{},expired", Whatsapp.token())).await;
    let (quay, hill) = (writing_to(PHONE_NUMBER_ID), writing_to(SECOND_NUMBER));
    system.webhook(Whatsapp, &hill.text("say From the hill")).await;
    let paused = eventually("a pause", async || {
        let id = listed(&system, "hill").await.pop()?["id"].take();
        let events = system.events(text(&id)).await;
        events.into_iter().find(|event| event["outcome"]["type"] == "paused")
    });
    assert_has(&paused.await.to_string(), SECOND_NUMBER);
    assert_eq!(answer(&system, &quay, &quay.text("say From the quay")).await.text, "From the quay");
    assert_has(&system.run(&["doctor"]).await.out, &format!("whatsapp token {SECOND_NUMBER}"));
    system.verify().await;
}

#[tokio::test]
async fn a_message_to_one_number_cancels_the_others_follow_up_and_repeats_no_running_write() {
    let gate = Gate::new();
    let held = gate.clone();
    let setup = with_agent(Setup::shop(Layout::OneProcess), "follow_up: {after: 2h}");
    let system = branches(setup.backend(move |call| shop::backend(call).after(held.clone())), &Whatsapp.token()).await;
    let (quay, hill) = (writing_to(PHONE_NUMBER_ID), writing_to(SECOND_NUMBER));
    let is_planned = async |account| listed(&system, account).await[0]["follow_up_at"].is_number();
    answer(&system, &quay, &quay.text("Hello")).await;
    until("a follow-up to be planned", async || is_planned("quay").await).await;
    answer(&system, &hill, &hill.text("Hello")).await;
    assert!(!is_planned("quay").await);

    system.webhook(Whatsapp, &quay.text(shop::CANCEL)).await;
    let card =
        eventually("a card", async || system.meta.sent().into_iter().find(|sent| !sent.buttons.is_empty())).await;
    system.webhook(Whatsapp, &card.tap("Approve")).await;
    system.backend.wait_for_calls(1).await;
    answer(&system, &hill, &hill.text(shop::CANCEL)).await;
    assert_eq!(system.idle(text(&listed(&system, "hill").await[0]["id"])).await["approvals"], json!([]));
    gate.open();
    system.verify().await;
}

#[tokio::test]
async fn a_conversation_keeps_its_number_when_another_is_listed_first() {
    let mut system = Setup::shop(Layout::OneProcess).start().await;
    system.meta.add_account(Whatsapp, SECOND_NUMBER);
    let person = writing_to(PHONE_NUMBER_ID);
    answer(&system, &person, &person.text("Hello")).await;
    let id = listed(&system, PHONE_NUMBER_ID).await[0]["id"].clone();
    let mut sent = 1;
    for numbers in [format!("{SECOND_NUMBER},{PHONE_NUMBER_ID}"), SECOND_NUMBER.into()] {
        system.idle(text(&id)).await;
        system.folder.env.insert("PRUSIK_WHATSAPP_PHONE_NUMBER_ID".into(), numbers.clone());
        system.restart("whatsapp").await;
        system.run(&["reply", text(&id), "From us"]).await.ok();
        system.idle(text(&id)).await;
        sent += usize::from(numbers.contains(PHONE_NUMBER_ID));
        assert_eq!(Vec::from_iter(system.meta.sent().into_iter().map(|sent| sent.from)), vec![PHONE_NUMBER_ID; sent]);
    }
    assert_has(&system.run(&["chat", "show", text(&id)]).await.ok(), "no longer in PRUSIK_WHATSAPP_PHONE_NUMBER_ID");
}

#[tokio::test]
async fn a_mistyped_id_in_the_manifest_is_pointed_out() {
    let system = Setup::shop(Layout::OneProcess).manifest("accounts: {quay: {whatsapp: '442079460000'}}").start().await;
    assert_has(&system.logs(), "account quay has the id 442079460000");
    assert_has(&system.run(&["doctor"]).await.out, "account quay has the id 442079460000");
    system.folder.write("prusik.yml", "workspace: a\nagent: {instructions: Help, and be kind.}");
    let checked = system.run(&["check"]).await;
    assert_has(&(checked.out + &checked.err), "Put quotes around");
}

#[tokio::test]
async fn lists_that_do_not_match_are_refused_at_the_start() {
    for (ids, tokens, cause) in [("1,2,3", "a,b", "one for each"), ("1,2,1", "a", "lists 1 twice")] {
        let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_WHATSAPP_PHONE_NUMBER_ID", ids);
        let system = setup.env("PRUSIK_WHATSAPP_TOKEN", tokens).prepare().await;
        assert_has(&system.run(&["serve"]).await.refused(), cause);
    }
}
