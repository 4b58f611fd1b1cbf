//! What those outside the engine have seen of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// A contact, and the number of one of its messages.
pub type Message = (u64, u64);

/// A message that reached a visitor.
pub struct Heard {
    pub contact: u64,
    pub text: String,
    /// The channel's id for it.
    pub id: String,
    /// What a second try has in common with the first, where the channel shows that.
    pub reference: Option<String>,
    /// All that was sent with it.
    pub whole: String,
    pub at: Instant,
}

#[derive(Default)]
pub struct Seen {
    /// When each was first posted.
    pub posted: BTreeMap<Message, Instant>,
    pub acknowledged: BTreeSet<Message>,
    /// When each first reached the model.
    pub read: BTreeMap<Message, Instant>,
    pub bad_drafts: usize,
    pub heard: Vec<Heard>,
    /// By contact, the messages that their latest reply saw.
    pub answered: BTreeMap<u64, Vec<u64>>,
    /// When the engine acknowledged a send's status or echo, by the send's id.
    pub confirmed: BTreeMap<String, Instant>,
    /// The contacts whose write a visitor or staff has approved.
    pub approved: BTreeSet<u64>,
    /// The texts of the replies that staff were told are taken.
    pub staff_replies: BTreeSet<String>,
    /// The web visitors whose transcript lost or changed an item.
    pub rewritten: BTreeSet<u64>,
}

/// The draft's number, and the messages that it saw.
pub fn read_draft(text: &str) -> Option<(u64, Vec<u64>)> {
    let (draft, rest) = text.strip_prefix("Draft ")?.split_once(" saw ")?;
    let numbers = rest.split_once(" in all")?.0.split(" and ").map(|number| number.parse().ok());
    Some((draft.parse().ok()?, numbers.collect::<Option<_>>()?))
}

impl Seen {
    pub fn hear(&mut self, heard: Heard) {
        self.answered.extend(read_draft(&heard.text).map(|(_, numbers)| (heard.contact, numbers)));
        self.heard.push(heard);
    }

    pub fn is_answered(&self, (contact, number): Message) -> bool {
        self.answered.get(&contact).is_some_and(|numbers| numbers.contains(&number))
    }

    /// Acknowledged, and missing from its contact's latest reply.
    pub fn unanswered(&self) -> Vec<Message> {
        self.acknowledged.iter().copied().filter(|message| !self.is_answered(*message)).collect()
    }

    pub fn unsent_staff_replies(&self) -> BTreeSet<String> {
        &self.staff_replies - &self.heard.iter().map(|heard| heard.text.clone()).collect()
    }
}
