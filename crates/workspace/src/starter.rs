//! The workspace that `prusik init` writes.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::Source;
use crate::limits::NAME_CHARS_MAX;

/// A commented manifest and a little knowledge, which need no backend.
pub fn starter(slug: &str) -> Source {
    let slug = slug_for(slug);
    let manifest = include_str!("../starter/prusik.yml").replace("my-business", &slug);
    let files = [("prusik.yml", manifest), ("kb/help/about.md", include_str!("../starter/about.md").to_owned())];
    files.into_iter().map(|(path, text)| (path, crate::layout::normalize(&text).into_owned())).collect()
}

/// A valid `workspace` slug for any name: `Café Río` gives `cafe-rio`.
pub fn slug_for(folder_name: &str) -> String {
    let plain = folder_name.nfkd().filter(|c| !is_combining_mark(*c)).collect::<String>().to_lowercase();
    let words: Vec<&str> =
        plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-");
    slug.truncate(NAME_CHARS_MAX);
    if slug.is_empty() { "my-business".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}
