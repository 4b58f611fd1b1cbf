//! One command's examination: its gravest concern so far, and the limits on the work.

use std::collections::BTreeMap;
use std::rc::Rc;

use brush_parser::ast::{FunctionBody, Program};

use crate::parse::{self, COMMAND_BYTES_MAX};
use crate::state::{State, distinct, merged};
use crate::value::{is_mark, shown, unknown};

/// Loops, functions and variables can multiply a short command's work. A unit is about one byte copied.
const WORK_UNITS_MAX: usize = 4_000_000;
const PARSE_UNITS_PER_BYTE: usize = 32;
/// Compound commands, substitutions, wrappers, functions and nested shells, all together.
const DEPTH_MAX: usize = 24;

/// From the mildest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concern {
    Risky,
    /// A recursive delete whose target is not known.
    BlindDelete,
    Unreadable,
    Blocked,
}

pub(crate) struct Function {
    pub body: Rc<FunctionBody>,
    pub text: String,
    pub called: bool,
}

#[derive(Default)]
pub(crate) struct Judge {
    pub concern: Option<(Concern, String)>,
    spent_units: usize,
    depth: usize,
    /// Inside a condition, where `set -e` does not apply.
    pub testing: bool,
    /// The current loop's body has branched, so it may spare some of its files.
    pub choosing: bool,
    /// Outside a loop, `break` does nothing.
    pub looping: bool,
    pub functions: Vec<Function>,
    pub traps: Vec<String>,
    /// The symbolic links that the command makes, and the files that it writes, by absolute path.
    pub links: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
}

impl Judge {
    pub fn concern_about(command: &str) -> Option<(Concern, String)> {
        let mut judge = Self::default();
        if command.len() > COMMAND_BYTES_MAX {
            judge.unreadable(format!("The command is longer than {COMMAND_BYTES_MAX} bytes. Split it up."));
        } else if command.contains(is_mark) {
            judge.unreadable("The command holds a control character. Send it as plain text.".into());
        } else {
            judge.shell(command, State::at_start());
        }
        // Something that is not followed here could still call these.
        for index in 0..judge.functions.len() {
            if !judge.functions[index].called {
                judge.call(index, &[unknown()], State::at_start());
            }
        }
        judge.concern
    }

    /// Follows a whole shell, and returns what it prints.
    pub fn shell(&mut self, script: &str, state: State) -> String {
        let (testing, looping) = (std::mem::take(&mut self.testing), std::mem::take(&mut self.looping));
        let ends = self.process(|judge| judge.script(script, state));
        (self.testing, self.looping) = (testing, looping);
        merged(ends).and_then(|end| end.printed).unwrap_or_else(unknown)
    }

    /// Follows what runs in a process of its own, and then the traps that it set.
    pub fn process(&mut self, follow: impl FnOnce(&mut Self) -> Vec<State>) -> Vec<State> {
        let parents = std::mem::take(&mut self.traps);
        let ends = follow(self);
        let mut starts = Vec::new();
        while let Some(trap) = self.traps.pop().filter(|_| self.spend(1)) {
            // One trap may run after another, or none may have run.
            let before = [&ends[..], &starts].concat().into_iter().map(|state| State { leaving: None, ..state });
            let after: Vec<_> =
                distinct(before.collect()).into_iter().flat_map(|state| self.script(&trap, state)).collect();
            starts = distinct([starts, after].concat());
        }
        self.traps = parents;
        ends
    }

    /// Follows `script` in the current shell.
    pub fn script(&mut self, script: &str, state: State) -> Vec<State> {
        let program = self.parse(script).map_err(|reason| self.unreadable(reason));
        let lists = program.map(|program| program.complete_commands).unwrap_or_default();
        let follow = |judge: &mut Self| lists.iter().fold(vec![state], |states, list| judge.list(list, states));
        self.nested(follow).unwrap_or_default()
    }

    /// The value of `$(script)`.
    pub fn printed_by(&mut self, script: &str, state: &State) -> String {
        let child = State { printed: Some(String::new()), exit_on_error: false, ..state.clone() };
        self.spend(child.weight());
        self.shell(script, child).trim_end_matches('\n').into()
    }

    pub fn parse(&mut self, script: &str) -> Result<Program, String> {
        if !self.spend((script.len() + 16) * PARSE_UNITS_PER_BYTE) {
            return Err(parse::too_deep());
        }
        let (program, reads) = parse::parse(script);
        self.spend(reads * 8);
        program
    }

    pub fn nested<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= DEPTH_MAX {
            self.unreadable(parse::too_deep());
            // A function that calls itself twice would come back here a million times.
            self.spent_units = usize::MAX;
        }
        if self.is_settled() {
            return None;
        }
        self.depth += 1;
        let outcome = follow(self);
        self.depth -= 1;
        Some(outcome)
    }

    /// False once there is no point in going on.
    pub fn spend(&mut self, units: usize) -> bool {
        self.spent_units = self.spent_units.saturating_add(units);
        if self.spent_units > WORK_UNITS_MAX {
            self.unreadable("The command expands to too much to check. Split it into simpler commands.".into());
        }
        !self.is_settled()
    }

    pub fn is_settled(&self) -> bool {
        self.spent_units > WORK_UNITS_MAX || matches!(self.concern, Some((Concern::Blocked, _)))
    }

    pub fn raise(&mut self, concern: Concern, reason: String) {
        if self.concern.as_ref().is_none_or(|(gravest, _)| concern > *gravest) {
            self.concern = Some((concern, reason));
        }
    }

    pub fn unreadable(&mut self, reason: String) {
        self.raise(Concern::Unreadable, reason);
    }

    pub fn unseen(&mut self, code: &str) {
        self.raise(Concern::Risky, format!("Runs {}, and only running it would show what it does.", shown(code)));
    }
}
