//! Reads the error answers of many servers, and tells which kind each is.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

const OUT_OF_CREDIT: [&str; 6] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_error",
];

/// These spare a wait and name the remedy. An overflow in other words is recovered from all the same.
const OVERFLOW: [&str; 10] = [
    "context size",
    "input is too long",
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context window",
    "context limit",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "maximum model length",
];

#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: u16,
    pub message: String,
    pub request_id: String,
    pub retry_after: Option<Duration>,
    should_retry: Option<bool>,
    /// The error's type, codes, parameter and message, in lower case.
    words: String,
}

impl Refusal {
    pub fn new(status: u16, headers: &HeaderMap, body: &Value) -> Self {
        // Gemini wraps its error in an array, and old vLLM puts the fields at the top.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
        let message = [&error["message"], &body["error"], &body["detail"]].into_iter().find_map(Value::as_str);
        let status_name = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let message = message.or(status_name).unwrap_or("no explanation");
        let labels = [
            &error["type"],
            &error["code"],
            &error["param"],
            &error["details"]["error_code"],
            &error["metadata"]["raw"],
        ];
        let words: Vec<&str> = labels.into_iter().filter_map(Value::as_str).chain([message]).collect();
        let request_id = header(headers, "x-request-id").or(header(headers, "request-id"));
        Self {
            status,
            message: message.into(),
            request_id: request_id.or(body["request_id"].as_str()).unwrap_or_default().into(),
            retry_after: retry_after(headers),
            should_retry: header(headers, "x-should-retry").and_then(|value| value.parse().ok()),
            words: words.join(" ").to_lowercase(),
        }
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.words.contains(words)
    }

    pub fn is_transient(&self) -> bool {
        // llama.cpp answers 500 to requests that can never succeed.
        let lasting =
            self.mentions("image input is not supported") || self.wants_alternation() || self.is_about_call_ids();
        let by_status = matches!(self.status, 408 | 409 | 429 | 500..);
        self.should_retry.unwrap_or(by_status && !lasting && !self.is_out_of_credit() && !self.is_overflow())
    }

    pub fn is_out_of_credit(&self) -> bool {
        self.status == 402 || OUT_OF_CREDIT.iter().any(|words| self.mentions(words))
    }

    pub fn is_overflow(&self) -> bool {
        match self.status {
            413 => true,
            // OpenAI's answer to a request that is over a whole minute's allowance of tokens.
            429 => self.mentions("request too large"),
            _ => OVERFLOW.iter().any(|words| self.mentions(words)),
        }
    }

    /// Servers share no code and no words for an overflow, so only a status that means something else rules it out.
    pub fn may_be_overflow(&self) -> bool {
        let is_other = matches!(self.status, 0..=399 | 401..=409 | 429 | 503 | 504 | 529) || self.is_out_of_credit();
        self.is_overflow() || !is_other
    }

    pub fn disowns_thinking(&self) -> bool {
        self.mentions("bound to a different conversation")
            || (self.mentions("signature") && self.mentions("thinking"))
            || ["encrypted", "'reasoning'", "'rs_"].iter().any(|words| self.mentions(words))
    }

    pub fn refuses_include(&self) -> bool {
        self.status == 400 && (self.mentions("include") || self.mentions("encrypted content is not supported"))
    }

    pub fn is_about_call_ids(&self) -> bool {
        ["call id", "length of 9", "length 9"].iter().any(|words| self.mentions(words))
    }

    pub fn is_about_workspace(&self) -> bool {
        ["workspace-id", "workspace id", "workspace_id"].iter().any(|words| self.mentions(words))
    }

    /// The chat templates of Gemma and Mistral refuse two user messages in a row.
    pub fn wants_alternation(&self) -> bool {
        self.mentions("roles must alternate")
    }

    /// Refusals of images have no common code, so any refusal of the request's content may be one.
    pub fn may_be_about_images(&self) -> bool {
        matches!(self.status, 400..=500) && !matches!(self.status, 401 | 408 | 409 | 429) && !self.is_out_of_credit()
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    if let Some(seconds) = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after")) {
        return Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    let date = DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
    Timestamp::now().duration_until(date).try_into().ok()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
