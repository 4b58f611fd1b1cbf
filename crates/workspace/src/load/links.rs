//! The URLs that a workspace allows.

use std::collections::BTreeMap;

use super::values::web_url;
use crate::ceilings::LINKS_BYTES;
use crate::limits::{BUTTON_CHARS_MAX, LINK_URLS_MAX, URL_BYTES_MAX};
use crate::meaning::links;
use crate::placeholder::{self, Placeholder};
use crate::syntax::At;
use crate::syntax::manifest::{self, SwitchOr, TextOr};

pub(super) fn check_declared(at: &At, written: BTreeMap<String, TextOr<manifest::Link>>) {
    let (mut total, mut room) = (0_usize, LINKS_BYTES);
    for (name, link) in written {
        let at = at.key(&name);
        if let TextOr::Full(full) = &link {
            check_button(&at.key("button"), full);
        }
        let (url_at, url, written) = match link {
            TextOr::Text(url) => (at.clone(), Some(url), BTreeMap::new()),
            TextOr::Full(link) => (at.key("url"), link.url, link.values.unwrap_or_default()),
        };
        let Some(url) = url.as_deref().map(str::trim) else { continue };
        let (at, values) = (at.key("values"), links::values(url, &written));
        for (name, _) in values.iter().filter(|(name, list)| list.is_empty() && !at.key(name).rejected()) {
            url_at.error(format!("`{{{name}}}` has no values"), format!("List them: `values: {{{name}: [a, b]}}`."));
        }
        for name in written.keys().filter(|name| !values.contains_key(*name)) {
            at.key(name).warn(format!("the URL has no `{{{name}}}`"), "Put it in the URL, or remove these values.");
        }
        let count = values.values().fold(1, |count: usize, list| count.saturating_mul(list.len()));
        total = total.saturating_add(count);
        if count > 0 && total <= LINK_URLS_MAX {
            check_urls(&url_at, url, links::expand(url, &values, &mut room));
        }
    }
    if total > LINK_URLS_MAX {
        let message = format!("`agent.links` expands to {total} URLs, over the limit of {LINK_URLS_MAX}");
        at.error(message, "List fewer values, or let a tool or the knowledge return the URLs.");
    }
}

fn check_button(at: &At, link: &manifest::Link) {
    match &link.button {
        None | Some(SwitchOr::Switch(false)) => {}
        Some(_) if link.url.as_ref().is_some_and(|url| !url.trim().starts_with("http")) => {
            at.warn("only a web address can be a button, so this is sent as text", "Remove `button`.");
        }
        Some(SwitchOr::Full(label)) if label.trim().encode_utf16().count() > BUTTON_CHARS_MAX => {
            at.warn(
                format!("a button's label has {BUTTON_CHARS_MAX} characters at most, so this one is not used"),
                "Shorten it.",
            );
        }
        Some(_) => {}
    }
}

fn check_urls(at: &At, template: &str, urls: Option<Vec<String>>) {
    let Some(urls) = urls.filter(|urls| urls.iter().all(|url| url.len() <= URL_BYTES_MAX)) else {
        return at.reject(format!("`{}` is over the limit of {URL_BYTES_MAX} bytes", at.path), "Shorten it.");
    };
    let variable = placeholder::scan(template).iter().any(|(_, found)| !matches!(found, Placeholder::Argument(_)));
    if variable || urls.iter().any(|url| url.contains(['{', '}'])) {
        at.reject("a link takes only `{name}` placeholders", "Write the URL in full, or list `values` for each name.");
    }
    for url in urls.iter().filter(|url| !url.starts_with("mailto:") && !url.starts_with("tel:")) {
        web_url(at, url);
    }
}

pub(super) fn check_prose(at: &At, prose: Option<&str>) {
    for start in links::in_prose(prose).1 {
        let remedy = "Declare it under `agent.links` with its `values`, or let a tool return the URL.";
        at.warn(format!("the URL `{start}{{...}}` holds a placeholder, so it allows no link"), remedy);
    }
}
