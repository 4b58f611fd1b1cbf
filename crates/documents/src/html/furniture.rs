//! Leaving out menus, footers, cookie notices and whatever else is not the page's own.

use dom_query::{Document, NodeRef};

use super::nodes::{HEADINGS, element, select, visible_chars};
use crate::text::{has_price, one_line};

const NEVER_TEXT: &str = "script, style, noscript, template, svg, canvas, iframe, object, video, audio, select, textarea, \
    input, dialog, nav, [role=navigation], [role=contentinfo], [role=search], [role=dialog], [role=menubar], .headerlink";
/// In a class or an id, these say what an element is, whatever it holds.
const FURNITURE: [&str; 14] = [
    "footer",
    "rodape",
    "navbar",
    "navheader",
    "navfooter",
    "topbar",
    "masthead",
    "breadcrumb",
    "breadcrumbs",
    "cookie",
    "cookies",
    "consent",
    "skip",
    "copyright",
];
/// These say so only of what is largely links. A restaurant's menu is not.
const NAVIGATION: [&str; 11] = [
    "menu",
    "nav",
    "navigation",
    "sidebar",
    "sphinxsidebar",
    "header",
    "toc",
    "related",
    "social",
    "pagination",
    "share",
];
const LINKS_MIN: usize = 3;
const NOTICE_CHARS_MAX: usize = 200;
/// More than the two years of a copyright line.
const FACT_DIGITS_MIN: usize = 9;

/// The element that holds the content, with the rest taken out of it.
pub(super) fn content(document: &Document) -> Option<NodeRef<'_>> {
    let body = document.body()?;
    select(&body, "td i, td span, td svg, td em").iter().for_each(spell_icon);
    select(&body, NEVER_TEXT).iter().for_each(NodeRef::remove_from_parent);
    let mains = select(&body, "main, [role=main]");
    let main = mains.into_iter().filter(|main| visible_chars(main) > 0).max_by_key(visible_chars);
    let (root, in_main) = (main.unwrap_or(body), main.is_some());
    // A page's title is often in its header.
    let title = select(&body, "h1")
        .into_iter()
        .rfind(|title| select(title, "a, img").is_empty())
        .map(|it| one_line(&it.text()));
    let total = visible_chars(&root);
    for node in select(&root, "header, footer, aside, div, section, ul, ol, dl, p, table, td, center, span, a, form") {
        if is_furniture(&node, in_main, total) {
            node.remove_from_parent();
        }
    }
    if let Some(title) = title.filter(|_| select(&root, "h1").is_empty() && visible_chars(&root) > 0) {
        root.prepend_child(&element(&root, "h1", &title));
    }
    // A closed answer is hidden too, and its question names it.
    let controlled = Vec::from_iter(select(&root, "[aria-controls]").iter().filter_map(|it| it.attr("aria-controls")));
    for node in select(&root, "[hidden], [style*='display:none'], [style*='display: none']") {
        let follows_question = node.prev_element_sibling().is_some_and(|it| it.text().trim_end().ends_with('?'));
        if !follows_question
            && !node.is("[role=tabpanel], [role=region]")
            && !node.id_attr().is_some_and(|id| controlled.contains(&id))
        {
            node.remove_from_parent();
        }
    }
    // A question stands beside the question before it, and below any other heading.
    let mut level = "h6".to_owned();
    for node in select(&root, &format!("summary, dt, button, {HEADINGS}")) {
        if node.is(HEADINGS) {
            let name = node.node_name().filter(|name| &**name != "h1" && node.text().trim_end().ends_with(['?', '？']));
            level = name.as_deref().unwrap_or("h6").into();
            continue;
        }
        let asks =
            node.text().trim_end().ends_with(['?', '？']) || node.has_name("summary") || node.has_attr("aria-controls");
        match node.ancestors_it(Some(2)).any(|it| it.is(HEADINGS)) || !select(&node, HEADINGS).is_empty() {
            true => node.rename("span"),
            false if asks && !has_price(&node.text()) => node.rename(&level),
            false if node.has_name("button") && !has_price(&node.text()) => node.remove_from_parent(),
            false => {}
        }
    }
    for picture in select(&root, "img") {
        // In a table, a tick is often a picture.
        let row = picture.ancestors_it(Some(3)).find(|it| it.has_name("tr"));
        let words = picture
            .attr("alt")
            .filter(|_| row.and_then(|row| row.parent()).is_some_and(|rows| rows.element_children().len() > 2));
        picture.replace_with(&element(&root, "span", words.as_deref().unwrap_or_default()));
    }
    Some(root)
}

/// In a table, a tick or a cross is often an icon with no text.
fn spell_icon(icon: &NodeRef) {
    let cell = icon.ancestors_it(None).find(|it| it.has_name("td"));
    let drawn = if icon.has_name("svg") { visible_chars(icon) } else { 0 };
    if cell.is_none_or(|cell| visible_chars(&cell) > drawn) {
        return;
    }
    let class = icon.attr_or("class", "").to_lowercase();
    let is_named = |list: &[&str]| class.split(|c: char| !c.is_ascii_alphabetic()).any(|name| list.contains(&name));
    let sign = match () {
        _ if is_named(&["times", "xmark", "cross", "close", "x", "no"]) => "✗",
        _ if is_named(&["check", "checkmark", "tick", "yes"]) => "✓",
        _ => "",
    };
    let label =
        icon.attr("aria-label").or(icon.attr("title")).map_or_else(|| icon.text().to_string(), |it| it.to_string());
    let words = if label.trim().is_empty() { sign } else { &label };
    if !words.is_empty() {
        icon.replace_with(&element(icon, "span", words));
    }
}

/// The text of the page's footer, if it seems to give opening hours, an address or a telephone number.
pub(super) fn facts_in_footer(document: &Document) -> Option<String> {
    let footer = select(&document.body()?, "footer, [role=contentinfo], #footer, .footer").pop()?;
    let text = one_line(
        &Vec::from_iter(footer.descendants_it().filter(NodeRef::is_text).map(|it| it.text().to_string())).join(" "),
    );
    let digits = text.chars().filter(char::is_ascii_digit).count();
    (digits >= FACT_DIGITS_MIN).then(|| format!("{text:.NOTICE_CHARS_MAX$}"))
}

fn is_furniture(node: &NodeRef, in_main: bool, total: usize) -> bool {
    let names = format!("{} {}", node.attr_or("class", ""), node.attr_or("id", "")).to_lowercase();
    let is_named = |list: &[&str]| names.split(|c: char| !c.is_ascii_alphabetic()).any(|name| list.contains(&name));
    if node.is("span, a") && !is_named(&FURNITURE) {
        return false;
    }
    let (text, chars) = (node.text(), visible_chars(node));
    let links = select(node, "a[href]");
    let linked: usize = links.iter().map(visible_chars).sum();
    let in_content = in_main || node.ancestors_it(None).any(|it| it.is("article, section"));
    // `has-footer` on a wrapper, and a card's footer with its price, are content.
    let is_part = chars * 2 < total || select(node, HEADINGS).is_empty() && chars < total;
    let is_edge = node.is("footer") || is_named(&FURNITURE);
    let is_card =
        names.contains("card") || node.ancestors_it(Some(2)).any(|it| it.is("li, article, blockquote, [class*=card]"));
    let is_shop = names.contains("cookie") && has_price(&text);
    let is_notice =
        chars < NOTICE_CHARS_MAX && node.is("p, div, center, td") && select(node, "p, div, td").is_empty() && {
            let text = text.to_lowercase();
            text.contains('©')
                || ["all rights reserved", "derechos reservados", "direitos reservados"]
                    .iter()
                    .any(|it| text.contains(it))
        };
    let is_menu = match node.is("header, aside") || is_named(&NAVIGATION) {
        true => !links.is_empty() && linked * 2 > chars,
        false => !in_content && links.len() >= LINKS_MIN && linked * 10 >= chars * 8 && !node.is("td"),
    };
    let is_banner = node.is("header, [role=banner]") && !in_content && is_part;
    let is_page_edge =
        is_edge && (is_part || node.is("footer")) && !is_card && !is_shop && !(in_content && has_price(&text));
    is_page_edge || is_banner || is_notice || is_menu && chars < total && !has_price(&text)
}
