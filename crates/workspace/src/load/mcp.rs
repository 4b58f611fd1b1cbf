//! The manifest's MCP servers, and a tool file that calls one.

use std::collections::BTreeMap;

use super::inherited::Inherited;
use super::parameters::Parameters;
use super::placeholders::check_address;
use super::request::{Bindings, check_headers, check_timeout};
use super::{is_name, oauth};
use crate::limits::NAME_CHARS_MAX;
use crate::syntax::At;
use crate::syntax::manifest::McpServer;
use crate::syntax::tool_file::Mcp;

pub(super) fn check_servers(at: &At, servers: &BTreeMap<String, McpServer>) {
    for (name, server) in servers {
        let at = at.key(name);
        if !is_name(name) {
            let remedy = format!("Use up to {NAME_CHARS_MAX} of a-z, 0-9, `_` and `-`.");
            at.error(format!("`{name}` cannot be a server's name"), remedy);
        }
        check_address(&at.key("url"), server.url.clone());
        server.headers.iter().for_each(|headers| check_headers(&at.key("headers"), headers));
        oauth::check(&at, server.oauth.as_ref(), server.headers.as_ref());
    }
}

pub(super) fn check(at: &At, written: Mcp, parameters: &Parameters, signed_in: bool, from: &Inherited) {
    let (mut bindings, fixed) = (Bindings::new(parameters, signed_in), written.with.unwrap_or_default());
    bindings.fields(&at.key("with"), &fixed);
    for name in fixed.keys().filter(|name| parameters.names().any(|parameter| parameter == *name)) {
        let message = format!("`with` sets `{name}`, so the model's value would be dropped");
        at.key("with").key(name).error(message, "Remove it from `parameters`, and from `required` there.");
    }
    check_timeout(&at.key("timeout"), written.timeout);
    let (Some(servers), Some(name), at) = (&from.mcp, written.server, at.key("server")) else { return };
    let Some(server) = servers.get(name.trim()) else {
        let remedy = at.suggest(&name, servers.keys().map(String::as_str), "Add it under `mcp` in the manifest.");
        return at.error(format!("there is no MCP server `{name}`"), remedy);
    };
    for value in server.headers.iter().flat_map(BTreeMap::values) {
        bindings.identity(&at, value, &format!(" (in `mcp.{name}.headers`)"));
    }
}
