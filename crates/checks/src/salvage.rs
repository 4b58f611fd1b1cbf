//! The last resort for a draft that keeps failing: take out the bad links, media and details, and keep the rest.

use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::characters::is_ideographic;
use crate::check::Judge;
use crate::document::{self, edited};
use crate::links::{Extent, payment_codes, scan};
use crate::reasoning::without_reasoning;
use crate::{DRAFT_BYTES_MAX, Rule, Rules, Surface, Verdict, check, tags};

/// Fewer words than this are what led up to the link, such as "Click here".
const USEFUL_WORDS_MIN: usize = 3;
/// How far a cut is widened on each side.
const WORD_BYTES_MAX: usize = 512;

/// The parts to send once those are stripped. `None` if nothing useful remains, an amount fails, or a
/// code is wrong: no part of one is any use, and where a mangled one ends cannot be told.
pub fn salvage(draft: &str, rules: &Rules) -> Option<Vec<String>> {
    if draft.len() > DRAFT_BYTES_MAX {
        return None;
    }
    if let Verdict::Passed { parts } = check(draft, rules) {
        return Some(parts);
    }
    let judge = Judge::new(rules);
    let answer = without_reasoning(draft);
    if crate::format::fault(&answer, &rules.tools).is_some() {
        return None;
    }
    let mut markdown = judge.prepared(&answer);
    let visible = document::visible_text(&document::parse(&markdown));
    if judge.bad_links(&visible).iter().any(|found| found.is_of_code(&visible)) {
        return None;
    }
    // Each cut is coarser than the last, for links that exist only once markup is resolved.
    for cut in [Cut::Links, Cut::Words, Cut::Lines] {
        markdown = match cut {
            Cut::Links => without_bad_details(&without_bad_links(&markdown, &judge), &judge),
            Cut::Words => without_failing(&markdown, char::is_whitespace, &judge, false),
            Cut::Lines => without_failing(&markdown, |c| c == '\n', &judge, true),
        };
        match check(markdown.trim(), rules) {
            Verdict::Passed { parts } => return is_useful(&markdown, rules.surface).then_some(parts),
            Verdict::Failed { violations } if violations.iter().all(|failed| failed.rule == Rule::Amount) => {
                return None;
            }
            Verdict::Failed { .. } => {}
        }
    }
    None
}

enum Cut {
    Links,
    Words,
    Lines,
}

fn without_bad_links(markdown: &str, judge: &Judge) -> String {
    let nodes = document::parse(markdown);
    let mut cuts: Vec<Range<usize>> = Vec::new();
    let mut bad_links: Vec<bool> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let Range { start, end } = node.source;
        let source = markdown.get(start..end).unwrap_or_default();
        match &node.event {
            Event::Start(Tag::Image { .. }) => cuts.push(with_wrapping(markdown, start..end)),
            Event::Start(Tag::Link { dest_url, title, .. }) => {
                let bad = !judge.allows_target(dest_url, nodes.get(index + 1)) || !judge.bad_links(title).is_empty();
                bad_links.push(bad);
                cuts.extend(bad.then_some(start..start + 1));
            }
            // The link's text stays.
            Event::End(TagEnd::Link) if bad_links.pop() == Some(true) => {
                cuts.push(nodes[..index].last().map_or(start, |label| label.source.end)..end);
            }
            Event::Text(_) | Event::Code(_) => {
                let media = if node.is_code { Vec::new() } else { tags::media(source) };
                // In the source of an escaped link the scan would cut out only a piece.
                let literal = node.text().is_some_and(|text| source.contains(text));
                let links =
                    judge.bad_links(source).into_iter().filter(|_| literal).map(|found| with_word(source, found.range));
                let ranges = links.chain(media).map(|range| start + range.start..start + range.end);
                cuts.extend(ranges.map(|range| with_wrapping(markdown, range)));
            }
            _ => {}
        }
    }
    let unshown = document::unshown_source(markdown, &nodes);
    let mut start = 0;
    for line in unshown.split_inclusive('\n') {
        let found = judge.bad_links(line);
        if line.contains("]:") && !found.is_empty() {
            cuts.push(start..start + line.len());
        }
        cuts.extend(found.into_iter().map(|found| start + found.range.start..start + found.range.end));
        start += line.len();
    }
    edited(markdown, cuts.into_iter().map(|range| (range, String::new())).collect())
}

/// One that markup runs through is left for a coarser cut, since a part of it would mislead too.
fn without_bad_details(markdown: &str, judge: &Judge) -> String {
    let shown = judge.bad_details(&document::visible_text(&document::parse(markdown)));
    let whole =
        judge.bad_details(markdown).into_iter().filter(|detail| shown.iter().any(|seen| seen.key == detail.key));
    edited(markdown, whole.map(|detail| (with_wrapping(markdown, detail.range), String::new())).collect())
}

/// Widens a cut to the letters and digits that are joined to it, or `KEY$evil.com$42` would leave half a code.
fn with_word(text: &str, cut: Range<usize>) -> Range<usize> {
    let joins = |byte: &u8| byte.is_ascii_graphic() && !b"<>\"()".contains(byte);
    let is_symbol = |c: char| !c.is_ascii_alphanumeric();
    let before = text[..cut.start].bytes().rev().take(WORD_BYTES_MAX).take_while(joins).count();
    let after = text[cut.end..].bytes().take(WORD_BYTES_MAX).take_while(joins).count();
    let (front, back) = (&text[cut.start - before..cut.start], &text[cut.end..cut.end + after]);
    cut.start - front.trim_start_matches(is_symbol).len()..cut.end + back.trim_end_matches(is_symbol).len()
}

/// Widens a cut to the brackets or emphasis that it would leave empty, and to the space before them.
fn with_wrapping(markdown: &str, mut cut: Range<usize>) -> Range<usize> {
    const PAIRS: [&[u8; 2]; 7] = [b"()", b"[]", b"<>", b"**", b"__", b"``", b"\"\""];
    let bytes = markdown.as_bytes();
    while cut.start > 0 && cut.end < bytes.len() && PAIRS.contains(&&[bytes[cut.start - 1], bytes[cut.end]]) {
        cut = cut.start - 1..cut.end + 1;
    }
    if markdown[..cut.start].ends_with(' ') && !markdown[cut.end..].starts_with(char::is_alphanumeric) {
        cut.start -= 1;
    }
    cut
}

/// Drops each piece that holds a bad link when it is read alone. A payment code is within one piece. Only a line is
/// enough to tell a detail by.
fn without_failing(markdown: &str, separates: fn(char) -> bool, judge: &Judge, with_details: bool) -> String {
    let fails = |piece: &str| {
        let visible = document::visible_text(&document::parse(piece.trim()));
        let is_bad =
            |text: &str| !judge.bad_links(text).is_empty() || (with_details && !judge.bad_details(text).is_empty());
        is_bad(&visible) || is_bad(&tags::without_tags(&visible))
    };
    let codes = payment_codes(markdown);
    let in_code =
        |at: usize| codes.get(codes.partition_point(|code| code.end <= at)).is_some_and(|code| code.start <= at);
    let ends = markdown.match_indices(separates).filter(|&(at, _)| !in_code(at)).map(|(at, gap)| at + gap.len());
    let mut start = 0;
    let pieces = ends.chain([markdown.len()]).map(|end| &markdown[std::mem::replace(&mut start, end)..end]);
    let kept = pieces.map(|piece| match fails(piece) {
        true if piece.ends_with('\n') => "\n",
        true => "",
        false => piece,
    });
    kept.collect()
}

fn is_useful(markdown: &str, surface: Surface) -> bool {
    let text = tags::without_tags(&crate::render::messenger_text(&document::parse(markdown), surface));
    let words = text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count();
    let ideographs = text.chars().filter(|&c| is_ideographic(c)).count();
    let only_a_lead_in = text.trim_end().ends_with(':') && !text.trim_end().contains(['.', '!', '?', '\n']);
    !scan(&text, Extent::Greedy).is_empty() || (words + ideographs / 2 >= USEFUL_WORDS_MIN && !only_a_lead_in)
}
