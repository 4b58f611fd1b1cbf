//! A visitor's message as words that can be compared with a tool's.

use std::collections::BTreeSet;

use prusik_conversation::prompt::Message;
use serde_json::{Deserializer, Map, Value};

const TEXT_CHARS_MAX: usize = 2000;
const OBJECT_STARTS_MAX: usize = 8;

/// Words that tell no two requests apart.
const FILLER: &str = "a about afternoon all am an and any anything are as ask asks at available be by can check could \
    d did do does evening fetch find for from get give good got has have hello help hey hi hola how i if in is it its \
    just know like list ll look looking lookup m me mine morning much my need next no not now of offer oi ok okay olá \
    on one or our please re s search see show so some t tell thank thanks that the their them there they this to up \
    us use ve visitor want wants was we week what when where whether which who why will with would yes you your";

pub(super) struct Said {
    pub text: String,
    /// The date line of the message.
    pub header: String,
    pub stems: BTreeSet<String>,
    words: Vec<String>,
}

impl Said {
    /// A burst of messages is read as one.
    pub fn in_turn(messages: &[Message]) -> Self {
        let (mut date_line, mut lines) = ("", Vec::new());
        for message in messages {
            if let Message::Visitor { header, text, .. } = message {
                date_line = header;
                // The engine describes attachments and quoted messages on bracketed lines.
                lines.extend(text.lines().filter(|line| !(line.starts_with('[') && line.ends_with(']'))));
            }
        }
        let text: String = lines.join("\n").trim().chars().take(TEXT_CHARS_MAX).collect();
        // The parts of an e-mail address say nothing about what is wanted.
        let prose = text.split_whitespace().filter(|token| !token.contains('@')).collect::<Vec<_>>().join(" ");
        Self { header: date_line.into(), stems: stems(&prose), words: words(&prose), text }
    }

    pub fn has(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    pub fn asks(&self) -> bool {
        self.has(&["what", "when", "where", "which", "how", "why", "who"])
    }

    /// About the business in general, and not about something of the visitor's.
    pub fn is_general(&self) -> bool {
        let opens_question =
            self.words.first().is_some_and(|word| ["do", "does", "is", "are"].contains(&word.as_str()));
        self.has(&["policy", "policies"]) || ((self.asks() || opens_question) && !self.has(&["my", "mine"]))
    }

    pub fn gives_up(&self) -> bool {
        ["never mind", "nevermind", "forget it", "stop", "cancel", "no", "no thanks"]
            .contains(&self.words.join(" ").as_str())
    }
}

/// In lower case, split at punctuation and at the humps of `camelCase`.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut after_lower = false;
    for c in text.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

pub(super) fn stems(text: &str) -> BTreeSet<String> {
    words(text).iter().filter(|word| !is_filler(word)).map(|word| stem(word)).collect()
}

pub(super) fn is_filler(word: &str) -> bool {
    FILLER.split(' ').any(|filler| filler == word)
}

/// Rough, but the same for `cancel`, `cancelled` and `cancellation`.
pub(super) fn stem(word: &str) -> String {
    let mut stem = word;
    for ending in ["s", "ation", "ing", "ed", "e", "y", "i"] {
        stem = stem.strip_suffix(ending).filter(|rest| rest.len() >= 3).unwrap_or(stem);
    }
    let mut letters: Vec<char> = stem.chars().collect();
    letters.dedup();
    letters.into_iter().collect()
}

/// The JSON objects that stand in a text.
pub(super) fn objects(text: &str) -> impl Iterator<Item = Map<String, Value>> {
    let starts = text.match_indices("{\"").take(OBJECT_STARTS_MAX);
    starts.filter_map(|(start, _)| Deserializer::from_str(&text[start..]).into_iter().next()?.ok())
}
