//! The URLs that a workspace allows.

use std::collections::{BTreeMap, BTreeSet};

use super::values::{text, texts};
use crate::ceilings::LINKS_BYTES;
use crate::limits::BUTTON_CHARS_MAX;
use crate::syntax::manifest::{self, SwitchOr, TextOr, Texts};
use crate::{Account, Agent, AllowedUrl, Business, Link, Tool, placeholder};

/// Stands for `{` while links are found, so that a template is not cut short into a URL of its own.
const BRACE: &str = "x0brace0x";

/// `open` labels a button whose link has too long a name.
pub(super) fn declared(written: BTreeMap<String, TextOr<manifest::Link>>, open: &str) -> Vec<Link> {
    let mut room = LINKS_BYTES;
    let links = written.into_iter().filter_map(|(name, link)| {
        let (url, when, written, button) = match link {
            TextOr::Text(url) => (url, None, None, None),
            TextOr::Full(link) => (link.url?, link.when, link.values, link.button),
        };
        let urls = expand(url.trim(), &values(&url, &written.unwrap_or_default()), &mut room)?;
        let button = button.and_then(|button| match button {
            SwitchOr::Switch(on) => on.then(|| label_of(&name)),
            SwitchOr::Full(label) => text(Some(label)),
        });
        let fits = |label: &String| label.encode_utf16().count() <= BUTTON_CHARS_MAX;
        let button = button.map(|label| Some(label).filter(fits).unwrap_or_else(|| open.into()));
        Some(Link { name, when: text(when), urls, button })
    });
    links.collect()
}

/// `book_now` reads "Book now".
fn label_of(name: &str) -> String {
    let mut letters = name.chars().map(|c| if matches!(c, '_' | '-') { ' ' } else { c });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// What each `{name}` in the URL takes.
pub(crate) fn values(url: &str, written: &BTreeMap<String, Texts>) -> BTreeMap<String, Vec<String>> {
    let list = |name: &str| texts(written.get(name).cloned()).iter().map(|value| value.replace(' ', "%20")).collect();
    let names: BTreeSet<&str> = placeholder::arguments(url).collect();
    names.into_iter().map(|name| (name.to_owned(), list(name))).collect()
}

/// Every combination, or `None` if they would take more bytes than `room`, which is reduced by what they take.
pub(crate) fn expand(template: &str, values: &BTreeMap<String, Vec<String>>, room: &mut usize) -> Option<Vec<String>> {
    let mut urls = vec![template.to_owned()];
    for (name, list) in values {
        let name = format!("{{{name}}}");
        let bytes = |texts: &[String]| texts.iter().map(|text| text.len() + size_of::<String>()).sum::<usize>();
        let places: usize = urls.iter().map(|url| url.matches(&name).count()).sum();
        // Counted before any is built: a few short lists can multiply to millions.
        *room =
            room.checked_sub(bytes(&urls).checked_mul(list.len())?.checked_add(places.checked_mul(bytes(list))?)?)?;
        urls = urls.iter().flat_map(|url| list.iter().map(|value| url.replace(&name, value))).collect();
    }
    Some(urls)
}

/// The URLs in a text, and the start of each one that holds a `{placeholder}` and so allows nothing.
pub(crate) fn in_prose(prose: Option<&str>) -> (Vec<String>, Vec<String>) {
    let masked = prose.unwrap_or_default().replace('{', BRACE).replace('}', "");
    let (templates, urls): (Vec<_>, Vec<_>) =
        prusik_checks::find_urls(&masked).into_iter().partition(|url| url.contains(BRACE));
    (urls, templates.iter().map(|template| template.split(BRACE).next().unwrap_or_default().to_owned()).collect())
}

pub(super) fn allowed_by(prose: Option<&str>, origin: &str) -> Vec<AllowedUrl> {
    in_prose(prose).0.into_iter().map(|url| AllowedUrl { url, origin: origin.to_owned() }).collect()
}

/// From the same prose as the URLs.
pub(super) fn exact_texts(agent: &Agent, business: &Business, accounts: &[Account], tools: &[Tool]) -> Vec<String> {
    let prose =
        agent.personality.iter().chain(&business.description).chain(tools.iter().flat_map(|tool| &tool.when_to_use));
    let prose = prose.chain(accounts.iter().flat_map(|account| &account.instructions));
    let texts = prose.chain([&agent.instructions]).flat_map(|text| prusik_checks::find_exact_texts(text));
    texts.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Each URL once, with the first origin that allows it.
pub(super) fn allowed(
    agent: &Agent,
    business: &Business,
    accounts: &[Account],
    from_tools: Vec<AllowedUrl>,
) -> Vec<AllowedUrl> {
    let mut allowed = Vec::new();
    for link in &agent.links {
        let origin = format!("agent.links.{}", link.name);
        allowed.extend(link.urls.iter().map(|url| AllowedUrl { url: url.clone(), origin: origin.clone() }));
    }
    allowed.extend(allowed_by(Some(&agent.instructions), "agent.instructions"));
    allowed.extend(allowed_by(agent.personality.as_deref(), "agent.personality"));
    allowed.extend(allowed_by(business.description.as_deref(), "business.description"));
    for Account { name, instructions, .. } in accounts {
        allowed.extend(allowed_by(instructions.as_deref(), &format!("accounts.{name}.instructions")));
    }
    allowed.extend(from_tools);
    let mut seen = BTreeSet::new();
    allowed.retain(|allowed| seen.insert(allowed.url.clone()));
    allowed
}
