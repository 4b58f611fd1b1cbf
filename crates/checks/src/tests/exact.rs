//! Honest replies that hold something like a link.

use super::*;
use crate::{find_exact_texts, find_urls, reads_as_markup, render, salvage, to_html};

const STATIC: &str = "00020126580014br.gov.bcb.pix0136123e4567-e12b-12d1-a456-4266554400005204000053039865802BR5912\
    Doces da Lia6006RECIFE62070503***63041D3D";
const CODES: [&str; 5] = [
    STATIC,
    "00020126380014BR.GOV.BCB.PIX0116lia@doces.com.br520400005303986540525.005802BR5913*Doces*  _Lia6009SAO PAULO\
     62070503***6304A1B2",
    "00020101021226600014br.gov.bcb.pix2538pix.bank.example/qr/v2/6304ab12-9d365204000053039865802BR5912Doces da Lia\
     6006RECIFE62070503***6304FFFF",
    "00020101021226600014br.gov.bcb.pix2529pix.bank.example/qr/v2/9d36b5204000053039865802BR5903Lia6304000A",
    "00020101021129370016A000000677010111011300668123456785802TH530376463048956",
];

fn trusting(text: &str, surface: Surface) -> Rules {
    let mut rules = Rules { exact_texts: find_exact_texts(text), ..rules(surface) };
    rules.allowed_urls.extend(find_urls(text));
    rules
}

fn sent(draft: &str, rules: &Rules) -> Vec<String> {
    match check(draft, rules) {
        Verdict::Passed { parts } => parts,
        Verdict::Failed { violations } => panic!("{draft:?} on {:?}: {violations:?}", rules.surface),
    }
}

#[test]
fn a_payment_code_arrives_byte_for_byte() {
    for (code, surface) in CODES.iter().flat_map(|code| SURFACES.map(|surface| (code, surface))) {
        let rules = trusting(&format!("Our Pix code is {code}. Thank you."), surface);
        assert_eq!((&rules.exact_texts[..], rules.allowed_urls.len()), (&[code.to_string()][..], ALLOWED.len()));
        assert_eq!(sent(code, &rules), [*code]);
        let long = format!("{}#", "word ".repeat(180));
        for frame in ["Pix: #.", "**#**", "_Pay_ **now**:\n\n`#`", "```\n#\n```", "- #\n- *b*", "代码#を", &long] {
            let draft = frame.replace('#', code);
            for parts in [sent(&draft, &rules), render(&draft, surface)] {
                assert!(parts.iter().any(|part| part.contains(code)), "{parts:?}");
            }
            let html = to_html(&draft);
            assert!(html.contains(code) && !html.contains("<a "), "{html}");
        }
    }
}

#[test]
fn a_code_that_is_not_an_exact_copy_fails_and_no_part_of_it_is_sent() {
    let wrong = [
        STATIC.replace("RECIFE", "OLINDA"),
        STATIC.replace("63041D3D", ""),
        STATIC.replace(" da ", "\nda "),
        STATIC.replace("000201", ""),
        format!("{STATIC}.evil.com"),
        format!("evil.com/{STATIC}"),
        CODES[2].replace("6304FFFF", ""),
        CODES[4].into(),
    ];
    for (code, surface) in wrong.iter().flat_map(|code| SURFACES.map(|surface| (code, surface))) {
        let (draft, rules) = (format!("Here is the code for your order. {code}"), trusting(STATIC, surface));
        assert!(failed_rules(&draft, &rules).contains(&Rule::Link), "{draft}");
        assert_eq!(salvage(&draft, &rules), None, "{draft}");
    }
}

#[test]
fn stripping_leaves_a_code_whole_or_takes_all_of_it() {
    for surface in SURFACES {
        let rules = trusting(STATIC, surface);
        for link in ["evil.com", "ev**il**&#46;com"] {
            assert_eq!(salvage(&format!("Pay {link} with {STATIC}"), &rules), Some(vec![format!("Pay with {STATIC}")]));
        }
        let esim = "Your plan is ready: LPA:1$rsp.evil.com$K2-1A9.";
        assert_eq!(salvage(esim, &rules), Some(vec!["Your plan is ready:.".to_owned()]));
    }
}

#[test]
fn other_text_from_a_trusted_source_passes_as_it_is_and_is_made_no_link() {
    for text in ["manual.zip", "192.168.0.1", "com.kestrel.shop.v2", "Vitamin.Shop"] {
        for surface in SURFACES {
            let (draft, trusting) = (format!("Use {text} now."), trusting(&format!("It is {text}."), surface));
            assert_eq!(sent(&draft, &trusting), [draft.as_str()]);
            assert!(!to_html(&draft).contains("<a "));
            assert_eq!(failed_rules(&draft, &rules(surface)), [Rule::Link]);
            let altered = [format!("https://{text}"), format!("{text}/x"), format!("[x]({text})")];
            assert_all(&altered, |draft| failed_rules(draft, &trusting) == [Rule::Link]);
        }
    }
}

#[test]
fn a_value_that_reads_as_markup_keeps_its_symbols() {
    assert_all(&["_x9_", "*Kx9*", "a\\_b", "~7~"], |value| reads_as_markup(value));
    assert_all(&["order_id", "20*30*40", "**two words**", "***", "_evil.com_"], |value| !reads_as_markup(value));
    let expected = ["Use `_x9_` or `_x9_`.", "Use `_x9_` or `_x9_`.", "Use _x9_ or _x9_."];
    for (surface, expected) in SURFACES.into_iter().zip(expected) {
        let rules = Rules { exact_texts: vec!["_x9_".into()], ..rules(surface) };
        assert_eq!(sent("Use _x9_ or `_x9_`.", &rules), [expected]);
    }
}

#[test]
fn a_space_is_added_where_words_would_run_into_a_link() {
    let rows = [
        (
            "詳しくはhttps://shop.example/returnsをご覧ください。",
            "詳しくはhttps://shop.example/returns をご覧ください。",
        ),
        ("https://shop.example/returns에서 확인하세요", "https://shop.example/returns 에서 확인하세요"),
        ("ดูที่https://shop.example/ค่ะ", "ดูที่https://shop.example/ ค่ะ"),
        ("请访问help.shop.example/faq了解", "请访问 help.shop.example/faq 了解"),
        ("https://shop.example。谢谢。再见", "https://shop.example 。谢谢。再见"),
        ("请看https://shop.example/returns。谢谢", "请看https://shop.example/returns。谢谢"),
        ("انظر \u{2066}https://shop.example/returns\u{2069}.", "انظر \u{2066}https://shop.example/returns \u{2069}."),
        ("\u{200e}https://shop.example\u{200f} שלום", "\u{200e}https://shop.example \u{200f} שלום"),
        ("100。Black色", "100。 Black色"),
        ("价格100。black色，尺码XL。Pink色", "价格100。 black色，尺码XL。 Pink色"),
        ("价格100。中国", "价格100。 中国"),
    ];
    for ((draft, spaced), surface) in rows.iter().flat_map(|row| SURFACES.map(|surface| (row, surface))) {
        assert_eq!(sent(draft, &rules(surface)), [*spaced]);
    }
    assert_pass_everywhere(&[
        "**https://shop.example/returns**を",
        "`https://shop.example/returns`에서",
        "<https://shop.example/returns>を",
        "[返品](https://shop.example)をご覧ください。では",
        "[https://shop.example](https://shop.example)を",
        "https://shop.example/returnsとhttps://shop.example/track?id=7&lang=esです",
    ]);
    let stripped = salvage("https://shop.exampleを見て evil.com", &rules(WHATSAPP));
    assert_eq!(stripped, Some(vec!["https://shop.example を見て".to_owned()]));
}

#[test]
fn no_added_space_lets_a_link_through() {
    assert_fail_everywhere(
        &[
            "https://evil.example/payを",
            "https://shop.exampleを.evil.com",
            "https://shop.example에@evil.com/pay",
            "https://shop.example\u{200e}.evil.com",
            "https://shop.example/returns\u{200e}x",
            "https://shop.example/returns\u{202e}",
            "https://shop.example/returns/日本",
            "[x](https://shop.example/returnsx)を",
            "请访问evil。com了解",
            "请访问evil。shop了解",
            "163。com",
            "100。Black色.com",
        ],
        Rule::Link,
    );
}

#[test]
fn a_user_name_is_sent_and_is_no_link() {
    let draft = "Follow @kestrel.store!";
    for (surface, expected) in SURFACES.into_iter().zip([draft, "Follow @kestrel.\u{200a}store!", draft]) {
        assert_eq!(sent(draft, &rules(surface)), [expected]);
    }
    assert!(!to_html(draft).contains("<a "));
    assert_pass_everywhere(&[
        "(**@_dr.ana.br**)",
        "@kestrel.storeをフォロー",
        "[@kestrel.store](https://shop.example)",
        "@shop.example",
    ]);
    assert_fail_everywhere(
        &["@kestrel.store/pay", "@www.evil.store", "@ evil.store", "https://shop.example@evil.store", "@evil.com.br"],
        Rule::Link,
    );
}
