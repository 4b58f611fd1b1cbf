//! The steps of the fold that take more than a line.

use prusik_workspace::{Approver, Line};

use super::judging::GivenRead;
use super::waiting::Arrival;
use super::{Approvals, Conversation, Drawn, OpenCall, Outgoing, Step, Turn, Unsettled};
use crate::prompt::{Answer, NotePurpose};
use crate::{
    Activity, Address, Author, Body, Call, Choices, DiscardReason, ErrorKey, Extra, Framing, Handoff, Identity,
    Inbound, Millis, ResultKind, SendId, SendOutcome, Settlement, Terms, ToolAnswer, ToolResult, Window,
};

const QUOTE_CHARS_MAX: usize = 300;
const DRAWN_MAX: usize = 50;
const WRONG_SIGN_IN_CODES_MAX: u32 = 3;

impl Conversation {
    pub(super) fn take_number(&mut self, number: u32) {
        self.next_number = self.next_number.max(number.saturating_add(1));
    }

    pub(super) fn step(&mut self, step: Step) {
        if let Some(turn) = &mut self.turn {
            turn.step = step;
        }
    }

    pub(super) fn admit(&mut self) {
        for arrival in self.waiting.take_ready() {
            self.uploads.admit(&arrival);
            self.history.admit(arrival);
        }
    }

    pub(super) fn move_to(&mut self, address: &Address) {
        // A phone that the channel no longer gives may have changed hands, so it is not kept.
        if *address != Address::default() {
            let user_id = address.user_id.clone().or(self.address.user_id.take());
            self.address = Address { user_id, phone: address.phone.clone() };
        }
    }

    pub(super) fn visitor_wrote(&mut self, at: Millis, message: u32, inbound: &Inbound) {
        self.take_number(message);
        self.move_to(&inbound.address);
        self.name = inbound.name.clone().or(self.name.take());
        let sent_at = inbound.sent_at.unwrap_or(at).min(at).max(self.window.map_or(0, |window| window.sent_at));
        (self.active_at, self.window) = (at, Some(Window { sent_at, received_at: at }));
        self.outbox.window_opened();
    }

    pub(super) fn visitor_asked(
        &mut self,
        at: Millis,
        message: u32,
        inbound: &Inbound,
        muted: bool,
        framing: Option<&Framing>,
    ) {
        // The content replaces a placeholder that has not been answered yet.
        inbound.external_id.iter().for_each(|id| drop(self.waiting.withdraw(id)));
        self.control.visitor_messages += 1;
        self.reported = None;
        self.links.file_names.extend(inbound.attachments.iter().filter_map(|file| file.name.clone()));
        let preamble = framing.map_or_else(|| self.unframed(inbound), |framing| framing.lines.clone());
        self.waiting.items.push(Arrival {
            number: message,
            at,
            from_visitor: true,
            external_id: inbound.external_id.clone(),
            text: inbound.text.clone(),
            preamble,
            written_at: framing.and_then(|framing| framing.written_at),
            attachments: inbound.attachments.clone(),
            readings: Vec::new(),
            unjudged: self.settings.guardrail,
            wakes: self.agent_answers() && !muted,
            purpose: NotePurpose::Other,
            terms: None,
        });
    }

    /// The lines above a message whose event has none of its own.
    fn unframed(&self, inbound: &Inbound) -> Vec<String> {
        let quote = inbound.quoted.as_deref().filter(|_| inbound.choice.is_none()).map(|id| {
            let ours = self.outbox.by_external_id(id).filter(|tried| !tried.of.secret);
            match ours.map(|tried| tried.of.text()).or_else(|| self.history.visitor_text(id)) {
                Some(text) => format!("In reply to: {}", text.chars().take(QUOTE_CHARS_MAX).collect::<String>()),
                None => "In reply to an earlier message".into(),
            }
        });
        inbound.context.iter().cloned().chain(quote).collect()
    }

    pub(super) fn visitor_acted(&mut self, at: Millis, activity: &Activity) {
        match activity {
            Activity::Edited { target, text } => {
                let preamble = vec!["The visitor changed an earlier message to this".into()];
                let earlier = Arrival { at, from_visitor: true, preamble, ..Arrival::default() };
                let original = self.waiting.withdraw(target).unwrap_or(earlier);
                // Under a new number, so that a verdict on the old text cannot clear the new.
                let (number, external_id, unjudged) = (self.next_number, Some(target.clone()), self.settings.guardrail);
                self.take_number(number);
                self.waiting.items.push(Arrival { number, external_id, text: text.clone(), unjudged, ..original });
            }
            Activity::Unsent { target } => {
                self.waiting.withdraw(target);
                self.history.unsend(target);
                if self.tally.last_external_id.as_ref() == Some(target) {
                    self.tally.preview.clear();
                }
            }
            Activity::Moved { address } => self.move_to(address),
            Activity::Reacted { .. } | Activity::Other { .. } => {}
        }
    }

    pub(super) fn signed_in(&mut self, at: Millis, identity: &Identity) {
        if self.subject(at).is_none() {
            self.waiting.note(at, "The visitor is now signed in.".into(), false);
        }
        (self.identity, self.sign_in) = (Some(identity.clone()), None);
    }

    pub(super) fn sign_in_code_wrong(&mut self) {
        self.sign_in.iter_mut().for_each(|link| link.wrong_codes += 1);
        self.sign_in.take_if(|link| link.wrong_codes >= WRONG_SIGN_IN_CODES_MAX);
    }

    pub(super) fn prompted(&mut self, at: Millis, number: u32, text: &str, terms: Terms) {
        self.take_number(number);
        self.active_at = at;
        let preamble = vec!["The business asks you to write to the visitor now, as follows".into()];
        let (text, unjudged) = (text.to_owned(), self.settings.guardrail);
        let (wakes, terms) = (true, Some(terms));
        self.waiting.items.push(Arrival { number, at, text, preamble, unjudged, wakes, terms, ..Arrival::default() });
    }

    pub(super) fn followed_up(&mut self, at: Millis, text: &str, terms: Terms) {
        let (text, terms, purpose) = (text.into(), Some(terms), NotePurpose::FollowUp);
        self.waiting.items.push(Arrival { at, text, wakes: true, terms, purpose, ..Arrival::default() });
    }

    /// The question joins the history as a reply of the model's, so it is retracted or rewritten like any other.
    pub(super) fn choices_offered(&mut self, message: u32, draft: &str, choices: &Choices) {
        self.take_number(message);
        self.history.answered(message, &Answer { text: choices.question.clone(), ..Answer::default() });
        self.step(Step::Checking { message, draft: draft.into() });
        self.turn.iter_mut().for_each(|turn| turn.choices = Some(choices.clone()));
    }

    pub(super) fn attached(&mut self, at: Millis, message: u32, extra: &Extra) {
        let queued = self.outbox.queue.iter_mut().filter(|queued| queued.message == message);
        queued.for_each(|queued| queued.extra = Some(extra.clone().into()));
        if let Extra::Note { text } = extra {
            self.waiting.note(
                at,
                format!("The business adds this for you, and the visitor has not seen it: {text}"),
                false,
            );
        }
    }

    pub(super) fn turn_started(&mut self, version: &str) {
        self.history.trim();
        let late = self.postponed.is_some() && !self.waiting.wakes();
        (self.turn, self.outreach) = (Some(Turn { version: version.to_owned(), late, ..Turn::default() }), None);
    }

    pub(super) fn model_asked(&mut self, attempt: u32) {
        self.take_number(attempt);
        let Some(turn) = &mut self.turn else { return };
        let causes = || self.waiting.items.iter().filter(|arrival| arrival.wakes);
        if self.owes_reply || causes().any(|arrival| arrival.terms.is_none()) {
            (self.outreach, turn.late) = (None, false);
        } else if turn.asked_at == 0 || self.outreach.is_some() {
            self.outreach = self.outreach.into_iter().chain(causes().filter_map(|a| a.terms)).reduce(Terms::and);
        }
        self.postponed.take_if(|_| causes().any(|arrival| arrival.from_visitor));
        (turn.step, turn.asked_at, self.owes_reply) = (Step::Thinking { attempt }, attempt, false);
        self.admit();
    }

    pub(super) fn model_answered(&mut self, number: u32, answer: &Answer) {
        self.take_number(number.saturating_add(answer.calls.len().saturating_sub(1) as u32));
        self.history.answered(number, answer);
        let Some(turn) = &mut self.turn else { return };
        (turn.faulted_this_answer, turn.choices) = (false, None);
        if answer.calls.is_empty() {
            turn.step = Step::Checking { message: number, draft: answer.text.clone() };
        } else {
            (turn.step, turn.rounds) = (Step::Between, turn.rounds + 1);
        }
    }

    fn fault(&mut self) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.faulted_this_answer) {
            (turn.faults, turn.faulted_this_answer) = (turn.faults + 1, true);
        }
    }

    /// One that was proposed keeps its place in the order.
    pub(super) fn open_call(&mut self, call: &Call) {
        self.take_number(call.number);
        match self.calls.iter_mut().find(|open| open.call.number == call.number) {
            Some(open) => *open = OpenCall::new(call.clone()),
            None => self.calls.push(OpenCall::new(call.clone())),
        }
    }

    pub(super) fn call_refused(&mut self, call: u32, result: &ToolResult) {
        self.calls.retain(|open| open.call.number != call);
        self.history.resolve(call, result);
        if matches!(result.key(), Some(ErrorKey::InvalidArguments | ErrorKey::UnknownTool | ErrorKey::CutOff)) {
            self.fault();
        }
    }

    pub(super) fn call_finished(&mut self, at: Millis, number: u32, answer: &ToolAnswer) {
        let Some(call) = self.unfinished_call(number).cloned() else { return };
        let was_deferred = self.slow.find(number).is_some();
        self.calls.retain(|open| open.call.number != number);
        self.slow.deferred.retain(|deferred| deferred.call.number != number);
        if let Some(given) = call.given {
            let ToolResult { result, message, data, error_key } = answer.result.clone();
            let reason = || answer.detail.clone().or(message).or(error_key).unwrap_or_default();
            let result = if result == ResultKind::Ok { Ok(data.unwrap_or_default()) } else { Err(reason()) };
            if let Some(judged) = self.calls.iter_mut().find(|open| open.call.number == given.call) {
                judged.reads.push(GivenRead { name: given.name, version: call.version, result });
            }
            return;
        }
        if call.approval.is_some() || (was_deferred && call.write) {
            self.unreported = Some(match answer.result.result {
                _ if answer.unknown => Line::WriteUnknown,
                ResultKind::Ok => Line::WriteDone,
                ResultKind::Error | ResultKind::Pending => Line::WriteFailed,
            });
        } else if !was_deferred {
            self.history.resolve(number, &answer.result);
        }
        // Even an idempotent write, since the model's repeat would run under a new key.
        if answer.unknown {
            self.slow.overdue.extend(call.wait_ms.map(|_| call.clone()));
            self.unsettled.push(Unsettled { call, at, reason: answer.detail.clone() });
        } else if call.write && answer.result.may_follow_a_change() {
            self.erred.push(Unsettled { call, at, reason: Some(ToolResult::ASKED_AGAIN.into()) });
        }
    }

    pub(super) fn write_settled(&mut self, number: u32, ran: bool, by_its_result: bool) {
        self.unsettled.retain(|write| write.call.number != number);
        self.erred.retain(|write| write.call.number != number);
        if ran || by_its_result {
            self.slow.overdue.retain(|call| call.number != number);
        }
        if by_its_result {
            self.unreported = Some(if ran { Line::WriteDone } else { Line::WriteFailed });
        }
    }

    pub(super) fn approval_settled(&mut self, id: &str, settlement: Settlement) {
        let Some(index) = self.approvals.pending.iter().position(|approval| approval.id == id) else { return };
        let call = self.approvals.pending.remove(index).call;
        self.approvals.undrawn.retain(|undrawn| undrawn != id);
        if self.approvals.pending.iter().all(|approval| approval.by != Approver::Visitor) {
            self.approvals.wrong_guesses = 0;
        }
        if settlement == Settlement::Approved {
            self.approvals.drawn.iter_mut().filter(|card| card.approval == id).for_each(|card| card.approved = true);
            self.calls.push(OpenCall::new(call));
        }
    }

    pub(super) fn draft_passed(&mut self, message: u32, parts: &[String], stripped: bool) {
        let Some(Step::Checking { draft, .. }) =
            self.turn.as_mut().map(|t| std::mem::replace(&mut t.step, Step::Between))
        else {
            return;
        };
        if stripped {
            self.history.rewrite_last_draft(parts.join("\n\n"));
        }
        // Unless the result came after the model was asked, this draft reports it.
        if !self.waiting.items.iter().any(|arrival| arrival.wakes && !arrival.from_visitor) {
            self.unreported = None;
        }
        let mut outgoing =
            Outgoing::new(message, Author::Agent, if parts.is_empty() { vec![draft] } else { parts.to_vec() });
        (outgoing.terms, self.approvals.moved_on) = (self.outreach, true);
        if self.outreach.is_none() {
            (outgoing.asked_at, self.postponed) = (self.turn.as_ref().map_or(0, |turn| turn.asked_at), None);
        }
        self.outbox.push(outgoing);
    }

    pub(super) fn discarded(&mut self, message: u32, reason: DiscardReason) {
        if matches!(self.turn, Some(Turn { step: Step::Checking { message: checked, .. }, .. }) if checked == message) {
            self.step(Step::Between);
        }
        let queued = self.outbox.queue.iter().find(|queued| queued.message == message);
        let unasked = queued.map_or(self.outreach, |queued| queued.terms).is_some();
        if queued.is_some_and(Outgoing::reopens_window) {
            self.outbox.awaiting_window = None;
        }
        // A rejected draft stays in the history, followed by the reason, so that the model can mend it.
        if self.outbox.discard(message) && reason != DiscardReason::Rejected {
            self.history.retract(message);
        }
        match reason {
            DiscardReason::Overtaken => (self.overtaken, self.owes_reply) = (self.overtaken + 1, !unasked),
            DiscardReason::CutOff | DiscardReason::Silence => self.fault(),
            DiscardReason::Rejected
            | DiscardReason::Takeover
            | DiscardReason::Closed
            | DiscardReason::Settled
            | DiscardReason::OptedOut
            | DiscardReason::Undelivered
            | DiscardReason::Replied
            | DiscardReason::Lapsed
            | DiscardReason::Needless => {}
        }
    }

    pub(super) fn queued(&mut self, at: Millis, mut outgoing: Outgoing, body: &Body, line: Option<Line>) {
        self.take_number(outgoing.message);
        let author = &outgoing.author.clone();
        outgoing.secret |= line == Some(Line::SignInLink);
        self.outbox.push(outgoing);
        self.turn.iter_mut().for_each(|turn| turn.told_of_block |= line == Some(Line::CommandBlocked));
        let line =
            line.map(|line| if matches!(line, Line::OneFailed | Line::WriteError) { Line::WriteFailed } else { line });
        self.unreported.take_if(|unreported| Some(*unreported) == line);
        self.reported = line.filter(|line| matches!(line, Line::WriteFailed | Line::WriteUnknown)).or(self.reported);
        if *author == Author::Business {
            self.active_at = at;
        }
        match (author, body) {
            (_, Body::Card(card)) => {
                self.approvals.undrawn.retain(|id| *id != card.approval);
                let Approvals { drawn, moved_on, .. } = &mut self.approvals;
                drawn.drain(..(drawn.len() + 1).saturating_sub(DRAWN_MAX));
                drawn.push_back(Drawn { approval: card.approval.clone(), code: card.code.clone(), approved: false });
                *moved_on = false;
            }
            (Author::Staff { .. }, Body::Markdown { text }) => self.staff_said(at, text),
            (_, Body::File(file)) => self.staff_said(at, &format!("[the file {}]", file.name)),
            // Its URL is a secret.
            _ if line == Some(Line::SignInLink) => {}
            // The agent has no part in a rating.
            _ if matches!(line, Some(Line::RatingQuestion | Line::RatingThanks)) => {}
            (_, Body::Markdown { text }) => self.waiting.note(at, format!("The visitor was sent this: {text}"), false),
            (_, Body::Template(template)) => {
                let text = format!("The visitor was sent {}.", template.words());
                self.waiting.note(at, text, false);
            }
        }
    }

    pub(super) fn send_ended(&mut self, at: Millis, id: SendId, outcome: &SendOutcome) {
        self.trust_on_window(id, outcome);
        self.outbox.end(id, outcome, at, self.resend_after_ms());
    }

    /// The channel's word on the window outranks our own count.
    pub(super) fn trust_on_window(&mut self, id: SendId, outcome: &SendOutcome) {
        if matches!(outcome, SendOutcome::WindowClosed { .. }) && self.outbox.tried(id).is_some_and(|t| !t.answered) {
            self.window.iter_mut().for_each(|window| window.sent_at = 0);
        }
    }

    pub(super) fn staff_said(&mut self, at: Millis, text: &str) {
        (self.control.since, self.active_at, self.approvals.moved_on) = (at, at, true);
        self.waiting.note(at, format!("A member of staff wrote to the visitor: {text}"), false);
    }

    pub(super) fn hand_to(&mut self, at: Millis, handoff: Handoff, owner: Option<String>) {
        (self.control.handoff, self.control.owner, self.control.since) = (handoff, owner, at);
        (self.control.unanswered, self.overtaken) = (handoff == Handoff::Waiting, 0);
        (self.owes_reply, self.postponed) = (false, None);
        self.waiting.silence();
        let agents = self.outbox.recent.iter_mut().filter(|tried| tried.of.author == Author::Agent);
        agents.for_each(|tried| tried.of.abandoned = true);
    }
}
