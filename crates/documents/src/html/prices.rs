//! Keeping each price with its item. A page often joins them by its layout alone.

use dom_query::NodeRef;

use super::nodes::{HEADINGS, element, select, visible_chars};
use crate::text::{has_price, is_only_price};

const BLOCKS: &str = "div, p, dt, dd, li, ul, dl, section, header, footer, article";
const PRICE_CHARS_MAX: usize = 40;
/// An item and its price with no more text than this become one line.
const LINE_CHARS_MAX: usize = 300;

pub(super) fn keep_with_items(root: &NodeRef) {
    for raised in select(root, "sup") {
        let (text, around) = (raised.text(), raised.parent().map(|it| it.text()).unwrap_or_default());
        let before = raised.prev_sibling().map(|it| it.text()).unwrap_or_default();
        if before.ends_with(char::is_numeric) && text.starts_with(char::is_numeric) {
            raised.prepend_child(&element(
                root,
                "span",
                if text.trim().len() == 2 && has_price(&around) { "." } else { "^" },
            ));
        }
    }
    for struck in select(root, "del, s, strike, span[style*='line-through'], span.line-through") {
        struck.prepend_child(&element(root, "span", " (was "));
        struck.append_child(&element(root, "span", ") "));
    }
    // A style sheet sets these apart, and nothing in the text does.
    for node in select(root, "span, a, b, strong, em, small, label") {
        let is_word = |c: Option<char>| c.is_some_and(|c| !c.is_whitespace() && !matches!(c, '.' | ',' | '^' | ')'));
        let next = node.next_sibling().filter(|next| next.is_element() && !next.is("sup, sub"));
        let is_apart = |next: &NodeRef| {
            has_price(&next.text()) || has_price(&node.text()) || node.has_attr("class") && next.has_attr("class")
        };
        let in_code = node.ancestors_it(None).any(|it| it.is("pre, code"));
        if next
            .filter(|next| !in_code && is_apart(next))
            .is_some_and(|next| is_word(next.text().chars().next()) && is_word(node.text().chars().last()))
        {
            node.insert_after(&element(root, "span", " "));
        }
    }
    for definition in select(root, "dt + dd") {
        let term = definition.prev_element_sibling().filter(|_| visible_chars(&definition) <= LINE_CHARS_MAX);
        if let Some(term) = term.filter(|_| select(&definition, "table, pre, ul, ol, dl").is_empty()) {
            select(&definition, BLOCKS).iter().chain([&definition]).for_each(inline);
            term.append_child(&element(root, "span", if term.text().trim_end().ends_with(':') { " " } else { ": " }));
            term.append_child(&definition);
            term.rename("p");
        }
    }
    let is_price = |node: &NodeRef| visible_chars(node) <= PRICE_CHARS_MAX && is_only_price(&node.text());
    for price in select(root, "div, p, span, strong, b, li, h2, h3, h4, h5, h6").into_iter().filter(is_price) {
        if let Some(item) =
            price.parent().filter(|it| !is_price(it) && !price.ancestors_it(None).any(|it| it.has_name("table")))
        {
            join(&item, &price, is_price);
        }
    }
}

/// `item` is the smallest element that holds more than the price.
fn join(item: &NodeRef, price: &NodeRef, is_price: impl Fn(&NodeRef) -> bool) {
    if price.is(HEADINGS) {
        price.rename("p");
    }
    let parts = Vec::from_iter(item.children().into_iter().filter(|part| visible_chars(part) > 0));
    let (headings, prices) = (select(item, HEADINGS), parts.iter().filter(|part| is_price(part)).count());
    let place = parts.iter().position(|part| part.id == price.id).unwrap_or(0);
    match &headings[..] {
        // Above its heading, it would count as the end of the item before.
        [heading]
            if prices == 1
                && parts[place + 1..].iter().any(|it| it.id == heading.id || !select(it, HEADINGS).is_empty()) =>
        {
            heading.insert_after(price);
            price.rename("p");
        }
        [] if prices == 1 && visible_chars(item) <= LINE_CHARS_MAX && !item.is("ul, ol, body, main") => {
            select(item, BLOCKS).iter().for_each(inline);
        }
        // Names and prices take turns in one long list.
        _ if place > 0
            && !is_price(&parts[0])
            && price.is(BLOCKS)
            && parts[place - 1].is("div, p")
            && select(&parts[place - 1], HEADINGS).is_empty() =>
        {
            let last = select(&parts[place - 1], "div, p").pop().unwrap_or(parts[place - 1]);
            last.append_child(price);
            select(price, BLOCKS).iter().chain([price]).for_each(inline);
        }
        _ => {}
    }
}

fn inline(block: &NodeRef) {
    block.rename("span");
    if block.prev_sibling().is_some() {
        block.prepend_child(&element(block, "span", " "));
    }
    block.append_child(&element(block, "span", " "));
}
