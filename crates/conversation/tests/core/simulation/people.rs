//! Visitors and staff. A visitor knows only what has reached them.

use prusik_conversation::*;
use prusik_messages::{Act, Recipient, SendMessage};
use prusik_partition::commands::{Caller, OfferSignIn, Proof, Say, SignIn};

use super::routes::{address_of, phone_of};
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
    /// The token that their browser holds.
    proof: Option<Proof>,
}

#[derive(Clone)]
struct SeenCard {
    order: String,
    code: String,
    choice: String,
}

impl Visitor {
    pub fn new(channel: Channel) -> Self {
        Self {
            channel,
            window_shut: false,
            last_received: None,
            last_sent: String::new(),
            cards: Vec::new(),
            proof: None,
        }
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
            7..14 if on_web => {
                self.visitors[visitor].proof = (!self.one_in(7)).then(|| self.proof(visitor));
                let Caller { visitor, proof } = self.caller(visitor);
                return self.soon(Job::SignIn(SignIn { visitor, token: proof.map(Ok) }));
            }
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
        match input {
            Input::Message(message) => self.visitor_says(visitor, message),
            other => self.webhook(visitor, other),
        }
    }

    pub fn visitor_says(&mut self, visitor: usize, mut message: Inbound) {
        self.visitors[visitor].window_shut = false;
        message.external_id = message.external_id.or_else(|| Some(format!("in-{}", self.number())));
        if self.visitors[visitor].channel == WEB {
            return self.soon(Job::Say(Say { caller: self.caller(visitor), message, file: None }));
        }
        self.webhook(visitor, Input::Message(Inbound { address: address_of(visitor), ..message }));
    }

    fn caller(&self, visitor: usize) -> Caller {
        let (alias, proof) = (address_of(visitor).user_id.unwrap_or_default(), self.visitors[visitor].proof.clone());
        Caller { visitor: prusik_messages::Visitor { channel: WEB, alias }, proof }
    }

    pub fn webhook(&mut self, visitor: usize, input: Input) {
        let delay = self.latency();
        self.webhook_after(delay, visitor, input);
    }

    pub fn webhook_after(&mut self, delay: Millis, visitor: usize, mut input: Input) {
        if let Input::Echo(Echo { address, .. }) | Input::Consent { address, .. } = &mut input {
            *address = address_of(visitor);
        }
        let (channel, aliases) = (self.visitors[visitor].channel, self.aliases(visitor));
        let dedup_key = Some(format!("key-{}", self.number()));
        self.after(delay, Job::Webhook(Envelope { channel, aliases, dedup_key, input, account: None }));
    }

    /// WhatsApp gives a person's id, their phone number, or both. The number comes alone only once it has led to them.
    fn aliases(&mut self, visitor: usize) -> Vec<String> {
        let (id, phone) = (address_of(visitor).user_id.unwrap_or_default(), phone_of(visitor));
        match self.random.u32(..3) {
            _ if self.visitors[visitor].channel != WHATSAPP => vec![id],
            0 if self.engine.disk.has_synced_alias(WHATSAPP, &phone) => vec![phone],
            1 => vec![id],
            _ => vec![id, phone],
        }
    }

    pub fn visitor_confirms(&mut self, visitor: usize) {
        let cards = &self.visitors[visitor].cards;
        let Some(card) = cards.iter().rev().nth(self.random.usize(..5) / 3).cloned() else { return };
        let inbound = match self.random.u32(..5) {
            0 => text(&format!("NO {}", card.code)),
            way => {
                self.witness.approved(visitor, "cancel_order", &card.order, &card.choice);
                self.witness.orders.visitor_approved(card.choice.trim_start_matches("approve:"));
                if way < 3 { text(&card.code) } else { tap(card.choice) }
            }
        };
        self.visitor_sends(visitor, Input::Message(inbound));
    }

    pub fn visitor_reads(&mut self, conversation: usize, words: &str, choice: Option<String>) {
        let visitor = self.witness.visitor_in(conversation);
        let after = |start: &str| words.split_once(start).and_then(|(_, rest)| rest.split_whitespace().next());
        if let (Some(choice), Some(order), Some(code)) = (choice, marked(words, "Item").next(), after("Reply ")) {
            let ships = self.witness.orders.has_rules && self.one_in(3);
            self.witness.orders.card_seen(choice.trim_start_matches("approve:"), order, ships);
            self.visitors[visitor].cards.push(SeenCard { order: order.into(), code: code.into(), choice });
            (0..self.random.u32(..3)).for_each(|_| self.soon(Job::VisitorConfirms(visitor)));
        }
        if let Some(link) = after("prusik_link=") {
            let offer = OfferSignIn { link: link.into(), proof: self.proof(visitor) };
            self.soon(Job::OfferSignIn(visitor, offer));
        }
    }

    fn proof(&mut self, visitor: usize) -> Proof {
        let subject = format!("{}-{visitor}", self.pick(&["maya", "maya", "maya", "omar"]));
        let identity = Identity { subject, expires_at: self.now + self.pick(&[10 * SECOND, 10 * MINUTE, DAY]) };
        self.witness.token_issued(visitor, &identity);
        Proof { identity, token: format!("token-{}", self.number()) }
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
        let (service, valid_for_ms) = (self.one_in(3), self.pick(&[Some(5 * SECOND), None, None]));
        let key = format!("{}{}", if service { "Service" } else { "Offer" }, self.number());
        let content = self.pick(&[notice(&key), prompt(&key), template(&key)]);
        let at = self.pick(&[None, None, Some(SECOND), Some(MINUTE)]).map(|delay| self.now + delay);
        let (channel, aliases) = (self.visitors[visitor].channel, self.aliases(visitor));
        let to = match self.witness.conversations_of(visitor).pop().filter(|_| self.random.bool()) {
            Some(oldest) => Recipient::Conversation { id: self.witness.state(oldest).id.clone() },
            None => Recipient::Address { channel, aliases, address: address_of(visitor) },
        };
        self.soon(Job::Send(SendMessage {
            key,
            to,
            content,
            at,
            by: ana(),
            service,
            valid_for_ms,
            account: None,
            names_account: false,
            note: None,
            unless_replied_since: None,
        }));
    }

    pub fn staff_act(&mut self, visitor: usize) {
        let theirs = self.witness.conversations_of(visitor);
        let Some(&conversation) = theirs.first() else { return };
        if self.closes_often {
            return self.act(conversation, StaffAction::Close);
        }
        let words = format!("Staff{} here", self.number());
        let snapshot = |index: usize| self.witness.state(index).snapshot(&self.engine.workspace);
        let pending = snapshot(conversation).approvals;
        if let Some((conversation, write)) =
            theirs.iter().find_map(|it| Some((*it, snapshot(*it).unknown_writes.pop()?)))
            && self.random.bool()
        {
            let action = StaffAction::Settle { write: write.id, ran: self.random.bool() };
            return self.act(conversation, action);
        }
        let action = match (self.random.u32(..14), pending.into_iter().next()) {
            (0..8, Some(request)) => {
                if request.tool == "refund" {
                    let order = request.arguments["order"].as_str().unwrap_or_default();
                    self.witness.approved(visitor, "refund", order, &request.id);
                }
                self.witness.orders.staff_approved(&request.id);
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
        self.act(conversation, action);
    }

    /// A double click sends it twice, under one key.
    fn act(&mut self, conversation: usize, action: StaffAction) {
        let (conversation, key) = (self.witness.state(conversation).id.clone(), Some(self.number().to_string()));
        self.over_the_bus(Job::Act(Act { conversation, by: ana(), action, key, file: None }));
    }
}
