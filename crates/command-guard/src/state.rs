//! What is known about the shell at one point, on one of the ways that a command could go.

use std::collections::{BTreeMap, BTreeSet};

use crate::WORK;
use crate::value::{SOME, UNKNOWN, unknown};

/// More ways than this are folded into one, which knows only what they agree on.
const WAYS_MAX: usize = 16;
const BASH_NUMBERS: [&str; 10] = ["#", "?", "$", "!", "RANDOM", "LINENO", "SECONDS", "UID", "PPID", "EPOCHSECONDS"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Succeeded,
    Failed,
    Either,
}

/// How far `break` or `continue`, `return` and `exit` skip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leaving {
    Loop,
    Function,
    Shell,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct State {
    pub folder: String,
    /// The shell is in `folder` only because a `cd` failed unnoticed.
    pub stranded: bool,
    /// Every variable is an array. The positional parameters are `@`.
    pub variables: BTreeMap<String, Vec<String>>,
    pub exported: BTreeSet<String>,
    pub locals: BTreeSet<String>,
    /// Indices into the judge's function bodies.
    pub functions: BTreeMap<String, usize>,
    /// A name reference can change any variable from here on.
    pub aliased: bool,
    pub exit_on_error: bool,
    pub status: Status,
    pub leaving: Option<Leaving>,
    pub input: String,
    /// What has been printed, while a pipe, a file or a substitution is taking it.
    pub printed: Option<String>,
}

impl State {
    /// Matches the environment that the sandbox gives a command.
    pub fn at_start() -> Self {
        let environment = [("HOME", WORK), ("PWD", WORK), ("TMPDIR", "/tmp"), ("SHELL", "/bin/bash"), ("PATH", "\0")];
        let blank = Self {
            folder: WORK.into(),
            stranded: false,
            variables: environment.iter().map(|(name, value)| (name.to_string(), vec![value.to_string()])).collect(),
            exported: environment.iter().map(|(name, _)| name.to_string()).collect(),
            locals: BTreeSet::new(),
            functions: BTreeMap::new(),
            aliased: false,
            exit_on_error: false,
            status: Status::Succeeded,
            leaving: None,
            input: unknown(),
            printed: None,
        };
        blank.in_new_shell(&[])
    }

    /// `arguments` start with `$0`.
    pub fn in_new_shell(&self, arguments: &[String]) -> Self {
        let mut child = self.clone();
        child.variables.retain(|name, _| self.exported.contains(name));
        child.functions.retain(|name, _| self.exported.contains(name));
        child.exit_on_error = false;
        child.set("IFS", " \t\n".into());
        child.set("PWD", self.folder.clone());
        child.set("0", arguments.first().map_or("bash".into(), String::clone));
        child.variables.insert("@".into(), arguments.iter().skip(1).cloned().collect());
        child
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.variables.insert(name.into(), vec![value]);
    }

    pub fn restore(&mut self, name: &str, earlier: &Self) {
        self.variables.remove(name);
        self.variables.extend(earlier.variables.get(name).map(|values| (name.to_owned(), values.clone())));
        if !earlier.exported.contains(name) {
            self.exported.remove(name);
        }
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.parameter(name, "0").map(|values| values.join(" "))
    }

    /// `None` for what the command has not set.
    pub fn parameter(&self, name: &str, index: &str) -> Option<Vec<String>> {
        if BASH_NUMBERS.contains(&name) {
            return Some(vec![SOME.into()]);
        }
        if self.aliased || name == "_" || name.starts_with("BASH") {
            return Some(vec![unknown()]);
        }
        let (values, index) = match (name, name.parse::<usize>()) {
            ("@" | "*", _) => return self.variables.get("@").cloned(),
            (_, Ok(position @ 1..)) => (self.variables.get("@")?, Ok(position - 1)),
            _ if matches!(index, "@" | "*") => return self.variables.get(name).cloned(),
            _ => (self.variables.get(name)?, index.parse()),
        };
        match index {
            Ok(index) if !values.iter().take(index).any(|value| value.contains(UNKNOWN)) => {
                values.get(index).map(|value| vec![value.clone()])
            }
            _ => Some(vec![unknown()]),
        }
    }

    pub fn print(&mut self, text: &str) {
        if let Some(printed) = self.printed.as_mut().filter(|printed| !(text == "\0" && printed.ends_with(UNKNOWN))) {
            printed.push_str(text);
        }
    }

    /// Roughly the bytes that a copy takes.
    pub fn weight(&self) -> usize {
        let values: usize = self.variables.values().flatten().map(|value| value.len() + 8).sum();
        let names = self.variables.keys().chain(&self.exported).chain(&self.locals).chain(self.functions.keys());
        let names: usize = names.map(|name| name.len() + 8).sum();
        values + names + self.folder.len() + self.input.len() + self.printed.as_ref().map_or(0, String::len)
    }

    /// Keeps only what holds for `other` too.
    fn merge(mut self, other: Self) -> Self {
        let names: BTreeSet<_> = self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            if self.variables.get(&name) != other.variables.get(&name) {
                self.set(&name, unknown());
            }
        }
        if self.folder != other.folder {
            self.folder = unknown();
        }
        if self.printed != other.printed {
            self.printed = Some(unknown());
        }
        if self.status != other.status {
            self.status = Status::Either;
        }
        self.leaving = self.leaving.filter(|_| self.leaving == other.leaving);
        self.stranded &= other.stranded;
        self.exit_on_error &= other.exit_on_error;
        self.aliased |= other.aliased;
        self.functions.extend(other.functions);
        self
    }
}

pub(crate) fn merged(states: Vec<State>) -> Option<State> {
    states.into_iter().reduce(State::merge)
}

/// Drops repeats, and keeps the number of ways bounded.
pub(crate) fn distinct(states: Vec<State>) -> Vec<State> {
    let mut kept: Vec<State> = Vec::new();
    for state in states {
        if !kept.contains(&state) {
            kept.push(state);
        }
        if kept.len() > WAYS_MAX {
            let (staying, leaving): (Vec<_>, _) = kept.into_iter().partition(|state| state.leaving.is_none());
            kept = [merged(staying), merged(leaving)].into_iter().flatten().collect();
        }
    }
    kept
}
