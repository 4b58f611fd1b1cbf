//! One walk through a recording, which gathers everything that could be a finding.

use std::collections::{BTreeMap, BTreeSet};

use prusik_checks::find_urls;
use prusik_conversation::{Conversation, Event, Handoff, Input, Record, ResultKind};
use prusik_describe::events::text_of;
use prusik_describe::moments::{Moment, moments};
use prusik_describe::ruling::{Ruling, rulings};
use prusik_describe::terminal::name_of;
use prusik_describe::text::{Needle, words};

use crate::{Replay, Safeguard};

/// Which queries bring a finding up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Any,
    /// Something that went as it should: a query must give its time or its exchange.
    Asked,
    /// Only text that it holds itself.
    Named,
}

pub(super) struct Candidate<'a> {
    pub moment: Moment<'a>,
    pub ruling: Ruling,
    pub reach: Reach,
    pub exchange: u32,
    pub ids: Vec<String>,
    /// It has not ended, so it also explains any later time.
    pub lasts: bool,
}

struct Walk<'a> {
    replay: &'a Replay,
    state: Conversation,
    found: Vec<Candidate<'a>>,
    exchange: u32,
    answered: bool,
    /// The text of each draft and message, and the arguments of each call, by number.
    texts: BTreeMap<u32, String>,
    /// The approval that each call waited for.
    approvals: BTreeMap<u32, &'a str>,
    /// Sends that were put off, each of which is reported once.
    put_off: BTreeSet<(u32, String)>,
    last_asked: u64,
}

/// Also gives the exchanges that mention `needle`, and the last state.
pub(super) fn candidates<'a>(
    replay: &'a Replay,
    records: &'a [Record],
    needle: Option<&Needle>,
) -> (Vec<Candidate<'a>>, BTreeSet<u32>, Conversation) {
    let (found, exchange, answered, texts, approvals, put_off, last_asked) = Default::default();
    let state = replay.start.clone();
    let mut walk = Walk { replay, state, found, exchange, answered, texts, approvals, put_off, last_asked };
    let mut mentioned = BTreeSet::new();
    for moment in moments(records) {
        walk.take(moment);
        let mut texts = words(moment.event).into_iter().chain(moment.record.trace.as_deref());
        if needle.is_some_and(|needle| texts.any(|text| needle.is_in(text))) {
            mentioned.insert(walk.exchange);
        }
    }
    moments(records).last().into_iter().for_each(|last| walk.still_waiting(last));
    (walk.found, mentioned, walk.state)
}

impl<'a> Walk<'a> {
    fn take(&mut self, moment: Moment<'a>) {
        self.remember(moment);
        let number = number_of(moment.event);
        for mut ruling in rulings(moment.event) {
            let repeats = matches!(moment.event, Event::SendEnded { .. } | Event::Bounced { .. });
            if repeats && number.is_some_and(|number| !self.put_off.insert((number, ruling.rule.clone()))) {
                continue;
            }
            ruling.text = ruling.text.or_else(|| self.texts.get(&number?).cloned());
            let routine = ruling.is_routine();
            self.add(moment, ruling, if routine { Reach::Asked } else { Reach::Any });
        }
        self.of_routine(moment);
        self.of_silence(moment);
        self.state.apply(moment.record.at, moment.event);
    }

    fn remember(&mut self, moment: Moment<'a>) {
        match moment.event {
            Event::VisitorSaid { handled, .. } => {
                self.exchange += u32::from(!handled && std::mem::take(&mut self.answered))
            }
            Event::Claimed { .. } | Event::SendFailed { .. } | Event::StaffSaidElsewhere { .. } => self.answered = true,
            Event::ModelAsked { .. } => self.last_asked = moment.seq,
            Event::ModelAnswered { number, answer } => {
                self.texts.insert(*number, answer.text.clone());
                self.texts.extend((*number..=u32::MAX).zip(answer.calls.iter().map(|call| call.arguments.clone())));
            }
            Event::CallAccepted(call) if call.given.is_some() => {
                drop(self.texts.insert(call.number, call.arguments.to_string()))
            }
            Event::ChoicesOffered { message, draft, .. } => drop(self.texts.insert(*message, draft.clone())),
            Event::DraftPassed { message, parts, stripped: true } => {
                drop(self.texts.insert(*message, parts.join("\n\n")))
            }
            Event::Queued { message, body, .. } => drop(self.texts.insert(*message, text_of(body))),
            Event::ApprovalRequested(approval) => drop(self.approvals.insert(approval.call.number, &approval.id)),
            _ => {}
        }
    }

    fn add(&mut self, moment: Moment<'a>, ruling: Ruling, reach: Reach) {
        let mut ids = Vec::new();
        if let Event::ApprovalSettled { approval, .. } = moment.event {
            ids.push(approval.clone());
        }
        if let (Event::ConfirmRefused { .. }, Input::Message(inbound)) = (moment.event, &moment.record.input) {
            ids.extend(
                inbound.choice.as_deref().and_then(|choice| choice.split_once(':')).map(|(_, id)| id.to_owned()),
            );
        }
        if let Some(number) = number_of(moment.event) {
            ids.push(self.state.id.call_id(number));
            ids.extend(self.approvals.get(&number).map(|id| id.to_string()));
        }
        self.found.push(Candidate { moment, ruling, reach, exchange: self.exchange, ids, lasts: false });
    }

    /// Why something was let through.
    fn of_routine(&mut self, moment: Moment<'a>) {
        let text = number_of(moment.event).and_then(|number| self.texts.get(&number)).cloned().unwrap_or_default();
        match moment.event {
            Event::DraftPassed { stripped, .. } => {
                if !stripped {
                    let reason =
                        "The reply passed. The checks judge links, media, details and amounts, not whether it is true.";
                    let remedy = format!(
                        "See what the model was given with `prusik replay {} --prompt --at {}`, then mend the \
                         instructions, knowledge or tool that misled it.",
                        self.state.id, self.last_asked
                    );
                    self.add(
                        moment,
                        Ruling::new(Safeguard::ReplyChecks, "passed", reason, remedy).on(&text),
                        Reach::Asked,
                    );
                }
                let (used, workspace) = (find_urls(&text), self.replay.workspace_of(moment.record));
                for allowed in
                    self.state.allowed_urls(workspace).into_iter().filter(|allowed| used.contains(&allowed.url))
                {
                    let reason = format!("The reply could hold this link. Its origin: {}.", allowed.origin);
                    let remedy = "To forbid it, take it out of the workspace, or narrow the tool's respond.links.";
                    self.add(
                        moment,
                        Ruling::new(Safeguard::AllowedUrls, "allowed", reason, remedy).on(&allowed.url),
                        Reach::Asked,
                    );
                }
            }
            Event::RulesJudged { tool, verdicts, .. } => {
                for verdict in verdicts.iter().filter(|verdict| verdict.outcome().is_none()) {
                    self.add(moment, prusik_describe::rules::ruling(tool, verdict), Reach::Asked);
                }
            }
            Event::UrlsAllowed { tool, urls, .. } => {
                for url in urls {
                    let reason = format!("{tool} returned this link, which allows it in this conversation.");
                    let remedy = "If the result holds other people's text, narrow the tool's respond.links.";
                    self.add(
                        moment,
                        Ruling::new(Safeguard::AllowedUrls, "from_tool", reason, remedy).on(url),
                        Reach::Named,
                    );
                }
            }
            Event::CallFinished { tool, answer, .. } if answer.result.result == ResultKind::Ok => {
                let remedy = format!("`prusik chat show {}` gives its result.", self.state.id);
                self.add(
                    moment,
                    Ruling::new(Safeguard::Tools, "ran", format!("{tool} ran."), remedy).on(&text),
                    Reach::Asked,
                );
            }
            _ => {}
        }
    }

    /// Why the agent did not reply, where no event says so.
    fn of_silence(&mut self, moment: Moment<'a>) {
        let (id, handoff) = (&self.state.id, self.state.handoff());
        let ruling = match moment.event {
            Event::VisitorSaid { inbound, handled: false, .. } if handoff != Handoff::Agent => {
                let who =
                    if handoff == Handoff::Human { "had the conversation" } else { "was awaited and had not come" };
                let remedy = format!("Answer in the inbox, or give it back to the agent with `prusik release {id}`.");
                let reason = format!("The agent did not reply, because a person {who}.");
                Ruling::new(Safeguard::Handoff, &name_of(&handoff), reason, remedy).on(&inbound.text)
            }
            Event::VisitorSaid { inbound, muted: true, .. } => {
                let remedy = format!("If it is a person, answer in the inbox or use `prusik release {id}`.");
                let reason = "The agent did not reply, because the message looked like part of a loop.";
                Ruling::new(Safeguard::Engine, "muted", reason, remedy).on(&inbound.text)
            }
            Event::Closed { .. } if self.state.presence().typing => {
                let reason = "The conversation closed before the agent had replied.";
                Ruling::new(Safeguard::Engine, "closed", reason, "Nothing: the visitor's next message opens a new one.")
            }
            _ => return,
        };
        self.add(moment, ruling, Reach::Any);
    }

    fn still_waiting(&mut self, last: Moment<'a>) {
        let Some(doing) = self.state.snapshot(self.replay.workspace_of(last.record)).doing else { return };
        let remedy = "If this is more than a minute old, see with `prusik doctor` whether every service is up.";
        let ruling = Ruling::new(
            Safeguard::Engine,
            "unfinished",
            format!("The recording ends with the engine {doing}."),
            remedy,
        );
        self.found.push(Candidate {
            moment: last,
            ruling,
            reach: Reach::Any,
            exchange: self.exchange,
            ids: Vec::new(),
            lasts: true,
        });
    }
}

/// The call, draft or outgoing message that an event is about.
fn number_of(event: &Event) -> Option<u32> {
    match event {
        Event::CallRefused { call, .. }
        | Event::RulesJudged { call, .. }
        | Event::CallFinished { call, .. }
        | Event::UrlsAllowed { call, .. }
        | Event::UrlsWithheld { call, .. } => Some(*call),
        Event::ApprovalRequested(approval) => Some(approval.call.number),
        Event::DraftPassed { message, .. }
        | Event::Discarded { message, .. }
        | Event::SendFailed { message, .. }
        | Event::StatusSeen { message, .. } => Some(*message),
        Event::SendEnded { id, .. } | Event::Bounced { id, .. } => Some(id.message),
        _ => None,
    }
}
