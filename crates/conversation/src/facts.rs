//! What a decision works out with the renderer and the link finder. Those change between releases, so the results go
//! into events and the fold never calls them.

pub use prusik_checks::link_marks;
use prusik_checks::{Markup, Surface, bad_links, bad_links_in_command, render, split_plain, untappable_file_names};

use crate::{Body, Card, ShownCommand, ToolResult};

const SHOWN_CHARS_MAX: usize = 500;
pub(crate) const FILE_NAMES_MAX: usize = 1000;

/// The messages that a channel is sent for this. A template or a file has none of its own.
pub fn parts(body: &Body, surface: Surface) -> Vec<String> {
    match body {
        Body::Markdown { text } => render(text, surface),
        Body::Card(card) => split_plain(&card_text(card, surface), surface, true),
        Body::Template(_) | Body::File(_) => Vec::new(),
    }
}

fn card_text(card: &Card, surface: Surface) -> String {
    match surface.markup {
        _ if card.command.is_none() => card.text(),
        Markup::Markdown => card.text(),
        // Outside a code block, the stars of `rm *.a *.b` would turn into bold type.
        Markup::SingleMarks => untappable_file_names(&card.text_fenced("```")),
        Markup::Plain => untappable_file_names(&card.text()),
    }
}

/// What would be a link but for its file ending. A file named `example.com` gains nothing.
pub fn file_names<'t>(texts: impl IntoIterator<Item = &'t str>) -> Vec<String> {
    let found = texts.into_iter().flat_map(|text| bad_links(text, &[])).map(|violation| violation.text);
    found.filter(|name| bad_links_in_command(name, &[]).is_empty()).take(FILE_NAMES_MAX).collect()
}

/// The file names in what a terminal command gave.
pub fn file_names_of_output(result: &ToolResult) -> Vec<String> {
    let Some(data) = &result.data else { return Vec::new() };
    let files = data["output_files"].as_array().into_iter().flatten();
    file_names(files.chain([&data["output"]]).filter_map(|text| text.as_str()))
}

/// These are the model's words, and no reply check has seen them.
pub fn shown_command(command: &str, blocked_because: Option<&str>) -> Box<ShownCommand> {
    Box::new(ShownCommand { command: without_links(command), reason: blocked_because.map(without_links) })
}

fn without_links(text: &str) -> String {
    let mut text = match text.char_indices().nth(SHOWN_CHARS_MAX) {
        Some((end, _)) => format!("{} …", &text[..end]),
        None => text.to_owned(),
    };
    for link in bad_links_in_command(&text, &[]) {
        text = text.replace(&link.text, "[…]");
    }
    if bad_links_in_command(&text, &[]).is_empty() { text } else { "[…]".into() }
}
