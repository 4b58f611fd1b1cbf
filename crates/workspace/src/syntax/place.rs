//! Places in a parsed file, and the problems found at them.

use std::cell::{Cell, RefCell};

use super::yaml::{self, Bounds, Kind, Node};
use crate::limits::{PROBLEMS_PER_FILE_MAX, YAML_KEY_BYTES_MAX};
use crate::{Diagnostic, Severity};

pub(crate) struct File {
    name: String,
    /// `None` when the text is not YAML.
    pub(super) root: Option<Node>,
    problems: RefCell<Vec<Diagnostic>>,
    /// Whether `typed` left out a key or a value that its type has no place for.
    pub(super) incomplete: Cell<bool>,
}

impl File {
    pub fn parse(name: &str, text: &str) -> Self {
        Self::within(name, text, Bounds::LIMITS)
    }

    pub(super) fn within(name: &str, text: &str, bounds: Bounds) -> Self {
        let (root, problems) = match yaml::parse(name, text, bounds) {
            Ok((root, problems)) => (Some(root), problems),
            Err(problem) => (None, vec![problem]),
        };
        Self { name: name.to_owned(), root, problems: RefCell::new(problems), incomplete: Cell::new(false) }
    }

    pub fn at(&self) -> At<'_> {
        At { file: self, node: self.root.as_ref(), line: 1, path: String::new(), within_rejected: false }
    }

    pub fn has_problems(&self) -> bool {
        !self.problems.borrow().is_empty()
    }

    pub fn into_problems(self) -> Vec<Diagnostic> {
        let mut problems = self.problems.into_inner();
        if problems.len() > PROBLEMS_PER_FILE_MAX {
            problems.sort_by_key(|problem| problem.severity);
            let first_hidden = problems[PROBLEMS_PER_FILE_MAX].clone();
            let message = format!("{} more problems are not shown", problems.len() - PROBLEMS_PER_FILE_MAX);
            problems.truncate(PROBLEMS_PER_FILE_MAX);
            problems.push(Diagnostic { message, remedy: "Fix these and check again.".into(), ..first_hidden });
        }
        problems
    }
}

/// A key of a file. One that is not written takes the line of the nearest parent that is.
#[derive(Clone)]
pub(crate) struct At<'a> {
    file: &'a File,
    pub node: Option<&'a Node>,
    line: usize,
    /// Such as `agent.links.shop`.
    pub path: String,
    within_rejected: bool,
}

impl At<'_> {
    pub fn key(&self, key: &str) -> Self {
        let entry = self.node.and_then(|node| node.entry(key));
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        let line = entry.map_or(self.line, |entry| entry.key_line);
        Self { file: self.file, node: entry.map(|entry| &entry.value), line, path, within_rejected: self.rejected() }
    }

    /// An item of a list, or the single value that stands for one.
    pub fn item(&self, index: usize) -> Self {
        let Some(Node { kind: Kind::List(items), .. }) = self.node else { return self.clone() };
        let node = items.get(index);
        Self { node, line: node.map_or(self.line, |node| node.line), within_rejected: self.rejected(), ..self.clone() }
    }

    /// Follows a JSON Pointer.
    pub fn pointer(&self, pointer: &str) -> Self {
        pointer.split('/').skip(1).fold(self.clone(), |at, step| match (at.node, step.parse()) {
            (Some(Node { kind: Kind::List(_), .. }), Ok(index)) => at.item(index),
            _ => at.key(&step.replace("~1", "/").replace("~0", "~")),
        })
    }

    pub fn is_written(&self) -> bool {
        self.node.is_some()
    }

    pub fn rejected(&self) -> bool {
        self.within_rejected || self.node.is_some_and(|node| node.rejected.get())
    }

    /// Anywhere in its file.
    pub fn has_errors(&self) -> bool {
        self.file.problems.borrow().iter().any(|problem| problem.severity == Severity::Error)
    }

    /// Notes that this key or value has no place in the file's type.
    pub(super) fn leave_out(&self) {
        self.file.incomplete.set(true);
    }

    /// Reports an error, and silences every later one about this value.
    pub fn reject(&self, message: impl Into<String>, remedy: impl Into<String>) {
        self.error(message, remedy);
        self.node.inspect(|node| node.rejected.set(true));
    }

    /// For text where the number or boolean `bare` belongs.
    pub fn reject_quotes(&self, bare: &Node) {
        let remedy = format!("Remove the quotes, and write `{:.40}`.", bare.text().unwrap_or_default());
        self.reject(format!("`{}` is in quotes, which make it text", self.path), remedy);
    }

    pub fn error(&self, message: impl Into<String>, remedy: impl Into<String>) {
        self.report(Severity::Error, message.into(), remedy.into());
    }

    pub fn warn(&self, message: impl Into<String>, remedy: impl Into<String>) {
        self.report(Severity::Warning, message.into(), remedy.into());
    }

    /// Says which of `known` was probably meant, or else gives `otherwise`.
    pub fn suggest<'k>(&self, name: &str, known: impl IntoIterator<Item = &'k str>, otherwise: &str) -> String {
        let close = |found: &&str| strsim::jaro_winkler(&name.to_lowercase(), &found.to_lowercase()) > 0.8;
        // Comparing every name with every other is quadratic, so it stops where the report does.
        let meant = if self.is_full() { None } else { nearest(name, known).filter(close) };
        meant.map_or_else(|| otherwise.to_owned(), |meant| format!("Did you mean `{meant}`? {otherwise}"))
    }

    fn is_full(&self) -> bool {
        self.file.problems.borrow().len() > PROBLEMS_PER_FILE_MAX
    }

    fn report(&self, severity: Severity, message: String, remedy: String) {
        if !self.rejected() {
            let file = self.file.name.clone();
            self.file.problems.borrow_mut().push(Diagnostic { severity, file, line: self.line, message, remedy });
        }
    }
}

pub(crate) fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let name: String = name.to_lowercase().chars().take(YAML_KEY_BYTES_MAX).collect();
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    scored.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, known)| known)
}
