//! The questions for which no search of the knowledge found a firm answer.

use prusik_conversation::{Event, KNOWLEDGE_LOOKUP, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Of one conversation. The latest are kept.
const MISSES_MAX: usize = 20;
const TEXT_CHARS_MAX: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Miss {
    pub at: Millis,
    /// What the visitor had written.
    pub question: String,
    /// What the agent searched for.
    pub query: String,
}

#[derive(Default)]
pub(crate) struct MissFinder {
    pub misses: Vec<Miss>,
    /// What the visitor has written since the last answer.
    question: String,
    /// The visitor has taken it back, and a query would show it.
    is_unsent: bool,
    is_answered: bool,
    /// The searches under way, by their calls' numbers.
    queries: Vec<(u32, String)>,
    /// If this turn has had a miss, the number of the last search that was made along with it.
    open: Option<u32>,
    last_call: u32,
}

impl MissFinder {
    /// `is_unsent` is of the visitor's last message.
    pub fn take(&mut self, at: Millis, event: &Event, is_unsent: bool) {
        match event {
            Event::VisitorSaid { inbound, handled: false, .. } => {
                if std::mem::take(&mut self.is_answered) {
                    (self.question, self.is_unsent) = Default::default();
                }
                self.is_unsent |= is_unsent;
                let written = format!("{} {}", self.question, inbound.text);
                let is_too_long = written.chars().count() > TEXT_CHARS_MAX;
                self.question = shortened(if is_too_long { &inbound.text } else { &written });
            }
            Event::TurnStarted { .. } => self.open = None,
            Event::TurnEnded { .. } | Event::Released { .. } => self.is_answered = true,
            Event::CallAccepted(call) if call.tool == KNOWLEDGE_LOOKUP => {
                self.queries.push((call.number, shortened(call.arguments["query"].as_str().unwrap_or_default())));
                self.last_call = call.number;
            }
            Event::CallFinished { call, answer, .. } => {
                let Some(place) = self.queries.iter().position(|(number, _)| number == call) else { return };
                let ((_, query), Some(data)) = (self.queries.swap_remove(place), &answer.result.data) else { return };
                let is_firm = !data["passages"][0].is_null() && data["weak"].is_null();
                // A search that follows a miss tries other words for it. Those that were made together ask different things.
                let is_retry = self.open.is_some_and(|last| *call > last);
                if is_firm && is_retry {
                    self.misses.pop();
                    self.open = None;
                } else if !is_firm && !is_retry && !self.is_unsent {
                    let question = if self.question.is_empty() { query.clone() } else { self.question.clone() };
                    self.misses.push(Miss { at, question, query });
                    self.misses.drain(..self.misses.len().saturating_sub(MISSES_MAX));
                    self.open = Some(self.last_call);
                }
            }
            _ => {}
        }
    }

    pub fn bytes(&self) -> usize {
        self.misses.iter().map(|miss| size_of::<Miss>() + miss.question.len() + miss.query.len()).sum()
    }
}

fn shortened(text: &str) -> String {
    text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(TEXT_CHARS_MAX).collect()
}
