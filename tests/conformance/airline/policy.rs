//! The airline's policy as rules. The recorded calls are made again, and the customer approves every card.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use prusik_stand_ins::backend::{Received, Respond};
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::{Value, json};

use super::recorded::{Call, Recorded, is_write};
use super::workspace::{Variant, tool};
use crate::support::{Layout, Setup, System, Via, items, shifted_clock, text};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/conformance/airline/policy");
/// Where the policy's clock stands.
const NOW: &str = "2024-05-15T15:00:00-04:00";
const RULE_LINES_MAX: usize = 150;

/// For each conversation, the call that is due, with the backend's records if it is a write.
type Due = Arc<Mutex<HashMap<String, (Call, Value)>>>;

#[tokio::test]
async fn the_rules_stop_the_writes_that_break_the_policy_and_no_others() {
    let labels =
        Vec::from_iter(crate::read("tau-airline/writes.jsonl").lines().map(|line| line.parse::<Value>().unwrap()));
    let (all, due) = (Recorded::all(), Due::default());
    let system = start(&all, due.clone()).await;
    let with_writes = all.iter().filter(|recorded| recorded.calls().any(|call| is_write(&call.tool)));
    let plays = futures::stream::iter(with_writes).map(|recorded| play(&system, &due, recorded, &labels));
    let outcomes = plays.buffer_unordered(4).concat().await;

    let stopped = outcomes.iter().filter(|(_, rules, _)| !rules.is_empty()).count();
    let differs = |(label, rules, ran): &&(&Value, BTreeSet<String>, bool)| {
        *rules != items(&label["breaks"]).iter().map(|rule| text(rule).into()).collect() || *ran != rules.is_empty()
    };
    let wrong = outcomes
        .iter()
        .filter(differs)
        .map(|(label, rules, ran)| json!([label["task"], label["trial"], label["call"], label["breaks"], rules, ran]));
    assert_eq!(Vec::from_iter(wrong), Vec::<Value>::new());
    assert_eq!((stopped, outcomes.len() - stopped), (71, 126));
    println!("{stopped} writes were stopped under their labelled rules, and the other 126 reached the backend");
    println!("{}", system.run(&["rules", "--since", "2024-01-01"]).await.ok());
    system.verify().await;
}

async fn start(all: &[Recorded], due: Due) -> System {
    let (mut setup, mut rule_lines) = (Setup::new(Layout::OneProcess), 0);
    let mut manifest = std::fs::read_to_string(Path::new(FOLDER).join("prusik.yml")).unwrap();
    for file in std::fs::read_dir(Path::new(FOLDER).join("tools")).unwrap().map(Result::unwrap) {
        let yaml = std::fs::read_to_string(file.path()).unwrap();
        rule_lines += yaml.lines().skip_while(|line| !matches!(*line, "given:" | "rules:")).count();
        setup = setup.file(&format!("tools/{}", file.file_name().display()), yaml);
    }
    println!("the policy takes {rule_lines} lines of `given` and `rules`");
    assert!((1..RULE_LINES_MAX).contains(&rule_lines));
    // The tools that no rule concerns.
    for call in all.iter().flat_map(Recorded::calls) {
        if !manifest.contains(&format!("- {}\n", call.tool)) {
            manifest = manifest.replace("  tools:\n", &format!("  tools:\n    - {}\n", call.tool));
            setup = setup.file(
                &format!("tools/{}.yml", call.tool),
                tool(Variant::Guarded, &call.tool, &call.arguments).to_string(),
            );
        }
    }
    let for_model = due.clone();
    let setup = setup.file("prusik.yml", manifest).env("PRUSIK_REPLIES_PER_HOUR", "0").env("PRUSIK_WEB_RATE", "0");
    let setup = setup.model(move |asked| model(&for_model, asked)).backend(move |request| backend(&due, request));

    let shift = NOW.parse::<jiff::Timestamp>().unwrap().as_second() - jiff::Timestamp::now().as_second();
    shifted_clock(shift).iter().fold(setup, |setup, (name, value)| setup.env(name, value)).start().await
}

/// The customer's message is the conversation's id.
fn model(due: &Due, asked: &Asked) -> Reply {
    let last = asked.last_text();
    let call = due.lock().unwrap().get(last.lines().last().unwrap_or_default()).cloned();
    call.filter(|_| asked.last_result().is_none())
        .map_or_else(|| Reply::text("Noted."), |(call, _)| Reply::call(call.tool, call.arguments))
}

fn backend(due: &Due, request: &Received) -> Respond {
    let (conversation, _) = request.header("idempotency-key").and_then(|key| key.split_once('-')).expect("a key");
    let (call, label) = due.lock().unwrap()[conversation].clone();
    let record = |record: &Value| Respond::json(if record.is_null() { 404 } else { 200 }, record.clone());
    match &request.path[1..] {
        "reservation_record" if request.json()["reservation_id"] == label["reservation"]["reservation_id"] => {
            record(&label["reservation"])
        }
        "user_record" => record(&label["user"]),
        tool if tool != call.tool || request.json() != call.arguments => Respond::raw(400, "that call is not due"),
        _ if call.failed() => Respond::json(422, json!({"error": call.result})),
        _ => Respond::json(200, call.result.parse().unwrap_or(json!({"answer": call.result}))),
    }
}

/// Gives each write's label, the rules that it broke, and whether it reached the backend.
async fn play<'l>(
    system: &System,
    due: &Due,
    recorded: &Recorded,
    labels: &'l [Value],
) -> Vec<(&'l Value, BTreeSet<String>, bool)> {
    let (visitor, mut outcomes) = (system.visitor(Via::Web).await, Vec::new());
    visitor.ask("Hello").await;
    let id = visitor.conversation().await;
    let calls = Vec::from_iter(recorded.calls());
    for (number, call) in
        calls.iter().enumerate().take(calls.iter().rposition(|call| is_write(&call.tool)).unwrap() + 1)
    {
        let is_its = |label: &&Value| {
            format!("task {} trial {}", label["task"], label["trial"]) == recorded.name && label["call"] == number
        };
        let label = labels.iter().find(is_its);
        due.lock().unwrap().insert(id.clone(), ((*call).clone(), label.cloned().unwrap_or_default()));
        let before = system.idle(&id).await["seq"].as_u64().unwrap() as usize;
        visitor.say(&id).await;
        if let [request] = items(&system.idle(&id).await["approvals"]) {
            visitor.tap(&format!("approve:{}", text(&request["id"]))).await;
            system.idle(&id).await;
        }
        let Some(label) = label else { continue };
        let events = system.events(&id).await.split_off(before);
        let verdicts =
            events.iter().filter(|event| event["type"] == "rules_judged").flat_map(|event| items(&event["verdicts"]));
        // An error has a name of its own, so that it cannot pass for the label.
        let name =
            |verdict: &Value| format!("{}{}", text(&verdict["rule"]), verdict["error"].as_str().unwrap_or_default());
        let rules = verdicts.filter(|verdict| verdict["result"] != "passed").map(name).collect();
        let ran = events.iter().any(|event| {
            event["type"] == "call_finished" && event["tool"] == call.tool && event["answer"]["status"] != 400
        });
        outcomes.push((label, rules, ran));
    }
    outcomes
}
