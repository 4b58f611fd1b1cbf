//! A simple command: its assignments, words and redirections, and which code it runs.

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target, IoRedirect, SimpleCommand,
};

use crate::builtins::DECLARING;
use crate::flow::after_child;
use crate::judge::Judge;
use crate::parse::not_shell;
use crate::pieces::Quoting;
use crate::places::Harm;
use crate::state::{State, Status};
use crate::value::unknown;

/// The path that stands for `<(…)`.
const SUBSTITUTED: &str = "/dev/fd/63";

impl Judge {
    pub(crate) fn simple(&mut self, command: &SimpleCommand, mut state: State) -> Vec<State> {
        let (mut words, mut redirects, mut assignments) = (Vec::new(), Vec::new(), Vec::new());
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => assignments.push(assignment),
                item => self.item(item, &mut words, &mut redirects, &mut state),
            }
        }
        words.extend(command.word_or_name.iter().flat_map(|name| self.fields(&name.value, &mut state)));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words, &mut redirects, &mut state);
        }
        self.redirected(&redirects, state, |judge, mut state| {
            let before = state.clone();
            let names: Vec<_> = assignments.iter().map(|assignment| judge.assign(assignment, &mut state)).collect();
            if words.is_empty() {
                // `$(<file)` prints the file.
                let printed = if redirects.is_empty() { String::new() } else { state.input.clone() };
                return vec![after_child(state, &printed)];
            }
            state.exported.extend(names.iter().cloned());
            state.status = Status::Either;
            let mut ends = match state.functions.get(&words[0]).copied() {
                Some(index) => {
                    // The definition may be on another way than this one, or have been unset.
                    if crate::programs::deletes(&words[0]) {
                        judge.program(&words, state.clone());
                    }
                    judge.call(index, &words[1..], state)
                }
                None => judge.run(&words, state),
            };
            for end in &mut ends {
                names.iter().for_each(|name| end.restore(name, &before));
            }
            ends
        })
    }

    /// Runs a builtin or a program.
    pub(crate) fn run(&mut self, words: &[String], state: State) -> Vec<State> {
        if let Some(ends) = self.nested(|judge| judge.builtin(words, &state)).flatten() {
            return ends;
        }
        let printed = self.program(words, state.clone());
        vec![after_child(state, &printed)]
    }

    pub(crate) fn redirected(
        &mut self,
        redirects: &[&IoRedirect],
        mut state: State,
        follow: impl FnOnce(&mut Self, State) -> Vec<State>,
    ) -> Vec<State> {
        let (input, printed) = (state.input.clone(), state.printed.clone());
        let mut file = None;
        for redirect in redirects {
            file = self.redirect(redirect, &mut state).or(file);
        }
        if let Some((_, start)) = &file {
            state.printed = Some(start.clone());
        }
        let mut ends = follow(self, state);
        if let Some((path, _)) = file {
            let agreed = ends.iter().all(|end| end.printed == ends[0].printed);
            let text = ends.first().and_then(|end| end.printed.clone()).filter(|_| agreed);
            self.files.insert(path, text.unwrap_or_else(unknown));
            ends.iter_mut().for_each(|end| end.printed = printed.clone());
        }
        ends.iter_mut().for_each(|end| end.input = input.clone());
        ends
    }

    fn item<'a>(
        &mut self,
        item: &'a Item,
        words: &mut Vec<String>,
        redirects: &mut Vec<&'a IoRedirect>,
        state: &mut State,
    ) {
        match item {
            Item::IoRedirect(redirect) => redirects.push(redirect),
            Item::AssignmentWord(assignment, _) if words.first().is_some_and(|name| DECLARING.contains(&&**name)) => {
                words.push(self.assign(assignment, state));
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => words.extend(self.fields(&word.value, state)),
            Item::ProcessSubstitution(_, subshell) => {
                let printed = self.subshell(&subshell.list, &State { input: unknown(), ..state.clone() });
                self.files.insert(SUBSTITUTED.into(), printed);
                words.push(SUBSTITUTED.into());
            }
        }
    }

    /// Returns the variable's name.
    fn assign(&mut self, assignment: &Assignment, state: &mut State) -> String {
        let mut values: Vec<String> = match &assignment.value {
            AssignmentValue::Scalar(word) => vec![self.text(&word.value, Quoting::None, state)],
            AssignmentValue::Array(items) => {
                let keys = items.iter().flat_map(|(key, _)| key);
                let keyed = keys.map(|key| self.text(&key.value, Quoting::None, state)).count() > 0;
                let values = items.iter().flat_map(|(_, word)| self.fields(&word.value, state)).collect();
                if keyed { [vec![unknown()], values].concat() } else { values }
            }
        };
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => {
                self.arithmetic(index, state);
                values.insert(0, unknown());
                name
            }
        };
        let mut earlier = state.variables.remove(name).unwrap_or_default();
        match (&assignment.value, assignment.append, earlier.first_mut()) {
            (AssignmentValue::Scalar(_), true, Some(first)) => first.push_str(&values.concat()),
            (AssignmentValue::Scalar(_), false, Some(_)) => drop(earlier.splice(..1, values)),
            (_, true, _) => earlier.extend(values),
            _ => earlier = values,
        }
        state.variables.insert(name.clone(), earlier);
        name.clone()
    }

    /// If standard output now goes to a file, returns its path and what it already holds.
    fn redirect(&mut self, redirect: &IoRedirect, state: &mut State) -> Option<(String, String)> {
        let (descriptor, word, harm) = match redirect {
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                // Bash joins continued lines before it looks for the end, and the parser does not.
                let joined = document.doc.value.replace("\\\n", "");
                if joined != document.doc.value && joined.lines().any(|line| line.trim() == document.here_end.value) {
                    self.unreadable(not_shell("a here-document's end is split over two lines"));
                }
                state.input = self.text(&document.doc.value, Quoting::Document, state);
                return None;
            }
            IoRedirect::HereDocument(_, document) => {
                state.input = document.doc.value.clone();
                self.spend(state.input.len());
                return None;
            }
            IoRedirect::HereString(_, word) => {
                state.input = self.text(&word.value, Quoting::None, state) + "\n";
                return None;
            }
            IoRedirect::File(_, _, Target::Fd(_)) => return None,
            IoRedirect::File(_, kind, Target::ProcessSubstitution(_, subshell)) => {
                let printed = self.subshell(&subshell.list, &State { input: unknown(), ..state.clone() });
                if matches!(kind, Kind::Read) {
                    state.input = printed;
                }
                return None;
            }
            IoRedirect::OutputAndError(word, append) => {
                (None, word, Some(if *append { Harm::Change } else { Harm::Overwrite }))
            }
            IoRedirect::File(descriptor, kind, Target::Filename(word) | Target::Duplicate(word)) => match kind {
                Kind::Read | Kind::DuplicateInput => (*descriptor, word, None),
                Kind::Append | Kind::ReadAndWrite => (*descriptor, word, Some(Harm::Change)),
                Kind::Write | Kind::Clobber | Kind::DuplicateOutput => (*descriptor, word, Some(Harm::Overwrite)),
            },
        };
        let path = self.fields(&word.value, state).join(" ");
        let duplicates = matches!(redirect, IoRedirect::File(_, _, Target::Duplicate(_)));
        match harm {
            None => state.input = self.content(&path, state),
            Some(_) if duplicates && path.chars().all(|c| c.is_ascii_digit() || c == '-') => state.print(&unknown()),
            Some(harm) => {
                self.harm(harm, &path, state);
                let start = if harm == Harm::Change { self.content(&path, state) } else { String::new() };
                return matches!(descriptor, None | Some(1)).then(|| (self.resolve(&path, state, true), start));
            }
        }
        None
    }
}
