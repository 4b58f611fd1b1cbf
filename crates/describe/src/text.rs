//! Finding words in what was said, whatever their case and accents.

use prusik_conversation::{Activity, Body, Content, Event};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::moments::UNSENT;
use crate::terminal::printable;

const EXCERPT_CHARS_BEFORE: usize = 40;
const EXCERPT_CHARS_MAX: usize = 120;

/// What a person or the model wrote in an event.
pub fn words(event: &Event) -> Vec<&str> {
    let mut texts: Vec<&str> = match event {
        Event::VisitorSaid { inbound, .. } => {
            let names = inbound.attachments.iter().filter_map(|file| file.name.as_deref());
            [inbound.text.as_str()].into_iter().chain(names).collect()
        }
        Event::AttachmentsRead { readings, .. } => readings
            .iter()
            .filter_map(|reading| if let Content::Text { text } = &reading.content { Some(&**text) } else { None })
            .collect(),
        Event::ModelAnswered { answer, .. } if answer.calls.is_empty() => vec![&answer.text],
        Event::VisitorActed { activity: Activity::Edited { text, .. } }
        | Event::Queued { body: Body::Markdown { text }, .. }
        | Event::StaffNoted { text, .. } => vec![text],
        Event::StaffSaidElsewhere { echo, .. } => vec![&echo.text],
        _ => Vec::new(),
    };
    texts.retain(|text| *text != UNSENT);
    texts
}

pub struct Needle(String);

impl Needle {
    /// `None` when there is nothing to look for.
    pub fn new(text: &str) -> Option<Self> {
        Some(fold(text.trim())).filter(|folded| !folded.is_empty()).map(Self)
    }

    pub fn is(&self, text: &str) -> bool {
        fold(text) == self.0
    }

    pub fn is_in(&self, text: &str) -> bool {
        fold(text).contains(&self.0)
    }

    /// The passage around the first place where `text` holds it.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let found = fold(text).find(&self.0)?;
        // Folding changes lengths, so the place is found again by folding up to it.
        let mut folded_bytes = 0;
        let before = text.chars().take_while(|character| {
            folded_bytes += fold_one(*character).map(char::len_utf8).sum::<usize>();
            folded_bytes <= found
        });
        let skipped = before.count().saturating_sub(EXCERPT_CHARS_BEFORE);
        let mut rest = text.chars().skip(skipped);
        let excerpt: String = rest.by_ref().take(EXCERPT_CHARS_MAX).collect();
        let dots = |cut: bool| if cut { "…" } else { "" };
        Some(format!("{}{}{}", dots(skipped > 0), printable(&excerpt), dots(rest.next().is_some())))
    }
}

/// Lower case with no accents, and a plain space for any white space.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.chars().map(|one| if one.is_whitespace() { ' ' } else { one.to_ascii_lowercase() }).collect();
    }
    text.chars().flat_map(fold_one).collect()
}

fn fold_one(character: char) -> impl Iterator<Item = char> {
    let plain = character.nfkd().filter(|part| !is_combining_mark(*part)).flat_map(char::to_lowercase);
    // Phones type curly apostrophes, and a quoted complaint seldom keeps its line breaks.
    plain.map(|part| match part {
        '’' => '\'',
        'ς' => 'σ',
        _ if part.is_whitespace() => ' ',
        _ => part,
    })
}
