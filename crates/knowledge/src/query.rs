//! What a query asks for: each of its words, with the other forms in which a passage may have it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use levenshtein_automata::{Distance, LevenshteinAutomatonBuilder};

use crate::index::Index;
use crate::shard::Part;
use crate::words::{Kind, Reading};

/// The rest of a longer query is not read.
pub const QUERY_CHARS_MAX: usize = 1_000;
const WORDS_MAX: usize = 200;
const CORRECTED_MAX: usize = 4;
const CORRECTIONS_MAX: usize = 3;
/// The shortest words that may have one typo, and two. Shorter ones are too like other words.
const TYPO_CHARS_MIN: [usize; 2] = [5, 9];
const CORRECTED_WEIGHT: f32 = 0.7;

static TYPOS: LazyLock<[LevenshteinAutomatonBuilder; 2]> =
    LazyLock::new(|| [1, 2].map(|typos| LevenshteinAutomatonBuilder::new(typos, true)));

pub(crate) struct Wanted {
    pub kind: Kind,
    spelling: String,
    /// Its own comes first.
    pub forms: Vec<Form>,
    /// No passage has it, unless it is mistyped. Or it is part of a code, such as `XR-200`, that none has.
    pub is_unknown: bool,
}

/// A passage has it if it has all the terms.
#[derive(Clone, PartialEq)]
pub(crate) struct Form {
    pub terms: Vec<String>,
    pub weight: f32,
}

impl Wanted {
    pub fn term(&self) -> &String {
        &self.forms[0].terms[0]
    }

    fn add(&mut self, terms: Vec<String>, weight: f32) {
        if self.forms.iter().all(|form| form.terms != terms) {
            self.forms.push(Form { terms, weight });
        }
    }
}

pub(crate) fn read(index: &Index, query: &str) -> Vec<Wanted> {
    let (query, mut wanted) = (query.chars().take(QUERY_CHARS_MAX).collect::<String>(), Vec::new());
    index.words.read(&query, Reading::Query, |word| {
        let forms = [word.spelling].into_iter().chain(word.joined);
        let forms = forms.map(|spelling| Form { terms: vec![index.words.term(spelling, word.kind)], weight: 1.0 });
        wanted.push(Wanted {
            kind: word.kind,
            spelling: word.spelling.into(),
            forms: forms.collect(),
            is_unknown: word.joined.is_some_and(|code| code.contains(char::is_numeric) && !index.holds(code)),
        });
    });
    join_neighbours(index, &mut wanted);
    let mut content = Vec::from_iter(wanted.iter_mut().filter(|word| word.kind != Kind::Stop));
    add_synonyms(index, &mut content);
    let mut seen = BTreeSet::new();
    wanted.retain(|word| seen.insert(word.term().clone()) && seen.len() <= WORDS_MAX);
    for word in wanted.iter_mut().filter(|word| word.kind != Kind::Stop) {
        word.is_unknown |= !word.forms.iter().any(|form| form.terms.iter().all(|term| index.holds(term)));
    }
    let may_be_mistyped = |word: &&mut Wanted| {
        let is_long = word.spelling.chars().nth(TYPO_CHARS_MIN[0] - 1).is_some();
        let is_missing = word.is_unknown && !index.holds(word.term());
        is_missing && word.kind == Kind::Word && is_long && !word.spelling.contains(char::is_numeric)
    };
    wanted.iter_mut().filter(may_be_mistyped).take(CORRECTED_MAX).for_each(|word| correct(index, word));
    wanted
}

/// `wi fi` and `check in` may be one word in a passage.
fn join_neighbours(index: &Index, wanted: &mut [Wanted]) {
    for at in 1..wanted.len().min(WORDS_MAX) {
        let pair = &mut wanted[at - 1..=at];
        // "a round" is not "around".
        let is_code = pair[1].spelling.starts_with(|c: char| c.is_ascii_digit());
        if (pair[0].kind == Kind::Word || is_code) && pair[1].kind != Kind::Gram {
            let joined = index.words.term(&format!("{}{}", pair[0].spelling, pair[1].spelling), Kind::Word);
            if index.holds(&joined) {
                pair.iter_mut().for_each(|word| word.add(vec![joined.clone()], 1.0));
            }
        }
    }
}

fn add_synonyms(index: &Index, wanted: &mut [&mut Wanted]) {
    let terms = Vec::from_iter(wanted.iter().map(|word| word.term().clone()));
    for (group, phrase) in index.synonyms.iter().flat_map(|group| group.iter().map(move |phrase| (group, phrase))) {
        // `wifi` in a query is `Wi-Fi` in a list.
        let joined = [phrase.concat()];
        for phrase in [&phrase[..], &joined] {
            for (at, _) in terms.windows(phrase.len()).enumerate().filter(|(_, said)| *said == phrase) {
                for word in &mut wanted[at..at + phrase.len()] {
                    group.iter().for_each(|other| word.add(other.clone(), 1.0));
                }
            }
        }
    }
}

fn correct(index: &Index, word: &mut Wanted) {
    let Some(initial) = word.spelling.chars().next() else { return };
    let allowed = TYPOS.iter().zip(TYPO_CHARS_MIN).filter(|(_, chars_min)| word.spelling.chars().count() >= *chars_min);
    let near = |(typos, _): (&LevenshteinAutomatonBuilder, _)| {
        let near = typos.build_dfa(&word.spelling);
        let spellings = BTreeSet::from_iter(index.shards.iter().flat_map(|(_, shard)| shard.spellings(&near, initial)));
        BTreeSet::from_iter(spellings.iter().map(|spelling| index.words.term(spelling, Kind::Word)))
    };
    let mut terms = Vec::from_iter(allowed.map(near).find(|terms| !terms.is_empty()).unwrap_or_default());
    terms.sort_by_cached_key(|term| std::cmp::Reverse(index.holding(Part::Whole, term)));
    if terms.is_empty() {
        return guess(index, word);
    }
    terms.into_iter().take(CORRECTIONS_MAX).for_each(|term| word.add(vec![term], CORRECTED_WEIGHT));
}

/// A word that is near none in a passage may be a mistyped synonym, or two words run together, as in `MBWay`.
fn guess(index: &Index, word: &mut Wanted) {
    let near = TYPOS[0].build_dfa(word.term());
    let is_near = |phrase: &Vec<String>| matches!(near.eval(phrase.concat()), Distance::Exact(_));
    for phrase in index.synonyms.iter().filter(|group| group.iter().any(is_near)).flatten() {
        word.add(phrase.clone(), CORRECTED_WEIGHT);
    }
    let cuts = word.spelling.char_indices().skip(2).map(|(at, _)| word.spelling.split_at(at));
    let halves = cuts
        .filter(|(_, last)| last.len() > 2)
        .map(|(first, last)| [first, last].map(|it| index.words.term(it, Kind::Word)));
    if let Some(halves) = Vec::from_iter(halves).into_iter().find(|halves| halves.iter().all(|half| index.holds(half)))
    {
        word.add(halves.into(), CORRECTED_WEIGHT);
    }
}
