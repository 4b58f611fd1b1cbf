use super::*;
use crate::{render, split_plain, to_html};

#[test]
fn each_messenger_gets_its_own_markup() {
    let rows = [
        ("# Hi\n**Bold**, *soft*, `x_y`", "*Hi*\n\n*Bold*, _soft_, `x_y`", "Hi\n\nBold, soft, x_y"),
        ("~~$30~~ $20", "~$30~ $20", "~$30~ $20"),
        ("**a\nb**\nun**believ**able", "*a*\n*b*\nun**believ**able", "a\nb\nun**believ**able"),
        ("A:\n\n3. x\n   - y\n\n4. z\n\nB", "A:\n\n3. x\n  - y\n4. z\n\nB", "A:\n\n3. x\n  - y\n4. z\n\nB"),
        ("> a\n> b\n\nc", "> a\n> b\n\nc", "> a\n> b\n\nc"),
        ("```sh\na *b*\n```", "```\na *b*\n```", "a *b*"),
        ("[Go](https://a.example).", "Go (https://a.example).", "Go (https://a.example)."),
        ("**https://a.example/_x_/y**", "https://a.example/_x_/y", "https://a.example/_x_/y"),
        ("|a|b|\n|-|-|\n|**1**|2|", "a: b\n*1*: 2", "a: b\n1: 2"),
        ("|a|b|c|\n|-|-|-|\n|1|2|3|\n|4||6|", "a: 1\nb: 2\nc: 3\n\na: 4\nc: 6", "a: 1\nb: 2\nc: 3\n\na: 4\nc: 6"),
    ];
    for (markdown, whatsapp, instagram) in rows {
        assert_eq!(render(markdown, WEB), [markdown]);
        assert_eq!(render(markdown, WHATSAPP), [whatsapp]);
        assert_eq!(render(markdown, INSTAGRAM), [instagram]);
    }
}

#[test]
fn splitting_prefers_paragraphs_then_sentences_then_words() {
    let (front, back) = ("word ".repeat(100), "more ".repeat(120));
    for stop in ["end.\n\n", "end. "] {
        let parts = render(&format!("{front}{stop}{back}"), INSTAGRAM);
        assert_eq!(parts, [format!("{front}end."), back.trim().to_owned()]);
    }
    assert_eq!(render(&"words ".repeat(200), INSTAGRAM)[0], "words ".repeat(166).trim());
}

#[test]
fn splitting_keeps_graphemes_and_urls_whole() {
    let family = "👨‍👩‍👧";
    assert_eq!(split_plain(&family.repeat(60), INSTAGRAM, false), [family.repeat(55), family.repeat(5)]);
    assert_eq!(split_plain(&"😀".repeat(2049), WHATSAPP, false), ["😀".repeat(2048), "😀".to_owned()]);
    let parts = split_plain(&format!("{}https://a.example/long", "字".repeat(330)), INSTAGRAM, false);
    assert_eq!(parts[1], "https://a.example/long");
}

#[test]
fn a_split_code_block_is_fenced_in_every_part() {
    let parts = render(&format!("```\n{}```", "let x = 1;\n".repeat(500)), WHATSAPP);
    assert_eq!(parts.len(), 2);
    assert_all(&parts, |part| part.starts_with("```\nlet") && part.ends_with(";\n```"));
}

#[test]
fn html_is_safe() {
    let anchor = |target: &str, text: &str| {
        format!("<a href=\"{target}\" rel=\"noopener noreferrer\" target=\"_blank\">{text}</a>")
    };
    let rows = [
        ("**a**\nb", "<strong>a</strong><br />\nb".to_owned()),
        ("<script>go()</script>", "&lt;script&gt;go()&lt;/script&gt;".to_owned()),
        ("![tent](https://a.example/t.png)", "tent (https://a.example/t.png)".to_owned()),
        ("[x](javascript:go) [y](/z) javascript:go", "x y (/z) javascript:go".to_owned()),
        ("`https://a.example` tidy.sh", "<code>https://a.example</code> tidy.sh".to_owned()),
        (
            "https://a.example/?a=1&b=2.",
            anchor("https://a.example/?a=1&amp;b=2", "https://a.example/?a=1&amp;b=2") + ".",
        ),
        ("a.example/x", anchor("https://a.example/x", "a.example/x")),
        (
            "[x](<https://a.example/\"onclick=\"go> 'title')",
            anchor("https://a.example/%22onclick=%22go", "x") + " (title)",
        ),
        ("<a@b.example>", anchor("mailto:a@b.example", "a@b.example")),
    ];
    for (markdown, html) in rows {
        assert_eq!(to_html(markdown), format!("<p>{html}</p>\n"));
    }
}

#[test]
fn every_markup_keeps_to_any_length() {
    let draft = format!("{}\n\n```\n{}```", "Some **words** 😀. ".repeat(20), "let x = 1;\n".repeat(20));
    for markup in [Markup::Markdown, Markup::SingleMarks, Markup::Plain] {
        for (bytes, bytes_max) in [(0, 16), (160, 160)] {
            let surface = Surface { markup, text_max: Some(Length::Bytes(bytes)), ..WEB };
            let Verdict::Passed { parts } = check(&draft, &rules(surface)) else { panic!("{surface:?} refused it") };
            assert!(parts.iter().all(|part| part.len() <= bytes_max), "{parts:?}");
            assert_eq!(parts.concat().matches('😀').count(), 20);
        }
    }
}
