//! The `format` rule: a reply is words for the visitor, and neither a tool call nor JSON around those words.

use serde_json::Value;

use crate::Rule;
use crate::characters::among;
use crate::reasoning::{Code, call_tokens};
use crate::verdict::{Violations, clipped};

const CALL: &str = "The reply holds a tool call written as text, so nothing was called. Use the tool through the \
    tool interface, or answer in plain words.";
const WRAPPED: &str = "The reply is wrapped in JSON. Write the message itself. If the visitor asked for JSON, put it \
    in a code block after a sentence.";

const NAME_KEYS: &str = "name tool tool_name toolname tool_call function function_name action recipient_name call to";
const ARGUMENT_KEYS: &str = "arguments args parameters params input tool_input action_input";
const CALL_KEYS: &str = "tool_call tool_calls tool_uses function_call functioncall";
/// Under these a model puts its reply, its private reason or a tool's result.
const ENVELOPE_KEYS: &str = "message messages msg text content reply response answer output result final \
    assistant reason reasoning thought thoughts mensaje respuesta mensagem resposta texto";
const NAMESPACES: [&str; 4] = ["functions.", "default_api.", "tools.", "tool."];
const QUOTES: [char; 5] = ['"', '\'', '\\', '“', '”'];

pub fn judge(answer: &str, tools: &[String], violations: &mut Violations) {
    if let Some(reason) = fault(answer, tools) {
        violations.add(Rule::Format, clipped(answer), || reason.to_owned());
    }
}

/// What to tell the model, if the answer is not a message.
pub fn fault(answer: &str, tools: &[String]) -> Option<&'static str> {
    // A fence around everything is a model's habit, and does not make what is in it an example.
    let text = Code::of(answer).whole(answer).unwrap_or(answer).trim();
    let code = Code::of(text);
    let (mut named, mut has_arguments) = (false, false);
    for word in words(text) {
        if tools.iter().any(|tool| tool == word.text) && word.is_called() {
            return Some(CALL);
        }
        // In code, the call of a tool that is not ours is an example for the visitor.
        let Some(value) = word.value().filter(|_| !code.holds(word.before.len())) else { continue };
        let key = word.text.to_ascii_lowercase();
        named |= among(&key, NAME_KEYS) && is_quoted_name(value);
        has_arguments |= among(&key, ARGUMENT_KEYS) && value.trim_start_matches(QUOTES).starts_with('{');
        if (named && has_arguments) || (among(&key, CALL_KEYS) && value.starts_with(['{', '['])) {
            return Some(CALL);
        }
    }
    if call_tokens(text).any(|at| !code.holds(at)) {
        return Some(CALL);
    }
    is_wrapped(text).then_some(WRAPPED)
}

struct Word<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let from = &rest[rest.find(is_in_name)?..];
        rest = from.trim_start_matches(is_in_name);
        Some(Word { before: &text[..text.len() - from.len()], text: &from[..from.len() - rest.len()], after: rest })
    })
}

impl<'a> Word<'a> {
    /// What follows, if this is a key of an object. The JSON may be broken, or quoted as Python would.
    fn value(&self) -> Option<&'a str> {
        let is_key = self.before.trim_end_matches(QUOTES).trim_end().ends_with(['{', ',']);
        self.after.trim_start_matches(QUOTES).trim_start().strip_prefix(':').map(str::trim_start).filter(|_| is_key)
    }

    /// Whether a tool's name stands here as it does in a call. It may also be an everyday word, such as `refund`.
    fn is_called(&self) -> bool {
        if self.before.ends_with("</") && self.after.starts_with('>') {
            return true;
        }
        let unqualified = NAMESPACES.iter().find_map(|namespace| self.before.strip_suffix(namespace));
        let before = unqualified.unwrap_or(self.before);
        if before.ends_with(['.', '/']) || ["def ", "function ", "fn "].iter().any(|word| before.ends_with(word)) {
            return false;
        }
        let is_odd = unqualified.is_some() || self.text.contains('_');
        let lead = before.trim_end_matches(QUOTES);
        let key = lead.trim_end().strip_suffix([':', '=']).map(|key| key.trim_end().trim_end_matches(QUOTES));
        let key = key.and_then(|key| key.rsplit(|c| !is_in_name(c)).next()).unwrap_or_default();
        let is_named = among(&key.to_ascii_lowercase(), NAME_KEYS) && (is_odd || lead.len() < before.len());
        let is_first_key = lead.trim_end().ends_with('{')
            && self.value().is_some_and(|value| value.starts_with('{') || value.starts_with("true"));
        let is_tag = before.ends_with('<') && (is_odd || starts_with_field(self.after));
        let next = self.after.trim_start_matches([':', '`', '*']).trim_start();
        let next = next.strip_prefix("[ARGS]").or(next.strip_prefix("```json")).unwrap_or(next).trim_start();
        let has_object =
            next.strip_prefix('{').is_some_and(|inside| inside.starts_with('}') || starts_with_field(inside));
        let has_list = self.after.strip_prefix('(').is_some_and(|inside| {
            let is_alone = before.trim_end().is_empty() && inside.starts_with(['"', '\'', ')']);
            is_odd || is_alone || inside.starts_with('{') || starts_with_field(inside)
        });
        is_named || is_first_key || is_tag || has_object || has_list || next.starts_with("Action Input")
    }
}

fn starts_with_field(text: &str) -> bool {
    let name = text.trim_start().trim_start_matches(QUOTES);
    let rest = name.trim_start_matches(is_in_name);
    rest.len() < name.len() && rest.trim_start_matches(QUOTES).trim_start().starts_with([':', '='])
}

fn is_quoted_name(value: &str) -> bool {
    let name = value.trim_start_matches(QUOTES);
    name.len() < value.len()
        && name.starts_with(char::is_lowercase)
        && name.trim_start_matches(|c| is_in_name(c) || c == '.').starts_with(QUOTES)
}

/// JSON that holds data, which a visitor may have asked for, is not a wrapping.
fn is_wrapped(text: &str) -> bool {
    let opens = text.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).strip_prefix('{');
    if !opens.is_some_and(starts_with_field) {
        return false;
    }
    match serde_json::Deserializer::from_str(text).into_iter::<Value>().next() {
        Some(Ok(value)) => is_envelope(&value),
        _ => words(text).any(|word| is_envelope_key(word.text) && word.value().is_some()),
    }
}

fn is_envelope(value: &Value) -> bool {
    let is_sentence =
        |text: &str| text.ends_with(['。', '？', '！']) || (text.contains(' ') && text.ends_with(['.', '?', '!']));
    match value {
        Value::Array(items) => items.first().is_some_and(is_envelope),
        Value::Object(fields) => fields.iter().any(|(key, value)| match value {
            // Among other fields it is why an order was cancelled, and not why the model hands off.
            Value::String(_) if key == "reason" => fields.len() <= 2,
            Value::String(text) => is_envelope_key(key) || (fields.len() == 1 && is_sentence(text)),
            Value::Array(items) if is_envelope_key(key) && items.first().is_some_and(Value::is_string) => true,
            _ => (is_envelope_key(key) || fields.len() == 1) && is_envelope(value),
        }),
        _ => false,
    }
}

/// `reply_text` and `assistant_message` count too.
fn is_envelope_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let mut parts = key.split('_').filter(|part| !among(part, "to user bot")).peekable();
    parts.peek().is_some() && parts.all(|part| among(part, ENVELOPE_KEYS))
}
