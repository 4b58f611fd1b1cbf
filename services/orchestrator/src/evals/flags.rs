//! Flagged replies. Each keeps a copy of its conversation up to the reply, as a case.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use prusik_bus::now;
use prusik_conversation::{Conversation, ConversationId, Recording};
use prusik_evals::{Case, Flagged};
use prusik_messages::{AddFlag, CaseFile, CaseResult, ExportFlag, Flag, OrRefusal, Refusal, RemoveFlag};
use prusik_replay::{Replay, Workspaces};
use prusik_store::{Error, Table, Transaction};
use prusik_workspace::CASES_FOLDER;
use serde::{Deserialize, Serialize};

use super::Stop;
use crate::engine::Engine;

const FLAGS_MAX: usize = 1000;
const SUFFIX_CHARS: usize = 8;

/// The gate reads every flag's conversation, and they share a few versions.
static WORKSPACES: LazyLock<Workspaces> = LazyLock::new(Workspaces::default);

#[derive(Serialize, Deserialize)]
pub(super) struct Kept {
    pub flag: Flag,
    case: Case,
    /// Newest first.
    pub results: Vec<CaseResult>,
}

/// An id is the contact's, a dash and a hash. On the shelf the dash is a slash, as for all that is a contact's.
fn shelf_name(id: &str) -> String {
    id.rsplit_once('-').map_or_else(String::new, |(contact, hash)| format!("{contact}/{hash}"))
}

fn unknown(id: &str) -> Refusal {
    Refusal::Unknown(format!("there is no flag or case {id:.80}. See `prusik flags`, and the files in evals/"))
}

/// Newest first.
pub(super) fn all(engine: &Engine) -> Result<Vec<Kept>, Error> {
    let entries = engine.log.table(Table::Flags, "").map(|entry| entry.map(|(_, kept)| kept));
    let mut flags: Vec<Kept> = entries.collect::<Result<_, _>>()?;
    flags.sort_by_key(|kept| -kept.flag.at);
    Ok(flags)
}

/// Does nothing if the flag is gone.
pub(super) fn update(transaction: &mut Transaction<'_>, id: &str, change: impl FnOnce(&mut Kept)) -> Result<(), Error> {
    let Some(mut kept) = transaction.value(Table::Flags, &shelf_name(id))? else { return Ok(()) };
    change(&mut kept);
    transaction.insert(Table::Flags, &shelf_name(id), &kept)
}

/// Gives the conversation's contact too.
fn from_log(
    engine: &Engine,
    id: &ConversationId,
    seq: Option<u64>,
    note: &str,
) -> Result<OrRefusal<(String, Flagged)>, Error> {
    let records = engine.log.read(id)?.map(|(_, records)| records).unwrap_or_default();
    let Some(opened) = records.first().and_then(Conversation::before) else {
        return Ok(Err(Refusal::Unknown(format!("there is no conversation {id}. See `prusik conversations`"))));
    };
    let mut versions = BTreeMap::new();
    for record in &records {
        if !versions.contains_key(&record.workspace) {
            versions.insert(record.workspace.clone(), engine.versions.source(&record.workspace)?.files);
        }
    }
    let replay = Replay::new(Recording { records, versions, briefs: Default::default() }, &WORKSPACES);
    let flagged = replay.map_err(|error| error.to_string()).and_then(|replay| Flagged::of(&replay, seq, note));
    Ok(flagged.map(|flagged| (opened.contact, flagged)).map_err(Refusal::Conflict))
}

impl Kept {
    /// Made again while the log has the conversation, so that a message unsent since the flag is left out.
    pub fn case(self, engine: &Engine) -> Result<Option<Case>, Error> {
        let Flag { conversation, seq, note, .. } = &self.flag;
        Ok(match from_log(engine, conversation, Some(*seq), note) {
            Ok(Ok((_, flagged))) => Some(flagged.case),
            Ok(Err(Refusal::Conflict(_))) => None,
            Ok(Err(Refusal::Unknown(_) | Refusal::Invalid(_))) | Err(Error::Damaged(_)) => Some(self.case),
            Err(error) => return Err(error),
        })
    }
}

pub(super) async fn case(engine: &Arc<Engine>, id: &str) -> Result<Case, Stop> {
    let name = shelf_name(id);
    let reading = engine.read(move |engine| {
        engine.log.begin().value::<Kept>(Table::Flags, &name)?.map(|kept| kept.case(engine)).transpose()
    });
    let withdrawn = || Refusal::Conflict(format!("the visitor unsent what {id} tests. Run `prusik flags rm {id}`"));
    Ok(reading.await?.ok_or_else(|| unknown(id))?.ok_or_else(withdrawn)?)
}

pub(super) async fn add(engine: Arc<Engine>, AddFlag { conversation, seq, note, by }: AddFlag) -> Result<Flag, Stop> {
    let (wanted, noted) = (conversation.clone(), note.clone());
    let reading = engine.read(move |engine| from_log(engine, &wanted, seq, &noted));
    let (contact, Flagged { seq, reply, case }) = reading.await??;
    let id = format!("{contact}-{:.SUFFIX_CHARS$}", engine.log.keyed_hash(&format!("{conversation} {seq}")));
    let (name, flag) = (shelf_name(&id), Flag { id, conversation, seq, reply, note, by, at: now() });
    let kept = Kept { flag: flag.clone(), case, results: Vec::new() };
    let storing = engine.commit(move |committer| {
        let names = committer.transaction.names(Table::Flags, "")?;
        let fits = names.len() < FLAGS_MAX || names.contains(&name);
        fits.then(|| committer.transaction.insert(Table::Flags, &name, &kept)).transpose()
    });
    let full = || Refusal::Conflict(format!("there are {FLAGS_MAX} flags. Remove some, or export them first"));
    storing.await?.ok_or_else(full)?;
    Ok(flag)
}

pub(super) async fn remove(engine: Arc<Engine>, RemoveFlag(id): RemoveFlag) -> Result<(), Stop> {
    let name = shelf_name(&id);
    let removing = engine.commit(move |committer| {
        let exists = committer.transaction.names(Table::Flags, &name)?.contains(&name);
        Ok(exists.then(|| committer.transaction.remove(Table::Flags, &name)))
    });
    Ok(removing.await?.ok_or_else(|| unknown(&id))?)
}

pub(super) async fn export(engine: Arc<Engine>, ExportFlag(id): ExportFlag) -> Result<CaseFile, Stop> {
    let mut case = case(&engine, &id).await?;
    let path = format!("{CASES_FOLDER}/flag-{}.yml", id.rsplit('-').next().unwrap_or_default());
    case.flag = Some(id);
    Ok(CaseFile { path, text: case.to_yaml()? })
}
