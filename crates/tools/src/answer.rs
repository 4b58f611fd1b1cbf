//! Turns what the backend did into what the model is told.

use prusik_conversation::{ErrorKey, ToolAnswer, ToolResult};
use prusik_workspace::limits::TIMEOUT_SECONDS_MAX;
use prusik_workspace::numbers::quote_long;
use prusik_workspace::{Effect, Http, Respond};
use reqwest::StatusCode;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::mask::{Mask, mask_credentials};
use crate::reason;

/// The most that is read of a backend's body.
pub const ANSWER_BYTES_MAX: usize = 1024 * 1024;
/// The most that `respond.data` may map, as JSON.
pub const RESULT_BYTES_MAX: usize = 32 * 1024;
const QUOTE_CHARS_MAX: usize = 300;
/// Masking tries many decodings, so it is not spent on a text that is far too long to be shown.
const MASKED_BYTES_MAX: usize = 4 * RESULT_BYTES_MAX;

/// How one attempt ended. A cause is the system's own words, with no URL.
pub(crate) enum Outcome {
    Answered {
        status: StatusCode,
        body: Result<String, Unusable>,
    },
    NotConnected {
        cause: String,
    },
    TimedOut,
    Cut {
        cause: String,
    },
    /// The token endpoint gave none, so the backend was not called.
    NoToken {
        cause: String,
    },
    /// An MCP server said that the tool failed.
    Failed {
        key: String,
        reason: String,
    },
    /// An MCP server broke down over the tool, perhaps after the tool had done its work.
    Crashed {
        key: String,
        reason: String,
    },
    /// An MCP server sent or asked too much before it gave a result.
    Flooded,
}

impl Outcome {
    /// Whether another attempt may fare better.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Answered { status, .. } => matches!(status.as_u16(), 502..=504),
            other => matches!(other, Self::NotConnected { .. } | Self::Cut { .. }),
        }
    }

    /// Whether it says by itself that the server was not reached, or would not let the caller in.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Answered { status, .. } => matches!(status.as_u16(), 401 | 403 | 429),
            other => matches!(other, Self::NotConnected { .. }),
        }
    }

    /// What happened, not yet masked.
    pub fn event(&self) -> String {
        match self {
            Self::Answered { status, .. } => format!("it answered {status}"),
            Self::NotConnected { cause } | Self::Cut { cause } | Self::NoToken { cause } => cause.clone(),
            Self::Failed { reason, .. } | Self::Crashed { reason, .. } => reason.clone(),
            Self::TimedOut => "it did not answer in time".into(),
            Self::Flooded => "it sent or asked more than is allowed".into(),
        }
    }

    /// What happened when no tool was called, with the remedy.
    pub fn cause(&self, mask: &Mask) -> String {
        let event = quoted_reason(Some(self.event()), mask).unwrap_or_default();
        match self {
            Self::NoToken { .. } => event,
            Self::Answered { status, .. } if matches!(status.as_u16(), 401 | 403) => {
                format!("{event}; check its `headers` or `oauth`, and their secrets")
            }
            _ => format!("{event}; check its address, and that it is up"),
        }
    }
}

/// Why a body gives no data.
#[derive(Clone, Copy)]
pub(crate) enum Unusable {
    Cut,
    NotJson,
    AnswerTooLarge,
    ResultTooLarge,
}

pub(crate) fn answer(effect: Effect, http: &Http, outcome: Outcome, mask: &Mask) -> ToolAnswer {
    let unknown = match outcome {
        Outcome::Answered { status, .. } => effect == Effect::Write && leaves_doubt(status),
        Outcome::NotConnected { .. } | Outcome::NoToken { .. } | Outcome::Failed { .. } => false,
        Outcome::Crashed { .. } => effect == Effect::Write,
        Outcome::TimedOut | Outcome::Cut { .. } | Outcome::Flooded => true,
    };
    let (address, timeout) = match &http.mcp {
        Some(mcp) => (format!("mcp.{}.url", mcp.server), "mcp.timeout"),
        None => ("its base_url".into(), "request.timeout"),
    };
    let unanswered = |key: &str| match effect {
        Effect::Read => ToolResult::error(key, "The backend did not answer. Say that you could not check right now."),
        Effect::Write => ToolResult::error(key, "The backend did not answer, so it is unknown whether this was done."),
    };
    let (status, (result, detail)) = match outcome {
        Outcome::Answered { status, .. } if unknown => {
            let message = format!("The backend answered {status}, so it is unknown whether this was done.");
            let remedy = match status.is_redirection() {
                true => "look the call up in the backend, and have it answer a write with 2xx",
                false => "look the call up in the backend's log, and in that of any proxy before it",
            };
            let detail = format!("status {status} can follow a write that ran; {remedy}");
            (Some(status.as_u16()), (ToolResult::error(ErrorKey::OutcomeUnknown, message), Some(detail)))
        }
        Outcome::Answered { status, body } => {
            let body = if status == StatusCode::NO_CONTENT { Ok(Body::default()) } else { body.and_then(Body::parse) };
            let read = match status.is_success() {
                true => success(effect, http, body, mask),
                false => failure(&http.respond, status, &body.unwrap_or_default(), mask),
            };
            (Some(status.as_u16()).filter(|_| http.mcp.is_none() || !status.is_success()), read)
        }
        Outcome::NotConnected { cause } => {
            let result = ToolResult::error("unreachable", "The backend could not be reached, so nothing was done.");
            let cause = quoted_reason(Some(cause), mask).unwrap_or_default();
            (None, (result, Some(format!("no connection ({cause}); check {address} and that the backend is up"))))
        }
        Outcome::NoToken { .. } => {
            let result = ToolResult::error("no_token", "The backend gave no access just now, so nothing was done.");
            (None, (result, Some(outcome.cause(mask))))
        }
        Outcome::Crashed { reason, .. } if unknown => {
            let message = "The server broke down, so it is unknown whether this was done.";
            let reason = quoted_reason(Some(reason), mask).unwrap_or("it gave no reason".into());
            let detail =
                format!("the tool crashed ({reason}), perhaps after it ran; look the call up in the server's log");
            (None, (ToolResult::error(ErrorKey::OutcomeUnknown, message), Some(detail)))
        }
        Outcome::Failed { key, reason } | Outcome::Crashed { key, reason } => {
            let reason = quoted_reason(Some(reason), mask).unwrap_or("The tool failed, and gave no reason.".into());
            (None, (ToolResult::error(key, reason), None))
        }
        Outcome::Flooded => {
            let detail = format!("the server gave no result: {}; have it return less", outcome.event());
            (None, (unanswered("too_large"), Some(detail)))
        }
        Outcome::TimedOut => {
            let timeout_ms = http.request.timeout_ms;
            let otherwise = match timeout_ms as f64 / 1000.0 < TIMEOUT_SECONDS_MAX {
                true => format!("raise {timeout}"),
                false if http.mcp.is_none() => "make the tool `async`, with a backend that answers 202 at once".into(),
                false => "have the tool answer sooner".into(),
            };
            let detail = format!("no answer in {timeout_ms} ms; check the backend, or {otherwise}");
            (None, (unanswered("timeout"), Some(detail)))
        }
        Outcome::Cut { cause } => {
            let cause = quoted_reason(Some(cause), mask).unwrap_or_default();
            let detail = format!("the connection ended with no answer ({cause}); check the backend's log");
            (None, (unanswered("connection_lost"), Some(detail)))
        }
    };
    ToolAnswer { status, unknown, detail, ..result.into() }
}

/// Whether a write that got this status may or may not have run. A backend can commit and then fail (500) or point to
/// the result (302, 303), and a proxy can give up on one that goes on (408, 502, 503, 504, 524).
fn leaves_doubt(status: StatusCode) -> bool {
    let was_refused = matches!(status.as_u16(), 301 | 307 | 308 | 400..=407 | 409..=499 | 501);
    !status.is_success() && !was_refused
}

#[derive(Default)]
pub(crate) struct Body {
    /// A number that would lose digits is a string here.
    pub exact: Value,
    /// Only if there is such a number. Filters run on this, so that `?@.price > 10` still compares numbers.
    rounded: Option<Value>,
}

impl Body {
    pub fn parse(text: String) -> Result<Self, Unusable> {
        let quoted = quote_long(&text);
        let exact = serde_json::from_str(&quoted).map_err(|_| Unusable::NotJson)?;
        Ok(Self { exact, rounded: (quoted != text).then(|| serde_json::from_str(&text).ok()).flatten() })
    }

    pub fn into_field(mut self, name: &str) -> Self {
        let take = |value: &mut Value| value.get_mut(name).map(Value::take).unwrap_or_default();
        Self { exact: take(&mut self.exact), rounded: self.rounded.as_mut().map(take) }
    }

    fn select(&self, path: &JsonPath) -> Vec<&Value> {
        let Some(rounded) = &self.rounded else { return path.query(&self.exact).all() };
        let found = path.query_located(rounded);
        found.locations().filter_map(|location| self.exact.pointer(&location.to_json_pointer())).collect()
    }
}

pub(crate) fn success(
    effect: Effect,
    http: &Http,
    body: Result<Body, Unusable>,
    mask: &Mask,
) -> (ToolResult, Option<String>) {
    let write = effect == Effect::Write;
    let body = if write && http.respond.data.is_empty() { Ok(Body::default()) } else { body };
    let unusable = match body.and_then(|body| map(&http.respond, &body, mask)) {
        Ok(mapped) => return mapped,
        Err(unusable) => unusable,
    };
    let detail = match unusable {
        Unusable::Cut => "the body was cut off or late; check the backend's log".to_owned(),
        Unusable::NotJson => "the body is not JSON; answer with JSON, or with status 204".to_owned(),
        Unusable::AnswerTooLarge => format!("the body is over {ANSWER_BYTES_MAX} bytes; return less"),
        Unusable::ResultTooLarge => format!("respond.data maps over {RESULT_BYTES_MAX} bytes; map less"),
    };
    let result = match unusable {
        // Reporting a failure here would have the visitor pay or book again.
        _ if write => ToolResult::ok(Some(ToolResult::DONE_UNREAD.into()), None),
        Unusable::Cut | Unusable::NotJson => ToolResult::error("unreadable", "The backend's answer could not be read."),
        Unusable::AnswerTooLarge | Unusable::ResultTooLarge => {
            ToolResult::error("too_large", "The answer is too large. Ask for less, if the arguments allow it.")
        }
    };
    (result, Some(detail))
}

fn map(respond: &Respond, body: &Body, mask: &Mask) -> Result<(ToolResult, Option<String>), Unusable> {
    let (mut data, mut bytes) = (Map::new(), 0);
    for (name, selection) in &respond.data {
        let mut found = Vec::new();
        // Counted node by node, because `$..*` selects far more than the body holds.
        for node in body.select(&selection.path) {
            let narrowed =
                respond.only.get(name).map(|names| narrow(node, &Vec::from_iter(names.iter().map(|it| &**it))));
            let node = narrowed.as_ref().unwrap_or(node);
            if node.to_string().len() > MASKED_BYTES_MAX {
                return Err(Unusable::ResultTooLarge);
            }
            let mut node = mask.value(node);
            if respond.mask_credentials {
                mask_credentials(&mut node);
            }
            bytes += node.to_string().len() + 1;
            if bytes > RESULT_BYTES_MAX {
                return Err(Unusable::ResultTooLarge);
            }
            found.push(node);
        }
        data.insert(name.clone(), if selection.singular { found.pop().unwrap_or_default() } else { found.into() });
    }
    // An empty list is an answer. Nothing at all is more often a mistyped path.
    let missed = bytes == 0 && !data.is_empty() && data.values().all(Value::is_null);
    let detail =
        missed.then(|| "no path in respond.data is in the body; compare them with what the backend returns".into());
    let count = data.values().find_map(Value::as_array).map(Vec::len);
    let message = respond.when_empty.as_ref().filter(|_| count == Some(0)).or(respond.message.as_ref());
    let message = message.map(|message| message.replace("{{count}}", &count.unwrap_or(0).to_string()));
    Ok((ToolResult::ok(message, (!data.is_empty()).then_some(data.into())), detail))
}

/// Keeps these names in each object, through any lists. `owner.name` keeps `name` within `owner`.
fn narrow(value: &Value, names: &[&str]) -> Value {
    let field = |(key, value): (&String, &Value)| {
        let within = Vec::from_iter(names.iter().filter_map(|name| name.strip_prefix(&**key)?.strip_prefix('.')));
        let kept = if names.contains(&&**key) {
            Some(value.clone())
        } else {
            (!within.is_empty()).then(|| narrow(value, &within))
        };
        Some((key.clone(), kept?))
    };
    match value {
        Value::Array(items) => items.iter().map(|item| narrow(item, names)).collect(),
        Value::Object(fields) => fields.iter().filter_map(field).collect(),
        _ => value.clone(),
    }
}

fn failure(respond: &Respond, status: StatusCode, body: &Body, mask: &Mask) -> (ToolResult, Option<String>) {
    let (key, remedy) = match status.as_u16() {
        300..=399 => ("redirected", Some("redirects are not followed; give the final address in `request`")),
        401 => ("unauthorized", Some("check the tool's credentials, and how the backend verifies Prusik-Signature")),
        403 => ("forbidden", None),
        404 | 410 => ("not_found", None),
        409 => ("conflict", None),
        429 => ("rate_limited", None),
        400..=499 => ("rejected", None),
        _ => ("backend_error", Some("check the backend's log")),
    };
    let chosen = respond.error.as_ref().and_then(|path| reason::at(&body.select(path)));
    let reason = quoted_reason(chosen.or_else(|| reason::usual(&body.exact)), mask);
    let message = reason.unwrap_or_else(|| format!("The backend answered {status}."));
    (ToolResult::error(key, message), remedy.map(|remedy| format!("status {status}: {remedy}")))
}

/// A server's own words, masked and short.
pub(crate) fn quoted_reason(reason: Option<String>, mask: &Mask) -> Option<String> {
    // Masked before it is shortened, or the start of a secret would survive.
    let quote = mask.text(&reason.filter(|reason| !reason.is_empty() && reason.len() <= MASKED_BYTES_MAX)?);
    Some(quote.char_indices().nth(QUOTE_CHARS_MAX).map_or(quote.clone(), |(end, _)| format!("{}…", &quote[..end])))
}
