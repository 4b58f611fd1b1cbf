//! Takes secrets out of what a backend sends back, also where it has escaped them.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use prusik_workspace::Tool;
use prusik_workspace::placeholder::{self, Placeholder};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use crate::Invocation;
use crate::request::basic_credentials;

const MASK: &str = "[secret]";
/// Anything shorter is a setting such as `en` or `1`, and masking it would ruin every answer.
const SECRET_BYTES_MIN: usize = 4;
/// Enough for a URL inside a URL, or inside JSON that is itself inside a string.
const ESCAPE_LAYERS_MAX: usize = 2;
const PRIVATE_SUFFIXES: [&str; 9] = ["arpa", "corp", "home", "internal", "lan", "local", "localhost", "svc", "test"];

pub(crate) struct Mask {
    /// With `+` as a space, because a form writes one for the other.
    secrets: Vec<String>,
}

/// Reads one escape at the start of the text: its character, and its length in bytes.
type Unescape = fn(&str) -> Option<(char, usize)>;

impl Mask {
    /// The signature is masked because it holds the URL, and so any secret in that.
    pub fn new(tool: &Tool, call: &Invocation<'_>, signature: &str) -> Self {
        let in_base_url = placeholder::scan(&tool.request.base_url);
        let mut secrets = vec![signature.to_owned()];
        secrets.extend(call.token.map(|token| token.expose_secret().to_owned()));
        for (name, secret) in call.secrets {
            let secret = secret.expose_secret().trim();
            if let Ok(url) = Url::parse(secret) {
                if is_public_origin(&url) && in_base_url.iter().any(|(_, found)| *found == Placeholder::Env(name)) {
                    continue;
                }
                secrets.extend(url.password().map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()));
                secrets.extend(basic_credentials(&url));
            }
            // A backend that quotes a rejected key leaves the scheme off.
            let key = ["Bearer ", "Basic ", "Token "].iter().find_map(|scheme| secret.strip_prefix(scheme));
            secrets.push(key.unwrap_or(secret).to_owned());
        }
        secrets.retain(|secret| secret.len() >= SECRET_BYTES_MIN);
        Self { secrets: secrets.iter().map(|secret| secret.replace('+', " ")).collect() }
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if self.text(&number.to_string()).contains(MASK) => MASK.into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, value)| (self.text(name), self.value(value))).collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        }
    }

    pub fn text(&self, text: &str) -> String {
        let mut found = self.find(text, ESCAPE_LAYERS_MAX);
        found.sort_by_key(|range| range.start);
        let (mut masked, mut copied) = (String::new(), 0);
        for range in found {
            if range.start >= copied {
                masked.push_str(&text[copied..range.start]);
                masked.push_str(MASK);
            }
            copied = copied.max(range.end);
        }
        masked + &text[copied..]
    }

    fn find(&self, text: &str, layers: usize) -> Vec<Range<usize>> {
        let spaced = text.replace('+', " ");
        let fitting = self.secrets.iter().filter(|secret| secret.len() <= text.len());
        let matches = fitting.flat_map(|secret| spaced.match_indices(secret.as_str()));
        let mut found: Vec<_> = matches.map(|(start, secret)| start..start + secret.len()).collect();
        for (sign, unescape) in [('%', percent_escape as Unescape), ('\\', json_escape)] {
            if layers > 0 && text.contains(sign) {
                let (plain, origins) = decode(text, unescape);
                found
                    .extend(self.find(&plain, layers - 1).iter().map(|range| origins[range.start]..origins[range.end]));
            }
        }
        found
    }
}

/// A public host's bare address is in DNS and opens nothing, and masking it would break the business's own links.
fn is_public_origin(url: &Url) -> bool {
    let Some(domain) = url.domain() else { return false };
    url.as_str() == format!("https://{domain}/")
        && domain.rsplit_once('.').is_some_and(|(_, suffix)| !PRIVATE_SUFFIXES.contains(&suffix))
}

/// The text without its escapes, and where each of its bytes (and its end) stood in the original.
fn decode(text: &str, unescape: Unescape) -> (String, Vec<usize>) {
    let (mut plain, mut origins, mut at) = (String::new(), Vec::new(), 0);
    while let Some(next) = text[at..].chars().next() {
        let (character, length) = unescape(&text[at..]).unwrap_or((next, next.len_utf8()));
        plain.push(character);
        origins.resize(plain.len(), at);
        at += length;
    }
    origins.push(at);
    (plain, origins)
}

fn percent_escape(text: &str) -> Option<(char, usize)> {
    text.strip_prefix('%')?;
    (1..=4).find_map(|bytes| {
        let plain = percent_decode_str(text.get(..3 * bytes)?).decode_utf8().ok()?;
        Some((plain.parse().ok()?, 3 * bytes))
    })
}

fn json_escape(text: &str) -> Option<(char, usize)> {
    text.strip_prefix('\\')?;
    // `\n`, `\u00e9`, or a surrogate pair.
    [2, 6, 12].into_iter().find_map(|length| {
        let character = serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok()?;
        Some((character, length))
    })
}
