//! Web pages: their content, without what stands around it on every page.

mod furniture;
mod nodes;
mod prices;
mod tables;

use dom_query::{Document, NodeRef};
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use url::Url;

use self::nodes::{element, select};
use crate::Problem;
use crate::conversion::{Conversion, Converted};
use crate::text::{decode, escaped, one_line};

const PAGE_BYTES_MAX: usize = 8 * 1024 * 1024;
/// Browsers stop at about twice this.
const DEPTH_MAX: usize = 256;
/// Stands on both sides of a table's number while the rest is converted.
const TABLE_MARK: char = '\u{e000}';

pub(crate) fn convert(bytes: &[u8], conversion: &Conversion) -> Converted {
    let document = match parse(bytes, conversion.encoding.as_deref()) {
        Ok(document) => document,
        Err(problem) => return Err(problem).into(),
    };
    let url = conversion.url.as_deref().and_then(|url| Url::parse(url).ok());
    let base = document
        .select("base[href]")
        .attr("href")
        .and_then(|base| Url::options().base_url(url.as_ref()).parse(&base).ok());
    let base = base.or(url.clone());
    let resolve = |href: &str| {
        Url::options().base_url(base.as_ref()).parse(href).ok().filter(|it| it.scheme().starts_with("http"))
    };
    let robots = document.select("meta[name='robots' i], meta[name='prusik' i]");
    let robots = robots.nodes().iter().map(|meta| meta.attr_or("content", "").to_lowercase()).collect::<String>();
    let forbids = |what| url.is_some() && (robots.contains(what) || robots.contains("none"));

    let targets = document.select("a[href], area[href], frame[src], iframe[src]");
    let hrefs =
        targets.nodes().iter().filter_map(|node| node.attr("href").or(node.attr("src")).map(|it| it.to_string()));
    let moved = document.select("meta[http-equiv='refresh' i]").attr("content");
    let moved = moved.and_then(|it| Some(it.split_once('=')?.1.trim_matches(['\'', '"', ' ']).to_owned()));
    let links = hrefs
        .chain(moved)
        .filter(|_| !forbids("nofollow"))
        .filter_map(|href| resolve(&href))
        .map(String::from)
        .collect();

    let keeps =
        |target: &Url| url.as_ref().is_none_or(|page| prusik_checks::is_on_site(target.as_str(), page.as_str()));
    let footer = furniture::facts_in_footer(&document);
    let markdown =
        if forbids("noindex") { Err(Problem::NoIndex) } else { content(&document, |href| resolve(href).filter(keeps)) };
    let note = |text| {
        format!("footers are left out. If the agent needs this one's facts, put them in a file of your own: {text}")
    };
    let notes = footer.filter(|_| markdown.is_ok()).map(note).into_iter().collect();
    Converted { markdown, links, notes }
}

fn parse(bytes: &[u8], encoding: Option<&str>) -> Result<Document, Problem> {
    if bytes.len() > PAGE_BYTES_MAX {
        return Err(Problem::TooLarge(format!("{} MiB for a page", PAGE_BYTES_MAX >> 20)));
    }
    // As a browser does: the page names its encoding in its first bytes, unless the server has.
    let head = Document::from(&*String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]));
    let declared = head.select("meta[charset]").attr("charset").map(|it| it.to_string()).or_else(|| {
        Some(head.select("meta[http-equiv='content-type' i]").attr("content")?.rsplit_once('=')?.1.to_owned())
    });
    let declared = declared.filter(|label| !label.to_lowercase().starts_with("utf-16"));
    let document = Document::from(decode(bytes, encoding.or(declared.as_deref()))?.replace(TABLE_MARK, ""));
    let is_too_deep = document.root().descendants_it().any(|node| node.ancestors_it(None).nth(DEPTH_MAX).is_some());
    match is_too_deep {
        true => Err(Problem::TooLarge(format!("{DEPTH_MAX} nested elements"))),
        false => Ok(document),
    }
}

/// `target` gives where a link leads, if it is to stay one.
fn content(document: &Document, target: impl Fn(&str) -> Option<Url>) -> Result<String, Problem> {
    let (title, has_scripts) = (one_line(&document.select("head title").text()), document.select("script").exists());
    let root = furniture::content(document).ok_or(Problem::Empty)?;
    for link in select(&root, "a") {
        let (href, text) = (link.attr_or("href", ""), one_line(&link.text()));
        link.remove_all_attrs();
        let wraps_blocks = !select(&link, "div, p, h1, h2, h3, h4, h5, h6, ul").is_empty();
        let contact = ["mailto:", "tel:"].iter().find_map(|scheme| href.strip_prefix(scheme)?.split('?').next());
        match target(&href).filter(|_| !href.is_empty() && !href.starts_with('#') && !text.is_empty()) {
            Some(url) if wraps_blocks => {
                link.rename("div");
                link.append_child(&element(&link, "p", url.as_str()));
            }
            Some(url) => link.set_attr("href", url.as_str()),
            None if wraps_blocks => link.rename("div"),
            None => link.rename("span"),
        }
        if let Some(contact) = contact.filter(|_| !text.contains(|c: char| c == '@' || c.is_numeric())) {
            link.append_child(&element(&link, "span", &format!(" ({contact})")));
        }
    }
    tables::unwrap_layouts(&root);
    prices::keep_with_items(&root);
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    // A backslash before these would stand inside a price, a code or an address.
    let unescaped =
        |markdown: String| ["$", "_", "&"].iter().fold(markdown, |text, sign| text.replace(&format!("\\{sign}"), sign));
    let convert = |node: &NodeRef| unescaped(converter.convert(&*node.inner_html()).unwrap_or_default());
    let mut tables = Vec::new();
    for table in select(&root, "table") {
        table.replace_with(&element(&root, "p", &format!("{TABLE_MARK}{}{TABLE_MARK}", tables.len())));
        tables.push(format!("\n\n{}\n\n", tables::markdown(&table, convert)));
    }
    let markdown = convert(&root);
    let put_back = |(at, part): (usize, &str)| match part
        .parse()
        .ok()
        .filter(|_| at % 2 == 1)
        .and_then(|it: usize| tables.get(it))
    {
        Some(table) => table.clone(),
        None => part.to_owned(),
    };
    let markdown: String = markdown.split(TABLE_MARK).enumerate().map(put_back).collect();

    let words = markdown.to_lowercase();
    let waits =
        words.len() < 200 && ["javascript", "loading", "cargando", "carregando"].iter().any(|it| words.contains(it));
    let has_text = words.contains(char::is_alphanumeric);
    match markdown.trim_start() {
        _ if has_scripts && (waits || !has_text) => Err(Problem::NeedsJavaScript),
        markdown if markdown.starts_with("# ") || title.is_empty() || !has_text => Ok(markdown.into()),
        markdown => Ok(format!("# {}\n\n{markdown}", escaped(&title))),
    }
}
