//! Lists of conversations. The index narrows them, and only those that are left are read.

use prusik_bus::messages::{List, Page};
use prusik_conversation::{Channel, Conversation, Millis, Snapshot};
use prusik_log::{Error, Listed};

use crate::engine::Engine;

const LISTED_MAX: usize = 500;
/// A page ends after this many have been read, so that a search gives results as it goes and can be stopped.
const READ_MAX: usize = 1000;

pub(super) fn page(engine: &Engine, list: &List) -> Result<Page, Error> {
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
    let (mut page, mut read) = (Page::default(), 0);
    for listed in engine.log.listing(list.since.unwrap_or(0), after) {
        let listed = listed?;
        let named = contacts.is_empty() || contacts.contains(&listed.contact);
        if !named || !list.admits(&listed.marks) {
            continue;
        }
        match matching(engine, list, &listed) {
            Ok(snapshot) => page.conversations.extend(snapshot),
            Err(error @ Error::Damaged(_)) => page.damaged.push(error.to_string()),
            Err(error) => return Err(error),
        }
        read += 1;
        if read == READ_MAX || page.conversations.len() >= list.limit.min(LISTED_MAX) {
            page.next = Some(format!("{}-{}", listed.marks.active_at, listed.conversation));
            break;
        }
    }
    Ok(page)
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
