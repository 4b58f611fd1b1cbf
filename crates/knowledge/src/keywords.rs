//! How well each passage matches a query's words.

use tantivy::query::Bm25Weight;

use crate::index::Index;
use crate::query::{Form, Wanted};
use crate::shard::Part;
use crate::words::Kind;

/// Many grams span two words, and no passage need have those.
const UNKNOWN_GRAM_WEIGHT: f32 = 0.5;

/// Each is a share of what the query's words are worth, a rare word more than a common one. So it means the same for
/// every query, which BM25's own scores do not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Match {
    /// The words that the passage has, from 0 to 1.
    pub cover: f32,
    /// BM25, which is about 1 for a passage of usual length that has each word once.
    pub whole: f32,
    pub title: f32,
}

/// By the passages' numbers.
pub(crate) fn matches(index: &Index, wanted: &[Wanted]) -> Vec<Match> {
    let (mut matches, mut best) = (vec![Match::default(); index.count()], Best::new(index.count()));
    let content = || wanted.iter().filter(|word| word.kind != Kind::Stop);
    let worths = Vec::from_iter(content().map(|word| worth(index, Part::Whole, word)));
    let total: f32 = worths.iter().sum();
    for (word, worth) in content().zip(worths) {
        best.of(index, Part::Whole, word, |number, score, weight| {
            matches[number].cover += weight * worth / total;
            matches[number].whole += score / total;
        });
    }
    let total: f32 = wanted.iter().map(|word| worth(index, Part::Title, word)).sum();
    for word in wanted {
        best.of(index, Part::Title, word, |number, score, _| matches[number].title += score / total);
    }
    matches
}

/// BM25's inverse document frequency. A word that no passage has counts as the rarest.
fn worth(index: &Index, part: Part, word: &Wanted) -> f32 {
    let holding =
        |form: &Form| form.terms.iter().map(|term| index.holding(part, term)).min().filter(|count| *count > 0);
    let held = word.forms.iter().find_map(holding);
    let (all, holding) = (index.count().max(1) as f32, held.unwrap_or(1) as f32);
    let rarity = (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln();
    if held.is_none() && word.kind == Kind::Gram { rarity * UNKNOWN_GRAM_WEIGHT } else { rarity }
}

/// Room to find the best of a word's forms in each passage.
struct Best {
    scores: Vec<(f32, f32)>,
    touched: Vec<usize>,
}

impl Best {
    fn new(count: usize) -> Self {
        Self { scores: vec![(0.0, 0.0); count], touched: Vec::new() }
    }

    /// Gives each passage that has the word, with the score and the weight of its best form.
    fn of(&mut self, index: &Index, part: Part, word: &Wanted, mut take: impl FnMut(usize, f32, f32)) {
        for Form { terms, weight } in &word.forms {
            let lists = terms.iter().map(|term| scores(index, part, term));
            for (number, sum) in lists.reduce(in_both).unwrap_or_default() {
                let (score, heaviest) = &mut self.scores[number];
                self.touched.extend((*heaviest == 0.0).then_some(number));
                (*score, *heaviest) = (score.max(weight * sum / terms.len() as f32), heaviest.max(*weight));
            }
        }
        for number in self.touched.drain(..) {
            let (score, weight) = std::mem::take(&mut self.scores[number]);
            take(number, score, weight);
        }
    }
}

/// In the order of the passages' numbers.
fn scores(index: &Index, part: Part, term: &str) -> Vec<(usize, f32)> {
    let holding = index.holding(part, term);
    if holding == 0 {
        return Vec::new();
    }
    let length: u64 = index.shards.iter().map(|(_, shard)| shard.length(part)).sum();
    let weight =
        Bm25Weight::for_one_term_without_explain(holding, index.count() as u64, length as f32 / index.count() as f32);
    let mut scores = Vec::with_capacity(holding as usize);
    for (first, shard) in &index.shards {
        shard.score(part, term, &weight, |number, score| scores.push((first + number, score)));
    }
    scores
}

fn in_both(one: Vec<(usize, f32)>, other: Vec<(usize, f32)>) -> Vec<(usize, f32)> {
    let theirs = |number| Some(other[other.binary_search_by_key(&number, |(number, _)| *number).ok()?].1);
    one.into_iter().filter_map(|(number, score)| Some((number, score + theirs(number)?))).collect()
}
