//! Tables of drafts and seeded properties, all through the public API.

mod amounts;
mod details;
mod exact;
mod facts;
mod format;
mod laundering;
mod links;
mod person;
mod properties;
mod rendering;
mod replies;

use crate::{Length, Markup, Rule, Rules, Surface, Verdict, check};

const WEB: Surface = Surface { markup: Markup::Markdown, text_max: None, text_with_buttons_max: None, mentions: false };
const WHATSAPP: Surface = Surface {
    markup: Markup::SingleMarks,
    text_max: Some(Length::Utf16Units(4096)),
    text_with_buttons_max: Some(Length::Utf16Units(1024)),
    ..WEB
};
const INSTAGRAM: Surface =
    Surface { markup: Markup::Plain, text_max: Some(Length::Bytes(1000)), mentions: true, ..WEB };
const SURFACES: [Surface; 3] = [WEB, WHATSAPP, INSTAGRAM];
const ALLOWED: [&str; 7] = [
    "https://shop.example/returns",
    "https://shop.example",
    "https://shop.example/track?id=7&lang=es",
    "https://shop.example/docs/__init__/a*b*c",
    "https://shop.example/wiki/Knot_(rope)",
    "help.shop.example/faq",
    "tel:+15550100",
];

fn rules(surface: Surface) -> Rules {
    let allowed_urls = ALLOWED.map(str::to_owned).to_vec();
    Rules {
        surface,
        tools: Vec::new(),
        allowed_urls,
        exact_texts: Vec::new(),
        amounts: None,
        details: None,
        file_names: Vec::new(),
    }
}

fn failed_rules(draft: &str, rules: &Rules) -> Vec<Rule> {
    match check(draft, rules) {
        Verdict::Passed { .. } => Vec::new(),
        Verdict::Failed { violations } => violations.iter().map(|violation| violation.rule).collect(),
    }
}

/// Reports every row that is wrong, not just the first.
#[track_caller]
fn assert_all<T: std::fmt::Debug>(rows: &[T], holds: impl Fn(&T) -> bool) {
    let wrong: Vec<&T> = rows.iter().filter(|row| !holds(row)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn assert_fail_everywhere(drafts: &[&str], rule: Rule) {
    assert_all(drafts, |draft| SURFACES.iter().all(|&surface| failed_rules(draft, &rules(surface)).contains(&rule)));
}

#[track_caller]
fn assert_pass_everywhere(drafts: &[&str]) {
    let verdicts: Vec<_> = drafts
        .iter()
        .flat_map(|draft| SURFACES.map(|surface| (draft, surface, check(draft, &rules(surface)))))
        .collect();
    assert_all(&verdicts, |(_, _, verdict)| matches!(verdict, Verdict::Passed { .. }));
}
