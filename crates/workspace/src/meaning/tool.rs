//! A tool file: its request, its effect, its approval and what the model sees of the answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json_path::JsonPath;

use super::values::{MINUTE_MS, duration_ms, text, texts};
use super::{rules, schema};
use crate::ceilings;
use crate::policy::STAFF_EXPIRY_MS;
use crate::syntax::Stored;
use crate::syntax::manifest::{self, Backend, McpServer, SwitchOr, TextOr};
use crate::syntax::tool_file::{self, ApprovalOrNone, ToolFile, Waived};
use crate::tool::Validator;
use crate::{Approval, Approver, Effect, Http, McpTool, OAuth, Policy, Request, Respond, Run, Tool};

const VISITOR_EXPIRY_MS: i64 = 15 * MINUTE_MS;
const TIMEOUT_SECONDS: f64 = 10.0;
const WAIT_MS: i64 = 10 * MINUTE_MS;
/// The field under which the model sees the whole result of an MCP tool that maps nothing.
pub(crate) const WHOLE_RESULT: &str = "result";

/// What a tool takes from the manifest.
pub(super) struct Defaults {
    pub vatio: bool,
    pub backend: Backend,
    pub mcp: BTreeMap<String, McpServer>,
}

pub(super) fn tool(name: &str, file: Stored<ToolFile>, defaults: &Defaults) -> Tool {
    let Stored { value: written, understood, .. } = file;
    let (request, mcp) = match written.mcp {
        Some(mcp) => {
            let (server, tool) = (text(mcp.server).unwrap_or_default(), text(mcp.tool).unwrap_or_default());
            let request = defaults.mcp.get(&server).cloned().map_or_else(Default::default, to_server);
            let own = tool_file::Request { body: mcp.with.map(Into::into), timeout: mcp.timeout, ..request };
            (
                self::request(tool_file::Request { method: Some("POST".into()), ..own }, &Backend::default()),
                Some(McpTool { server, tool }),
            )
        }
        None => (request(written.request.unwrap_or_default(), &defaults.backend), None),
    };
    let effect = effect(written.effect, &request.method);
    let approval = match (effect, written.approval) {
        (Effect::Read, _) | (_, Some(ApprovalOrNone::Waived(Waived::None))) => None,
        (Effect::Write, Some(ApprovalOrNone::Needed(written))) => Some(approval(written)),
        // Only a version of store format 1 has such a file: `load` writes `effect: write` into any that it accepts.
        (Effect::Write, None) if defaults.vatio && written.effect.is_none() && mcp.is_none() => None,
        (Effect::Write, None) => Some(approval(Default::default())),
    };
    let parameters = schema::of_object(written.parameters);
    let is_finite = schema::subschemas(&parameters, ceilings::SCHEMA_LEVELS, ceilings::SUBSCHEMAS).is_ok();
    let validator = is_finite.then(|| schema::compile(&parameters).ok()).flatten().map(Arc::new).map(Validator::Schema);
    let mut respond = written.respond.unwrap_or_default();
    if mcp.is_some() {
        respond.data.get_or_insert_with(|| [(WHOLE_RESULT.to_owned(), "$".into())].into_iter().collect());
    }
    let respond = self::respond(respond);
    let wait_ms = match written.slow {
        None | Some(SwitchOr::Switch(false)) => None,
        Some(SwitchOr::Switch(true)) => Some(WAIT_MS),
        Some(SwitchOr::Full(slow)) => Some(duration_ms(slow.expires_in.as_deref()).unwrap_or(WAIT_MS)),
    };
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
            wait_ms,
            approval,
            given: given.unwrap_or_default(),
            rules: rules.unwrap_or_default(),
            ..Policy::read()
        },
        run: Run::Http(Box::new(Http { request, respond: respond.unwrap_or_default(), mcp })),
        parameters: parameters.into(),
        validator,
    }
}

pub(crate) fn method(written: Option<String>) -> String {
    text(written).map_or_else(|| "GET".to_owned(), |method| method.to_uppercase())
}

/// That of its request. An MCP call is a POST.
pub(crate) fn method_of(file: &ToolFile) -> String {
    match &file.mcp {
        Some(_) => "POST".into(),
        None => method(file.request.as_ref().and_then(|request| request.method.clone())),
    }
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

fn to_server(McpServer { url, headers, oauth }: McpServer) -> tool_file::Request {
    tool_file::Request { base_url: url, headers, oauth, ..Default::default() }
}

/// How a server is reached when no tool is called.
pub(super) fn server(written: McpServer) -> Request {
    request(tool_file::Request { method: Some("POST".into()), ..to_server(written) }, &Backend::default())
}

pub(super) fn oauth(written: manifest::OAuth) -> OAuth {
    let [token_url, client_id, client_secret] =
        [written.token_url, written.client_id, written.client_secret].map(|it| text(it).unwrap_or_default());
    let scope = text(Some(texts(written.scope).join(" ")));
    OAuth { token_url, client_id, client_secret, scope, audience: text(written.audience) }
}

fn request(written: tool_file::Request, backend: &Backend) -> Request {
    let path = text(written.path).unwrap_or_default();
    let usual_url = text(backend.base_url.clone());
    let base_url = text(written.base_url).or(usual_url.clone()).unwrap_or_default();
    let (own, none) = (written.headers.unwrap_or_default(), Backend::default());
    let backend = if written.inherit == Some(false) { &none } else { backend };
    // A token goes only to the backend that it was fetched for.
    let takes_token = usual_url.is_none_or(|usual| usual.trim_end_matches('/') == base_url.trim_end_matches('/'))
        && !own.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
    Request {
        method: method(written.method),
        base_url,
        path: if path.is_empty() || path.starts_with('/') { path } else { format!("/{path}") },
        query: written.query.unwrap_or_default(),
        headers: headers(&own, backend),
        oauth: written.oauth.or(backend.oauth.clone().filter(|_| takes_token)).map(oauth),
        body: written.body,
        no_body: written.no_body.unwrap_or(false),
        join: written.join.unwrap_or_default(),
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
    let only = written.only.into_iter().flatten().map(|(field, names)| (field, texts(Some(names)))).collect();
    Some(Respond {
        data: data.collect::<Option<_>>()?,
        only,
        mask_credentials: written.mask_credentials == Some(true),
        message,
        when_empty,
        error,
        links,
    })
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
