//! `find`, which deletes, runs commands and lists paths for others to delete.

use crate::judge::Judge;
use crate::options::is_one_of;
use crate::places::{Harm, is_everything};
use crate::state::State;
use crate::value::{SOME, STAR, UNKNOWN, unknown, wildcards};

/// Tests that pick some files by something other than their name.
const NARROWING: &str =
    "-mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -empty -perm -samefile -lname -inum";

/// How much of a folder the tests so far let through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SendMessage {
    Named,
    Much,
    All,
}

/// What the tests so far let through. `-delete` removes only empty folders, so for it the other files alone count.
#[derive(Clone, Copy)]
struct Passed {
    entries: SendMessage,
    files: SendMessage,
}

impl Passed {
    fn of(reach: SendMessage) -> Self {
        Self { entries: reach, files: reach }
    }

    fn and(self, other: Self) -> Self {
        Self { entries: self.entries.min(other.entries), files: self.files.min(other.files) }
    }

    fn or(self, other: Self) -> Self {
        Self { entries: self.entries.max(other.entries), files: self.files.max(other.files) }
    }
}

impl Judge {
    /// Returns what it prints.
    pub(crate) fn find(&mut self, arguments: &[String], state: &State) -> String {
        let mut rest =
            arguments.iter().map(String::as_str).skip_while(|word| is_one_of(word, "-H -L -P --")).peekable();
        let mut starts = Vec::new();
        while let Some(start) = rest.next_if(|word| !word.starts_with('-') && !matches!(*word, "(" | "!")) {
            starts.push(start);
        }
        if starts.is_empty() {
            starts.push(".");
        }
        // For each open bracket: the reach at its start, and the widest reach of its finished alternatives.
        let mut outer = vec![(Passed::of(SendMessage::All), Passed::of(SendMessage::Named))];
        let (mut reach, mut negated, mut lists) = (Passed::of(SendMessage::All), false, true);
        // A type says little once links are followed, or once a bracket has been negated.
        let mut trusts_types = !arguments.iter().any(|word| is_one_of(word, "-L -follow"));
        while let Some(word) = rest.next().filter(|_| self.spend(starts.len() * 8)) {
            let narrowed = |to: SendMessage| reach.and(Passed::of(if negated { SendMessage::Much } else { to }));
            match (word, outer.last().copied()) {
                ("(", _) => {
                    trusts_types &= !negated;
                    outer.push((reach, Passed::of(if negated { SendMessage::Much } else { SendMessage::Named })));
                }
                (")", Some((_, widest))) if outer.len() > 1 => {
                    reach = reach.or(outer.pop().map_or(widest, |top| top.1))
                }
                ("-o" | "-or" | ",", Some((start, widest))) => {
                    outer.pop();
                    outer.push((start, widest.or(reach)));
                    reach = start;
                }
                ("-name" | "-iname", _) => {
                    let pattern = wildcards(rest.next().unwrap_or_default());
                    if !is_everything(&pattern) {
                        let specific = pattern.contains(char::is_alphanumeric) && !pattern.contains(UNKNOWN);
                        reach = narrowed(if specific { SendMessage::Named } else { SendMessage::Much });
                    }
                }
                ("-path" | "-ipath" | "-wholename" | "-regex" | "-iregex", _) => {
                    // One that names nothing below the start, such as `*` or `.*`, lets everything through.
                    let pattern = rest.next().unwrap_or_default();
                    let below = starts.iter().find_map(|start| pattern.strip_prefix(start)).unwrap_or(pattern);
                    if negated || below.contains(char::is_alphanumeric) {
                        reach = narrowed(SendMessage::Much);
                    }
                }
                ("-type" | "-xtype", _) if rest.peek() == Some(&"l") => reach = narrowed(SendMessage::Much),
                ("-type", _) if trusts_types => match (rest.peek().copied(), negated) {
                    (Some("d"), false) => reach.files = SendMessage::Named,
                    (Some("f"), true) | (Some("p" | "s"), false) => reach.files = reach.files.min(SendMessage::Much),
                    _ => {}
                },
                ("-delete", _) => starts.iter().for_each(|start| self.delete_found(start, reach.files, state)),
                ("-exec" | "-execdir" | "-ok" | "-okdir", _) => {
                    let command: Vec<_> = rest.by_ref().take_while(|word| !matches!(*word, ";" | "+")).collect();
                    for start in &starts {
                        let words: Vec<_> =
                            command.iter().map(|word| self.filled(word, "{}", &found(start, reach.entries))).collect();
                        let folder =
                            if word.ends_with("dir") { self.resolve(start, state, true) } else { state.folder.clone() };
                        self.program(&words, State { folder, ..state.clone() });
                    }
                    lists = false;
                }
                ("-ls", _) => lists = false,
                // Their operands may look like tests.
                ("-printf" | "-fprintf" | "-fprint" | "-fprint0" | "-fls", _) => {
                    rest.nth(usize::from(word == "-fprintf"));
                    lists &= word != "-printf";
                }
                _ if is_one_of(word, NARROWING) => {
                    reach = narrowed(if word == "-empty" { SendMessage::Named } else { SendMessage::Much })
                }
                _ => {}
            }
            negated = matches!(word, "!" | "-not") && !negated;
        }
        let reach = outer.iter().fold(reach, |reach, (_, widest)| reach.or(*widest)).entries;
        if lists { starts.iter().map(|start| found(start, reach) + "\n").collect() } else { unknown() }
    }

    fn delete_found(&mut self, start: &str, reach: SendMessage, state: &State) {
        match reach {
            SendMessage::All => self.harm(Harm::Wipe, start, state),
            _ if start.contains(UNKNOWN) => self.harm(Harm::Wipe, start, state),
            SendMessage::Much => self.harm(Harm::Thin, start, state),
            SendMessage::Named => self.harm(Harm::Delete, &found(start, reach), state),
        }
    }
}

/// A pattern that stands for the paths found.
fn found(start: &str, reach: SendMessage) -> String {
    match reach {
        SendMessage::All => format!("{start}/{STAR}"),
        SendMessage::Much => format!("{start}/{STAR}/{STAR}"),
        SendMessage::Named if start.trim_matches('/').is_empty() => format!("/{STAR}/{SOME}"),
        SendMessage::Named => format!("{start}/{SOME}"),
    }
}
