//! Giving out what is stored, as it is.

use prusik_committer::Committer;
use prusik_conversation::Record;
use prusik_conversation::prompt::Brief;
use prusik_messages::{
    Fault, File, ListScheduled, ListSkipped, OutboundMessage, ReadBrief, ReadMedia, ReadRecords, Skipped,
};
use prusik_store::{Store, Table};

const SKIPPED_LISTED_MAX: usize = 200;

pub(crate) async fn records(committer: Committer, ReadRecords(id): ReadRecords) -> Result<Option<Vec<Record>>, Fault> {
    committer.read_in(id.partition(), move |store| Ok(store.read(&id)?.map(|(_, records)| records))).await
}

pub(crate) async fn brief(committer: Committer, ReadBrief(name): ReadBrief) -> Result<Option<Brief>, Fault> {
    committer.read(move |store| Ok(store.begin().value(Table::Briefs, &name)?)).await
}

pub(crate) async fn media(committer: Committer, request: ReadMedia) -> Result<Option<File>, Fault> {
    committer
        .read_in(request.conversation.partition(), move |store| {
            Ok(store.file(&request.conversation, &request.media)?.map(|bytes| File { bytes }))
        })
        .await
}

pub(crate) async fn scheduled(committer: Committer, _: ListScheduled) -> Result<Vec<OutboundMessage>, Fault> {
    committer.read(|store| Ok(store.scheduled()?)).await
}

pub(crate) async fn skipped(committer: Committer, _: ListSkipped) -> Result<Vec<Skipped>, Fault> {
    let newest = |store: &Store| {
        store.table(Table::Skipped, "").rev().take(SKIPPED_LISTED_MAX).map(|entry| Ok(entry?.1)).collect()
    };
    committer.read(newest).await
}
