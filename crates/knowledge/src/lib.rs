//! Search over a workspace's knowledge: BM25 over the passages between Markdown headings.

mod passages;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;

use bm25::{Embedder, EmbedderBuilder, Scorer};
use prusik_workspace::Document;
use serde::Serialize;

use words::Words;

pub const RESULTS_MAX: usize = 4;
pub const PASSAGE_BYTES_MAX: usize = 1_500;
/// The rest of a longer query is not read.
pub const QUERY_CHARS_MAX: usize = 1_000;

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
    passages: Vec<Passage>,
    embedder: Embedder<u32, Words>,
    scorer: Scorer<usize>,
}

impl Index {
    /// `language` is a tag such as `pt-BR`. It picks the stemmer and the stop words.
    pub fn new(documents: &[Document], language: &str) -> Index {
        let passages: Vec<Passage> = documents.iter().flat_map(passages::split).collect();
        // A word in a heading says more about a passage than one in its text, so it counts twice.
        let texts: Vec<String> = passages.iter().map(|p| format!("{0}\n{0}\n{1}", p.title, p.text)).collect();
        let corpus: Vec<&str> = texts.iter().map(String::as_str).collect();
        let embedder = EmbedderBuilder::with_tokenizer_and_fit_to_corpus(Words::new(language), &corpus).build();
        let mut scorer = Scorer::new();
        for (position, text) in corpus.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(text));
        }
        Index { passages, embedder, scorer }
    }

    /// The best few passages that share a word with `query`, best first.
    pub fn search(&self, query: &str) -> Vec<Passage> {
        let query: String = query.chars().take(QUERY_CHARS_MAX).collect();
        let mut found = self.scorer.matches(&self.embedder.embed(&query));
        // The library leaves ties in hash order.
        found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        found.iter().take(RESULTS_MAX).filter_map(|found| self.passages.get(found.id).cloned()).collect()
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("passages", &self.passages.len()).finish_non_exhaustive()
    }
}
