//! The files of `evals/`, parsed.

use std::collections::BTreeMap;
use std::path::Path;

use prusik_conversation::Endpoints;
use prusik_messages::Files;
use prusik_workspace::{Diagnostic, Severity, case_name, check_case_totals, read_cases};

use crate::Case;

#[derive(Debug, Clone, Default)]
pub struct Suite {
    pub files: Files,
    /// By name.
    pub cases: BTreeMap<String, Case>,
}

impl Suite {
    pub fn read(workspace: &Path, endpoints: &Endpoints) -> Result<Self, Vec<Diagnostic>> {
        Self::parse(read_cases(workspace)?, endpoints)
    }

    /// Reports the problems of every file.
    pub fn parse(files: Files, endpoints: &Endpoints) -> Result<Self, Vec<Diagnostic>> {
        let bytes = files.iter().map(|(path, text)| path.len() + text.len()).sum();
        check_case_totals(files.len(), bytes).map_err(|problem| vec![problem])?;
        let (mut cases, mut problems) = (BTreeMap::new(), Vec::new());
        for (path, text) in &files {
            let misnamed = |message: &str| Diagnostic {
                severity: Severity::Error,
                file: path.clone(),
                line: 1,
                message: message.into(),
                remedy: "Give each case a file evals/NAME.yml of its own.".into(),
            };
            match (case_name(path), Case::parse(path, text, endpoints)) {
                (None, _) => problems.push(misnamed("this is not a case")),
                (Some(name), _) if cases.contains_key(name) => problems.push(misnamed("another case has this name")),
                (Some(name), Ok(case)) => drop(cases.insert(name.to_owned(), case)),
                (Some(_), Err(found)) => problems.extend(found),
            }
        }
        if problems.is_empty() { Ok(Self { files, cases }) } else { Err(problems) }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.files.iter().find(|(path, _)| case_name(path) == Some(name)).map(|(_, text)| text.as_str())
    }

    /// A flag that was written out runs as its file, which may have been edited since.
    pub fn stands_for(&self, flag: &str) -> bool {
        self.cases.iter().any(|(name, case)| name == flag || case.flag.as_deref() == Some(flag))
    }
}

pub fn describe_problems(what: &str, problems: &[Diagnostic]) -> String {
    format!("{what} cannot be loaded:{}", problems.iter().map(|problem| format!("\n{problem}")).collect::<String>())
}
