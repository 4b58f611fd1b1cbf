//! Finding and parsing the files in `evals/`. They belong to no version, so that recordings do not carry them.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::limits::{CASE_FILES_MAX, CASES_BYTES_MAX, FOLDER_ENTRIES_MAX};
use crate::syntax::{File, schema_of};
use crate::{Diagnostic, folder, layout};

pub const CASES_FOLDER: &str = "evals";

/// A rule that a well-formed file breaks.
pub struct Objection {
    /// A JSON Pointer to the value, which gives the line.
    pub pointer: String,
    pub message: String,
    pub remedy: String,
}

/// The case that `evals/NAME.yml` holds.
pub fn case_name(path: &str) -> Option<&str> {
    let name = layout::stem(path.strip_prefix(CASES_FOLDER)?.strip_prefix('/')?, &["yml", "yaml"])?;
    (!name.is_empty() && !name.contains('/') && !layout::is_dropping(name)).then_some(name)
}

/// The text of every case in `dir`, by path. A workspace with no `evals/` has none.
pub fn read_cases(dir: &Path) -> Result<BTreeMap<String, String>, Vec<Diagnostic>> {
    let (mut files, mut problems, mut bytes) = (BTreeMap::new(), Vec::new(), 0);
    let unreadable = |error: std::io::Error| vec![folder::unreadable(CASES_FOLDER, &error)];
    let entries = match std::fs::read_dir(dir.join(CASES_FOLDER)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(files),
        listing => listing.map_err(unreadable)?,
    };
    for (index, entry) in entries.enumerate() {
        let name = entry.map_err(unreadable)?.file_name().to_string_lossy().into_owned();
        let path = format!("{CASES_FOLDER}/{name}");
        if case_name(&path).is_some() {
            let text = folder::text(dir, &path).map_err(|problem| problems.push(problem)).unwrap_or_default();
            bytes += text.len();
            files.insert(path, text);
        } else if !layout::is_dropping(&name) && !name.ends_with(".md") {
            // A case that is silently left out would look like one that passes.
            let remedy = "A case is a file evals/NAME.yml. Rename it, or move it out of evals/.";
            problems.push(Diagnostic::error(&path, 1, "this is not a case", remedy));
        }
        let count = if index < FOLDER_ENTRIES_MAX { files.len() } else { index };
        check_case_totals(count, bytes).map_err(|problem| vec![problem])?;
    }
    problems.sort_by(|a, b| a.file.cmp(&b.file));
    if problems.is_empty() { Ok(files) } else { Err(problems) }
}

pub fn check_case_totals(files: usize, bytes: usize) -> Result<(), Diagnostic> {
    if files <= CASE_FILES_MAX && bytes <= CASES_BYTES_MAX {
        return Ok(());
    }
    let message = format!("the cases are over the limit of {CASE_FILES_MAX} files or {} MiB", CASES_BYTES_MAX >> 20);
    Err(Diagnostic::error(CASES_FOLDER, 1, message, "Remove or shorten some."))
}

/// Reads YAML as a `T`, with the diagnostics that a manifest gets. `object` is asked once the shape is right.
pub fn parse_yaml<T: DeserializeOwned + JsonSchema>(
    path: &str,
    text: &str,
    object: impl FnOnce(&T) -> Vec<Objection>,
) -> Result<T, Vec<Diagnostic>> {
    layout::check_file_size(path, text.len()).map_err(|problem| vec![problem])?;
    let file = File::parse(path, &layout::normalize(text));
    let value = file.typed::<T>(&schema_of::<T>()).filter(|_| !file.has_problems());
    for Objection { pointer, message, remedy } in value.as_ref().map(object).unwrap_or_default() {
        file.at().pointer(&pointer).error(message, remedy);
    }
    let problems = file.into_problems();
    value.filter(|_| problems.is_empty()).ok_or(problems)
}
