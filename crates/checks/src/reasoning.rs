//! Removes the reasoning and the chat template's tokens that some models write into their answer.

mod code;
mod tokens;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use code::Code;
use tokens::{Kind, Token};

/// The answer alone. A thought that never ends runs to the end of the text, and an end with no start closes a thought
/// that the chat template opened. Tokens shown as code stay. So does a tool call, for the `format` rule to refuse.
pub fn without_reasoning(draft: &str) -> Cow<'_, str> {
    let tokens = tokens::find(draft);
    if tokens.is_empty() {
        return Cow::Borrowed(draft);
    }
    let code = Code::of(draft);
    let ends = tokens.iter().filter(|token| token.closes);
    let last_ends: BTreeMap<&str, usize> = ends.map(|token| (token.name.as_str(), token.range.start)).collect();
    let mut reader = Reader::default();
    for token in &tokens {
        let (before, after) = (&draft[..token.range.start], &draft[token.range.end..]);
        // A thought is not Markdown, so a stray backtick in it must not hide its end.
        let is_shown = match reader.hidden {
            Some(_) => before.ends_with('`') && after.starts_with('`'),
            None => code.holds(token.range.start),
        };
        let is_paired = last_ends.get(token.name.as_str()).is_some_and(|end| *end > token.range.start);
        if is_shown || !reader.counts(token, before, after, is_paired) {
            continue;
        }
        if token.kind == Kind::Call && reader.hidden.is_none() {
            break;
        }
        reader.keep(&before[reader.done..]);
        reader.done = token.range.end;
        if !reader.obey(token) {
            reader.done = draft.len();
            break;
        }
    }
    if reader.done == 0 {
        return Cow::Borrowed(draft);
    }
    reader.keep(&draft[reader.done..]);
    Cow::Owned(reader.answer.trim().to_owned())
}

/// Where the text has a token that belongs to a tool call or its result.
pub fn call_tokens(text: &str) -> impl Iterator<Item = usize> {
    tokens::find(text).into_iter().filter(|token| token.kind == Kind::Call).map(|token| token.range.start)
}

#[derive(Default)]
struct Reader<'t> {
    answer: String,
    has_words: bool,
    /// How much of the draft is dealt with, in bytes.
    done: usize,
    /// The token that began what is now being dropped.
    hidden: Option<&'t Token>,
    wrappers: Vec<&'t str>,
    has_final: bool,
}

impl<'t> Reader<'t> {
    fn keep(&mut self, text: &str) {
        if self.hidden.is_none() {
            self.answer.push_str(text);
            self.has_words |= !text.trim().is_empty();
        }
    }

    fn restart(&mut self) {
        self.answer.clear();
        self.has_words = false;
    }

    /// A tag named by an everyday word may be a placeholder or someone's XML, so its place decides.
    fn counts(&self, token: &Token, before: &str, after: &str, is_paired: bool) -> bool {
        if !token.is_everyday {
            return true;
        }
        if token.closes {
            let name = token.name.as_str();
            let is_open = self.wrappers.last() == Some(&name) || self.hidden.is_some_and(|start| start.name == name);
            return is_open || (after.trim_start().is_empty() && !before.contains(&format!("<{name}")));
        }
        let is_first = self.hidden.is_none() && !self.has_words && before[self.done..].trim_end().is_empty();
        match token.kind {
            Kind::Wrapper => is_first && !after.trim_start().starts_with('<'),
            _ => is_first || is_paired,
        }
    }

    /// False once the model's turn is over.
    fn obey(&mut self, token: &'t Token) -> bool {
        let in_thought = self.hidden.is_some_and(|start| start.kind == Kind::Thought);
        match (token.kind, token.closes) {
            (Kind::Thought, false) if in_thought => {}
            (Kind::Thought | Kind::Aside, false) => self.hidden = Some(token),
            (Kind::Thought, true) => match self.hidden {
                None => self.restart(),
                // One of the parts that a thought may have.
                Some(start) if token.is_everyday && start.name != token.name => {}
                Some(_) => self.hidden = None,
            },
            (Kind::Final | Kind::Wrapper, _) if in_thought && token.is_everyday => {}
            (Kind::Final, false) => {
                if !std::mem::replace(&mut self.has_final, true) {
                    self.restart();
                }
                self.hidden = None;
                self.wrappers.push(&token.name);
            }
            (Kind::Final, true) => self.hidden = self.wrappers.pop().map(|_| token),
            (Kind::Wrapper, false) => self.wrappers.push(&token.name),
            (Kind::Wrapper, true) => drop(self.wrappers.pop()),
            (Kind::OtherTurn, _) if self.has_words && !in_thought => return false,
            (Kind::OtherTurn, _) if !in_thought => self.hidden = Some(token),
            (Kind::OwnTurn, _) if !in_thought => {
                self.hidden = None;
                self.keep(if self.has_words { "\n\n" } else { "" });
            }
            _ => {}
        }
        true
    }
}
