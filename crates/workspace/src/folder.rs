//! Reads a workspace's files from disk. Only this and `cases` do any input or output.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::layout::{self, MANIFESTS};
use crate::limits::{DOCUMENT_BYTES_MAX, FOLDER_ENTRIES_MAX, FOLDER_LEVELS_MAX};
use crate::syntax::yaml;
use crate::{Diagnostic, Severity, Source, Text, Workspace, load};

/// A file that is saved twice within this time can show the same time of change.
const CLOCK_STEP_MAX: Duration = Duration::from_secs(2);

/// The files of a folder as they were last read. One whose size and time are the same is not read again.
#[derive(Default)]
pub struct Seen(HashMap<String, (Stamp, Text)>);

type Stamp = (u64, SystemTime);

impl Seen {
    /// The manifest, tool files, knowledge and public key in `dir`, not yet validated.
    pub fn source(&mut self, dir: &Path) -> Result<Source, Vec<Diagnostic>> {
        let (source, problems) = read(dir, self)?;
        if problems.iter().any(|problem| problem.severity == Severity::Error) { Err(problems) } else { Ok(source) }
    }

    /// As [`Workspace::read`].
    pub fn workspace(&mut self, dir: &Path) -> Result<Workspace, Vec<Diagnostic>> {
        let (source, problems) = read(dir, self)?;
        load::load(source, problems)
    }
}

/// The folder at or above `start` that has a manifest.
pub fn find(start: &Path) -> Option<PathBuf> {
    let start = std::path::absolute(start).ok()?;
    // The ancestors of `a/../b` would include `a`.
    let start =
        if start.components().any(|step| step.as_os_str() == "..") { start.canonicalize().ok()? } else { start };
    start.ancestors().find(|dir| MANIFESTS.iter().any(|name| dir.join(name).is_file())).map(Path::to_owned)
}

impl Source {
    /// The manifest, tool files, knowledge and public key in `dir`, not yet validated.
    pub fn read(dir: &Path) -> Result<Source, Vec<Diagnostic>> {
        Seen::default().source(dir)
    }
}

impl Workspace {
    /// Reads and loads `dir`. A file that cannot be read hides no problem in the others.
    pub fn read(dir: &Path) -> Result<Workspace, Vec<Diagnostic>> {
        Seen::default().workspace(dir)
    }

    /// A folder that [`Workspace::read`] refuses, with the errors among its `warnings`. It tells an engine whose live
    /// version is stored which workspace it serves, and must never run a turn.
    pub fn read_refused(dir: &Path) -> Option<Workspace> {
        let (source, problems) = read(dir, &mut Seen::default()).ok()?;
        let warnings = load::load(source.clone(), problems).err()?;
        let workspace = Workspace::stored(source).ok().filter(|workspace| load::is_name(&workspace.slug))?;
        Some(Workspace { warnings, ..workspace })
    }
}

fn read(dir: &Path, seen: &mut Seen) -> Result<(Source, Vec<Diagnostic>), Vec<Diagnostic>> {
    let manifests: Vec<&str> = MANIFESTS.into_iter().filter(|name| dir.join(name).symlink_metadata().is_ok()).collect();
    if manifests.is_empty() {
        return Err(vec![load::no_manifest(&dir.display().to_string())]);
    }
    let before = std::mem::take(seen);
    let mut reader =
        Reader { dir, before, seen, source: Source::default(), problems: Vec::new(), entries: 0, bytes: 0 };
    reader.workspace(&manifests).map_err(|over_limit| vec![over_limit])?;
    Ok((reader.source, reader.problems))
}

/// Its methods fail only when the whole workspace is over a limit.
struct Reader<'a> {
    dir: &'a Path,
    before: Seen,
    seen: &'a mut Seen,
    source: Source,
    problems: Vec<Diagnostic>,
    entries: usize,
    bytes: usize,
}

impl Reader<'_> {
    fn workspace(&mut self, manifests: &[&str]) -> Result<(), Diagnostic> {
        for manifest in manifests {
            self.keep(manifest, text(self.dir, manifest).map(Text::from))?;
            if let Some(key) = self.public_key(manifest).filter(|key| self.dir.join(key).exists()) {
                let pem =
                    text(self.dir, &key).and_then(|pem| layout::refuse_private_key(&key, &pem).map(|()| pem.into()));
                self.keep(&key, pem)?;
            }
        }
        for folder in ["tools", "kb"] {
            if self.dir.join(folder).is_dir() {
                self.folder(folder)?;
            }
        }
        Ok(())
    }

    fn public_key(&self, manifest: &str) -> Option<String> {
        let (root, _) = yaml::parse(manifest, self.source.files.get(manifest)?, yaml::Bounds::LIMITS).ok()?;
        let yaml::Kind::Scalar { text, .. } = &root.entry("auth")?.value.entry("public_key")?.value.kind else {
            return None;
        };
        layout::key_path(text)
    }

    fn folder(&mut self, folder: &str) -> Result<(), Diagnostic> {
        let listing = fs::read_dir(self.dir.join(folder)).and_then(|entries| {
            entries.take(FOLDER_ENTRIES_MAX + 1).map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        });
        let mut names = listing.unwrap_or_else(|error| {
            self.problems.push(unreadable(folder, &error));
            Vec::new()
        });
        self.entries += names.len();
        if self.entries > FOLDER_ENTRIES_MAX || folder.matches('/').count() > FOLDER_LEVELS_MAX {
            let message =
                format!("over the limit of {FOLDER_ENTRIES_MAX} entries or {FOLDER_LEVELS_MAX} nested folders");
            return Err(Diagnostic::error(folder, 1, message, "Move other files out, and remove any link that loops."));
        }
        names.sort();
        for name in names.iter().filter(|name| !layout::is_dropping(&name.to_string_lossy())) {
            let path = format!("{folder}/{}", name.to_string_lossy());
            if name.to_str().is_none() {
                self.problems.push(Diagnostic::error(&path, 1, "the file's name is not UTF-8", "Rename it."));
            } else {
                self.entry(&path)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, path: &str) -> Result<(), Diagnostic> {
        let in_knowledge = path.starts_with("kb/");
        let metadata = self.dir.join(path).metadata().ok();
        if in_knowledge && metadata.as_ref().is_some_and(fs::Metadata::is_dir) {
            return self.folder(path);
        }
        if layout::tool_name(path).or(layout::document_base(path)).is_some() {
            let text = self.text(path, metadata.and_then(|it| Some((it.len(), it.modified().ok()?))));
            return self.keep(path, text);
        }
        let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        // Notes and the pictures that Markdown refers to are expected company.
        if !["png", "jpg", "jpeg", "gif", "svg", "webp"].contains(&ending.as_str()) && !path.ends_with("/README.md") {
            let remedy = match in_knowledge {
                true => {
                    "Knowledge is Markdown or text in a folder of kb/, such as kb/help/page.md. Move it, or move it out \
                    of kb/ and convert it with `prusik kb add FILE`."
                }
                false => "A tool is a file tools/NAME.yml. Rename it, or move it out of tools/.",
            };
            self.problems.push(Diagnostic::warning(path, 1, "this is not read", remedy));
        }
        Ok(())
    }

    fn text(&mut self, path: &str, stamp: Option<Stamp>) -> Result<Text, Diagnostic> {
        let settled = stamp.filter(|(_, at)| at.elapsed().is_ok_and(|age| age > CLOCK_STEP_MAX));
        let known = self.before.0.remove(path).filter(|(known, _)| Some(*known) == stamp);
        let text = known.map_or_else(|| text(self.dir, path).map(Text::from), |(_, text)| Ok(text))?;
        self.seen.0.extend(settled.map(|stamp| (path.to_owned(), (stamp, text.clone()))));
        Ok(text)
    }

    fn keep(&mut self, path: &str, text: Result<Text, Diagnostic>) -> Result<(), Diagnostic> {
        match text {
            Ok(text) => {
                self.bytes += text.len();
                self.source.files.insert(path.to_owned(), text);
            }
            Err(problem) => self.problems.push(problem),
        }
        layout::check_totals(path, self.source.files.len(), self.bytes)
    }
}

pub(crate) fn text(dir: &Path, path: &str) -> Result<String, Diagnostic> {
    let bytes = bytes(&dir.join(path)).map_err(|error| unreadable(path, &error))?;
    layout::check_file_size(path, bytes.len())?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = layout::normalize(&text).into_owned();
    if let Some(index) = text.lines().position(|line| line.contains('\0') || malformed && line.contains('\u{fffd}')) {
        return Err(Diagnostic::error(path, index + 1, "this is not UTF-8 text", "Save the file as UTF-8."));
    }
    Ok(text)
}

fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(DOCUMENT_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn unreadable(path: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(path, 1, format!("cannot be read: {error}"), "Make it readable by this user, or remove it.")
}
