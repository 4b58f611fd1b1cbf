//! Which addresses a crawl may fetch.

use prusik_checks::is_on_site;
use url::Url;

use crate::conversion::Kind;

/// Never text, so not worth a request.
const SKIPPED: &str = "png jpg jpeg gif svg webp avif ico css js json xml rss zip gz xz tar deb exe dmg mp3 mp4 mov webm woff \
    woff2 ttf ics epub";

pub(super) struct Scope {
    start: Url,
    /// Without a `/` at its end. An address has this path, or one below it.
    path: String,
}

impl Scope {
    pub fn new(start: &Url) -> Self {
        Self { path: folder_or_file(start.path()).into(), start: start.clone() }
    }

    pub fn is_on_site(&self, url: &Url) -> bool {
        is_on_site(url.as_str(), self.start.as_str())
    }

    pub fn holds(&self, url: &Url) -> bool {
        // Some servers decode these before they resolve `..`.
        let hides_a_slash = ["%2f", "%5c"].iter().any(|slash| url.path().to_lowercase().contains(slash));
        let is_below = url.path().strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.is_on_site(url) && is_below && (!hides_a_slash || *url == self.start)
    }
}

pub(super) fn may_be_text(url: &Url) -> bool {
    let ending = url.path().rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).unwrap_or_default();
    !SKIPPED.split(' ').any(|skipped| skipped == ending)
}

/// Without its fragment, and what only tells where a visitor came from.
pub(super) fn plain(mut url: Url) -> Url {
    let is_kept =
        |pair: &&str| !pair.is_empty() && !["utm_", "fbclid=", "gclid="].iter().any(|it| pair.starts_with(it));
    let query = Vec::from_iter(url.query().unwrap_or_default().split('&').filter(is_kept)).join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    url.set_fragment(None);
    url
}

/// Equal for the usual spellings of one page of a site.
pub(crate) fn page_key(url: &Url) -> String {
    format!("{}?{}", folder_or_file(url.path()), url.query().unwrap_or_default())
}

fn folder_or_file(path: &str) -> &str {
    let is_index = |name: &str| name.starts_with("index.") && Kind::of_name(name).is_none_or(|kind| kind == Kind::Html);
    path.rsplit_once('/').filter(|(_, name)| is_index(name)).map_or(path, |(folder, _)| folder).trim_end_matches('/')
}
