//! The files under `kb/` that imported text is kept in. Each names its source in its front matter.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use prusik_workspace::limits::DOCUMENT_BYTES_MAX;
use prusik_workspace::{FrontMatter, IMPORTED, SOURCE, Source, Text, document_base};
use serde_json::json;
use url::Url;

use crate::crawl::scope::page_key;

/// Leaves room for the front matter, and for edits.
const PART_BYTES_MAX: usize = DOCUMENT_BYTES_MAX * 3 / 4;
const NAME_BYTES_MAX: usize = 80;

/// What `kb add` was given, which is all that a refresh needs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub base: String,
    /// An address, or a path from the workspace folder.
    pub from: String,
    pub pages: Option<usize>,
    pub encoding: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Imported {
    pub path: String,
    pub origin: Origin,
    /// The one page or file that it is from.
    pub source: String,
    digest: String,
    text: Text,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Written {
        path: String,
        before: Option<String>,
        after: String,
    },
    Removed {
        path: String,
    },
    Same {
        path: String,
    },
    /// Both it and its source have changed since it was imported.
    Kept {
        path: String,
    },
}

/// A workspace's imported documents, and the names that are taken.
pub struct Shelf {
    /// By base and source, with a long text's parts in order.
    imported: HashMap<(String, String), Vec<Imported>>,
    taken: HashSet<String>,
    /// Whether an edited document gives way to a source that has changed.
    overwrites: bool,
}

impl Origin {
    pub fn url(&self) -> Option<Url> {
        Url::parse(&self.from).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }
}

impl Imported {
    fn read(path: &str, text: &Text) -> Option<Self> {
        let front = FrontMatter::of(text);
        let (source, digest, base) = (front.get(SOURCE)?, front.get(IMPORTED)?, document_base(path)?.to_owned());
        let (from, pages) =
            (front.get("from").unwrap_or(source.clone()), front.get("pages").and_then(|it| it.parse().ok()));
        Some(Self {
            path: path.into(),
            origin: Origin { base, from, pages, encoding: front.get("encoding") },
            source,
            digest,
            text: text.clone(),
        })
    }

    fn body(&self) -> &str {
        &self.text[FrontMatter::of(&self.text).end()..]
    }

    fn is_edited(&self) -> bool {
        digest(self.body()) != self.digest
    }
}

impl Shelf {
    pub fn new(source: &Source, overwrites: bool) -> Self {
        let all = source.files.iter().filter_map(|(path, text)| Imported::read(path, text));
        let imported = all.sorted_by_key(|it| it.path.len()).into_group_map_by(|it| key(&it.origin, &it.source));
        Self { imported, taken: source.files.keys().map(|path| path.to_lowercase()).collect(), overwrites }
    }

    /// Each with the pages or the file that it has given.
    pub fn origins(&self) -> BTreeMap<Origin, Vec<String>> {
        let all = self.imported.values().flatten().map(|it| (it.origin.clone(), it.source.clone()));
        all.sorted().dedup().into_group_map().into_iter().collect()
    }

    /// What must change for `source` to have this text. With none, it is removed.
    pub fn put(&mut self, origin: &Origin, source: &str, markdown: Option<&str>) -> Vec<Change> {
        let earlier = self.imported.remove(&key(origin, source)).unwrap_or_default();
        let parts = markdown.map(parts).unwrap_or_default();
        let is_same = earlier.iter().map(|it| it.digest.clone()).eq(parts.iter().map(|part| digest(part)));
        if let Some(edited) = earlier.iter().find(|it| it.is_edited()).filter(|_| !is_same && !self.overwrites) {
            return vec![Change::Kept { path: edited.path.clone() }];
        }
        let mut changes =
            Vec::from_iter(earlier.iter().skip(parts.len()).map(|it| Change::Removed { path: it.path.clone() }));
        for (at, part) in parts.iter().enumerate() {
            let old = earlier.get(at);
            let body = old.filter(|_| is_same).map_or(part.as_str(), |it| it.body().trim_start());
            let (path, after) = (
                old.map_or_else(|| self.name(origin, source), |it| it.path.clone()),
                document(origin, source, part, body),
            );
            changes.push(match old.map(|it| it.text.to_string()) {
                Some(before) if before == after => Change::Same { path },
                before => Change::Written { path, before, after },
            });
        }
        changes
    }

    fn name(&mut self, origin: &Origin, source: &str) -> String {
        let stem = |path: &str| slug(&crate::conversion::title_of(path));
        let name = match origin.url().and(Url::parse(source).ok()) {
            Some(url) => {
                let page = percent_encoding::percent_decode_str(&page_key(&url)).decode_utf8_lossy().into_owned();
                format!(
                    "{}/{}",
                    slug(url.host_str().unwrap_or_default().trim_start_matches("www.")),
                    stem(page.trim_end_matches('?'))
                )
            }
            None => stem(source.rsplit('/').next().unwrap_or_default()),
        };
        let numbered = (1..).map(|number| {
            format!("kb/{}/{name}{}.md", origin.base, if number > 1 { format!("-{number}") } else { String::new() })
        });
        numbered.into_iter().find(|path| self.taken.insert(path.to_lowercase())).unwrap_or_default()
    }
}

fn key(origin: &Origin, source: &str) -> (String, String) {
    let page = origin
        .url()
        .and(Url::parse(source).ok())
        .map(|url| format!("{} {}", url.authority().trim_start_matches("www."), page_key(&url)));
    (origin.base.clone(), page.unwrap_or(source.into()))
}

/// It names no time, so a page that has not changed gives the same file.
fn document(origin: &Origin, source: &str, imported: &str, body: &str) -> String {
    let fields = [
        (SOURCE, Some(json!(source))),
        ("from", Some(json!(origin.from)).filter(|_| origin.from != source)),
        ("pages", origin.pages.map(|pages| json!(pages))),
        ("encoding", origin.encoding.as_ref().map(|encoding| json!(encoding))),
        (IMPORTED, Some(json!(digest(imported)))),
    ];
    let lines: String = fields.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?))).collect();
    format!("---\n{lines}---\n\n{body}")
}

fn digest(body: &str) -> String {
    Text::from(body.trim()).digest()[..12].into()
}

fn slug(text: &str) -> String {
    let slug = text
        .to_lowercase()
        .split(|c: char| c.is_ascii() && !c.is_alphanumeric() || c.is_whitespace() || c.is_control())
        .filter(|it| !it.is_empty())
        .join("-");
    Some(slug[..slug.floor_char_boundary(NAME_BYTES_MAX)].to_owned())
        .filter(|it| !it.is_empty())
        .unwrap_or("index".into())
}

/// Each fits one document, and starts with the headings and the column names that stand above it.
fn parts(markdown: &str) -> Vec<String> {
    let (mut parts, mut part) = (Vec::new(), String::new());
    let (mut headings, mut names) = (Vec::<&str>::new(), Vec::new());
    let level = |line: &str| line.bytes().take_while(|byte| *byte == b'#').count();
    for line in markdown.split_inclusive('\n').flat_map(pieces) {
        if part.len() + line.len() > PART_BYTES_MAX {
            let lead = headings
                .iter()
                .flat_map(|heading| [*heading, "\n"])
                .chain(names.iter().copied().filter(|_| line.starts_with('|')));
            parts.push(std::mem::replace(&mut part, lead.filter(|line| line.len() < PART_BYTES_MAX / 32).collect()));
        }
        part.push_str(line);
        match line.as_bytes() {
            [b'#', ..] if level(line) <= 6 => {
                headings.retain(|above| level(above) < level(line));
                headings.push(line);
            }
            [b'|', ..] => names.extend(Some(line).filter(|_| names.len() < 2)),
            _ => names.clear(),
        }
    }
    parts.push(part);
    parts
}

/// A line can be longer than a document.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let head = &line[..line.floor_char_boundary(PART_BYTES_MAX / 2)];
        let piece;
        (piece, line) =
            line.split_at(head.rfind(' ').filter(|_| head.len() < line.len()).map_or(head.len(), |at| at + 1));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}
