//! The one reading of Markdown that the checks and both renderers share.
//!
//! It differs from CommonMark so that nothing written is lost. Raw HTML is text, and so are the symbols that `literal`
//! finds. A link's title, a table's surplus cells and words after a code fence are shown. A link whose text is empty or
//! abbreviates its target shows the target.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, CowStr, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::characters::{among, is_visible};
use crate::links::{Extent, scan, without_scheme};
use crate::literal;
use crate::mask::{Masked, unmasked};

/// After a code fence, any other word is the code's first line.
const LANGUAGES: &str = "bash c console cpp csharp css csv diff go html http ini java javascript js json jsx kotlin \
    markdown md php plain plaintext powershell py python ruby rust sh shell sql swift text toml ts tsx txt typescript \
    xml yaml yml zsh";
const VALUE_BYTES_MAX: usize = 256;

pub struct Node {
    pub event: Event<'static>,
    pub source: Range<usize>,
    /// Inline code, or text in a code block.
    pub is_code: bool,
    /// On the start of a numbered item: its number as written, such as `9.`.
    pub number: Option<String>,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.event {
            Event::Text(text) | Event::Code(text) => Some(text),
            _ => None,
        }
    }
}

/// Neighbouring text is merged, so that an escape never hides a link from whoever reads one node.
pub fn parse(markdown: &str) -> Vec<Node> {
    let masked = Masked::new(markdown, &literal::symbols(markdown));
    let plain = |text: CowStr| CowStr::from(unmasked(&text));
    let mut builder = Builder::default();
    let mut titles = Vec::new();
    for (event, range) in
        Parser::new_ext(&masked.text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        let source = masked.source(&range);
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => builder.text(&unmasked(&text), source),
            Event::Code(code) => builder.push(Event::Code(plain(code)), source),
            Event::Start(Tag::HtmlBlock) => builder.push(Event::Start(Tag::Paragraph), source),
            Event::End(TagEnd::HtmlBlock) => builder.push(Event::End(TagEnd::Paragraph), source),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => builder.start_code(&unmasked(&info), source),
            Event::Start(Tag::Item) => builder.start_item(markdown, source),
            Event::End(TagEnd::TableRow) => builder.end_row(markdown, source),
            Event::Start(Tag::Link { link_type, dest_url, title, .. }) => {
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                let (dest_url, title) = (format!("{scheme}{}", unmasked(&dest_url)).into(), plain(title));
                titles.push(title.clone());
                let link = Tag::Link { link_type: LinkType::Inline, dest_url, title, id: "".into() };
                builder.push(Event::Start(link), source);
            }
            Event::Start(Tag::Image { link_type, dest_url, title, .. }) => {
                let (dest_url, title) = (plain(dest_url), plain(title));
                titles.push(title.clone());
                builder.push(Event::Start(Tag::Image { link_type, dest_url, title, id: "".into() }), source);
            }
            Event::End(tag @ (TagEnd::Link | TagEnd::Image)) => {
                builder.end_link(tag, source.clone());
                if let Some(title) = titles.pop().filter(|title| !title.is_empty()) {
                    builder.push(Event::Text(format!(" ({title})").into()), source.end..source.end);
                }
            }
            event => builder.push(event.into_static(), source),
        }
    }
    builder.flush();
    builder.nodes
}

/// Whether a value of one word, such as the password `_x9_`, would lose symbols if it were read as Markdown.
pub fn reads_as_markup(value: &str) -> bool {
    let is_word = value.len() <= VALUE_BYTES_MAX && !value.contains(|c: char| c.is_whitespace() || "`[<".contains(c));
    is_word
        && value.contains(['*', '_', '~', '\\', '&'])
        && value.contains(char::is_alphanumeric)
        && scan(value, Extent::Greedy).is_empty()
        && visible_text(&parse(value)).trim() != value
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

/// The source with everything that the nodes show blanked out. Definitions remain.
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
struct Builder {
    nodes: Vec<Node>,
    pending: Option<(String, Range<usize>)>,
    in_code_block: bool,
}

impl Builder {
    fn text(&mut self, text: &str, source: Range<usize>) {
        let (pending, range) = self.pending.get_or_insert_with(|| (String::new(), source.clone()));
        pending.push_str(text);
        range.end = range.end.max(source.end);
    }

    fn push(&mut self, event: Event<'static>, source: Range<usize>) {
        self.flush();
        self.in_code_block = matches!(event, Event::Start(Tag::CodeBlock(_)));
        self.nodes.push(Node { is_code: matches!(event, Event::Code(_)), event, source, number: None });
    }

    fn flush(&mut self) {
        if let Some((text, source)) = self.pending.take() {
            self.nodes.push(Node {
                event: Event::Text(text.into()),
                source,
                is_code: self.in_code_block,
                number: None,
            });
        }
    }

    fn start_code(&mut self, info: &str, source: Range<usize>) {
        let start = source.start;
        self.push(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), source);
        if !info.is_empty() && !among(&info.to_ascii_lowercase(), LANGUAGES) {
            self.text(&format!("{info}\n"), start..start);
        }
    }

    fn start_item(&mut self, markdown: &str, source: Range<usize>) {
        let item = markdown.get(source.clone()).unwrap_or_default();
        let number = literal::item_number(item.trim_start_matches(|c: char| c.is_whitespace() || c == '>'));
        self.flush();
        self.nodes.push(Node {
            event: Event::Start(Tag::Item),
            source,
            is_code: false,
            number: number.map(Into::into),
        });
    }

    /// Cells beyond the last heading join the last cell.
    fn end_row(&mut self, markdown: &str, source: Range<usize>) {
        if let Some(cell_end) = self.nodes.pop() {
            let rest = cell_end.source.end..source.end;
            let surplus = markdown.get(rest.clone()).unwrap_or_default().trim_matches(['|', ' ', '\t', '\r', '\n']);
            if !surplus.is_empty() {
                self.push(Event::Text(format!(" | {}", unmasked(surplus)).into()), rest);
            }
            self.nodes.push(cell_end);
        }
        self.push(Event::End(TagEnd::TableRow), source);
    }

    fn end_link(&mut self, tag: TagEnd, source: Range<usize>) {
        self.flush();
        match &mut self.nodes[..] {
            [.., Node { event: Event::Start(Tag::Link { dest_url, .. }), .. }] => {
                let event = Event::Text(dest_url.clone());
                self.nodes.push(Node { event, source: source.start..source.start, is_code: false, number: None });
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
        self.push(Event::End(tag), source);
    }
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}
