//! A recording that is whole, with its workspace versions loaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use prusik_conversation::prompt::Brief;
use prusik_conversation::{Capabilities, Conversation, ConversationId, Millis, RULES_VERSION, Record, Recording};
use prusik_describe::moments::moments;
use prusik_upgrade::{Left, upgrade};
use prusik_workspace::Workspace;

use crate::{Error, Workspaces, printable};

#[derive(Debug, Clone)]
pub struct Replay {
    records: Vec<Record>,
    /// The state before the first event.
    pub(crate) start: Conversation,
    pub(crate) versions: BTreeMap<String, Arc<Workspace>>,
    pub(crate) briefs: BTreeMap<String, Brief>,
    /// The version of the last record.
    latest: Arc<Workspace>,
    pub(crate) last_seq: u64,
}

impl Replay {
    /// The recording may lack a version that is in the cache.
    pub fn new(recording: Recording, cache: &Workspaces) -> Result<Replay, Error> {
        let Recording { mut records, versions: mut files, briefs } = recording;
        upgrade(&mut records, Left::AtRest);
        let start = records.first().and_then(Conversation::before).ok_or(Error::NoOpening)?;
        let (mut versions, mut latest, mut last_seq) = (BTreeMap::<String, Arc<Workspace>>::new(), None, 0);
        for record in &records {
            check(record, last_seq + 1)?;
            last_seq += record.events.len() as u64;
            if !versions.contains_key(&record.workspace) {
                let missing = || Error::MissingVersion { version: printable(&record.workspace) };
                let workspace = match files.remove(&record.workspace) {
                    Some(files) => cache.load(&record.workspace, files)?,
                    None => cache.loaded(&record.workspace).ok_or_else(missing)?,
                };
                versions.insert(record.workspace.clone(), workspace);
            }
            latest = Some(&record.workspace);
        }
        let latest = latest.and_then(|version| versions.get(version)).cloned().ok_or(Error::NoOpening)?;
        Ok(Replay { records, start, versions, briefs, latest, last_seq })
    }

    pub fn id(&self) -> &ConversationId {
        &self.start.id
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.start.capabilities
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub(crate) fn within_range(&self, at: Option<u64>) -> Result<u64, Error> {
        let (at, last) = (at.unwrap_or(self.last_seq), self.last_seq);
        if (1..=last).contains(&at) { Ok(at) } else { Err(Error::OutOfRange { at, last }) }
    }

    /// The state after event `seq`, and the workspace then in force.
    pub(crate) fn state_at(&self, seq: u64) -> (Conversation, &Workspace) {
        let (mut state, mut workspace) = (self.start.clone(), &*self.latest);
        for moment in moments(&self.records).take_while(|moment| moment.seq <= seq) {
            state.apply(moment.record.at, moment.event);
            workspace = self.in_force(&state, moment.record);
        }
        (state, workspace)
    }

    pub fn workspace_of(&self, record: &Record) -> &Workspace {
        self.versions.get(&record.workspace).unwrap_or(&self.latest)
    }

    /// A turn keeps the version that it started under.
    pub(crate) fn in_force(&self, state: &Conversation, record: &Record) -> &Workspace {
        let pinned = state.pinned_version().and_then(|version| self.versions.get(version));
        pinned.map_or_else(|| self.workspace_of(record), Arc::as_ref)
    }

    pub fn timezone(&self) -> String {
        self.latest.business.timezone.iana_name().unwrap_or("UTC").into()
    }
}

fn check(record: &Record, seq: u64) -> Result<(), Error> {
    if record.rules > RULES_VERSION {
        return Err(Error::Newer { seq });
    }
    let is_time = |at: Millis| Timestamp::from_millisecond(at).is_ok();
    let problem = if record.seq != seq {
        format!("the next record starts at event {}", record.seq)
    } else if !is_time(record.at) {
        format!("{} is not a time", record.at)
    } else {
        return Ok(());
    };
    Err(Error::Damaged { seq, problem })
}
