//! WhatsApp and Instagram under real traffic, files on every channel, and the business writing first.

mod accounts;
mod arrivals;
mod bursts;
mod choices;
mod clinic;
mod consent;
mod contacts;
mod doctor;
mod echoes;
pub mod files;
mod live_check;
mod made_up;
mod media;
mod memory;
mod outreach;
mod quotes;
mod ratings;
mod reminders;
mod rendering;
mod sending;
mod sign_in;
mod statuses;
mod templates;
mod window;

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::{Person, Sent};
use serde_json::{Value, json};

use crate::support::{Layout, Setup, System, Via, Visitor, eventually, items, shop, text, until};

const MESSENGERS: [Via; 2] = [Via::Whatsapp, Via::Instagram];
const NOTHING: [&str; 0] = [];

fn setup() -> Setup {
    Setup::shop(Layout::OneProcess)
}

/// The business's second WhatsApp number.
const SECOND_NUMBER: &str = "770000000000012";

/// With these lines in the manifest's `agent`.
fn with_agent(setup: Setup, lines: &str) -> Setup {
    setup.edit("prusik.yml", "  handoff: {}", &format!("  handoff: {{}}\n  {lines}"))
}

/// Posts a webhook, and gives the next message that its sender is sent.
async fn answer(system: &System, person: &Person, body: &Value) -> Sent {
    let to = person.phone.as_ref().or(person.user_id.as_ref()).expect("an id");
    let before = system.meta.sent_to(to).len();
    until("a webhook to be taken", async || system.webhook(person.channel, body).await == 200).await;
    eventually("an answer", async || system.meta.sent_to(to).into_iter().nth(before)).await
}

/// The model holds its answer to a message with "slowly" in it until the gate opens.
fn slow(setup: Setup) -> (Setup, Gate) {
    let gate = Gate::new();
    let held = gate.clone();
    let setup = setup.model(move |asked| match asked.last_text().contains("slowly") {
        true => shop::puppet(asked).after(held.clone()),
        false => shop::puppet(asked),
    });
    (setup, gate)
}

/// A visitor whose greeting has been answered.
async fn greeted(system: &System, via: Via) -> Visitor<'_> {
    let visitor = system.visitor(via).await;
    visitor.say("Hello").await;
    assert_eq!(visitor.rest().await, ["Noted."]);
    visitor
}

/// The messages of the model's latest request, as JSON.
fn last_prompt(system: &System) -> String {
    json!(items(&system.model.requests().pop().expect("a request")["messages"])[1..]).to_string()
}

async fn handoff(system: &System, visitor: &Visitor<'_>) -> String {
    text(&system.state(&visitor.conversation().await).await["handoff"]).into()
}

async fn staff(system: &System, visitor: &Visitor<'_>, args: &[&str]) {
    system.run(&[&args[..1], &[&visitor.conversation().await], &args[1..]].concat()).await.ok();
}

/// The replies as staff see them, once the conversation is at rest.
async fn replies(system: &System, visitor: &Visitor<'_>) -> Vec<Value> {
    let id = visitor.conversation().await;
    system.idle(&id).await;
    let thread = system.get(&format!("/conversations/{id}/thread")).await;
    items(&thread["entries"]).iter().filter(|entry| entry["type"] == "reply").cloned().collect()
}

/// The status and the reason of the last of [`replies`].
async fn delivery(system: &System, visitor: &Visitor<'_>) -> (String, String) {
    let delivery = replies(system, visitor).await.pop().expect("a reply")["delivery"].take();
    (text(&delivery["status"]).into(), delivery["reason"].as_str().unwrap_or_default().into())
}

/// When each event of a type happened by the engine's own clock, which a slow machine cannot make look too early.
async fn times(system: &System, visitor: &Visitor<'_>, kind: &str) -> Vec<i64> {
    let recording = system.get(&format!("/conversations/{}/recording", visitor.conversation().await)).await;
    let has = |record: &&Value| items(&record["events"]).iter().any(|event| event["type"] == kind);
    items(&recording["records"]).iter().filter(has).filter_map(|record| record["at"].as_i64()).collect()
}

async fn conversations(system: &System) -> usize {
    items(&system.get("/conversations").await["conversations"]).len()
}
