//! A tool file: its effect, its approval and what the model sees of the answer.

use serde_json_path::JsonPath;

use super::inherited::Inherited;
use super::parameters::Parameters;
use super::values::{check_duration, items};
use super::{links, mcp, request};
use crate::limits::JSONPATH_GROUPS_MAX;
use crate::meaning::tool;
use crate::syntax::At;
use crate::syntax::manifest::SwitchOr;
use crate::syntax::tool_file::{self, ApprovalOrNone, ToolFile};
use crate::{Access, Effect, Limit, placeholder};

pub(super) fn check(at: &At, written: ToolFile, inherited: &Inherited) {
    links::check_prose(&at.key("when_to_use"), written.when_to_use.as_deref());
    let method = tool::method_of(&written);
    let access = written.access.unwrap_or_default();
    if access == Access::Private && !inherited.has_auth {
        at.key("access").warn("no visitor can sign in, so this tool never runs", "Add `auth` to the manifest.");
    }
    let parameters = Parameters::check(at.key("parameters"), written.parameters, access);
    let signed_in = access == Access::Private || at.key("access").rejected();
    let (has_request, is_mcp) = (written.request.is_some() || written.mcp.is_some(), written.mcp.is_some());
    match (written.request, written.mcp) {
        (Some(request), None) => request::check(&at.key("request"), request, &parameters, signed_in, inherited),
        (None, Some(call)) => mcp::check(&at.key("mcp"), call, &parameters, signed_in, inherited),
        (Some(_), Some(_)) => at.key("mcp").error("a tool has `request` or `mcp`, and this has both", "Remove one."),
        (None, None) if at.key("request").rejected() || at.key("mcp").rejected() || misspells_request(at) => {}
        (None, None) => at.key("request").reject(
            "`request` is missing or empty",
            "Add `request:`. The HTTP request, such as `{method: GET, path: /orders}`. An MCP tool has `mcp:` instead.",
        ),
    }
    if let Some(SwitchOr::Full(slow)) = &written.slow {
        check_duration(&at.key("async").key("expires_in"), slow.expires_in.as_deref());
    }
    if is_mcp && !matches!(written.slow, None | Some(SwitchOr::Switch(false))) {
        at.key("async").error("an MCP server cannot post a result later", "Remove `async`, or use an HTTP `request`.");
    }

    let effect = tool::effect(written.effect, &method);
    if written.effect.is_none() && effect == Effect::Write {
        let outcome = if written.approval.is_none() { " that the visitor must approve each time" } else { "" };
        let remedy =
            "If it only looks something up, add `effect: read` to run it at once. If not, add `effect: write`.";
        let (at, kind) = if is_mcp { (at.key("mcp"), "MCP") } else { (at.key("request").key("method"), &*method) };
        at.warn(format!("this {kind} tool has no `effect`, so it is a write{outcome}"), remedy);
    }
    match written.approval {
        Some(ApprovalOrNone::Needed(_)) if effect == Effect::Read && has_request && !at.key("effect").rejected() => {
            at.key("approval").error("a read runs at once, unapproved", "Set `effect: write`, or remove `approval`.");
        }
        Some(ApprovalOrNone::Needed(written)) => check_approval(&at.key("approval"), written, &parameters),
        Some(ApprovalOrNone::Waived(_)) | None => {}
    }
    check_respond(&at.key("respond"), written.respond.unwrap_or_default());
    if effect == Effect::Read && has_request && !is_mcp && !at.key("respond").is_written() {
        at.warn(
            "the model sees nothing of this tool's answer",
            "Map what it needs: `respond: {data: {status: $.status}}`.",
        );
    }
}

fn misspells_request(at: &At) -> bool {
    let is_near = |key: &str| key != "request" && strsim::damerau_levenshtein(&key.to_lowercase(), "request") <= 2;
    at.node.is_some_and(|node| node.entries().into_iter().any(|(key, _)| is_near(key)))
}

fn check_approval(at: &At, written: tool_file::Approval, parameters: &Parameters) {
    for name in placeholder::arguments(written.summary.as_deref().unwrap_or_default()) {
        parameters.expect(&at.key("summary"), name);
    }
    for (name, limit) in written.limits.iter().flatten() {
        check_limit(&at.key("limits").key(name), name, limit, parameters);
    }
    check_duration(&at.key("expires_in"), written.expires_in.as_deref());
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

fn check_respond(at: &At, written: tool_file::Respond) {
    let fields = written.data.unwrap_or_default();
    for (name, path) in &fields {
        check_json_path(&at.key("data").key(name), path.as_str().unwrap_or_default().trim());
    }
    written.error.iter().for_each(|path| check_json_path(&at.key("error"), path.trim()));
    let narrowed = written.only.into_iter().flatten().map(|(name, _)| (at.key("only").key(&name), name));
    for (link, name) in items(&at.key("links"), written.links).into_iter().chain(narrowed) {
        if !fields.contains_key(&name) && !at.key("data").key(&name).rejected() {
            let remedy = link.suggest(&name, fields.keys().map(String::as_str), "Name only fields that it maps.");
            link.error(format!("`respond.data` has no field `{name}`"), remedy);
        }
    }
    let (message, when_empty) = tool::messages(written.message);
    if message.iter().chain(&when_empty).any(|text| text.replace("{{count}}", "").contains("{{")) {
        at.key("message").warn("only `{{count}}` is filled in a message", "Map other values under `respond.data`.");
    }
}

fn check_json_path(at: &At, written: &str) {
    if tool::groups(written) > JSONPATH_GROUPS_MAX {
        let message = format!("`{}` is over the limit of {JSONPATH_GROUPS_MAX} filters and parentheses", at.path);
        at.error(message, "Simplify it.");
    } else if let Err(error) = JsonPath::parse(written) {
        let remedy = "Start at `$`, the whole body: `$.status`, `$.items[*].name` or `$['odd-name']`.";
        at.error(format!("`{}` is not a JSONPath: {error}", at.path), remedy);
    }
}
