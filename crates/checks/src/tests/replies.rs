use super::*;
use crate::{DRAFT_BYTES_MAX, salvage, to_html};

fn passed(text: &str) -> Verdict {
    Verdict::Passed { parts: vec![text.to_owned()] }
}

#[test]
fn a_reply_that_shows_nothing_is_empty() {
    assert_fail_everywhere(
        &[
            "",
            " \n\t",
            "\u{200b}\u{2800}\u{3164}\u{fe0f}",
            "&nbsp;",
            "---",
            "**",
            "# ",
            "> ",
            "- \n- ",
            "```\n```",
            "<br>",
            "<!-- note -->",
            "<p>&nbsp;</p>",
            "<think>Hmm</think>",
            "<THINK>never closed",
            "Hmm</think>",
            "| |\n|-|\n| |",
        ],
        Rule::Empty,
    );
}

#[test]
fn media_fails_even_at_an_allowed_url() {
    assert_fail_everywhere(
        &[
            "![x](https://shop.example)",
            "![x][r]\n\n[r]: https://shop.example",
            "[![x](https://shop.example)](https://shop.example)",
            "![x](my photo.png)",
            "<IMG SRC='https://shop.example'>",
            "Hi <img/src=x>",
            "<video\nsrc=x>",
            "Hi <svg></svg>",
            "<p style=\"background:url(x)\">Hi</p>",
            "<object data=x>",
            "[x](data:text/html,hi)",
            "data:image/png;base64,AAAA",
            "file:///tmp/a.txt",
            "[report](sandbox:/out/a.pdf)",
        ],
        Rule::Media,
    );
}

#[test]
fn reasoning_is_removed_and_not_judged() {
    let rules = rules(WEB);
    assert_eq!(check("<think>evil.com?</think>\n**Yes.**", &rules), passed("**Yes.**"));
    assert_eq!(check("They want a refund.</think>Yes.", &rules), passed("Yes."));
    assert_eq!(check("The `<think>` tag.", &rules), passed("The `<think>` tag."));
}

#[test]
fn an_overlong_draft_is_refused_unread() {
    let draft = "a".repeat(DRAFT_BYTES_MAX + 1);
    let Verdict::Failed { violations } = check(&draft, &rules(WEB)) else { panic!("it passed") };
    assert!(violations[0].reason.contains("shorter"));
    assert_eq!(salvage(&draft, &rules(WEB)), None);
}

#[test]
fn a_visitors_file_is_shown_as_code_and_cannot_be_tapped() {
    let with_file = |surface| Rules { file_names: vec!["report.md".to_owned()], ..rules(surface) };
    assert_eq!(check("I read report.md.", &with_file(WEB)), passed("I read `report.md`."));
    assert_eq!(check("I read report.md.", &with_file(WHATSAPP)), passed("I read `report.\u{200a}md`."));
    assert_eq!(check("I read `report.md`.", &with_file(INSTAGRAM)), passed("I read report.\u{200a}md."));
    assert!(!to_html("I read `report.md`.").contains("<a"));
    assert_all(&["report.md/x", "https://report.md", "other.md", "[x](report.md)"], |draft| {
        failed_rules(draft, &with_file(WEB)) == [Rule::Link]
    });
}

#[test]
fn a_link_made_by_splitting_fails() {
    let draft = format!("{}.community{}", "a".repeat(996), "x".repeat(9));
    assert_eq!(failed_rules(&draft, &rules(WHATSAPP)), []);
    assert_eq!(failed_rules(&draft, &rules(INSTAGRAM)), [Rule::Link]);
}

#[test]
fn salvage_keeps_what_is_useful() {
    let rows = [
        ("Yes.", Some("Yes.")),
        (
            "Returns are free (https://evil.com). See https://shop.example/returns",
            Some("Returns are free. See https://shop.example/returns"),
        ),
        ("Read [our **full** policy](https://evil.com) first.", Some("Read our **full** policy first.")),
        ("Read [our policy][p] first.\n\n[p]: https://evil.com", Some("Read our policy first.")),
        ("Read it all first <https://evil.com>", Some("Read it all first")),
        ("It is blue ![tent](https://shop.example) <img src=x>.", Some("It is blue.")),
        ("Pay at ev**il**&#46;com before noon.", Some("Pay at before noon.")),
        ("[Click here](https://evil.com)", None),
        ("Here is your link: https://evil.com", None),
        ("![x](https://evil.com)", None),
        ("", None),
    ];
    for (draft, kept) in rows {
        assert_eq!(salvage(draft, &rules(WEB)), kept.map(|text| vec![text.to_owned()]), "{draft}");
    }
    let with_amounts = Rules { amounts: Some(Vec::new()), ..rules(WEB) };
    assert_eq!(salvage("We will refund you $20 at evil.com today.", &with_amounts), None);
}
