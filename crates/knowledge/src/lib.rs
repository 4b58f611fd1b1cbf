//! Search over a workspace's knowledge: BM25 over the passages between Markdown headings.

mod passages;
mod segment;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use prusik_workspace::{Document, Pool};
use serde::Serialize;

use segment::Segment;
use words::Words;

pub const RESULTS_MAX: usize = 4;
pub const PASSAGE_BYTES_MAX: usize = 1_500;
/// The rest of a longer query is not read.
pub const QUERY_CHARS_MAX: usize = 1_000;
/// BM25's usual constants: how soon a repeated word stops counting, and how much a passage's length counts.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// By the document's digest, its path and the language.
static SEGMENTS: Pool<[String; 3], Segment> = Pool::empty();

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Passage {
    /// The document's path in the workspace.
    pub source: String,
    /// The headings above it, such as `Returns > Sale items`.
    pub title: String,
    /// Markdown, as written.
    pub text: String,
}

pub struct Index {
    segments: Vec<Arc<Segment>>,
    words: Words,
    passages: usize,
    mean_length: f32,
}

impl Index {
    /// `language` is a tag such as `pt-BR`. It picks the stemmer and the stop words.
    /// Only the documents that no other index holds are read.
    pub fn new(documents: &[Document], language: &str) -> Index {
        let words = Words::new(language);
        let segment = |document: &Document| {
            let key = [document.text.digest(), &document.path, language].map(String::from);
            SEGMENTS.get_or_make(key, || Segment::new(document, &words))
        };
        let segments: Vec<_> = documents.iter().map(segment).collect();
        let lengths = || segments.iter().flat_map(|segment| &segment.lengths);
        let passages = lengths().count();
        let mean_length = lengths().sum::<usize>() as f32 / passages as f32;
        Index { segments, words, passages, mean_length }
    }

    /// The best few passages that share a word with `query`, best first.
    pub fn search(&self, query: &str) -> Vec<Passage> {
        let query: String = query.chars().take(QUERY_CHARS_MAX).collect();
        let mut scores = BTreeMap::<(usize, usize), f32>::new();
        for word in self.words.of(&query) {
            let holding: usize = self.segments.iter().map(|segment| segment.postings(word).len()).sum();
            let rarity = (1.0 + ((self.passages - holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln();
            for (position, segment) in self.segments.iter().enumerate() {
                for posting in segment.postings(word) {
                    let (passage, count) = (posting.passage as usize, posting.count as f32);
                    let length = 1.0 - B + B * segment.lengths[passage] as f32 / self.mean_length;
                    *scores.entry((position, passage)).or_default() +=
                        rarity * count * (K1 + 1.0) / (count + K1 * length);
                }
            }
        }
        // The sort is stable, so ties keep the order of the documents.
        let mut found = Vec::from_iter(scores);
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best = found.into_iter().take(RESULTS_MAX);
        best.map(|((position, passage), _)| self.segments[position].passages[passage].clone()).collect()
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("passages", &self.passages).finish_non_exhaustive()
    }
}
