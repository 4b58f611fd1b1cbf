//! What a visitor who reads from the log can see: their conversation, those before it, and the files that staff sent.

use prusik_committer::Committer;
use prusik_conversation::transcript::{Earlier, Item, Shown, Transcript};
use prusik_conversation::{Conversation, ConversationId};
use prusik_messages::{Fault, File};
use prusik_partition::commands::Visible;
use prusik_store::{Error, Store};

const EARLIER_MAX: usize = 5;

pub(crate) async fn read(
    committer: Committer,
    visible: Option<Visible>,
    after: Option<(ConversationId, u32)>,
) -> Result<Transcript, Fault> {
    let Some(visible) = visible else { return Ok(Transcript::default()) };
    let (id, presence) = (visible.conversation.clone(), visible.presence);
    let seen = after.filter(|(conversation, _)| *conversation == id).map(|(_, index)| index);
    let mut transcript = Transcript { conversation: Some(id.clone()), presence, ..Transcript::default() };
    // The state says whether there is anything new, which spares most calls a read of the whole log.
    if seen >= Some(visible.shown) {
        return Ok(transcript);
    }
    let reading = committer.read_owned(move |store| {
        // Later items are left out, since somebody may have signed in meanwhile.
        let wanted = seen.unwrap_or(0) + 1..=visible.shown;
        transcript.items = fold(store, &id)?.map(|(_, items)| items).unwrap_or_default();
        transcript.items.retain(|item| wanted.contains(&item.index));
        if seen.is_none() {
            transcript.earlier = earlier(store, &visible)?;
        }
        Ok(transcript)
    });
    reading.await
}

pub(crate) async fn sent_file(
    committer: Committer,
    visible: Option<Visible>,
    id: String,
) -> Result<Option<File>, Fault> {
    let Transcript { conversation, items, earlier, .. } = read(committer.clone(), visible, None).await?;
    let is_it = |item: &Item| matches!(&item.shown, Shown::Reply { file: Some(file), .. } if file.media.id == id);
    let mut all = earlier.into_iter().chain(conversation.map(|conversation| Earlier { conversation, items }));
    let Some(Earlier { conversation, .. }) = all.find(|one| one.items.iter().any(is_it)) else { return Ok(None) };
    committer.read_owned(move |store| Ok(store.file(&conversation, &id)?.map(|bytes| File { bytes }))).await
}

/// It stops at one that the visitor left behind, that is another subject's, or that cannot be read.
fn earlier(store: &Store, visible: &Visible) -> Result<Vec<Earlier>, Error> {
    let ids = store.conversations_of(&visible.contact, EARLIER_MAX + 1)?;
    let shown = ids.into_iter().skip_while(|id| *id != visible.conversation).skip(1).map_while(|conversation| {
        let (state, items) = fold(store, &conversation).ok()??;
        let is_theirs = state.bound_to().is_none_or(|subject| Some(subject) == visible.subject.as_deref());
        (is_theirs && !state.is_left_behind()).then_some(Earlier { conversation, items })
    });
    let mut shown = Vec::from_iter(shown.filter(|one| !one.items.is_empty()));
    shown.reverse();
    Ok(shown)
}

fn fold(store: &Store, id: &ConversationId) -> Result<Option<(Conversation, Vec<Item>)>, Error> {
    let (records, mut items) = (store.read(id)?.map(|(_, records)| records).unwrap_or_default(), Vec::new());
    Ok(Conversation::fold_showing(&records, |item| items.push(item)).map(|state| (state, items)))
}
