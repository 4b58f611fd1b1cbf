//! Takes secrets out of what a backend sends back, also where it has escaped or encoded them.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use prusik_workspace::Request;
use prusik_workspace::field_names::is_credential;
use prusik_workspace::placeholder::{self, Placeholder};
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use crate::Invocation;
use crate::encodings::{ESCAPES, decode, encoded_runs};
use crate::request::basic_credentials;

pub(crate) const MASK: &str = "[secret]";
/// Anything shorter is a setting such as `en` or `1`, and masking it would ruin every answer.
const SECRET_BYTES_MIN: usize = 4;
/// Enough for OAuth's Basic header, which is percent-encoded and then base64, inside a URL or a JSON string.
const LAYERS_MAX: usize = 3;
const PRIVATE_SUFFIXES: [&str; 9] = ["arpa", "corp", "home", "internal", "lan", "local", "localhost", "svc", "test"];

pub(crate) struct Mask {
    /// With `+` as a space, because a form writes one for the other.
    secrets: Vec<String>,
}

impl Mask {
    /// `secrets` are the call's tokens and signatures. A signature holds the URL, and so any secret in that.
    pub fn new(request: &Request, call: &Invocation<'_>, mut secrets: Vec<String>) -> Self {
        let in_base_url = placeholder::scan(&request.base_url);
        // Only the end of a callback URL is secret, and a backend may quote that alone.
        secrets.extend(call.callback.and_then(|callback| callback.url.rsplit('-').next()).map(String::from));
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
            let key = key.unwrap_or(secret);
            secrets.push(key.to_owned());
            secrets.extend(basic_password(key));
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
        let mut found = self.find(text, LAYERS_MAX);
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
        if layers == 0 {
            return found;
        }
        for (_, unescape) in ESCAPES.into_iter().filter(|(sign, _)| text.contains(*sign)) {
            let (plain, origins) = decode(text, unescape);
            if plain != text {
                let inner = self.find(&plain, layers - 1);
                found.extend(inner.iter().map(|range| origins[range.start]..origins[range.end]));
            }
        }
        let holds_one = |bytes: &Vec<u8>| {
            // Many clients write a Basic header in Latin-1.
            let latin_1 = || bytes.iter().copied().map(char::from).collect::<String>();
            !self.find(&String::from_utf8_lossy(bytes), layers - 1).is_empty()
                || (self.secrets.iter().any(|secret| !secret.is_ascii()) && !self.find(&latin_1(), 0).is_empty())
        };
        // The whole run goes, since the characters at a secret's ends hold some of its bits.
        let shortest = self.secrets.iter().map(|secret| secret.chars().count()).min();
        let runs = shortest.into_iter().flat_map(|bytes_min| encoded_runs(text, bytes_min));
        found.extend(runs.filter(|(_, readings)| readings.iter().any(holds_one)).map(|(run, _)| run));
        found
    }
}

/// For an answer whose fields are not known beforehand.
pub(crate) fn mask_credentials(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask_credentials),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| match value {
            Value::Null | Value::Bool(_) => {}
            _ if is_credential(name) => *value = MASK.into(),
            _ => mask_credentials(value),
        }),
        _ => {}
    }
}

/// A public host's bare address is in DNS and opens nothing, and masking it would break the business's own links.
pub(crate) fn is_public_origin(url: &Url) -> bool {
    let Some(domain) = url.domain() else { return false };
    url.as_str() == format!("https://{domain}/")
        && domain.rsplit_once('.').is_some_and(|(_, suffix)| !PRIVATE_SUFFIXES.contains(&suffix))
}

/// The secret half of ready-made Basic credentials, which a backend may quote decoded.
fn basic_password(credentials: &str) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    let (user, password) = pair.split_once(':').filter(|_| !pair.contains(char::is_control))?;
    // A key is often sent as the user, with no password or a token one such as `X`.
    Some(if password.len() < SECRET_BYTES_MIN { user } else { password }.to_owned())
}
