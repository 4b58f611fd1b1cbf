//! Finds the symbols that CommonMark would take for markup although the writer meant them: the stars of `20*30*40`, the
//! plus of `+ 55 11`.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::characters::{is_letter_or_digit, is_unspaced};
use crate::links::payment_codes;

/// CommonMark's longest number for a list item.
const ITEM_DIGITS_MAX: usize = 9;
/// What writers escape to keep it from being markup. Before any other symbol in a word, a backslash is itself.
const ESCAPED: &str = "*_~`|[]<>$&";

/// Where they are. Each is an ASCII punctuation mark.
pub fn symbols(markdown: &str) -> BTreeSet<usize> {
    let mut literal = Literal { text: markdown, places: BTreeSet::new() };
    for code in payment_codes(markdown) {
        literal.keep(code, |byte| byte.is_ascii_punctuation());
    }
    literal.in_urls();
    literal.in_definitions();
    for word in pieces(markdown, 0, |c| !c.is_whitespace()) {
        literal.in_word(word);
    }
    literal.at_line_starts();
    literal.places
}

/// The number and its `.` or `)`, if `line` starts as an item of a numbered list does.
pub fn item_number(line: &str) -> Option<&str> {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let after = line[digits..].strip_prefix(['.', ')'])?;
    ((1..=ITEM_DIGITS_MAX).contains(&digits) && after.chars().next().is_none_or(char::is_whitespace))
        .then(|| &line[..=digits])
}

struct Literal<'a> {
    text: &'a str,
    places: BTreeSet<usize>,
}

impl Literal<'_> {
    fn keep(&mut self, range: Range<usize>, chosen: impl Fn(u8) -> bool) {
        self.places.extend(range.filter(|&at| chosen(self.text.as_bytes()[at])));
    }

    /// From each `://` to the last letter or digit before anything that could be Markdown's own.
    fn in_urls(&mut self) {
        let mut done = 0;
        while let Some(start) = self.text[done..].find("://").map(|index| done + index) {
            let rest = &self.text[start..];
            let length = rest.find(|c: char| !c.is_ascii_graphic() || "[]()<>|`\"".contains(c)).unwrap_or(rest.len());
            let url = rest[..length].trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            let unescaped = (start..start + url.len()).filter(|&at| !self.text[..at].ends_with('\\'));
            self.places.extend(unescaped.filter(|&at| b"*_~".contains(&self.text.as_bytes()[at])));
            done = start + length;
        }
    }

    /// `[Door]: 4B` would show nothing. It defines a link only if it holds a URL and something refers to it.
    fn in_definitions(&mut self) {
        if !self.text.contains("]:") {
            return;
        }
        let (mut used, mut defined, mut start) = (BTreeSet::new(), Vec::new(), 0);
        for (at, bracket) in self.text.match_indices(['[', ']']) {
            let label = || self.text[start..at].trim().to_lowercase();
            if bracket == "]" && self.text[at + 1..].starts_with(':') {
                defined.push((label(), at + 1));
            } else if bracket == "]" {
                used.insert(label());
            }
            start = at + 1;
        }
        for (label, colon) in defined {
            let target = self.text[colon + 1..].trim_start().trim_start_matches('<');
            if !used.contains(&label) || !["http", "mailto:", "tel:"].iter().any(|scheme| target.starts_with(scheme)) {
                self.places.insert(colon);
            }
        }
    }

    fn in_word(&mut self, range: Range<usize>) {
        let word = &self.text[range.clone()];
        if !word.contains(['*', '_', '~', '`', '\\', '[', '<', '>']) {
            return;
        }
        // `__init__` is a name, and writers of Markdown make bold with stars.
        let core = word.trim_matches(|c: char| c != '_' && !is_letter_or_digit(c));
        if core.starts_with("__") && core.ends_with("__") && core.contains(is_letter_or_digit) && !word.contains('\\') {
            self.keep(range.clone(), |byte| byte == b'_');
        }
        let is_path = word.split('\\').skip(1).any(|name| name.starts_with(is_letter_or_digit));
        for run in pieces(word, range.start, |c| !is_letter_or_digit(c)) {
            let sides =
                [self.text[range.start..run.start].chars().next_back(), self.text[run.end..range.end].chars().next()];
            self.in_symbols(run, sides, is_path);
        }
        for run in pieces(word, range.start, |c| c.is_ascii_digit() || "*#+".contains(c)) {
            self.in_dial_code(run);
        }
    }

    /// `sides` are the letters or digits that the run of symbols touches.
    fn in_symbols(&mut self, run: Range<usize>, sides: [Option<char>; 2], is_path: bool) {
        let symbols = &self.text[run.clone()];
        let joins = sides.iter().all(Option::is_some);
        // The edge of a cell, a tag or a link parts two words as a space does.
        let in_word = joins && symbols.is_ascii() && !symbols.contains(['|', '<', '>']) && !symbols.contains("](");
        // In a script with no spaces, all markup touches letters.
        let spaced = !sides.into_iter().flatten().any(is_unspaced);
        let mut at = run.start;
        while at < run.end {
            let rest = &self.text.as_bytes()[at..run.end];
            if rest[0] == b'\\' {
                let escapes = rest.get(1).is_some_and(|&next| ESCAPED.contains(char::from(next)));
                let literal = is_path || (in_word && !escapes);
                self.places.extend(literal.then_some(at));
                at += if literal { 1 } else { 2 };
                continue;
            }
            let length = rest.iter().take_while(|&&byte| byte == rest[0]).count();
            let alone = joins && length == symbols.len();
            let literal = match (rest[0], length) {
                (b'*' | b'~', 2) | (b'`' | b'[' | b'<' | b'>', _) => alone && spaced,
                // Stars also hide digits, as in `***.456.789-**`.
                (b'*', _) => in_word || (length > 2 && rest[length..] == *b"." && sides[1].is_some()),
                (b'~', _) => in_word,
                // Alone between letters it is never markup.
                (b'_', _) => (in_word && !alone) || self.text[..at].ends_with('@'),
                _ => false,
            };
            self.keep(at..at + length, |_| literal);
            at += length;
        }
    }

    /// A code for a phone's keypad, such as `*#06#`, which may itself stand in bold.
    fn in_dial_code(&mut self, run: Range<usize>) {
        let written = &self.text[run.clone()];
        let code = written.trim_matches('*');
        if !code.ends_with('#') || !code.contains(|c: char| c.is_ascii_digit()) {
            return;
        }
        let leading = written.len() - written.trim_start_matches('*').len();
        let trailing = written.len() - leading - code.len();
        let markup = match leading {
            _ if leading == trailing && (leading > 1 || !code.contains('*')) => leading,
            2 if code.contains('*') => 0,
            _ => leading - leading % 2,
        };
        self.keep(run.start + markup..run.end - trailing, |byte| byte == b'*');
    }

    fn at_line_starts(&mut self) {
        let starting = |mark: &str| self.text.lines().filter(|line| line.trim_start().starts_with(mark)).count();
        // Before a number, the only dash of a message is a minus sign, and so is any in a column that has a plus.
        let signs = Signs { minus: starting("- ") == 1 || starting("+ ") > 0, times: starting("* ") == 1 };
        // The second of only two stars starts the footnote to the first.
        let footnote = signs.times && self.text.matches('*').count() == 2;
        for line in pieces(self.text, 0, |c| c != '\n' && c != '\r') {
            let (before, written) = (&self.text[..line.start], &self.text[line.clone()]);
            self.places.extend(signs.in_line(written).map(|at| line.start + at));
            // The line under a column of sums would make a heading of them, and vanish.
            let is_rule = ['-', '='].into_iter().any(|mark| written.trim().chars().all(|c| c == mark));
            let under_text = || before.lines().next_back().is_some_and(|above| above.contains(is_letter_or_digit));
            if (is_rule && under_text()) || (footnote && written.trim_start().starts_with("* ") && before.contains('*'))
            {
                self.places.extend(written.find(['-', '=', '*']).map(|at| line.start + at));
            }
        }
    }
}

struct Signs {
    minus: bool,
    times: bool,
}

impl Signs {
    /// The first of the marks that start a line which is no quote, heading or list item.
    fn in_line(&self, line: &str) -> Option<usize> {
        let has_words = line.contains(is_letter_or_digit);
        let (mut rest, mut in_item) = (line.trim_start(), false);
        loop {
            let mark = item_number(rest).or_else(|| rest.get(..1))?;
            let after = &rest[mark.len()..];
            let (is_apart, next) = (after.starts_with([' ', '\t']), after.trim_start());
            let before_number =
                next.trim_start_matches(['R', '$', '€', '£']).trim_start().starts_with(char::is_numeric);
            let literal = match mark {
                ">" => next.starts_with('=') || (before_number && item_number(next).is_none()),
                "#" if before_number && item_number(next).is_none() => true,
                "+" if is_apart => has_words,
                "-" if is_apart => (in_item && has_words) || (self.minus && before_number),
                "*" if is_apart => (in_item && has_words) || (self.times && before_number),
                // A number alone is an answer, and `12. 5. 2026` is a date.
                _ if mark.len() > 1 => in_item || next.is_empty() || item_number(next).is_some(),
                _ => return None,
            };
            if literal {
                return Some(line.len() - after.len() - 1);
            }
            (rest, in_item) = (next, in_item || mark != ">");
        }
    }
}

/// The longest runs of chosen characters in `text`, which starts at `offset`.
fn pieces(text: &str, offset: usize, chosen: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, c) in text.char_indices().filter(|&(_, c)| chosen(c)) {
        let (start, end) = (offset + index, offset + index + c.len_utf8());
        match runs.last_mut() {
            Some(run) if run.end == start => run.end = end,
            _ => runs.push(start..end),
        }
    }
    runs
}
