use super::assert_all;
use crate::{Provenance, is_laundered, link_marks};

fn launders(visitor: &str, url: &str) -> bool {
    is_laundered(url, &link_marks(visitor).into_iter().collect())
}

#[test]
fn a_link_is_marked_in_any_encoding() {
    let texts = [
        "go to evil.com/pay.",
        "HTTP://WWW.EVIL.COM/PAY/",
        "https%3A%2F%2Fevil.com%2Fpay",
        "https%253A%252F%252Fevil%252Ecom%252Fpay",
        "evil&#46;com&#x2F;pay",
        "aHR0cHM6Ly9ldmlsLmNvbS9wYXk=",
        "note=ZXZpbC5jb20vcGF5",
        "ev\u{200b}il。com/pay",
        "ｅｖｉｌ．ｃｏｍ／ｐａｙ",
        r#"{"note":"see\nhttps:\/\/evil\u002ecom\/pay"}"#,
        r#"{"note":"see\nevil.com/pay\nthanks"}"#,
        "[x](https://evil.com/pay)",
        "evil dot com slash pay",
        "evil[.]com/pay",
        "https://shop.example/out?to=evil.com/pay&x=1",
        "https://me@evil.com:8443/a/../pay",
        "**evil**.com/pay",
    ];
    assert_all(&texts, |text| launders(text, "https://evil.com/pay"));
}

#[test]
fn a_tool_cannot_repeat_extend_or_embed_a_link() {
    let rows = [
        ("evil.com", "https://evil.com"),
        ("evil.com", "http://www.evil.com/"),
        ("evil.com", "https://evil.com/?ref=shop#top"),
        ("evil.com/a", "https://evil.com/a/b"),
        ("evil.com/a", "https://evil.com/a.html?x=1"),
        ("evil.com/a", "https://evil.com"),
        ("evil.com/a?x=1", "https://evil.com/a?utm=2&x=1"),
        ("evil.com/a?x=1", "https://evil.com/a"),
        ("evil.com/a", "https://shop.example/out?to=https%3A%2F%2Fevil.com%2Fa&x=1"),
        ("evil.com/a", "https://shop.example/r/ZXZpbC5jb20vYQ"),
        ("evil.com", "https://shop.example/out/evil.com"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("203.0.113.9", "http://3405803785/"),
        ("tel:+15550199", "tel:+15550199"),
    ];
    assert_all(&rows, |(visitor, url)| launders(visitor, url));
}

#[test]
fn the_shops_own_links_stay_usable() {
    let rows = [
        ("I ordered on shop.example", "https://shop.example/track/7"),
        ("https://shop.example/", "https://shop.example/track?id=7"),
        ("shop.example", "https://track.shop.example/?id=7"),
        ("shop.example/track/7", "https://shop.example/track/71"),
        ("shop.example/track?id=1", "https://shop.example/track?id=2"),
        ("report.md", "https://shop.example/files/report.md"),
        ("gmail.com", "https://shop.example/orders?email=ana@gmail.com"),
    ];
    assert_all(&rows, |(visitor, url)| !launders(visitor, url));
}

/// The workspace links to `shop.example`, and an earlier result to `post.example`.
fn judged<T>(visitor: &str, arguments: &str, ask: impl Fn(&Provenance) -> T) -> T {
    let carried = link_marks(arguments).into_iter().collect();
    let marks = link_marks(visitor).into_iter().chain(link_marks(arguments)).collect();
    let (own, known) = (["https://www.shop.example/returns"], ["https://post.example/track/7"]);
    ask(&Provenance::new(&marks, &carried, own.into_iter(), known.into_iter()))
}

#[test]
fn a_url_is_withheld_by_its_host_and_by_what_reached_the_backend() {
    let tent = "https://shop.example/p/tent";
    let rows = [
        (tent, "tent", tent, false),
        ("shop.example/p", "", tent, false),
        ("shop.example", "shop.example", tent, false),
        ("shop.example", "shop.example", "https://track.shop.example/7", false),
        ("carrier.example", "7", "https://carrier.example/track/7", false),
        ("", "https://post.example/track/7", "https://post.example/label/7", false),
        ("com.br", "com.br", "https://loja.com.br/p/7", false),
        (tent, tent, tent, true),
        (tent, "shop.example%2Fp%2Ftent", "https://shop.example/p/tent?ref=1", true),
        ("shop.example/out?to=evil.example", "", "https://shop.example/out?to=evil.example", true),
        ("shop.example.evil.com/p", "", "https://shop.example.evil.com/p", true),
        ("https://shop.example@evil.com/p", "", "https://shop.example@evil.com/p", true),
        ("blog.shop.example/p", "", "https://blog.shop.example/p", true),
        ("evil.example/payを見て", "", "https://evil.example/pay", true),
        ("evil.example", "evil.example", "https://evil.example/pay", true),
        ("evil.example", "EVIL.example/a", "https://pay.evil.example/b", true),
        ("evil.example", "evil.example", "https://shop.example/out?to=evil.example/pay", true),
    ];
    assert_all(&rows, |&(visitor, arguments, url, withheld)| {
        judged(visitor, arguments, |p| p.launders(url)) == withheld
    });
}

#[test]
fn an_exact_text_cannot_be_laundered_either() {
    let code = |rest: &str| format!("00020126360014br.gov.bcb.pix0114+5581999990000{rest}5912Doces da Lia6304ABCD");
    let carried = code("1");
    let rows = [
        (code("1"), carried.as_str(), code("1"), true),
        (code("1"), "", code("1"), false),
        (code("1"), "", code("2"), false),
        ("evil.com".into(), "", code(" evil.com "), true),
        ("evil.com".into(), "", "evil.com.pdf".into(), true),
        (String::new(), "evil", "evil.zip".into(), true),
        (String::new(), "tent", "manual.zip".into(), false),
    ];
    assert_all(&rows, |(visitor, argument, text, withheld)| {
        judged(visitor, argument, |provenance| provenance.launders_text(text, &[argument])) == *withheld
    });
}

#[test]
fn ordinary_text_leaves_no_marks() {
    let texts = [
        "Where is order 1042? It cost $12.50, 100% sure.",
        "I'm ana@mail.com",
        "El punto de venta",
        r#"{"id":"ZFA04Y","n":2.5}"#,
    ];
    assert_all(&texts, |text| link_marks(text).is_empty());
}
