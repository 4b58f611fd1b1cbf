//! Changes that leave the recorded inputs usable: wording, the prompt, and what is allowed but not yet used.

use std::collections::BTreeSet;

use prusik_checks::{Rule, Violation};
use prusik_conversation::prompt::Prompt;
use prusik_conversation::{Body, Call, Card, Event};
use prusik_describe::events::text_of;
use prusik_describe::terminal::duration;
use prusik_workspace::{Line, Run, Workspace};

use super::found::{ChangeKind, Found, Side};

/// Bookkeeping shows in later prompts and in what drafts may hold, so it need not line up.
pub(super) fn matters(event: &Event) -> bool {
    !matches!(
        event,
        Event::UrlsAllowed { .. }
            | Event::UrlsForgotten { .. }
            | Event::UrlsWithheld { .. }
            | Event::AmountsAllowed { .. }
            | Event::Vouched { .. }
            | Event::LinksMarked { .. }
            | Event::ModelTold { wakes: false, .. }
            | Event::PersonNeeded { .. }
            | Event::AnswerPostponed { .. }
            | Event::NudgePlanned { .. }
    )
}

/// The event without its wording and versions.
pub(super) fn bare(event: &Event) -> Event {
    let bare_call =
        |call: &mut Call| (call.version, call.link_fields, call.write, call.repeatable) = Default::default();
    let bare_card = |card: &mut Card| {
        (card.heading, card.summary, card.fields, card.footer, card.approve, card.deny) = Default::default();
    };
    let mut event = event.clone();
    if let Event::Queued { parts, terms, .. } = &mut event {
        (*parts, *terms) = Default::default();
    }
    match &mut event {
        Event::TurnStarted { version: text } | Event::ModelTold { text, .. } => text.clear(),
        Event::VisitorSaid { framing, .. } => *framing = None,
        Event::CallProposed(call) | Event::CallAccepted(call) => bare_call(call),
        Event::CallRefused { result, write, .. } => (result.message, *write) = (None, false),
        Event::ApprovalRequested(approval) => {
            bare_call(&mut approval.call);
            bare_card(&mut approval.card);
            (approval.expires_at, approval.needs_token) = Default::default();
        }
        Event::DraftRejected { violations, .. } => violations.clear(),
        Event::Queued { body: Body::Card(card), .. } => bare_card(card),
        Event::Queued { body: Body::Markdown { text }, line: Some(line), .. } => {
            text.clear();
            // The opening hours choose between the two.
            if *line == Line::HandoffClosed {
                *line = Line::Handoff;
            }
        }
        _ => {}
    }
    event
}

/// How two events that are equal when bare differ, and what their recorded content takes for granted.
pub(super) fn differences(was: &Event, now: &Event, old: Side<'_>, new: Side<'_>) -> Vec<Found> {
    let assumed = |what: &str| vec![Found::new(ChangeKind::Assumed, format!("{what} The recorded one is used."))];
    let (before, after) = (old.workspace, new.workspace);
    match (was, now) {
        (Event::Queued { body: was, line, .. }, Event::Queued { body: now, .. }) if was != now => {
            let summary = line
                .map_or("A card reads otherwise.".into(), |line| format!("The line {} reads otherwise.", line.key()));
            vec![Found::new(ChangeKind::Reworded, summary).between(text_of(was), text_of(now))]
        }
        (Event::ApprovalRequested(was), Event::ApprovalRequested(now)) if was.expires_at != now.expires_at => {
            let shift = now.expires_at.saturating_sub(was.expires_at);
            let (by, way) = (duration(shift.saturating_abs()), if shift < 0 { "sooner" } else { "later" });
            vec![Found::new(ChangeKind::Approval, format!("A request for {} expires {by} {way}.", now.call.tool))]
        }
        (Event::DraftRejected { violations: was, .. }, Event::DraftRejected { violations: now, .. }) => {
            let allowed = only_in(was, now, [ChangeKind::LinkAllowed, ChangeKind::DraftAllowed], "passes");
            allowed
                .chain(only_in(now, was, [ChangeKind::LinkRefused, ChangeKind::DraftRefused], "is refused"))
                .collect()
        }
        (Event::ModelAsked { .. }, _) => {
            prompt(&old.state.prompt(before), &new.state.prompt(after)).into_iter().collect()
        }
        (Event::CallFinished { tool, .. }, _) if answers_otherwise(tool, before, after) => {
            assumed(&format!("What {tool} asks or reads has changed, so its result might differ."))
        }
        (Event::QuestionJudged { .. }, _) if before.guardrail.policy != after.guardrail.policy => {
            assumed("guardrail.policy has changed, so the checker's verdict might differ.")
        }
        (Event::SignedIn(_) | Event::TokenRejected { .. }, _) if before.auth != after.auth => {
            assumed("auth has changed, so the verdict on the visitor's token might differ.")
        }
        _ => Vec::new(),
    }
}

fn only_in<'a>(
    these: &'a [Violation],
    those: &'a [Violation],
    kinds: [ChangeKind; 2],
    verb: &'a str,
) -> impl Iterator<Item = Found> {
    these.iter().filter(|this| those.iter().all(|that| that.text != this.text)).map(move |this| {
        let [link, other] = kinds;
        let summary = format!("{} now {verb}, in a draft that fails either way.", this.text);
        Found::new(if this.rule == Rule::Link { link } else { other }, summary)
    })
}

fn prompt(was: &Prompt, now: &Prompt) -> Option<Found> {
    let parts = [
        ("instructions", was.system != now.system),
        ("tools", was.tools != now.tools),
        ("history", was.messages != now.messages),
    ];
    let changed: Vec<&str> = parts.into_iter().filter_map(|(name, changed)| changed.then_some(name)).collect();
    if changed.is_empty() {
        return None;
    }
    let summary = format!("The prompt changes ({}), so the model might have answered otherwise.", changed.join(", "));
    let first_lacking = |these: &str, those: &str| {
        let known: BTreeSet<&str> = those.lines().collect();
        these.lines().find(|line| !known.contains(line)).map(str::to_owned)
    };
    let (recorded, now) = (first_lacking(&was.system, &now.system), first_lacking(&now.system, &was.system));
    Some(Found { recorded, now, ..Found::new(ChangeKind::Prompt, summary) })
}

fn answers_otherwise(name: &str, before: &Workspace, after: &Workspace) -> bool {
    match before.tool(name).zip(after.tool(name)).map(|(was, now)| (&was.run, &now.run)) {
        Some((Run::Http(was), Run::Http(now))) => {
            let (old, new) = (&was.respond, &now.respond);
            was.request != now.request
                || was.mcp != now.mcp
                || old.data != new.data
                || (&old.only, old.mask_credentials) != (&new.only, new.mask_credentials)
                || old.message != new.message
                || old.when_empty != new.when_empty
        }
        Some((Run::Knowledge, Run::Knowledge)) => before.knowledge != after.knowledge,
        _ => false,
    }
}

/// The URLs in a tool's result that only one side allows.
pub(super) fn tool_links<'a>(
    recorded: &'a [Event],
    decided: &'a [Event],
    old: Side<'a>,
    new: Side<'a>,
) -> impl Iterator<Item = Found> {
    let lacking = |events: &[Event], side: Side<'_>, kind, verb: &str| -> Vec<Found> {
        let Some(Event::UrlsAllowed { tool, urls, .. }) =
            events.iter().find(|event| matches!(event, Event::UrlsAllowed { .. }))
        else {
            return Vec::new();
        };
        let allowed: BTreeSet<String> = side.state.rules(side.workspace).allowed_urls.into_iter().collect();
        urls.iter()
            .filter(|url| !allowed.contains(*url))
            .map(|url| Found::new(kind, format!("{tool} {verb} {url}")))
            .collect()
    };
    let refused = lacking(recorded, new, ChangeKind::LinkRefused, "no longer allows");
    refused.into_iter().chain(lacking(decided, old, ChangeKind::LinkAllowed, "now allows"))
}
