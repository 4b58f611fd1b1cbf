//! Answers from the rows.

use std::collections::BTreeSet;

use prusik_conversation::ConversationId;
use prusik_messages::{Candidates, Count, Counts, List, ListCandidates, ListMisses, Misses, Page};
use prusik_projections::{Figures, Scope, Search, Summary};
use prusik_store::{Error, PartitionSet, Store};

use crate::accounts::Accounts;
use crate::index::{Index, REBUILT_AT_ONCE_MAX, is_unreadable};
use crate::paging::{MISSES_MAX, keep_latest, page_size, parse_cursor, write_cursor};
use crate::rows::{Content, Row};

/// A search can come this long after the last message of its conversation, as in a follow-up.
const TURN_MS_MAX: i64 = 24 * 60 * 60 * 1000;

/// Also gives, for each row of a search, the event that holds the match.
pub(crate) fn list(
    index: &mut Index,
    list: &List,
    partitions: PartitionSet,
) -> Result<(Page, Vec<Option<u64>>), Error> {
    let (filter, mut page, mut sources) =
        (Filter::new(index, list, Scope::Inbox, partitions)?, Page::default(), Vec::new());
    page.next = walk(index, &filter, |found| match found {
        Ok(summary) => {
            page.conversations.push(filter.accounts.place(summary.snapshot.clone()));
            sources.push(filter.search.as_ref().and_then(|search| search.source(&summary.terms)));
        }
        Err(cause) => page.damaged.push(cause.into()),
    })?;
    Ok((Page { rebuilding: index.rows.rebuilding(), ..page }, sources))
}

/// Puts the passage that matched in place of each preview.
pub(crate) fn quote_matches(store: &Store, list: &List, page: &mut Page, sources: &[Option<u64>]) -> Result<(), Error> {
    let Some(search) = list.text.as_deref().and_then(|text| Search::new(text, Scope::Inbox)) else { return Ok(()) };
    for (snapshot, seq) in page.conversations.iter_mut().zip(sources) {
        let Some(seq) = *seq else { continue };
        let record = match store.record_at(&snapshot.id, seq) {
            Err(error) if is_unreadable(&error) => None,
            read => read?,
        };
        let event = record.as_ref().and_then(|record| record.events.get(seq.checked_sub(record.seq)? as usize));
        if let Some(excerpt) = event.and_then(|event| search.excerpt(event)) {
            snapshot.preview = excerpt;
        }
    }
    Ok(())
}

pub(crate) fn candidates(
    index: &mut Index,
    request: &ListCandidates,
    partitions: PartitionSet,
) -> Result<Candidates, Error> {
    let filter =
        Filter { troubled: request.troubled, ..Filter::new(index, &request.list, Scope::Explain, partitions)? };
    let mut conversations = Vec::new();
    let next = walk(index, &filter, |found| {
        conversations.extend(found.map(|summary| (summary.marks.active_at, summary.snapshot.id.clone())))
    })?;
    Ok(Candidates { conversations, next, lacking: Vec::new() })
}

pub(crate) fn count(index: &Index, request: &Count, partitions: PartitionSet) -> Result<Counts, Error> {
    let (Count { env, accounts: wanted, since }, rows) = (request, &index.rows);
    let (mut figures, accounts) = (Figures::default(), Accounts::read(&index.store, rows.channels())?);
    for (_, row) in
        rows.below(None).filter(|((_, id), row)| row.marks.env == *env && partitions.contains(id.partition()))
    {
        let folded = row.content.folded().filter(|folded| accounts.admit(wanted, &folded.summary.snapshot));
        folded.into_iter().for_each(|folded| figures.add(&folded.summary.facts, row.marks.active_at, *since));
    }
    let whole_since = rows.missing().next().map(|(active_at, _)| active_at.saturating_add(1));
    Ok(Counts { figures, rebuilding: rows.rebuilding(), whole_since, lacking: Vec::new() })
}

pub(crate) fn misses(index: &Index, ListMisses { env, since }: &ListMisses, partitions: PartitionSet) -> Misses {
    let rows = index.rows.below(None).take_while(|((active_at, _), _)| *active_at >= since.saturating_sub(TURN_MS_MAX));
    let rows = rows.filter(|((_, id), row)| row.marks.env == *env && partitions.contains(id.partition()));
    let all = rows.flat_map(|((_, id), row)| {
        row.content.folded().into_iter().flat_map(|it| &it.summary.misses).map(move |miss| (id, miss))
    });
    let recent = all.filter(|(_, miss)| miss.at >= *since).take(2 * MISSES_MAX);
    let mut misses = Vec::from_iter(recent.map(|(id, miss)| (id.clone(), miss.clone())));
    keep_latest(&mut misses);
    Misses { misses, rebuilding: index.rows.rebuilding(), lacking: Vec::new() }
}

struct Filter<'a> {
    list: &'a List,
    partitions: PartitionSet,
    contacts: Option<BTreeSet<String>>,
    accounts: Accounts,
    search: Option<Search>,
    troubled: bool,
}

impl<'a> Filter<'a> {
    fn new(index: &Index, list: &'a List, scope: Scope, partitions: PartitionSet) -> Result<Self, Error> {
        let contacts = (!list.contact.is_empty()).then(|| contacts(index, &list.contact)).transpose()?;
        Ok(Self {
            list,
            partitions,
            contacts,
            accounts: Accounts::read(&index.store, index.rows.channels())?,
            search: list.text.as_deref().and_then(|text| Search::new(text, scope)),
            troubled: false,
        })
    }

    /// A row with no summary is judged by its marks and its contact alone.
    fn admits(&self, row: &Row) -> bool {
        self.list.admits(&row.marks)
            && self.contacts.as_ref().is_none_or(|contacts| contacts.contains(&row.contact))
            && row.content.folded().is_none_or(|folded| self.admits_summary(&folded.summary))
    }

    fn admits_summary(&self, Summary { snapshot, terms, troubled, .. }: &Summary) -> bool {
        (self.list.owner.is_none() || self.list.owner == snapshot.owner)
            && self.accounts.admit(&self.list.accounts, snapshot)
            && (self.list.rating.is_none() || self.list.rating == snapshot.rating)
            && self.list.until.is_none_or(|until| snapshot.opened_at <= until)
            && (*troubled || !self.troubled)
            && self.search.as_ref().is_none_or(|search| search.matches(terms))
    }
}

/// The contacts that these ids, aliases or conversations lead to.
fn contacts(index: &Index, names: &[String]) -> Result<BTreeSet<String>, Error> {
    let (transaction, mut found) = (index.store.begin(), BTreeSet::from_iter(names.iter().cloned()));
    for name in names {
        for channel in index.rows.channels() {
            found.extend(transaction.contact_of(*channel, name)?);
        }
        found.extend(ConversationId::parse(name).and_then(|id| Some(index.rows.get(&id)?.contact.clone())));
    }
    Ok(found)
}

/// Hands over one page of matches, or for a damaged conversation the cause. Gives where the next page starts.
fn walk(
    index: &mut Index,
    filter: &Filter<'_>,
    mut take: impl FnMut(Result<&Summary, &str>),
) -> Result<Option<String>, Error> {
    let (since, limit) = (filter.list.since.unwrap_or(0), page_size(filter.list));
    let (mut cursor, mut taken, mut read) = (filter.list.after.as_deref().and_then(parse_cursor), 0, 0);
    while taken < limit && read < REBUILT_AT_ONCE_MAX {
        let found = {
            let mut rows = index.rows.below(cursor.as_ref()).take_while(|((active_at, _), _)| *active_at >= since);
            rows.find(|((_, id), row)| filter.partitions.contains(id.partition()) && filter.admits(row))
                .map(|(rank, row)| (rank.clone(), matches!(row.content, Content::Missing)))
        };
        let Some((rank, missing)) = found else { return Ok(None) };
        let (_, id) = cursor.insert(rank);
        if missing {
            index.make(id)?;
            read += 1;
        }
        if index.rows.get(id).is_some_and(|row| filter.admits(row)) {
            index.verify(id)?;
        }
        match index.rows.get(id).filter(|row| filter.admits(row)).map(|row| &row.content) {
            Some(Content::Ready(folded) | Content::Loaded(folded)) => {
                take(Ok(&folded.summary));
                taken += 1;
            }
            Some(Content::Damaged(cause)) => take(Err(cause)),
            Some(Content::Missing) | None => {}
        }
    }
    Ok(cursor.as_ref().map(write_cursor))
}
