//! Which events an operator hears of, and what they are told. Visitors' text stays in the log.

use std::collections::BTreeMap;

use prusik_conversation::prompt::Judgement;
use prusik_conversation::{
    Channel, ConsentChange, Conversation, DiscardReason, Event, Millis, ModelFailure, Need, Progress, SendOutcome,
    Trigger,
};
use serde_json::{Value, json};

/// A paused channel pauses every send, every minute. Hearing of it this often is enough.
const PAUSE_NEWS_MS: Millis = 10 * 60 * 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    HandoffRequested,
    ApprovalNeeded,
    ApprovalDecided,
    SafeguardBlocked,
    WriteUnknown,
    WriteSettled,
    SendFailed,
    ContactOptedOut,
    ContactOptedIn,
    PersonNeeded,
    CapReached,
    ModelDown,
    ChannelPaused,
    Rated,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::HandoffRequested => "handoff.requested",
            Self::ApprovalNeeded => "approval.needed",
            Self::ApprovalDecided => "approval.decided",
            Self::SafeguardBlocked => "safeguard.blocked",
            Self::WriteUnknown => "write.unknown",
            Self::WriteSettled => "write.settled",
            Self::SendFailed => "send.failed",
            Self::ContactOptedOut => "contact.opted_out",
            Self::ContactOptedIn => "contact.opted_in",
            Self::PersonNeeded => "person.needed",
            Self::CapReached => "cap.reached",
            Self::ModelDown => "model.down",
            Self::ChannelPaused => "channel.paused",
            Self::Rated => "conversation.rated",
        }
    }
}

/// The webhook's type and its own data.
pub fn describe(event: &Event) -> Option<(Kind, Value)> {
    let block =
        |safeguard: &str, rules: Value| Some((Kind::SafeguardBlocked, json!({"safeguard": safeguard, "rules": rules})));
    match event {
        Event::HandoffRequested { trigger } => {
            let trigger = match trigger {
                Trigger::VisitorAsked => "visitor_asked",
                Trigger::AfterTurns { .. } => "after_turns",
                Trigger::Model { .. } => "model",
                Trigger::Rule { .. } => "rule",
                Trigger::OwnerRemoved { .. } => "owner_removed",
            };
            Some((Kind::HandoffRequested, json!({"trigger": trigger})))
        }
        Event::ApprovalRequested(approval) => Some((
            Kind::ApprovalNeeded,
            json!({"approval": approval.id, "tool": approval.call.tool, "by": approval.by, "expires_at": approval.expires_at}),
        )),
        Event::ApprovalSettled { approval, settlement, by } => {
            Some((Kind::ApprovalDecided, json!({"approval": approval, "decision": settlement, "by": by})))
        }
        Event::QuestionJudged { blocked: true, judgement, .. } => match judgement {
            Judgement::Flagged { categories } => block("guardrail", json!(categories)),
            Judgement::Safe | Judgement::Failed { .. } => block("guardrail", json!(["on_failure"])),
        },
        Event::DraftRejected { violations, .. } => {
            block("reply_check", violations.iter().map(|v| json!(v.rule)).collect())
        }
        Event::UrlsWithheld { .. } => block("reply_check", json!(["laundered_link"])),
        Event::RulesJudged { tool, verdicts, .. } if event.is_block() => {
            let rules = Vec::from_iter(verdicts.iter().filter(|verdict| verdict.stops()).map(|verdict| &verdict.rule));
            Some((Kind::SafeguardBlocked, json!({"safeguard": "rule", "rules": rules, "tool": tool})))
        }
        Event::CallRefused { result, .. } if result.command_block().is_some() => {
            block("command_block", json!([result.error_key]))
        }
        Event::CallRefused { result, .. } if event.is_block() => block("approval", json!([result.error_key])),
        Event::CallFinished { call, tool, answer, .. } if answer.unknown => {
            Some((Kind::WriteUnknown, json!({"call": call, "tool": tool, "reason": answer.detail})))
        }
        Event::WriteDoubted { call, tool } => Some((
            Kind::WriteUnknown,
            json!({"call": call, "tool": tool, "reason": prusik_conversation::ToolResult::ASKED_AGAIN}),
        )),
        Event::SendFailed { message, reason, .. } => {
            Some((Kind::SendFailed, json!({"message": message, "reason": reason})))
        }
        Event::StatusSeen { message, progress: Progress::Failed, error, .. } => {
            Some((Kind::SendFailed, json!({"message": message, "reason": error})))
        }
        Event::OutreachRefused { reason, .. } => Some((Kind::SendFailed, json!({"reason": reason}))),
        Event::Discarded { message, reason: DiscardReason::OptedOut } => Some((
            Kind::SendFailed,
            json!({"message": message, "reason": "the person opted out before it could leave"}),
        )),
        Event::WriteSettled { call, tool, ran, by, .. } => {
            Some((Kind::WriteSettled, json!({"call": call, "tool": tool, "ran": ran, "by": by})))
        }
        Event::ConsentChanged { by, change, consent } => {
            let kind = match change {
                ConsentChange::Stop | ConsentChange::StopMarketing => Kind::ContactOptedOut,
                ConsentChange::Start | ConsentChange::ResumeMarketing => Kind::ContactOptedIn,
            };
            Some((kind, json!({"opted_out": consent.opt_out(), "by": by})))
        }
        Event::Rated { rating } => Some((Kind::Rated, json!({"rating": rating}))),
        // Every other need comes with an event of its own.
        Event::PersonNeeded { need: need @ (Need::Loop | Need::Delayed | Need::Unanswered | Need::LostHistory) } => {
            Some((Kind::PersonNeeded, json!({"need": need})))
        }
        Event::ModelFailed { again: true, .. } => None,
        Event::ModelFailed { reason, cause: ModelFailure::CapReached, .. } => {
            Some((Kind::CapReached, json!({"reason": reason})))
        }
        Event::ModelFailed { reason, .. } => Some((Kind::ModelDown, json!({"reason": reason}))),
        _ => pause_in(event).map(|reason| (Kind::ChannelPaused, json!({"reason": reason}))),
    }
}

fn pause_in(event: &Event) -> Option<&str> {
    let (Event::SendEnded { outcome, .. } | Event::Bounced { outcome, .. }) = event else { return None };
    if let SendOutcome::Paused { reason } = outcome { Some(reason) } else { None }
}

/// When an operator was last told that each account is paused.
#[derive(Default)]
pub(crate) struct Repeats(BTreeMap<(Channel, Option<String>), Millis>);

impl Repeats {
    pub fn is_news(&mut self, state: &Conversation, at: Millis, event: &Event) -> bool {
        if pause_in(event).is_none() {
            return true;
        }
        let last = self.0.entry((state.channel, state.account.clone())).or_default();
        (at - *last > PAUSE_NEWS_MS).then(|| *last = at).is_some()
    }
}
