//! Client credentials, for the backend, a tool or an MCP server.

use std::collections::BTreeMap;

use super::placeholders::{check_address, known_placeholders};
use crate::meaning::values::texts;
use crate::placeholder::Placeholder;
use crate::syntax::At;
use crate::syntax::manifest::OAuth;

/// `parent` holds both `oauth` and `headers`.
pub(super) fn check(parent: &At, written: Option<&OAuth>, headers: Option<&BTreeMap<String, String>>) {
    let (Some(written), at) = (written, parent.key("oauth")) else { return };
    if let Some(name) = headers.into_iter().flat_map(BTreeMap::keys).find(|it| it.eq_ignore_ascii_case("authorization"))
    {
        parent.key("headers").key(name).error(format!("`oauth` sets `{name}` itself"), "Keep one of the two.");
    }
    check_address(&at.key("token_url"), written.token_url.clone());
    let scope = Some(texts(written.scope.clone()).join(" "));
    let values = [
        ("client_id", &written.client_id),
        ("client_secret", &written.client_secret),
        ("scope", &scope),
        ("audience", &written.audience),
    ];
    for (key, value) in values.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
        let found = known_placeholders(&at.key(key), value);
        if found.iter().any(|found| !matches!(found, Placeholder::Env(_) | Placeholder::Unknown(_))) {
            let message = format!("`{key}` takes only `$env.NAME`, since one token serves every visitor");
            at.key(key).error(message, "Send the rest in the tool's request.");
        } else if let Some(name) = value.strip_prefix('$').filter(|_| found.is_empty() && key != "client_secret") {
            at.key(key)
                .warn(format!("`{key}` is sent as it is written"), format!("For a secret, write `$env.{name}`."));
        } else if key == "client_secret" && found.is_empty() {
            let remedy = "Write `$env.NAME` in its place, and store it with `prusik secrets set NAME`.";
            at.key(key).error("`client_secret` would be stored with every version of the workspace", remedy);
        }
    }
}
