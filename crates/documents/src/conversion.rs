//! What is asked of a conversion, and what it gives. Both pass between processes.

use serde::{Deserialize, Serialize};

use crate::Problem;

pub const FILE_BYTES_MAX: usize = 64 * 1024 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Html,
    Pdf,
    Docx,
    Xlsx,
    Csv,
    Text,
}

const KINDS: [(Kind, &[&str], &[&str]); 6] = [
    (Kind::Html, &["html", "htm", "xhtml"], &["text/html", "application/xhtml+xml"]),
    (Kind::Pdf, &["pdf"], &["application/pdf"]),
    (Kind::Docx, &["docx"], &["application/vnd.openxmlformats-officedocument.wordprocessingml.document"]),
    (Kind::Xlsx, &["xlsx", "xlsm"], &["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"]),
    (Kind::Csv, &["csv", "tsv"], &["text/csv", "text/tab-separated-values"]),
    (Kind::Text, &["md", "markdown", "txt"], &["text/markdown"]),
];

impl Kind {
    pub fn of_name(name: &str) -> Option<Self> {
        let ending = name.rsplit_once('.')?.1.to_lowercase();
        KINDS.iter().find(|(_, endings, _)| endings.contains(&&*ending)).map(|(kind, ..)| *kind)
    }

    pub(crate) fn of_media_type(media_type: &str) -> Option<Self> {
        KINDS.iter().find(|(.., types)| types.contains(&media_type)).map(|(kind, ..)| *kind)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conversion {
    pub kind: Kind,
    /// The heading, if the text has none of its own.
    pub title: String,
    /// Where it was fetched.
    pub url: Option<String>,
    /// What the user or the server says that its text is in.
    pub encoding: Option<String>,
}

/// `price-list.pdf` is "price list".
pub fn title_of(name: &str) -> String {
    let stem = name.rsplit_once('.').filter(|_| Kind::of_name(name).is_some()).map_or(name, |(stem, _)| stem);
    stem.replace(['-', '_'], " ")
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Converted {
    pub markdown: Result<String, Problem>,
    /// What a crawl may go on to. A page with no text can have some.
    pub links: Vec<String>,
    /// What was left out of it, and why.
    pub notes: Vec<String>,
}

impl From<Result<String, Problem>> for Converted {
    fn from(markdown: Result<String, Problem>) -> Self {
        Self { markdown, links: Vec::new(), notes: Vec::new() }
    }
}
