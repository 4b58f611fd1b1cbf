//! The reply checks. A draft is judged in every reading that someone could get: each piece of text alone, the pieces
//! joined as the page shows them, the source that shows nothing, and the parts that a messenger receives.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{Event, Tag, TagEnd};
use unicode_normalization::char::is_combining_mark;

use crate::characters::{among, is_visible, unescape};
use crate::document::{self, Node};
use crate::links::{self, Allowed, Extent, Found, Kind, scan};
use crate::reasoning::without_reasoning;
use crate::verdict::{Violations, clipped, quoted};
use crate::{Detail, Markup, Rule, Rules, Verdict, amounts, details, render, spacing, split, tags};

/// A longer draft fails the `empty` rule unread.
pub const DRAFT_BYTES_MAX: usize = 64 * 1024;
/// With one of these, a word after `@` is a site and no user name, unless an allowed URL holds it.
const SITE_LABELS: &str = "com net org example test";

/// Judges a model's draft, and gives the messages to send if it passes.
pub fn check(draft: &str, rules: &Rules) -> Verdict {
    let mut violations = Violations::default();
    if draft.len() > DRAFT_BYTES_MAX {
        violations.add(Rule::Empty, clipped(draft), || {
            format!("The reply has {} bytes, over the limit of {DRAFT_BYTES_MAX}. Write a shorter one.", draft.len())
        });
        return Verdict::Failed { violations: violations.into_vec() };
    }
    let judge = Judge::new(rules);
    let answer = without_reasoning(draft);
    crate::format::judge(&answer, &rules.tools, &mut violations);
    let markdown = judge.prepared(&answer);
    let nodes = document::parse(&markdown);
    let visible = document::visible_text(&nodes);
    let untagged = if visible.contains('<') { Cow::from(tags::without_tags(&visible)) } else { Cow::from(&visible) };
    judge.markdown(&markdown, &nodes, [&visible, &untagged], &mut violations);
    if violations.is_empty() && is_blank(&untagged) {
        violations
            .add(Rule::Empty, draft, || "The reply shows nothing to the visitor. Write the answer as text.".to_owned());
    }
    let parts = match rules.surface.markup {
        _ if !violations.is_empty() => Vec::new(),
        Markup::Markdown => judge.markdown_parts(&markdown, &mut violations),
        Markup::SingleMarks | Markup::Plain => judge.messenger_parts(&nodes, &mut violations),
    };
    if let Some(known) = &rules.amounts {
        amounts::judge(&visible, known, &mut violations);
        if untagged.len() != visible.len() {
            amounts::judge(&untagged, known, &mut violations);
        }
    }
    if let Some(backed) = &rules.details {
        details::judge(&visible, backed, &mut violations);
        if untagged.len() != visible.len() {
            details::judge(&untagged, backed, &mut violations);
        }
    }
    if violations.is_empty() {
        Verdict::Passed { parts }
    } else {
        Verdict::Failed { violations: violations.into_vec() }
    }
}

/// What `Rules::details` must hold for this draft. `has_source` is asked only about a draft that has details.
pub fn backed_details(draft: &str, rules: &Rules, mut has_source: impl FnMut(&Detail) -> bool) -> Vec<String> {
    if draft.len() > DRAFT_BYTES_MAX || !details::may_hold_details(draft) {
        return Vec::new();
    }
    let visible = document::visible_text(&document::parse(&Judge::new(rules).prepared(&without_reasoning(draft))));
    let untagged = Some(tags::without_tags(&visible)).filter(|untagged| *untagged != visible);
    let found = Vec::from_iter(untagged.iter().chain([&visible]).rev().map(|text| details::unbacked(text, &[])));
    let by_key = BTreeMap::from_iter(found.iter().flatten().map(|detail| (&detail.key, detail)));
    by_key.into_iter().filter(|(_, detail)| has_source(detail)).map(|(key, _)| key.clone()).collect()
}

pub struct Judge<'a> {
    allowed: Allowed<'a>,
    rules: &'a Rules,
    /// The parts of the file names that look like hosts.
    file_hosts: BTreeSet<&'a str>,
}

impl<'a> Judge<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let hosts = |name: &'a String| {
            scan(name, Extent::Greedy)
                .into_iter()
                .filter(|found| found.kind == Kind::Host)
                .map(|found| found.text(name))
        };
        Self {
            allowed: Allowed::new(&rules.allowed_urls),
            rules,
            file_hosts: rules.file_names.iter().flat_map(hosts).collect(),
        }
    }

    /// The draft with what it needs to arrive as it was meant: spaces beside links, and code marks around names.
    pub fn prepared(&self, answer: &str) -> String {
        let spaced = spacing::spaced(answer, self.rules.allowed_urls.iter().chain(&self.rules.exact_texts));
        self.values_as_code(self.file_names_as_code(&spaced).into_owned())
    }

    /// The links in `text` that are neither allowed nor sent in a form that cannot be tapped.
    pub fn bad_links(&self, text: &str) -> Vec<Found> {
        let mut links = scan(text, Extent::Greedy);
        links.retain(|found| !self.only_looks_like_link(text, found) && !self.passes(text, found));
        links
    }

    pub fn bad_details(&self, text: &str) -> Vec<Detail> {
        self.rules.details.as_ref().map_or_else(Vec::new, |backed| details::unbacked(text, backed))
    }

    /// An e-mail address passes as text, so it also passes as a link that shows it.
    pub fn allows_target(&self, target: &str, label: Option<&Node>) -> bool {
        let shows_address = |address: &str| {
            let plain = address.contains('@') && !address.contains(['?', '%', ',', '/']);
            plain && label.and_then(Node::text) == Some(address) && scan(address, Extent::Greedy).is_empty()
        };
        self.allowed.contains(target) || target.strip_prefix("mailto:").is_some_and(shows_address)
    }

    fn markdown(&self, markdown: &str, nodes: &[Node], joined: [&str; 2], violations: &mut Violations) {
        let mut targets: Vec<&str> = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            match &node.event {
                Event::Start(Tag::Image { .. }) => refuse_media(&markdown[node.source.clone()], violations),
                Event::Start(Tag::Link { dest_url, title, .. }) => {
                    if !self.allows_target(dest_url, nodes.get(index + 1)) {
                        self.allowed.refuse(dest_url, violations);
                    }
                    self.text(title, violations);
                    targets.push(dest_url);
                }
                Event::End(TagEnd::Link) => drop(targets.pop()),
                Event::Text(text) | Event::Code(text) => {
                    self.piece(text, node.is_code, targets.last().copied(), violations)
                }
                _ => {}
            }
        }
        self.text(joined[0], violations);
        if joined[1].len() != joined[0].len() {
            self.text(joined[1], violations);
        }
        self.text(&document::unshown_source(markdown, nodes), violations);
    }

    /// One node alone, which is how `to_html` looks for links. It makes none in code, or of a bare address, an
    /// exact text or a user name.
    fn piece(&self, text: &str, is_code: bool, target: Option<&str>, violations: &mut Violations) {
        if !is_code {
            tags::media(text).into_iter().for_each(|range| refuse_media(&text[range], violations));
        }
        for found in scan(text, Extent::Greedy) {
            let link = found.text(text);
            let is_text = found.kind == Kind::Address || self.is_exact(text, &found) || self.is_handle(text, &found);
            if is_text || (is_code && self.only_looks_like_link(text, &found)) {
                continue;
            }
            if !self.allowed.covers(text, &found) {
                self.allowed.refuse(link, violations);
            } else if let Some(target) = target.filter(|target| !names(link, target)) {
                violations.add(Rule::Link, link, || {
                    format!("{} is the text of a link to {}. Describe the link in words.", quoted(link), quoted(target))
                });
            }
        }
    }

    fn text(&self, text: &str, violations: &mut Violations) {
        for found in self.bad_links(text) {
            self.allowed.refuse(found.text(text), violations);
        }
    }

    /// A cut can end a code block early, so each part is judged again as it will be shown.
    fn markdown_parts(&self, markdown: &str, violations: &mut Violations) -> Vec<String> {
        let parts = split::split_plain(markdown, self.rules.surface, false);
        for part in parts.iter().filter(|_| parts.len() > 1) {
            let nodes = document::parse(part);
            let visible = document::visible_text(&nodes);
            self.markdown(part, &nodes, [&visible, &tags::without_tags(&visible)], violations);
        }
        parts
    }

    /// The last reading is of what is sent, where all that only looks like a link has been broken up.
    fn messenger_parts(&self, nodes: &[Node], violations: &mut Violations) -> Vec<String> {
        let text = render::messenger_text(nodes, self.rules.surface);
        let text =
            links::untappable(&text, |found| self.only_looks_like_link(&text, found) && !self.passes(&text, found));
        let parts = split::split_rendered(&text, self.rules.surface);
        for part in &parts {
            for found in scan(part, Extent::Greedy).iter().filter(|found| !self.passes(part, found)) {
                self.allowed.refuse(found.text(part), violations);
            }
        }
        parts
    }

    /// Whether it may be sent as it is. A space would spoil the mention of a user name.
    fn passes(&self, text: &str, found: &Found) -> bool {
        self.allowed.covers(text, found)
            || self.is_exact(text, found)
            || (self.rules.surface.mentions && self.is_handle(text, found) && !found.is_file_name(text))
    }

    fn is_exact(&self, text: &str, found: &Found) -> bool {
        self.rules.exact_texts.iter().any(|exact| exact == found.text(text))
    }

    fn is_handle(&self, text: &str, found: &Found) -> bool {
        let is_site = |name: &str| name.to_ascii_lowercase().split('.').skip(1).any(|label| among(label, SITE_LABELS));
        found.handle(text).is_some_and(|name| !is_site(name) || self.allowed.mentions(name))
    }

    fn only_looks_like_link(&self, text: &str, found: &Found) -> bool {
        (found.kind == Kind::Host && self.file_hosts.contains(found.text(text)))
            || found.is_version(text)
            || self.is_handle(text, found)
    }

    /// Keeps Markdown from reading the symbols of an exact text, such as the password `_x9_`.
    fn values_as_code(&self, markdown: String) -> String {
        let is_at_risk = |value: &&String| markdown.contains(*value) && document::reads_as_markup(value);
        let values: Vec<&String> = self.rules.exact_texts.iter().filter(is_at_risk).collect();
        if values.is_empty() {
            return markdown;
        }
        let code: Vec<Node> = document::parse(&markdown).into_iter().filter(|node| node.is_code).collect();
        let mut edits = Vec::new();
        for (start, value) in values.iter().flat_map(|value| markdown.match_indices(value.as_str())) {
            let end = start + value.len();
            let next_code = code.get(code.partition_point(|node| node.source.end <= start));
            let joins = |c: char| c.is_ascii_alphanumeric() || c == '/';
            let in_word = markdown[..start].ends_with(joins) || markdown[end..].starts_with(joins);
            if !in_word && next_code.is_none_or(|node| node.source.start >= end) {
                edits.push((start..end, format!("`{value}`")));
            }
        }
        document::edited(&markdown, edits)
    }

    fn file_names_as_code<'m>(&self, markdown: &'m str) -> Cow<'m, str> {
        if self.file_hosts.is_empty() {
            return Cow::Borrowed(markdown);
        }
        let mut edits = Vec::new();
        for node in document::parse(markdown).iter().filter(|node| !node.is_code && node.text().is_some()) {
            let source = markdown.get(node.source.clone()).unwrap_or_default();
            for found in scan(source, Extent::Greedy) {
                if found.kind == Kind::Host && self.file_hosts.contains(found.text(source)) {
                    let front = &source[..found.range.end];
                    let whole = self.rules.file_names.iter().map(String::as_str).filter(|name| front.ends_with(name));
                    let name = whole.chain([found.text(source)]).max_by_key(|name| name.len()).unwrap_or_default();
                    let end = node.source.start + found.range.end;
                    edits.push((end - name.len()..end, format!("`{name}`")));
                }
            }
        }
        Cow::Owned(document::edited(markdown, edits))
    }
}

fn names(link: &str, target: &str) -> bool {
    let bare = |url| links::without_scheme(url).trim_end_matches(|c: char| c.is_ascii_punctuation());
    bare(link) == bare(target)
}

fn refuse_media(written: &str, violations: &mut Violations) {
    violations.add(Rule::Media, written, || {
        format!(
            "{} embeds an image or a file, which a reply cannot carry. Remove it and answer in words.",
            quoted(written)
        )
    });
}

fn is_blank(text: &str) -> bool {
    let shows = |c: char| is_visible(c) && !is_combining_mark(c) && !"*_~`#>|\\\u{fffd}".contains(c);
    // Entities are still unresolved inside a block of HTML.
    !text.contains(shows) || (text.trim_start().starts_with('&') && !unescape(text).contains(shows))
}
