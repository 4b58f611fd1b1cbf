//! What another workspace would have changed.
//!
//! The recorded inputs are decided again under it. Changes of wording leave the later inputs usable, so the comparison
//! goes on. The first other change ends it, since the model and the visitor then answered something that did not happen.

mod fork;
mod found;
mod rules;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use prusik_conversation::{ConversationId, Event, Record};
use prusik_describe::moments::without_unsent;
use prusik_describe::terminal::{block, count};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::found::{Change, ChangeKind};
use self::found::{Found, Side};
use crate::verify::Rerun;
use crate::{Backtest, Replay, RuleTrial, printable};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub conversation: ConversationId,
    /// The version that was tried.
    pub workspace: String,
    /// How many events the conversation has.
    pub events: u64,
    pub changes: Vec<Change>,
    /// The event at which the recording stops being valid, which is that of the last change. Absent when it holds to
    /// the end.
    pub stops_at: Option<u64>,
    /// What each of its rules says of all the conversation's calls, also those past `stops_at`.
    pub rules: Vec<RuleTrial>,
}

impl Replay {
    pub fn against(&self, other: &Workspace) -> Comparison {
        let (mut changes, mut stops_at) = self.changes_but_for_rules(other);
        let (assumed, fork) = rules::changes(self, other);
        if let Some(fork) = fork.filter(|fork| stops_at.is_none_or(|seq| fork.seq <= seq)) {
            changes.retain(|change| change.seq < fork.seq);
            stops_at = Some(fork.seq);
            changes.push(fork);
        }
        changes.extend(assumed.into_iter().filter(|change| stops_at.is_none_or(|seq| change.seq < seq)));
        changes.sort_by_key(|change| change.seq);
        let mut backtest = Backtest::new(other);
        backtest.add(other, self.id(), self.records());
        let (conversation, workspace) = (self.id().clone(), other.version.clone());
        Comparison { conversation, workspace, events: self.last_seq, changes, stops_at, rules: backtest.rules }
    }

    /// Each record keeps its own rules here, since other rules would make reads to which no answer is recorded.
    fn changes_but_for_rules(&self, other: &Workspace) -> (Vec<Change>, Option<u64>) {
        let others =
            BTreeMap::from_iter(self.versions.iter().map(|(version, own)| (version, other.with_rules_of(own))));
        let (mut rerun, mut recorded) = (Rerun::new(self), self.start.clone());
        let (mut changes, mut said, mut stops_at) = (Vec::new(), BTreeSet::new(), None);
        let unverified = self.verify().difference.map(|difference| difference.seq);
        let (older, mut own) = (self.older_records(), Rerun::new(self));
        for (index, (record, shown)) in self.records().iter().zip(without_unsent(self.records()).iter()).enumerate() {
            let end = record.seq + record.events.len() as u64;
            if let Some(seq) = unverified.filter(|seq| *seq < end) {
                let summary = "The recording does not verify under its own workspace. See `prusik replay --verify`.";
                changes.push(Found::new(ChangeKind::Unverified, summary).at(seq, record));
                stops_at = Some(seq);
                break;
            }
            let other = others.get(&record.workspace).map_or(other, |other| other);
            let decided = rerun.decide(record, other);
            rerun.note_rules(other);
            record.events.iter().for_each(|event| drop(recorded.apply(record.at, event)));
            let old = Side { state: &recorded, workspace: self.workspace_of(record) };
            let (mut found, fork) =
                compare(shown, &record.events, &decided, old, Side { state: &rerun.state, workspace: other });
            // What today's rules decide otherwise under its own workspace is not the other workspace's doing.
            if index < older {
                let today = own.decide(record, old.workspace);
                own.note_rules(old.workspace);
                let (same, differs) = compare(shown, &record.events, &today, old, Side { state: &own.state, ..old });
                said.extend(same.iter().filter(|change| change.kind != ChangeKind::Prompt).map(once_key));
                if let Some(Change { seq, .. }) = differs {
                    let summary = "Older rules made this recording, and today's decide otherwise from here on.";
                    changes.push(Found::new(ChangeKind::Unverified, summary).at(seq, record));
                    stops_at = Some(seq);
                    break;
                }
            }
            found.retain(|change| said.insert(once_key(change)));
            changes.append(&mut found);
            if let Some(fork) = fork {
                stops_at = Some(fork.seq);
                changes.push(fork);
                break;
            }
        }
        (changes, stops_at)
    }
}

fn once_key(change: &Change) -> String {
    if change.kind == ChangeKind::Prompt { String::new() } else { change.summary.clone() }
}

/// The changes in one decision that leave the recording valid, and the one that does not.
fn compare(
    shown: &Record,
    recorded: &[Event],
    decided: &[Event],
    old: Side<'_>,
    new: Side<'_>,
) -> (Vec<Change>, Option<Change>) {
    let mut changes: Vec<Change> =
        wording::tool_links(recorded, decided, old, new).map(|found| found.at(shown.seq, shown)).collect();
    let mut recorded =
        recorded.iter().zip(&shown.events).zip(shown.seq..).filter(|((event, _), _)| wording::matters(event));
    let mut decided = decided.iter().filter(|event| wording::matters(event));
    loop {
        match (recorded.next(), decided.next()) {
            (None, None) => return (changes, None),
            (Some(((was, _), seq)), Some(now)) if wording::bare(was) == wording::bare(now) => {
                changes.extend(wording::differences(was, now, old, new).into_iter().map(|found| found.at(seq, shown)));
            }
            (was, now) => {
                let seq = was.map_or((shown.seq + shown.events.len() as u64).saturating_sub(1), |(_, seq)| seq);
                let was = was.map(|((_, shown), _)| shown);
                let line = |event: Option<&Event>| event.map_or_else(|| "nothing".into(), fork::line);
                let found = fork::classify(was, now).between(line(was), line(now));
                return (changes, Some(found.at(seq, shown)));
            }
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, workspace) = (printable(self.conversation.as_str()), printable(&self.workspace));
        if self.changes.is_empty() {
            return writeln!(f, "{id}: workspace {workspace} changes nothing in {}", count(self.events, "event"));
        }
        writeln!(f, "{id}: {} under workspace {workspace}", count(self.changes.len() as u64, "change"))?;
        for change in &self.changes {
            writeln!(f, "{:>4}  {}", change.seq, printable(&change.summary))?;
            for (name, text) in [("recorded", &change.recorded), ("now", &change.now)] {
                text.iter().try_for_each(|text| block(f, 6, &format!("{name:<8}  {text}")))?;
            }
        }
        match self.stops_at {
            Some(seq) => writeln!(
                f,
                "The recording stops being valid at event {seq} of {}. What would follow is not known.",
                self.events
            ),
            None => writeln!(f, "With the recorded answers, the recording holds to its end."),
        }
    }
}
