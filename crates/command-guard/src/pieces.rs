//! Cuts one word of the tree into quotes, parameters and substitutions.
//!
//! The parser has a grammar for words too, but it backtracks exponentially over an unclosed `${` or `$(`.

use crate::judge::Judge;
use crate::parse::{NESTING_MAX, not_shell, too_deep};
use crate::value::unescaped;

#[derive(Clone)]
pub(crate) enum Piece {
    Bare(char),
    Quoted(String),
    /// What stands after `$` or inside `${…}`.
    Parameter {
        inside: String,
        quoted: bool,
    },
    Command {
        script: String,
        quoted: bool,
    },
    Arithmetic(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quoting {
    None,
    Double,
    /// As between double quotes, but quote marks are plain text.
    Document,
}

impl Judge {
    pub(crate) fn pieces(&mut self, text: &str, quoting: Quoting) -> Vec<Piece> {
        self.spend(text.len() * 4);
        self.scan(&mut &*text, quoting, None, 0).unwrap_or_else(|reason| {
            self.unreadable(reason);
            Vec::new()
        })
    }

    fn scan(
        &mut self,
        rest: &mut &str,
        quoting: Quoting,
        end: Option<char>,
        depth: usize,
    ) -> Result<Vec<Piece>, String> {
        if depth > NESTING_MAX {
            return Err(too_deep());
        }
        let quoted = quoting != Quoting::None;
        let mut pieces = Vec::new();
        while let Some(c) = take(rest) {
            match c {
                c if Some(c) == end => return Ok(pieces),
                '\\' => pieces.push(Piece::Quoted(match take(rest) {
                    Some('\n') => String::new(),
                    Some(c) if !quoted || "$`\\".contains(c) || (c == '"' && quoting == Quoting::Double) => c.into(),
                    other => format!("\\{}", String::from_iter(other)),
                })),
                '\'' if !quoted => pieces.push(Piece::Quoted(until(rest, '\'', false)?.into())),
                '"' if quoting != Quoting::Document => {
                    let inside = self.scan(rest, Quoting::Double, Some('"'), depth + 1)?;
                    pieces.extend(if inside.is_empty() { vec![Piece::Quoted(String::new())] } else { inside });
                }
                '`' => {
                    let parts: Vec<_> = until(rest, '`', true)?.split("\\\\").map(unquote_backticks).collect();
                    pieces.push(Piece::Command { script: parts.join("\\"), quoted });
                }
                '$' if !quoted && rest.starts_with('"') => {}
                '$' => pieces.push(self.dollar(rest, quoted, depth)?),
                c if quoted => match pieces.last_mut() {
                    Some(Piece::Quoted(text)) => text.push(c),
                    _ => pieces.push(Piece::Quoted(c.into())),
                },
                c => pieces.push(Piece::Bare(c)),
            }
        }
        end.map_or(Ok(pieces), |end| Err(unclosed(end)))
    }

    fn dollar(&mut self, rest: &mut &str, quoted: bool, depth: usize) -> Result<Piece, String> {
        let text = rest.trim_start_matches("\\\n");
        if let Some(after) = text.strip_prefix('(') {
            if let Some(length) = arithmetic_length(after) {
                *rest = &after[length..];
                return Ok(Piece::Arithmetic(after[1..length - 2].into()));
            }
            let script = self.substitution(after)?;
            *rest = &after[script.len() + 1..];
            return Ok(Piece::Command { script: script.into(), quoted });
        }
        if let Some(after) = text.strip_prefix('{') {
            *rest = after;
            self.scan(rest, Quoting::None, Some('}'), depth + 1)?;
            return Ok(Piece::Parameter { inside: after[..after.len() - rest.len() - 1].into(), quoted });
        }
        if let Some(after) = text.strip_prefix('\'').filter(|_| !quoted) {
            *rest = after;
            return Ok(Piece::Quoted(unescaped(until(rest, '\'', true)?)));
        }
        let length = if text.starts_with(|c: char| c.is_ascii_digit()) { 1 } else { name_length(text) };
        *rest = &text[length..];
        Ok(if length == 0 {
            Piece::Quoted("$".into())
        } else {
            Piece::Parameter { inside: text[..length].into(), quoted }
        })
    }

    /// A substitution ends at the first bracket that the parser accepts as the end of a subshell.
    fn substitution<'a>(&mut self, text: &'a str) -> Result<&'a str, String> {
        if text.starts_with(')') {
            // The tokenizer leaves this of a substitution that follows a here-document's tag.
            return Err(not_shell("a substitution is empty, or follows << on its line"));
        }
        let mut reason = unclosed(')');
        for (at, _) in text.match_indices(')') {
            match self.parse(&format!("(:\n{})", &text[..at])) {
                Ok(_) => return Ok(&text[..at]),
                Err(error) => reason = error,
            }
            if self.is_settled() {
                break;
            }
        }
        Err(reason)
    }
}

/// The length of the variable's name or special parameter that `text` starts with.
pub(crate) fn name_length(text: &str) -> usize {
    match text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()) {
        0 => usize::from(text.starts_with(['@', '*', '#', '?', '$', '!', '-'])),
        length => length,
    }
}

/// After `$(`: the length of `(…))`, if those brackets pair up.
fn arithmetic_length(text: &str) -> Option<usize> {
    let mut depth = 1;
    let close = text.strip_prefix('(')?.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    text[close + 2..].starts_with(')').then_some(close + 3)
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn until<'a>(rest: &mut &'a str, end: char, escapes: bool) -> Result<&'a str, String> {
    let text = *rest;
    while let Some(c) = take(rest) {
        if c == end {
            return Ok(&text[..text.len() - rest.len() - 1]);
        }
        if c == '\\' && escapes {
            take(rest);
        }
    }
    Err(unclosed(end))
}

fn unquote_backticks(text: &str) -> String {
    text.replace("\\`", "`").replace("\\$", "$")
}

fn unclosed(end: char) -> String {
    not_shell(&format!("a closing {end} is missing"))
}
