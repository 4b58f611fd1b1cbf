//! The one reading of Markdown that the checks and both renderers share.
//!
//! It differs from CommonMark in three ways: raw HTML is text, `_`, `*` and `~` inside a bare URL are part of it, and
//! a link whose text is empty or abbreviates its target shows the target.

use std::ops::Range;

use pulldown_cmark::{CowStr, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::characters::is_visible;
use crate::links::without_scheme;

pub struct Node<'a> {
    pub event: Event<'a>,
    pub source: Range<usize>,
    /// Inline code, or text in a code block.
    pub is_code: bool,
}

impl Node<'_> {
    pub fn text(&self) -> Option<&str> {
        match &self.event {
            Event::Text(text) | Event::Code(text) => Some(text),
            _ => None,
        }
    }
}

/// Neighbouring text is merged, so that an escape never hides a link from whoever reads one node.
pub fn parse(markdown: &str) -> Vec<Node<'_>> {
    let urls = bare_urls(markdown);
    let mut builder = Builder::default();
    for (event, source) in
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => builder.text(text, source),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough)
                if is_inside(&urls, source.start) || is_inside(&urls, source.end - 1) =>
            {
                let single = matches!(event, Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis));
                let strike = matches!(event, Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough));
                let width = if single || (strike && !markdown[source.clone()].starts_with("~~")) { 1 } else { 2 };
                let start = if matches!(event, Event::Start(_)) { source.start } else { source.end - width };
                builder.text(markdown.get(start..start + width).unwrap_or_default().into(), start..start + width);
            }
            Event::Start(Tag::HtmlBlock) => builder.push(Event::Start(Tag::Paragraph), source),
            Event::End(TagEnd::HtmlBlock) => builder.push(Event::End(TagEnd::Paragraph), source),
            Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
                let dest_url =
                    if link_type == LinkType::Email { format!("mailto:{dest_url}").into() } else { dest_url };
                builder.push(Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, title, id }), source);
            }
            Event::End(TagEnd::Link) => builder.end_link(source),
            event => builder.push(event, source),
        }
    }
    builder.flush();
    builder.nodes
}

/// The words as a reader of the web page sees them: joined across inline markup, with a line for each block.
pub fn visible_text(nodes: &[Node]) -> String {
    let mut text = String::new();
    for node in nodes {
        match &node.event {
            Event::Text(words) | Event::Code(words) => text.push_str(words),
            Event::Start(tag) if is_inline(tag.to_end()) => {}
            Event::End(tag) if is_inline(*tag) => {}
            _ => text.push('\n'),
        }
    }
    text
}

/// The source with everything that the nodes show blanked out. Definitions and surplus table cells remain.
pub fn unshown_source(markdown: &str, nodes: &[Node]) -> String {
    let mut rest = String::with_capacity(markdown.len());
    for node in nodes {
        let shown = node.text().is_some() || matches!(node.event, Event::Start(Tag::Link { .. } | Tag::Image { .. }));
        if shown && node.source.end > rest.len() {
            rest.push_str(markdown.get(rest.len()..node.source.start).unwrap_or_default());
            rest.extend(std::iter::repeat_n(' ', node.source.end - rest.len()));
        }
    }
    rest.push_str(markdown.get(rest.len()..).unwrap_or_default());
    rest.replace('|', " ")
}

/// Replaces ranges of `source`. Of two that overlap, what the later one adds is removed too.
pub fn edited(source: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let mut result = String::with_capacity(source.len());
    let mut done = 0;
    for (range, replacement) in edits {
        if let Some(kept) = source.get(done..range.start) {
            result.push_str(kept);
            result.push_str(&replacement);
        }
        done = done.max(range.end);
    }
    result + source.get(done..).unwrap_or_default()
}

#[derive(Default)]
struct Builder<'a> {
    nodes: Vec<Node<'a>>,
    pending: Option<(String, Range<usize>)>,
    in_code_block: bool,
}

impl<'a> Builder<'a> {
    fn text(&mut self, text: CowStr, source: Range<usize>) {
        let (pending, range) = self.pending.get_or_insert_with(|| (String::new(), source.clone()));
        pending.push_str(&text);
        range.end = range.end.max(source.end);
    }

    fn push(&mut self, event: Event<'a>, source: Range<usize>) {
        self.flush();
        self.in_code_block = matches!(event, Event::Start(Tag::CodeBlock(_)));
        self.nodes.push(Node { is_code: matches!(event, Event::Code(_)), event, source });
    }

    fn flush(&mut self) {
        if let Some((text, source)) = self.pending.take() {
            self.nodes.push(Node { event: Event::Text(text.into()), source, is_code: self.in_code_block });
        }
    }

    fn end_link(&mut self, source: Range<usize>) {
        self.flush();
        match &mut self.nodes[..] {
            [.., Node { event: Event::Start(Tag::Link { dest_url, .. }), .. }] => {
                let event = Event::Text(dest_url.clone());
                self.nodes.push(Node { event, source: source.start..source.start, is_code: false });
            }
            [
                ..,
                Node { event: Event::Start(Tag::Link { dest_url, .. }), .. },
                Node { event: Event::Text(label), .. },
            ] => {
                let bare = without_scheme(dest_url).trim_end_matches('/');
                let abbreviates = [bare, bare.trim_start_matches("www.")].contains(&label.trim_end_matches('/'));
                if abbreviates || !label.contains(is_visible) {
                    *label = dest_url.clone();
                }
            }
            _ => {}
        }
        self.push(Event::End(TagEnd::Link), source);
    }
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

/// What follows each `://`, up to the last letter or digit before anything that could be Markdown's own.
fn bare_urls(markdown: &str) -> Vec<Range<usize>> {
    let mut urls: Vec<Range<usize>> = Vec::new();
    let mut done = 0;
    while let Some(start) = markdown[done..].find("://").map(|index| done + index) {
        let rest = &markdown[start..];
        let length = rest.find(|c: char| !c.is_ascii_graphic() || "[]()<>|`\"".contains(c)).unwrap_or(rest.len());
        urls.push(start..start + rest[..length].trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).len());
        done = start + length;
    }
    urls
}

fn is_inside(urls: &[Range<usize>], at: usize) -> bool {
    urls.get(urls.partition_point(|url| url.end <= at)).is_some_and(|url| url.contains(&at))
}
