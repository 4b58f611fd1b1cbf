//! Where a page ends, also when it is joined from the pages of several partitions.

use std::cmp::Reverse;

use prusik_conversation::ConversationId;
use prusik_messages::{
    Candidates, Count, Counts, List, ListCandidates, ListMisses, Misses, Page, Request, lacking_sentence,
};
use prusik_projections::Miss;

use crate::rows::Rank;

const LISTED_MAX: usize = 500;
pub(crate) const MISSES_MAX: usize = 5_000;

pub(crate) fn page_size(list: &List) -> usize {
    list.limit.clamp(1, LISTED_MAX)
}

pub(crate) fn write_cursor((active_at, id): &Rank) -> String {
    format!("{active_at}-{id}")
}

pub(crate) fn parse_cursor(cursor: &str) -> Option<Rank> {
    let (active_at, id) = cursor.split_once('-')?;
    Some((active_at.parse().ok()?, ConversationId::parse(id)?))
}

/// A request whose answers for different partitions add up to its answer for all.
pub trait Gathered: Request {
    fn join(&self, parts: Vec<Self::Reply>, lacking: Vec<u8>) -> Self::Reply;
}

impl Gathered for List {
    fn join(&self, parts: Vec<Page>, lacking: Vec<u8>) -> Page {
        let mut page = Page { damaged: Vec::from_iter(lacking_sentence(&lacking)), lacking, ..Page::default() };
        let mut ends = Vec::new();
        for part in parts {
            page.conversations.extend(part.conversations);
            page.damaged.extend(part.damaged);
            page.rebuilding = page.rebuilding.or(part.rebuilding);
            ends.extend(part.next);
        }
        page.next = cut(&mut page.conversations, |one| (one.active_at, one.id.clone()), &ends, page_size(self));
        page
    }
}

impl Gathered for ListCandidates {
    fn join(&self, parts: Vec<Candidates>, lacking: Vec<u8>) -> Candidates {
        let ends = Vec::from_iter(parts.iter().filter_map(|part| part.next.clone()));
        let mut conversations = Vec::from_iter(parts.into_iter().flat_map(|part| part.conversations));
        let next = cut(&mut conversations, Rank::clone, &ends, page_size(&self.list));
        Candidates { conversations, next, lacking }
    }
}

impl Gathered for Count {
    fn join(&self, parts: Vec<Counts>, lacking: Vec<u8>) -> Counts {
        let mut counts = Counts { lacking, ..Counts::default() };
        for part in parts {
            counts.figures.join(part.figures);
            counts.rebuilding = counts.rebuilding.or(part.rebuilding);
            counts.whole_since = counts.whole_since.max(part.whole_since);
        }
        counts
    }
}

impl Gathered for ListMisses {
    fn join(&self, parts: Vec<Misses>, lacking: Vec<u8>) -> Misses {
        let rebuilding = parts.iter().find_map(|part| part.rebuilding);
        let mut misses = Vec::from_iter(parts.into_iter().flat_map(|part| part.misses));
        keep_latest(&mut misses);
        Misses { misses, rebuilding, lacking }
    }
}

pub(crate) fn keep_latest(misses: &mut Vec<(ConversationId, Miss)>) {
    misses.sort_by_key(|(_, miss)| Reverse(miss.at));
    misses.truncate(MISSES_MAX);
}

/// Keeps the first `limit` rows down to where any part ended, since that part may have more below. Gives the cursor.
fn cut<T>(rows: &mut Vec<T>, rank: impl Fn(&T) -> Rank, ends: &[String], limit: usize) -> Option<String> {
    let end = ends.iter().filter_map(|end| parse_cursor(end)).max();
    rows.retain(|row| Some(rank(row)) >= end);
    rows.sort_by_cached_key(|row| Reverse(rank(row)));
    let end = if rows.len() > limit { Some(rank(&rows[limit - 1])) } else { end };
    rows.truncate(limit);
    end.as_ref().map(write_cursor)
}
