//! A tool file: its effect, its approval and what the model sees of the answer.

use std::collections::BTreeMap;

use serde_json_path::JsonPath;

use super::parameters::Parameters;
use super::request::{self, Backend};
use super::values::{HOUR_MS, MINUTE_MS, duration_ms, items, text};
use crate::limits::JSONPATH_GROUPS_MAX;
use crate::syntax::At;
use crate::syntax::manifest::TextOr;
use crate::syntax::tool_file::{self, ApprovalOrNone, ToolFile, Waived};
use crate::{Access, Approval, Approver, Effect, Limit, Respond, Tool, placeholder};

const VISITOR_EXPIRY_MS: i64 = 15 * MINUTE_MS;
const STAFF_EXPIRY_MS: i64 = 24 * HOUR_MS;

/// What a tool takes from the manifest.
pub(super) struct Defaults {
    pub vatio: bool,
    pub has_auth: bool,
    pub backend: Backend,
}

impl Defaults {
    /// For a manifest that cannot be read: no tool is blamed for what it might have supplied.
    pub fn unknown(vatio: bool) -> Self {
        Self { vatio, has_auth: true, backend: Backend { base_url: Some(String::new()), headers: BTreeMap::new() } }
    }
}

pub(super) fn tool(at: &At, name: &str, written: ToolFile, defaults: &Defaults) -> Option<Tool> {
    let access = written.access.unwrap_or_default();
    if access == Access::Private && !defaults.has_auth {
        at.key("access").warn("no visitor can sign in, so this tool never runs", "Add `auth` to the manifest.");
    }
    let parameters = Parameters::new(at.key("parameters"), written.parameters, access);
    let signed_in = access == Access::Private || at.key("access").rejected();
    let request =
        written.request.map(|r| request::request(&at.key("request"), r, &parameters, signed_in, &defaults.backend));

    let method = request.as_ref().map_or("GET", |request| &request.method);
    let effect = written.effect.unwrap_or(if method == "GET" { Effect::Read } else { Effect::Write });
    let as_in_vatio = defaults.vatio && written.effect.is_none() && written.approval.is_none();
    if written.effect.is_none() && effect == Effect::Write {
        let outcome = if as_in_vatio { "runs at once, as in Vatio" } else { "is treated as a write" };
        let remedy = "Add `effect: write` to have each call approved, or `effect: read` if it changes nothing.";
        at.key("request").key("method").warn(format!("this {method} tool has no `effect`, so it {outcome}"), remedy);
    }
    let approval = match (effect, written.approval) {
        (Effect::Read, Some(ApprovalOrNone::Needed(_))) if request.is_some() && !at.key("effect").rejected() => {
            at.key("approval").error("a read runs at once, unapproved", "Set `effect: write`, or remove `approval`.");
            None
        }
        (_, Some(ApprovalOrNone::Needed(written))) => Some(approval(&at.key("approval"), written, &parameters)),
        (Effect::Read, None) | (_, Some(ApprovalOrNone::Waived(Waived::None))) => None,
        (Effect::Write, None) => (!as_in_vatio).then(|| approval(at, Default::default(), &parameters)),
    };
    let respond = respond(&at.key("respond"), written.respond.unwrap_or_default());
    if effect == Effect::Read && request.is_some() && !at.key("respond").is_written() {
        at.warn(
            "the model sees nothing of this tool's answer",
            "Map what it needs: `respond: {data: {status: $.status}}`.",
        );
    }
    Some(Tool {
        name: name.to_owned(),
        description: text(written.description)?,
        when_to_use: text(written.when_to_use),
        idempotent: written.idempotent.unwrap_or(false),
        request: request?,
        validator: parameters.validator?,
        parameters: parameters.schema,
        access,
        effect,
        approval,
        respond,
    })
}

fn approval(at: &At, written: tool_file::Approval, parameters: &Parameters) -> Approval {
    let by = written.by.unwrap_or_default();
    let summary = text(written.summary);
    for name in placeholder::arguments(summary.as_deref().unwrap_or_default()) {
        parameters.expect(&at.key("summary"), name);
    }
    let limits = written.limits.unwrap_or_default();
    for (name, limit) in &limits {
        check_limit(&at.key("limits").key(name), name, limit, parameters);
    }
    let expires_in_ms = duration_ms(&at.key("expires_in"), written.expires_in).unwrap_or(match by {
        Approver::Visitor => VISITOR_EXPIRY_MS,
        Approver::Staff => STAFF_EXPIRY_MS,
    });
    Approval { by, summary, expires_in_ms, limits }
}

fn check_limit(at: &At, name: &str, limit: &Limit, parameters: &Parameters) {
    match (limit.min, limit.max) {
        (None, None) if !at.key("min").rejected() && !at.key("max").rejected() => {
            at.error(format!("the limit on `{name}` is empty"), "Give `min`, `max` or both.");
        }
        (Some(min), Some(max)) if min > max => at.error("`min` is above `max`", "Swap them."),
        _ => {}
    }
    let Some(schema) = parameters.expect(at, name) else { return };
    if matches!(schema["type"].as_str(), Some("boolean" | "array" | "object")) {
        at.error(format!("`{name}` is not a number, so it cannot have a limit"), "Give it `type: number`.");
    } else if !parameters.is_required(name) {
        at.warn(format!("a call without `{name}` escapes this limit"), "Add it to `parameters.required`.");
    }
}

fn respond(at: &At, written: tool_file::Respond) -> Respond {
    let fields = written.data.unwrap_or_default();
    let mut data = Vec::new();
    for (name, path) in &fields {
        data.extend(
            json_path(&at.key("data").key(name), path.as_str().unwrap_or_default().trim())
                .map(|path| (name.clone(), path.into())),
        );
    }
    let links = written.links.map(|links| items(&at.key("links"), Some(links)));
    for (link, name) in links.iter().flatten() {
        if !fields.contains_key(name) && !at.key("data").key(name).rejected() {
            let remedy = link.suggest(name, fields.keys().map(String::as_str), "Name only fields that it maps.");
            link.error(format!("`respond.data` has no field `{name}`"), remedy);
        }
    }
    let (message, when_empty) = match written.message {
        None => (None, None),
        Some(TextOr::Text(message)) => (text(Some(message)), None),
        Some(TextOr::Full(message)) => (text(message.default), text(message.when_empty)),
    };
    if message.iter().chain(&when_empty).any(|text| text.replace("{{count}}", "").contains("{{")) {
        at.key("message").warn("only `{{count}}` is filled in a message", "Map other values under `respond.data`.");
    }
    Respond { data, message, when_empty, links: links.map(|links| links.into_iter().map(|(_, name)| name).collect()) }
}

fn json_path(at: &At, written: &str) -> Option<JsonPath> {
    // The parser recurses at each parenthesis, and backtracks at each filter.
    if written.matches(['(', '?']).count() > JSONPATH_GROUPS_MAX {
        at.error(
            format!("`{}` is over the limit of {JSONPATH_GROUPS_MAX} filters and parentheses", at.path),
            "Simplify it.",
        );
        return None;
    }
    let remedy = "Start at `$`, the whole body: `$.status`, `$.items[*].name` or `$['odd-name']`.";
    JsonPath::parse(written).map_err(|error| at.error(format!("`{}` is not a JSONPath: {error}", at.path), remedy)).ok()
}
