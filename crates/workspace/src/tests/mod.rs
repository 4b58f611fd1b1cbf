mod arguments;
mod cache;
mod description;
mod files;
mod limits;
mod manifest;
mod rules;
mod stored;
mod time;
mod tools;
mod yaml;

use crate::{Diagnostic, Severity, Source, Workspace};

/// Three lines; a test's own start on line 4, inside `agent` if indented.
const HEAD: &str = "workspace: shop\nagent:\n  instructions: Help.\n";

const EC_PUBLIC_KEY: &str = "-----BEGIN PUBLIC KEY-----
MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEm9LZy7Xw2G3va6/ZE5aLancmwYWT
T5WF1Lvs3rI8W+KrP1JBAluYm0Mqc085/qrmAxVNiQF7Sn6HCbGp10E+AQ==
-----END PUBLIC KEY-----
";

fn source(files: &[(&str, &str)]) -> Source {
    files.iter().copied().collect()
}

fn manifest(rest: &str) -> Result<Workspace, Vec<Diagnostic>> {
    Workspace::load(source(&[("prusik.yml", &format!("{HEAD}{rest}"))]))
}

/// Exactly these errors, each given by its line and some words of its text.
#[track_caller]
fn assert_errors(result: Result<Workspace, Vec<Diagnostic>>, expected: &[(usize, &str)]) {
    assert_problems(&result.err().unwrap_or_default(), Severity::Error, expected);
}

#[track_caller]
fn assert_warnings(workspace: &Workspace, expected: &[(usize, &str)]) {
    assert_problems(&workspace.warnings, Severity::Warning, expected);
}

#[track_caller]
fn assert_problems(problems: &[Diagnostic], severity: Severity, expected: &[(usize, &str)]) {
    let found: Vec<_> = problems.iter().filter(|problem| problem.severity == severity).collect();
    let report = found.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    assert_eq!(found.len(), expected.len(), "{report}");
    for (problem, (line, words)) in found.iter().zip(expected) {
        assert!(problem.line == *line && problem.to_string().contains(words), "line {line}, {words}:\n{report}");
        assert!(!problem.remedy.is_empty());
    }
}
