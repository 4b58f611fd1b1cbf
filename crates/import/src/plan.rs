//! What an import does with a tool file that is there already. It never loses an edit.

use prusik_workspace::merge;

/// In the workspace folder: each file as it was last imported, which tells an edit from a change at the source.
pub const BASELINES: &str = ".imported";

/// What to do with a file that was edited, if its source has changed too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edits {
    Report,
    Merge,
    /// The file stays as it is, and the change counts as seen.
    Keep,
}

#[derive(Debug, PartialEq)]
pub enum Plan {
    Add,
    Unchanged,
    /// With this text.
    Replace(String),
    Acknowledge,
    /// It was edited, and nothing is written.
    Edited,
    /// The edit and the change touch the same lines.
    Conflict,
    /// The file was written by hand, or imported from somewhere else.
    Taken,
}

impl Plan {
    pub fn of(existing: Option<&str>, baseline: Option<&str>, new: &str, edits: Edits) -> Self {
        let Some(existing) = existing else { return Self::Add };
        // The first line names the source.
        match (baseline.filter(|baseline| baseline.lines().next() == new.lines().next()), edits) {
            _ if existing == new || baseline == Some(new) => Self::Unchanged,
            (Some(baseline), _) if baseline == existing => Self::Replace(new.into()),
            (_, Edits::Keep) => Self::Acknowledge,
            (None, _) => Self::Taken,
            (Some(_), Edits::Report) => Self::Edited,
            (Some(baseline), Edits::Merge) => merge(baseline, existing, new).map_or(Self::Conflict, Self::Replace),
        }
    }
}
