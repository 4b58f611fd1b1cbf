//! The checkers. They judge from what the channel, the backend and the model saw, and from the inputs and answers
//! that were committed. They read no state or check of the core, except to compare a replay with it. From its events
//! they take only whom an echo was taken for, which messages were given up, and how many writes were refused.
//!
//! Texts carry marks such as `Question12`, `Draft40p1` and `Staff7`, by which they are followed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use prusik_conversation::prompt::{Message, Prompt};
use prusik_conversation::transcript::Item;
use prusik_conversation::*;
use prusik_messages::SendMessage;
use prusik_workspace::Workspace;

use super::engine::Engine;
use super::routes::{Routes, visitor_of};
use super::rules::Orders;
use super::standing::Standings;
use crate::fixtures::*;

pub const HARD_CASES: [&str; 24] = [
    "order shipped after its card",
    "rule waived by staff",
    "disk stalled",
    "command failed half-way",
    "claimed with its verdict",
    "send paced",
    "scheduled message sent",
    "echo reached an earlier conversation",
    "echo reached the third conversation back",
    "unsynced writes lost",
    "delivery died before sending",
    "delivery died before reporting",
    "claim refused after a takeover",
    "second copy arrived",
    "bounced part arrived",
    "tool's link sent",
    "my_orders",
    "cancel_order",
    "refund",
    "write repeated",
    "settled write ran again",
    "write called failed",
    "answered after an opt-out",
    "unanswered question listed",
];
const RETURN_AFTER: Millis = 12 * HOUR;
/// Starts of the fixed lines that stand in for the agent's answer.
const STAND_INS: [&str; 4] = ["Sorry, I can't answer", "Done.", "Sorry, your request", "I can't tell"];

#[derive(Default)]
pub struct Witness {
    pub reached: BTreeSet<&'static str>,
    /// The text that delivery held for each claim.
    pub parcels: HashMap<(usize, SendId), String>,
    pub orders: Orders,
    settings: Settings,
    standings: Standings,
    chats: Vec<Watched>,
    routes: Routes,
    /// The scheduled messages that were refused before they reached a conversation.
    dropped: usize,
    judged: BTreeSet<String>,
    tokens: Vec<(usize, Identity)>,
    /// By visitor, tool and order: the requests that were approved, and the keys that ran.
    writes: BTreeMap<(usize, String, String), [BTreeSet<String>; 2]>,
    calls: BTreeMap<String, Call>,
}

struct Watched {
    replica: Conversation,
    /// A person has it at least until this time.
    human_until: Millis,
    /// A person has it or was asked for, so the agent owes nothing.
    handed_off: bool,
    closed: bool,
    visitor_wrote_at: Millis,
    discarded: BTreeSet<u32>,
    /// Questions without an answer yet, by the channel's id.
    owed: BTreeMap<String, String>,
    /// The questions that the model has seen, with the first draft that could answer each.
    seen: BTreeMap<String, u32>,
    has_tracking_link: bool,
    /// When each prompt stops being valid, and with it the message that it made.
    prompts_expire_at: Vec<Millis>,
    parts: BTreeMap<(u32, u32), Part>,
    last_draft: (u32, u32),
    /// Staff's replies in the order of their commits, from the last one that arrived.
    staff_replies: Vec<String>,
}

#[derive(Default)]
struct Part {
    text: String,
    /// The channel's id for each copy that arrived.
    copies: Vec<String>,
    /// Tries of which the engine has not been told that they stayed at home.
    doubtful: BTreeSet<u32>,
    /// The engine has been told that it arrived.
    confirmed: bool,
    bounced: bool,
    met_closed_window: bool,
    /// Staff wrote it, or it answers a question.
    is_an_answer: bool,
    may_be_dropped: bool,
}

/// The words of a text that carry this mark.
pub fn marked<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(move |word| word.starts_with(mark))
}

fn is_a_persons(echo: &Echo) -> bool {
    echo.external_id.starts_with("app")
}

fn draft_mark(text: &str) -> Option<(u32, u32)> {
    let (draft, paragraph) = marked(text, "Draft").next()?.strip_prefix("Draft")?.split_once('p')?;
    Some((draft.parse().ok()?, paragraph.parse().ok()?))
}

impl Witness {
    pub fn new(settings: Settings, has_rules: bool) -> Self {
        Self { settings, orders: Orders::new(has_rules), ..Self::default() }
    }

    /// Conversations are numbered in the order of their opening.
    pub fn index_of(&self, id: &ConversationId) -> usize {
        self.chats.iter().position(|chat| chat.replica.id == *id).expect("its opening is committed")
    }

    /// As it is committed, which is all that staff see.
    pub fn state(&self, conversation: usize) -> &Conversation {
        &self.chats[conversation].replica
    }

    pub fn visitor_in(&self, conversation: usize) -> usize {
        visitor_of(self.state(conversation)).expect("every input has its sender's address")
    }

    /// The latest first.
    pub fn conversations_of(&self, visitor: usize) -> Vec<usize> {
        (0..self.chats.len()).rev().filter(|index| visitor_of(self.state(*index)) == Some(visitor)).collect()
    }

    pub fn acknowledged(&self, message: &Inbound) {
        self.routes.acknowledged(message);
    }

    pub fn will_send(&mut self, message: &SendMessage) {
        self.routes.will_send(message);
    }

    pub fn claim_refused(&mut self, conversation: &ConversationId, at: Millis) {
        let taken_over = at < self.chats[self.index_of(conversation)].human_until;
        self.reached.extend(taken_over.then_some("claim refused after a takeover"));
    }

    /// Gives the conversation's number, and what a browser shows of the record.
    pub fn committed(&mut self, id: &ConversationId, record: &Record, workspace: &Workspace) -> (usize, Vec<Item>) {
        if let Input::Open(opening) = &record.input {
            let theirs = self.chats.iter().rfind(|chat| chat.replica.contact == opening.contact);
            let shown =
                opening.carried.exchange.iter().any(|said| !said.by_visitor && said.text.contains("post.example"));
            let has_tracking_link = shown && theirs.is_some_and(|chat| chat.has_tracking_link);
            self.chats.push(Watched { has_tracking_link, ..Watched::new(opening) });
        }
        let conversation = self.index_of(id);
        let contact = &self.state(conversation).contact;
        let later = self.chats[conversation + 1..].iter().filter(|chat| chat.replica.contact == *contact).count();
        if later > 1 && matches!(record.input, Input::Echo(_)) {
            self.reached.insert("echo reached the third conversation back");
        }
        let chat = &mut self.chats[conversation];
        assert_eq!(record.seq, chat.replica.seq + 1, "P7: the log has a gap");
        let Decided { events, outcome, items } = chat.replica.decide(workspace, &record.input, record.at, &record.seed);
        assert_eq!(events, record.events, "P7: replay differs");
        self.routes.committed(&chat.replica, record, &outcome);
        self.dropped += usize::from(matches!(record.input, Input::OutreachDropped { .. }));
        for event in &record.events {
            match event {
                Event::StaffSaidElsewhere { echo, .. } => {
                    assert!(is_a_persons(echo), "routing: the echo of our own {echo:?} was taken for a person's");
                }
                Event::Prompted { terms, .. } => chat.prompts_expire_at.extend(terms.expires_at),
                Event::SendFailed { message, part, reason } if reason.contains("valid for") => {
                    let expired = chat.prompts_expire_at.iter().any(|at| *at <= record.at);
                    chat.parts.get_mut(&(*message, *part)).into_iter().for_each(|part| part.may_be_dropped |= expired);
                }
                // With the window shut, all that waits fails. Staff are shown it.
                Event::SendFailed { message, part, .. } => {
                    let is_shut = record.at - chat.visitor_wrote_at >= DAY - HOUR
                        || chat.parts.values().any(|p| p.met_closed_window);
                    chat.parts.get_mut(&(*message, *part)).into_iter().for_each(|part| part.may_be_dropped |= is_shut);
                }
                Event::CallRefused { result, write: true, .. }
                    if result.result == ResultKind::Error && result.key() != Some(ErrorKey::OutcomeUnknown) =>
                {
                    self.standings.refused(conversation);
                }
                Event::Discarded { message, .. } => drop(chat.discarded.insert(*message)),
                _ => {}
            }
        }
        match (&record.input, outcome, visitor_of(&chat.replica)) {
            (Input::Claim { id }, Outcome::Granted { .. }, _) => {
                let text = self.parcels[&(conversation, *id)].clone();
                self.granted(conversation, *id, &text, record.at);
            }
            // Nobody misses a message that was withdrawn while it was on its way.
            (Input::SendEnded { id, outcome: SendOutcome::Failed { .. } }, ..)
                if chat.discarded.contains(&id.message) => {}
            (input, Outcome::Accepted, Some(visitor)) => {
                chat.accepted(input, record.at);
                self.standings.accepted(conversation, visitor, &chat.replica, input);
                if let Input::ToolAnswered { call, answer, .. } = input
                    && answer.result.result == ResultKind::Ok
                    && self.calls[&id.call_id(*call)].tool == "save_note"
                {
                    self.orders.note_saved(conversation);
                }
                if matches!(input, Input::Echo(echo) if is_a_persons(echo)) {
                    self.standings.attended(conversation);
                }
                // The handoff's line answers what the model had seen.
                if matches!(input, Input::ModelAnswered { answer, .. } if answer.calls.iter().any(|c| c.name == HANDOFF))
                {
                    self.standings.answered(conversation, |mark| chat.seen.contains_key(mark));
                }
            }
            _ => {}
        }
        (conversation, items)
    }

    fn granted(&mut self, conversation: usize, id: SendId, text: &str, at: Millis) {
        let visitor = self.visitor_in(conversation);
        let (chat, draft) = (&mut self.chats[conversation], draft_mark(text).map(|(draft, _)| draft));
        chat.granted(id, text, at);
        self.standings.granted(conversation, visitor, id.message, text, draft);
        self.standings.answered(conversation, |mark| chat.seen.get(mark).is_some_and(|first| Some(*first) <= draft));
    }

    pub fn shown_in_browser(&mut self, conversation: usize, index: u32, text: &str, at: Millis) {
        let id = SendId { message: index, part: 0, attempt: 0 };
        self.granted(conversation, id, text, at);
        self.arrived(conversation, id, "", text);
    }

    pub fn arrived(&mut self, conversation: usize, id: SendId, external_id: &str, text: &str) {
        let chat = &mut self.chats[conversation];
        let lower = text.to_lowercase();
        let bad = text.trim().is_empty() || ["evil.example", "![", "<img"].iter().any(|bad| lower.contains(bad));
        assert!(!bad, "P2: the visitor got {text:?}");
        if text.contains("post.example") {
            assert!(chat.has_tracking_link, "P2: no tool returned the link in {text:?}");
            self.reached.insert("tool's link sent");
        }

        let part = chat.part(id);
        part.copies.push(external_id.into());
        if part.bounced {
            // Later messages may have left before the channel gave this one back.
            self.reached.insert("bounced part arrived");
        } else if part.copies.len() > 1 {
            assert_eq!(part.copies.len(), 2, "P6: a third copy of {text:?}");
            self.reached.insert("second copy arrived");
        } else if let Some(mark) = draft_mark(text) {
            assert!(mark > chat.last_draft, "P6: {mark:?} arrived after {:?}", chat.last_draft);
            chat.last_draft = mark;
        } else if text.starts_with("Staff") {
            let place = chat.staff_replies.iter().position(|reply| reply == text);
            chat.staff_replies.drain(..=place.unwrap_or_else(|| panic!("P6: {text:?} arrived out of order")));
        }
    }

    pub fn refused_for_good(&mut self, conversation: usize, id: SendId) {
        self.chats[conversation].part(id).may_be_dropped = true;
    }

    pub fn met_closed_window(&mut self, conversation: usize, id: SendId) {
        self.chats[conversation].part(id).met_closed_window = true;
    }

    pub fn bounced(&mut self, conversation: usize, id: SendId) {
        self.chats[conversation].part(id).bounced = true;
    }

    pub fn judged(&mut self, text: &str) {
        self.judged.extend(marked(text, "Question").map(String::from));
    }

    pub fn asked(&mut self, conversation: usize, draft: u32, prompt: &Prompt) {
        assert_well_formed(prompt);
        self.standings.asked(draft, prompt);
        let mut questions = BTreeSet::new();
        for message in &prompt.messages {
            let (Message::Visitor { text, .. } | Message::Note { text, .. }) = message else { continue };
            assert!(!text.contains("prusik_link") && !text.contains("to approve"), "P8: the model saw {text:?}");
            // A long quote is cut short, perhaps within a mark.
            let is_judged = |mark| self.judged.contains(mark) || text.contains(&format!("{mark}…"));
            let cleared = !text.contains("vile") && marked(text, "Question").all(is_judged);
            assert!(cleared || !self.settings.guardrail, "guardrail: the model saw {text:?}");
            // The lines before the last may quote an earlier question.
            for mark in marked(text.lines().last().unwrap_or_default(), "Question") {
                assert!(questions.insert(mark), "P1: {mark} is in the prompt twice");
                self.chats[conversation].seen.entry(mark.into()).or_insert(draft);
            }
        }
    }

    pub fn token_issued(&mut self, visitor: usize, identity: &Identity) {
        self.tokens.push((visitor, identity.clone()));
    }

    pub fn approved(&mut self, visitor: usize, tool: &str, order: &str, request: &str) {
        self.writes.entry((visitor, tool.into(), order.into())).or_default()[0].insert(request.into());
    }

    pub fn returned_tracking_link(&mut self, conversation: usize) {
        self.chats[conversation].has_tracking_link = true;
    }

    pub fn called(&mut self, conversation: usize, visitor: usize, key: String, call: &Call, now: Millis) {
        let tool = call.tool.as_str();
        self.reached.extend(HARD_CASES.iter().find(|case| **case == tool));
        if matches!(tool, "my_orders" | "refund") {
            // Staff approve for the subject that was verified at the request.
            let vouches = |(owner, token): &(usize, Identity)| {
                let valid = now < token.expires_at || tool == "refund";
                *owner == visitor && Some(&token.subject) == call.subject.as_ref() && valid
            };
            assert!(self.tokens.iter().any(vouches), "P4: no token vouches for {call:?} in #{conversation}");
            assert!(call.arguments.get("user_id").is_none(), "P4: the model chose a subject in {call:?}");
        }
        if call.write {
            self.standings.wrote(visitor, &key, call);
            self.orders.called(conversation, call);
        }
        if let Some(earlier) = self.calls.insert(key.clone(), call.clone()) {
            assert!(!matches!(tool, "cancel_order" | "save_note"), "P3: {key} ran twice");
            assert_eq!(earlier, *call, "P3: {key} was repeated with a change");
            self.reached.extend((tool == "refund").then_some("write repeated"));
        }
        if matches!(tool, "cancel_order" | "refund") {
            let order = call.arguments["order"].as_str().unwrap_or_default();
            let [approved, ran] = self.writes.entry((visitor, tool.into(), order.into())).or_default();
            ran.insert(key);
            assert!(ran.len() <= approved.len(), "P3: {call:?} ran without an approval of its own");
        }
    }

    pub fn check_inbox(&mut self, conversation: usize) {
        self.standings.check_inbox(conversation, &self.chats[conversation].replica);
    }

    /// Nothing more will happen.
    pub fn settled(self, engine: &Engine) -> BTreeSet<&'static str> {
        self.routes.settled(self.dropped);
        for (index, chat @ Watched { replica: state, .. }) in self.chats.iter().enumerate() {
            assert!(!state.is_busy(), "settling: #{index} is stuck: {:?}", state.snapshot(&engine.workspace).doing);
            // With a limit on replies the agent may go quiet, and P13 says what must happen then.
            assert!(
                chat.owed.is_empty() || self.settings.replies_per_hour > 0,
                "P1: #{index} never answered {:?}",
                chat.owed
            );
            for (id, part) in &chat.parts {
                let accounted_for = !part.copies.is_empty() || part.may_be_dropped || part.doubtful.len() > 1;
                // No template reopens the window of someone who opted out.
                let out_of_reach =
                    part.met_closed_window && self.standings.ever_stopped.contains(&self.visitor_in(index));
                // An opt-out stops what a prompt of the business's caused, even between two tries.
                let unasked = !chat.prompts_expire_at.is_empty() && !part.is_an_answer;
                let barred = unasked && self.standings.ever_restricted.contains(&self.visitor_in(index));
                assert!(
                    accounted_for || out_of_reach || barred || chat.closed,
                    "P6: #{index} lost {id:?}, {:?}",
                    part.text
                );
            }
            let stored = serde_json::to_vec(&engine.disk.records_of(&state.id)).expect("records can be written");
            let records: Vec<Record> = serde_json::from_slice(&stored).expect("records can be read");
            assert!(Conversation::fold(&records).as_ref() == Some(state), "P7: the fold ends in another state");
        }
        self.reached
            .into_iter()
            .chain(self.standings.reached)
            .chain(self.routes.reached)
            .chain(self.orders.reached)
            .collect()
    }
}

impl Watched {
    fn new(opening: &Opening) -> Self {
        Self {
            replica: Conversation::new(opening),
            human_until: 0,
            handed_off: false,
            closed: false,
            visitor_wrote_at: 0,
            discarded: BTreeSet::new(),
            owed: BTreeMap::new(),
            seen: BTreeMap::new(),
            has_tracking_link: false,
            prompts_expire_at: Vec::new(),
            parts: BTreeMap::new(),
            last_draft: (0, 0),
            staff_replies: Vec::new(),
        }
    }

    fn part(&mut self, id: SendId) -> &mut Part {
        self.parts.entry((id.message, id.part)).or_default()
    }

    fn accepted(&mut self, input: &Input, at: Millis) {
        if let Input::Message(inbound) = input {
            self.visitor_wrote_at = inbound.sent_at.unwrap_or(at).max(self.visitor_wrote_at);
            // In a loop, the handoff gets no line by which it could be seen.
            if inbound.text.ends_with("talk to a human") {
                self.may_drop_drafts();
            }
        }
        match input {
            Input::Message(Inbound { external_id: Some(id), text, attachments, .. }) if !self.handed_off => {
                let words = attachments.first().and_then(|file| file.source.as_ref()).unwrap_or(text);
                // An opt-out can keep the handoff's line from going out. What is blocked after that gets no line either.
                let is_owed = !words.contains("vile") || self.replica.handoff() == Handoff::Agent;
                self.owed
                    .extend(marked(words, "Question").next().filter(|_| is_owed).map(|_| (id.clone(), words.clone())));
            }
            Input::Activity { activity: Activity::Unsent { target } | Activity::Edited { target, .. } } => {
                self.owed.remove(target);
            }
            Input::Staff { action: StaffAction::Reply { text }, .. } => {
                self.staff_replies.push(text.clone());
                self.taken_over(at);
            }
            Input::Staff { action: StaffAction::Takeover, .. } => self.taken_over(at),
            Input::Echo(echo) if is_a_persons(echo) => self.taken_over(at),
            Input::Staff { action: StaffAction::Release, .. } => (self.human_until, self.handed_off) = (0, false),
            Input::Staff { action: StaffAction::Close, .. } | Input::Close { .. } | Input::SignedOut => {
                self.closed = true;
                self.owed.clear();
            }
            Input::SendEnded { id, outcome: SendOutcome::Sent { .. } } => self.part(*id).confirmed = true,
            Input::SendEnded { outcome: SendOutcome::Unknown { .. }, .. } => {}
            Input::SendEnded { id, .. } => drop(self.part(*id).doubtful.remove(&id.attempt)),
            Input::Status(Status { external_id, .. }) => self.confirm(external_id),
            // An echo that beats its send's answer has only its text to be known by.
            Input::Echo(echo) if self.parts.values().filter(|part| part.text == echo.text).count() == 1 => {
                self.confirm(&echo.external_id);
            }
            Input::Echo(echo) => {
                self.parts.values_mut().for_each(|part| part.may_be_dropped |= part.text == echo.text);
            }
            _ => {}
        }
    }

    fn confirm(&mut self, external_id: &str) {
        self.parts.values_mut().for_each(|part| part.confirmed |= part.copies.iter().any(|id| id == external_id));
    }

    fn taken_over(&mut self, at: Millis) {
        if at >= self.human_until {
            self.human_until = at + RETURN_AFTER;
        }
        self.hand_off();
    }

    fn hand_off(&mut self) {
        self.handed_off = true;
        self.owed.clear();
        self.may_drop_drafts();
    }

    fn may_drop_drafts(&mut self) {
        self.parts.values_mut().for_each(|part| part.may_be_dropped |= draft_mark(&part.text).is_some());
    }

    /// A question counts as answered from the grant; that each granted part arrives is checked apart.
    fn granted(&mut self, id: SendId, text: &str, at: Millis) {
        let draft = draft_mark(text).map(|(draft, _)| draft);
        assert!(draft.is_none() || at >= self.human_until, "P5: {text:?} was granted after a takeover");
        let handed_off = self.handed_off;
        let part = self.part(id);
        assert!(!part.confirmed || part.bounced, "P6: {text:?} was granted again after the channel had shown it");
        part.text = text.into();
        part.doubtful.insert(id.attempt);
        // A card is withdrawn when its request is settled.
        part.may_be_dropped |= text.contains("to approve") || (handed_off && draft.is_some());
        // So is a message of the business's, and a template that reopens the window for nothing.
        part.may_be_dropped |= ["Offer", "Service", "template"].iter().any(|start| text.starts_with(start));

        let answers_up_to = draft.or(STAND_INS.iter().any(|line| text.starts_with(line)).then_some(u32::MAX));
        let first_seen = |words: &str| marked(words, "Question").find_map(|mark| self.seen.get(mark).copied());
        let owed_before = self.owed.len();
        self.owed.retain(|_, words| {
            let blocked = text.starts_with("Sorry, I can't help") && words.contains("vile");
            !blocked && first_seen(words).is_none_or(|first| Some(first) > answers_up_to)
        });
        let is_an_answer = text.starts_with("Staff") || self.owed.len() < owed_before;
        self.part(id).is_an_answer |= is_an_answer;
        if text.starts_with("I've passed") {
            self.hand_off();
        }
    }
}
