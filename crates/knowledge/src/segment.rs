//! One document's part of an index. It holds counts and no scores, since those depend on the other documents,
//! so every version that has the document shares it.

use prusik_workspace::Document;

use crate::words::Words;
use crate::{Passage, passages};

pub(crate) struct Segment {
    pub passages: Vec<Passage>,
    /// The number of words in each passage.
    pub lengths: Vec<usize>,
    /// In the order of their words.
    postings: Vec<Posting>,
}

/// How often a word is in a passage.
pub(crate) struct Posting {
    word: u32,
    pub passage: u32,
    pub count: u32,
}

impl Segment {
    pub fn new(document: &Document, words: &Words) -> Self {
        let passages = passages::split(document);
        let (mut lengths, mut postings) = (Vec::new(), Vec::new());
        for (passage, Passage { title, text, .. }) in (0..).zip(&passages) {
            // A word in a heading says more about a passage than one in its text, so it counts twice.
            let mut words = words.of(&format!("{title}\n{title}\n{text}"));
            words.sort_unstable();
            lengths.push(words.len());
            let runs = words.chunk_by(u32::eq);
            postings.extend(runs.map(|run| Posting { word: run[0], passage, count: run.len() as u32 }));
        }
        postings.sort_by_key(|posting| posting.word);
        postings.shrink_to_fit();
        Self { passages, lengths, postings }
    }

    pub fn postings(&self, word: u32) -> &[Posting] {
        let from = &self.postings[self.postings.partition_point(|posting| posting.word < word)..];
        &from[..from.partition_point(|posting| posting.word == word)]
    }
}
