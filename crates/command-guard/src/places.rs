//! Where a path leads, and whether harm to that place is blocked, asked or let through.

use crate::judge::{Concern, Judge};
use crate::options::is_one_of;
use crate::state::State;
use crate::value::{ANY, CLASS, EACH, SOME, STAR, UNKNOWN, could_be, is_exact, shown, unknown};
use crate::{OUTPUT, WORK};

const SYSTEM_FOLDERS: &str =
    "bin boot dev etc home lib lib32 lib64 libx32 media mnt opt proc root run sbin srv sys usr var";
/// The log and the keys are inside the data folder.
const OWN_NAMES: &str = ".prusik master.key .env prusik.yml vatio.yml";
const OWN_DATA: &str = "/var/lib/prusik";
const SINKS: &str = "/dev/null /dev/zero /dev/stdout /dev/stderr /dev/tty";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Harm {
    /// Deletes a folder with all that it holds.
    Wipe,
    Delete,
    Overwrite,
    MoveAway,
    /// Deletes some of what is below a folder.
    Thin,
    /// Alters without destroying.
    Change,
}

enum Place {
    Protected(&'static str),
    /// The work folder or the output folder, or all that it holds.
    Whole(&'static str),
    /// A pattern that spares little of one of those.
    Most,
    Inside,
    Outside,
    Unknown,
}

impl Judge {
    pub(crate) fn harm(&mut self, harm: Harm, path: &str, state: &State) {
        if path.is_empty() {
            return;
        }
        let resolved = self.resolve(path, state, !matches!(harm, Harm::Wipe | Harm::Delete | Harm::MoveAway));
        let writes = matches!(harm, Harm::Overwrite | Harm::Change);
        if writes && (is_one_of(&resolved, SINKS) || resolved.starts_with("/dev/fd/")) {
            return;
        }
        let verb = match harm {
            Harm::Wipe => "Recursively deletes",
            Harm::Delete => "Deletes",
            Harm::Overwrite => "Overwrites",
            Harm::MoveAway => "Moves away",
            Harm::Thin => "Deletes files throughout",
            Harm::Change => "Changes",
        };
        let doubt = if harm == Harm::Wipe { Concern::BlindDelete } else { Concern::Risky };
        let at = shown(&resolved);
        let (concern, reason) = match place(&resolved) {
            Place::Inside => return,
            Place::Whole(_) | Place::Most if harm == Harm::Change => return,
            Place::Unknown => (doubt, format!("{verb} a path that only running the command would show ({at}).")),
            Place::Outside => (Concern::Risky, format!("{verb} a path outside the work folder ({at}).")),
            Place::Most => (Concern::Risky, format!("{verb} whatever a broad pattern matches ({at}).")),
            Place::Whole(what) if harm == Harm::Thin => (Concern::Risky, format!("{verb} {what} ({at}).")),
            Place::Protected(what) if harm == Harm::Change => (Concern::Risky, format!("{verb} {what} ({at}).")),
            Place::Whole(what) | Place::Protected(what) if state.stranded && !path.starts_with('/') => {
                (doubt, format!("{verb} {what} ({at}) if an earlier cd fails."))
            }
            Place::Whole(what) if self.choosing && resolved.contains(EACH) => {
                (doubt, format!("{verb} as much of {what} as a loop picks ({at})."))
            }
            Place::Whole(what) | Place::Protected(what) => (Concern::Blocked, format!("{verb} {what} ({at}).")),
        };
        self.raise(concern, reason);
    }

    /// The absolute path, through the links that the command has made. `follow` says whether a link at its end counts.
    pub(crate) fn resolve(&mut self, path: &str, state: &State, follow: bool) -> String {
        let full = if path.starts_with(['/', UNKNOWN]) { path.into() } else { format!("{}/{path}", state.folder) };
        let mut resolved = String::new();
        let mut parts = full.split('/').peekable();
        while let Some(part) = parts.next() {
            if !self.spend(8 + resolved.len() + part.len()) {
                return unknown();
            }
            match part {
                "" | "." => continue,
                ".." if !resolved.contains(UNKNOWN) => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
                _ if resolved.is_empty() && part.starts_with(UNKNOWN) && !full.starts_with('/') => {
                    resolved.push_str(part)
                }
                _ => resolved.extend(["/", part]),
            }
            let target = match resolved.as_str() {
                "/proc/self/cwd" => Some(&state.folder),
                path => self.links.get(path),
            };
            if let Some(target) = target.filter(|_| follow || parts.peek().is_some()) {
                resolved = target.trim_end_matches('/').into();
            }
        }
        if resolved.is_empty() { "/".into() } else { resolved }
    }

    /// What a file holds, if the command itself wrote it.
    pub(crate) fn content(&mut self, path: &str, state: &State) -> String {
        let path = if path == "-" { "/dev/stdin".into() } else { self.resolve(path, state, true) };
        let text = match path.as_str() {
            "/dev/stdin" | "/dev/fd/0" => state.input.clone(),
            "/dev/null" => String::new(),
            path => self.files.get(path).filter(|_| is_exact(path)).cloned().unwrap_or_else(unknown),
        };
        if self.spend(text.len()) { text } else { unknown() }
    }
}

pub(crate) fn is_in_own_folders(resolved: &str) -> bool {
    [WORK, OUTPUT]
        .iter()
        .any(|folder| resolved.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

fn place(path: &str) -> Place {
    let Some(parts) = path.strip_prefix('/') else { return Place::Unknown };
    let parts: Vec<&str> = parts.split('/').collect();
    let (top, below) = (parts[0], &parts[1..]);
    let is = |folder: &str| could_be(top, &folder[1..]);
    // As in the shell, a wildcard does not stand for a leading dot. And `*.yml` does not single out a file of ours.
    let is_own = |part: &&str| {
        part.starts_with(|c: char| c == '.' || c.is_alphabetic())
            && !part.contains([UNKNOWN, SOME])
            && OWN_NAMES.split(' ').any(|name| could_be(part, name))
    };
    if top.is_empty() || (is_everything(top) && below.is_empty()) {
        Place::Protected("the root folder")
    } else if top.contains(UNKNOWN) {
        Place::Unknown
    } else if top != &WORK[1..] && (parts.iter().any(is_own) || format!("{path}/").starts_with(&format!("{OWN_DATA}/")))
    {
        Place::Protected("Prusik's own data or settings")
    } else if SYSTEM_FOLDERS.split(' ').any(|folder| could_be(top, folder)) && !path.starts_with("/dev/shm/") {
        Place::Protected(if matches!(top, "home" | "root") { "a home folder" } else { "part of the system" })
    } else if path.contains(UNKNOWN) {
        Place::Unknown
    } else if is(WORK) {
        within(below, "the whole work folder")
    } else if is(OUTPUT) {
        within(below, "the whole output folder")
    } else if is("/tmp") {
        if below.iter().all(|part| is_everything(part)) { Place::Protected("a system folder") } else { Place::Inside }
    } else {
        Place::Outside
    }
}

fn within(below: &[&str], whole: &'static str) -> Place {
    let is_broad =
        |part: &&str| part.contains([STAR, EACH]) && part.chars().all(|c| matches!(c, STAR | EACH | ANY | CLASS | '.'));
    match below {
        [] => Place::Whole(whole),
        [only] if is_everything(only) => Place::Whole(whole),
        _ if below.iter().all(is_broad) => Place::Most,
        _ => Place::Inside,
    }
}

/// Whether a pattern matches every name that is not hidden.
pub(crate) fn is_everything(part: &str) -> bool {
    part.contains([STAR, EACH]) && part.matches(ANY).count() < 2 && part.chars().all(|c| matches!(c, STAR | EACH | ANY))
}
