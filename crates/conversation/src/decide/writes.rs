//! A write that may have run is never called failed, and is not run again until a person has settled it.

use prusik_workspace::Line;
use serde_json::Value;

use super::{Decision, refused};
use crate::{Actor, Call, ErrorKey, Event, HeldWrite, Outcome, Standing, ToolAnswer, ToolResult};

/// Of an idempotent write whose outcome stays unknown.
const ATTEMPTS_MAX: u32 = 3;
const UNKNOWN: &str = "No clear answer came, so it is not known whether this was done. Do not repeat it, and do not \
    say that it succeeded or failed. Staff have been alerted and will check.";
const HELD: &str = "Nothing ran now. The same request was made earlier, and it is not known whether it was done then. \
    Do not repeat it, and do not say that it succeeded or failed. Staff have been alerted and will check.";

impl Decision<'_> {
    pub(super) fn outcome_unknown(&mut self, call: &Call, attempt: u32, answer: ToolAnswer) {
        if call.repeatable && attempt + 1 < ATTEMPTS_MAX && !self.has_lost_its_subject(call) {
            return self.emit(Event::CallStarted { call: call.number, attempt: attempt + 1 });
        }
        self.give_up_write(call, answer);
    }

    pub(super) fn give_up_write(&mut self, call: &Call, answer: ToolAnswer) {
        self.finish(
            call,
            ToolAnswer { result: ToolResult::error(ErrorKey::OutcomeUnknown, UNKNOWN), unknown: true, ..answer },
        );
        // In the engine's own words, since a model may call it done or failed.
        self.say(Line::WriteUnknown);
    }

    /// Has a write held from now on if it ended in an error that may have followed a change, and `call` repeats it.
    pub(super) fn doubt_errors(&mut self, call: &Call) {
        let elsewhere = self.state.erred_elsewhere.iter().filter(|erred| erred.is_recent(self.now)).cloned();
        let erred = self.state.erred_here().chain(elsewhere).map(|erred| erred.write);
        for earlier in Vec::from_iter(erred.filter(|earlier| self.may_repeat(call, earlier))) {
            if earlier.is_of(&self.state.id) {
                self.doubt(&earlier.id);
            } else {
                self.emit(Event::WriteRepeated { write: earlier.id });
            }
        }
    }

    pub(super) fn doubt(&mut self, id: &str) -> Outcome {
        let number = self.state.id.read_call_id(id);
        match self.state.erred.iter().map(|write| &write.call).find(|call| Some(call.number) == number) {
            Some(call) => self.accept(Event::WriteDoubted { call: call.number, tool: call.tool.clone() }),
            None => Outcome::Stale,
        }
    }

    /// What the model is told in place of a write that the contact may have made already.
    pub(super) fn hold(&self, call: &Call) -> Option<ToolResult> {
        // This conversation's own writes run one at a time, so only a slow one is running when the next starts.
        let here = call.write.then(|| self.state.held_here(false));
        let mut held = here.iter().flat_map(|here| here.iter().chain(&self.state.held_elsewhere));
        match held.find(|earlier| self.may_repeat(call, earlier)) {
            Some(earlier) if earlier.running => Some(running()),
            Some(_) => Some(ToolResult::error(ErrorKey::OutcomeUnknown, HELD)),
            None => self.wait_for_slow(call),
        }
    }

    pub(super) fn mention_hold(&mut self, result: &ToolResult) {
        if result.key() == Some(ErrorKey::OutcomeUnknown) && self.state.reported != Some(Line::WriteUnknown) {
            self.say(Line::WriteUnknown);
        }
    }

    /// A model words its optional notes anew each time, so they do not make a write another one.
    fn may_repeat(&self, call: &Call, earlier: &HeldWrite) -> bool {
        let someone_else = call.subject.as_ref().zip(earlier.subject.as_ref()).is_some_and(|(now, then)| now != then);
        let schema = self.workspace.tool(&call.tool).map_or(&Value::Null, |tool| &*tool.parameters);
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let is_note = |name: &str| {
            let property = &schema["properties"][name];
            let free_text = property["type"] == "string"
                && ["enum", "const", "format", "pattern"].iter().all(|keyword| property.get(keyword).is_none());
            free_text && !required.is_empty() && required.iter().all(|required| required != name)
        };
        let same_text = |one: &str, other: &str| one.trim().to_lowercase() == other.trim().to_lowercase();
        let same_argument =
            |name: &String| is_note(name) || same(&call.arguments[name], &earlier.arguments[name], same_text);
        call.tool == earlier.tool && !someone_else && names(&call.arguments, &earlier.arguments).all(same_argument)
    }

    pub(super) fn settle_write(&mut self, by: &Actor, id: &str, ran: bool) -> Outcome {
        let number = self.state.id.read_call_id(id);
        let mut open = self.state.unsettled.iter().chain(&self.state.erred);
        let Some(write) = open.find(|write| Some(write.call.number) == number) else {
            return refused(
                "no such write awaits settling: it is settled already, or the id is wrong. See `prusik writes`",
            );
        };
        let (call, tool) = (write.call.number, write.call.tool.clone());
        let text = finding(&tool, ran);
        self.emit(Event::WriteSettled { call, tool, ran, by: by.clone(), result: None });
        if self.state.closed.is_none() {
            self.tell_model(text, false);
        }
        Outcome::Accepted
    }

    pub(super) fn on_informed(&mut self, standing: &Standing) -> Outcome {
        let lifted = self.state.held_elsewhere.iter().find(|held| standing.writes.iter().all(|now| now.id != held.id));
        let text = lifted.filter(|_| self.state.closed.is_none()).map(|held| match &standing.settled {
            Some((id, ran)) if *id == held.id => finding(&held.tool, *ran),
            _ => format!(
                "The earlier {} request is no longer held. Look up whether it was done before you repeat it.",
                held.tool
            ),
        });
        self.emit(Event::Informed(standing.clone()));
        text.into_iter().for_each(|text| self.tell_model(text, false));
        Outcome::Accepted
    }
}

fn finding(tool: &str, ran: bool) -> String {
    let fate = if ran { "was done. Do not repeat it" } else { "was not done. It may be asked for again" };
    format!("Staff have checked your {tool} request of unknown outcome: it {fate}.")
}

/// Whether they ask for the same, however the arguments are ordered or spelt: `20` is `20.0`, and null is absent.
pub(super) fn is_twin(one: &Call, other: &Call) -> bool {
    one.tool == other.tool && same(&one.arguments, &other.arguments, |one, other| one == other)
}

pub(super) fn running() -> ToolResult {
    ToolResult::pending(ToolResult::RUNNING)
}

fn same(one: &Value, other: &Value, same_text: fn(&str, &str) -> bool) -> bool {
    match (one, other) {
        (Value::String(one), Value::String(other)) => same_text(one, other),
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other, same_text))
        }
        (Value::Object(_), Value::Object(_)) => names(one, other).all(|name| same(&one[name], &other[name], same_text)),
        _ => one == other,
    }
}

/// The keys of two objects, each once.
fn names<'v>(one: &'v Value, other: &'v Value) -> impl Iterator<Item = &'v String> {
    let keys = |value: &'v Value| value.as_object().into_iter().flat_map(|fields| fields.keys());
    keys(one).chain(keys(other).filter(|name| one.get(name).is_none()))
}
