//! Fills placeholders. Only the developer's template is scanned, so a value is never expanded in turn.

use prusik_conversation::{ErrorKey, ToolAnswer, ToolResult};
use prusik_workspace::placeholder::{self, Placeholder};
use prusik_workspace::{Access, Request, Tool};
use secrecy::ExposeSecret;
use serde_json::{Map, Value};
use url::Url;

use crate::Invocation;

/// Why the backend is not called.
#[derive(Debug)]
pub(crate) enum Refusal {
    NotSignedIn,
    NoPhoneNumber,
    /// Written for the model.
    InvalidArguments(String),
    /// Written for the developer.
    NotConfigured(String),
}

impl Refusal {
    pub fn missing(found: Placeholder<'_>) -> Self {
        match found {
            Placeholder::Subject | Placeholder::Token => Self::NotSignedIn,
            Placeholder::PhoneNumber => Self::NoPhoneNumber,
            Placeholder::AccountName => Self::NotConfigured(
                "the path has $account.name, and this channel has no accounts; send it in `query` or `body`".into(),
            ),
            Placeholder::Argument(name) => Self::InvalidArguments(format!("{name} is required")),
            Placeholder::Env(name) => {
                Self::NotConfigured(format!("the secret {name} is not set; run `prusik secrets set {name}`"))
            }
            Placeholder::Unknown(text) => Self::NotConfigured(format!("{text} is no placeholder; run `prusik check`")),
        }
    }

    pub fn into_detail(self) -> String {
        let ToolAnswer { result, detail, .. } = self.into_answer();
        detail.or(result.message).unwrap_or_default()
    }

    pub fn into_answer(self) -> ToolAnswer {
        let (key, message, detail) = match self {
            Self::NotSignedIn => (String::from(ErrorKey::NotSignedIn), "The visitor must sign in first.".into(), None),
            Self::NoPhoneNumber => (
                "no_phone_number".into(),
                "This needs the visitor's WhatsApp number, and there is none here.".into(),
                None,
            ),
            Self::InvalidArguments(message) => (ErrorKey::InvalidArguments.into(), message, None),
            Self::NotConfigured(detail) => {
                ("not_configured".into(), "This tool is not set up yet, so nothing was done.".into(), Some(detail))
            }
        };
        ToolAnswer { detail, ..ToolResult::error(key, message).into() }
    }
}

/// The core refuses this first; it is too important to check only once.
pub(crate) fn check_access(tool: &Tool, call: &Invocation<'_>) -> Result<(), Refusal> {
    let lacks_identity = call.subject.is_none() || (call.token.is_none() && tool.uses_token());
    if tool.policy.access == Access::Private && lacks_identity { Err(Refusal::NotSignedIn) } else { Ok(()) }
}

pub(crate) struct Values<'a> {
    call: &'a Invocation<'a>,
}

impl<'a> From<&'a Invocation<'a>> for Values<'a> {
    fn from(call: &'a Invocation<'a>) -> Self {
        Self { call }
    }
}

impl<'a> Values<'a> {
    pub fn new(request: &Request, call: &'a Invocation<'a>) -> Result<Self, Refusal> {
        let values = Self { call };
        for name in &request.requires {
            let text = format!("${name}");
            if let Some((_, found)) = placeholder::scan(&text).iter().find(|(_, found)| values.get(*found).is_none()) {
                return Err(Refusal::missing(*found));
            }
        }
        Ok(values)
    }

    /// `escape` is given each value that is not the developer's own, or `None` where there is no such value.
    /// If it answers `None`, so does this, and the caller leaves the field out.
    pub fn text(
        &self,
        template: &str,
        escape: impl Fn(Placeholder<'_>, Option<String>) -> Result<Option<String>, Refusal>,
    ) -> Result<Option<String>, Refusal> {
        let (mut text, mut copied, mut complete) = (String::new(), 0, true);
        for (range, found) in placeholder::scan(template) {
            let value = match found {
                Placeholder::Env(_) | Placeholder::Unknown(_) => {
                    Some(self.get(found).ok_or_else(|| Refusal::missing(found))?)
                }
                _ => escape(found, self.get(found))?,
            };
            complete &= value.is_some();
            text.push_str(&template[copied..range.start]);
            text.push_str(&value.unwrap_or_default());
            copied = range.end;
        }
        text.push_str(&template[copied..]);
        Ok(complete.then_some(text))
    }

    /// For a text that is the same for every visitor.
    pub fn of_secrets(&self, template: &str) -> Result<String, Refusal> {
        let refuse =
            || Refusal::NotConfigured("an address or a credential takes only $env.NAME; run `prusik check`".into());
        Ok(self.text(template, |_, _| Err(refuse()))?.unwrap_or_default())
    }

    pub fn address(&self, template: &str, key: &str) -> Result<Url, Refusal> {
        let url = Url::parse(&self.of_secrets(template)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            Refusal::NotConfigured(format!(
                "{key} is not a URL; it, or its secret, must start with https:// or http://"
            ))
        })
    }

    pub fn json(&self, template: &Value) -> Result<Option<Value>, Refusal> {
        Ok(match template {
            Value::String(text) => match placeholder::scan(text).as_slice() {
                [(range, Placeholder::Argument(name))] if range.len() == text.len() => {
                    self.call.arguments.get(name).cloned()
                }
                _ => self.text(text, |_, value| Ok(value))?.map(Value::String),
            },
            Value::Array(items) => {
                let items = items.iter().filter_map(|item| self.json(item).transpose());
                Some(Value::Array(items.collect::<Result<_, _>>()?))
            }
            Value::Object(fields) => Some(Value::Object(self.fields(fields)?)),
            Value::Null | Value::Bool(_) | Value::Number(_) => Some(template.clone()),
        })
    }

    pub fn fields(&self, template: &Map<String, Value>) -> Result<Map<String, Value>, Refusal> {
        let mut fields = Map::new();
        for (name, value) in template {
            let value = if value.is_null() { self.call.arguments.get(name).cloned() } else { self.json(value)? };
            fields.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(fields)
    }

    fn get(&self, found: Placeholder<'_>) -> Option<String> {
        match found {
            Placeholder::Env(name) => self.call.secrets.get(name).map(|secret| secret.expose_secret().to_owned()),
            Placeholder::Subject => self.call.subject.map(str::to_owned),
            Placeholder::Token => self.call.token.map(|token| token.expose_secret().to_owned()),
            Placeholder::PhoneNumber => self.call.phone.map(|digits| format!("+{digits}")),
            Placeholder::AccountName => self.call.account.map(str::to_owned),
            Placeholder::Argument(name) => self.call.arguments.get(name).and_then(as_text),
            Placeholder::Unknown(_) => None,
        }
    }
}

/// `exact` as JSON. Where it has a string and `shape` a number, the string is a long number, and loses its quotes.
pub(crate) fn with_numbers(exact: &Value, shape: &Value) -> String {
    match exact {
        Value::String(digits) if shape.is_number() => digits.clone(),
        Value::Array(items) => {
            let items = items.iter().enumerate().map(|(index, item)| with_numbers(item, &shape[index]));
            format!("[{}]", items.collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let field = |(name, value): (&String, _)| {
                format!("{}:{}", Value::from(name.as_str()), with_numbers(value, &shape[name]))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

pub(crate) fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
