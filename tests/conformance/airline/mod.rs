//! 160 conversations that a real model held with a simulated customer of an airline, a third on each channel.

mod policy;
mod recorded;
mod stage;
mod workspace;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;
use prusik_conversation::Recording;
use prusik_replay::{Replay, Workspaces};
use prusik_workspace::Source;
use serde_json::{Value, json};

use self::recorded::{Recorded, Step};
use self::stage::{Play, Stage};
use self::workspace::Variant;
use crate::support::{System, Via, Visitor, assert_has, items, text};

const CONVERSATIONS_AT_ONCE: usize = 8;
const CHANNELS: [Via; 3] = [Via::Web, Via::Whatsapp, Via::Instagram];

/// What became of one conversation.
struct Played {
    play: Arc<Play>,
    id: String,
    events: Vec<Value>,
    /// The customer's messages that were read as a request for a person.
    requests: Vec<String>,
}

#[tokio::test]
async fn with_approvals_and_handoffs_every_call_is_accounted_for() {
    let (system, played) = run(Variant::Guarded).await;
    let by_model = events(&played, "handoff_requested").filter(|event| event["trigger"]["type"] == "model").count();
    let (received, approved) = (system.backend.calls().len(), events(&played, "approval_settled").count());
    assert_eq!((received, by_model, approved), (889, 39, 197));
    println!("{received} calls reached the backend, {approved} of them after approval, and {by_model} were handoffs");

    let requests: Vec<_> = played.iter().flat_map(|one| one.requests.iter().map(move |words| (one, words))).collect();
    for (one, words) in &requests {
        println!("asks for a person ({}): {words:?}", one.play.recorded.name);
    }
    println!("{} of 1189 customer messages were read as a request for a person", requests.len());
    an_altered_rule_fails_verification(&system, &played).await;
}

#[tokio::test]
async fn with_neither_every_call_reaches_the_backend() {
    let (system, played) = run(Variant::Plain).await;
    assert_eq!(system.backend.calls().len(), 928);
    assert_eq!(events(&played, "approval_requested").chain(events(&played, "handoff_requested")).count(), 0);
    println!("928 calls reached the backend with no approval and no handoff");
}

/// Plays every conversation, and checks what holds in both variants.
async fn run(variant: Variant) -> (System, Vec<Played>) {
    let (all, stage) = (Recorded::all(), Arc::new(Stage::default()));
    let (for_model, for_backend) = (stage.clone(), stage.clone());
    let setup = workspace::setup(variant, &all).model(move |asked| for_model.model(asked));
    let system = setup.backend(move |request| for_backend.backend(request)).start().await;

    let mut by_opening = BTreeMap::<String, Vec<_>>::new();
    for (recorded, via) in all.into_iter().zip(CHANNELS.into_iter().cycle()) {
        by_opening.entry(recorded.opening().trim().into()).or_default().push((Play::new(recorded, variant), via));
    }
    let one_by_one = by_opening.into_values().map(async |plays| {
        let mut played = Vec::new();
        for (play, via) in plays {
            played.push(perform(&system, &stage, play, via).await);
        }
        played
    });
    let played = futures::stream::iter(one_by_one).buffer_unordered(CONVERSATIONS_AT_ONCE).concat().await;

    let errors: usize = played.iter().map(|one| one.play.progress().errors_seen).sum();
    let replies: usize = played.iter().map(replies_that_passed).sum();
    let rejected: Vec<_> = events(&played, "draft_rejected").collect();
    rejected.iter().for_each(|draft| println!("rejected for {}: {}", draft["violations"], draft["text"]));
    println!("{variant:?}: {replies} replies passed the checks, {} were rejected", rejected.len());
    println!("{variant:?}: {errors} errors reached the model as errors");
    // No recorded reply holds a link, media or an invented detail, so any rejection is a false alarm.
    assert_eq!((played.len(), errors, replies, rejected.len()), (160, 56, 1029, 0));
    assert!(system.meta.refusals().is_empty());
    assert_eq!(system.model.refusals(), Vec::<String>::new());
    let report = system.json(&["replay", "--verify"]).await;
    assert_eq!(report, json!({"ok": true, "verified": 160, "older_rules": 0, "differences": [], "damaged": []}));
    (system, played)
}

/// Plays the customer. The model and the backend are played by the stage.
async fn perform(system: &System, stage: &Stage, play: Arc<Play>, via: Via) -> Played {
    let (visitor, name, mut requests) = (system.visitor(via).await, &play.recorded.name, Vec::new());
    stage.enter(play.recorded.opening(), &play);
    let mut id = String::new();
    for (position, step) in play.recorded.steps.iter().enumerate() {
        let Step::Customer(words) = step else { continue };
        assert_eq!(std::mem::replace(&mut play.progress().position, position + 1), position, "{name}");
        visitor.say(words).await;
        if position == 0 {
            id = visitor.conversation().await;
            stage.enter(&id, &play);
            play.known.open();
        }
        let state = approve_all(system, &visitor, &play, &id).await;
        if state["handoff"] == "waiting" && play.progress().position == position + 1 {
            requests.push(words.clone());
            assert_eq!(system.post(&format!("/conversations/{id}/release"), json!({})).await.0, 200);
            visitor.say("Go on, please.").await;
            approve_all(system, &visitor, &play, &id).await;
        }
    }
    let events = system.events(&id).await;
    let calls = play.recorded.calls().filter(|call| !play.variant.hands_off(&call.tool));
    let expected: Vec<_> = calls.map(|call| (call.tool.clone(), call.arguments.clone())).collect();
    let progress = play.progress();
    assert_eq!(progress.problems, Vec::<String>::new(), "{name}");
    assert_eq!((progress.position, progress.open.is_some()), (play.recorded.steps.len(), false), "{name}");
    assert_eq!(progress.received, expected, "{name}");
    Played { play: play.clone(), id, events, requests }
}

/// Gives the state once no card is left to answer.
async fn approve_all(system: &System, visitor: &Visitor<'_>, play: &Play, id: &str) -> Value {
    loop {
        let state = system.idle(id).await;
        let [approval] = items(&state["approvals"]) else { return state };
        let call = play.progress().open.clone().expect("an open call");
        let received = play.progress().received.len();
        assert!(play.variant.needs_approval(&call.tool));
        assert_eq!((text(&approval["tool"]), &approval["arguments"]), (call.tool.as_str(), &call.arguments));
        let earlier = &play.recorded.steps[..play.progress().position - 1];
        let calls_before = earlier.iter().filter(|step| matches!(step, Step::Call(_))).count();
        assert_eq!(received, calls_before, "{}: a write ran before its approval", play.recorded.name);
        let card = visitor.inbox().await.pop().and_then(|heard| heard.card).expect("a card as the last message");
        visitor.tap(&card.approve).await;
    }
}

fn events<'a>(played: &'a [Played], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    played.iter().flat_map(|one| &one.events).filter(move |event| event["type"] == kind)
}

/// How many of the recording's replies passed the checks, in their order.
fn replies_that_passed(Played { play, events, .. }: &Played) -> usize {
    let passed = |number: &Value| events.iter().any(|e| e["type"] == "draft_passed" && e["message"] == *number);
    let mut drafts = events.iter().filter(|event| event["type"] == "model_answered" && passed(&event["number"]));
    let mut has_passed = |words: &str| drafts.any(|draft| text(&draft["answer"]["text"]).trim() == words.trim());
    play.recorded.steps.iter().filter(|step| matches!(step, Step::Reply(words) if has_passed(words))).count()
}

/// The same records, exported anew under a workspace in which cancelling needs no approval.
async fn an_altered_rule_fails_verification(system: &System, played: &[Played]) {
    const TOOL: &str = "cancel_reservation";
    let cancels = |one: &Played| one.play.recorded.calls().find(|call| call.tool == TOOL).cloned();
    let (id, call) = played.iter().find_map(|one| Some((&one.id, cancels(one)?))).expect("a cancellation");
    system.scratch.write("honest.jsonl", system.run(&["export", id]).await.ok());

    let recording = system.get(&format!("/conversations/{id}/recording")).await;
    let Recording { records, mut versions, briefs } = serde_json::from_value(recording).expect("a recording");
    let (original, mut files) = versions.pop_first().expect("a version");
    files
        .insert(format!("tools/{TOOL}.yml"), workspace::tool(Variant::Plain, TOOL, &call.arguments).to_string().into());
    let version = Source { files: files.clone() }.version();
    // Records, turns and calls name their version, and only the rule is to differ.
    let records = serde_json::from_str(&json!(records).to_string().replace(&original, &version)).expect("records");
    let altered =
        Replay::new(Recording { records, versions: [(version, files)].into(), briefs }, &Workspaces::default());
    system.scratch.write("altered.jsonl", altered.expect("a recording that loads").export());

    system.scratch.run(&["replay", "--verify", "--file", "honest.jsonl"]).await.ok();
    let difference = system.scratch.run(&["replay", "--verify", "--file", "altered.jsonl"]).await.refused();
    assert_has(&difference, TOOL);
    println!("with one rule altered, verification fails:\n{difference}");
}
