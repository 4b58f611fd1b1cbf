//! Compares links with the allowed URLs, and words the refusal.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::Found;
use crate::Rule;
use crate::characters::{among, is_visible, unescape};
use crate::verdict::{Violations, quoted};

/// How much closing punctuation an allowed URL may end in.
const OWN_PUNCTUATION_CHARS_MAX: usize = 4;
const SCHEME_CHARS_MAX: usize = 16;

pub struct Allowed<'a> {
    urls: &'a [String],
    /// Built at the first link, since most replies have none.
    spellings: OnceCell<BTreeSet<Cow<'a, str>>>,
}

impl<'a> Allowed<'a> {
    pub fn new(urls: &'a [String]) -> Self {
        Self { urls, spellings: OnceCell::new() }
    }

    /// Exact, but for two spellings of one address: `https://` before a bare host, and `/` after a host alone.
    pub fn contains(&self, url: &str) -> bool {
        let spellings = self.spellings.get_or_init(|| {
            // Markdown resolves the escapes in a URL that is copied exactly from HTML or Markdown.
            let escaped = self.urls.iter().filter(|url| url.contains([';', '\\'])).map(|url| Cow::from(unescape(url)));
            self.urls.iter().map(Cow::from).chain(escaped).collect()
        });
        let listed = |url: &str| {
            spellings.contains(url)
                || url.strip_prefix("https://").is_some_and(|bare| scheme(bare).is_none() && spellings.contains(bare))
        };
        let is_host = |url: &str| !without_scheme(url).contains(['/', '?', '#']);
        let respelled = || match url.strip_suffix('/') {
            Some(host) => is_host(host) && listed(host),
            None => is_host(url) && listed(&format!("{url}/")),
        };
        (listed(url) || respelled()) && !embeds(url) && !runs_code(url)
    }

    pub fn covers(&self, text: &str, found: &Found) -> bool {
        let punctuation = text[found.range.end..found.reach].char_indices().take(OWN_PUNCTUATION_CHARS_MAX);
        let mut ends = std::iter::once(0).chain(punctuation.map(|(index, c)| index + c.len_utf8()));
        ends.any(|extra| self.contains(&text[found.range.start..found.range.end + extra]))
    }

    /// Whether an allowed URL holds this name, as a profile's holds its user name.
    pub fn mentions(&self, name: &str) -> bool {
        self.urls
            .iter()
            .any(|url| url.split('/').any(|piece| piece.trim_start_matches("www.").trim_start_matches('@') == name))
    }

    pub fn refuse(&self, link: &str, violations: &mut Violations) {
        if embeds(link) {
            return violations.add(Rule::Media, link, || {
                format!("{} embeds or points to a file, which a reply cannot carry. Remove it.", quoted(link))
            });
        }
        if !super::payment_codes(link).is_empty() {
            return violations.add(Rule::Link, link, || {
                format!(
                    "{} is not a payment code that the business gave. Copy the whole code exactly, on one line.",
                    quoted(link)
                )
            });
        }
        violations.add(Rule::Link, link, || {
            let loosely =
                |url: &str| without_scheme(url).trim_start_matches("www.").trim_end_matches('/').to_lowercase();
            let wanted = loosely(link);
            let advice = match self.urls.iter().find(|url| loosely(url) == wanted && !runs_code(url)) {
                Some(url) => format!("Write it exactly as {url}"),
                None if scheme(link).is_none() && !link.contains('/') => {
                    "Remove it, or if it is not meant as a link, reword it or put a space after the dot.".to_owned()
                }
                None => {
                    "Remove it, or copy a URL exactly from the instructions or a tool result, with a space after it. A link that a tool was given and gave back does not count: look the thing up by name."
                        .to_owned()
                }
            };
            format!("{} would be a link and is not an allowed URL. {advice}", quoted(link))
        });
    }
}

pub fn without_scheme(url: &str) -> &str {
    url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")).unwrap_or(url)
}

pub fn embeds(url: &str) -> bool {
    scheme(url).is_some_and(|scheme| among(&scheme, "data file blob cid sandbox attachment media content"))
}

pub fn runs_code(url: &str) -> bool {
    scheme(url).is_some_and(|scheme| among(&scheme, "javascript vbscript"))
}

fn scheme(url: &str) -> Option<String> {
    let front: String = url.chars().filter(|&c| is_visible(c)).take(SCHEME_CHARS_MAX).collect();
    let (scheme, _) = front.split_once(':')?;
    scheme.bytes().all(|byte| byte.is_ascii_alphabetic()).then(|| scheme.to_ascii_lowercase())
}
