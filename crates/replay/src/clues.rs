//! Reading what someone reported: a time, a phone number, an id or some text.

use jiff::tz::TimeZone;
use prusik_conversation::{ConversationId, Millis};

use crate::parse_time;

/// A shorter number is more likely an order's.
const PHONE_DIGITS_MIN: usize = 9;
/// As in "+55 11 9 8765 4321".
const WORDS_JOINED_MAX: usize = 6;

#[derive(Debug, Default, PartialEq)]
pub struct Clues {
    pub conversation: Option<ConversationId>,
    pub contact: Option<String>,
    pub around: Option<Millis>,
    pub words: Vec<String>,
}

impl Clues {
    /// From one line, in which what stands in double quotes is text.
    pub fn of_line(line: &str, now: Millis, zone: &TimeZone) -> Self {
        let mut clues = Self::default();
        for (index, part) in line.split(['"', '“', '”']).enumerate() {
            let words = Vec::from_iter(part.split_whitespace());
            let mut rest = &words[..];
            while let [first, ..] = rest {
                let longest = if index % 2 == 0 { rest.len().min(WORDS_JOINED_MAX) } else { 0 };
                let taken = (1..=longest).rev().find(|count| clues.take(&rest[..*count].join(" "), now, zone));
                if taken.is_none() {
                    clues.take_words(first);
                }
                rest = &rest[taken.unwrap_or(1)..];
            }
        }
        clues
    }

    /// From a command's arguments, each of which is one clue.
    pub fn of_pieces(pieces: &[String], now: Millis, zone: &TimeZone) -> Self {
        let mut clues = Self::default();
        for piece in pieces {
            if !clues.take(piece, now, zone) {
                clues.take_words(piece);
            }
        }
        clues
    }

    fn take(&mut self, piece: &str, now: Millis, zone: &TimeZone) -> bool {
        let ends_as_time = ["am", "pm", "day"].iter().any(|end| piece.to_lowercase().ends_with(end));
        let time = parse_time(piece, now, zone).ok().filter(|_| piece.contains([':', '-']) || ends_as_time);
        match (ConversationId::parse(piece), time) {
            (Some(id), _) => self.conversation = Some(id),
            (_, Some(time)) => self.around = Some(time),
            _ if is_contact(piece) => self.contact = Some(piece.into()),
            _ => return false,
        }
        true
    }

    fn take_words(&mut self, piece: &str) {
        self.conversation = ConversationId::owning(piece).or(self.conversation.take());
        self.words.push(piece.into());
    }
}

fn is_contact(text: &str) -> bool {
    let phone = text.chars().all(|c| c.is_ascii_digit() || "+-() ".contains(c))
        && text.chars().filter(char::is_ascii_digit).count() >= PHONE_DIGITS_MIN;
    phone || text.strip_prefix('p').is_some_and(|id| id.len() == 16 && id.chars().all(|c| c.is_ascii_hexdigit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_gives_a_number_a_time_and_words() {
        let (now, zone) = (1_798_594_200_000, TimeZone::UTC);
        let clues = Clues::of_line("+55 (11) 98765-4321 yesterday 14:02 refund \"at 15:00\"", now, &zone);
        assert_eq!(clues.contact.as_deref(), Some("+55 (11) 98765-4321"));
        assert_eq!(clues.around, parse_time("yesterday 14:02", now, &zone).ok());
        assert_eq!(clues.words, ["refund", "at", "15:00"]);
    }
}
