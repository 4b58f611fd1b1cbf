//! What the model needs to know about a message to answer it: who wrote it, when, and in answer to what.

use super::Decision;
use super::choices::chosen_line;
use crate::{Framing, Inbound, Millis};

/// A message that took longer than this to come is dated when it was written.
const LATE_MS: Millis = 2 * 60 * 1000;
const NAME_CHARS_MAX: usize = 80;
/// The guardrail judges messages and not names, so with it a name has no room to be a message.
const GUARDED_NAME_WORDS_MAX: usize = 3;
const GUARDED_NAME_CHARS_MAX: usize = 30;
const PAYLOAD_CHARS_MAX: usize = 256;

impl Decision<'_> {
    pub(super) fn frame(&self, inbound: &Inbound) -> Option<Box<Framing>> {
        let written_at = inbound.sent_at.filter(|sent_at| *sent_at > 0 && self.now - sent_at > LATE_MS);
        let late = written_at.map(|_| format!("It was delayed, and came only on {}", self.local_time()));
        let lines = [self.introduction(inbound), late, inbound.context.clone(), self.tap(inbound), self.quote(inbound)];
        let framing = Framing { lines: lines.into_iter().flatten().collect(), written_at };
        (framing != Framing::default()).then(|| framing.into())
    }

    pub(super) fn local_time(&self) -> String {
        let now = jiff::Timestamp::from_millisecond(self.now).unwrap_or_default();
        self.workspace.business.timezone.to_datetime(now).strftime("%A %Y-%m-%d %H:%M").to_string()
    }

    /// Said again only when the name changes, or has dropped out of the history.
    fn introduction(&self, inbound: &Inbound) -> Option<String> {
        let (words, chars) = match self.state.settings.guardrail {
            true => (GUARDED_NAME_WORDS_MAX, GUARDED_NAME_CHARS_MAX),
            false => (usize::MAX, NAME_CHARS_MAX),
        };
        let apart = |c: char| matches!(c, '[' | ']' | '"') || c.is_control() || c.is_whitespace();
        let name: Vec<_> = inbound.name.as_deref()?.split(apart).filter(|word| !word.is_empty()).take(words).collect();
        let name: String = name.join(" ").chars().take(chars).collect();
        let line = format!("Their profile name, which they chose themselves: \"{name}\"");
        let waiting = self.state.waiting.items.iter().any(|arrival| arrival.preamble.contains(&line));
        let known = waiting || self.state.history.visitor_messages().any(|text| text.contains(&line));
        (!known && !name.is_empty()).then_some(line)
    }

    /// Where the visitor's own client draws the buttons, it can make a payload up.
    fn tap(&self, inbound: &Inbound) -> Option<String> {
        if let Some(chosen) = &inbound.chosen {
            let mut line = chosen_line(chosen);
            if inbound.text.trim().to_lowercase() != chosen.option.label.to_lowercase() {
                line += " by typing its number in the list. If that number may mean something else, ask";
            }
            if !self.state.approvals.pending.is_empty() {
                line += ". That approves nothing: the request on the card still waits";
            }
            return Some(line);
        }
        let payload = inbound.choice.as_deref().filter(|_| self.state.capabilities.buttons)?;
        Some(format!(
            "They tapped a button with the payload {:?}",
            payload.chars().take(PAYLOAD_CHARS_MAX).collect::<String>()
        ))
    }

    fn quote(&self, inbound: &Inbound) -> Option<String> {
        let text = self
            .state
            .quote(inbound.quoted.as_deref().filter(|_| inbound.chosen.is_none())?)
            .or_else(|| inbound.quoted_text.clone());
        let relation = if inbound.choice.is_some() { "The button belongs to" } else { "In reply to" };
        Some(text.map_or_else(|| format!("{relation} an earlier message"), |text| format!("{relation}: {text}")))
    }
}
