//! Log lines, metrics and the turn's trace, all read from events.

use std::collections::HashMap;

use prusik_conversation::prompt::Judgement;
use prusik_conversation::{
    Conversation, ConversationId, Ending, Env, Event, Millis, Progress, ResultKind, SendOutcome,
};
use prusik_partition::Decision;
use prusik_partition::alerts::{Kind, describe};
use prusik_telemetry::Span;
use prusik_telemetry::metrics::METRICS;

/// Has an entry for each conversation that is busy.
#[derive(Default)]
pub(crate) struct Observer(HashMap<ConversationId, Turn>);

impl Observer {
    /// Gives the id of the trace that the decision belongs to.
    pub fn observe(&mut self, Decision { state, workspace, at, events, news }: &Decision<'_>) -> Option<String> {
        news.iter().for_each(|(seq, event)| log(&state.id, *seq, event));
        let (id, mut turn) = self.0.remove_entry(&state.id).unwrap_or_else(|| (state.id.clone(), Turn::default()));
        let trace = turn.observe(state, &workspace.agent.name, *at, events);
        if state.is_busy() {
            self.0.insert(id, turn);
        } else {
            turn.span.end();
        }
        trace
    }

    pub fn span(&self, conversation: &ConversationId) -> Span {
        self.0.get(conversation).map(|turn| turn.span.clone()).unwrap_or_default()
    }

    pub fn forget(&mut self, conversation: &ConversationId) {
        self.0.remove(conversation);
    }
}

/// The process's own log gets what a receiver of event webhooks would, and a little more.
fn log(conversation: &ConversationId, seq: u64, event: &Event) {
    match (describe(event), event) {
        (Some((kind, data)), _) => {
            METRICS.alerts.one(kind.name());
            match kind {
                Kind::WriteUnknown
                | Kind::SendFailed
                | Kind::ModelDown
                | Kind::CapReached
                | Kind::ChannelPaused
                | Kind::PersonNeeded => tracing::warn!(%conversation, seq, %data, "{}", kind.name()),
                Kind::HandoffRequested | Kind::SafeguardBlocked | Kind::ContactOptedOut | Kind::ContactOptedIn => {
                    tracing::info!(%conversation, seq, %data, "{}", kind.name());
                }
                Kind::ApprovalNeeded | Kind::ApprovalDecided | Kind::WriteSettled | Kind::Rated => {}
            }
        }
        (None, Event::QuestionJudged { judgement: Judgement::Failed { reason }, .. }) => {
            tracing::warn!(%conversation, seq, reason, "the guardrail failed, and the message passed unjudged");
        }
        (None, Event::CallFinished { tool, answer, .. }) if answer.detail.is_some() => {
            let what = if tool == prusik_conversation::KNOWLEDGE_LOOKUP {
                "a search fell short"
            } else {
                "a tool call went wrong"
            };
            tracing::warn!(%conversation, seq, tool, detail = answer.detail, "{what}");
        }
        (None, Event::TurnEnded { ending: Ending::Fallback { reason } }) => {
            tracing::warn!(%conversation, seq, reason, "the visitor got the fallback line");
        }
        (None, _) => {}
    }
}

/// One trace runs from the input that makes a conversation busy to the end of its reply's sending.
#[derive(Default)]
struct Turn {
    span: Span,
    turn_started_at: Option<Millis>,
}

fn seconds(ms: Millis) -> f64 {
    ms as f64 / 1000.0
}

impl Turn {
    fn observe(&mut self, state: &Conversation, agent: &str, at: Millis, events: &[Event]) -> Option<String> {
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
            Event::RulesJudged { tool, verdicts, .. } => {
                verdicts.iter().for_each(|verdict| METRICS.count_verdict(tool, &verdict.rule, verdict.word()));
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
