//! One file's bytes to Markdown.

use crate::conversion::{Conversion, Converted, Kind};
use crate::text::{decode, escaped, tidied};
use crate::{Problem, delimited, docx, html, pdf, xlsx};

/// The parsers can panic, or take any time or memory, so this is for a process with limits of its own.
pub fn convert(conversion: &Conversion, bytes: &[u8]) -> Converted {
    let (mut notes, text) = (Vec::new(), || decode(bytes, conversion.encoding.as_deref()));
    let converted: Converted = match conversion.kind {
        _ if bytes.is_empty() => Err(Problem::Empty).into(),
        Kind::Html => html::convert(bytes, conversion),
        Kind::Pdf => pdf::convert(bytes, &mut notes).into(),
        Kind::Docx => docx::convert(bytes).into(),
        Kind::Xlsx => xlsx::convert(bytes, &mut notes).into(),
        Kind::Csv => text().and_then(|text| delimited::convert(&text, &mut notes)).into(),
        Kind::Text => text().map(|text| text[prusik_workspace::FrontMatter::of(&text).end()..].to_owned()).into(),
    };
    let titled = |markdown: String| match tidied(&markdown) {
        blank if !blank.contains(char::is_alphanumeric) => Err(Problem::Empty),
        markdown if markdown.starts_with("# ") => Ok(markdown),
        markdown => Ok(format!("# {}\n\n{markdown}", escaped(&conversion.title))),
    };
    notes.extend(converted.notes);
    Converted { markdown: converted.markdown.and_then(titled), notes, links: converted.links }
}
