//! Naming the change that ends a comparison.

use prusik_checks::{Rule, Violation};
use prusik_conversation::Event;
use prusik_describe::events::{cause, describe, outcome, verdict};
use prusik_describe::terminal::name_of;

use super::found::{ChangeKind, Found};

pub(super) fn classify(was: Option<&Event>, now: Option<&Event>) -> Found {
    use ChangeKind as Kind;
    use Event::{ApprovalRequested, CallAccepted, CallRefused, DraftRejected, HandoffRequested, QuestionJudged};
    match (was, now) {
        (_, Some(QuestionJudged { blocked: true, .. })) => {
            Found::new(Kind::MessageBlocked, "The guardrail now blocks this message.")
        }
        (_, Some(QuestionJudged { .. })) => {
            Found::new(Kind::MessageAllowed, "The guardrail now lets this message through.")
        }
        (_, Some(DraftRejected { violations, .. })) => {
            let kind = if has_link(violations) { Kind::LinkRefused } else { Kind::DraftRefused };
            Found::new(kind, format!("This reply is now refused, for {}.", texts(violations)))
        }
        (Some(DraftRejected { violations, .. }), _) => {
            let kind = if has_link(violations) { Kind::LinkAllowed } else { Kind::DraftAllowed };
            Found::new(kind, format!("This draft is now sent, with {}.", texts(violations)))
        }
        (_, Some(HandoffRequested { trigger })) => {
            Found::new(Kind::HandoffEarlier, format!("It now goes to a person here: {}.", cause(trigger)))
        }
        (Some(HandoffRequested { .. }), _) => Found::new(Kind::HandoffLater, "It no longer goes to a person here."),
        (Some(ApprovalRequested(_)), Some(ApprovalRequested(approval))) => {
            Found::new(Kind::Approval, format!("{} now needs {} approval.", approval.call.tool, name_of(&approval.by)))
        }
        (_, Some(ApprovalRequested(approval))) => Found::new(
            Kind::WriteWaits,
            format!("{} now waits for {} approval.", approval.call.tool, name_of(&approval.by)),
        ),
        (Some(ApprovalRequested(_)), Some(CallAccepted(call))) => {
            Found::new(Kind::WriteRuns, format!("{} now runs with no approval.", call.tool))
        }
        (_, Some(CallRefused { tool, result, .. })) => {
            Found::new(Kind::CallRefused, format!("The call to {tool} is now refused ({}).", outcome(result)))
        }
        (Some(CallRefused { tool, .. }), _) => {
            Found::new(Kind::CallAllowed, format!("The call to {tool} is no longer refused."))
        }
        (Some(Event::ApprovalSettled { .. }), _) | (_, Some(Event::ApprovalSettled { .. })) => {
            Found::new(Kind::Approval, "A request is settled otherwise, or at another time.")
        }
        _ => Found::new(Kind::Other, "The engine does something else here."),
    }
}

/// A verdict is given without its text, which the visitor may have unsent.
pub(super) fn line(event: &Event) -> String {
    match event {
        Event::QuestionJudged { judgement, blocked, .. } => verdict(judgement, *blocked),
        _ => describe(event).line,
    }
}

fn has_link(violations: &[Violation]) -> bool {
    violations.iter().any(|violation| violation.rule == Rule::Link)
}

fn texts(violations: &[Violation]) -> String {
    violations.iter().map(|violation| violation.text.as_str()).collect::<Vec<_>>().join(", ")
}
