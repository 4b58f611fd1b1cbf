//! Which file is what, and how large each may be.

use std::borrow::Cow;

use crate::Diagnostic;
use crate::limits::*;

pub(crate) const MANIFESTS: [&str; 4] = ["prusik.yml", "prusik.yaml", "vatio.yml", "vatio.yaml"];

/// The tool that `tools/NAME.yml` defines.
pub fn tool_name(path: &str) -> Option<&str> {
    stem(path.strip_prefix("tools/")?, &["yml", "yaml"]).filter(|name| !name.contains('/') && !is_dropping(name))
}

/// The knowledge base that `kb/BASE/page.md` belongs to.
pub fn document_base(path: &str) -> Option<&str> {
    let (base, page) = path.strip_prefix("kb/")?.split_once('/')?;
    stem(page, &["md", "markdown", "txt"]).filter(|_| !path.split('/').any(is_dropping)).map(|_| base)
}

/// What editors and operating systems leave beside real files.
pub(crate) fn is_dropping(name: &str) -> bool {
    name.starts_with(['.', '#', '~'])
        || [".bak", ".orig", ".swp", ".tmp", "~"].iter().any(|ending| name.ends_with(ending))
        || ["Thumbs.db", "desktop.ini", "__MACOSX"].contains(&name)
}

pub(crate) fn stem<'a>(name: &'a str, endings: &[&str]) -> Option<&'a str> {
    let (stem, ending) = name.rsplit_once('.')?;
    endings.iter().any(|known| known.eq_ignore_ascii_case(ending)).then_some(stem)
}

pub(crate) fn check_file_size(path: &str, bytes: usize) -> Result<(), Diagnostic> {
    let limit = if document_base(path).is_some() { DOCUMENT_BYTES_MAX } else { YAML_BYTES_MAX };
    if bytes <= limit {
        return Ok(());
    }
    let message = format!("the file is over the limit of {} KiB", limit / 1024);
    Err(Diagnostic::error(path, 1, message, "Shorten it, or move its text into several files under kb/."))
}

/// `path` is the file that brings the workspace to these totals.
pub(crate) fn check_totals(path: &str, files: usize, bytes: usize) -> Result<(), Diagnostic> {
    if files <= FILES_MAX && bytes <= WORKSPACE_BYTES_MAX {
        return Ok(());
    }
    let message = format!("the workspace is over the limit of {FILES_MAX} files or {} MiB", WORKSPACE_BYTES_MAX >> 20);
    Err(Diagnostic::error(path, 1, message, "Remove files from kb/, or search a large collection through a tool."))
}

pub(crate) fn check_outline(path: &str, bytes: usize) -> Result<(), Diagnostic> {
    if bytes <= OUTLINE_BYTES_MAX {
        return Ok(());
    }
    let message = format!("the manifest and the tool files are over the limit of {} MiB", OUTLINE_BYTES_MAX >> 20);
    Err(Diagnostic::error(path, 1, message, "Remove the tool files that the agent does not use."))
}

/// Each heading starts a passage, which costs memory however short it is.
pub(crate) fn check_headings(path: &str, headings: usize) -> Result<(), Diagnostic> {
    if headings <= HEADINGS_MAX {
        return Ok(());
    }
    let message = format!("the knowledge is over the limit of {HEADINGS_MAX} headings");
    Err(Diagnostic::error(path, 1, message, "Put short entries in a table, or search them through a tool."))
}

/// One spelling for line ends, so that a checkout on Windows has the same version.
pub(crate) fn normalize(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// `auth.public_key` as a key of `Source::files`; `None` if it leads out of the workspace.
pub(crate) fn key_path(written: &str) -> Option<String> {
    let steps: Vec<&str> = written.trim().split(['/', '\\']).filter(|step| *step != ".").collect();
    let inside = |step: &&str| !step.is_empty() && *step != ".." && !step.contains(':');
    (!steps.is_empty() && steps.iter().all(inside)).then(|| steps.join("/"))
}

pub(crate) fn refuse_private_key(path: &str, text: &str) -> Result<(), Diagnostic> {
    let Some(index) = text.lines().position(|line| line.contains("PRIVATE KEY")) else { return Ok(()) };
    let remedy = "Keep it in your backend. Name its public half instead: `openssl pkey -in KEY -pubout` prints it.";
    Err(Diagnostic::error(path, index + 1, "`auth.public_key` names a file that holds a private key", remedy))
}
