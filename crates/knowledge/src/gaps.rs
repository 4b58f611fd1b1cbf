//! Groups the queries that ask for the same thing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::index::Index;

/// A word that no passage has is likely to be the very thing that is missing.
const UNKNOWN_WEIGHT: usize = 3;
/// Questions about different things share these.
const ASKING: &str = "much cost price quanto custa preço valor cuánto cuesta precio";

/// Gives the positions of each group's queries. The first of each has the fewest words.
pub fn group(index: &Index, queries: &[&str]) -> Vec<Vec<usize>> {
    let asking = BTreeSet::from_iter(index.words.terms(ASKING));
    let subject = |query: &&str| {
        let all = BTreeSet::from_iter(index.words.terms(query));
        Some(&all - &asking).filter(|rest| !rest.is_empty()).unwrap_or(all)
    };
    let terms = Vec::from_iter(queries.iter().map(subject));
    let mut weights = HashMap::new();
    for term in terms.iter().flatten() {
        weights.entry(term).or_insert_with(|| if index.holds(term) { 1 } else { UNKNOWN_WEIGHT });
    }
    let weigh = |position: usize| terms[position].iter().map(|term| weights[term]).sum::<usize>();
    let mut order = Vec::from_iter((0..queries.len()).filter(|position| !terms[*position].is_empty()));
    order.sort_by_key(|position| terms[*position].len());

    // A query joins the group whose first it has most of, if that is over half and a fair part of its own.
    let (mut groups, mut led_by) = (Vec::<Vec<usize>>::new(), HashMap::<&String, Vec<usize>>::new());
    for position in order {
        let mut shared = BTreeMap::<usize, usize>::new();
        for term in &terms[position] {
            led_by
                .get(term)
                .into_iter()
                .flatten()
                .for_each(|group| *shared.entry(*group).or_default() += weights[term]);
        }
        let is_close =
            |(group, shared): &(usize, usize)| shared * 2 > weigh(groups[*group][0]) && shared * 4 >= weigh(position);
        match shared.into_iter().rev().filter(is_close).max_by_key(|(_, shared)| *shared) {
            Some((group, _)) => groups[group].push(position),
            None => {
                terms[position].iter().for_each(|term| led_by.entry(term).or_default().push(groups.len()));
                groups.push(vec![position]);
            }
        }
    }
    groups
}
