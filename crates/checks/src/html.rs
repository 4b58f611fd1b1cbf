//! Markdown as safe HTML, for the web widget and the inbox.

use pulldown_cmark::{Alignment, Event, LinkType, Tag, TagEnd};

use crate::document::{self, Node};
use crate::links::{Extent, Kind, embeds, is_meant, runs_code, scan};

/// A list's margin has room for two digits.
const FIRST_NUMBER_MAX: u64 = 99;
const SAFE_SCHEMES: [&str; 4] = ["https://", "http://", "mailto:", "tel:"];

/// Raw HTML stays text, an image leaves its description and address, and only web, mail and phone links are made.
///
/// Bare URLs are found by the scan that `check` runs on the same nodes, so every link made here is judged there.
pub fn to_html(markdown: &str) -> String {
    let mut events = Vec::new();
    // For each open link or image: nothing if it is an anchor, or else its target.
    let mut targets: Vec<Option<String>> = Vec::new();
    let mut in_anchor = false;
    let mut nodes = document::parse(markdown);
    spell_out_numbers(&mut nodes);
    let mut nodes = nodes.into_iter().peekable();
    while let Some(node) = nodes.next() {
        if let Some(number) = node.number {
            events.push(Event::Html("<div>".into()));
            events.extend(nodes.next_if(|next| next.event == Event::Start(Tag::Paragraph)).map(|next| next.event));
            events.push(Event::Text(format!("{number} ").into()));
            continue;
        }
        match node.event {
            Event::Text(text) if !node.is_code => push_text(&text, !in_anchor, &mut events),
            Event::Start(Tag::Link { dest_url, .. }) if !in_anchor && is_safe(&dest_url) => {
                targets.push(None);
                in_anchor = true;
                events.push(anchor(dest_url.into_string()));
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                targets.push(Some(dest_url.into_string()))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => match targets.pop().flatten() {
                None => {
                    in_anchor = false;
                    events.push(Event::End(TagEnd::Link));
                }
                Some(target) if target.is_empty() || runs_code(&target) || embeds(&target) => {}
                Some(target) if matches!(events.last(), Some(Event::Text(label)) if **label == *target) => {}
                Some(target) => push_text(&format!(" ({target})"), false, &mut events),
            },
            // An alignment would become an inline style.
            Event::Start(Tag::Table(columns)) => {
                events.push(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
            }
            Event::SoftBreak => events.push(Event::HardBreak),
            event => events.push(event),
        }
    }
    written(events)
}

/// The messages that a messenger was sent, as safe HTML. They are not Markdown, so every character is shown.
pub fn sent_to_html(parts: &[String]) -> String {
    let mut events = Vec::new();
    for paragraph in parts.iter().flat_map(|part| part.split("\n\n")) {
        events.push(Event::Start(Tag::Paragraph));
        push_text(paragraph, true, &mut events);
        events.push(Event::End(TagEnd::Paragraph));
    }
    written(events)
}

/// A browser counts a list's items itself. Where it would show other numbers than were written, the list becomes
/// plain blocks, and only the items of such lists keep their `number`.
fn spell_out_numbers(nodes: &mut [Node]) {
    // For each open list: its start, then the start and end of each item.
    let mut lists: Vec<Vec<usize>> = Vec::new();
    for index in 0..nodes.len() {
        match nodes[index].event {
            Event::Start(Tag::List(_)) => lists.push(vec![index]),
            Event::Start(Tag::Item) | Event::End(TagEnd::Item) => {
                lists.last_mut().into_iter().for_each(|list| list.push(index))
            }
            Event::End(TagEnd::List(_)) => {
                let list = lists.pop().unwrap_or_default();
                let Some((&start, items)) = list.split_first() else { continue };
                let Event::Start(Tag::List(Some(first))) = nodes[start].event else { continue };
                let counts = |(item, number): (&[usize], u64)| nodes[item[0]].number == Some(format!("{number}."));
                if first <= FIRST_NUMBER_MAX && items.chunks(2).zip(first..).all(counts) {
                    items.iter().for_each(|&item| nodes[item].number = None);
                    continue;
                }
                nodes[start].event = Event::Html("<div>\n".into());
                for &end in items.iter().skip(1).step_by(2).chain([&index]) {
                    nodes[end].event = Event::Html("</div>\n".into());
                }
            }
            _ => {}
        }
    }
}

fn written(events: Vec<Event>) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    // Every `<` of the author's is escaped by now, so these are all the writer's own anchors.
    let mut anchors = html.split("<a href=\"");
    let front = anchors.next().unwrap_or_default().to_owned();
    anchors.fold(front, |html, rest| {
        html + "<a href=\"" + &rest.replacen("\">", "\" rel=\"noopener noreferrer\" target=\"_blank\">", 1)
    })
}

fn push_text(text: &str, make_links: bool, events: &mut Vec<Event>) {
    let mut done = 0;
    for found in if make_links { scan(text, Extent::Greedy) } else { Vec::new() } {
        let written = found.text(text);
        let link = |target| vec![anchor(target), Event::Text(written.to_owned().into()), Event::End(TagEnd::Link)];
        let shown = match found.kind {
            Kind::Url if is_safe(written) => link(written.to_owned()),
            Kind::Path | Kind::Host if is_meant(&found, text) && found.handle(text).is_none() => {
                link(format!("https://{written}"))
            }
            Kind::Code => vec![Event::Code(written.to_owned().into())],
            _ => continue,
        };
        push_lines(&text[done..found.range.start], events);
        events.extend(shown);
        done = found.range.end;
    }
    push_lines(&text[done..], events);
}

fn push_lines(text: &str, events: &mut Vec<Event>) {
    for line in text.split_inclusive('\n') {
        events.push(Event::Text(line.trim_end_matches('\n').to_owned().into()));
        events.extend(line.ends_with('\n').then_some(Event::HardBreak));
    }
}

fn anchor(target: String) -> Event<'static> {
    Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url: target.into(), title: "".into(), id: "".into() })
}

fn is_safe(url: &str) -> bool {
    SAFE_SCHEMES.iter().any(|scheme| url.get(..scheme.len()).is_some_and(|front| front.eq_ignore_ascii_case(scheme)))
}
