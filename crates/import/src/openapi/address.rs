//! Where an operation's calls go.

use prusik_workspace::placeholder;
use serde_json::Value;
use url::Url;

use super::Options;
use super::request::Request;
use crate::draft::Draft;

impl Request<'_> {
    /// `own` are the operation and its path's entry, either of which may have a server of its own.
    pub fn take_address(&mut self, own: [&Value; 2], options: &Options<'_>, draft: &mut Draft) {
        let usual = self.server(&self.document.root).or_else(|| self.absolute("/"));
        let special =
            own.into_iter().find_map(|part| self.server(part)).filter(|server| Some(server) != usual.as_ref());
        let chosen = options.base_url.or(options.backend.base_url.as_deref()).map(|url| url.trim_end_matches('/'));
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        if let (Some(special), Some(_)) = (&special, chosen) {
            let sentence =
                "The file gives this operation a server of its own, {}. If it must go there, set `base_url`.";
            draft.note(sentence, std::slice::from_ref(special));
        }
        self.base_url = match chosen {
            Some(_) => options.base_url.map(String::from),
            None => Some(special.clone().or(usual.clone()).unwrap_or_else(|| self.secret("url"))),
        };
        // The manifest's keys are for its own backend.
        self.inherits = match (&options.backend.base_url, chosen) {
            (Some(backend), _) => chosen == Some(backend.trim_end_matches('/')),
            (None, Some(_)) => true,
            (None, None) => special.is_none_or(|special| origin(&special) == usual.as_deref().and_then(origin)),
        };
    }

    /// The first of `servers`, with its variables at their defaults.
    fn server(&self, part: &Value) -> Option<String> {
        let server = part["servers"].get(0)?;
        let mut url = server["url"].as_str()?.to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten().take(32) {
            let value = variable["default"].as_str().map_or_else(|| variable["default"].to_string(), String::from);
            url = url.replacen(&format!("{{{name}}}"), &value, 1);
        }
        self.absolute(&url).filter(|url| !url.contains('?'))
    }

    /// A web address that holds no placeholder. One that is relative starts from where the file was fetched.
    pub fn absolute(&self, written: &str) -> Option<String> {
        let mut url = Url::options().base_url(self.document.url.as_ref()).parse(written).ok()?;
        url.set_fragment(None);
        let text = literal(url.as_str().trim_end_matches('/'));
        let is_plain = !written.contains(['{', '}']) && url.host_str().is_some_and(|host| !host.contains('$'));
        (is_plain && matches!(url.scheme(), "http" | "https")).then_some(text)
    }
}

/// A part of a URL that means the same to a server, and in which nothing is a placeholder.
pub(super) fn literal(text: &str) -> String {
    let text = text.replace('{', "%7B").replace('}', "%7D");
    if placeholder::scan(&text).is_empty() { text } else { text.replace('$', "%24") }
}
