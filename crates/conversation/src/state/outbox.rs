//! Messages on their way out. Only the first part of the first one is ever being sent, which keeps them in order.

use std::collections::VecDeque;

use super::DAY_MS;
use crate::{
    Author, Body, Button, Card, Choices, Echo, Extra, Form, Millis, Payload, Progress, SendId, SendOutcome, SentFile,
    Status, Template, Terms,
};

const RECENT_MAX: usize = 64;
const BACKOFF_MS_MAX: Millis = 60_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Outbox {
    pub queue: VecDeque<Outgoing>,
    /// Tries that left or may have, for matching statuses, echoes and quotes.
    pub recent: VecDeque<Tried>,
    /// Since when only templates may leave, because the visitor was asked to reopen the window.
    pub awaiting_window: Option<Millis>,
    pub held_statuses: Vec<Status>,
    pub held_echoes: Vec<Echo>,
    /// How many of those came before staff last gave the conversation back to the agent.
    pub outdated_echoes: usize,
    pushed: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Outgoing {
    pub message: u32,
    pub author: Author,
    pub parts: Vec<String>,
    pub card: Option<Card>,
    pub template: Option<Template>,
    pub file: Option<SentFile>,
    /// It goes with the last part.
    pub extra: Option<Box<Extra>>,
    /// It holds a card's code or a sign-in link, which must not reach the model by being quoted.
    pub secret: bool,
    /// Present if the business started it.
    pub terms: Option<Terms>,
    /// It answers the visitor's messages that are numbered lower than this.
    pub asked_at: u32,
    /// Its place in the order of sending. Numbers do not give that, since a draft has its own before it is checked.
    place: u32,
    pub part: u32,
    /// The part to stop before.
    pub end: u32,
    /// How many tries at this part have been claimed.
    pub attempts: u32,
    /// How many of them the channel turned away for the moment. A paused channel does not count.
    pub retries: u32,
    pub stage: Stage,
    pub resent: bool,
    /// It was discarded while a try was under way, and gets no other.
    pub abandoned: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Ready { not_before: Millis },
    Claimed { deadline: Millis },
    Unknown { until: Millis },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tried {
    pub id: SendId,
    pub at: Millis,
    pub external_id: Option<String>,
    /// The message as it stood at the claim.
    pub of: Outgoing,
    /// The visitor has written since, so a word that the window had closed is out of date.
    pub answered: bool,
    /// The channel took it and then gave it back, so nothing more that is said of this try counts.
    pub bounced: bool,
    /// It has reached a device of the visitor's, whatever the channel says of another.
    pub delivered: bool,
}

impl Outgoing {
    pub fn new(message: u32, author: Author, parts: Vec<String>) -> Self {
        Self {
            message,
            author,
            end: parts.len() as u32,
            parts,
            card: None,
            template: None,
            file: None,
            extra: None,
            secret: false,
            terms: None,
            asked_at: 0,
            place: 0,
            part: 0,
            attempts: 0,
            retries: 0,
            stage: Stage::Ready { not_before: 0 },
            resent: false,
            abandoned: false,
        }
    }

    pub fn of(message: u32, author: Author, body: &Body, parts: &[String]) -> Self {
        match body {
            Body::Markdown { text } if parts.is_empty() => Self::new(message, author, vec![text.clone()]),
            Body::Markdown { .. } => Self::new(message, author, parts.to_vec()),
            Body::Card(card) => {
                Self { card: Some(card.clone()), secret: true, ..Self::new(message, author, parts.to_vec()) }
            }
            Body::Template(template) => {
                Self { template: Some(template.clone()), ..Self::new(message, author, vec![template.name.clone()]) }
            }
            Body::File(file) => {
                Self { file: Some(file.clone()), ..Self::new(message, author, vec![file.name.clone()]) }
            }
        }
    }

    pub fn reopens_window(&self) -> bool {
        self.template.is_some() && self.author == Author::Engine
    }

    pub fn is_claimed(&self) -> bool {
        matches!(self.stage, Stage::Claimed { .. })
    }

    fn bytes(&self) -> usize {
        self.parts.iter().map(String::len).sum()
    }

    /// When the next try may be made, after one that the channel turned away.
    fn put_off(&mut self, outcome: &SendOutcome, at: Millis) {
        self.retries += u32::from(matches!(outcome, SendOutcome::Retry { .. }));
        let backoff = (500 << self.attempts.min(8)).min(BACKOFF_MS_MAX);
        let pause = match outcome {
            SendOutcome::Retry { after_ms, .. } => backoff.max(*after_ms).min(DAY_MS),
            SendOutcome::Paused { .. } | SendOutcome::Unknown { .. } => backoff,
            SendOutcome::WindowClosed { .. } | SendOutcome::Failed { .. } | SendOutcome::Sent { .. } => 0,
        };
        self.stage = Stage::Ready { not_before: at + pause };
    }

    pub fn is_untouched(&self) -> bool {
        self.part == 0 && self.attempts == 0
    }

    pub fn text(&self) -> &str {
        self.parts.get(self.part as usize).map_or("", String::as_str)
    }

    pub fn extra_of_part(&self) -> Option<&Extra> {
        self.extra.as_deref().filter(|_| self.part as usize + 1 == self.parts.len())
    }

    pub fn choices(&self) -> Option<&Choices> {
        if let Extra::Choices(choices) = self.extra.as_deref()? { Some(choices) } else { None }
    }

    /// A part with its options or its link written out, for where there are no buttons.
    pub fn text_alone(&self, place: u32) -> Option<String> {
        let extra = self.extra.as_deref().filter(|_| place as usize + 1 == self.parts.len());
        Some(self.parts.get(place as usize)?.clone() + &extra.map(Extra::shown_lines).unwrap_or_default())
    }

    pub fn next_try(&self) -> SendId {
        SendId { message: self.message, part: self.part, attempt: self.attempts }
    }

    /// The try whose outcome is still open.
    pub fn open_try(&self) -> Option<SendId> {
        let attempt = self.attempts.checked_sub(1).filter(|_| !matches!(self.stage, Stage::Ready { .. }))?;
        Some(SendId { attempt, ..self.next_try() })
    }

    /// From when the next try may be claimed, if there is to be one.
    pub fn claimable_at(&self) -> Option<Millis> {
        match self.stage {
            Stage::Ready { not_before } => Some(not_before),
            Stage::Unknown { until } if !self.resent => Some(until),
            Stage::Unknown { .. } | Stage::Claimed { .. } => None,
        }
    }

    pub fn payload(&self, with_buttons: bool) -> Payload {
        if let Some(template) = &self.template {
            return Payload::Template(template.clone());
        }
        if let Some(file) = &self.file {
            return Payload::File(file.clone());
        }
        let text = self.text().into();
        match self.extra_of_part() {
            Some(Extra::Link(link)) => return Payload::Link { text, link: link.clone() },
            Some(Extra::Choices(Choices { form: Form::List { opener }, options, .. })) => {
                return Payload::List { text, opener: opener.clone(), options: options.clone() };
            }
            Some(Extra::Choices(Choices { form: Form::Buttons, options, .. })) => {
                let buttons = options.iter().map(|it| Button { title: it.label.clone(), choice: it.id.clone() });
                return Payload::Text { text, buttons: buttons.collect() };
            }
            _ => {}
        }
        let last = self.part as usize + 1 == self.parts.len();
        let buttons = self.card.iter().filter(|_| last && with_buttons).flat_map(|card| {
            let approve = Button { title: card.approve.clone(), choice: card.approve_choice() };
            [approve, Button { title: card.deny.clone(), choice: card.deny_choice() }]
        });
        Payload::Text { text, buttons: buttons.collect() }
    }
}

impl Outbox {
    pub fn push(&mut self, outgoing: Outgoing) {
        self.pushed += 1;
        // A template needs no window, so it does not wait behind what does.
        let place = if outgoing.template.is_some() && self.awaiting_window.is_some() { 0 } else { self.pushed };
        if !outgoing.parts.is_empty() {
            self.queue.push_back(Outgoing { place, ..outgoing });
        }
    }

    /// Moves templates and parts that came back to their places, but never past a try whose outcome is open.
    pub fn sort(&mut self) {
        let fixed = usize::from(self.queue.front().is_some_and(|head| head.open_try().is_some()));
        self.queue.make_contiguous()[fixed..].sort_by_key(|queued| (queued.place, queued.part));
    }

    /// The message whose turn it is.
    pub fn head(&self) -> Option<&Outgoing> {
        self.queue.front().filter(|head| head.template.is_some() || self.awaiting_window.is_none())
    }

    pub fn is_sending(&self) -> bool {
        self.queue.front().is_some_and(Outgoing::is_claimed)
    }

    pub fn bytes(&self) -> usize {
        let messages = self.queue.iter().chain(self.recent.iter().map(|tried| &tried.of));
        (self.queue.capacity() + self.recent.capacity()) * size_of::<Tried>()
            + messages.map(Outgoing::bytes).sum::<usize>()
    }

    /// When it is too late for a message of the business's to begin to leave.
    pub fn expiry(&self, queued: &Outgoing) -> Option<Millis> {
        let terms = queued.terms.filter(|_| queued.part == 0 && !self.is_sending_part_of(queued.message))?;
        terms.expires_at.filter(|_| terms.firm || queued.template.is_some() || !self.has_asked_to_reopen())
    }

    pub fn is_sending_part_of(&self, message: u32) -> bool {
        self.queue.front().is_some_and(|head| head.message == message && head.is_claimed())
    }

    fn has_asked_to_reopen(&self) -> bool {
        self.awaiting_window.is_some() && !self.queue.iter().any(Outgoing::reopens_window)
    }

    /// Someone who answers the reopen template expects the message that it announced, however late.
    pub fn window_opened(&mut self) {
        if self.has_asked_to_reopen() {
            let texts = self.queue.iter_mut().filter(|queued| queued.template.is_none());
            for terms in texts.filter_map(|text| text.terms.as_mut()) {
                (terms.expires_at, terms.unless_replied_since) = (terms.expires_at.filter(|_| terms.firm), None);
            }
        }
        self.awaiting_window = None;
        self.recent.iter_mut().for_each(|tried| tried.answered = true);
    }

    pub fn claim(&mut self, id: SendId, at: Millis, deadline: Millis) {
        let Some(head) = self.queue.front_mut() else { return };
        head.resent |= matches!(head.stage, Stage::Unknown { .. });
        (head.attempts, head.stage) = (head.attempts + 1, Stage::Claimed { deadline });
        self.recent.push_back(Tried {
            id,
            at,
            external_id: None,
            of: head.clone(),
            answered: false,
            bounced: false,
            delivered: false,
        });
        if self.recent.len() > RECENT_MAX {
            self.recent.pop_front();
        }
    }

    pub fn end(&mut self, id: SendId, outcome: &SendOutcome, at: Millis, resend_after_ms: Millis) {
        let open = self.queue.front().is_some_and(|head| head.open_try() == Some(id));
        match outcome {
            SendOutcome::WindowClosed { .. } if !open => return self.put_back(id, outcome, at),
            SendOutcome::Sent { external_id: Some(external_id) } => {
                self.name(id, external_id);
                // However late the answer is, the part needs no further try.
                if !open {
                    return self.confirm(id.message, id.part, external_id);
                }
            }
            SendOutcome::Sent { external_id: None } | SendOutcome::Unknown { .. } => {}
            _ => self.recent.retain(|tried| tried.id != id),
        }
        let Some(head) = self.queue.front_mut().filter(|_| open) else { return };
        match outcome {
            _ if head.abandoned => self.remove(id.message),
            SendOutcome::Sent { .. } => self.advance(0),
            SendOutcome::Unknown { .. } => head.stage = Stage::Unknown { until: at + resend_after_ms },
            _ => head.put_off(outcome, at),
        }
    }

    /// The status can come before the answer to the send, so the try may still be open.
    pub fn bounce(&mut self, id: SendId, external_id: &str, outcome: &SendOutcome, requeued: bool, at: Millis) {
        self.name(id, external_id);
        self.recent.iter_mut().filter(|tried| tried.id == id).for_each(|tried| tried.bounced = true);
        if requeued {
            if self.queue.front().is_some_and(|head| head.open_try() == Some(id)) {
                self.advance(0);
            }
            self.put_back(id, outcome, at);
        }
    }

    pub fn note_progress(&mut self, external_id: &str, progress: Progress) {
        let named = self.recent.iter_mut().filter(|tried| tried.external_id.as_deref() == Some(external_id));
        named.for_each(|tried| tried.delivered |= progress >= Progress::Delivered);
    }

    /// An early echo may have given this id to another try with the same text, whose own echo is then still to come.
    fn name(&mut self, id: SendId, external_id: &str) {
        let Some(tried) = self.recent.iter_mut().find(|tried| tried.id == id) else { return };
        let guessed = tried.external_id.replace(external_id.into());
        let mistaken = |other: &&mut Tried| other.id != id && other.external_id.as_deref() == Some(external_id);
        if let Some(other) = self.recent.iter_mut().find(mistaken) {
            other.external_id = guessed;
        }
    }

    fn put_back(&mut self, id: SendId, outcome: &SendOutcome, at: Millis) {
        let same_part = self.recent.iter().filter(|tried| (tried.id.message, tried.id.part) == (id.message, id.part));
        let attempts = same_part.map(|tried| tried.id.attempt + 1).max().unwrap_or_default();
        let Some(tried) = self.recent.iter_mut().find(|tried| tried.id == id) else { return };
        tried.bounced = true;
        // A failure that the channel cannot explain gets one more try, as it does in answer to a send.
        let resent = matches!(outcome, SendOutcome::Unknown { .. });
        let mut part = Outgoing { attempts, end: id.part + 1, resent, ..tried.of.clone() };
        part.put_off(outcome, at);
        self.queue.push_back(part);
    }

    /// The channel has shown that it has this part.
    pub fn confirm(&mut self, message: u32, part: u32, external_id: &str) {
        if self.by_external_id(external_id).is_none() {
            let unnamed = |t: &&mut Tried| (t.id.message, t.id.part) == (message, part) && t.external_id.is_none();
            self.recent.iter_mut().find(unnamed).into_iter().for_each(|t| t.external_id = Some(external_id.into()));
        }
        match self
            .queue
            .iter()
            .position(|queued| (queued.message, queued.part) == (message, part) && queued.attempts > 0)
        {
            Some(index) if self.queue[index].abandoned => self.remove(message),
            Some(index) => self.advance(index),
            None => {}
        }
    }

    fn advance(&mut self, index: usize) {
        let Some(sent) = self.queue.get_mut(index) else { return };
        (sent.part, sent.stage) = (sent.part + 1, Stage::Ready { not_before: 0 });
        (sent.attempts, sent.retries, sent.resent) = (0, 0, false);
        if sent.part >= sent.end {
            self.queue.remove(index);
        }
    }

    pub fn remove(&mut self, message: u32) {
        self.queue.retain(|queued| queued.message != message);
    }

    /// Whether nothing of the message had left.
    pub fn discard(&mut self, message: u32) -> bool {
        let Some(queued) = self.queue.iter_mut().find(|queued| queued.message == message) else { return true };
        let untouched = queued.is_untouched();
        // A request on its way keeps its place, so that the next message cannot pass it.
        queued.abandoned = queued.is_claimed();
        if !queued.abandoned {
            self.remove(message);
        }
        untouched
    }

    pub fn has_bounced(&self, external_id: &str) -> bool {
        self.by_external_id(external_id).is_some_and(|tried| tried.bounced)
    }

    pub fn tried(&self, id: SendId) -> Option<&Tried> {
        self.recent.iter().find(|tried| tried.id == id)
    }

    pub fn by_external_id(&self, external_id: &str) -> Option<&Tried> {
        self.recent.iter().find(|tried| tried.external_id.as_deref() == Some(external_id))
    }

    /// By id or, for a try whose answer never came, by text.
    pub fn echoed(&self, echo: &Echo) -> Option<&Tried> {
        let is_same = |of: &Outgoing| match (&of.file, of.extra_of_part()) {
            (Some(_), _) => echo.is_media(),
            (None, Some(Extra::Link(_))) if echo.is_media() => true,
            (None, _) => of.text().trim() == echo.text.trim(),
        };
        let same_text = |tried: &&Tried| tried.external_id.is_none() && is_same(&tried.of);
        self.by_external_id(&echo.external_id).or_else(|| self.recent.iter().find(same_text))
    }
}
