//! Which events an operator hears of, and what they are told. Visitors' text stays in the log.

use std::collections::HashMap;

use prusik_conversation::prompt::Judgement;
use prusik_conversation::{
    Channel, ConsentChange, ConversationId, DiscardReason, Ending, Env, Event, Millis, ModelFailure, Need, Progress,
    SendOutcome, Trigger,
};
use serde_json::{Value, json};

/// The webhook's type and its own data.
pub(super) fn describe(event: &Event) -> Option<(&'static str, Value)> {
    let block =
        |safeguard: &str, rules: Value| Some(("safeguard.blocked", json!({"safeguard": safeguard, "rules": rules})));
    match event {
        Event::HandoffRequested { trigger } => {
            let trigger = match trigger {
                Trigger::VisitorAsked => "visitor_asked",
                Trigger::AfterTurns { .. } => "after_turns",
                Trigger::Model { .. } => "model",
            };
            Some(("handoff.requested", json!({"trigger": trigger})))
        }
        Event::ApprovalRequested(approval) => Some((
            "approval.needed",
            json!({"approval": approval.id, "tool": approval.call.tool, "by": approval.by, "expires_at": approval.expires_at}),
        )),
        Event::ApprovalSettled { approval, settlement, by } => {
            Some(("approval.decided", json!({"approval": approval, "decision": settlement, "by": by})))
        }
        Event::QuestionJudged { blocked: true, judgement, .. } => match judgement {
            Judgement::Flagged { categories } => block("guardrail", json!(categories)),
            Judgement::Safe | Judgement::Failed { .. } => block("guardrail", json!(["on_failure"])),
        },
        Event::DraftRejected { violations, .. } => {
            block("reply_check", violations.iter().map(|v| json!(v.rule)).collect())
        }
        Event::UrlsWithheld { .. } => block("reply_check", json!(["laundered_link"])),
        Event::CallRefused { result, .. } if result.command_block().is_some() => {
            block("command_block", json!([result.error_key]))
        }
        Event::CallRefused { result, .. } if event.is_block() => block("approval", json!([result.error_key])),
        Event::CallFinished { call, tool, answer, .. } if answer.unknown => {
            Some(("write.unknown", json!({"call": call, "tool": tool, "reason": answer.detail})))
        }
        Event::SendFailed { message, reason, .. } => {
            Some(("send.failed", json!({"message": message, "reason": reason})))
        }
        Event::StatusSeen { message, progress: Progress::Failed, error, .. } => {
            Some(("send.failed", json!({"message": message, "reason": error})))
        }
        Event::OutreachRefused { reason, .. } => Some(("send.failed", json!({"reason": reason}))),
        Event::Discarded { message, reason: DiscardReason::OptedOut } => {
            Some(("send.failed", json!({"message": message, "reason": "the person opted out before it could leave"})))
        }
        Event::WriteSettled { call, tool, ran, by } => {
            Some(("write.settled", json!({"call": call, "tool": tool, "ran": ran, "by": by})))
        }
        Event::ConsentChanged { by, change, consent } => {
            let kind = match change {
                ConsentChange::Stop | ConsentChange::StopMarketing => "contact.opted_out",
                ConsentChange::Start | ConsentChange::ResumeMarketing => "contact.opted_in",
            };
            Some((kind, json!({"opted_out": consent.opt_out(), "by": by})))
        }
        // Every other need comes with an event of its own.
        Event::PersonNeeded { need: need @ (Need::Loop | Need::Delayed | Need::Unanswered | Need::LostHistory) } => {
            Some(("person.needed", json!({"need": need})))
        }
        Event::ModelFailed { again: true, .. } => None,
        Event::ModelFailed { cause: ModelFailure::CapReached, reason, .. } => {
            Some(("cap.reached", json!({"reason": reason})))
        }
        Event::ModelFailed { reason, .. } => Some(("model.down", json!({"reason": reason}))),
        _ => pause_in(event).map(|reason| ("channel.paused", json!({"reason": reason}))),
    }
}

fn pause_in(event: &Event) -> Option<&str> {
    let (Event::SendEnded { outcome, .. } | Event::Bounced { outcome, .. }) = event else { return None };
    if let SendOutcome::Paused { reason } = outcome { Some(reason) } else { None }
}

/// A paused channel pauses every send, every minute. Hearing of it this often is enough.
const PAUSE_NEWS_MS: Millis = 10 * 60 * 1000;

#[derive(Default)]
pub(crate) struct Repeats(HashMap<Channel, Millis>);

impl Repeats {
    pub fn is_news(&mut self, channel: Channel, at: Millis, event: &Event) -> bool {
        if pause_in(event).is_none() {
            return true;
        }
        let last = self.0.entry(channel).or_default();
        (at - *last > PAUSE_NEWS_MS).then(|| *last = at).is_some()
    }
}

pub(crate) fn concerns(env: Env, event: &Event) -> bool {
    env == Env::Live && describe(event).is_some()
}

/// The process's own log gets the same, with or without a receiver.
pub(crate) fn log(conversation: &ConversationId, seq: u64, event: &Event) {
    let described = describe(event);
    described.iter().for_each(|(kind, _)| prusik_telemetry::metrics::METRICS.alerts.one(kind));
    match (described, event) {
        (
            Some((
                kind @ ("write.unknown" | "send.failed" | "model.down" | "cap.reached" | "channel.paused"
                | "person.needed"),
                data,
            )),
            _,
        ) => {
            tracing::warn!(%conversation, seq, %data, "{kind}");
        }
        (Some(("approval.needed" | "approval.decided" | "write.settled", _)), _) => {}
        (Some((kind, data)), _) => tracing::info!(%conversation, seq, %data, "{kind}"),
        (None, Event::QuestionJudged { judgement: Judgement::Failed { reason }, .. }) => {
            tracing::warn!(%conversation, seq, reason, "the guardrail failed, and the message passed unjudged");
        }
        (None, Event::CallFinished { tool, answer, .. }) if answer.detail.is_some() => {
            tracing::warn!(%conversation, seq, tool, detail = answer.detail, "a tool call went wrong");
        }
        (None, Event::TurnEnded { ending: Ending::Fallback { reason } }) => {
            tracing::warn!(%conversation, seq, reason, "the visitor got the fallback line");
        }
        (None, _) => {}
    }
}
