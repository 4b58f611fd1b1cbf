//! Markdown as safe HTML, for the web widget and the inbox.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Tag, TagEnd};

use crate::document;
use crate::links::{Extent, Kind, scan};

const SAFE_SCHEMES: [&str; 4] = ["https://", "http://", "mailto:", "tel:"];

/// Raw HTML stays text, an image leaves its description, and only web, mail and phone links are made.
///
/// Bare URLs are found by the scan that `check` runs on the same nodes, so every link made here is judged there.
pub fn to_html(markdown: &str) -> String {
    let mut events = Vec::new();
    let mut links_made: Vec<bool> = Vec::new();
    let mut anchors_open = 0;
    for node in document::parse(markdown) {
        match node.event {
            Event::Text(text) if !node.is_code => push_text(&text, anchors_open == 0, &mut events),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let made = anchors_open == 0 && is_safe(&dest_url);
                links_made.push(made);
                anchors_open += usize::from(made);
                events.extend(made.then(|| anchor(dest_url.into_string())));
            }
            Event::End(TagEnd::Link) => {
                if links_made.pop() == Some(true) {
                    anchors_open -= 1;
                    events.push(Event::End(TagEnd::Link));
                }
            }
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            // A language would become a class of the author's choice, and an alignment an inline style.
            Event::Start(Tag::CodeBlock(_)) => events.push(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
            Event::Start(Tag::Table(columns)) => {
                events.push(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
            }
            Event::SoftBreak => events.push(Event::HardBreak),
            event => events.push(event),
        }
    }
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
        let target = match found.kind {
            Kind::Url if is_safe(written) => written.to_owned(),
            Kind::Path | Kind::Host if !found.is_file_name(text) => format!("https://{written}"),
            _ => continue,
        };
        push_lines(&text[done..found.range.start], events);
        events.extend([anchor(target), Event::Text(written.to_owned().into()), Event::End(TagEnd::Link)]);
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
