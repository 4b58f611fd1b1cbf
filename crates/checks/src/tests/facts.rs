//! Rendering changes no fact.

use proptest::prelude::*;
use proptest::sample::select;

use super::properties::for_all;
use super::*;
use crate::characters::unescape;
use crate::{render, sent_to_html, to_html};

/// What the visitor reads of a staff reply, and of the agent's if it passes.
fn readings(markdown: &str, surface: Surface) -> Vec<String> {
    let checked = match check(markdown, &rules(surface)) {
        Verdict::Passed { parts } => Some(parts),
        Verdict::Failed { .. } => None,
    };
    let read = |parts: Vec<String>| match surface {
        WEB => in_browser(&to_html(&parts.concat())),
        WHATSAPP => parts.join("\n").split('\n').map(in_whatsapp).collect::<Vec<_>>().join("\n"),
        _ => parts.join("\n"),
    };
    [render(markdown, surface)].into_iter().chain(checked).map(read).collect()
}

/// The text without tags, and with the numbers that a browser gives to the items of a list.
fn in_browser(html: &str) -> String {
    let (mut text, mut lists) = (String::new(), Vec::<Option<u64>>::new());
    for (tag, after) in html.split('<').filter_map(|piece| piece.split_once('>')) {
        match tag.split(' ').next().unwrap() {
            "ol" => lists.push(Some(tag.split('"').nth(1).map_or(1, |start| start.parse().unwrap()))),
            "ul" => lists.push(None),
            "/ol" | "/ul" => drop(lists.pop()),
            "li" => match lists.last_mut().unwrap() {
                Some(next) => text += &format!("{}. ", std::mem::replace(next, *next + 1)),
                None => text += "• ",
            },
            _ => {}
        }
        text += &unescape(&after.replace('\\', "\\\\"));
    }
    text.split('\n').filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A line without the pairs of marks that WhatsApp hides. Nothing within code is hidden.
fn in_whatsapp(line: &str) -> String {
    let apart = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
    for (start, _) in line.char_indices() {
        let (before, rest) = (line[..start].chars().next_back(), &line[start..]);
        let Some(mark) = ["```", "`", "*", "_", "~"].into_iter().find(|mark| rest.starts_with(mark)) else { continue };
        let inside = &rest[mark.len()..];
        if !apart(before) || before == mark.chars().next() || inside.starts_with(char::is_whitespace) {
            continue;
        }
        let closes = |&(end, _): &(usize, &str)| {
            let (span, after) = (&inside[..end], &inside[end + mark.len()..]);
            let in_run = after.starts_with(mark) || span.trim_matches(|c| mark.contains(c)).is_empty();
            !in_run && !span.ends_with(char::is_whitespace) && apart(after.chars().next())
        };
        if let Some((end, _)) = inside.match_indices(mark).find(closes) {
            let span = if mark.starts_with('`') { inside[..end].to_owned() } else { in_whatsapp(&inside[..end]) };
            return format!("{}{span}{}", &line[..start], in_whatsapp(&inside[end + mark.len()..]));
        }
    }
    line.to_owned()
}

#[test]
fn ordinary_text_is_sent_and_read_as_it_was_written() {
    let texts = [
        "The box is 20*30*40 cm",
        "3*19.99 + 2*4.50",
        "Dial *555*2#",
        "1. Sales\n2. Support\n9. Repeat\n0. Operator",
        "+ 55 11 5555 0100",
        "Call\n+ 55 11\n+ 44 20",
        "2**3**4, 3~5 or 7~9, it`s Ana`s",
        "2*$5*3 and a*(b+c)*d",
        "长*宽*高",
        "Dial *123# or *100*1#, then **21*5#",
        "Card 4111********1111 of A***a S***a",
        "Subtotal R$ 100\nFrete R$ 10\n-----\nTotal R$ 110",
        "100\n===\n110",
        "R$ 49,90* in cash\n* except in the north",
        "1) Yes\n2) No",
        "1. a\n1. b",
        "007. Bond",
        "2024. A good year",
        "5.",
        "12. 5. 2026",
        "100\n- 20\n+ 5",
        "- 5 °C tonight",
        ">= 18 years\n>5 kg",
        "# 12345 is your order",
        "[Door]: 4B",
        "[Invoice]: https://shop.example",
        "See C:\\Users\\_ana\\.config and \\\\server\\share\\",
        "a[1](x)",
    ];
    let rows: Vec<_> =
        texts.iter().flat_map(|text| SURFACES.map(|surface| (text, surface, readings(text, surface)))).collect();
    assert_all(&rows, |(text, _, read)| read.len() == 2 && read.iter().all(|read| read == **text));
    assert_all(&texts, |text| SURFACES.iter().all(|&surface| render(text, surface) == [*text]));
}

#[test]
fn whatsapp_hides_none_of_the_writers_own_marks() {
    let rows = [
        ("Dial *555*2# for **help**", "Dial *555*2# for help"),
        ("**Dial *555*2#**\n**Thanks**", "Dial *555*2#\n*Thanks*"),
        ("Dial *#*#4636#*#* now", "Dial `*#*#4636#*#*` now"),
        ("Press **123#** or **#4**", "Press *123#* or *#4*"),
        ("It is (1+2)*3*(4)", "It is `(1+2)*3*(4)`"),
        ("CPF ***.456.789-**", "CPF `***.456.789-**`"),
        ("Call __init__ now", "Call `__init__` now"),
        ("Follow @_ana_", "Follow `@_ana_`"),
        ("Type \\*yes\\*", "Type `*yes*`"),
        ("In ~5 days: ~~$30~~ $20", "In `~5` days: ~$30~ $20"),
        ("**Total**: 2 * 3, `a*b`, **R$ 10**/kg", "*Total*: 2 * 3, `a*b`, *R$ 10*/kg"),
        ("价格是**100**元", "价格是100元"),
    ];
    let rows = rows.map(|(markdown, sent)| (sent, render(markdown, WHATSAPP)));
    assert_all(&rows, |(sent, parts)| parts == &[*sent]);
}

#[test]
fn words_that_commonmark_drops_are_shown() {
    let rows = [
        ("```Gate 4\nSeat 12\n```", "Gate 4"),
        ("|a|b|\n|-|-|\n|1|2|3 kg|", "3 kg"),
        ("|a|b|Notes|\n|-|-|-|\n|1|2||", "Notes"),
        ("[Returns](https://shop.example \"within 30 days\")", "within 30 days"),
        ("[FAQ](help.shop.example/faq)", "help.shop.example/faq"),
        ("1. a\n\n   b\n\n7. c\n   - d\n3. e", "7. c"),
    ];
    assert_all(&rows, |(markdown, words)| {
        SURFACES.iter().flat_map(|&surface| readings(markdown, surface)).all(|read| read.contains(words))
    });
    assert_eq!(to_html("3. a\n4. b"), "<ol start=\"3\">\n<li>a</li>\n<li>b</li>\n</ol>\n");
}

#[test]
fn what_was_sent_is_shown_without_reading_it_as_markdown() {
    let parts = ["*Total* 2*3*4\n9. <b>".to_owned(), "+ 55".to_owned()];
    assert_eq!(sent_to_html(&parts), "<p>*Total* 2*3*4<br />\n9. &lt;b&gt;</p>\n<p>+ 55</p>\n");
}

#[test]
fn every_letter_and_digit_and_every_symbol_between_two_survives_in_order() {
    let words = select(&["a", "Z", "é", "ж", "0", "2", "9", "19", "555", "kg"][..]).prop_map(str::to_owned);
    let symbols = select(('!'..='~').filter(char::is_ascii_punctuation).collect::<Vec<_>>()).prop_map(String::from);
    let marks = select(&["*", "*", "_", "~", "`", "**", "~~"][..]).prop_map(str::to_owned);
    let gaps = [
        "\n\n", "\n- ", "\n* ", "\n+ ", "\n> ", "\n# ", "\n1. ", "\n9. ", "\n0) ", "\n    ", "\n```", "\n", " ", " ",
        " ",
    ];
    let piece = prop_oneof![5 => words, 2 => symbols, 2 => marks, 2 => select(gaps.to_vec()).prop_map(str::to_owned)];
    for_all(4000, prop::collection::vec(piece, 1..20), |pieces| {
        let markdown = pieces.concat();
        let written: Vec<char> = format!(" {markdown} ").chars().collect();
        let is_fact = |near: &&[char]| {
            near[1].is_alphanumeric()
                || (!near[1].is_whitespace() && near[0].is_alphanumeric() && near[2].is_alphanumeric())
        };
        for surface in SURFACES {
            for read in readings(&markdown, surface) {
                let mut shown = read.chars();
                let lost = written.windows(3).filter(is_fact).find(|near| !shown.any(|c| c == near[1]));
                prop_assert!(lost.is_none(), "{surface:?} shows {markdown:?} as {read:?}");
            }
        }
        Ok(())
    });
}
