//! Confirm before write. Only a visitor's tap or code, or a staff action, settles a request: the model has no way in.

use prusik_checks::{bad_links, bad_links_in_command};
use prusik_workspace::{Approver, Line, Tool};

use super::writes::{is_twin, running};
use super::{Decision, card, refused};
use crate::{
    Actor, Approval, Author, Body, Call, Card, DiscardReason, ErrorKey, Event, Inbound, Outcome, Settlement, ToolResult,
};

const PENDING_MAX: usize = 10;
const WRONG_GUESSES_MAX: u32 = 5;
/// A code alternates these, as in `K7M2P`: it spells no word, and has no look-alike characters.
const CODE_LETTERS: &[u8] = b"CDFHJKMNPRTVWXY";
const CODE_DIGITS: &[u8] = b"234679";
const CODE_CHARS: usize = 5;

pub(super) struct Confirm {
    approve: bool,
    /// An approval's id from a button, or a typed code.
    key: String,
    typed: bool,
}

impl Decision<'_> {
    /// Makes the call a pending request, and gives what the model is told in place of a result.
    /// `risk` is the command guard's reason to ask.
    pub(super) fn request_approval(
        &mut self,
        tool: &Tool,
        rule: &prusik_workspace::Approval,
        mut call: Call,
        risk: Option<&str>,
    ) -> ToolResult {
        if let Some(open) = self.open_request(&call) {
            return open;
        }
        if self.state.approvals.pending.len() >= PENDING_MAX {
            return ToolResult::error(
                ErrorKey::TooManyPending,
                "Too many requests await approval. Wait for an answer.",
            );
        }
        let (id, expires_at) = (self.secret_id("approval"), self.now.saturating_add(rule.expires_in_ms));
        let mut card = match call.command().zip(risk) {
            Some((command, risk)) => {
                card::draw_command(self.workspace, command, risk, &id, self.new_code(), expires_at)
            }
            None => card::draw(self.workspace, tool, &call.arguments, &id, self.new_code(), expires_at),
        };
        if rule.by == Approver::Visitor
            && let Some(refusal) = self.bad_link_on(&card, rule.summary.as_ref().unwrap_or(&tool.description))
        {
            return ToolResult::error(ErrorKey::BadLink, refusal);
        }
        card.fields.extend(card::broken_rules(tool, &call.waived));
        call.approval = Some(id.clone());
        let reads = tool.policy.given.iter().filter_map(|given| self.workspace.tool(&given.tool));
        let (by, needs_token) = (rule.by, reads.chain([tool]).any(Tool::uses_token));
        self.emit(Event::ApprovalRequested(Box::new(Approval { id, call, by, expires_at, needs_token, card })));
        pending(by)
    }

    /// `summary` is what the developer wrote into the card, which is not the model's doing.
    fn bad_link_on(&self, card: &Card, summary: &str) -> Option<String> {
        let mut allowed = self.state.rules(self.workspace).allowed_urls;
        if card.command.is_some() {
            let bad = bad_links_in_command(&card.text(), &allowed);
            return bad.first().map(|bad| format!("This command was refused. {}", bad.reason));
        }
        allowed.extend(bad_links(summary, &allowed).into_iter().map(|violation| violation.text));
        bad_links(&card.text(), &allowed).first().map(|bad| format!("This request was refused. {}", bad.reason))
    }

    /// What the model is told, if the same request awaits its approval or is running with one.
    pub(super) fn open_request(&self, call: &Call) -> Option<ToolResult> {
        let mut approved = self.state.calls.iter().map(|open| &open.call).filter(|open| open.approval.is_some());
        let waiting = self.state.approvals.pending.iter().find(|approval| is_twin(&approval.call, call));
        let is_running = approved.any(|open| open.number != call.number && is_twin(open, call));
        is_running.then(running).or(waiting.map(|approval| pending(approval.by)))
    }

    fn new_code(&self) -> String {
        let draw = |round: u32| -> String {
            let bytes = self.random(&format!("code {round}")).into_iter().take(CODE_CHARS);
            let alphabets = [CODE_LETTERS, CODE_DIGITS].into_iter().cycle();
            bytes
                .zip(alphabets)
                .map(|(byte, alphabet)| char::from(alphabet[usize::from(byte) % alphabet.len()]))
                .collect()
        };
        let unused = |code: &String| self.state.approvals.pending.iter().all(|other| other.card.code != *code);
        (0..).map(draw).find(unused).unwrap_or_default()
    }

    /// Cards go after the turn's reply, since a channel may drop buttons when another message follows.
    pub(super) fn draw_cards(&mut self) {
        if self.state.turn.is_some() {
            return;
        }
        let approvals = &self.state.approvals;
        let undrawn = approvals.pending.iter().filter(|approval| approvals.undrawn.contains(&approval.id));
        for card in undrawn.map(|approval| approval.card.clone()).collect::<Vec<_>>() {
            self.terms = self.state.outreach;
            self.queue(Author::Engine, Body::Card(card), None);
        }
        self.terms = None;
    }

    pub(super) fn read_confirm(&self, inbound: &Inbound) -> Option<Confirm> {
        if let Some((verb @ ("approve" | "deny"), id)) = inbound.choice.as_deref().and_then(|c| c.split_once(':')) {
            return Some(Confirm { approve: verb == "approve", key: id.into(), typed: false });
        }
        if self.state.approvals.drawn.is_empty() || inbound.text.len() > 40 {
            return None;
        }
        let text = inbound.text.to_uppercase();
        let (approve, code) =
            match text.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect::<Vec<_>>()[..] {
                [code] | ["YES" | "OK" | "APPROVE" | "CONFIRM" | "SI" | "SÍ" | "SIM", code] => (true, code),
                ["NO" | "NÃO" | "NAO" | "DENY" | "DECLINE", code] | [code, "NO" | "NÃO" | "NAO"] => (false, code),
                _ => return None,
            };
        // "K7M2P?" asks about the code, and does not approve.
        (self.is_meant_as_code(code) && !text.contains('?')).then(|| Confirm { approve, key: code.into(), typed: true })
    }

    /// A booking reference or a postcode can have a code's shape, so the shape alone counts only in answer to a card.
    fn is_meant_as_code(&self, text: &str) -> bool {
        let approvals = &self.state.approvals;
        let fits = |classes: [&dyn Fn(u8) -> bool; 2]| {
            text.len() == CODE_CHARS && text.bytes().zip(classes.into_iter().cycle()).all(|(byte, class)| class(byte))
        };
        let shaped = fits([&|byte| byte.is_ascii_alphabetic(), &|byte| byte.is_ascii_digit()]);
        let possible = fits([&|byte| CODE_LETTERS.contains(&byte), &|byte| CODE_DIGITS.contains(&byte)]);
        let awaited = approvals.drawn.iter().any(|card| approvals.pending.iter().any(|open| open.id == card.approval));
        let on_a_card = approvals.pending.iter().any(|open| open.card.text().to_uppercase().contains(text));
        approvals.drawn.iter().any(|card| card.code == text)
            || (awaited && !on_a_card && (possible || (shaped && !approvals.moved_on)))
    }

    pub(super) fn on_confirm(&mut self, Confirm { approve, key, typed }: Confirm) {
        let approvals = &self.state.approvals;
        let shown =
            approvals.pending.iter().filter(|a| a.by == Approver::Visitor && !approvals.undrawn.contains(&a.id));
        let Some(approval) = shown.clone().find(|a| key == *if typed { &a.card.code } else { &a.id }).cloned() else {
            let again = approvals
                .drawn
                .iter()
                .any(|card| card.approved && key == *if typed { &card.code } else { &card.approval });
            return if again {
                self.already_approved(approve)
            } else {
                self.no_such_request(typed && shown.count() > 0)
            };
        };
        // No machine answers a card, and each needed a turn.
        self.muted = false;
        let by = Actor { name: "visitor".into(), via: if typed { "code" } else { "button" }.into() };
        if !approve {
            self.settle(&approval, Settlement::Denied, by);
            return self.say(Line::RequestDenied);
        }
        if approval.call.subject.is_some() && self.state.subject(self.now) != approval.call.subject.as_deref() {
            self.emit(Event::ConfirmRefused { reason: "the visitor's token is no longer valid".into(), guess: false });
            self.say(Line::SignInAgain);
            self.offer_sign_in_link();
            return;
        }
        self.settle(&approval, Settlement::Approved, by);
    }

    fn already_approved(&mut self, approve: bool) {
        self.emit(Event::ConfirmRefused { reason: "it had been approved already".into(), guess: false });
        // A double tap needs no answer of its own while the result is on its way.
        if !approve || !self.state.is_busy() {
            self.say(Line::AlreadyApproved);
        }
    }

    fn no_such_request(&mut self, guess: bool) {
        let reason = "no such request is pending in this conversation: it is unknown, used or expired".into();
        self.emit(Event::ConfirmRefused { reason, guess });
        if self.state.approvals.wrong_guesses < WRONG_GUESSES_MAX || !guess {
            return self.say(Line::NoSuchRequest);
        }
        self.void_approvals("too many wrong codes", |approval| approval.by == Approver::Visitor);
        self.say(Line::TooManyGuesses);
    }

    pub(super) fn staff_settle(&mut self, by: &Actor, id: &str, settlement: Settlement) -> Outcome {
        let Some(approval) = self.state.approvals.pending.iter().find(|approval| approval.id == id).cloned() else {
            return refused("no such request is pending: it is unknown, decided or expired. See `prusik approvals`");
        };
        if approval.by == Approver::Visitor && settlement == Settlement::Approved {
            return refused("only the visitor can approve this request. Ask them to, or deny it");
        }
        let token_gone = approval.needs_token && self.state.subject(self.now) != approval.call.subject.as_deref();
        if token_gone && settlement == Settlement::Approved {
            return refused("this tool needs the visitor's token, which has expired. Ask them to sign in again");
        }
        self.settle(&approval, settlement, by.clone());
        if settlement == Settlement::Denied {
            self.say(Line::RequestRefused);
        }
        Outcome::Accepted
    }

    pub(super) fn expire_approvals(&mut self) {
        while let Some(approval) = self.state.approvals.pending.iter().find(|a| a.expires_at <= self.now).cloned() {
            self.settle(&approval, Settlement::Expired, Actor::engine("time ran out"));
            // A visitor who ignored a card needs no reminder; one who waits for staff does.
            if approval.by == Approver::Staff {
                self.say(Line::RequestExpired);
            }
        }
    }

    pub(super) fn void_approvals(&mut self, cause: &str, which: impl Fn(&Approval) -> bool) {
        while let Some(approval) = self.state.approvals.pending.iter().find(|approval| which(approval)).cloned() {
            self.settle(&approval, Settlement::Voided, Actor::engine(cause));
        }
    }

    fn settle(&mut self, approval: &Approval, settlement: Settlement, by: Actor) {
        let is_its_card = |card: &crate::Card| card.approval == approval.id;
        let unsent = self.state.outbox.queue.iter().find(|queued| queued.card.as_ref().is_some_and(is_its_card));
        if let Some(message) = unsent.map(|queued| queued.message) {
            self.emit(Event::Discarded { message, reason: DiscardReason::Settled });
        }
        self.emit(Event::ApprovalSettled { approval: approval.id.clone(), settlement, by });
        let fate = match settlement {
            Settlement::Approved => "has its approval and is running now. You will be told the result",
            Settlement::Denied => "was declined, and nothing was changed",
            Settlement::Expired => "expired, and nothing was changed",
            Settlement::Voided => "was withdrawn, and nothing was changed",
        };
        self.tell_model(format!("Your {} request {fate}.", approval.call.tool), false);
    }
}

fn pending(by: Approver) -> ToolResult {
    let message = match by {
        Approver::Visitor => {
            "Not done yet. A card with the details follows your reply, and the visitor must approve it there; their \
             saying yes does not count. Ask them briefly to do so. Do not call the tool again."
        }
        Approver::Staff => {
            "Not done yet. A member of staff must approve it, and you will be told the result. Say so, and do not call \
             the tool again."
        }
    };
    ToolResult::pending(message)
}
