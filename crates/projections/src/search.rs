//! Finding a conversation by its words, in any order and whatever their case and accents.
//!
//! A conversation keeps each distinct word once. A word is whatever stands between spaces, and a search looks inside
//! words. So part of a word, a URL and a script with no spaces all work, with no rules for any language.

use std::collections::BTreeSet;

use memchr::memmem::Finder;
use prusik_conversation::{Conversation, Event};
use prusik_describe::events::text_of;
use prusik_describe::moments::{Moment, UNSENT};
use prusik_describe::ruling::Ruling;
use prusik_describe::text::{Needle, fold, words};
use serde::{Deserialize, Serialize};

/// Fewer digits than this would match too many people's numbers.
const PHONE_TAIL_DIGITS_MIN: usize = 4;
/// From this length on, a leading zero may be the prefix for dialling within a country.
const NATIONAL_DIGITS_MIN: usize = 8;
/// Left off the ends of a word that is searched for, so that a pasted sentence matches however it was punctuated.
const PUNCTUATION: [char; 14] = [',', '.', ';', ':', '!', '?', '¿', '¡', '"', '“', '”', '。', '(', ')'];

/// What finds one conversation. Each text holds folded words, with a space after each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// By the visitor, the agent or staff, in the order of first use.
    written: String,
    /// For each event that added to `written`: where its words start, and its number.
    sources: Vec<(u32, u32)>,
    /// What only `explain` looks in: calls' arguments, tools' links, categories, rules' names and trace ids.
    judged: String,
    names: String,
    phones: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Indexer {
    pub terms: Terms,
    written: BTreeSet<Box<str>>,
    judged: BTreeSet<Box<str>>,
    names: BTreeSet<Box<str>>,
    /// The latest, as the visitor gave it.
    name: Option<String>,
}

impl Indexer {
    /// Takes the next event, in which unsent text is hidden already.
    pub fn take(&mut self, Moment { seq, record, event }: Moment<'_>, rulings: &[Ruling]) {
        let start = self.terms.written.len();
        words(event).into_iter().for_each(|text| add(&mut self.terms.written, &mut self.written, text));
        if self.terms.written.len() > start {
            self.terms.sources.push((start as u32, seq as u32));
        }
        let mut judged = |text: &str| add(&mut self.terms.judged, &mut self.judged, text);
        let of_rulings =
            rulings.iter().flat_map(|ruling| ruling.text.iter().chain(&ruling.category).chain(ruling.own_rule()));
        of_rulings.chain(&record.trace).filter(|text| *text != UNSENT).for_each(|text| judged(text));
        match event {
            Event::ModelAnswered { answer, .. } => answer.calls.iter().for_each(|call| judged(&call.arguments)),
            Event::UrlsAllowed { urls, .. } => urls.iter().for_each(|url| judged(url)),
            Event::Queued { body, .. } => judged(&text_of(body)),
            _ => {}
        }
    }

    /// A name or a number that the visitor has given up still finds them.
    pub fn take_visitor(&mut self, state: &Conversation) {
        if state.name != self.name {
            self.name.clone_from(&state.name);
            state.name.iter().for_each(|name| add(&mut self.terms.names, &mut self.names, name));
        }
        let new = state.address.phone.as_ref().filter(|phone| !self.terms.phones.contains(phone));
        self.terms.phones.extend(new.cloned());
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        2 * (self.terms.written.len() + self.terms.judged.len()) + 40 * (self.written.len() + self.judged.len())
    }
}

fn add(list: &mut String, known: &mut BTreeSet<Box<str>>, text: &str) {
    for word in fold(text).split_whitespace() {
        if !known.contains(word) {
            known.insert(word.into());
            list.extend([word, " "]);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// What was written, the visitor's names, and the ends of their phone numbers.
    Inbox,
    /// What was written or judged.
    Explain,
}

pub struct Search {
    text: String,
    scope: Scope,
    /// The longest first, since it is the likeliest to rule a conversation out.
    words: Vec<Word>,
    /// If all of the text reads as a phone number, such as `(555) 010-1234`.
    digits: Option<String>,
}

struct Word {
    text: String,
    finder: Finder<'static>,
    digits: Option<String>,
}

impl Search {
    /// `None` when there is nothing to look for.
    pub fn new(text: &str, scope: Scope) -> Option<Self> {
        let folded = fold(text);
        let bare = |word| Some(str::trim_matches(word, PUNCTUATION)).filter(|bare| !bare.is_empty()).unwrap_or(word);
        let distinct: BTreeSet<&str> = folded.split_whitespace().map(bare).collect();
        let word =
            |text: &str| Word { text: text.into(), finder: Finder::new(text).into_owned(), digits: digits(text) };
        let mut words: Vec<Word> = distinct.into_iter().map(word).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.text.len()));
        (!words.is_empty()).then(|| Self { text: text.into(), scope, words, digits: digits(&folded) })
    }

    pub fn matches(&self, terms: &Terms) -> bool {
        let dials = |digits: &Option<String>| {
            digits.as_ref().is_some_and(|digits| terms.phones.iter().any(|phone| phone.ends_with(digits)))
        };
        let mut words = self.words.iter();
        match self.scope {
            Scope::Inbox if dials(&self.digits) => true,
            Scope::Inbox => {
                words.all(|word| word.is_in(&terms.written) || word.is_in(&terms.names) || dials(&word.digits))
            }
            Scope::Explain => words.all(|word| word.is_in(&terms.written) || word.is_in(&terms.judged)),
        }
    }

    /// The number of the event to quote: the one that brought the last of the words into the conversation.
    pub fn source(&self, terms: &Terms) -> Option<u64> {
        let place = self.words.iter().filter_map(|word| word.finder.find(terms.written.as_bytes())).max()?;
        terms.sources.iter().rfind(|(start, _)| *start as usize <= place).map(|(_, seq)| u64::from(*seq))
    }

    /// The passage of that event around the whole text, or else around one of its words.
    pub fn excerpt(&self, event: &Event) -> Option<String> {
        let mut needles = [&self.text].into_iter().chain(self.words.iter().map(|word| &word.text));
        needles.find_map(|text| {
            let needle = Needle::new(text)?;
            words(event).into_iter().find_map(|written| needle.excerpt(written))
        })
    }
}

impl Word {
    fn is_in(&self, list: &str) -> bool {
        self.finder.find(list.as_bytes()).is_some()
    }
}

/// What a phone number must end with, if `text` can be the end of one.
fn digits(text: &str) -> Option<String> {
    let dialled = text.chars().all(|one| one.is_ascii_digit() || "+-(). ".contains(one));
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let tail = if digits.len() >= NATIONAL_DIGITS_MIN { digits.trim_start_matches('0') } else { &digits };
    (dialled && tail.len() >= PHONE_TAIL_DIGITS_MIN).then(|| tail.into())
}
