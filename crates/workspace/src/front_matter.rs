//! The settings between two `---` lines at the top of a document.

/// Only `kb add` writes it: a digest of the text as it was imported.
pub const IMPORTED: &str = "imported";
pub const SOURCE: &str = "source";

/// With its two rules, or empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FrontMatter<'a>(&'a str);

impl<'a> FrontMatter<'a> {
    /// Below a blank line, `---` is a rule, and what follows it is knowledge.
    pub fn of(text: &'a str) -> Self {
        let mut lines = text.split_inclusive('\n');
        let mut length = lines.next().filter(|first| first.trim_end() == "---").map_or(0, str::len);
        let opens = length > 0 && !text[length..].lines().next().unwrap_or_default().trim().is_empty();
        let closes = |line: &str| {
            length += line.len();
            matches!(line.trim_end(), "---" | "...")
        };
        Self(if opens && lines.any(closes) { &text[..length] } else { "" })
    }

    /// Where the document's own text starts.
    pub fn end(self) -> usize {
        self.0.len()
    }

    /// A value that stands on its key's line, plain or in double quotes.
    pub fn get(self, key: &str) -> Option<String> {
        let value = self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
        Some(serde_json::from_str(value).unwrap_or_else(|_| value.to_owned()))
    }

    /// The address that `kb add` fetched it from.
    pub fn crawled_url(self) -> Option<String> {
        self.get(IMPORTED)?;
        self.get(SOURCE).filter(|source| source.starts_with("http://") || source.starts_with("https://"))
    }
}
