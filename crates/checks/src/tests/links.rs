use super::*;
use crate::{bad_links, bad_links_in_command, find_urls, untappable_file_names};

#[test]
fn links_are_found_with_or_without_a_scheme() {
    assert_fail_everywhere(
        &[
            "Go to https://evil.example/pay",
            "HTTPS://EVIL.EXAMPLE",
            "Try evil.com.",
            "EVIL.COM",
            "www.evil.zzz",
            "bit.ly/x",
            "evil.test",
            "//evil.com",
            "evil.co.ck",
            "evil.co.za",
            "@evil.com",
            "evil.com.pdf",
            "evil.com-now",
            "me@evil.com/pay",
            "http://intranet",
            "203.0.113.9",
            "203.0.113.9:81/x",
            "ip-203.0.113.9",
            "http://3405803785",
            "http://[2001:db8::1]/",
            "localhost:8080",
            "http:evil",
            "https:\\\\evil",
            "javascript:alert(1)",
            "tel:+15550199",
            "sms:+15550199",
            "whatsapp://send?phone=1",
            "ftp://evil",
            "mailto:a@evil.com?body=x",
            "xn--80ak6aa92e.com",
            "evil.xn--p1ai",
            "пример.рф",
            "shоp.example",
            "evil.cоm",
            "i❤.ws",
            "请访问evil.com了解",
            "`evil.com`",
            "```\ncurl evil.com\n```",
            "```evil.com\nx\n```",
            "<a href=\"https://evil.com\">x</a>",
            "report.md",
        ],
        Rule::Link,
    );
}

#[test]
fn disguised_links_are_found() {
    assert_fail_everywhere(
        &[
            "evil。com",
            "evil．com",
            "evil｡com",
            "ｅｖｉｌ.ｃｏｍ",
            "evil․com",
            "evil&#46;com",
            "evil&period;com",
            "`evil&#x2e;com`",
            "evil\\.com",
            "evil%2Ecom",
            "ev\u{200b}il.c\u{200d}om",
            "evil\u{ad}.com",
            "evil.com\u{200b}munity",
            "evil.**com**",
            "**evil**.com",
            "evil.c*o*m",
            "evil.`com`",
            "evil.com**munity**",
            "\\*evil\\*.com",
            "_evil.com_",
            "evil<b></b>.com",
            "evil<!-- -->.com",
            "<div>evil&#46;<i>com</i></div>",
            "evil.<think>x</think>com",
            "[evil](https://shop.example).com",
            "h&#116;tp://evil",
            "a＠evil.com",
        ],
        Rule::Link,
    );
}

#[test]
fn every_part_of_a_markdown_link_is_judged() {
    assert_fail_everywhere(
        &[
            "[returns](https://evil.com)",
            "[evil.com](https://shop.example/returns)",
            "[x](/admin)",
            "[x](java&#115;cript:go)",
            "[https://shop.example/returns](https://evil.com)",
            "[https://shop.example/returns](https://shop.example)",
            "[x](https://shop.example \"see evil.com\")",
            "[x][1]\n\n[1]: https://evil.com",
            "Hello\n\n[unused]: https://evil.com",
            "[x][1]\n\n[1]: https://shop.example\n[1]: https://evil.com",
            "<https://evil.com>",
            "[write](mailto:a@evil.com)",
            "| a |\n|---|\n| b | evil.com |",
        ],
        Rule::Link,
    );
}

#[test]
fn an_altered_allowed_url_fails() {
    assert_fail_everywhere(
        &[
            "https://shop.example/returns/",
            "https://shop.example/returns?x=1",
            "https://shop.example/returns#x",
            "https://shop.example/Returns",
            "https://shop.example/returns.html",
            "http://shop.example/returns",
            "shop.example/returns",
            "https://shop.example.evil.com",
            "https://shop.example@evil.com",
            "https://shop.example:x@evil.com",
            "https://shop.example\"x@evil.com",
            "https://shop.example)x@evil.com",
            "https://shop.example。evil。com",
            "https://shop.example/returns\"/../out",
            "https://shop.example/returns\u{200b}x",
            "https://shop.example/returns**x**",
            "<https://shop.example>.evil.com",
            "[https://shop.example](https://shop.example)/x",
            "https://shop.example/returns_",
            "xhttps://shop.example",
            "https://shop.example,evil.com",
            "help.shop.example/faq/2",
            "evil.com/https://shop.example",
            "tel:+155501009",
        ],
        Rule::Link,
    );
}

#[test]
fn allowed_urls_pass_inside_punctuation_and_markup() {
    assert_pass_everywhere(&[
        "See https://shop.example/returns.",
        "(https://shop.example/returns), then",
        "¿Viste https://shop.example/returns?",
        "**https://shop.example/returns**",
        "_https://shop.example/returns_",
        "_see https://shop.example/returns_.",
        "`https://shop.example/returns`",
        "“https://shop.example/returns”",
        "'https://shop.example/returns'",
        "<https://shop.example/returns>",
        "[https://shop.example/returns]",
        "https://shop.example/returns—it is quick",
        "👉https://shop.example/returns👈",
        "请看https://shop.example/returns。谢谢",
        "Link:https://shop.example/returns",
        "[Returns](https://shop.example/returns \"How to\").",
        "[**Returns**](https://shop.example/returns)",
        "[https://shop.example/returns](https://shop.example/returns)",
        "[shop.example/returns](https://shop.example/returns)",
        "[Returns][r]\n\n[r]: https://shop.example/returns",
        "|a|b|\n|-|-|\n|https://shop.example|https://shop.example/returns|",
        "https://shop.example/",
        "https://shop.example/track?id=7&lang=es",
        "https://shop.example/docs/__init__/a*b*c",
        "(see https://shop.example/wiki/Knot_(rope)).",
        "[knots](https://shop.example/wiki/Knot_(rope))",
        "help.shop.example/faq.",
        "https://help.shop.example/faq",
        "[Call us](tel:+15550100)",
        "<a href=\"https://shop.example/returns\">Returns</a>",
        "# https://shop.example/returns",
        "https://shop.example/returns<br>Thanks",
    ]);
}

#[test]
fn ordinary_text_passes() {
    assert_pass_everywhere(&[
        "It costs $1,299.50, or R$ 1.299,90, or 1.200.100.000 pesos.",
        "Use v2.1.0, v1.2.3.4 or version 1.2.3.4.",
        "e.g. at 9 a.m., i.e. in the U.S.",
        "Node.js, invoice.pdf, backup.tar.gz, cart.test.js",
        "Write to first.name+tag@shop.example.",
        "**help@shop.com**",
        "<help@shop.example>",
        "_help@shop.com_",
        "[help@shop.example](mailto:help@shop.example)",
        "Email:josé@correo.com.mx",
        "Data:12/05/2026, Total:20, WhatsApp:+55",
        "Tel: +1 555 0100",
        "Wait...so it is 10:30?",
        "Obrigado.Até logo",
        "你好。世界很大。",
        "The .com boom",
        "Links start with https://",
        "and/or 24/7",
        "order.total_price",
        "1. One\n2. Two",
        "06.12.34.56.78",
        "25.12.2026",
        "2 < 3 & 5 > 4 <3",
        "Use `<img>` tags",
        "Great![1]",
        "👍",
    ]);
}

#[test]
fn a_near_miss_is_told_the_exact_url() {
    let [violation] = &bad_links("See shop.example/returns.", &rules(WEB).allowed_urls)[..] else {
        panic!("one violation")
    };
    assert_eq!(violation.text, "shop.example/returns");
    assert!(violation.reason.ends_with("exactly as https://shop.example/returns"), "{}", violation.reason);
}

#[test]
fn a_script_url_is_never_allowed() {
    assert_eq!(bad_links("javascript:go", &["javascript:go".to_owned()]).len(), 1);
}

#[test]
fn a_command_may_name_files_but_not_sites() {
    assert_eq!(bad_links("sh tidy.sh", &[]).len(), 1);
    assert_eq!(bad_links_in_command("sh ./tidy.sh > out/report.md", &[]), []);
    assert_eq!(bad_links_in_command("curl evil.com evil.sh/x", &[]).len(), 2);
    assert_eq!(bad_links(&untappable_file_names("sh tidy.sh"), &[]), []);
}

#[test]
fn trusted_text_allows_its_urls_as_written() {
    let rows: &[(&str, &[&str])] = &[
        ("See https://a.example/x. Or (https://a.example/y)!", &["https://a.example/x", "https://a.example/y"]),
        (
            "[https://a.example/x](https://a.example/x) **https://a.example/y**",
            &["https://a.example/x", "https://a.example/y"],
        ),
        (
            "|https://a.example/x|https://a.example/y,https://a.example/z|",
            &["https://a.example/x", "https://a.example/y", "https://a.example/z"],
        ),
        (
            "https://a.example/o/{id}. {city}.a.example/x https://{c}.a.example",
            &["https://a.example/o/{id}", "{city}.a.example/x", "https://{c}.a.example"],
        ),
        ("https://pay.example/t/x9_", &["https://pay.example/t/x9_"]),
        (
            "At shop.example/returns or shop.example, tel:+15550100.",
            &["shop.example/returns", "shop.example", "tel:+15550100"],
        ),
        ("詳しくはhttps://a.example/xをご覧ください", &["https://a.example/x"]),
        ("انظر \u{2066}https://a.example/x\u{2069}.", &["https://a.example/x"]),
        ("https://a.example/x에서 확인하세요", &["https://a.example/x"]),
        ("请访问a.example了解", &["a.example"]),
        ("https://a.example/wiki/JRの歴史", &["https://a.example/wiki/JRの歴史"]),
        ("report.md is done.It is at a@b.com, 1.2.3.4, data:text/html,x javascript:go", &[]),
    ];
    rows.iter().for_each(|(text, urls)| assert_eq!(find_urls(text), *urls, "{text}"));
}
