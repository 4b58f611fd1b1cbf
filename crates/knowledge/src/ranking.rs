//! Which passages a search gives. The weights and floors were chosen on the sets that `docs/performance.md` names.

use crate::index::Index;
use crate::keywords::{self, Match};
use crate::meaning::Meaning;
use crate::passages::Passage;
use crate::query;
use crate::words::Kind;

pub const RESULTS_MAX: usize = 4;
/// Enough to fill the results when several pages repeat a passage.
const CANDIDATES_MAX: usize = 32;

/// By words alone, a passage needs this share of the query's.
const COVER_MIN: f32 = 0.1;
const COVER_FIRM: f32 = 0.3;
/// With this share a passage is given whatever its vector says, since a code or a name means little to a model.
const COVER_SURE: f32 = 0.6;

/// By words alone, the headings count this much beside the whole.
const TITLE_WEIGHT: f32 = 2.0;
/// These are beside a nearness that counts once. The first is for words that single one passage out.
const WHOLE_WEIGHT_WITH_MEANING: f32 = 2.0;
const TITLE_WEIGHT_WITH_MEANING: f32 = 0.45;
const COVER_WEIGHT: f32 = 0.8;
/// For nearness and cover together: what any passage needs, what one of them needs for anything to be given, and what
/// one needs for the result not to be weak.
const EVIDENCE_MIN: f32 = 0.65;
const EVIDENCE_BEST_MIN: f32 = 0.95;
const EVIDENCE_FIRM: f32 = 1.25;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Found {
    /// The best first.
    pub hits: Vec<Hit>,
    /// They are about something near the query, and may well not answer it.
    pub weak: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    pub passage: Passage,
    pub score: f32,
    /// The share of the query's words that it has, from 0 to 1.
    pub keywords: f32,
    /// About 0 for an unrelated text, and 1 for a usual answer.
    pub meaning: Option<f32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Unrelated,
    /// It is given only beside a better one.
    Near,
    Weak,
    Firm,
}

struct Candidate {
    number: usize,
    score: f32,
    cover: f32,
    nearness: Option<f32>,
    standing: Standing,
}

pub fn search(index: &Index, query: &str, meaning: Option<&Meaning<'_>>) -> Found {
    let wanted = query::read(index, query);
    let has_unknown = wanted.iter().any(|word| word.is_unknown && word.kind == Kind::Word);
    let matches = keywords::matches(index, &wanted);
    let whole_weight = WHOLE_WEIGHT_WITH_MEANING * lead(&matches);
    let nearnesses = meaning.map(Meaning::nearnesses).unwrap_or_default();
    let judge = |(number, Match { cover, whole, title }): (usize, Match)| {
        let nearness = nearnesses.get(number).copied().flatten();
        let score = match meaning {
            Some(_) => nearness.unwrap_or(cover) + whole_weight * whole + TITLE_WEIGHT_WITH_MEANING * title,
            None => whole + TITLE_WEIGHT * title,
        };
        let standing = standing(cover, nearness, has_unknown);
        (standing > Standing::Unrelated).then_some(Candidate { number, score, cover, nearness, standing })
    };
    let mut candidates = Vec::from_iter(matches.into_iter().enumerate().filter_map(judge));
    let place = |one: &Candidate| (&index.passage(one.number).source, index.passage(one.number).written.start);
    let order = |a: &Candidate, b: &Candidate| b.score.total_cmp(&a.score).then_with(|| place(a).cmp(&place(b)));
    if candidates.len() > CANDIDATES_MAX {
        candidates.select_nth_unstable_by(CANDIDATES_MAX, order);
        candidates.truncate(CANDIDATES_MAX);
    }
    candidates.sort_by(order);

    let (mut hits, mut best) = (Vec::<Hit>::new(), Standing::Unrelated);
    for Candidate { number, score, cover, nearness, standing } in candidates {
        let passage = index.passage(number);
        let is_repeat = |hit: &Hit| (&hit.passage.title, &hit.passage.text) == (&passage.title, &passage.text);
        if hits.len() < RESULTS_MAX && !hits.iter().any(is_repeat) {
            hits.push(Hit { passage: passage.clone(), score, keywords: cover, meaning: nearness });
            best = best.max(standing);
        }
    }
    if best < Standing::Weak { Found::default() } else { Found { hits, weak: best < Standing::Firm } }
}

/// How far the best match stands above the first that would not be given, from 0 to 1. Where many passages match alike,
/// words say little and meaning must choose.
fn lead(matches: &[Match]) -> f32 {
    let mut best = [0.0; RESULTS_MAX + 1];
    for Match { whole, .. } in matches {
        if *whole > best[RESULTS_MAX] {
            best[RESULTS_MAX] = *whole;
            best.sort_by(|a, b| b.total_cmp(a));
        }
    }
    1.0 - best[RESULTS_MAX] / best[0].max(f32::MIN_POSITIVE)
}

/// `has_unknown` says that the query has a word which no passage has.
fn standing(cover: f32, nearness: Option<f32>, has_unknown: bool) -> Standing {
    let Some(nearness) = nearness else {
        return match cover {
            _ if cover < COVER_MIN => Standing::Unrelated,
            _ if cover < if has_unknown { COVER_SURE } else { COVER_FIRM } => Standing::Weak,
            _ => Standing::Firm,
        };
    };
    match nearness + COVER_WEIGHT * cover {
        evidence if evidence >= EVIDENCE_FIRM || (cover >= COVER_SURE && !has_unknown) => Standing::Firm,
        evidence if evidence >= EVIDENCE_BEST_MIN || cover >= COVER_SURE => Standing::Weak,
        evidence if evidence >= EVIDENCE_MIN => Standing::Near,
        _ => Standing::Unrelated,
    }
}
