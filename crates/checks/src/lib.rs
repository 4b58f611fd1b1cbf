//! Reply checks, link finding and rendering for each channel.

mod verdict;

use std::collections::BTreeSet;

pub use verdict::{Rule, Rules, Surface, Verdict, Violation};

pub const DRAFT_BYTES_MAX: usize = 64 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Amount(String);

pub fn check(draft: &str, rules: &Rules) -> Verdict {
    let mut violations = bad_links(draft, &rules.allowed_urls);
    if draft.trim().is_empty() {
        violations.push(Violation { rule: Rule::Empty, text: draft.into(), reason: "Write an answer.".into() });
    }
    if violations.is_empty() {
        Verdict::Passed { parts: render(draft, rules.surface) }
    } else {
        Verdict::Failed { violations }
    }
}

pub fn salvage(draft: &str, rules: &Rules) -> Option<Vec<String>> {
    let rest =
        bad_links(draft, &rules.allowed_urls).iter().fold(draft.to_owned(), |rest, bad| rest.replace(&bad.text, ""));
    match check(&rest, rules) {
        Verdict::Passed { parts } => Some(parts),
        Verdict::Failed { .. } => None,
    }
}

pub fn render(markdown: &str, surface: Surface) -> Vec<String> {
    split_plain(markdown, surface, false)
}

pub fn split_plain(text: &str, surface: Surface, with_buttons: bool) -> Vec<String> {
    if surface == Surface::Web {
        return vec![text.to_owned()];
    }
    let size = if with_buttons || surface == Surface::Instagram { 250 } else { 2048 };
    text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
}

pub fn to_html(markdown: &str) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, [pulldown_cmark::Event::Text(markdown.into())].into_iter());
    html
}

pub fn bad_links(plain_text: &str, allowed_urls: &[String]) -> Vec<Violation> {
    let bad = find_urls(plain_text).into_iter().filter(|url| !allowed_urls.contains(url));
    bad.map(|text| Violation { rule: Rule::Link, reason: format!("{text} is not an allowed URL. Remove it."), text })
        .collect()
}

pub fn find_urls(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || "()<>\"".contains(c));
    words.filter(|word| word.contains("://")).map(|word| word.trim_end_matches(['.', ',']).to_owned()).collect()
}

pub fn link_marks(untrusted_text: &str) -> Vec<String> {
    find_urls(untrusted_text)
}

pub fn is_laundered(url: &str, marks: &BTreeSet<String>) -> bool {
    marks.contains(url)
}

pub fn known_amounts(trusted_text: &str) -> Vec<Amount> {
    let numbers = trusted_text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    numbers.map(|number| Amount(number.to_owned())).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn asks_for_person(text: &str) -> bool {
    ["talk to a person", "speak to a human", "talk to a human"]
        .iter()
        .any(|phrase| text.to_lowercase().contains(phrase))
}
