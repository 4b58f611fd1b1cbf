//! What `kb add` and `kb refresh` print.

use std::time::Duration;

use prusik_documents::{Change, Problem};
use prusik_messages::FileChangeKind;
use prusik_replay::printable;
use prusik_workspace::FrontMatter;
use serde::Serialize;
use similar::TextDiff;

use crate::output::{self, count};
use crate::place::Place;

/// Of each list, and of each document's changes. `--json` has them all.
const LINES_SHOWN_MAX: usize = 40;

#[derive(Serialize)]
pub(super) struct Report {
    /// Every site and file gave some text, and no document was held back.
    pub ok: bool,
    changes: Vec<Changed>,
    unchanged: usize,
    failed: Vec<Failed>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Changed {
    path: String,
    change: FileChangeKind,
    diff: Option<String>,
}

#[derive(Serialize)]
struct Failed {
    source: String,
    reason: String,
}

impl Default for Report {
    fn default() -> Self {
        Self { ok: true, changes: Vec::new(), unchanged: 0, failed: Vec::new(), notes: Vec::new() }
    }
}

impl Report {
    pub fn fail(&mut self, source: String, problem: &Problem) {
        self.failed.push(Failed { source, reason: problem.to_string() });
    }

    pub fn add(&mut self, change: Change) {
        let (path, change, diff) = match change {
            Change::Written { path, before: None, .. } => (path, FileChangeKind::Added, None),
            Change::Written { path, before: Some(before), after } => {
                let [before, after] = [&before, &after].map(|text| &text[FrontMatter::of(text).end()..]);
                let lines = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
                (path, FileChangeKind::Changed, Some(lines.unified_diff().context_radius(1).to_string()))
            }
            Change::Removed { path } => (path, FileChangeKind::Removed, None),
            Change::Same { .. } => return self.unchanged += 1,
            Change::Kept { path } => {
                let reason = "it was edited after it was imported, and its source has changed too. Put the edit in the \
                    source, and run this with --overwrite";
                self.ok = false;
                return self.failed.push(Failed { source: path, reason: reason.into() });
            }
        };
        self.changes.push(Changed { path, change, diff });
    }

    /// Gives [`Self::ok`].
    pub fn print(&self, place: &Place, is_refresh: bool) -> bool {
        let changed = |Changed { path, change, diff }: &Changed| {
            let diff = diff.iter().flat_map(|diff| diff.lines()).filter(|line| !line.starts_with("@@"));
            format!(
                "{:8} {}\n{}",
                output::word(change),
                printable(path),
                shown(diff.map(|line| format!("    {}\n", printable(line))))
            )
        };
        let verb = if is_refresh { "not updated" } else { "left out" };
        let failed =
            |Failed { source, reason }: &Failed| format!("{}\n", printable(&format!("{source} is {verb}: {reason}.")));
        let mut text = shown(self.changes.iter().map(changed)) + &shown(self.failed.iter().map(failed));
        text += &shown(self.notes.iter().map(|note| format!("{}\n", printable(note))));
        let of = |kind| self.changes.iter().filter(|it| it.change == kind).count();
        let (added, changed, removed) =
            (of(FileChangeKind::Added), of(FileChangeKind::Changed), of(FileChangeKind::Removed));
        text += &format!(
            "{} added, {changed} changed, {removed} removed, {} unchanged, {} not read.",
            count(added, "document"),
            self.unchanged,
            self.failed.len()
        );
        if !self.changes.is_empty() {
            text += "\nRead them, and try `prusik kb search QUERY`. Once you have pushed, they go live by `push` and `publish`.";
        }
        output::report(place.json, self, text);
        self.ok
    }
}

fn shown(lines: impl Iterator<Item = String>) -> String {
    let mut lines = lines.fuse();
    let first: String = lines.by_ref().take(LINES_SHOWN_MAX).collect();
    match lines.count() {
        0 => first,
        more => format!("{first}    … and {more} more, which --json lists\n"),
    }
}
