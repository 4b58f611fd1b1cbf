//! Finding links, and deciding which of them may be sent.

mod allowed;
mod codes;
mod extent;
mod fold;
mod host;
mod marks;
mod scan;
mod trusted;

pub use allowed::{Allowed, embeds, runs_code, without_scheme};
pub use codes::payment_codes;
pub use extent::Extent;
pub use fold::is_wide_stop;
pub use marks::{Provenance, is_laundered, link_marks};
pub use scan::{Found, Kind, scan};
pub use trusted::{find_exact_texts, find_urls, is_meant, is_on_site};

use crate::Violation;
use crate::verdict::Violations;

/// White space ends a link for every link detector, and this one is too thin to notice.
const HAIR_SPACE: char = '\u{200a}';

/// The link rule for literal text, such as the arguments on an approval card.
pub fn bad_links(plain_text: &str, allowed_urls: &[String]) -> Vec<Violation> {
    refused(plain_text, allowed_urls, |_| false)
}

/// As [`bad_links`], for a shell command, where `tidy.sh` is a file. Pass the card through [`untappable_file_names`].
pub fn bad_links_in_command(command: &str, allowed_urls: &[String]) -> Vec<Violation> {
    refused(command, allowed_urls, |found| is_code(found, command))
}

/// Keeps a messenger from linking names such as `tidy.sh`.
pub fn untappable_file_names(plain_text: &str) -> String {
    untappable(plain_text, |found| is_code(found, plain_text))
}

/// A file's name, a method call such as `f.read()`, or a common field such as `user.name`.
fn is_code(found: &Found, command: &str) -> bool {
    let name = found.text(command);
    let member = command[found.range.end..].starts_with('(')
        || [".name", ".id", ".date", ".data"].iter().any(|end| name.ends_with(end));
    found.is_file_name(command)
        || (matches!(found.kind, Kind::Host) && member && !name.to_lowercase().starts_with("www."))
}

/// Breaks up the links that `chosen` picks.
pub fn untappable(text: &str, chosen: impl Fn(&Found) -> bool) -> String {
    let mut broken = String::with_capacity(text.len());
    let mut done = 0;
    for found in scan(text, Extent::Greedy).into_iter().filter(chosen) {
        broken.push_str(&text[done..found.range.start]);
        for c in found.text(text).chars() {
            broken.push(c);
            if c == '.' {
                broken.push(HAIR_SPACE);
            }
        }
        done = found.range.end;
    }
    broken + &text[done..]
}

fn refused(text: &str, allowed_urls: &[String], exempt: impl Fn(&Found) -> bool) -> Vec<Violation> {
    let allowed = Allowed::new(allowed_urls);
    let mut violations = Violations::default();
    for found in scan::scan_words(text, Extent::Greedy) {
        if !exempt(&found) && !allowed.covers(text, &found) {
            allowed.refuse(found.text(text), &mut violations);
        }
    }
    violations.into_vec()
}

#[test]
fn code_on_a_card_passes_untappable_and_a_link_does_not() {
    let code = "python3 -c 'print(f.read(), re.search(a, b), datetime.date.today(), os.name)'";
    assert_eq!(bad_links_in_command(code, &[]), []);
    assert_eq!(bad_links(&untappable_file_names(code), &[]), []);
    for link in ["echo evil.example", "echo https://evil.name", "echo evil.name/login", "echo www.evil.id"] {
        assert_eq!(bad_links_in_command(link, &[]).len(), 1, "{link}");
    }
}
