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
        | Event::ChoicesOffered { draft: text, .. }
        | Event::StaffNoted { text, .. } => vec![text],
        Event::Queued { body: Body::Template(template), .. } => template.shown.as_deref().into_iter().collect(),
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

    /// Whether `text` holds all of its words, in any order.
    pub fn is_in(&self, text: &str) -> bool {
        let text = fold(text);
        self.0.split_whitespace().all(|word| text.contains(word))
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
    plain.flat_map(|part| {
        let typed = typed_as(part);
        typed.unwrap_or_default().chars().chain(typed.is_none().then_some(part))
    })
}

/// For what Unicode does not take apart, how people type it on a keyboard that lacks it.
fn typed_as(character: char) -> Option<&'static str> {
    Some(match character {
        'ø' => "o",
        'ł' => "l",
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ŧ' => "t",
        'ı' => "i",
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'þ' => "th",
        'ς' => "σ",
        // Phones type curly apostrophes, and a quoted complaint seldom keeps its line breaks.
        '’' => "'",
        _ if character.is_whitespace() => " ",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_with_a_stroke_and_ligatures_are_found_as_they_are_typed() {
        assert_eq!(
            fold("Søren Łukasz Weiß İpek Işık Đorđe Æsa cœur ẞ"),
            "soren lukasz weiss ipek isik dorde aesa coeur ss"
        );
        assert_eq!(Needle::new("strasse").unwrap().excerpt("Große Straße").as_deref(), Some("Große Straße"));
    }

    #[test]
    fn words_are_found_in_any_order_and_only_all_together() {
        let found = |words| Needle::new(words).unwrap().is_in("My molar is\nbroken");
        assert_eq!(["broken molar", "molar is broken", "broken crown"].map(found), [true, true, false]);
    }
}
