//! A tool file: its request, its effect, its approval and what the model sees of the answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json_path::JsonPath;

use super::values::{MINUTE_MS, duration_ms, text, texts};
use super::{rules, schema};
use crate::ceilings;
use crate::policy::STAFF_EXPIRY_MS;
use crate::syntax::Stored;
use crate::syntax::manifest::{Backend, TextOr};
use crate::syntax::tool_file::{self, ApprovalOrNone, ToolFile, Waived};
use crate::tool::Validator;
use crate::{Approval, Approver, Effect, Http, Policy, Request, Respond, Run, Tool};

const VISITOR_EXPIRY_MS: i64 = 15 * MINUTE_MS;
const TIMEOUT_SECONDS: f64 = 10.0;

/// What a tool takes from the manifest.
pub(super) struct Defaults {
    pub vatio: bool,
    pub backend: Backend,
}

pub(super) fn tool(name: &str, file: Stored<ToolFile>, defaults: &Defaults) -> Tool {
    let Stored { value: written, understood, .. } = file;
    let request = request(written.request.unwrap_or_default(), &defaults.backend);
    let effect = effect(written.effect, &request.method);
    let approval = match (effect, written.approval) {
        (Effect::Read, _) | (_, Some(ApprovalOrNone::Waived(Waived::None))) => None,
        (Effect::Write, Some(ApprovalOrNone::Needed(written))) => Some(approval(written)),
        // Only a version of store format 1 has such a file: `load` writes `effect: write` into any that it accepts.
        (Effect::Write, None) if defaults.vatio && written.effect.is_none() => None,
        (Effect::Write, None) => Some(approval(Default::default())),
    };
    let parameters = schema::of_object(written.parameters);
    let is_finite = schema::subschemas(&parameters, ceilings::SCHEMA_LEVELS, ceilings::SUBSCHEMAS).is_ok();
    let validator = is_finite.then(|| schema::compile(&parameters).ok()).flatten().map(Arc::new).map(Validator::Schema);
    let respond = respond(written.respond.unwrap_or_default());
    let (given, rules) = (rules::given(written.given), rules::rules(written.rules));
    Tool {
        name: name.to_owned(),
        description: text(written.description).unwrap_or_default(),
        when_to_use: text(written.when_to_use),
        understood: understood && validator.is_some() && respond.is_some() && given.is_some() && rules.is_some(),
        policy: Policy {
            access: written.access.unwrap_or_default(),
            effect,
            idempotent: written.idempotent.unwrap_or(false),
            approval,
            given: given.unwrap_or_default(),
            rules: rules.unwrap_or_default(),
            ..Policy::read()
        },
        run: Run::Http(Box::new(Http { request, respond: respond.unwrap_or_default() })),
        parameters,
        validator,
    }
}

pub(crate) fn method(written: Option<String>) -> String {
    text(written).map_or_else(|| "GET".to_owned(), |method| method.to_uppercase())
}

pub(crate) fn effect(written: Option<Effect>, method: &str) -> Effect {
    written.unwrap_or(if method == "GET" { Effect::Read } else { Effect::Write })
}

/// A tool's own header replaces the backend's of the same name.
pub(crate) fn headers(own: &BTreeMap<String, String>, backend: &Backend) -> BTreeMap<String, String> {
    let is_replaced = |name: &String| own.keys().any(|own| own.eq_ignore_ascii_case(name));
    let inherited = backend.headers.iter().flatten().filter(|(name, _)| !is_replaced(name));
    own.iter().chain(inherited).map(|(name, value)| (name.clone(), value.trim().to_owned())).collect()
}

fn request(written: tool_file::Request, backend: &Backend) -> Request {
    let path = text(written.path).unwrap_or_default();
    Request {
        method: method(written.method),
        base_url: text(written.base_url).or_else(|| text(backend.base_url.clone())).unwrap_or_default(),
        path: if path.is_empty() || path.starts_with('/') { path } else { format!("/{path}") },
        query: written.query.unwrap_or_default(),
        headers: headers(&written.headers.unwrap_or_default(), backend),
        body: written.body,
        requires: texts(written.requires).iter().map(|name| name.trim_start_matches('$').to_owned()).collect(),
        timeout_ms: (written.timeout.unwrap_or(TIMEOUT_SECONDS) * 1000.0).ceil() as u64,
    }
}

fn approval(written: tool_file::Approval) -> Approval {
    let by = written.by.unwrap_or_default();
    let expires_in_ms = duration_ms(written.expires_in.as_deref()).unwrap_or(match by {
        Approver::Visitor => VISITOR_EXPIRY_MS,
        Approver::Staff => STAFF_EXPIRY_MS,
    });
    Approval { by, summary: text(written.summary), expires_in_ms, limits: written.limits.unwrap_or_default() }
}

/// `None` if a path cannot be read.
fn respond(written: tool_file::Respond) -> Option<Respond> {
    let parse = |path: &str| (groups(path) <= ceilings::JSONPATH_GROUPS).then(|| JsonPath::parse(path.trim()).ok())?;
    let data = written.data.into_iter().flatten().map(|(name, path)| Some((name, parse(path.as_str()?)?.into())));
    let error = match written.error {
        Some(path) => Some(parse(&path)?),
        None => None,
    };
    let (message, when_empty) = messages(written.message);
    let links = written.links.map(|links| texts(Some(links)));
    Some(Respond { data: data.collect::<Option<_>>()?, message, when_empty, error, links })
}

/// The usual message, and the one for an empty list.
pub(crate) fn messages(written: Option<TextOr<tool_file::Message>>) -> (Option<String>, Option<String>) {
    match written {
        None => (None, None),
        Some(TextOr::Text(message)) => (text(Some(message)), None),
        Some(TextOr::Full(message)) => (text(message.default), text(message.when_empty)),
    }
}

/// The JSONPath parser recurses at each parenthesis, and backtracks at each filter.
pub(crate) fn groups(json_path: &str) -> usize {
    json_path.matches(['(', '?']).count()
}
