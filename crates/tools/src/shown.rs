//! A call's method and URL, as the engineer on call is shown them.

use prusik_workspace::placeholder::{self, Placeholder};
use prusik_workspace::{Http, Request};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::Invocation;
use crate::mask::{MASK, is_public_origin};
use crate::request::prepare;

const CHARS_MAX: usize = 2_000;
/// Stands for the base URL and for each secret while the rest is built, since no encoding changes it.
const STAND_IN: &str = "prusik-hidden";

/// It is built again without the secrets, since one that is short or has been re-encoded would escape a mask.
pub(crate) fn shown(http: &Http, call: &Invocation<'_>) -> String {
    let hidden = SecretString::from(STAND_IN);
    let secrets = call.secrets.keys().map(|name| (name.clone(), hidden.clone())).collect();
    let bare = Request { base_url: format!("http://{STAND_IN}"), ..http.request.clone() };
    let prepared =
        prepare(None, &bare, &Invocation { secrets: &secrets, token: call.token.and(Some(&hidden)), ..*call });
    let rest = prepared.map(|request| request.url[url::Position::BeforePath..].replace(STAND_IN, MASK));
    let (base, rest) = (address(&http.request.base_url, call), rest.unwrap_or_default());
    let line = match &http.mcp {
        Some(mcp) => format!("POST {base} (MCP tool {})", mcp.tool),
        None => format!("{} {}{rest}", http.request.method, base.trim_end_matches('/')),
    };
    line.chars().take(CHARS_MAX).collect()
}

/// A secret in it keeps its name, unless it is only a public host's address.
pub(crate) fn address(template: &str, call: &Invocation<'_>) -> String {
    let url = match placeholder::scan(template).as_slice() {
        [] => Url::parse(template).ok(),
        [(range, Placeholder::Env(name))] if range.len() == template.len() => {
            call.secrets.get(*name).and_then(|it| Url::parse(it.expose_secret().trim()).ok()).filter(is_public_origin)
        }
        _ => None,
    };
    let Some(mut url) = url else { return template.into() };
    // These fail only for a URL with no host.
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}
