//! Lists of conversations. The index narrows them, and only those that are left are read.

use prusik_bus::messages::{List, Page, Scanned};
use prusik_conversation::{Channel, Conversation, Millis, Snapshot};
use prusik_log::{Error, Listed};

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
            Err(error @ Error::Damaged(_)) => page.damaged.push(error.to_string()),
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
            Err(Error::Damaged(_)) => Vec::new(),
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

fn candidates(engine: &Engine, list: &List) -> Result<impl Iterator<Item = Result<Listed, Error>>, Error> {
    let mut contacts = list.contact.clone();
    for alias in &list.contact {
        for channel in [Channel::Whatsapp, Channel::Instagram, Channel::Web, Channel::Terminal] {
            contacts.extend(engine.log.begin().contact_of(channel, alias)?);
        }
    }
    let after = list.after.as_deref().and_then(|cursor| {
        let (at, id) = cursor.split_once('-')?;
        Some((at.parse::<Millis>().ok()?, id))
    });
    let admitted = move |listed: &Listed| {
        (contacts.is_empty() || contacts.contains(&listed.contact)) && list.admits(&listed.marks)
    };
    let listing = engine.log.listing(list.since.unwrap_or(0).max(0), after);
    Ok(listing.filter(move |listed| listed.as_ref().map_or(true, &admitted)))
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
