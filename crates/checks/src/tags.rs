//! HTML tags in text. They are shown as text, but are judged as if something might render them.

use std::ops::Range;

use crate::characters::among;

const MEDIA_TAGS: &str = "img image picture source video audio track svg iframe frame embed object applet";
const MEDIA_ATTRIBUTES: [&str; 7] =
    ["src=", "srcset=", "poster=", "background=", "url(", "image-set(", "rel=stylesheet"];
const LINE_TAGS: &str = "br p div hr li ul ol tr td th table h1 h2 h3 h4 h5 h6";
const NAME_BYTES_MAX: usize = 12;

/// Tags that embed something, and Markdown images that the parser left as text.
pub fn media(text: &str) -> Vec<Range<usize>> {
    let embeds = |tag: &Tag| {
        let written = &text[tag.range.clone()];
        let packed = written.to_ascii_lowercase().replace(|c: char| c.is_whitespace() || c == '"' || c == '\'', "");
        // Without an attribute, "<source>" is a placeholder.
        let named =
            among(&tag.name, MEDIA_TAGS) && (written.contains('=') || among(&tag.name, "img svg video audio iframe"));
        named || MEDIA_ATTRIBUTES.iter().any(|attribute| packed.contains(attribute))
    };
    let mut found: Vec<Range<usize>> = tags(text).filter(embeds).map(|tag| tag.range).collect();
    let mut done = 0;
    while let Some(start) = text[done..].find("![").map(|index| done + index) {
        let Some(target) = text[start..].find("](").map(|index| start + index) else { break };
        done = text[target..].find(')').map_or(text.len(), |index| target + index + 1);
        found.push(start..done);
    }
    found
}

/// The text that a browser would show.
pub fn without_tags(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut done = 0;
    for tag in tags(text).filter(|tag| text[tag.range.clone()].ends_with('>')) {
        shown.push_str(&text[done..tag.range.start]);
        if among(&tag.name, LINE_TAGS) {
            shown.push('\n');
        }
        done = tag.range.end;
    }
    shown + &text[done..]
}

struct Tag {
    range: Range<usize>,
    name: String,
}

/// A tag ends at `>`; an unfinished one ends at the next `<` or with the text.
fn tags(text: &str) -> impl Iterator<Item = Tag> {
    text.match_indices('<').filter_map(|(start, _)| {
        let inside = &text[start + 1..];
        let named = inside.strip_prefix('/').unwrap_or(inside);
        if !named.starts_with(|c: char| c.is_ascii_alphabetic() || c == '!') {
            return None;
        }
        let length =
            inside.find(['<', '>']).map_or(inside.len(), |end| end + usize::from(inside[end..].starts_with('>')));
        let name = named.chars().take(NAME_BYTES_MAX).take_while(char::is_ascii_alphanumeric).collect::<String>();
        Some(Tag { range: start..start + 1 + length, name: name.to_ascii_lowercase() })
    })
}
