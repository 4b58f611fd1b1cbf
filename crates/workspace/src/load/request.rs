//! A tool's HTTP request, and where each kind of placeholder may stand in it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::inherited::Inherited;
use super::oauth;
use super::parameters::Parameters;
use super::placeholders::{check_address, known_placeholders};
use super::values::items;
use crate::limits::TIMEOUT_SECONDS_MAX;
use crate::meaning::tool;
use crate::meaning::values::text;
use crate::placeholder::{self, Placeholder};
use crate::syntax::manifest::Backend;
use crate::syntax::{At, tool_file};

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const REQUIRABLE: [&str; 3] = ["contact.phone_number", "auth.subject", "auth.token"];
const ENGINE_HEADERS: [&str; 6] =
    ["prusik-signature", "prusik-callback", "idempotency-key", "host", "content-length", "transfer-encoding"];

/// Says whether it has a `base_url`, or was meant to.
pub(super) fn check_backend(at: &At, written: &Backend) -> bool {
    written.headers.iter().for_each(|headers| check_headers(&at.key("headers"), headers));
    oauth::check(at, written.oauth.as_ref(), written.headers.as_ref());
    check_base_url(&at.key("base_url"), written.base_url.clone())
}

pub(super) fn check(at: &At, written: tool_file::Request, parameters: &Parameters, signed_in: bool, from: &Inherited) {
    let mut bindings = Bindings::new(parameters, signed_in);
    let method = tool::method(written.method);
    if !METHODS.contains(&method.as_str()) {
        let remedy = format!("Use one of {}.", METHODS.join(", "));
        at.key("method").reject(format!("`{method}` is not a supported method"), remedy);
    }
    if !check_base_url(&at.key("base_url"), written.base_url) && !from.has_base_url {
        at.error(
            "the request has no `base_url`",
            "Add it here, or for every tool as `backend.base_url` in the manifest.",
        );
    }
    bindings.path(&at.key("path"), &text(written.path).unwrap_or_default());
    bindings.fields(&at.key("query"), &written.query.unwrap_or_default());
    if let Some(body) = &written.body {
        bindings.value(&at.key("body"), body);
        if method == "GET" {
            at.key("body").warn("most servers ignore the body of a GET", "Use `query`, or set `method: POST`.");
        }
    }
    if written.no_body == Some(true) && written.body.is_some() {
        at.key("no_body").error("the request has both `body` and `no_body`", "Keep one of the two.");
    }
    for name in written.join.iter().flat_map(BTreeMap::keys) {
        parameters.expect(&at.key("join").key(name), name);
    }
    oauth::check(at, written.oauth.as_ref(), written.headers.as_ref());
    let (own, none) = (written.headers.unwrap_or_default(), Backend::default());
    check_headers(&at.key("headers"), &own);
    for (name, value) in tool::headers(&own, if written.inherit == Some(false) { &none } else { &from.backend }) {
        let origin = if own.contains_key(&name) { "" } else { " (in `backend.headers`)" };
        bindings.identity(&at.key("headers").key(&name), &value, origin);
    }
    items(&at.key("requires"), written.requires).iter().for_each(|(at, name)| bindings.requirement(at, name));
    if !["path", "query", "body"].iter().any(|key| at.key(key).rejected()) {
        parameters.warn_unsent(&bindings.sent);
    }
    check_timeout(&at.key("timeout"), written.timeout);
}

pub(super) fn check_timeout(at: &At, written: Option<f64>) {
    if written.is_some_and(|seconds| seconds <= 0.0 || seconds > TIMEOUT_SECONDS_MAX) {
        let message = format!("`timeout` must be above 0 and at most {TIMEOUT_SECONDS_MAX}");
        at.error(message, "Give it in seconds, such as `timeout: 10`. For a request that takes longer, use `async`.");
    }
}

/// Says whether there is one, or was meant to be.
fn check_base_url(at: &At, written: Option<String>) -> bool {
    let Some(url) = text(written) else { return at.rejected() };
    if url.contains(['?', '#']) {
        at.error("`base_url` cannot hold `?` or `#`", "Put parameters under `query`.");
    } else {
        check_address(at, Some(url));
    }
    true
}

pub(super) fn check_headers(at: &At, written: &BTreeMap<String, String>) {
    let mut seen = BTreeSet::new();
    for (name, value) in written {
        let value = value.trim();
        let (at, lower) = (at.key(name), name.to_lowercase());
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
            at.error(format!("`{name}` is not a header's name"), "Use letters, digits and `-`.");
        } else if ENGINE_HEADERS.contains(&lower.as_str()) {
            at.error(format!("the engine sets `{name}` itself"), "Remove it.");
        } else if !seen.insert(lower.clone()) {
            at.error(format!("`{name}` is set twice, in different letter case"), "Keep one of the two.");
        }
        let found = known_placeholders(&at, value);
        if value.contains(char::is_control) {
            at.error(format!("the value of `{name}` has a line break or control character"), "Write it on one line.");
        } else if found.iter().any(|found| matches!(found, Placeholder::Argument(_))) {
            at.error("a header cannot take an argument", "Send the argument in `path`, `query` or `body`.");
        } else if found.is_empty() && (lower == "authorization" || lower.ends_with("api-key")) {
            let remedy = "Write `$env.NAME` in its place, and store it with `prusik secrets set NAME`.";
            at.warn(format!("the credential in `{name}` is stored with every version of the workspace"), remedy);
        }
    }
}

pub(super) struct Bindings<'a> {
    parameters: &'a Parameters<'a>,
    signed_in: bool,
    /// The arguments that the request carries.
    sent: BTreeSet<String>,
}

impl<'a> Bindings<'a> {
    pub fn new(parameters: &'a Parameters<'a>, signed_in: bool) -> Self {
        Self { parameters, signed_in, sent: BTreeSet::new() }
    }

    fn path(&mut self, at: &At, path: &str) {
        self.text(at, path);
        let names: Vec<&str> = placeholder::arguments(path).collect();
        if path.contains("://") {
            at.error("`path` is a whole URL", "Put the scheme and host in `base_url`.");
        } else if path.contains(['?', '#']) {
            at.error("`path` cannot hold `?` or `#`", "Put parameters under `query`.");
        } else if path.matches(['{', '}']).count() != 2 * names.len() {
            at.error("`path` has a brace that belongs to no `{name}`", "Write each argument as `{name}`.");
        }
        for name in names.into_iter().filter(|name| self.parameters.is_optional(name)) {
            at.warn(format!("a call without `{name}` cannot fill the path"), "Add it to `parameters.required`.");
        }
    }

    pub fn fields(&mut self, at: &At, fields: &serde_json::Map<String, Value>) {
        for (name, value) in fields {
            if value.is_null() {
                self.argument(&at.key(name), name);
            }
            self.value(&at.key(name), value);
        }
    }

    fn value(&mut self, at: &At, value: &Value) {
        match value {
            Value::String(text) => self.text(at, text),
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| self.value(&at.item(index), item)),
            Value::Object(fields) => self.fields(at, fields),
            Value::Number(_) if at.node.and_then(|node| node.text()).is_some_and(crate::numbers::is_long) => {
                at.error("this number has too many digits, and would be rounded", "Put quotes around it.");
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn text(&mut self, at: &At, text: &str) {
        self.identity(at, text, "");
        for found in known_placeholders(at, text) {
            if let Placeholder::Argument(name) = found {
                self.argument(at, name);
            }
        }
    }

    fn argument(&mut self, at: &At, name: &str) {
        self.parameters.expect(at, name);
        self.sent.insert(name.to_owned());
    }

    pub fn identity(&self, at: &At, text: &str, origin: &str) {
        let mut found = placeholder::scan(text).into_iter();
        let identity = found.find(|(_, found)| matches!(found, Placeholder::Subject | Placeholder::Token));
        if let Some((range, _)) = identity.filter(|_| !self.signed_in) {
            let message = format!("a public tool cannot use `{}`{origin}", &text[range]);
            at.error(message, "Set `access: private`, so that the tool runs only for a signed-in visitor.");
        }
    }

    fn requirement(&self, at: &At, written: &str) {
        let name = written.trim_start_matches('$');
        if !REQUIRABLE.contains(&name) {
            at.error(format!("a request cannot require `{name}`"), format!("Use one of {}.", REQUIRABLE.join(", ")));
        }
        self.identity(at, &format!("${name}"), "");
    }
}
