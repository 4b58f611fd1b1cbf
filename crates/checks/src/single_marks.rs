//! A messenger such as WhatsApp reads `*`, `_`, `~` and backticks as markup, and has no escape for them. It hides two of a kind on one
//! line if the first starts a word and the second ends one.
//!
//! The renderer writes its own marks as stand-ins, so that the writer's can be told from them and kept visible.

use std::ops::Range;

use crate::document::edited;
use crate::links::{Extent, scan};

const MARKS: [char; 4] = ['*', '_', '~', '`'];
/// For the renderer's own marks, in the order of `MARKS`. No parsed text holds a noncharacter.
pub const OWN: [char; 4] = ['\u{fdd0}', '\u{fdd1}', '\u{fdd2}', '\u{fdd3}'];
/// For marks that WhatsApp leaves alone, because they are in code.
const IN_CODE: [char; 4] = ['\u{fdd4}', '\u{fdd5}', '\u{fdd6}', '\u{fdd7}'];
pub const BOLD: usize = 0;
pub const ITALIC: usize = 1;
pub const STRUCK: usize = 2;
const CODE: usize = 3;

pub fn inline_code(code: &str) -> String {
    format!("{0}{1}{0}", OWN[CODE], in_code(code))
}

pub fn in_code(code: &str) -> String {
    code.chars().map(|c| swapped(c, MARKS, IN_CODE)).collect()
}

/// The stand-ins as marks, for a channel that hides none.
pub fn with_marks(text: &str) -> String {
    text.chars().map(|c| swapped(swapped(c, OWN, MARKS), IN_CODE, MARKS)).collect()
}

/// The text to send, in which WhatsApp hides the renderer's marks and no others.
pub fn settled(text: &str) -> String {
    with_marks(&text.split_inclusive('\n').map(settled_line).collect::<String>())
}

fn settled_line(line: &str) -> String {
    if !line.contains(MARKS) {
        return line.to_owned();
    }
    let links = scan(line, Extent::Greedy);
    let touches_link = |range: &Range<usize>| {
        let next = links.get(links.partition_point(|link| link.range.end <= range.start));
        next.is_some_and(|link| link.range.start < range.end)
    };
    let mut edits = Vec::new();
    for kind in 0..MARKS.len() {
        let runs = runs(line, MARKS[kind]);
        let mut last_closer = runs.iter().rfind(|run| run.closes).map(|run| run.start);
        if kind != BOLD && kind != ITALIC {
            last_closer = last_closer.max(line.rfind(OWN[kind]));
        } else if runs.iter().any(|run| !run.apart && !touches_link(&(run.start..run.start + 1))) {
            // A style can go, and then its marks cannot pair with the writer's.
            edits.extend(line.match_indices(OWN[kind]).map(|(at, own)| (at..at + own.len(), String::new())));
        }
        let mut done = 0;
        for run in runs.iter().filter(|run| run.opens && Some(run.start) < last_closer) {
            if run.start >= done {
                let word = word_at(line, run.start);
                let fence = if line[word.clone()].contains('`') { "```" } else { "`" };
                done = word.end;
                edits.extend((!touches_link(&word)).then(|| (word.clone(), format!("{fence}{}{fence}", &line[word]))));
            }
        }
    }
    edited(line, edits)
}

/// One or more of a mark in a row.
struct Run {
    start: usize,
    opens: bool,
    closes: bool,
    /// It has white space on both sides.
    apart: bool,
}

fn runs(line: &str, mark: char) -> Vec<Run> {
    let starts = line.match_indices(mark).map(|(at, _)| at).filter(|&at| !line[..at].ends_with(mark));
    let run = |start: usize| {
        let before = line[..start].chars().next_back().unwrap_or(' ');
        let after = line[start..].trim_start_matches(mark).chars().next().unwrap_or(' ');
        Run {
            start,
            opens: !before.is_alphanumeric() && !after.is_whitespace(),
            closes: !before.is_whitespace() && !after.is_alphanumeric(),
            apart: before.is_whitespace() && after.is_whitespace(),
        }
    };
    starts.map(run).collect()
}

fn word_at(line: &str, at: usize) -> Range<usize> {
    let within = |c: char| !c.is_whitespace() && !OWN.contains(&c);
    line[..at].trim_end_matches(within).len()..line.len() - line[at..].trim_start_matches(within).len()
}

fn swapped(c: char, from: [char; 4], to: [char; 4]) -> char {
    from.iter().position(|&listed| listed == c).map_or(c, |index| to[index])
}
