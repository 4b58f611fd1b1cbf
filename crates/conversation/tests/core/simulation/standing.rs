//! The checkers of P10, P12 and P13. They judge from the inputs that were committed, from what the backend and the
//! channel saw, and from the one thing that staff see: whether a conversation is listed as needing a person.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::prompt::{Message, Prompt};
use prusik_conversation::*;

use super::witness::marked;

#[derive(Default)]
pub struct Standings {
    pub reached: BTreeSet<&'static str>,
    /// By idempotency key, the writes that reached the backend and whose outcome nobody knows.
    doubts: BTreeMap<String, (usize, Call)>,
    settled: Vec<(usize, Call)>,
    /// By visitor: whether they have stopped all messages, and marketing.
    stops: BTreeMap<usize, (bool, bool)>,
    pub ever_stopped: BTreeSet<usize>,
    /// Those, and the visitors who have only ever stopped marketing.
    pub ever_restricted: BTreeSet<usize>,
    /// The drafts that only a prompt can have caused, and whether each is a service message.
    unasked: BTreeMap<u32, bool>,
    chats: BTreeMap<usize, Owed>,
}

#[derive(Default)]
struct Owed {
    /// By the channel's id, the mark of each question that neither the agent nor a person has answered.
    questions: BTreeMap<String, String>,
    send_failed: bool,
    /// How many writes the backend or the engine has turned down, and the messages that said so.
    turned_down: usize,
    called_failed: BTreeSet<u32>,
}

fn is_same(one: &Call, other: &Call) -> bool {
    let someone_else = one.subject.is_some() && other.subject.is_some() && one.subject != other.subject;
    (&one.tool, &one.arguments) == (&other.tool, &other.arguments) && !someone_else
}

impl Standings {
    pub fn wrote(&mut self, visitor: usize, key: &str, call: &Call) {
        let repeats = |(theirs, earlier): &(usize, Call)| *theirs == visitor && is_same(earlier, call);
        let earlier = self.doubts.iter().find(|(other, doubt)| *other != key && repeats(doubt));
        assert!(earlier.is_none(), "P10: {key} repeats {earlier:?}, which nobody has settled");
        self.reached.extend(self.settled.iter().any(repeats).then_some("settled write ran again"));
        self.doubts.insert(key.into(), (visitor, call.clone()));
    }

    /// Nothing but prompts has come since the agent last finished speaking.
    pub fn asked(&mut self, draft: u32, prompt: &Prompt) {
        let spoke = |message: &&Message| matches!(message, Message::Agent { calls, .. } if calls.is_empty());
        let news: Vec<String> =
            prompt.messages.iter().rev().take_while(|m| !spoke(m)).map(|m| format!("{m:?}")).collect();
        let prompts: Vec<_> = news.iter().filter(|text| text.contains("The business asks you")).collect();
        if !prompts.is_empty() && news.iter().all(|text| prompts.contains(&text) || text.contains("NO_REPLY")) {
            self.unasked.insert(draft, prompts.iter().all(|text| text.contains("Service")));
        }
    }

    pub fn granted(&mut self, conversation: usize, visitor: usize, message: u32, text: &str, draft: Option<u32>) {
        let (all, marketing) = self.stops.get(&visitor).copied().unwrap_or_default();
        let service = match draft {
            Some(draft) => self.unasked.get(&draft).copied(),
            None if text == "template reopen" || marked(text, "Service").next().is_some() => Some(true),
            None => marked(text, "Offer").next().map(|_| false),
        };
        assert!(service.is_none_or(|service| !all && (service || !marketing)), "P12: {text:?} left after an opt-out");
        self.reached.extend((all && draft.is_some()).then_some("answered after an opt-out"));
        if text.starts_with("Sorry, your request") {
            let owed = self.chats.entry(conversation).or_default();
            owed.called_failed.insert(message);
            assert!(owed.called_failed.len() <= owed.turned_down, "P10: #{conversation} called a write failed");
            self.reached.insert("write called failed");
        }
    }

    pub fn refused(&mut self, conversation: usize) {
        self.chats.entry(conversation).or_default().turned_down += 1;
    }

    pub fn answered(&mut self, conversation: usize, is_answered: impl Fn(&str) -> bool) {
        self.chats.entry(conversation).or_default().questions.retain(|_, mark| !is_answered(mark));
    }

    /// `state` is the conversation after the input.
    pub fn accepted(&mut self, conversation: usize, visitor: usize, state: &Conversation, input: &Input) {
        let (owed, stops) = (self.chats.entry(conversation).or_default(), self.stops.entry(visitor).or_default());
        match input {
            Input::Message(inbound) if inbound.text == "STOP" => stops.0 = true,
            Input::Message(inbound) if inbound.text == "START" => *stops = (false, false),
            Input::Consent { change: ConsentChange::Stop, .. } => stops.0 = true,
            Input::Consent { change: ConsentChange::Start, .. } => *stops = (false, false),
            Input::Consent { change, .. } => stops.1 = *change == ConsentChange::StopMarketing,
            Input::Message(Inbound { external_id: Some(id), text, attachments, .. }) => {
                let words = attachments.first().and_then(|file| file.source.as_ref()).unwrap_or(text);
                // The guardrail's line answers a vile one.
                let mark = marked(words, "Question").next().filter(|_| !words.contains("vile"));
                owed.questions.extend(mark.map(|mark| (id.clone(), mark.into())));
            }
            Input::Activity { activity: Activity::Unsent { target } | Activity::Edited { target, .. } } => {
                owed.questions.remove(target);
            }
            Input::ToolAnswered { call, attempt, answer } if !answer.unknown => {
                // Only the first attempt's refusal shows that nothing ran.
                let refused = answer.result.result != ResultKind::Ok;
                if (!refused || *attempt == 0) && self.doubts.remove(&state.id.call_id(*call)).is_some() {
                    owed.turned_down += usize::from(refused);
                }
            }
            Input::SendEnded { outcome: SendOutcome::Failed { .. }, .. } => owed.send_failed = state.marks().error,
            Input::Staff { action: StaffAction::Settle { write, .. }, .. } => {
                self.settled.extend(self.doubts.remove(write))
            }
            Input::Staff { action: StaffAction::Takeover, .. } => owed.send_failed = false,
            // On a closed conversation, a release dismisses it.
            Input::Staff { action: StaffAction::Release, .. } if state.closed.is_some() => owed.send_failed = false,
            Input::Staff { action: StaffAction::Reply { .. } | StaffAction::Dismiss | StaffAction::Close, .. } => {
                (owed.questions, owed.send_failed) = Default::default();
            }
            _ => {}
        }
        self.ever_stopped.extend(stops.0.then_some(visitor));
        self.ever_restricted.extend((stops.0 || stops.1).then_some(visitor));
        if state.closed.is_some() {
            owed.questions.clear();
        }
    }

    /// A person wrote from the channel's app.
    pub fn attended(&mut self, conversation: usize) {
        let owed = self.chats.entry(conversation).or_default();
        (owed.questions, owed.send_failed) = Default::default();
    }

    pub fn check_inbox(&mut self, conversation: usize, state: &Conversation) {
        if state.is_busy() {
            return;
        }
        let (owed, listed) = (self.chats.entry(conversation).or_default(), state.marks().needs_person);
        let doubts: Vec<_> = self.doubts.keys().filter(|key| key.starts_with(state.id.as_str())).collect();
        assert!(listed || doubts.is_empty(), "P13: #{conversation} is not listed, and {doubts:?} may have run");
        assert!(
            listed || owed.questions.is_empty(),
            "P13: #{conversation} is not listed, and owes {:?}",
            owed.questions
        );
        assert!(listed || !owed.send_failed, "P13: #{conversation} is not listed, and a send failed");
        self.reached.extend((!owed.questions.is_empty()).then_some("unanswered question listed"));
    }
}
