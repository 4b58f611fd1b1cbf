//! Earlier messages that a new one may answer. They hold only what the model may see anyway: no blocked or unsent
//! message, no card and no sign-in link.

use super::{Conversation, Tried};
use crate::{Activity, Event, Extra, Record, Said, Template};

const EXCHANGE_MESSAGES_MAX: usize = 6;
const TEXT_CHARS_MAX: usize = 1500;

fn clipped(text: &str) -> String {
    match text.char_indices().nth(TEXT_CHARS_MAX) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

fn words_of(tried: &Tried) -> Option<String> {
    let Tried { of, .. } = tried;
    let words = clipped(&of.template.as_ref().map(Template::words).or_else(|| of.text_alone(of.part))?);
    (!of.secret).then(|| match of.extra.as_deref() {
        Some(Extra::Note { text }) => format!("{words} (with this note, which the visitor has not seen: {text})"),
        _ => words,
    })
}

impl Conversation {
    /// What the message with this id said, if it is recent enough to be in the state.
    pub fn quote(&self, external_id: &str) -> Option<String> {
        let ours = self.outbox.by_external_id(external_id).and_then(words_of);
        let from_the_app = self.said_elsewhere.as_ref().filter(|said| said.external_id.as_deref() == Some(external_id));
        ours.or_else(|| from_the_app.map(|said| &*said.text).or(self.history.visitor_text(external_id)).map(clipped))
    }

    /// Likewise for any message in these records, unless they are of another subject than this conversation.
    pub fn quote_from(&self, records: &[Record], external_id: &str) -> Option<String> {
        let (mut state, mut quote) = (Self::before(records.first()?)?, None);
        for record in records {
            for event in &record.events {
                if matches!(event, Event::VisitorActed { activity: Activity::Unsent { target } } if target == external_id)
                {
                    return None;
                }
                state.apply(record.at, event);
            }
            quote = state.quote(external_id).or(quote);
        }
        quote.filter(|_| state.known_subject().zip(self.known_subject()).is_none_or(|(then, now)| then == now))
    }

    /// The visitor's last messages, and what they were sent from then on.
    pub(super) fn last_exchange(&self) -> Vec<Said> {
        // With none of its own, those in its history came from the conversation before it.
        let mut exchange = if self.tally.messages > 0 { self.history.last_visitor_messages() } else { Vec::new() };
        exchange.drain(..exchange.len().saturating_sub(EXCHANGE_MESSAGES_MAX / 2));
        exchange.iter_mut().for_each(|said| said.text = clipped(&said.text));
        let since = exchange.last().map_or(0, |said| said.at);
        let sent = self.outbox.recent.iter().filter(|tried| !tried.bounced).filter_map(|tried| {
            Some(Said { at: tried.at, by_visitor: false, external_id: None, text: words_of(tried)? })
        });
        let from_the_app = self.said_elsewhere.iter().map(|said| Said { text: clipped(&said.text), ..said.clone() });
        let mut sent: Vec<Said> = sent.chain(from_the_app).filter(|said| said.at >= since).collect();
        sent.sort_by_key(|said| said.at);
        sent.dedup_by(|one, other| one.text == other.text);
        sent.drain(..(sent.len() + exchange.len()).saturating_sub(EXCHANGE_MESSAGES_MAX));
        exchange.append(&mut sent);
        exchange
    }
}
