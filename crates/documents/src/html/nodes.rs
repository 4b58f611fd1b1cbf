//! Finding and making elements.

use dom_query::{NodeRef, Selection};

pub(super) const HEADINGS: &str = "h1, h2, h3, h4, h5, h6";

/// Those below `node`, in the page's order.
pub(super) fn select<'a>(node: &NodeRef<'a>, selector: &str) -> Vec<NodeRef<'a>> {
    Selection::from(*node).select(selector).nodes().to_vec()
}

/// A new one in the page of `beside`. Its text is never read as HTML.
pub(super) fn element<'a>(beside: &NodeRef<'a>, name: &str, text: &str) -> NodeRef<'a> {
    let element = beside.tree.new_element(name);
    element.set_text(text);
    element
}

pub(super) fn visible_chars(node: &NodeRef) -> usize {
    node.text().chars().filter(|c| !c.is_whitespace()).count()
}
