//! What `check` reports: one problem, its place and its remedy.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Relative to the workspace folder.
    pub file: String,
    /// Counted from 1. A problem with a whole file is on line 1.
    pub line: usize,
    pub message: String,
    pub remedy: String,
}

impl Diagnostic {
    pub(crate) fn error(file: &str, line: usize, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { severity: Severity::Error, file: file.to_owned(), line, message: message.into(), remedy: remedy.into() }
    }

    pub(crate) fn warning(file: &str, line: usize, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(file, line, message, remedy) }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(f, "{}:{}: {severity}: {}\n  {}", self.file, self.line, self.message, self.remedy)
    }
}
