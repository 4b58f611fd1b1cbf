//! From an input to events. Each event is applied as it is made, so later steps of a decision see the earlier ones.

mod apology;
mod approvals;
mod arguments;
mod calls;
mod card;
mod choices;
mod consent;
mod framing;
mod handoff;
mod identity;
mod links;
mod memory;
mod nudges;
mod outreach;
mod policy;
mod restore;
mod rules;
mod sending;
mod slow;
mod staff;
mod statuses;
mod turn;
mod visitor;
mod writes;

use prusik_workspace::{Line, Workspace};

use crate::prompt::NotePurpose;
use crate::transcript::Item;
use crate::{
    Author, Body, CloseReason, Conversation, DiscardReason, Event, Input, Millis, Need, Outcome, Seed, Terms, facts,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Decided {
    /// Empty when nothing changed; then there is nothing to record.
    pub events: Vec<Event>,
    pub outcome: Outcome,
    /// What the events show to a visitor who reads from the log.
    pub items: Vec<Item>,
}

struct Decision<'a> {
    state: &'a mut Conversation,
    workspace: &'a Workspace,
    now: Millis,
    seed: &'a Seed,
    events: Vec<Event>,
    items: Vec<Item>,
    /// While set, what is queued follows from the business's prompt, and leaves on its terms.
    terms: Option<Terms>,
    /// While set, no fixed line is said, since a machine would answer it.
    muted: bool,
}

impl Conversation {
    /// Decides, and folds the events in. Nothing may act on the new state until they are on disk.
    pub fn decide(&mut self, workspace: &Workspace, input: &Input, now: Millis, seed: &Seed) -> Decided {
        let mut decision = Decision {
            state: self,
            workspace,
            now,
            seed,
            events: Vec::new(),
            items: Vec::new(),
            terms: None,
            muted: false,
        };
        // Time goes first, so that a confirm after an expiry loses even if no timer has fired.
        decision.expire_approvals();
        decision.return_to_agent();
        let outcome = decision.take(input);
        (decision.terms, decision.muted) = (None, false);
        // These only prepare for the input that follows, which may be the visitor's answer.
        if !matches!(input, Input::Inform(_) | Input::Configure(_) | Input::Recall { .. } | Input::Place { .. }) {
            decision.nudge();
        }
        decision.advance();
        Decided { events: decision.events, outcome, items: decision.items }
    }
}

impl Decision<'_> {
    fn take(&mut self, input: &Input) -> Outcome {
        match input {
            Input::Open(opening) if self.state.seq == 0 => {
                self.emit(Event::Opened(opening.clone()));
                self.trust_carried(&opening.carried);
                if opening.carried.damaged {
                    self.need(Need::LostHistory);
                }
                Outcome::Accepted
            }
            Input::Open(_) => Outcome::Stale,
            Input::Configure(settings) => self.accept(Event::Configured(*settings)),
            Input::Inform(standing) => self.on_informed(standing),
            Input::Recall { facts } => self.on_recall(facts),
            Input::Place { account } => self.accept(Event::Placed { account: account.clone() }),
            Input::HeardElsewhere => self.accept(Event::HeardElsewhere),
            Input::RepeatedElsewhere { write } => self.doubt(write),
            Input::HistoryLost => {
                self.need(Need::LostHistory);
                Outcome::Accepted
            }
            Input::Consent { by, change, sent_at, .. } => self.on_consent(by, *change, *sent_at),
            Input::Message(inbound) => self.on_message(input, inbound),
            Input::Activity { activity } => self.on_activity(activity),
            Input::Status(status) => self.on_status(status),
            Input::Echo(echo) => self.on_echo(echo, true),
            Input::Skipped { reason } => self.accept(Event::Skipped { reason: reason.clone() }),
            Input::SignedIn(identity) => self.on_signed_in(identity),
            Input::TokenRejected { reason } => {
                self.emit(Event::TokenRejected { reason: reason.clone() });
                refused(reason.clone())
            }
            Input::SignedOut => self.on_signed_out(),
            Input::SignInOffered { link, identity } => self.on_sign_in_offered(link, identity),
            Input::Read { message, readings } => self.on_read(*message, readings),
            Input::Judged { message, judgement, elapsed_ms } => self.on_judged(*message, judgement, *elapsed_ms),
            Input::ModelAnswered { attempt, answer } => self.on_model_answered(*attempt, answer),
            Input::ModelFailed { attempt, cause, reason, asked } => {
                self.on_model_failed(*attempt, *cause, reason, asked.clone())
            }
            Input::ToolAnswered { call, attempt, answer } => self.on_tool_answered(*call, *attempt, answer),
            Input::CalledBack { call, answer } => self.on_called_back(*call, answer),
            Input::Checked { message, review } => self.on_checked(*message, review),
            Input::Claim { id } => self.on_claim(*id),
            Input::SendEnded { id, outcome } => self.on_send_ended(*id, outcome),
            Input::Staff { by, action } => self.on_staff(by, action),
            Input::Outreach { by, content, terms, note } => self.on_outreach(by, content, *terms, note.as_deref()),
            Input::OutreachDropped { by, reason } => {
                self.drop_outreach(by.clone(), reason.clone());
                Outcome::Accepted
            }
            Input::Close { reason: CloseReason::New }
                if self.state.closed.is_some() && !self.state.is_left_behind() =>
            {
                self.accept(Event::Left)
            }
            Input::Close { reason } => self.close(*reason),
            Input::Restored => self.on_restored(),
            Input::Wake => Outcome::Accepted,
            Input::Recovered => {
                self.recover_calls();
                self.postpone_resend();
                Outcome::Accepted
            }
        }
    }

    /// Takes every step that the state now allows.
    fn advance(&mut self) {
        // After the input, so that a result which comes as its time runs out is not first called unknown.
        self.expire_slow_calls();
        self.give_up_overdue_send();
        self.release_held();
        self.start_calls();
        self.advance_turn();
        self.draw_cards();
        self.advance_outbox();
        if self.state.delayed_at().is_some_and(|at| at <= self.now) {
            self.need(Need::Delayed);
        }
    }

    fn need(&mut self, need: Need) {
        if !self.state.attention.raised.contains(&need) {
            self.emit(Event::PersonNeeded { need });
        }
    }

    fn close(&mut self, reason: CloseReason) -> Outcome {
        if self.state.closed.is_some() {
            return Outcome::Stale;
        }
        self.void_approvals("the conversation closed", |_| true);
        self.emit(Event::Closed { reason });
        self.silence_agent(DiscardReason::Closed);
        if reason == CloseReason::Staff {
            self.ask_for_last_rating();
        }
        Outcome::Accepted
    }

    fn emit(&mut self, event: Event) {
        self.items.extend(self.state.apply(self.now, &event));
        self.events.push(event);
    }

    fn accept(&mut self, event: Event) -> Outcome {
        self.emit(event);
        Outcome::Accepted
    }

    fn queue(&mut self, author: Author, body: Body, line: Option<Line>) {
        let mut parts = facts::parts(&body, self.state.capabilities.surface);
        if matches!((&body, &parts[..]), (Body::Markdown { text }, [only]) if only == text) {
            parts.clear();
        }
        self.emit(Event::Queued { message: self.state.next_number, author, body, line, parts, terms: self.terms });
    }

    fn say(&mut self, line: Line) {
        self.say_as(line, self.workspace.line(line).into());
    }

    fn say_as(&mut self, line: Line, text: String) {
        if !self.muted {
            self.queue(Author::Engine, Body::Markdown { text }, Some(line));
        }
    }

    fn tell_model(&mut self, text: String, wakes: bool) {
        self.emit(Event::ModelTold { text, wakes, purpose: NotePurpose::Other });
    }

    /// Says why its draft was not sent.
    fn correct_model(&mut self, text: String) {
        self.emit(Event::ModelTold { text, wakes: false, purpose: NotePurpose::Correction });
    }

    /// Has it take up the visitor's request again.
    fn resume_model(&mut self, text: &str) {
        self.emit(Event::ModelTold { text: text.into(), wakes: true, purpose: NotePurpose::Resumption });
    }

    /// Different for each use within a decision.
    fn random(&self, purpose: &str) -> [u8; 32] {
        self.seed.derive(&format!("{purpose} {}", self.state.seq))
    }

    /// An unguessable id that names its conversation.
    fn secret_id(&self, purpose: &str) -> String {
        format!("{}-{}", self.state.id, hex::encode(&self.random(purpose)[..16]))
    }
}

fn refused(reason: impl Into<String>) -> Outcome {
    Outcome::Refused { reason: reason.into() }
}
