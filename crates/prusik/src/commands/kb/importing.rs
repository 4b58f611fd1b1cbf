//! `prusik kb add` and `kb refresh`

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use prusik_documents::{
    Change, Conversion, Converted, Crawler, FILE_BYTES_MAX, Kind, Origin, PAGES_DEFAULT, PAGES_MAX, Problem, Shelf,
    title_of,
};
use prusik_workspace::limits::{FILES_MAX, WORKSPACE_BYTES_MAX};
use prusik_workspace::{KNOWLEDGE_LOOKUP, Source, Workspace, document_base};
use reqwest::Url;

use super::report::Report;
use crate::commands::editing::{put_on_list, read, replace};
use crate::commands::read_document::convert;
use crate::output::{self, Usage};
use crate::place::Place;

/// Without a terminal, progress is a line after this many pages.
const PAGES_PER_LINE: usize = 50;

#[derive(clap::Args)]
pub struct AddArgs {
    /// A file, or the address at which a crawl starts. It keeps to that site and path
    #[arg(required = true, value_name = "FILE|URL")]
    sources: Vec<String>,
    /// The folder in kb/ [default: the first that has the agent's knowledge, or help]
    #[arg(long, value_name = "NAME")]
    base: Option<String>,
    /// The most pages that a crawl fetches [default: 500]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=PAGES_MAX as i64))]
    pages: Option<u32>,
    /// What a CSV, HTML or text file is in, if not UTF-8, such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// Replace a document that you edited, if its source has changed too
    #[arg(long)]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct RefreshArgs {
    /// Only this folder in kb/
    #[arg(long, value_name = "NAME")]
    base: Option<String>,
    /// Replace a document that you edited, if its source has changed too
    #[arg(long)]
    overwrite: bool,
}

pub async fn add(AddArgs { sources, base, pages, encoding, overwrite }: AddArgs, place: &Place) -> Result<bool> {
    let (folder, source) = (place.folder()?, read(place)?);
    if encoding.as_ref().is_some_and(|label| encoding_rs::Encoding::for_label(label.as_bytes()).is_none()) {
        bail!(Usage(
            "--encoding names none that is known. Excel in the Americas and western Europe saves windows-1252".into()
        ));
    }
    let first = Workspace::stored(source.clone()).ok().and_then(|workspace| workspace.agent.knowledge.first().cloned());
    let base = base.or(first).unwrap_or("help".into());
    let is_plain = base.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    if base.is_empty() || !is_plain && !source.files.keys().any(|path| document_base(path) == Some(&base)) {
        bail!(Usage("--base is a folder's name. Use letters, digits, `-` and `_`".into()));
    }
    let origin = |given: &String| {
        Ok(Origin {
            base: base.clone(),
            from: from(given, folder)?,
            pages: pages.map(|it| it as usize),
            encoding: encoding.clone(),
        })
    };
    let origins = sources.iter().map(origin).collect::<Result<Vec<_>>>()?;
    let mut report = import(place, &source, origins, overwrite).await?;
    if read(place)?.files.keys().any(|path| document_base(path) == Some(&base)) {
        for (list, name) in [("knowledge", &*base), ("tools", KNOWLEDGE_LOOKUP)] {
            report.notes.extend(put_on_list(place, list, name)?);
        }
    }
    Ok(report.print(place, false))
}

pub async fn refresh(RefreshArgs { base, overwrite }: RefreshArgs, place: &Place) -> Result<bool> {
    let source = read(place)?;
    let origins = Shelf::new(&source, overwrite).origins().into_keys();
    let origins = Vec::from_iter(origins.filter(|origin| base.as_ref().is_none_or(|base| *base == origin.base)));
    let is_empty = origins.is_empty();
    let mut report = import(place, &source, origins, overwrite).await?;
    report.notes.extend(is_empty.then(|| "Nothing here was imported. Start with `prusik kb add FILE|URL`.".into()));
    Ok(report.print(place, true))
}

/// An address, or a path from the workspace folder, which works in a colleague's checkout too.
fn from(given: &str, folder: &Path) -> Result<String> {
    if let Some(url) = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        if !url.username().is_empty() || url.password().is_some() {
            bail!(Usage(
                "the address holds a password, which would be saved in kb/. Save the pages, and add the files".into()
            ));
        }
        return Ok(url.into());
    }
    let file = std::path::absolute(given)?;
    if !file.exists() && Kind::of_name(given).is_none() && given.contains('.') && !given.starts_with(['.', '/']) {
        bail!(Usage(format!("there is no file {given}. For a site, write https://{given}")));
    }
    let parent = file.parent().and_then(|parent| parent.canonicalize().ok());
    let (file, folder) =
        (parent.zip(file.file_name()).map_or(file.clone(), |(it, name)| it.join(name)), folder.canonicalize()?);
    let shared = file.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    Ok(up.chain(file.components().skip(shared)).collect::<PathBuf>().to_string_lossy().into())
}

async fn import(place: &Place, source: &Source, origins: Vec<Origin>, overwrite: bool) -> Result<Report> {
    let (folder, mut shelf, mut report) = (place.folder()?, Shelf::new(source, overwrite), Report::default());
    let (earlier, mut changes) = (shelf.origins(), Vec::new());
    for origin in origins {
        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {msg}")?);
        bar.enable_steady_tick(Duration::from_millis(120));
        let name = output::lines(&origin.from);
        let tell = |words: String, on_a_line: bool| {
            if !bar.is_hidden() {
                bar.set_message(words)
            } else if on_a_line {
                eprintln!("{words}")
            }
        };
        tell(format!("Reading {name}"), true);
        let (mut pages, mut gone) = (Vec::new(), Vec::new());
        match origin.url() {
            None => pages.push((origin.from.clone(), convert_file(folder, &origin).await)),
            Some(start) => {
                let known = earlier.iter().filter(|(it, _)| (&it.base, &it.from) == (&origin.base, &origin.from));
                let known = known.flat_map(|(_, pages)| pages).filter_map(|page| Url::parse(page).ok()).collect();
                let progress =
                    |done, all| tell(format!("Reading {name}: {done} of {all} pages"), done % PAGES_PER_LINE == 0);
                let (pages_max, encoding) =
                    (origin.pages.unwrap_or(PAGES_DEFAULT).clamp(1, PAGES_MAX), origin.encoding.clone());
                match (Crawler { start, known, pages_max, encoding, convert, progress: &progress }).run().await {
                    Ok(crawl) if crawl.pages.is_empty() => {
                        pages.push((origin.from.clone(), Err(Problem::Empty).into()))
                    }
                    Ok(crawl) => {
                        let stopped = |limit| {
                            format!(
                                "The crawl of {name} stopped at its limit of {limit}. Add a narrower path, or raise --pages."
                            )
                        };
                        report.notes.extend(crawl.stopped.map(stopped));
                        (pages, gone) =
                            (crawl.pages.into_iter().map(|(url, it)| (url.into(), it)).collect(), crawl.gone);
                    }
                    Err(problem) => pages.push((origin.from.clone(), Err(problem).into())),
                }
            }
        }
        bar.finish_and_clear();
        let has_any = pages.iter().any(|(_, page)| page.markdown.is_ok());
        report.ok &= has_any;
        // Every page of a site has the same footer.
        let mut noted = std::collections::HashSet::new();
        for (page, Converted { markdown, notes, .. }) in pages {
            report.notes.extend(
                notes.into_iter().filter(|note| noted.insert(note.clone())).map(|note| format!("{page}: {note}.")),
            );
            match markdown {
                Ok(markdown) => changes.extend(shelf.put(&origin, &page, Some(&markdown))),
                Err(problem) => report.fail(page, &problem),
            }
        }
        changes.extend(gone.iter().filter(|_| has_any).flat_map(|page| shelf.put(&origin, page.as_str(), None)));
    }
    retire_sample(source, &mut changes, &mut report);
    check_room(source, &changes)?;
    for change in changes {
        write(folder, &change)?;
        report.add(change);
    }
    Ok(report)
}

/// Beside the business's own documents, the starter's made-up hours and refund policy would be told as fact.
fn retire_sample(source: &Source, changes: &mut Vec<Change>, report: &mut Report) {
    let starter = prusik_workspace::starter("").files;
    let unedited = starter.into_iter().filter(|(path, text)| source.files.get(path) == Some(text));
    for (path, _) in unedited.filter(|(path, _)| document_base(path).is_some()) {
        let is_beside =
            |it: &Change| matches!(it, Change::Written { path: new, .. } if document_base(new) == document_base(&path));
        // The manifest lists its folder, which must not be left empty.
        if changes.iter().any(is_beside) {
            report.notes.push(format!("{path} was the starter's sample, so your documents take its place."));
            changes.push(Change::Removed { path });
        } else {
            report.notes.push(format!("{path} is still the starter's sample. Replace its made-up facts with yours."));
        }
    }
}

async fn convert_file(folder: &Path, origin: &Origin) -> Converted {
    let (path, name) = (folder.join(&origin.from), origin.from.rsplit('/').next().unwrap_or_default());
    let read = || {
        let unreadable = |error: std::io::Error| Problem::Unreadable(error.to_string());
        // Opening a named pipe would wait for ever.
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(Problem::Unreadable("it is a folder or a device. Name the files, as in FOLDER/*".into()));
        }
        let (kind, mut bytes) = (Kind::of_name(name).ok_or(Problem::UnknownKind)?, Vec::new());
        std::fs::File::open(&path)
            .and_then(|file| file.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        (bytes.len() <= FILE_BYTES_MAX)
            .then_some((kind, bytes))
            .ok_or(Problem::TooLarge(format!("{} MiB", FILE_BYTES_MAX >> 20)))
    };
    match read() {
        Ok((kind, bytes)) => {
            convert(Conversion { kind, title: title_of(name), url: None, encoding: origin.encoding.clone() }, bytes)
                .await
        }
        Err(problem) => Err(problem).into(),
    }
}

fn check_room(source: &Source, changes: &[Change]) -> Result<()> {
    let mut sizes =
        std::collections::HashMap::<_, _>::from_iter(source.files.iter().map(|(path, text)| (path, text.len())));
    for change in changes {
        match change {
            Change::Written { path, after, .. } => sizes.insert(path, after.len()),
            Change::Removed { path } => sizes.remove(path),
            Change::Same { .. } | Change::Kept { .. } => None,
        };
    }
    if sizes.len() > FILES_MAX || sizes.values().sum::<usize>() > WORKSPACE_BYTES_MAX {
        let mib = WORKSPACE_BYTES_MAX >> 20;
        bail!(
            "the workspace would be over its limit of {FILES_MAX} files or {mib} MiB, so nothing was written. Add less"
        );
    }
    Ok(())
}

fn write(folder: &Path, change: &Change) -> Result<()> {
    let (path, written) = match change {
        Change::Written { path, after, .. } => (path, replace(&folder.join(path), after)),
        Change::Removed { path } => (path, std::fs::remove_file(folder.join(path))),
        Change::Same { .. } | Change::Kept { .. } => return Ok(()),
    };
    written.with_context(|| format!("{path} cannot be written. Check its permissions, and the disk"))
}
