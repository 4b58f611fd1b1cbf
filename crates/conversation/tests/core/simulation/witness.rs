//! The checkers. They judge from what the channel, the backend and the model saw, and from the inputs and answers
//! that were committed. They read no event, state or check of the core, except to compare a replay with it.
//!
//! Texts carry marks such as `Question12`, `Draft40p1` and `Staff7`, by which they are followed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use prusik_conversation::prompt::{Message, Prompt};
use prusik_conversation::*;

use super::engine::{Engine, Entry, visitor_of};
use super::standing::Standings;
use crate::fixtures::*;

pub const HARD_CASES: [&str; 15] = [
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
    settings: Settings,
    standings: Standings,
    chats: Vec<Watched>,
    unchecked_acknowledgements: Vec<String>,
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
    /// A person's echo may be waiting for a send to settle, and then takes over even after a release.
    echo_may_be_held: bool,
    closed: bool,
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
    may_be_dropped: bool,
}

/// The words of a text that carry this mark.
pub fn marked<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(move |word| word.starts_with(mark))
}

fn draft_mark(text: &str) -> Option<(u32, u32)> {
    let (draft, paragraph) = marked(text, "Draft").next()?.strip_prefix("Draft")?.split_once('p')?;
    Some((draft.parse().ok()?, paragraph.parse().ok()?))
}

impl Witness {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn knows(&self, conversation: usize) -> bool {
        conversation < self.chats.len()
    }

    pub fn acknowledged(&mut self, key: String, input: &Input) {
        self.unchecked_acknowledgements.extend(matches!(input, Input::Message(_)).then_some(key));
    }

    pub fn check_acknowledged(&mut self, durable: &[Entry]) {
        for key in self.unchecked_acknowledgements.drain(..) {
            let kept = durable.iter().any(|entry| entry.key.as_ref() == Some(&key) && !entry.record.events.is_empty());
            assert!(kept, "P1: {key} was acknowledged and is not on disk");
        }
    }

    pub fn committed(&mut self, Entry { conversation, record, outcome, .. }: &Entry) {
        if let Input::Open(opening) = &record.input {
            let theirs = self.chats.iter().rfind(|chat| chat.replica.contact == opening.contact);
            let shown =
                opening.carried.exchange.iter().any(|said| !said.by_visitor && said.text.contains("post.example"));
            let has_tracking_link = shown && theirs.is_some_and(|chat| chat.has_tracking_link);
            self.chats.push(Watched { has_tracking_link, ..Watched::new(opening) });
        }
        let chat = &mut self.chats[*conversation];
        record.events.iter().for_each(|event| drop(chat.replica.apply(record.at, event)));
        for event in &record.events {
            match event {
                Event::Prompted { terms, .. } => chat.prompts_expire_at.extend(terms.expires_at),
                Event::SendFailed { message, part, reason } if reason.contains("valid for") => {
                    let expired = chat.prompts_expire_at.iter().any(|at| *at <= record.at);
                    chat.parts.get_mut(&(*message, *part)).into_iter().for_each(|part| part.may_be_dropped |= expired);
                }
                _ => {}
            }
        }
        match (&record.input, outcome) {
            (Input::Claim { id }, Outcome::Granted { .. }) => {
                let text = self.parcels[&(*conversation, *id)].clone();
                self.granted(*conversation, *id, &text, record.at);
            }
            (Input::Claim { .. }, _) if record.at < chat.human_until => {
                self.reached.insert("claim refused after a takeover");
            }
            (input, Outcome::Accepted) => {
                let by_a_person = matches!(input, Input::Echo(echo) if chat.is_a_persons(echo));
                chat.accepted(input, record.at);
                self.standings.accepted(*conversation, &chat.replica, input);
                if by_a_person {
                    self.standings.attended(*conversation);
                }
                // The handoff's line answers what the model had seen.
                if matches!(input, Input::ModelAnswered { answer, .. } if answer.calls.iter().any(|c| c.name == HANDOFF))
                {
                    self.standings.answered(*conversation, |mark| chat.seen.contains_key(mark));
                }
            }
            _ => {}
        }
    }

    fn granted(&mut self, conversation: usize, id: SendId, text: &str, at: Millis) {
        let (chat, draft) = (&mut self.chats[conversation], draft_mark(text).map(|(draft, _)| draft));
        chat.granted(id, text, at);
        self.standings.granted(conversation, &chat.replica, id.message, text, draft);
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
            let cleared = !text.contains("vile") && marked(text, "Question").all(|mark| self.judged.contains(mark));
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

    pub fn check_fold(&mut self, live: &[Conversation]) {
        assert!(self.chats.iter().map(|chat| &chat.replica).eq(live), "P7: the state is not the fold of the log");
        live.iter().enumerate().for_each(|(index, state)| self.standings.check_inbox(index, state));
    }

    /// Nothing more will happen.
    pub fn settled(self, engine: &Engine) -> BTreeSet<&'static str> {
        for (index, (chat, state)) in self.chats.iter().zip(&engine.live).enumerate() {
            assert!(!state.is_busy(), "settling: #{index} is stuck: {:?}", state.snapshot(engine.workspace).doing);
            // With a limit on replies the agent may go quiet, and P13 says what must happen then.
            assert!(
                chat.owed.is_empty() || self.settings.replies_per_hour > 0,
                "P1: #{index} never answered {:?}",
                chat.owed
            );
            for part in chat.parts.values() {
                let accounted_for = !part.copies.is_empty() || part.may_be_dropped || part.doubtful.len() > 1;
                // No template reopens the window of someone who opted out.
                let out_of_reach = part.met_closed_window && self.standings.ever_stopped.contains(&visitor_of(state));
                assert!(accounted_for || out_of_reach || chat.closed, "P6: #{index} lost {:?}", part.text);
            }
            let stored = serde_json::to_vec(&engine.records(index)).expect("records can be written");
            let records: Vec<Record> = serde_json::from_slice(&stored).expect("records can be read");
            let mut replay = Conversation::before(&records[0]).expect("the log starts with its opening");
            for Record { input, at, seed, events, .. } in &records {
                assert_eq!(replay.decide(engine.workspace, input, *at, seed).events, *events, "P7: replay differs");
            }
            assert_eq!(replay, *state, "P7: replay ends in another state");
        }
        self.reached.into_iter().chain(self.standings.reached).collect()
    }
}

impl Watched {
    fn new(opening: &Opening) -> Self {
        Self {
            replica: Conversation::new(opening),
            human_until: 0,
            handed_off: false,
            echo_may_be_held: false,
            closed: false,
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

    fn is_a_persons(&self, echo: &Echo) -> bool {
        self.parts.values().all(|part| !part.copies.contains(&echo.external_id))
    }

    fn accepted(&mut self, input: &Input, at: Millis) {
        match input {
            Input::Message(Inbound { external_id: Some(id), text, attachments, .. }) if !self.handed_off => {
                let words = attachments.first().and_then(|file| file.source.as_ref()).unwrap_or(text);
                self.owed.insert(id.clone(), words.clone());
            }
            Input::Activity { activity: Activity::Unsent { target } | Activity::Edited { target, .. } } => {
                self.owed.remove(target);
            }
            Input::Staff { action: StaffAction::Reply { text }, .. } => {
                self.staff_replies.push(text.clone());
                self.taken_over(at);
            }
            Input::Staff { action: StaffAction::Takeover, .. } => self.taken_over(at),
            Input::Echo(echo) if echo.external_id.starts_with("app") => {
                self.echo_may_be_held = self.replica.channel == INSTAGRAM;
                self.taken_over(at);
            }
            // Routing asks only a contact's last two conversations, so an older one's echo counts as a person's.
            Input::Echo(echo) if self.is_a_persons(echo) => {
                self.hand_off();
            }
            Input::Staff { action: StaffAction::Release, .. } => {
                (self.human_until, self.handed_off) = (0, self.echo_may_be_held)
            }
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
        self.parts.values_mut().for_each(|part| part.may_be_dropped |= draft_mark(&part.text).is_some());
    }

    /// A question counts as answered from the grant; that each granted part arrives is checked apart.
    fn granted(&mut self, id: SendId, text: &str, at: Millis) {
        let draft = draft_mark(text).map(|(draft, _)| draft);
        assert!(draft.is_none() || at >= self.human_until, "P5: {text:?} was granted after a takeover");
        self.echo_may_be_held = false;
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
        self.owed.retain(|_, words| {
            let blocked = text.starts_with("Sorry, I can't help") && words.contains("vile");
            !blocked && first_seen(words).is_none_or(|first| Some(first) > answers_up_to)
        });
        if text.starts_with("I've passed") {
            self.hand_off();
        }
    }
}
