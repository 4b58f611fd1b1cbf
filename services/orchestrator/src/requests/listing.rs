//! Lists of conversations. The index narrows them, and only those that are left are read.

use prusik_conversation::{Conversation, Env, Handoff, Millis, Snapshot};
use prusik_messages::{List, Page, Scanned};
use prusik_store::{Error, Facet, Listed};

use crate::engine::Engine;

const LISTED_MAX: usize = 500;
/// A page ends after this many have been read, so that a search gives results as it goes and can be stopped.
const READ_MAX: usize = 1000;
/// A scan's page ends once it holds this many records.
const SCANNED_RECORDS_MAX: usize = 4000;

pub(super) fn page(engine: &Engine, list: &List) -> Result<Page, Error> {
    let mut page = Page::default();
    for (read, listed) in (1..).zip(candidates(engine, list)?) {
        let listed = listed?;
        match matching(engine, list, &listed) {
            Ok(snapshot) => page.conversations.extend(snapshot),
            Err(error @ (Error::Damaged(_) | Error::NewerRecord(_))) => page.damaged.push(error.to_string()),
            Err(error) => return Err(error),
        }
        if read == READ_MAX || page.conversations.len() >= list.limit.min(LISTED_MAX) {
            page.next = Some(cursor(&listed));
            break;
        }
    }
    Ok(page)
}

pub(super) fn scan(engine: &Engine, list: &List) -> Result<Scanned, Error> {
    let (mut page, mut held) = (Scanned::default(), 0);
    for (read, listed) in (1..).zip(candidates(engine, list)?) {
        let listed = listed?;
        let records = match engine.log.read(&listed.conversation) {
            Err(Error::Damaged(_) | Error::NewerRecord(_)) => Vec::new(),
            other => other?.map(|(_, records)| records).unwrap_or_default(),
        };
        if records.first().is_some_and(|first| list.until.is_none_or(|until| first.at <= until)) {
            held += records.len();
            page.conversations.push(records);
        }
        if read == READ_MAX || held >= SCANNED_RECORDS_MAX {
            page.next = Some(cursor(&listed));
            break;
        }
    }
    Ok(page)
}

type Candidates<'a> = Box<dyn Iterator<Item = Result<Listed, Error>> + 'a>;

fn candidates<'a>(engine: &Engine, list: &'a List) -> Result<Candidates<'a>, Error> {
    let since = list.since.unwrap_or(0).max(0);
    let after = list.after.as_deref().and_then(|cursor| {
        let (at, id) = cursor.split_once('-')?;
        Some((at.parse::<Millis>().ok()?, id))
    });
    let listing: Candidates = if !list.contact.is_empty() {
        let mut theirs = of_contacts(engine, &list.contact)?;
        theirs.retain(|listed| listed.marks.active_at >= since && after.is_none_or(|after| listed.rank() < after));
        theirs.sort_by(|one, other| other.rank().cmp(&one.rank()));
        Box::new(theirs.into_iter().map(Ok))
    } else if let Some(facet) = narrowest(list) {
        Box::new(engine.log.listing_of(facet, since, after))
    } else {
        Box::new(engine.log.listing(since, after))
    };
    Ok(Box::new(listing.filter(|listed| listed.as_ref().map_or(true, |listed| list.admits(&listed.marks)))))
}

fn of_contacts(engine: &Engine, names: &[String]) -> Result<Vec<Listed>, Error> {
    let each = crate::erasure::contacts(engine, names)?.into_iter().map(|contact| engine.log.listed_under(&contact));
    Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
}

/// Of the lists that hold every match, the one that is usually shortest.
fn narrowest(list: &List) -> Option<Facet> {
    let asked = [
        (list.approvals, Facet::Approvals),
        (list.needs_person, Facet::NeedsPerson),
        (list.owner.is_some() || list.handoff.is_some_and(|handoff| handoff != Handoff::Agent), Facet::Handoff),
        (list.env == Env::Preview, Facet::Preview),
        (list.unanswered, Facet::Unanswered),
        (list.blocked, Facet::Blocked),
        (list.error, Facet::Error),
    ];
    asked.into_iter().find_map(|(asked, facet)| asked.then_some(facet)).or(list.channel.map(Facet::from))
}

fn cursor(listed: &Listed) -> String {
    format!("{}-{}", listed.marks.active_at, listed.conversation)
}

fn matching(engine: &Engine, list: &List, listed: &Listed) -> Result<Option<Snapshot>, Error> {
    let Some((_, records)) = engine.log.read(&listed.conversation)? else { return Ok(None) };
    let excerpt = list.text.as_deref().map(|text| prusik_replay::mentions(&records, text));
    if excerpt == Some(None) {
        return Ok(None);
    }
    let Some(state) = Conversation::fold(&records) else { return Ok(None) };
    let mut snapshot = state.snapshot(&engine.versions.current(state.env).workspace);
    // They can be many, and `replay` shows them.
    snapshot.allowed_urls.clear();
    snapshot.preview = excerpt.flatten().unwrap_or(snapshot.preview);
    let owned = list.owner.is_none() || list.owner == snapshot.owner;
    Ok((owned && list.until.is_none_or(|until| snapshot.opened_at <= until)).then_some(snapshot))
}
