//! Each event in words. Every event is matched by name, so that a new one cannot be forgotten here.

use prusik_conversation::prompt::{Answer, Judgement};
use prusik_conversation::{
    Activity, Author, Body, Call, ConsentChange, Content, DiscardReason, Ending, Event, Extra, Inbound, Need, Nudge,
    Reading, ResultKind, SendId, SendOutcome, Standing, ToolResult, Trigger,
};

use crate::rules;
use crate::terminal::{clipped, count, duration, name_of, printable};

pub struct Description {
    pub line: String,
    /// What the line has no room for, as it was written.
    pub detail: Option<String>,
}

fn line(line: impl AsRef<str>) -> Description {
    Description { line: printable(line.as_ref()), detail: None }
}

fn detailed(head: impl AsRef<str>, detail: impl Into<String>) -> Description {
    Description { detail: Some(detail.into()).filter(|detail| !detail.is_empty()), ..line(head) }
}

/// A short text stands in the line, and any other below it.
fn saying(head: impl AsRef<str>, text: &str) -> Description {
    let (head, short) = (head.as_ref(), clipped(text));
    let whole = short == text;
    detailed(if text.is_empty() { head.into() } else { format!("{head}: {short}") }, if whole { "" } else { text })
}

pub fn describe(event: &Event) -> Description {
    match event {
        Event::Opened(opening) => line(format!("opened on {} ({})", opening.endpoint.channel, name_of(&opening.env))),
        Event::Configured(settings) => line(format!(
            "settings: guardrail {}, bursts gather for {}, an unknown send waits {}, {} replies an hour",
            if settings.guardrail { "on" } else { "off" },
            duration(settings.burst_ms),
            duration(settings.resend_after_ms),
            if settings.replies_per_hour == 0 { "any number of".into() } else { settings.replies_per_hour.to_string() }
        )),
        Event::Informed(standing) => informed(standing),
        Event::Placed { account } => line(format!("it is on the account {account}")),
        Event::HeardElsewhere => line("the visitor wrote to another account"),
        Event::Recalled { facts } => detailed(
            format!("recalled {}", count(facts.len() as u64, "fact")),
            Vec::from_iter(facts.iter().map(|fact| fact.text.as_str())).join("\n"),
        ),
        Event::Remembered(fact) => saying("the agent remembers", &fact.text),
        Event::Forgot(fact) => saying("the agent forgets", &fact.text),
        Event::NudgePlanned { nudge, .. } => line(format!("{} is planned, if the visitor stays quiet", nudged(*nudge))),
        Event::NudgeDropped { nudge, reason } => line(format!("{} is dropped, because {reason}", nudged(*nudge))),
        Event::FollowedUp { text, .. } => detailed("the visitor went quiet, so the agent may follow up", text),
        Event::Rated { rating } => line(format!("the visitor rated the conversation {}", name_of(rating))),
        Event::ChoicesOffered { message, draft, .. } => {
            saying(format!("model offered options as draft {message}"), draft)
        }
        Event::Attached { extra: Extra::Note { text }, .. } => saying("the business's note for the agent", text),
        Event::Attached { message, extra: Extra::Link(link) } => {
            line(format!("message {message} has a button to {}", link.url))
        }
        Event::Attached { message, extra: Extra::Choices(choices) } => line(format!(
            "message {message} has {} ({})",
            count(choices.options.len() as u64, "option"),
            name_of(&choices.form)
        )),
        Event::ConsentChanged { by, change, .. } => line(match change {
            ConsentChange::Stop => format!("opted out of all messages that the business starts, by {by}"),
            ConsentChange::StopMarketing => format!("opted out of marketing, by {by}"),
            ConsentChange::Start => format!("opted in again, by {by}"),
            ConsentChange::ResumeMarketing => format!("opted in to marketing again, by {by}"),
        }),
        Event::Closed { reason } => line(format!("closed ({})", name_of(reason))),
        Event::VisitorSaid { inbound, handled, muted, .. } => visitor_said(inbound, *handled, *muted),
        Event::VisitorActed { activity } => visitor_acted(activity),
        Event::Skipped { reason } => saying("skipped", reason),
        Event::AttachmentsRead { readings, .. } => attachments_read(readings),
        Event::LinksMarked { .. } => line("noted links from the visitor or the model, which no tool can now allow"),
        Event::QuestionJudged { text, judgement, blocked, .. } => saying(verdict(judgement, *blocked), text),
        Event::SignedIn(identity) => line(format!("signed in as {}", identity.subject)),
        Event::TokenRejected { reason } => saying("token rejected", reason),
        Event::SignedOut => line("signed out"),
        Event::SignInLinkIssued { .. } => line("sign-in link issued"),
        Event::SignInCodeIssued { identity, .. } => line(format!("sign-in code issued for {}", identity.subject)),
        Event::SignInCodeWrong => line("wrong sign-in code"),
        Event::ModelTold { text, .. } => saying("engine to model", text),
        Event::Prompted { by, text, .. } => saying(format!("{by} prompted the agent"), text),
        Event::OutreachRefused { by, reason } => saying(format!("a message from {by} was refused"), reason),
        Event::TurnStarted { version } => line(format!("turn started under workspace {version}")),
        Event::ModelAsked { .. } => line("model asked"),
        Event::ModelAnswered { number, answer } => model_answered(*number, answer),
        Event::ModelFailed { reason, .. } => saying("model failed", reason),
        Event::AnswerPostponed { .. } => line("the model will be asked again for the answer that is owed"),
        Event::AnswerGivenUp => line("the model is not asked again; a person must answer"),
        Event::TurnEnded { ending: Ending::Fallback { reason } } => saying("turn ended in a fixed line", reason),
        Event::TurnEnded { ending } => line(format!("turn ended ({})", name_of(ending))),
        Event::CallProposed(call) => saying(format!("{} awaits its rules", call.tool), &call.arguments.to_string()),
        Event::RulesJudged { tool, verdicts, .. } => {
            let held = verdicts.iter().filter(|verdict| verdict.outcome().is_none()).count();
            let detail = verdicts.iter().map(rules::in_full).collect::<Vec<_>>().join("\n");
            detailed(format!("{tool} meets {held} of {}", count(verdicts.len() as u64, "rule")), detail)
        }
        Event::CallAccepted(Call { tool, arguments, given: Some(given), .. }) => {
            saying(format!("the engine reads {tool} as `{}` for the rules", given.name), &arguments.to_string())
        }
        Event::CallAccepted(call) => saying(format!("{} may run", call.tool), &call.arguments.to_string()),
        Event::CallRefused { tool, result, .. } if result.result == ResultKind::Pending => {
            line(format!("the model is told that {tool} is pending"))
        }
        Event::CallRefused { tool, result, .. } => saying(
            format!("{} not called ({})", clipped(tool), outcome(result)),
            result.message.as_deref().unwrap_or_default(),
        ),
        Event::CallStarted { call, attempt } => line(format!("call {call} started{}", again(*attempt))),
        Event::CallDeferred { tool, .. } => line(format!("{tool} answered 202, and its result is awaited")),
        Event::ResultPrompted { text, .. } => saying("the model is told a result that a prompt led to", text),
        Event::CallFinished { tool, answer, .. } => {
            let status = answer.status.map(|status| format!(", HTTP {status}")).unwrap_or_default();
            let detail = answer
                .request
                .iter()
                .chain(&answer.detail)
                .fold(answer.result.to_json(), |json, detail| format!("{json}\n{detail}"));
            detailed(format!("{tool} answered ({}{status})", outcome(&answer.result)), detail)
        }
        Event::WriteRepeated { write } => {
            line(format!("the write {write}, which ended in an error, was asked for again"))
        }
        Event::WriteDoubted { tool, .. } => {
            line(format!("{tool} was asked for again after an error, so it is held until staff settle whether it ran"))
        }
        Event::WriteSettled { tool, result: Some(result), .. } => {
            detailed(format!("{tool} answered late ({}), which settles it", outcome(result)), result.to_json())
        }
        Event::WriteSettled { tool, ran, by, .. } => {
            line(format!("{by} settled that {tool} {}", if *ran { "ran" } else { "did not run" }))
        }
        Event::UrlsAllowed { tool, urls, .. } => saying(format!("links allowed by {tool}"), &urls.join("\n")),
        Event::UrlsForgotten { before } => {
            line(format!("links that tools allowed before event {before} are forgotten"))
        }
        Event::UrlsWithheld { tool, urls, .. } => saying(format!("links from {tool} withheld"), &urls.join("\n")),
        Event::Vouched { source, urls, exact, .. } => saying(
            format!("replies may repeat the links, codes and sums of {source}"),
            &[&urls[..], exact].concat().join("\n"),
        ),
        Event::AmountsAllowed { amounts } => line(format!("a result backs {}", count(amounts.len() as u64, "amount"))),
        Event::ApprovalRequested(approval) => detailed(
            format!("{} awaits approval by {} ({})", approval.call.tool, name_of(&approval.by), approval.id),
            approval.call.arguments.to_string(),
        ),
        Event::ApprovalSettled { approval, settlement, by } => {
            line(format!("{} by {by}: {approval}", name_of(settlement)))
        }
        Event::ConfirmRefused { reason, .. } => saying("confirm refused", reason),
        Event::DraftPassed { message, stripped: false, .. } => line(format!("draft {message} passed the reply checks")),
        Event::DraftPassed { message, parts, .. } => {
            saying(format!("draft {message} passed once stripped"), &parts.join("\n\n"))
        }
        Event::DraftRejected { message, violations, .. } => {
            let found = violations.iter().map(|violation| format!("{}: {}", violation.rule, violation.text));
            saying(format!("draft {message} failed the reply checks"), &found.collect::<Vec<_>>().join("\n"))
        }
        Event::Discarded { message, reason } => line(format!("message {message} discarded: {}", discarded(*reason))),
        Event::Queued { message, author, body, .. } => {
            saying(format!("message {message} from {}", writer(author)), &text_of(body))
        }
        Event::WindowReopening { template, .. } => {
            line(format!("the window is closed, so the template {} goes first", template.name))
        }
        Event::Claimed { id, .. } => line(format!("{} claimed for sending", part(id))),
        Event::SendEnded { id, outcome } => send_ended(id, outcome),
        Event::Bounced { id, outcome, .. } => send_ended(id, outcome),
        Event::ResendPostponed { .. } => line("resend put off after a restart, so that queued statuses come first"),
        Event::SendFailed { message, reason, .. } => saying(format!("message {message} given up"), reason),
        Event::StatusSeen { message, progress, error, .. } => saying(
            format!("the channel reports message {message} {}", name_of(progress)),
            error.as_deref().unwrap_or_default(),
        ),
        Event::StatusHeld(_) => line("a status waits for the send under way"),
        Event::EchoHeld(_) => line("an echo waits for the send under way"),
        Event::Restored { dropped: true, .. } => line("restored or repaired; what was unfinished is not repeated"),
        Event::Restored { .. } => line("restored or repaired"),
        Event::HeldReleased => line("waiting statuses and echoes are taken up"),
        Event::HandoffRequested { trigger } => saying("handed off", &cause(trigger)),
        Event::TakenOver { by } => line(format!("taken over by {by}")),
        Event::Assigned { by, to } => line(format!("handed to {to} by {by}")),
        Event::SendRetried { message, by } => line(format!("message {message} tried again by {by}")),
        Event::Left => line("the visitor started over"),
        Event::Released { by } => line(format!("released to the agent by {by}")),
        Event::StaffSaidElsewhere { echo, .. } => saying("staff, from the channel's app", &echo.text),
        Event::StaffNoted { by, text } => saying(format!("note by {by}"), text),
        Event::PersonNeeded { need } => line(format!("needs a person: {}", needed(*need))),
        Event::Dismissed { by } => line(format!("dismissed by {by}")),
    }
}

fn nudged(nudge: Nudge) -> &'static str {
    match nudge {
        Nudge::FollowUp => "a follow-up",
        Nudge::Rating => "a request for a rating",
    }
}

fn informed(Standing { consent, writes, .. }: &Standing) -> Description {
    let consent = consent.opt_out().map_or("not opted out".into(), |what| format!("opted out ({})", name_of(&what)));
    line(format!("the contact has {consent}, and has {} held", count(writes.len() as u64, "write")))
}

pub fn needed(need: Need) -> &'static str {
    match need {
        Need::UnknownWrite => "a write may or may not have run",
        Need::Requested => "a person was asked for",
        Need::Unanswered => "a message has no answer",
        Need::FailedSend => "a message was not sent",
        Need::LostHistory => "an earlier conversation is damaged",
        Need::Apology => "the visitor got an apology in place of an answer",
        Need::Loop => "the same message keeps coming, or too many do, so the agent stays quiet",
        Need::Paused => "a message waits for the channel to be fixed",
        Need::Delayed => "nothing has reached the visitor after ten minutes of work",
    }
}

fn visitor_said(inbound: &Inbound, handled: bool, muted: bool) -> Description {
    let mut notes: Vec<String> = inbound.attachments.iter().map(|file| name_of(&file.kind)).collect();
    notes.extend(inbound.choice.iter().map(|_| "button".into()));
    notes.extend(handled.then(|| "not shown to the model".into()));
    notes.extend(muted.then(|| "part of a loop".into()));
    saying(if notes.is_empty() { "visitor".into() } else { format!("visitor ({})", notes.join(", ")) }, &inbound.text)
}

fn visitor_acted(activity: &Activity) -> Description {
    match activity {
        Activity::Reacted { emoji: Some(emoji), .. } => saying("visitor reacted", emoji),
        Activity::Reacted { emoji: None, .. } => line("visitor removed a reaction"),
        Activity::Edited { text, .. } => saying("visitor edited a message", text),
        Activity::Unsent { .. } => line("visitor unsent a message"),
        Activity::Moved { .. } => line("visitor's number or id changed"),
        Activity::Other { what } => saying("visitor activity", what),
    }
}

fn attachments_read(readings: &[Reading]) -> Description {
    let contents: Vec<String> = readings.iter().map(|reading| content(&reading.content)).collect();
    saying("attachments read", &contents.join("\n"))
}

pub fn content(content: &Content) -> String {
    match content {
        Content::Image => "shown to the model as an image".into(),
        Content::Text { text } => text.clone(),
        Content::Unreadable { reason } => format!("unreadable: {reason}"),
    }
}

pub fn verdict(judgement: &Judgement, blocked: bool) -> String {
    let why = match judgement {
        Judgement::Safe => "safe".into(),
        Judgement::Flagged { categories } => format!("flagged {}", categories.join(", ")).trim_end().into(),
        Judgement::Failed { reason } => format!("checker failed: {reason}"),
    };
    format!("guardrail {} ({why})", if blocked { "blocked" } else { "passed" })
}

fn model_answered(number: u32, answer: &Answer) -> Description {
    let cut = if answer.cut_off { " (cut off)" } else { "" };
    if answer.calls.is_empty() {
        return saying(format!("model wrote draft {number}{cut}"), &answer.text);
    }
    let names: Vec<&str> = answer.calls.iter().map(|call| call.name.as_str()).collect();
    let calls = answer.calls.iter().zip(u64::from(number)..);
    let calls = calls.map(|(call, number)| format!("call {number}: {} {}", call.name, call.arguments));
    let aside = Some(answer.text.clone()).filter(|text| !text.trim().is_empty());
    let detail: Vec<String> = aside.into_iter().chain(calls).collect();
    detailed(format!("model called {}{cut}", clipped(&names.join(", "))), detail.join("\n"))
}

fn send_ended(id: &SendId, outcome: &SendOutcome) -> Description {
    let (how, reason) = match outcome {
        SendOutcome::Sent { .. } => ("sent", ""),
        SendOutcome::Retry { reason, .. } => ("will be tried again", &**reason),
        SendOutcome::Paused { reason } => ("waits for a paused channel", &**reason),
        SendOutcome::WindowClosed { reason } => ("met a closed window", &**reason),
        SendOutcome::Failed { reason } => ("failed", &**reason),
        SendOutcome::Unknown { reason } => ("may or may not have left", &**reason),
    };
    saying(format!("{} {how}", part(id)), reason)
}

fn part(id: &SendId) -> String {
    let part = if id.part > 0 { format!(", part {}", u64::from(id.part) + 1) } else { String::new() };
    format!("message {}{part}{}", id.message, again(id.attempt))
}

fn again(attempt: u32) -> String {
    if attempt > 0 { format!(" (try {})", u64::from(attempt) + 1) } else { String::new() }
}

/// `ok`, `pending`, or an error's key.
pub fn outcome(result: &ToolResult) -> String {
    result.error_key.clone().unwrap_or_else(|| name_of(&result.result))
}

pub fn writer(author: &Author) -> String {
    match author {
        Author::Staff { name } => format!("staff ({name})"),
        Author::Agent | Author::Engine | Author::Business => name_of(author),
    }
}

pub fn text_of(body: &Body) -> String {
    match body {
        Body::Markdown { text } => text.clone(),
        Body::Card(card) => card.text(),
        Body::File(file) => format!("File {}", file.name),
        Body::Template(template) => match (&template.shown, Vec::from_iter(template.texts()).join(", ")) {
            (Some(shown), _) => shown.clone(),
            (None, values) if values.is_empty() => format!("Template {}", template.name),
            (None, values) => format!("Template {}: {values}", template.name),
        },
    }
}

pub fn cause(trigger: &Trigger) -> String {
    match trigger {
        Trigger::VisitorAsked => "the visitor asked for a person".into(),
        Trigger::AfterTurns { turns } => format!("the visitor had sent {}", count(u64::from(*turns), "message")),
        Trigger::Model { reason } => format!("the model asked for a person ({reason})"),
        Trigger::Rule { tool, rule } => format!("a call of {tool} broke the rule {rule}"),
        Trigger::OwnerRemoved { owner } => format!("the account of {owner} was removed"),
    }
}

pub fn discarded(reason: DiscardReason) -> &'static str {
    match reason {
        DiscardReason::Overtaken => "the visitor wrote again first",
        DiscardReason::Takeover => "the conversation went to a person",
        DiscardReason::Closed => "the conversation closed",
        DiscardReason::CutOff => "the model's token limit cut it off",
        DiscardReason::Rejected => "it failed the reply checks",
        DiscardReason::Settled => "its request was settled first",
        DiscardReason::OptedOut => "the person opted out",
        DiscardReason::Silence => "the model chose to send nothing",
        DiscardReason::Undelivered => "an earlier part could not be delivered",
        DiscardReason::Replied => "the person wrote first",
        DiscardReason::Lapsed => "it could not leave in time, and nobody waits for it",
        DiscardReason::Needless => "nothing waits for the window any more",
    }
}
