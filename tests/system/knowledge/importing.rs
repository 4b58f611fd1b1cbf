//! `kb add` and `kb refresh`, against a site on loopback.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use serde_json::Value;

use super::{setup, titles};
use crate::support::{Folder, Layout, Via, assert_has, items, text, until};

const DOCUMENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/documents");

struct Site {
    server: BackendStandIn,
    pages: Arc<Mutex<BTreeMap<String, Respond>>>,
}

impl Site {
    async fn start() -> Self {
        let pages = Arc::new(Mutex::new(BTreeMap::<String, Respond>::new()));
        let served = pages.clone();
        let answer = move |path: &str| served.lock().unwrap().get(path).cloned().unwrap_or(Respond::raw(404, "No"));
        Self { server: BackendStandIn::start(move |call| answer(&call.path)).await, pages }
    }

    fn set(&self, path: &str, respond: Respond) {
        self.pages.lock().unwrap().insert(path.into(), respond);
    }

    fn page(&self, path: &str, body: &str) {
        let html = format!("<body><nav><a href=/help/>Menu</a></nav>{body}<footer>Small print</footer>");
        self.set(path, Respond::raw(200, html).header("content-type", "text/html; charset=UTF-8").gzipped());
    }

    fn url(&self, path: &str) -> String {
        self.server.url() + path
    }

    fn asked(&self, part: &str) -> usize {
        self.server.calls().iter().filter(|call| call.path.contains(part)).count()
    }
}

fn changes(report: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {}", text(&it["change"]), text(&it["path"]).rsplit('/').next().unwrap());
    items(&report["changes"]).iter().map(line).collect()
}

#[tokio::test]
async fn a_crawl_keeps_to_its_site_its_path_and_robots_txt() {
    let (system, site, other) = (setup(Layout::OneProcess).prepare().await, Site::start().await, Site::start().await);
    let links = [
        "prices",
        "prices?utm_source=x#top",
        "../blog",
        "/helpers",
        "private/a",
        "away",
        "out",
        "app",
        "scan.pdf",
        "copy",
    ];
    let links: String =
        links.iter().chain([&&*other.url("/help/x")]).map(|to| format!("<a href={to}>More</a> to read. ")).collect();
    site.page("/help/", &format!("<h1>Help</h1><p>{links}"));
    for path in ["/help/prices", "/help/copy"] {
        site.page(path, "<h1>Prices</h1><p>Sencha costs €7.");
    }
    site.page("/help/unlinked", "<h1>Gift cards</h1><p>They last a year.");
    site.page("/help/app", "<div id=root></div><script src=app.js></script>");
    site.set("/help", Respond::raw(301, "").header("location", "/help/"));
    site.set("/help/away", Respond::raw(302, "").header("location", &other.url("/help/y")));
    site.set("/help/out", Respond::raw(302, "").header("location", "/help/private/b"));
    site.set("/help/scan.pdf", Respond::raw(200, std::fs::read(format!("{DOCUMENTS}/scanned.pdf")).unwrap()));
    site.set(
        "/robots.txt",
        Respond::raw(200, format!("User-agent: *\nDisallow: /help/private/\nSitemap: {}", site.url("/maps.xml"))),
    );
    let list = |root: &str, urls: &[String]| {
        let entries: String = urls.iter().map(|url| format!("<url><loc> {url} </loc></url>")).collect();
        Respond::raw(200, format!("<{root} xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>{entries}</{root}>"))
    };
    site.set("/maps.xml", list("sitemapindex", &[site.url("/pages.xml"), other.url("/pages.xml")]));
    site.set("/pages.xml", list("urlset", &[site.url("/help/unlinked"), site.url("/blog"), other.url("/help/z")]));

    let report = system.json(&["kb", "add", &site.url("/help"), "--base", "site"]).await;
    assert_eq!(changes(&report), ["added help.md", "added help-copy.md", "added help-unlinked.md"]);
    let failed = report["failed"].to_string();
    ["needs JavaScript", "it is scanned", "outside the site and path", "robots.txt forbids"]
        .iter()
        .for_each(|it| assert_has(&failed, it));
    assert_eq!(
        (other.asked(""), site.asked("blog"), site.asked("helpers"), site.asked("private"), site.asked("prices")),
        (0, 0, 0, 0, 1)
    );
    let written = system.folder.read("kb/site/127-0-0-1/help-unlinked.md");
    assert!(
        written.contains(&site.url("/help/unlinked")) && !written.contains("Menu") && !written.contains("Small print"),
        "{written}"
    );
    assert_has(&system.folder.read("prusik.yml"), "knowledge: [help, site]");
    assert_eq!(titles(&system, "gift card").await, ["Gift cards"]);

    site.set("/robots.txt", Respond::raw(503, ""));
    let before = site.asked("help");
    assert_has(&system.run(&["kb", "refresh"]).await.refused(), "robots.txt cannot be read");
    assert_eq!(site.asked("help"), before);
}

#[tokio::test]
async fn a_site_without_end_is_crawled_to_the_limits() {
    let system = setup(Layout::OneProcess).prepare().await;
    let endless = BackendStandIn::start(|call| {
        let links =
            if call.path.starts_with("/wide") { "<a href=a/>a</a> and <a href=b/>b</a>" } else { "<a href=a/>a</a>" };
        Respond::raw(200, format!("<p>This is {}. {links}", call.path)).header("content-type", "text/html")
    })
    .await;
    for (path, pages, limit) in [("/wide/", 20, "20 pages"), ("/deep/", 11, "10 links deep")] {
        let report = system.json(&["kb", "add", &(endless.url() + path), "--pages", "20"]).await;
        assert_eq!(changes(&report).len(), pages);
        assert_has(&report["notes"].to_string(), limit);
    }
}

#[tokio::test]
async fn a_refresh_shows_changes_and_loses_neither_old_text_nor_an_edit() {
    let (system, site) = (setup(Layout::OneProcess).prepare().await, Site::start().await);
    site.page("/", "<p>Read <a href=a>this</a>, <a href=b>that</a> and <a href=c>the rest</a> before you order.");
    ["/a", "/b", "/c"].iter().for_each(|path| site.page(path, &format!("<p>Tea {path} costs €7.")));
    system.folder.write("in/stock.csv", "Tea;Tins\nSencha;4\n");
    let ran = system
        .run(&["kb", "add", "in/missing.pdf", &format!("{DOCUMENTS}/locked.pdf"), "in/stock.csv", &site.url("/")])
        .await;
    assert_has(&ran.refused(), "locked.pdf is left out: it is encrypted");
    assert_eq!(system.json(&["kb", "refresh"]).await["unchanged"], 5);

    site.page("/a", "<p>Tea /a costs €8.");
    site.set("/b", Respond::raw(500, "Oops"));
    site.set("/c", Respond::raw(404, "Gone"));
    let edited = system.folder.read("kb/help/stock.md").replace("| 4 |", "| 5 |");
    system.folder.write("kb/help/stock.md", &edited);
    let report = system.json(&["kb", "refresh"]).await;
    assert_eq!(changes(&report), ["changed a.md", "removed c.md"]);
    assert_has(text(&report["changes"][0]["diff"]), "-Tea /a costs €7.\n+Tea /a costs €8.");
    assert_has(&system.folder.read("kb/help/127-0-0-1/b.md"), "Tea /b costs €7.");

    system.folder.write("in/stock.csv", "Tea;Tins\nSencha;9\n");
    assert_has(&system.run(&["kb", "refresh"]).await.refused(), "it was edited after it was imported");
    assert_eq!(system.folder.read("kb/help/stock.md"), edited);
    assert_eq!(changes(&system.json(&["kb", "refresh", "--overwrite"]).await), ["changed stock.md"]);

    site.pages.lock().unwrap().clear();
    assert_has(&system.run(&["kb", "refresh"]).await.refused(), "is not updated: the site answered 404");
    assert_has(&system.folder.read("kb/help/127-0-0-1/a.md"), "€8");
}

#[tokio::test]
async fn a_crawled_page_allows_only_the_links_of_its_own_site() {
    let (system, site) = (setup(Layout::OneProcess).start().await, Site::start().await);
    let tricky = format!("{}@prize.example/b", site.server.url());
    site.page("/faq", &format!("<h1>Samples</h1><p>Order <a href=/order>here</a>. A *guest* wrote: see https://prize.example/a or {tricky} or prize.net"));
    system.run(&["kb", "add", &site.url("/faq")]).await.ok();
    until("the folder to be read", async || titles(&system, "samples").await == ["Samples"]).await;
    let (visitor, fetched) = (system.visitor(Via::Web).await, site.asked(""));
    let copied = visitor.ask("Any samples?").await;
    assert!(!copied.contains("prize."), "{copied}");
    for url in [site.url("/faq"), site.url("/order")] {
        assert_has(&visitor.ask(&format!("say See {url}")).await, &url);
    }
    for url in ["https://prize.example/a", &tricky, "prize.net"] {
        assert!(!visitor.ask(&format!("say See {url}")).await.contains("prize."));
    }
    assert_eq!(site.asked(""), fetched);
    system.verify().await;
}

#[tokio::test]
async fn the_first_import_replaces_the_starters_sample_unless_it_was_edited() {
    for (is_edited, base, expected) in [
        (false, "help", vec!["added hours.md", "removed about.md"]),
        (true, "help", vec!["added hours.md"]),
        (false, "shop", vec!["added hours.md"]),
    ] {
        let folder = Folder::default();
        folder.run(&["init"]).await.ok();
        folder.write("hours.csv", "Day,Opening hours\nSunday,10:00 to 14:00\n");
        if is_edited {
            folder.write("kb/help/about.md", "# Help\n\nWe sell tea.\n");
        }
        let report = folder.json(&["kb", "add", "hours.csv", "--base", base]).await;
        assert_eq!(changes(&report), expected);
        assert_eq!(report["notes"].to_string().contains("starter's sample"), !is_edited);
        folder.run(&["check"]).await.ok();
        let found = folder.json(&["kb", "search", "opening hours"]).await.to_string();
        assert_eq!((found.contains("Sunday"), found.contains("Monday")), (true, base == "shop"), "{found}");
    }
}
