//! What the formats share in handling text.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use itertools::Itertools;
use regex::Regex;

use crate::Problem;

const CURRENCY: &str =
    r"(?:\p{Sc}|\b(?:USD|EUR|GBP|BRL|MXN|ARS|COP|CLP|PEN|CHF|INR|THB|IDR|Rs|Rp|kr|zł|Kč)\b|บาท|円|元)";

static PRICE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let words = r"(?i:euros?|reais|pesos|dollars)\b";
    Regex::new(&format!(
        r"[A-Z]{{0,2}}{CURRENCY}\.?\s*\d[\d.,]*|\d[\d.,]*\s*(?:{CURRENCY}|{words})|^\s*\d+[.,]\d\d\s*$"
    ))
    .ok()
});

/// By its byte-order mark, or else as `label` says, or else as UTF-8.
pub(crate) fn decode(bytes: &[u8], label: Option<&str>) -> Result<String, Problem> {
    let named = label.and_then(|label| Encoding::for_label(label.as_bytes()));
    let (text, used, malformed) = named.unwrap_or(UTF_8).decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.lines().position(|line| line.contains('\0') || malformed && line.contains('\u{fffd}')) {
        Some(index) => Err(Problem::Misencoded { line: index + 1, encoding: used.name().into() }),
        None => Ok(text),
    }
}

pub(crate) fn has_price(text: &str) -> bool {
    PRICE.as_ref().is_some_and(|price| price.is_match(text))
}

/// Whether it has a price and names nothing that could have it, as "from €60" does not.
pub(crate) fn is_only_price(text: &str) -> bool {
    const BESIDE: [&str; 20] = [
        "price", "from", "only", "now", "was", "each", "per", "month", "year", "night", "mo", "precio", "desde", "por",
        "mes", "preço", "a", "partir", "de", "mês",
    ];
    let Some(price) = PRICE.as_ref().filter(|price| price.is_match(text)) else { return false };
    let rest = price.replace_all(text, " ").to_lowercase();
    rest.split(|c: char| !c.is_alphabetic()).all(|word| word.is_empty() || BESIDE.contains(&word))
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().join(" ")
}

/// Plain text, with no line that would start a heading, a rule or a block of code.
pub(crate) fn escaped(text: &str) -> String {
    let line = |line: String| {
        let is_rule = !line.is_empty() && line.chars().all(|c| matches!(c, '-' | '=' | '|' | ':' | ' '));
        let opens = ["#", "```", "~~~", "<"].iter().any(|start| line.starts_with(start));
        if is_rule || opens { format!("\\{line}") } else { line }
    };
    text.lines().map(one_line).map(line).join("\n")
}

/// Without control characters or runs of blank lines, and with one line end at its end.
pub(crate) fn tidied(markdown: &str) -> String {
    let is_unseen = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{ad}' | '\u{feff}');
    let markdown = markdown.replace(is_unseen, "").replace(['\u{a0}', '\u{202f}'], " ");
    let lines = markdown.trim().lines().map(str::trim_end);
    lines.dedup_by(|one, next| one.is_empty() && next.is_empty()).join("\n") + "\n"
}
