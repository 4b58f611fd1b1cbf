//! Flagged replies. Each keeps a copy of its conversation up to the reply, as a case.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use prusik_bus::now;
use prusik_conversation::{Conversation, ConversationId, Record, Recording};
use prusik_evals::{Case, Flagged};
use prusik_messages::{
    AddFlag, CaseFile, CaseResult, EraseFlags, ExportFlag, Fault, Flag, ListFlags, OrRefusal, ReadRecords, Refusal,
    RemoveFlag,
};
use prusik_replay::{Replay, Workspaces};
use prusik_store::{Edit, Error, Table, Transaction};
use prusik_workspace::CASES_FOLDER;
use serde::{Deserialize, Serialize};

use crate::admin::{Admin, Stop};

const FLAGS_MAX: usize = 1000;
const SUFFIX_CHARS: usize = 8;

/// The gate reads every flag's conversation, and they share a few versions.
static WORKSPACES: LazyLock<Workspaces> = LazyLock::new(Workspaces::default);

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredFlag {
    pub flag: Flag,
    case: Case,
    /// Newest first.
    pub results: Vec<CaseResult>,
}

/// The part of a [`StoredFlag`] that erasure needs.
#[derive(Deserialize)]
pub(crate) struct FlagOnly {
    pub flag: Flag,
}

/// An id is the contact's, a dash and a hash. In its stored name the dash is a slash, as for all that is a contact's.
fn stored_name(id: &str) -> String {
    id.rsplit_once('-').map_or_else(String::new, |(contact, hash)| format!("{contact}/{hash}"))
}

fn unknown(id: &str) -> Refusal {
    Refusal::Unknown(format!("there is no flag or case {id:.80}. See `prusik flags`, and the files in evals/"))
}

/// Newest first.
pub(crate) fn all(admin: &Admin) -> Result<Vec<StoredFlag>, Fault> {
    let entries = admin.store().table(Table::Flags, "").map(|entry| entry.map(|(_, kept)| kept));
    let mut flags: Vec<StoredFlag> = entries.collect::<Result<_, _>>()?;
    flags.sort_by_key(|kept| -kept.flag.at);
    Ok(flags)
}

/// Does nothing if the flag is gone.
pub(crate) fn update(
    transaction: &mut Transaction<'_>,
    id: &str,
    change: impl FnOnce(&mut StoredFlag),
) -> Result<(), Error> {
    let Some(mut kept) = transaction.value(Table::Flags, &stored_name(id))? else { return Ok(()) };
    change(&mut kept);
    transaction.insert(Table::Flags, &stored_name(id), &kept)
}

/// It blocks, also while it asks another orchestrator.
fn records(admin: &Admin, id: &ConversationId) -> Result<Option<Vec<Record>>, Fault> {
    if admin.committer.held().contains(id.partition()) {
        return Ok(admin.store().read(id)?.map(|(_, records)| records));
    }
    Ok(tokio::runtime::Handle::current().block_on(admin.bus.request(&ReadRecords(id.clone())))?)
}

/// Gives the conversation's contact too.
fn from_log(
    admin: &Admin,
    id: &ConversationId,
    seq: Option<u64>,
    note: &str,
) -> Result<OrRefusal<(String, Flagged)>, Fault> {
    let records = records(admin, id)?.unwrap_or_default();
    let Some(opened) = records.first().and_then(Conversation::before) else {
        return Ok(Err(Refusal::Unknown(format!("there is no conversation {id}. See `prusik conversations`"))));
    };
    let mut versions = BTreeMap::new();
    for record in &records {
        if !versions.contains_key(&record.workspace) {
            versions.insert(record.workspace.clone(), admin.versions().source(&record.workspace)?.files);
        }
    }
    let replay = Replay::new(Recording { records, versions, briefs: Default::default() }, &WORKSPACES);
    let flagged = replay.map_err(|error| error.to_string()).and_then(|replay| Flagged::of(&replay, seq, note));
    Ok(flagged.map(|flagged| (opened.contact, flagged)).map_err(Refusal::Conflict))
}

impl StoredFlag {
    /// Made again while the log has the conversation, so that a message unsent since the flag is left out.
    pub fn case(self, admin: &Admin) -> Result<Option<Case>, Fault> {
        let Flag { conversation, seq, note, .. } = &self.flag;
        Ok(match from_log(admin, conversation, Some(*seq), note) {
            Ok(Ok((_, flagged))) => Some(flagged.case),
            Ok(Err(Refusal::Conflict(_))) => None,
            Ok(Err(Refusal::Unknown(_) | Refusal::Invalid(_))) | Err(Fault::Damaged(_)) => Some(self.case),
            Err(error) => return Err(error),
        })
    }
}

pub(crate) async fn case(admin: &Arc<Admin>, id: &str) -> Result<Case, Stop> {
    let name = stored_name(id);
    let reading = admin.read(move |admin| {
        admin.store().begin().value::<StoredFlag>(Table::Flags, &name)?.map(|kept| kept.case(admin)).transpose()
    });
    let withdrawn = || Refusal::Conflict(format!("the visitor unsent what {id} tests. Run `prusik flags rm {id}`"));
    Ok(reading.await?.ok_or_else(|| unknown(id))?.ok_or_else(withdrawn)?)
}

pub(crate) async fn add(admin: Arc<Admin>, request: AddFlag) -> Result<Flag, Stop> {
    let AddFlag { conversation, seq, note, replaces, by } = request;
    let (wanted, noted) = (conversation.clone(), note.clone());
    let reading = admin.read(move |admin| from_log(admin, &wanted, seq, &noted));
    let (contact, Flagged { seq, reply, case }) = reading.await??;
    let id = format!("{contact}-{:.SUFFIX_CHARS$}", admin.store().keyed_hash(&format!("{conversation} {seq}")));
    let (name, flag) = (stored_name(&id), Flag { id, conversation, seq, reply, note, by, at: now() });
    let kept = StoredFlag { flag: flag.clone(), case, results: Vec::new() };
    admin.committer.edit(Add { name, kept, replaces }).await??;
    Ok(flag)
}

pub(crate) async fn remove(admin: Arc<Admin>, RemoveFlag(id): RemoveFlag) -> Result<(), Stop> {
    Ok(admin.committer.edit(Remove(stored_name(&id))).await?.then_some(()).ok_or_else(|| unknown(&id))?)
}

pub(crate) async fn list(admin: Arc<Admin>, _: ListFlags) -> Result<Vec<Flag>, Fault> {
    Ok(admin.read(all).await?.into_iter().map(|stored| stored.flag).collect())
}

pub(crate) async fn erase(admin: Arc<Admin>, EraseFlags(contact): EraseFlags) -> Result<usize, Fault> {
    admin.committer.edit(RemoveAllOf(contact)).await
}

pub(crate) async fn export(admin: Arc<Admin>, ExportFlag(id): ExportFlag) -> Result<CaseFile, Stop> {
    let mut case = case(&admin, &id).await?;
    let path = format!("{CASES_FOLDER}/flag-{}.yml", id.rsplit('-').next().unwrap_or_default());
    case.flag = Some(id);
    Ok(CaseFile { path, text: case.to_yaml().map_err(Fault::Failed)? })
}

struct Add {
    name: String,
    kept: StoredFlag,
    replaces: Option<String>,
}

impl Edit for Add {
    type Reply = OrRefusal<()>;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<OrRefusal<()>, Error> {
        let refusal = match transaction.value(Table::Flags, &self.name)? {
            Some(FlagOnly { flag: Flag { id, note, by, .. } })
                if by.name != self.kept.flag.by.name && self.replaces.as_ref() != Some(&note) =>
            {
                format!(
                    "{} has flagged this reply already:\n{note}\nTo replace that, run `prusik flags rm {id}` first",
                    by.name
                )
            }
            None if transaction.names(Table::Flags, "")?.len() >= FLAGS_MAX => {
                format!("there are {FLAGS_MAX} flags. Remove some, or export them first")
            }
            _ => return transaction.insert(Table::Flags, &self.name, &self.kept).map(Ok),
        };
        Ok(Err(Refusal::Conflict(refusal)))
    }
}

/// Says whether it was there.
struct Remove(String);

impl Edit for Remove {
    type Reply = bool;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<bool, Error> {
        let exists = transaction.names(Table::Flags, &self.0)?.contains(&self.0);
        Ok(exists.then(|| transaction.remove(Table::Flags, &self.0)).is_some())
    }
}

/// Gives how many the contact had.
struct RemoveAllOf(String);

impl Edit for RemoveAllOf {
    type Reply = usize;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<usize, Error> {
        transaction.remove_all(Table::Flags, &format!("{}/", self.0))
    }
}
