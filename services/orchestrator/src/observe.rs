//! Metrics and the turn's trace, both read from events.

use prusik_conversation::prompt::Judgement;
use prusik_conversation::{Conversation, Ending, Env, Event, Millis, Progress, ResultKind, SendOutcome};
use prusik_telemetry::Span;
use prusik_telemetry::metrics::METRICS;

/// One trace runs from the input that makes a conversation busy to the end of its reply's sending.
#[derive(Default)]
pub(crate) struct Observer {
    pub span: Span,
    turn_started_at: Option<Millis>,
}

fn seconds(ms: Millis) -> f64 {
    ms as f64 / 1000.0
}

impl Observer {
    /// Takes one decision's events, with the state after them, and gives the id of the trace that they belong to.
    pub fn observe(&mut self, state: &Conversation, agent: &str, at: Millis, events: &[Event]) -> Option<String> {
        let starts_turn = events.iter().any(|event| matches!(event, Event::TurnStarted { .. }));
        let mut trace = self.span.trace_id();
        for event in events.iter().filter(|_| state.env == Env::Live) {
            self.count(state, at, event);
        }
        if (starts_turn && self.turn_started_at.is_some()) || (trace.is_none() && state.is_busy()) {
            self.span.end();
            self.span = Span::root(|| format!("invoke_agent {agent}"));
            self.span.text("gen_ai.operation.name", "invoke_agent").text("gen_ai.agent.name", agent);
            self.span.text("gen_ai.conversation.id", state.id.as_str()).text("prusik.channel", state.channel.name());
            trace = self.span.trace_id();
        }
        if starts_turn {
            self.turn_started_at = Some(at);
        }
        if !state.is_busy() {
            self.span.end();
            *self = Self::default();
        }
        trace
    }

    fn count(&self, state: &Conversation, at: Millis, event: &Event) {
        match event {
            Event::VisitorSaid { .. } => METRICS.messages.one(state.channel.name()),
            Event::QuestionJudged { judgement, blocked, .. } => METRICS.questions.one(match (judgement, blocked) {
                (Judgement::Failed { .. }, false) => "failed_open",
                (Judgement::Failed { .. }, true) => "failed_closed",
                (_, false) => "passed",
                (_, true) => "blocked",
            }),
            Event::ModelAnswered { answer, .. } => {
                METRICS.model_seconds.observe(seconds(answer.elapsed_ms));
                METRICS.tokens.add("input", answer.usage.input);
                METRICS.tokens.add("output", answer.usage.output);
                METRICS.tokens.add("cached", answer.usage.cached);
            }
            Event::TurnEnded { ending } => {
                self.turn_started_at
                    .into_iter()
                    .for_each(|started| METRICS.turn_seconds.observe(seconds(at - started)));
                METRICS.turns.one(match ending {
                    Ending::Replied => "replied",
                    Ending::Fallback { .. } => "fallback",
                    Ending::Interrupted => "interrupted",
                    Ending::Overtaken => "overtaken",
                    Ending::Silent => "silent",
                });
                if matches!(ending, Ending::Fallback { .. }) {
                    self.span.fail("fallback");
                }
            }
            Event::CallFinished { tool, answer, .. } => {
                METRICS.tool_seconds.observe(seconds(answer.elapsed_ms));
                METRICS.tool_calls.one(tool);
                METRICS.tool_errors.add(tool, (answer.result.result == ResultKind::Error).into());
            }
            Event::DraftPassed { stripped, .. } => METRICS.drafts.one(if *stripped { "stripped" } else { "passed" }),
            Event::DraftRejected { violations, .. } => {
                METRICS.drafts.one("rejected");
                violations.iter().for_each(|violation| METRICS.violations.one(&violation.rule.to_string()));
            }
            Event::StatusSeen { progress: Progress::Failed, .. } => METRICS.sends.one("failed"),
            Event::SendEnded { outcome, .. } | Event::Bounced { outcome, .. } => METRICS.sends.one(match outcome {
                SendOutcome::Sent { .. } => "sent",
                SendOutcome::Retry { .. } => "retry",
                SendOutcome::Paused { .. } => "paused",
                SendOutcome::WindowClosed { .. } => "window_closed",
                SendOutcome::Failed { .. } => "failed",
                SendOutcome::Unknown { .. } => "unknown",
            }),
            _ => {}
        }
    }
}
