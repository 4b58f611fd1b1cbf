//! The URLs that a workspace allows.

use std::collections::{BTreeMap, BTreeSet};

use super::values::{items, text, web_url};
use crate::limits::{LINK_URLS_MAX, URL_BYTES_MAX};
use crate::placeholder::{self, Placeholder};
use crate::syntax::At;
use crate::syntax::manifest::{self, TextOr, Texts};
use crate::{Agent, AllowedUrl, Business, Link};

/// Stands for `{` while links are found, so that a template is not cut short into a URL of its own.
const BRACE: &str = "x0brace0x";

pub(super) fn declared(at: &At, written: BTreeMap<String, TextOr<manifest::Link>>) -> Vec<Link> {
    let mut total: usize = 0;
    let mut links = Vec::new();
    for (name, link) in written {
        let at = at.key(&name);
        let (url_at, url, when, values) = match link {
            TextOr::Text(url) => (at.clone(), Some(url), None, None),
            TextOr::Full(link) => (at.key("url"), link.url, link.when, link.values),
        };
        let Some(url) = url.map(|url| url.trim().to_owned()) else { continue };
        let Some(values) = values_for(&url_at, &url, &at.key("values"), values.unwrap_or_default()) else { continue };
        // Counted before any is built: a few short lists can multiply to millions.
        total = total.saturating_add(values.values().fold(1, |count: usize, list| count.saturating_mul(list.len())));
        if total <= LINK_URLS_MAX {
            links.push(Link { name, when: text(when), urls: expand(&url_at, url, &values) });
        }
    }
    if total > LINK_URLS_MAX {
        let message = format!("`agent.links` expands to {total} URLs, over the limit of {LINK_URLS_MAX}");
        at.error(message, "List fewer values, or let a tool or the knowledge return the URLs.");
    }
    links
}

fn values_for(
    url_at: &At,
    url: &str,
    at: &At,
    mut written: BTreeMap<String, Texts>,
) -> Option<BTreeMap<String, Vec<String>>> {
    let mut values = BTreeMap::new();
    let mut complete = true;
    for name in placeholder::arguments(url).collect::<BTreeSet<_>>() {
        let list = items(&at.key(name), written.remove(name));
        if list.is_empty() && !at.key(name).rejected() {
            url_at.error(format!("`{{{name}}}` has no values"), format!("List them: `values: {{{name}: [a, b]}}`."));
        }
        complete &= !list.is_empty();
        values.insert(name.to_owned(), list.into_iter().map(|(_, value)| value.replace(' ', "%20")).collect());
    }
    for name in written.keys() {
        at.key(name).warn(format!("the URL has no `{{{name}}}`"), "Put it in the URL, or remove these values.");
    }
    complete.then_some(values)
}

fn expand(at: &At, template: String, values: &BTreeMap<String, Vec<String>>) -> Vec<String> {
    let variable = placeholder::scan(&template).iter().any(|(_, found)| !matches!(found, Placeholder::Argument(_)));
    let mut urls = vec![template];
    for (name, list) in values {
        if list.iter().chain(&urls).any(|text| text.len() > URL_BYTES_MAX) {
            at.reject(format!("`{}` is over the limit of {URL_BYTES_MAX} bytes", at.path), "Shorten it.");
            return Vec::new();
        }
        let name = format!("{{{name}}}");
        urls = urls.iter().flat_map(|url| list.iter().map(|value| url.replace(&name, value))).collect();
    }
    if variable || urls.iter().any(|url| url.contains(['{', '}'])) {
        at.reject("a link takes only `{name}` placeholders", "Write the URL in full, or list `values` for each name.");
    }
    let is_contact = |url: &str| url.len() <= URL_BYTES_MAX && (url.starts_with("mailto:") || url.starts_with("tel:"));
    urls.retain(|url| is_contact(url) || web_url(at, url).is_some());
    urls
}

pub(super) fn in_prose(at: &At, prose: Option<&str>, origin: &str) -> Vec<AllowedUrl> {
    let masked = prose.unwrap_or_default().replace('{', BRACE).replace('}', "");
    let (templates, urls): (Vec<_>, Vec<_>) =
        prusik_checks::find_urls(&masked).into_iter().partition(|url| url.contains(BRACE));
    for template in templates {
        let start = template.split(BRACE).next().unwrap_or_default();
        let remedy = "Declare it under `agent.links` with its `values`, or let a tool return the URL.";
        at.warn(format!("the URL `{start}{{...}}` holds a placeholder, so it allows no link"), remedy);
    }
    urls.into_iter().map(|url| AllowedUrl { url, origin: origin.to_owned() }).collect()
}

/// Each URL once, with the first origin that allows it.
pub(super) fn allowed(root: &At, agent: &Agent, business: &Business, from_tools: Vec<AllowedUrl>) -> Vec<AllowedUrl> {
    let mut allowed = Vec::new();
    for link in &agent.links {
        let origin = format!("agent.links.{}", link.name);
        allowed.extend(link.urls.iter().map(|url| AllowedUrl { url: url.clone(), origin: origin.clone() }));
    }
    for (at, prose) in [
        (root.key("agent").key("instructions"), Some(agent.instructions.as_str())),
        (root.key("agent").key("personality"), agent.personality.as_deref()),
        (root.key("business").key("description"), business.description.as_deref()),
    ] {
        allowed.extend(in_prose(&at, prose, &at.path));
    }
    allowed.extend(from_tools);
    let mut seen = BTreeSet::new();
    allowed.retain(|allowed| seen.insert(allowed.url.clone()));
    allowed
}
