//! The model and the backend of every conversation under way. Both follow the recording by position.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use prusik_stand_ins::backend::{Received, Respond};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::{Asked, Reply};
use serde_json::{Value, json};

use super::recorded::{Call, Recorded, Step};
use super::workspace::Variant;
use crate::support::text;

/// A play is found by its opening message, which two that run at once never share, and by its conversation's id.
#[derive(Default)]
pub struct Stage(Mutex<HashMap<String, Arc<Play>>>);

pub struct Play {
    pub recorded: Recorded,
    pub variant: Variant,
    /// Holds the model back until the backend can find the play.
    pub known: Gate,
    progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    /// The next step.
    pub position: usize,
    /// The call whose result the model has not seen yet.
    pub open: Option<Call>,
    /// The tool and the body of each request to the backend.
    pub received: Vec<(String, Value)>,
    pub errors_seen: usize,
    /// A script cannot fail a test from the stand-in's task, so it notes what it finds.
    pub problems: Vec<String>,
}

impl Stage {
    pub fn enter(&self, key: &str, play: &Arc<Play>) {
        self.0.lock().expect("the lock").insert(key.trim().into(), play.clone());
    }

    fn find(&self, key: &str) -> Arc<Play> {
        self.0.lock().expect("the lock").get(key.trim()).unwrap_or_else(|| panic!("no play has {key:?}")).clone()
    }

    pub fn model(&self, asked: &Asked) -> Reply {
        let (_header, opening) = text(&asked.body["messages"][1]["content"]).split_once('\n').expect("a header");
        let named = opening.split_once('\n').filter(|(line, _)| line.starts_with("[Their profile name"));
        let play = self.find(named.map_or(opening, |(_, words)| words));
        play.answer(asked).after(play.known.clone())
    }

    pub fn backend(&self, request: &Received) -> Respond {
        let (conversation, _) = request.header("idempotency-key").and_then(|key| key.split_once('-')).expect("a key");
        let play = self.find(conversation);
        let mut progress = play.progress();
        progress.received.push((request.path[1..].into(), request.json()));
        match &progress.open {
            Some(call) if call.failed() => Respond::json(422, json!({"error": call.result})),
            Some(call) => Respond::json(200, json!({"answer": call.result})),
            None => Respond::raw(500, "no call is due"),
        }
    }
}

impl Play {
    pub fn new(recorded: Recorded, variant: Variant) -> Arc<Self> {
        Arc::new(Self { recorded, variant, known: Gate::new(), progress: Mutex::default() })
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().expect("the lock")
    }

    fn answer(&self, asked: &Asked) -> Reply {
        let (mut progress, last_text) = (self.progress(), asked.last_text());
        // The result of an approved write comes in a note from the engine.
        let result = asked.last_result().or_else(|| last_text.split_once("its result: ")?.1.parse().ok());
        if result.as_ref().is_some_and(|result| result["result"] == "pending") {
            return Reply::text("Please confirm this below.");
        }
        if result.is_none() && last_text.starts_with("[engine] Your reply was not sent") {
            return Reply::text("Let me put that another way.");
        }
        if let Some(call) = progress.open.take() {
            let result = result.unwrap_or_default();
            let expected = match call.failed() {
                true => json!({"result": "error", "message": call.result, "error_key": "rejected"}),
                false => json!({"result": "ok", "data": {"answer": call.result}}),
            };
            progress.errors_seen += usize::from(result["result"] == "error");
            progress.problems.extend((result != expected).then(|| format!("{} gave {result}", call.tool)));
        }
        let reply = match self.recorded.steps.get(progress.position) {
            Some(Step::Reply(words)) => Reply::text(words),
            Some(Step::Call(call)) if self.variant.hands_off(&call.tool) => {
                Reply::call("handoff", json!({"reason": call.arguments["summary"]})).saying(&call.said)
            }
            Some(Step::Call(call)) => {
                progress.open = Some(call.clone());
                Reply::call(&call.tool, call.arguments.clone()).saying(&call.said)
            }
            Some(Step::Customer(_)) => {
                progress.problems.push("the model was asked out of turn".into());
                return Reply::text("One moment.");
            }
            // A recording ends with no reply.
            None => return Reply::text("Goodbye."),
        };
        progress.position += 1;
        reply
    }
}
