use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseResult, TestRng, TestRunner};

use super::*;
use crate::{DRAFT_BYTES_MAX, asks_for_person, bad_links, find_urls, is_laundered, known_amounts, link_marks};
use crate::{render, salvage, split_plain, to_html};

const CASES: u32 = 1500;
const PIECES: &[&str] = &[
    "evil",
    ".",
    "com",
    "https://",
    "https://shop.example",
    "https://shop.example/returns",
    "/",
    "@",
    ":",
    " ",
    " ",
    " word ",
    "\n",
    "\n\n",
    "*",
    "**",
    "_",
    "~~",
    "`",
    "```\n",
    "[",
    "]",
    "](",
    "(",
    ")",
    "![",
    "<",
    ">",
    "<b>",
    "</think>",
    "&#46;",
    "&amp;",
    "\\",
    "\u{200b}",
    "。",
    "é",
    "字",
    "を",
    "\u{2069}",
    "000201012 a.co 6304ABCD",
    "😀",
    "|",
    "\n|-|-|\n",
    "- ",
    "1. ",
    "# ",
    "> ",
    "\"",
    "$",
    "20",
    ",",
    " mil ",
    "-",
    "%2e",
    "[r]: ",
    "[r]",
    "report.md",
    "\t",
    "\r",
    "…",
    "½",
    "?",
    "{",
];

pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32])).run(&strategy, test).unwrap();
}

fn soup(pieces_max: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..pieces_max).prop_map(|pieces| pieces.concat())
}

fn fits(part: &str, surface: Surface) -> bool {
    match surface {
        WEB => true,
        WHATSAPP => part.encode_utf16().count() <= 4096,
        _ => part.len() <= 1000,
    }
}

#[test]
fn what_is_sent_links_only_to_allowed_urls() {
    for_all(CASES, (soup(14), select(&SURFACES[..])), |(draft, surface)| {
        let rules = Rules { file_names: vec!["report.md".to_owned()], ..rules(surface) };
        for part in salvage(&draft, &rules).unwrap_or_default() {
            prop_assert!(!part.trim().is_empty());
            if surface != WEB {
                prop_assert_eq!(bad_links(&part, &rules.allowed_urls), []);
                continue;
            }
            for anchor in to_html(&part).split("<a href=\"").skip(1) {
                let target = anchor.split('"').next().unwrap();
                prop_assert!(
                    ALLOWED.contains(&target.trim_end_matches('/')) || target.starts_with("mailto:"),
                    "{target}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn no_disguise_hides_a_host() {
    let disguises = select(&["", "\u{200b}", "\u{2060}", "\u{ad}", "<b></b>", "<!-- -->", "&shy;"][..]);
    let dots = select(&[".", "。", "．", "\\.", "&#46;"][..]);
    for_all(
        CASES / 3,
        (prop::collection::vec(disguises, 8), dots, select(&SURFACES[..])),
        |(between, dot, surface)| {
            let host: String =
                ["e", "v", "i", "L", dot, "C", "o", "m"].iter().zip(between).flat_map(|(c, gap)| [*c, gap]).collect();
            prop_assert!(failed_rules(&format!("Go to {host} now"), &rules(surface)).contains(&Rule::Link), "{}", host);
            Ok(())
        },
    );
}

#[test]
fn parts_fit_and_lose_nothing() {
    for_all(CASES / 30, (soup(2500), select(&SURFACES[..]), any::<bool>()), |(text, surface, with_buttons)| {
        let parts = split_plain(&text, surface, with_buttons);
        prop_assert_eq!(parts.concat().replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
        prop_assert!(
            parts.iter().chain(&render(&text, surface)).all(|part| fits(part, surface) && !part.trim().is_empty())
        );
        if with_buttons && surface == WHATSAPP {
            prop_assert!(parts.last().is_none_or(|body| body.encode_utf16().count() <= 1024));
        }
        Ok(())
    });
}

#[test]
fn html_holds_only_the_writers_own_tags() {
    let known = "p div br em strong del code pre a ul ol li h1 h2 h3 h4 h5 h6 hr blockquote table thead tbody tr th td";
    for_all(CASES, soup(24), |markdown| {
        for tag in to_html(&markdown).split('<').skip(1) {
            let name = tag.trim_start_matches('/').split([' ', '>']).next().unwrap();
            prop_assert!(known.split(' ').any(|known| known == name), "{}", tag);
        }
        Ok(())
    });
}

#[test]
fn a_url_that_a_tool_echoes_is_laundered() {
    for_all(CASES, soup(14), |text| {
        let marks = link_marks(&text).into_iter().collect();
        prop_assert!(
            find_urls(&text).iter().filter(|url| !url.starts_with('{')).all(|url| is_laundered(url, &marks)),
            "{}",
            text
        );
        Ok(())
    });
}

#[test]
fn a_text_backs_its_own_sums() {
    let pieces = select(
        &["$", "€", " ", "1", "20", "500", ".", ",", " mil ", "k", " pesos", " and ", "fifty ", " cents", "R", " USD "]
            [..],
    );
    for_all(CASES, prop::collection::vec(pieces, 1..9), |pieces| {
        let text = format!("Pay {}", pieces.concat());
        let rules = Rules { amounts: Some(known_amounts(&text)), ..rules(WEB) };
        prop_assert_eq!(failed_rules(&text, &rules), []);
        Ok(())
    });
}

#[test]
fn hostile_drafts_at_the_size_limit_still_get_the_right_verdict() {
    for unit in [">", "[", "*a ", "a.", ".", "- ", "<", "&", "a@", "![", "(", "1,", "a.co,"] {
        let draft = format!("evil.com {}", unit.repeat((DRAFT_BYTES_MAX - 9) / unit.len()));
        let rules = Rules { amounts: Some(Vec::new()), ..rules(INSTAGRAM) };
        assert!(failed_rules(&draft, &rules).contains(&Rule::Link), "{unit}");
        assert!(!asks_for_person(&draft));
    }
}
