//! From events to entries.

use std::collections::BTreeMap;

use prusik_conversation::{
    Activity, Author, Body, Call, ConversationId, DiscardReason, Event, FORGET, Handoff, Inbound, Need, OFFER_CHOICES,
    REMEMBER, ResultKind, SendOutcome, Settlement, ToolAnswer,
};
use prusik_describe::events::{describe, text_of};
use prusik_describe::moments::{Moment, Unsent};
use prusik_describe::ruling::label;
use prusik_upgrade::is_of_first_release;
use prusik_workspace::Line;
use serde_json::Value;

use super::delivery::{Delivery, DeliveryStatus, Parts};
use super::entry::{Entry, File, Gist, Item};

pub(crate) struct Builder {
    id: ConversationId,
    unsent: Unsent,
    pub(super) entries: Vec<Entry>,
    /// Places in `entries`: by the number of a message or call, by the channel's id, and by approval id.
    numbered: BTreeMap<u32, usize>,
    external: BTreeMap<String, usize>,
    cards: BTreeMap<String, (usize, Call)>,
    /// Approved calls that have rules. They get their entry after the verdict.
    approved: BTreeMap<u32, Call>,
    parts: BTreeMap<u32, Parts>,
    /// The arguments of the model's latest calls, as it wrote them.
    requested: BTreeMap<u32, String>,
    /// The model's latest words, which have no entry until their fate is known.
    draft: String,
}

impl Builder {
    pub fn new(id: ConversationId, unsent: Unsent) -> Self {
        let (entries, numbered, external, cards, approved, parts, requested, draft) = Default::default();
        Self { id, unsent, entries, numbered, external, cards, approved, parts, requested, draft }
    }

    /// Takes the next event, in which unsent text is hidden already.
    pub fn take(&mut self, moment: Moment<'_>) {
        self.of_visitor(moment);
        self.of_replies(moment);
        self.of_sending(moment);
        self.of_calls(moment);
        self.of_the_rest(moment);
    }

    /// How far each message got, with its place in `entries`.
    pub(super) fn deliveries(&self) -> impl Iterator<Item = (usize, &Parts)> {
        self.parts.iter().filter_map(|(number, parts)| Some((*self.numbered.get(number)?, parts)))
    }

    fn push(&mut self, Moment { seq, record, event }: Moment<'_>, item: Item) -> usize {
        self.entries.push(Entry { seq, at: record.at, safeguard: label(event), item });
        self.entries.len() - 1
    }

    fn push_numbered(&mut self, moment: Moment<'_>, number: u32, mut item: Item) -> usize {
        if let Item::Reply { message, .. } = &mut item {
            *message = number;
        }
        let place = self.push(moment, item);
        self.numbered.insert(number, place);
        place
    }

    fn notice(&mut self, moment: Moment<'_>) {
        self.push(moment, Item::Notice { text: describe(moment.event).line, gist: Gist::of(moment.event) });
    }

    fn item(&mut self, number: u32) -> Option<&mut Item> {
        Some(&mut self.entries.get_mut(*self.numbered.get(&number)?)?.item)
    }

    /// Gives an earlier entry the label of this event, if it has one.
    fn relabel(&mut self, place: Option<usize>, event: &Event) {
        if let Some((entry, label)) = place.and_then(|place| self.entries.get_mut(place)).zip(label(event)) {
            entry.safeguard = Some(label);
        }
    }

    fn of_visitor(&mut self, moment: Moment<'_>) {
        match moment.event {
            Event::VisitorSaid { message, inbound, .. } => {
                let place = self.push_numbered(moment, *message, self.said(inbound));
                self.external.extend(inbound.external_id.clone().map(|id| (id, place)));
            }
            Event::AttachmentsRead { message, readings } => {
                let Some(Item::Visitor { attachments, .. }) = self.item(*message) else { return };
                for (file, reading) in attachments.iter_mut().zip(readings) {
                    (file.media, file.content) = (reading.media.clone(), Some(reading.content.clone()));
                }
            }
            Event::VisitorActed { activity } => self.acted(moment, activity),
            Event::QuestionJudged { text, judgement, blocked, elapsed_ms, .. } => {
                let (text, judgement) = (text.clone(), judgement.clone());
                self.push(moment, Item::Verdict { text, judgement, blocked: *blocked, elapsed_ms: *elapsed_ms });
            }
            _ => {}
        }
    }

    fn said(&self, inbound: &Inbound) -> Item {
        let unsent = self.unsent.holds(inbound);
        let quoted = inbound.quoted.as_deref().and_then(|id| self.entries.get(*self.external.get(id)?));
        let files = inbound.attachments.iter();
        Item::Visitor {
            text: if unsent { String::new() } else { inbound.text.clone() },
            earlier: Vec::new(),
            unsent,
            context: inbound.context.clone(),
            quotes: quoted.filter(|_| inbound.chosen.is_none()).map(|entry| entry.seq),
            answers: inbound.chosen.as_ref().map(|chosen| chosen.question.clone()),
            attachments: files
                .map(|f| File { kind: f.kind, name: f.name.clone(), media: None, content: None })
                .collect(),
            reaction: None,
        }
    }

    fn acted(&mut self, moment: Moment<'_>, activity: &Activity) {
        let target = match activity {
            Activity::Reacted { target, .. } | Activity::Edited { target, .. } | Activity::Unsent { target } => target,
            Activity::Moved { .. } | Activity::Other { .. } => return self.notice(moment),
        };
        let entry = self.external.get(target.as_str()).and_then(|place| self.entries.get_mut(*place));
        match (activity, entry.map(|entry| &mut entry.item)) {
            (Activity::Reacted { emoji, .. }, Some(Item::Visitor { reaction, .. } | Item::Reply { reaction, .. })) => {
                reaction.clone_from(emoji);
            }
            (_, Some(Item::Visitor { unsent: true, .. })) => {}
            (Activity::Edited { text: new, .. }, Some(Item::Visitor { text, earlier, .. })) => {
                earlier.push(std::mem::replace(text, new.clone()));
            }
            _ => self.notice(moment),
        }
    }

    fn of_replies(&mut self, moment: Moment<'_>) {
        match moment.event {
            Event::ModelAnswered { answer, .. } if answer.calls.is_empty() => self.draft.clone_from(&answer.text),
            Event::ChoicesOffered { draft, .. } => self.draft.clone_from(draft),
            Event::Attached { message, extra: attached } => match self.item(*message) {
                Some(Item::Reply { extra, .. }) => *extra = Some(attached.clone().into()),
                _ => self.notice(moment),
            },
            Event::DraftRejected { message, text, violations } => {
                let (text, violations) = (text.clone(), violations.clone());
                self.push_numbered(moment, *message, Item::Draft { text, reason: DiscardReason::Rejected, violations });
            }
            Event::DraftPassed { message, parts, .. } => {
                let sent = sent(&self.draft, parts);
                self.push_numbered(moment, *message, reply(Author::Agent, sent.join("\n\n"), sent, None));
                self.parts.insert(*message, Parts::expecting(parts.len()));
            }
            Event::Discarded { message, reason } if self.numbered.contains_key(message) => {
                self.relabel(self.numbered.get(message).copied(), moment.event);
                self.withdraw(*message, *reason);
            }
            Event::Discarded { reason, .. } => {
                self.push(moment, Item::Draft { text: self.draft.clone(), reason: *reason, violations: Vec::new() });
            }
            Event::Queued { message, body: Body::Card(card), .. } => {
                self.numbered.extend(self.cards.get(card.approval.as_str()).map(|(place, _)| (*message, *place)));
                self.parts.insert(*message, Parts::default());
            }
            Event::Queued { message, author, body, line, parts, .. } => {
                let sent = match body {
                    // The first release's parts are worked out when they are read, and need not be what it sent.
                    Body::Markdown { text } if !is_of_first_release(moment.record) => sent(text, parts),
                    _ => Vec::new(),
                };
                self.push_numbered(moment, *message, reply(author.clone(), text_of(body), sent, *line));
                if let (Some(Item::Reply { file, .. }), Body::File(sent)) = (self.item(*message), body) {
                    *file = Some(sent.clone());
                }
            }
            Event::WindowReopening { message, template } => {
                self.push_numbered(
                    moment,
                    *message,
                    reply(Author::Engine, text_of(&Body::Template(template.clone())), Vec::new(), None),
                );
            }
            Event::StaffSaidElsewhere { message, echo } => {
                let author = Author::Staff { name: "the channel's app".into() };
                let (text, delivery) = (echo.text.clone(), Delivery { status: DeliveryStatus::Sent, reason: None });
                let place = self.push_numbered(
                    moment,
                    *message,
                    Item::Reply {
                        author,
                        parts: sent(&text, &[]),
                        text,
                        line: None,
                        delivery,
                        reaction: None,
                        message: 0,
                        file: None,
                        extra: None,
                    },
                );
                self.external.insert(echo.external_id.clone(), place);
            }
            _ => {}
        }
    }

    /// A reply of the agent's that was never tried becomes a draft again.
    fn withdraw(&mut self, message: u32, reason: DiscardReason) {
        let parts = self.parts.entry(message).or_default();
        parts.discard(reason);
        if parts.is_untouched()
            && let Some(item) = self.item(message)
            && let Item::Reply { author: Author::Agent, text, .. } = item
        {
            *item = Item::Draft { text: std::mem::take(text), reason, violations: Vec::new() };
        }
    }

    fn of_sending(&mut self, moment: Moment<'_>) {
        let (message, external_id) = match moment.event {
            Event::Claimed { id, .. } => return self.parts.entry(id.message).or_default().claimed(id.part),
            Event::SendEnded { id, outcome } => {
                self.parts.entry(id.message).or_default().ended(id.part, outcome);
                (
                    id.message,
                    if let SendOutcome::Sent { external_id } = outcome { external_id.as_deref() } else { None },
                )
            }
            Event::Bounced { id, outcome, requeued: true, .. } => {
                return self.parts.entry(id.message).or_default().bounced(id.part, outcome);
            }
            Event::SendFailed { message, part, reason } => {
                self.parts.entry(*message).or_default().given_up(*part, reason);
                (*message, None)
            }
            Event::StatusSeen { message, part, external_id, progress, error } => {
                self.parts.entry(*message).or_default().reached(*part, *progress, error.clone());
                (*message, Some(external_id.as_str()))
            }
            _ => return,
        };
        let place = self.numbered.get(&message).copied();
        self.external.extend(external_id.map(String::from).zip(place));
        self.relabel(place, moment.event);
    }

    fn of_calls(&mut self, moment: Moment<'_>) {
        match moment.event {
            Event::ModelAnswered { number, answer } => {
                self.requested =
                    (*number..=u32::MAX).zip(answer.calls.iter().map(|call| call.arguments.clone())).collect()
            }
            Event::CallAccepted(call) => {
                self.call(moment, call.number, &call.tool, call.arguments.clone());
                if let Some(Item::Tool { given, .. }) = self.item(call.number) {
                    *given = call.given.as_ref().map(|given| given.name.clone());
                }
            }
            Event::RulesJudged { tool, verdicts, .. } => {
                self.push(moment, Item::Rules { tool: tool.clone(), verdicts: verdicts.clone() });
            }
            Event::CallStarted { call, .. } => {
                if let Some(approved) = self.approved.remove(call) {
                    self.call(moment, *call, &approved.tool, approved.arguments);
                }
            }
            // Its card stands for it.
            Event::CallRefused { result, .. } if result.result == ResultKind::Pending => {}
            // The reply or the notice that it leads to stands for it.
            Event::CallRefused { call, tool, result, .. }
                if result.result == ResultKind::Ok
                    && !self.numbered.contains_key(call)
                    && [OFFER_CHOICES, REMEMBER, FORGET].contains(&&**tool) => {}
            Event::CallRefused { call, tool, result, .. } => {
                self.unstarted(moment, *call, tool);
                self.relabel(self.numbered.get(call).copied(), moment.event);
                if let Some(Item::Tool { refusal, .. }) = self.item(*call) {
                    *refusal = Some(result.clone());
                }
            }
            Event::CallFinished { call, tool, answer: given, .. } => {
                self.unstarted(moment, *call, tool);
                self.relabel(self.numbered.get(call).copied(), moment.event);
                if let Some(Item::Tool { answer, .. }) = self.item(*call) {
                    *answer = Some(Box::new(given.clone()));
                }
            }
            Event::CallDeferred { call, result, .. } => {
                if let Some(Item::Tool { answer, .. }) = self.item(*call) {
                    *answer = Some(Box::new(ToolAnswer { status: Some(202), ..result.clone().into() }));
                }
            }
            Event::WriteSettled { call, result: Some(result), .. } => {
                if let Some(Item::Tool { answer, .. }) = self.item(*call) {
                    *answer = Some(Box::new(result.clone().into()));
                }
            }
            Event::UrlsWithheld { call, .. } => self.relabel(self.numbered.get(call).copied(), moment.event),
            Event::ApprovalRequested(approval) => {
                let item = Item::Card {
                    tool: approval.call.tool.clone(),
                    arguments: approval.call.arguments.clone(),
                    by: approval.by,
                    expires_at: approval.expires_at,
                    card: Box::new(approval.card.clone()),
                    delivery: None,
                    settlement: None,
                    decided_by: None,
                    decided_at: None,
                };
                let place = self.push(moment, item);
                self.cards.insert(approval.id.clone(), (place, approval.call.clone()));
            }
            Event::ApprovalSettled { approval, settlement: fate, by } => {
                let Some((place, call)) = self.cards.get(approval.as_str()).cloned() else { return };
                self.relabel(Some(place), moment.event);
                if let Item::Card { settlement, decided_by, decided_at, .. } = &mut self.entries[place].item {
                    (*settlement, *decided_by, *decided_at) = (Some(*fate), Some(by.clone()), Some(moment.record.at));
                }
                match fate {
                    Settlement::Approved if call.ruled => drop(self.approved.insert(call.number, call)),
                    Settlement::Approved => self.call(moment, call.number, &call.tool, call.arguments),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Gives an entry to a call that ends before it has one.
    fn unstarted(&mut self, moment: Moment<'_>, number: u32, tool: &str) {
        if !self.numbered.contains_key(&number) {
            let written = self.requested.get(&number).map_or("", String::as_str);
            let approved = self.approved.remove(&number).map(|call| call.arguments);
            let arguments =
                approved.unwrap_or_else(|| serde_json::from_str(written).unwrap_or_else(|_| written.into()));
            self.call(moment, number, tool, arguments);
        }
    }

    fn call(&mut self, moment: Moment<'_>, number: u32, tool: &str, arguments: Value) {
        let item = Item::Tool {
            id: self.id.call_id(number),
            tool: tool.into(),
            arguments,
            refusal: None,
            answer: None,
            given: None,
        };
        self.push_numbered(moment, number, item);
    }

    fn of_the_rest(&mut self, moment: Moment<'_>) {
        let handoff = |state| Item::Handoff { state, text: describe(moment.event).line, gist: Gist::of(moment.event) };
        let item = match moment.event {
            Event::HandoffRequested { .. } => handoff(Handoff::Waiting),
            Event::TakenOver { .. } | Event::Assigned { .. } => handoff(Handoff::Human),
            Event::Released { .. } => handoff(Handoff::Agent),
            Event::StaffNoted { by, text } => Item::Note { by: by.clone(), text: text.clone() },
            Event::TurnEnded { .. } if label(moment.event).is_none() => return,
            // The entry that shows what went wrong says enough.
            Event::PersonNeeded { need: Need::FailedSend | Need::Apology | Need::Paused } => return,
            Event::ModelFailed { again: true, .. } => return,
            Event::TurnEnded { .. }
            | Event::ConsentChanged { .. }
            | Event::WriteSettled { .. }
            | Event::PersonNeeded { .. }
            | Event::Dismissed { .. }
            | Event::AnswerGivenUp
            | Event::Closed { .. }
            | Event::SignedIn(_)
            | Event::SignedOut
            | Event::TokenRejected { .. }
            | Event::SignInCodeWrong
            | Event::ConfirmRefused { .. }
            | Event::Prompted { .. }
            | Event::FollowedUp { .. }
            | Event::Rated { .. }
            | Event::Remembered(_)
            | Event::Forgot(_)
            | Event::OutreachRefused { .. }
            | Event::ModelFailed { .. } => return self.notice(moment),
            _ => return,
        };
        self.push(moment, item);
    }
}

fn reply(author: Author, text: String, parts: Vec<String>, line: Option<Line>) -> Item {
    Item::Reply {
        author,
        text,
        parts,
        line,
        delivery: Delivery::default(),
        reaction: None,
        message: 0,
        file: None,
        extra: None,
    }
}

/// An event leaves out a message's parts when its text goes as it is.
fn sent(text: &str, parts: &[String]) -> Vec<String> {
    if parts.is_empty() { vec![text.into()] } else { parts.to_vec() }
}
