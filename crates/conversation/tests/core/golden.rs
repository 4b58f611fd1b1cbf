//! Recordings that hold the core to its past. `golden/rules-N.jsonl` was made under rules version N, and is kept.
//!
//! Today's must be decided as recorded, so a change to a decision fails here until `RULES_VERSION` is raised. Every
//! version's must fold to what it folded to then. `PRUSIK_WRITE_GOLDEN=1` makes the file of a version that has none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use prusik_conversation::prompt::checksum;
use prusik_conversation::*;
use prusik_workspace::Workspace;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::chat::Chat;
use crate::fixtures::*;

const SEEDS: u64 = 300;
const RECORDS_MAX: usize = 80;

#[derive(Serialize, Deserialize)]
struct Golden {
    /// A place in [`workspaces`].
    workspace: usize,
    /// A checksum of what the fold gave after each record.
    folds: Vec<u32>,
    records: Vec<Record>,
}

fn workspaces() -> [Workspace; 4] {
    let with_terminal = |manifest: &str| manifest.replace("save_note]", "save_note, terminal]\n  checks: [amounts]");
    [SHOP.clone(), CAREFUL_SHOP.clone(), shop(with_terminal), RULED_SHOP.clone()]
}

fn file(rules: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/rules-{rules}.jsonl"))
}

fn read(rules: u32) -> Vec<Golden> {
    if rules == RULES_VERSION && std::env::var_os("PRUSIK_WRITE_GOLDEN").is_some() && !file(rules).exists() {
        return Vec::new();
    }
    let missing = |_| panic!("rules version {rules} has no golden file. Make it with PRUSIK_WRITE_GOLDEN=1");
    let text = std::fs::read_to_string(file(rules)).unwrap_or_else(missing);
    text.lines().map(|line| serde_json::from_str(line).expect("a golden recording")).collect()
}

/// What the state would send, show and tell the model, and whether it needs a person.
fn folds(records: &[Record], workspace: &Workspace) -> Vec<u32> {
    let mut state = Conversation::before(&records[0]).expect("an opening");
    let fold = |record: &Record| {
        let shown: Vec<_> = record.events.iter().filter_map(|event| state.apply(record.at, event)).collect();
        let task = |task: Task<'_>| match task {
            Task::Deliver { parcel, not_before } => json!([parcel.id, parcel.payload, not_before]),
            Task::Ask { .. } => json!(state.prompt(workspace).messages),
            other => json!(format!("{:?}", other.key())),
        };
        let tasks: Vec<Value> = state.tasks(record.at).into_iter().map(task).collect();
        checksum(&json!([shown, tasks, state.handoff(), state.needs()]))
    };
    records.iter().map(fold).collect()
}

/// Each kind of event, with each of the words that tell its cases apart.
fn kinds(records: &[Record]) -> BTreeSet<String> {
    let kind = |event: &Event| {
        let event = json!(event);
        let cases = [
            &event["line"],
            &event["need"],
            &event["result"]["error_key"],
            &event["outcome"]["type"],
            &event["ending"]["type"],
            &event["settlement"],
        ];
        let reason = event["reason"].as_str().filter(|_| event["type"] == "discarded");
        let told = event["text"].as_str().filter(|_| event["type"] == "model_told").and_then(|text| text.get(..16));
        cases
            .iter()
            .filter_map(|case| case.as_str())
            .chain(reason)
            .chain(told)
            .fold(event["type"].to_string(), |kind, case| kind + case)
    };
    records.iter().flat_map(|record| &record.events).map(kind).collect()
}

/// What the simulation never does: Markdown, long messages, commands, sums, a restore and a model that stays down.
fn stories() -> Vec<Vec<Record>> {
    let story = |channel| {
        let mut chat = Chat::new(channel, &workspaces()[2]).with_replies_per_hour(60);
        chat.signs_in("maya", DAY);
        chat.says("What is in report.md? It cost $12.50");
        chat.model_answers(calls(&[
            (TERMINAL, r#"{"command": "rm -rf /"}"#),
            (TERMINAL, r#"{"command": "cat report.md"}"#),
            ("find_order", r#"{"order": "A1"}"#),
        ]));
        chat.backend_answers(ok(json!({"output": "see notes.py"})));
        chat.backend_answers(ok(json!({"total": "$19.99"})));
        chat.model_answers(calls(&[(TERMINAL, r#"{"command": "sh tidy.sh *.md *.txt"}"#)]));
        chat.model_says("**notes.py** says $19.99:\n\n1. one\n2. [two](https://spokes.example/warranty)");
        chat.received();
        chat.take(Input::TokenRejected { reason: "it has expired".into() });
        chat.says("And now?");
        chat.model_fails();
        chat.received();
        chat.now += 2 * HOUR;
        chat.take(Input::Wake);
        chat.staff(StaffAction::Note { text: "A regular".into() });
        chat.staff_says(&format!("# Sizes\n\n| a | b |\n|---|---|\n| *1* | `2` |\n\n{}", "A sentence. ".repeat(100)));
        chat.take(Input::Restored);
        chat.records.retain(|record| !record.events.is_empty());
        chat.records
    };
    [WHATSAPP, INSTAGRAM, WEB].map(story).into()
}

/// The stories, and then few simulated conversations that hold every kind of event between them.
fn make() -> Vec<Golden> {
    let mut chosen: Vec<_> = stories().into_iter().map(|records| (2, records)).collect();
    let mut seen: BTreeSet<String> = chosen.iter().flat_map(|(_, records)| kinds(records)).collect();
    let versions = workspaces().map(|workspace| workspace.version);
    let simulated = (0..SEEDS).flat_map(crate::simulation::conversations).map(|(workspace, mut records)| {
        records.truncate(RECORDS_MAX);
        (
            versions.iter().position(|version| *version == workspace.version).expect("a known shop"),
            kinds(&records),
            records,
        )
    });
    let simulated: Vec<_> = simulated.collect();
    while let Some((workspace, kinds, records)) =
        simulated.iter().max_by_key(|(_, kinds, _)| kinds.difference(&seen).count())
        && !kinds.is_subset(&seen)
    {
        let last = records.iter().rposition(|record| !self::kinds(std::slice::from_ref(record)).is_subset(&seen));
        chosen.push((*workspace, records[..=last.unwrap_or_default()].to_vec()));
        seen.extend(kinds.iter().cloned());
    }
    let golden = |(workspace, records): (usize, Vec<Record>)| Golden {
        folds: folds(&records, &workspaces()[workspace]),
        workspace,
        records,
    };
    chosen.into_iter().map(golden).collect()
}

#[test]
fn todays_recordings_are_decided_as_recorded() {
    let mut recordings = read(RULES_VERSION);
    if recordings.is_empty() {
        recordings = make();
        let lines: String = recordings.iter().map(|golden| format!("{}\n", json!(golden))).collect();
        std::fs::write(file(RULES_VERSION), lines).unwrap();
    }
    let workspaces = workspaces();
    for Golden { workspace, records, .. } in recordings {
        // The id is a hash of the test's files, which may be reworded.
        let mut workspace = workspaces[workspace].clone();
        workspace.version.clone_from(&records[0].workspace);
        let mut state = Conversation::before(&records[0]).unwrap();
        for Record { mut input, at, seed, events, seq, .. } in records {
            if let Input::Checked { review, .. } = &mut input {
                let check =
                    |task| if let Task::Check { draft, salvage, .. } = task { Some((draft, salvage)) } else { None };
                let checked = state.tasks(at).into_iter().find_map(check);
                // A result that came during the check may have allowed a link since.
                let again = checked.map(|(draft, salvage)| Review::of(draft, &state.rules(&workspace), salvage));
                *review = again.filter(|_| !format!("{review:?}").contains("post.example")).unwrap_or(review.clone());
            }
            let decided = state.decide(&workspace, &input, at, &seed).events;
            let remedy = "If that is meant, raise RULES_VERSION and run this with PRUSIK_WRITE_GOLDEN=1";
            assert_eq!(decided, events, "event {seq} of {} is decided otherwise. {remedy}", state.id);
        }
    }
}

#[test]
fn every_versions_recordings_fold_as_they_did() {
    let workspaces = workspaces();
    // The first version's are whole stores, in tests/formats/1.
    for golden in (2..=RULES_VERSION).flat_map(read) {
        let now = folds(&golden.records, &workspaces[golden.workspace]);
        let differs = golden.records.iter().zip(now.iter().zip(&golden.folds)).find(|(_, (now, then))| now != then);
        assert_eq!(
            differs.map(|(record, _)| record),
            None,
            "a record must mean the same for ever. Add a new event or field"
        );
    }
}
