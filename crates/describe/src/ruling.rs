//! What a safeguard decided at an event, why, and what would change it.
//!
//! Labels, explanations and the count of blocks all read this one table, so they cannot disagree.

use std::fmt;

use prusik_checks::{Rule, Violation};
use prusik_conversation::prompt::Judgement;
use prusik_conversation::{
    DiscardReason, Ending, ErrorKey, Event, Need, Progress, ResultKind, SendOutcome, Settlement, TERMINAL, ToolAnswer,
    ToolResult, Trigger,
};
use prusik_workspace::Line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::events::{cause, discarded, needed, outcome};
use crate::terminal::{name_of, printable};

const SETTLE: &str =
    "Look for the request in the backend, settle it with `prusik writes settle`, and tell the visitor.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Safeguard {
    Guardrail,
    ReplyChecks,
    /// Which URLs a tool's result may allow.
    AllowedUrls,
    Tools,
    /// One of a tool's own rules.
    Rule,
    /// The terminal's dangerous command block.
    CommandBlock,
    Approval,
    Identity,
    Handoff,
    /// A fixed line in place of the agent's words.
    Fallback,
    Delivery,
    /// Limits, and the order of a turn.
    Engine,
}

impl fmt::Display for Safeguard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&name_of(self).replace('_', " "))
    }
}

/// Marks a place where a safeguard acted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Label {
    pub safeguard: Safeguard,
    /// One line.
    pub reason: String,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "! {}: {}", self.safeguard, printable(&self.reason))
    }
}

pub struct Ruling {
    pub safeguard: Safeguard,
    pub rule: String,
    pub reason: String,
    pub remedy: String,
    /// What was judged, where the event holds it.
    pub text: Option<String>,
    pub category: Option<String>,
    /// The safeguard stepped in. Other rulings only explain.
    pub acted: bool,
}

impl Ruling {
    /// The name that the business gave it, if it is one of a tool's own rules.
    pub fn own_rule(&self) -> Option<&String> {
        (self.safeguard == Safeguard::Rule).then_some(&self.rule)
    }

    pub fn new(safeguard: Safeguard, rule: &str, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        let (rule, reason, remedy) = (rule.into(), reason.into(), remedy.into());
        Self { safeguard, rule, reason, remedy, text: None, category: None, acted: false }
    }

    pub fn on(self, text: &str) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    /// It tells of something that went as it should.
    pub fn is_routine(&self) -> bool {
        self.safeguard != Safeguard::Rule && matches!(&*self.rule, "approved" | "skipped")
    }

    fn acting(self) -> Self {
        Self { acted: true, ..self }
    }
}

pub fn label(event: &Event) -> Option<Label> {
    let mut acts = rulings(event).into_iter().filter(|ruling| ruling.acted);
    let Ruling { safeguard, reason, .. } = acts.next()?;
    let more = Some(acts.count()).filter(|more| *more > 0).map(|more| format!(" (and {more} more)"));
    Some(Label { safeguard, reason: printable(&(reason + &more.unwrap_or_default())) })
}

pub fn rulings(event: &Event) -> Vec<Ruling> {
    match event {
        Event::DraftRejected { violations, .. } => violations.iter().map(violated).collect(),
        Event::UrlsWithheld { tool, urls, .. } => urls.iter().map(|url| withheld(tool, url)).collect(),
        Event::QuestionJudged { text, judgement, blocked, .. } => {
            judged(judgement, *blocked).map(|ruling| ruling.on(text)).into_iter().collect()
        }
        Event::RulesJudged { tool, verdicts, .. } => {
            let unmet = verdicts.iter().filter(|verdict| verdict.outcome().is_some());
            unmet.map(|verdict| crate::rules::ruling(tool, verdict)).collect()
        }
        Event::CallRefused { tool, result, .. } => refused(tool, result).into_iter().collect(),
        Event::CallFinished { tool, answer, .. } => finished(tool, answer).into_iter().collect(),
        _ => of_consent(event).or_else(|| of_turn(event)).or_else(|| of_sending(event)).into_iter().collect(),
    }
}

fn judged(judgement: &Judgement, blocked: bool) -> Option<Ruling> {
    const CHECKER: &str = "Check PRUSIK_GUARDRAIL_URL and its key. guardrail.on_failure decides what a failure means.";
    let new = |rule, reason: String, remedy: &str| Ruling::new(Safeguard::Guardrail, rule, reason, remedy);
    Some(match judgement {
        Judgement::Safe => return None,
        Judgement::Failed { reason } if blocked => {
            new("fail_closed", format!("The checker failed, so the message was blocked: {reason}"), CHECKER).acting()
        }
        Judgement::Failed { reason } => {
            new("fail_open", format!("The checker failed, so the message passed unjudged: {reason}"), CHECKER).acting()
        }
        Judgement::Flagged { categories } => {
            let category = Some(categories.join(", ")).filter(|names| !names.is_empty());
            let flagged = format!("The checker flagged the message as {}", category.as_deref().unwrap_or("unsafe"));
            let ruling = if blocked {
                let remedy = "To let such messages through, list only the categories to block in guardrail.categories, \
                              or reword guardrail.policy.";
                new("flagged", format!("{flagged}, so the model never saw it."), remedy).acting()
            } else {
                let remedy = "To block such messages, add the category to guardrail.categories.";
                new("category_not_blocked", format!("{flagged}, which this workspace lets through."), remedy)
            };
            Ruling { category, ..ruling }
        }
    })
}

fn violated(violation: &Violation) -> Ruling {
    let remedy = match violation.rule {
        Rule::Link => "If the link is right, add it to agent.links or have a tool return it, exactly as written.",
        Rule::Media => "Replies cannot embed images or files. Add a page that shows it to agent.links.",
        Rule::Amount => "If the sum is right, state it in the workspace or have a tool return it.",
        Rule::Detail => "If it is right, state it in the workspace or have a tool return it.",
        Rule::Format => "Check that the server parses this model's tool calls (docs/models.md), or try another model.",
        Rule::Empty => "Read what the model was given with `prusik replay --prompt`. If it recurs, try another model.",
    };
    Ruling::new(Safeguard::ReplyChecks, &violation.rule.to_string(), &violation.reason, remedy)
        .on(&violation.text)
        .acting()
}

fn withheld(tool: &str, url: &str) -> Ruling {
    let reason = format!("{tool} repeated {url} after the visitor or the model, so it stays forbidden.");
    Ruling::new(Safeguard::AllowedUrls, "laundered", reason, "If the link is yours, add it to agent.links.")
        .on(url)
        .acting()
}

fn refused(tool: &str, result: &ToolResult) -> Option<Ruling> {
    let key = result.error_key.as_deref()?;
    if let Some(reason) = result.command_block() {
        let remedy = if result.key() == Some(ErrorKey::CommandBlocked) {
            "No approval or setting lifts a block. Name the files or the subfolder to delete."
        } else {
            "The command must be written so that it can be judged. docs/limits.md gives the limits."
        };
        return Some(Ruling::new(Safeguard::CommandBlock, key, reason, remedy).acting());
    }
    let (safeguard, remedy) = match result.key() {
        // The verdicts, which come just before, explain it.
        Some(ErrorKey::RuleRefused) => return None,
        Some(ErrorKey::OverLimit) => {
            (Safeguard::Approval, format!("To permit it, change approval.limits in tools/{tool}.yml."))
        }
        Some(ErrorKey::BadLink) => {
            (Safeguard::Approval, "A card shows only allowed links. Add yours to agent.links.".into())
        }
        Some(ErrorKey::TooManyPending) => (
            Safeguard::Approval,
            "Settle the earlier requests with `prusik approvals`, or wait for a slow call's result.".into(),
        ),
        Some(ErrorKey::NotSignedIn) => {
            (Safeguard::Identity, "The visitor must sign in. Messengers need auth.sign_in_url.".into())
        }
        Some(ErrorKey::InvalidArguments) => {
            (Safeguard::Tools, format!("Describe the parameters better in tools/{tool}.yml."))
        }
        Some(ErrorKey::UnknownTool) => {
            (Safeguard::Tools, "Add the tool to agent.tools, or take it out of the instructions.".into())
        }
        Some(ErrorKey::OutcomeUnknown) => (Safeguard::Tools, SETTLE.into()),
        Some(ErrorKey::Cancelled) => {
            (Safeguard::Handoff, "Nothing: the agent starts no call once it has stopped answering.".into())
        }
        _ => (Safeguard::Tools, "Read what the model was given with `prusik replay --prompt`.".into()),
    };
    let reason = format!("{tool} was not called. {}", result.message.as_deref().unwrap_or(key));
    Some(Ruling::new(safeguard, key, reason, remedy).acting())
}

fn finished(tool: &str, answer: &ToolAnswer) -> Option<Ruling> {
    let cause = answer.detail.as_ref().or(answer.result.message.as_ref()).map_or("no cause was given", |cause| cause);
    let cause = match (&answer.request, answer.status) {
        (Some(request), Some(status)) => format!("{request} answered {status}: {cause}"),
        (Some(request), None) => format!("{request}: {cause}"),
        (None, _) => cause.to_owned(),
    };
    if answer.unknown {
        let reason = format!("It is not known whether {tool} ran, so it is not repeated: {cause}");
        let remedy = match tool {
            TERMINAL => "Have the agent look at the visitor's files, then settle it with `prusik writes settle`.",
            _ => SETTLE,
        };
        return Some(Ruling::new(Safeguard::Tools, "outcome_unknown", reason, remedy).acting());
    }
    let remedy = match tool {
        TERMINAL => "Read its output with `prusik chat show`. `prusik doctor` tries the sandbox.".into(),
        _ if answer.status == Some(404) => format!(
            "If it should have been found, check the path in tools/{tool}.yml and the base URL, which may be a secret."
        ),
        _ => format!("Check the backend, and the request in tools/{tool}.yml. `prusik tools` shows how often."),
    };
    (answer.result.result == ResultKind::Error)
        .then(|| Ruling::new(Safeguard::Tools, &outcome(&answer.result), format!("{tool} failed: {cause}"), remedy))
}

/// Who the visitor is, and what they or staff agreed to.
fn of_consent(event: &Event) -> Option<Ruling> {
    use Safeguard::{Approval, Identity};
    Some(match event {
        Event::ApprovalRequested(approval) if approval.call.tool == TERMINAL => {
            let why = approval.card.fields.first().map_or("", |field| &field.value);
            let remedy = "terminal.approvals in the manifest says which commands get a card.";
            // Not a label: that would make a command that the visitor denied look blocked.
            Ruling::new(
                Approval,
                "needs_approval",
                format!("The command was held for the visitor's approval. {why}"),
                remedy,
            )
            .on(approval.call.command().unwrap_or_default())
        }
        Event::ApprovalRequested(approval) => {
            let (tool, by) = (&approval.call.tool, name_of(&approval.by));
            let remedy = format!("`approval` in tools/{tool}.yml says who approves, and for how long a request holds.");
            let ruling =
                Ruling::new(Approval, "needs_approval", format!("{tool} is a write, held for {by} approval."), remedy);
            ruling.on(&approval.call.arguments.to_string()).acting()
        }
        Event::ApprovalSettled { settlement, by, .. } => {
            let remedy = match settlement {
                Settlement::Approved => "Nothing: it runs with exactly the arguments on its card.",
                Settlement::Denied | Settlement::Voided => "Nothing ran. The visitor can ask again.",
                Settlement::Expired => "Nothing ran. approval.expires_in in the tool's file says how long it held.",
            };
            let fate = name_of(settlement);
            let ruling = Ruling::new(Approval, &fate, format!("The request was marked {fate} by {by}."), remedy);
            Ruling { acted: matches!(settlement, Settlement::Expired | Settlement::Voided), ..ruling }
        }
        Event::ConfirmRefused { reason, .. } => {
            let remedy = "A request works once, until it expires, for whoever made it. The visitor can ask again.";
            Ruling::new(Approval, "confirm_refused", format!("A confirm ran nothing: {reason}."), remedy).acting()
        }
        Event::TokenRejected { reason } => {
            let remedy = "Compare the token's key, algorithm, aud and exp with `auth` in the manifest.";
            Ruling::new(Identity, "token_rejected", format!("The visitor stays anonymous: {reason}"), remedy).acting()
        }
        Event::SignInCodeWrong => {
            let remedy = "The visitor must type the code that your site showed, or ask for a new link.";
            Ruling::new(Identity, "wrong_code", "The sign-in code was wrong or had expired.", remedy).acting()
        }
        _ => return None,
    })
}

fn of_turn(event: &Event) -> Option<Ruling> {
    use Safeguard::{Engine, Fallback, Handoff};
    const RELEASE: &str = "Answer in the inbox, or give it back to the agent with `prusik release`.";
    Some(match event {
        Event::ModelFailed { reason, .. } => {
            let remedy = "Check the provider and the PRUSIK_MODEL settings with `prusik doctor`.";
            Ruling::new(Fallback, "model_failed", format!("The model gave no answer: {reason}"), remedy)
        }
        Event::TurnEnded { ending: Ending::Fallback { reason } } => {
            let remedy = "Mend the cause, which comes just before. agent.messages.fallback rewords the line.";
            Ruling::new(Fallback, "fallback", format!("The visitor got a fixed line: {reason}."), remedy).acting()
        }
        Event::TurnEnded { ending: Ending::Interrupted } => {
            Ruling::new(Handoff, "interrupted", "The turn ended with no reply, on a handoff or on closing.", RELEASE)
        }
        Event::DraftPassed { parts, stripped: true, .. } => {
            let reason = "The third draft failed too, so it was sent without its bad links, media and details.";
            let remedy = "Mend what the drafts failed on, which comes just before.";
            Ruling::new(Safeguard::ReplyChecks, "stripped", reason, remedy).on(&parts.join("\n\n")).acting()
        }
        Event::Discarded { reason, .. } => {
            let (safeguard, remedy) = match reason {
                DiscardReason::Overtaken => (Engine, "Nothing: the next turn answers both. See PRUSIK_BURST_MS."),
                DiscardReason::Takeover => (Handoff, RELEASE),
                DiscardReason::Closed => (Engine, "Nothing: the visitor's next message opens a new conversation."),
                DiscardReason::CutOff => {
                    (Engine, "Raise PRUSIK_MODEL_MAX_TOKENS, which reasoning uses up too, or ask for shorter replies.")
                }
                DiscardReason::OptedOut => (Safeguard::Delivery, "Nothing, unless they opt in again."),
                DiscardReason::Silence => {
                    (Engine, "The agent may, in a follow-up or after a prompt. To leave it no choice, send a text.")
                }
                DiscardReason::Replied => (Engine, "Nothing: it was meant only for someone who stayed quiet."),
                DiscardReason::Lapsed => (Safeguard::Delivery, "Nothing: so late, it would have been out of place."),
                DiscardReason::Rejected
                | DiscardReason::Settled
                | DiscardReason::Undelivered
                | DiscardReason::Needless => return None,
            };
            let ruling = Ruling::new(
                safeguard,
                &name_of(reason),
                format!("A reply was dropped: {}.", discarded(*reason)),
                remedy,
            );
            Ruling { acted: matches!(reason, DiscardReason::Takeover | DiscardReason::OptedOut), ..ruling }
        }
        Event::HandoffRequested { trigger } => {
            let remedy = match trigger {
                Trigger::VisitorAsked | Trigger::OwnerRemoved { .. } => RELEASE.into(),
                Trigger::AfterTurns { .. } => format!("{RELEASE} agent.handoff.after_turns sets the count."),
                Trigger::Model { .. } => format!("{RELEASE} agent.handoff.when tells the model when to hand off."),
                Trigger::Rule { tool, .. } => format!("{RELEASE} The rule is in tools/{tool}.yml."),
            };
            Ruling::new(Handoff, &name_of(trigger), format!("The agent stopped answering: {}.", cause(trigger)), remedy)
        }
        Event::Queued { line: Some(Line::MessageTooLong), .. } => {
            let reason = "The message was too long for the model to be shown.";
            Ruling::new(Engine, "message_too_long", reason, "The visitor can send it in pieces.").acting()
        }
        Event::PersonNeeded { need: Need::Loop } => {
            let remedy = "If it is a person, answer in the inbox or use `prusik release`. See PRUSIK_REPLIES_PER_HOUR.";
            Ruling::new(Engine, "loop", format!("It looks like a loop: {}.", needed(Need::Loop)), remedy).acting()
        }
        Event::NudgeDropped { nudge, reason } => {
            let (name, remedy) = (name_of(nudge), "agent.follow_up and agent.rating say when the engine writes first.");
            Ruling::new(Engine, &name, format!("No {} was sent: {reason}.", name.replace('_', "-")), remedy)
        }
        Event::Skipped { reason } => {
            Ruling::new(Engine, "skipped", format!("Skipped: {reason}"), "Nothing: such an item starts no turn.")
        }
        _ => return None,
    })
}

fn of_sending(event: &Event) -> Option<Ruling> {
    const AGAIN: &str = "Mend the cause, then write again with `prusik reply` or `prusik send`.";
    let new = |rule, reason: String, remedy: &str| Ruling::new(Safeguard::Delivery, rule, reason, remedy);
    Some(match event {
        Event::SendFailed { reason, .. } => new("send_failed", format!("It was not sent: {reason}"), AGAIN).acting(),
        Event::OutreachRefused { reason, .. } => new("refused", format!("It was not sent: {reason}"), AGAIN).acting(),
        Event::StatusSeen { progress: Progress::Failed, error, .. } => {
            let error = error.as_deref().unwrap_or("it gave no cause");
            new("not_delivered", format!("The channel took the message and could not deliver it: {error}"), AGAIN)
        }
        Event::WindowReopening { template, .. } => {
            let reason =
                format!("The 24-hour window has closed, so messages wait behind the template {}.", template.name);
            new("window_closed", reason, "Nothing: they leave when the visitor next writes.").acting()
        }
        Event::SendEnded { outcome: SendOutcome::Paused { reason }, .. }
        | Event::Bounced { outcome: SendOutcome::Paused { reason }, .. } => new(
            "paused",
            format!("The channel is paused: {reason}"),
            "Fix the token or the account. The message is kept.",
        ),
        Event::SendEnded { outcome: SendOutcome::Retry { reason, .. }, .. }
        | Event::Bounced { outcome: SendOutcome::Retry { reason, .. }, .. } => {
            new("retry", format!("The send was put off: {reason}"), "Nothing, unless it lasts: it is tried again.")
        }
        Event::SendEnded { outcome: SendOutcome::Unknown { reason }, .. } => {
            let remedy = "With no status or echo it is sent once more, so the visitor may see it twice.";
            new("unknown", format!("It is not known whether the message left: {reason}"), remedy)
        }
        _ => return None,
    })
}
