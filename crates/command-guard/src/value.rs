//! Text as far as it can be known. A few control characters, which no command may contain, mark the rest.

/// Any text at all, slashes and `..` included.
pub(crate) const UNKNOWN: char = '\0';
/// An unquoted `*`.
pub(crate) const STAR: char = '\u{1}';
/// An unquoted `?`, or a class such as `[!.]` that takes almost any character.
pub(crate) const ANY: char = '\u{2}';
/// A class such as `[a-m]`.
pub(crate) const CLASS: char = '\u{3}';
/// A `*` whose matches a loop takes one by one.
pub(crate) const EACH: char = '\u{4}';
/// Part of one name, such as a number or a date.
pub(crate) const SOME: char = '\u{5}';

const SHOWN_CHARS_MAX: usize = 120;

pub(crate) fn is_mark(c: char) -> bool {
    c <= SOME
}

pub(crate) fn is_exact(text: &str) -> bool {
    !text.contains(is_mark)
}

pub(crate) fn unknown() -> String {
    UNKNOWN.into()
}

/// For a reason: short, and on one line.
pub(crate) fn shown(text: &str) -> String {
    let chars = text.chars().enumerate().take(SHOWN_CHARS_MAX + 1).map(|(at, c)| match c {
        _ if at == SHOWN_CHARS_MAX => '…',
        UNKNOWN | SOME => '…',
        STAR | EACH => '*',
        ANY | CLASS => '?',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
        c if c.is_control() => ' ',
        c => c,
    });
    chars.collect()
}

/// The last part of a path.
pub(crate) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(path)
}

/// Whether `pattern` could stand for `name`.
pub(crate) fn could_be(pattern: &str, name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for c in pattern.chars() {
        if matches!(c, STAR | EACH | SOME | UNKNOWN) {
            let first = reached.iter().position(|reached| *reached).unwrap_or(reached.len());
            reached[first..].fill(true);
            continue;
        }
        for at in (0..name.len()).rev() {
            reached[at + 1] = reached[at] && (c == name[at] || matches!(c, ANY | CLASS));
        }
        reached[0] = false;
    }
    reached[name.len()]
}

/// Turns the wildcards of unquoted text into marks.
pub(crate) fn wildcards(text: &str) -> String {
    let mut marked = String::new();
    let mut class = None;
    for c in text.chars() {
        match (c, class) {
            (']', Some(start)) if marked.len() > start + 1 => {
                let wide = marked[start + 1..].starts_with(['!', '^']);
                marked.truncate(start);
                marked.push(if wide { ANY } else { CLASS });
                class = None;
                continue;
            }
            ('[', None) => class = Some(marked.len()),
            ('/', _) => class = None,
            _ => {}
        }
        marked.push(match c {
            '*' => STAR,
            '?' => ANY,
            c => c,
        });
    }
    marked
}

/// Decodes the backslash escapes of `$'…'`, `printf` and `echo -e`.
pub(crate) fn unescaped(text: &str) -> String {
    let (mut decoded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let (radix, skipped, digits_max) = match after.chars().next() {
            Some('x') => (16, 1, 2),
            Some('u') => (16, 1, 4),
            Some('U') => (16, 1, 8),
            Some('0'..='7') => (8, 0, 3),
            letter => {
                decoded.push(match letter {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some(c @ ('\\' | '\'' | '"')) => c,
                    _ => UNKNOWN,
                });
                rest = &after[letter.map_or(0, char::len_utf8)..];
                continue;
            }
        };
        let after = &after[skipped..];
        let digits = after.chars().take(digits_max).take_while(|c| c.is_digit(radix)).count();
        let code =
            u32::from_str_radix(&after[..digits], radix).ok().map(|code| if radix == 8 { code % 256 } else { code });
        decoded.push(code.and_then(char::from_u32).filter(|c| !is_mark(*c)).unwrap_or(UNKNOWN));
        rest = &after[digits..];
    }
    decoded + rest
}
