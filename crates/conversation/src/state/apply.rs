//! The fold. Every event is matched by name, so that a new one cannot be forgotten here.
//!
//! What it does with a released event never changes, so it calls no renderer, link finder or validator.

use prusik_workspace::Approver;

use super::terminal::shows_step;
use super::{Conversation, Outgoing, Postponed, SignIn, Stage, Step, WINDOW_WAIT_MS};
use crate::transcript::{Item, Shown, Speaker};
use crate::{Author, Body, Event, Extra, Form, Handoff, Millis, Said};

impl Conversation {
    /// Applies one event, and returns what it shows to a visitor who reads from the log.
    pub fn apply(&mut self, at: Millis, event: &Event) -> Option<Item> {
        let shown = if self.capabilities.push { None } else { self.shows(event) };
        self.seq += 1;
        self.tally.count(event);
        // A wait that has run out is not held against the next message.
        self.outbox.awaiting_window.take_if(|since| self.outbox.queue.is_empty() && at - *since >= WINDOW_WAIT_MS);
        self.learn_file_names(event);
        self.gather_evidence(at, event);
        self.note_changes(event);
        self.note_failures(event);
        self.change(at, event);
        self.move_uploads(at, event);
        self.outbox.sort();
        self.keep_memory(at, event);
        self.quiet.take(at, event);
        self.loops.count(at, event);
        self.attend_to(at, event);
        // What calls for no answer joins the history at once, so a long takeover does not pile it up.
        if self.turn.is_none() && !self.waiting.items.is_empty() && !self.waiting.wakes() {
            self.admit();
            self.history.trim();
        }
        self.time_work(at);
        shown.map(|shown| {
            self.shown += 1;
            Item { index: self.shown, at, shown }
        })
    }

    fn change(&mut self, at: Millis, event: &Event) {
        match event {
            Event::Opened(_) => (self.opened_at, self.active_at) = (at, at),
            Event::Configured(settings) => self.settings = *settings,
            Event::Informed(standing) => {
                self.consent = standing.consent;
                self.erred_elsewhere = standing.erred_outside(&self.id).cloned().collect();
                self.held_elsewhere = standing.writes.iter().filter(|held| !held.is_of(&self.id)).cloned().collect();
            }
            Event::Placed { account } => self.account = Some(account.clone()),
            Event::FollowedUp { text, terms } => self.followed_up(at, text, *terms),
            Event::ChoicesOffered { message, draft, choices } => self.choices_offered(*message, draft, choices),
            Event::Attached { message, extra } => self.attached(at, *message, extra),
            Event::Restored { next_number, .. } => {
                (self.next_number, self.owes_reply, self.unreported) = (*next_number, false, None);
                self.waiting.items.retain(|arrival| arrival.is_ready());
                self.waiting.silence();
                self.postponed = None;
            }
            Event::Closed { reason } => {
                (self.closed, self.sign_in, self.postponed) = (Some(*reason), None, None);
                self.control.unanswered &= *reason != crate::CloseReason::Staff;
                self.waiting.items.clear();
            }
            Event::Left => self.left = true,

            Event::VisitorSaid { message, inbound, handled, muted, framing } => {
                self.visitor_wrote(at, *message, inbound);
                if !handled {
                    self.visitor_asked(at, *message, inbound, *muted, framing.as_deref());
                }
            }
            Event::ConsentChanged { consent, .. } => self.consent = *consent,
            Event::VisitorActed { activity } => self.visitor_acted(at, activity),
            Event::AttachmentsRead { message, readings } => {
                self.waiting.get_mut(*message).into_iter().for_each(|arrival| arrival.readings.clone_from(readings));
            }
            Event::LinksMarked { marks, carried } => self.links.marked(marks, carried),
            Event::QuestionJudged { message, blocked: true, .. } => self.waiting.items.retain(|a| a.number != *message),
            Event::QuestionJudged { message, .. } => {
                self.waiting.get_mut(*message).into_iter().for_each(|arrival| arrival.unjudged = false);
            }

            Event::SignedIn(identity) => self.signed_in(at, identity),
            Event::TokenRejected { .. } | Event::SignedOut => {
                self.signed_out |= *event == Event::SignedOut;
                self.identity.iter_mut().for_each(|identity| identity.expires_at = 0);
            }
            Event::SignInLinkIssued { link, expires_at } => {
                self.sign_in =
                    Some(SignIn { link: link.clone(), expires_at: *expires_at, offer: None, wrong_codes: 0 });
            }
            Event::SignInCodeIssued { code, identity } => {
                self.sign_in.iter_mut().for_each(|link| link.offer = Some((code.clone(), identity.clone())));
            }
            Event::SignInCodeWrong => self.sign_in_code_wrong(),

            Event::ModelTold { text, wakes, purpose } => {
                self.waiting.note_for(*purpose, at, text.clone(), *wakes && self.agent_answers())
            }
            Event::Prompted { message, text, terms, .. } => self.prompted(at, *message, text, *terms),
            Event::ResultPrompted { text, terms } => self.result_prompted(at, text, *terms),
            Event::TurnStarted { version } => self.turn_started(version),
            Event::ModelAsked { attempt } => self.model_asked(*attempt),
            Event::ModelAnswered { number, answer } => self.model_answered(*number, answer),
            Event::ModelFailed { .. } => self.step(Step::Between),
            Event::TurnEnded { .. } => {
                self.turn = None;
                self.history.end_turn();
            }
            Event::AnswerPostponed { until, deadline } => {
                let failures = self.postponed.map_or(1, |earlier| earlier.failures + 1);
                self.postponed = Some(Postponed { until: *until, deadline: *deadline, failures });
            }
            Event::AnswerGivenUp => self.postponed = None,

            Event::CallProposed(call) | Event::CallAccepted(call) => self.open_call(call),
            Event::CallRefused { call, result, .. } => self.call_refused(*call, result),
            Event::CallStarted { call, attempt } => {
                self.calls.iter_mut().filter(|o| o.call.number == *call).for_each(|o| o.attempt = Some(*attempt));
            }
            Event::CallFinished { call, answer, .. } => self.call_finished(at, *call, answer),
            Event::CallDeferred { .. } => self.call_deferred(at, event),
            Event::WriteRepeated { write } => {
                let repeated = self.erred_elsewhere.extract_if(.., |erred| erred.write.id == *write);
                self.held_elsewhere.extend(repeated.map(|erred| erred.write));
            }
            Event::WriteDoubted { call, .. } => {
                self.unsettled.extend(self.erred.extract_if(.., |write| write.call.number == *call));
            }
            Event::WriteSettled { call, ran, result, .. } => self.write_settled(*call, *ran, result.is_some()),
            Event::UrlsAllowed { tool, urls, .. } => {
                self.links.from_tools.extend(urls.iter().map(|url| (url.clone(), (tool.clone(), self.seq))));
            }
            Event::UrlsForgotten { before } => self.links.from_tools.retain(|_, (_, seq)| *seq >= *before),
            Event::Vouched { source, urls, exact, amounts } => {
                self.links.vouched((source, self.seq), urls, exact, amounts)
            }
            Event::AmountsAllowed { amounts } => self.links.amounts.extend(amounts.iter().cloned()),

            Event::ApprovalRequested(approval) => {
                self.approvals.undrawn.extend((approval.by == Approver::Visitor).then(|| approval.id.clone()));
                self.approvals.pending.push((**approval).clone());
            }
            Event::ApprovalSettled { approval, settlement, .. } => self.approval_settled(approval, *settlement),
            Event::ConfirmRefused { guess, .. } => self.approvals.wrong_guesses += u32::from(*guess),

            Event::DraftPassed { message, parts, stripped } => self.draft_passed(*message, parts, *stripped),
            Event::DraftRejected { .. } => self.turn.iter_mut().for_each(|turn| turn.rejections += 1),
            Event::Discarded { message, reason } => self.discarded(*message, *reason),
            Event::Queued { message, author, body, line, parts, terms } => {
                let mut outgoing = Outgoing::of(*message, author.clone(), body, parts);
                outgoing.terms = *terms;
                self.queued(at, outgoing, body, *line);
            }
            Event::WindowReopening { message, template } => {
                self.take_number(*message);
                self.outbox.awaiting_window = Some(at);
                let body = Body::Template(template.clone());
                self.outbox.push(Outgoing::of(*message, Author::Engine, &body, &[]));
            }
            Event::Claimed { id, deadline } => {
                if self.outbox.queue.front().is_some_and(|head| head.author == Author::Agent) {
                    self.overtaken = 0;
                }
                self.outbox.claim(*id, at, *deadline);
            }
            Event::SendEnded { id, outcome } => self.send_ended(at, *id, outcome),
            Event::ResendPostponed { until } => {
                self.outbox.queue.iter_mut().take(1).for_each(|head| head.stage = Stage::Unknown { until: *until });
            }
            Event::SendFailed { message, .. } => self.outbox.remove(*message),
            Event::StatusSeen { message, part, external_id, progress, .. } => {
                self.outbox.confirm(*message, *part, external_id);
                self.outbox.note_progress(external_id, *progress);
            }
            Event::Bounced { id, external_id, outcome, requeued } => {
                self.trust_on_window(*id, outcome);
                self.outbox.bounce(*id, external_id, outcome, *requeued, at);
            }
            Event::StatusHeld(status) => self.outbox.held_statuses.push(status.clone()),
            Event::EchoHeld(echo) => self.outbox.held_echoes.push(echo.clone()),
            Event::HeldReleased => {
                (self.outbox.held_statuses, self.outbox.held_echoes, self.outbox.outdated_echoes) = Default::default();
            }

            Event::HandoffRequested { .. } => self.hand_to(at, Handoff::Waiting, None),
            Event::TakenOver { by } => self.hand_to(at, Handoff::Human, Some(by.name.clone())),
            Event::Assigned { to, .. } => self.hand_to(at, Handoff::Human, Some(to.clone())),
            Event::Released { by } => {
                self.control.unanswered &= by.is_engine();
                if !by.is_engine() {
                    self.outbox.outdated_echoes = self.outbox.held_echoes.len();
                }
                (self.control.handoff, self.control.owner, self.control.visitor_messages) = (Handoff::Agent, None, 0);
            }
            Event::StaffSaidElsewhere { message, echo } => {
                self.take_number(*message);
                self.move_to(&echo.address);
                self.staff_said(at, &echo.text);
                let (external_id, text) = (Some(echo.external_id.clone()), echo.text.clone());
                self.said_elsewhere = Some(Said { at, by_visitor: false, external_id, text });
            }
            Event::StaffNoted { .. } => self.control.since = at,
            Event::Dismissed { .. } => self.control.unanswered = false,

            Event::Skipped { .. }
            | Event::HeardElsewhere
            | Event::Recalled { .. }
            | Event::Remembered(_)
            | Event::Forgot(_)
            | Event::NudgePlanned { .. }
            | Event::NudgeDropped { .. }
            | Event::Rated { .. }
            | Event::RulesJudged { .. }
            | Event::SendRetried { .. }
            | Event::OutreachRefused { .. }
            | Event::UrlsWithheld { .. }
            | Event::PersonNeeded { .. } => {}
        }
    }

    /// Read before the event is applied, while what it refers to is still there.
    fn shows(&self, event: &Event) -> Option<Shown> {
        match event {
            Event::VisitorSaid { inbound, .. } => {
                let files = inbound.attachments.iter().map(|file| file.name.clone().unwrap_or_default()).collect();
                Some(Shown::Visitor { id: inbound.external_id.clone(), text: inbound.text.clone(), files })
            }
            Event::Claimed { .. } => self.outbox.queue.front().map(|head| {
                let from = match head.author {
                    Author::Agent | Author::Business => Speaker::Agent,
                    Author::Engine => Speaker::Engine,
                    Author::Staff { .. } => Speaker::Staff,
                };
                let (options, link) = match head.extra_of_part() {
                    Some(Extra::Choices(choices)) if choices.form != Form::Numbered => (choices.options.clone(), None),
                    Some(Extra::Link(link)) => (Vec::new(), Some(link.clone())),
                    _ => (Vec::new(), None),
                };
                let reply = || Shown::Reply { from, text: head.text().into(), file: head.file.clone(), options, link };
                head.card.clone().map_or_else(reply, Shown::Card)
            }),
            Event::ApprovalSettled { approval, settlement, .. } => {
                let theirs = self.approvals.pending.iter().any(|p| p.id == *approval && p.by == Approver::Visitor);
                (theirs && !self.approvals.undrawn.contains(approval))
                    .then(|| Shown::Settled { approval: approval.clone(), settlement: *settlement })
            }
            _ => shows_step(event),
        }
    }
}
