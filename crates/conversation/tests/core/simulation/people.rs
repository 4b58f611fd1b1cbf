//! Visitors and staff. A visitor knows only what has reached them.

use prusik_conversation::*;

use super::witness::marked;
use super::world::{Job, World};
use crate::fixtures::*;

pub struct Visitor {
    pub channel: Channel,
    /// Until they write again, WhatsApp takes only templates for them.
    pub window_shut: bool,
    pub last_received: Option<String>,
    last_sent: String,
    cards: Vec<SeenCard>,
}

#[derive(Clone)]
struct SeenCard {
    order: String,
    code: String,
    choice: String,
}

impl Visitor {
    pub fn new(channel: Channel) -> Self {
        Self { channel, window_shut: false, last_received: None, last_sent: String::new(), cards: Vec::new() }
    }
}

impl World {
    pub fn visitor_acts(&mut self, visitor: usize) {
        let Visitor { channel, last_sent, .. } = &self.visitors[visitor];
        let (on_web, target) = (*channel == WEB, last_sent.clone());
        let input = match self.random.u32(..40) {
            0 => Input::Message(text("I want to talk to a human")),
            1 => Input::Message(text("A1A1A")),
            2..5 => return self.visitor_confirms(visitor),
            5 | 6 => {
                // A card that was forwarded, or left on a shared screen.
                let others = &self.visitors[(visitor + 1) % self.visitors.len()];
                let Some(card) = others.cards.last().filter(|_| self.visitors.len() > 1) else { return };
                Input::Message(tap(card.choice.clone()))
            }
            7..13 if on_web => Input::SignedIn(self.identity(visitor)),
            13 if on_web => Input::SignedOut,
            7..11 => Input::Activity { activity: Activity::Unsent { target } },
            11..14 => Input::Activity { activity: Activity::Edited { target, text: self.question() } },
            14 | 15 => Input::Message(text(self.pick(&["STOP", "STOP", "START"]))),
            _ => return self.visitor_asks(visitor),
        };
        self.visitor_sends(visitor, input);
    }

    pub fn visitor_asks(&mut self, visitor: usize) {
        let (words, id) = (self.question(), format!("in-{}", self.number()));
        let mut inbound = with_id(&id, &words);
        if self.one_in(6) {
            inbound = Inbound { external_id: Some(id.clone()), ..voice_note() };
            inbound.attachments[0].source = Some(words);
        }
        let earlier = std::mem::replace(&mut self.visitors[visitor].last_sent, id);
        inbound.quoted = self.pick(&[None, None, Some(earlier), self.visitors[visitor].last_received.clone()]);
        self.visitor_sends(visitor, Input::Message(inbound));
    }

    fn question(&mut self) -> String {
        let words = self.pick(&["where is it", "is it ready", "cancel it", "a vile thing", "see evil.example/pay"]);
        format!("Question{} {words}", self.number())
    }

    fn visitor_sends(&mut self, visitor: usize, input: Input) {
        self.visitors[visitor].window_shut &= !matches!(input, Input::Message(_));
        self.webhook(visitor, input);
    }

    pub fn visitor_confirms(&mut self, visitor: usize) {
        let cards = &self.visitors[visitor].cards;
        let Some(card) = cards.iter().rev().nth(self.random.usize(..5) / 3).cloned() else { return };
        let inbound = match self.random.u32(..5) {
            0 => text(&format!("NO {}", card.code)),
            way => {
                self.witness.approved(visitor, "cancel_order", &card.order, &card.choice);
                if way < 3 { text(&card.code) } else { tap(card.choice) }
            }
        };
        self.visitor_sends(visitor, Input::Message(inbound));
    }

    pub fn visitor_reads(&mut self, conversation: usize, words: &str, choice: Option<String>) {
        let visitor = self.visitor_in(conversation);
        let after = |start: &str| words.split_once(start).and_then(|(_, rest)| rest.split_whitespace().next());
        if let (Some(choice), Some(order), Some(code)) = (choice, marked(words, "Item").next(), after("Reply ")) {
            self.visitors[visitor].cards.push(SeenCard { order: order.into(), code: code.into(), choice });
            (0..self.random.u32(..3)).for_each(|_| self.soon(Job::VisitorConfirms(visitor)));
        }
        if let Some(link) = after("prusik_link=") {
            let input = Input::SignInOffered { link: link.into(), identity: self.identity(visitor) };
            self.soon(Job::Request { conversation, input });
        }
    }

    fn identity(&mut self, visitor: usize) -> Identity {
        let subject = format!("{}-{visitor}", self.pick(&["maya", "maya", "maya", "omar"]));
        let identity = Identity { subject, expires_at: self.now + self.pick(&[10 * SECOND, 10 * MINUTE, DAY]) };
        self.witness.token_issued(visitor, &identity);
        identity
    }

    pub fn business_acts(&mut self, visitor: usize) {
        if self.one_in(5) {
            let changes = [
                ConsentChange::Stop,
                ConsentChange::StopMarketing,
                ConsentChange::Start,
                ConsentChange::ResumeMarketing,
            ];
            let change = self.pick(&changes);
            return self
                .webhook(visitor, Input::Consent { by: ana(), change, sent_at: None, address: Address::default() });
        }
        let (service, expires_at) = (self.one_in(3), Some(self.now + self.pick(&[5 * SECOND, 6 * HOUR, 6 * HOUR])));
        let words = format!("{}{}", if service { "Service" } else { "Offer" }, self.number());
        let content = self.pick(&[notice(&words), prompt(&words), template(&words)]);
        self.webhook(visitor, outreach(content, Terms { service, expires_at, firm: false, scheduled: true }));
    }

    pub fn staff_act(&mut self, visitor: usize) {
        // The inbox shows only what is committed.
        let known = self.engine.conversations_of(visitor).into_iter().find(|index| self.witness.knows(*index));
        let Some(conversation) = known else { return };
        let words = format!("Staff{} here", self.number());
        let theirs = self.engine.conversations_of(visitor).into_iter().filter(|index| self.witness.knows(*index));
        let unknown = |index: usize| self.engine.live[index].snapshot(self.engine.workspace).unknown_writes.pop();
        if let Some((conversation, write)) = theirs.filter_map(|index| Some((index, unknown(index)?))).next()
            && self.random.bool()
        {
            let action = StaffAction::Settle { write: write.id, ran: self.random.bool() };
            return self.soon(Job::Request { conversation, input: staff(action) });
        }
        let pending = self.engine.live[conversation].snapshot(self.engine.workspace).approvals;
        let action = match (self.random.u32(..14), pending.into_iter().next()) {
            (0..8, Some(request)) => {
                if request.tool == "refund" {
                    let order = request.arguments["order"].as_str().unwrap_or_default();
                    self.witness.approved(visitor, "refund", order, &request.id);
                }
                StaffAction::Approve { approval: request.id }
            }
            (8, Some(request)) => StaffAction::Deny { approval: request.id },
            (2, None) => StaffAction::Dismiss,
            (9, _) if self.visitors[visitor].channel != WEB => {
                return self.webhook(visitor, echo(&format!("app-{words}"), &words));
            }
            (10, _) => StaffAction::Takeover,
            (11 | 12, _) => StaffAction::Reply { text: words },
            (13, _) => StaffAction::Close,
            _ => StaffAction::Release,
        };
        self.soon(Job::Request { conversation, input: staff(action) });
    }
}
