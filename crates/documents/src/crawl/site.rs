//! Requests to one site, within what its `robots.txt` allows.

use std::collections::{BTreeSet, VecDeque};
use std::io::Read;
use std::time::Duration;

use prusik_http::{Unread, read_body, root_cause};
use reqwest::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Client, Response};
use texting_robots::Robot;
use url::Url;

use super::scope::Scope;
use crate::Problem;
use crate::conversion::{Conversion, FILE_BYTES_MAX, Kind};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const REDIRECTS_MAX: usize = 5;
const RETRY_AFTER_MAX: Duration = Duration::from_secs(30);
/// RFC 9309 asks for this much of it to be read.
const ROBOTS_BYTES_MAX: usize = 512 * 1024;
const SITEMAPS_MAX: usize = 50;
/// The sitemap protocol's own limit.
const SITEMAP_BYTES_MAX: usize = 50 * 1024 * 1024;

pub(super) struct Site {
    client: Client,
    pub scope: Scope,
    robot: Option<Robot>,
}

impl Site {
    pub async fn open(start: &Url) -> Result<Self, Problem> {
        let is_local = matches!(start.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let client = prusik_http::client().timeout(REQUEST_TIMEOUT);
        let client = if is_local { client.no_proxy() } else { client }.build().map_err(unreachable)?;
        let mut site = Self { client, scope: Scope::new(start), robot: None };
        let address = start.join("/robots.txt").map_err(|error| Problem::Unreachable(error.to_string()))?;
        match site.get(address, |url| site.scope.is_on_site(url)).await {
            Ok((_, mut response)) => {
                let mut text = Vec::new();
                while text.len() < ROBOTS_BYTES_MAX
                    && let Some(chunk) = response.chunk().await.map_err(unreachable)?
                {
                    text.extend(chunk);
                }
                site.robot = Some(Robot::new("prusik", &text).map_err(|error| Problem::NoRobots(error.to_string()))?);
            }
            // As RFC 9309 has it: no file allows everything, and a failing server nothing.
            Err(Problem::Status(status @ (429 | 500..))) => {
                return Err(Problem::NoRobots(format!("the site answered {status}")));
            }
            Err(Problem::Status(_) | Problem::Redirected(_)) => {}
            Err(problem) => return Err(problem),
        }
        Ok(site)
    }

    /// What the site asks for between two requests.
    pub fn delay(&self) -> Option<Duration> {
        Duration::try_from_secs_f32(self.robot.as_ref()?.delay?).ok().filter(|delay| !delay.is_zero())
    }

    /// The page's address after any redirects, how to convert it, and its bytes.
    pub async fn page(&self, url: Url) -> Result<(Url, Conversion, Vec<u8>), Problem> {
        let (url, mut response) = self.get(url, |url| self.scope.holds(url)).await?;
        let header = |name: &str| {
            response.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or_default().to_lowercase()
        };
        if header("x-robots-tag").contains("noindex") {
            return Err(Problem::NoIndex);
        }
        let content_type = header(CONTENT_TYPE.as_str());
        let kind = Kind::of_media_type(content_type.split(';').next().unwrap_or_default().trim());
        let kind = kind.or_else(|| Kind::of_name(url.path())).ok_or(Problem::UnknownKind)?;
        let encoding =
            content_type.split_once("charset=").map(|(_, label)| label.trim_matches(['"', ' ', ';']).to_owned());
        let bytes = body(&mut response, FILE_BYTES_MAX).await?;
        let name = url.path().rsplit('/').find(|step| !step.is_empty()).or(url.host_str()).unwrap_or_default();
        let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
        let conversion =
            Conversion { kind, title: crate::conversion::title_of(&name), url: Some(url.to_string()), encoding };
        Ok((url, conversion, bytes))
    }

    /// The pages that its sitemaps list within the scope, up to `count`. One that cannot be read lists none.
    pub async fn mapped(&self, start: &Url, count: usize) -> Vec<Url> {
        let named = self.robot.iter().flat_map(|robot| &robot.sitemaps).map(String::as_str);
        let mut maps =
            VecDeque::from_iter(named.chain(["/sitemap.xml", "sitemap.xml"]).filter_map(|it| start.join(it).ok()));
        let (mut read, mut pages) = (BTreeSet::new(), Vec::new());
        while let Some(map) = maps.pop_front().filter(|_| read.len() < SITEMAPS_MAX && pages.len() < count) {
            if !self.scope.is_on_site(&map) || !read.insert(map.clone()) {
                continue;
            }
            let text = self.sitemap(map.clone()).await.unwrap_or_default();
            let Ok(list) = roxmltree::Document::parse(text.trim_start()) else { continue };
            let places = list.root_element().children().flat_map(|entry| crate::office::children(entry, "loc"));
            let urls = places.filter_map(|place| map.join(place.text()?.trim()).ok());
            match list.root_element().tag_name().name() {
                "sitemapindex" => maps.extend(urls.take(SITEMAPS_MAX)),
                _ => pages.extend(urls.filter(|url| self.scope.holds(url)).take(count)),
            }
        }
        pages
    }

    async fn sitemap(&self, url: Url) -> Option<String> {
        let (_, mut response) = self.get(url, |url| self.scope.is_on_site(url)).await.ok()?;
        let (bytes, mut unpacked) = (body(&mut response, SITEMAP_BYTES_MAX).await.ok()?, Vec::new());
        let is_packed =
            flate2::read::GzDecoder::new(&bytes[..]).take(SITEMAP_BYTES_MAX as u64).read_to_end(&mut unpacked).is_ok();
        crate::text::decode(if is_packed { &unpacked } else { &bytes }, None).ok()
    }

    /// Each redirect is checked before it is followed.
    async fn get(&self, mut url: Url, may_fetch: impl Fn(&Url) -> bool) -> Result<(Url, Response), Problem> {
        let mut has_waited = false;
        for _ in 0..=REDIRECTS_MAX {
            if self.robot.as_ref().is_some_and(|robot| !robot.allowed(url.as_str())) {
                return Err(Problem::Forbidden);
            }
            let response = self.client.get(url.clone()).send().await.map_err(unreachable)?;
            let header =
                |name| response.headers().get(name).map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
            let asked = header(RETRY_AFTER).and_then(|it| it.parse().ok()).map(Duration::from_secs);
            match (response.status().as_u16(), header(LOCATION).and_then(|it| url.join(&it).ok())) {
                (200..300, _) => return Ok((url, response)),
                (300..400, Some(next)) if may_fetch(&next) => url = super::scope::plain(next),
                (300..400, Some(next)) => return Err(Problem::Redirected(next.into())),
                (429 | 503, _)
                    if asked.is_some_and(|it| it <= RETRY_AFTER_MAX) && !std::mem::replace(&mut has_waited, true) =>
                {
                    tokio::time::sleep(asked.unwrap_or_default()).await;
                }
                (status, _) => return Err(Problem::Status(status)),
            }
        }
        Err(Problem::Unreachable(format!("it redirects more than {REDIRECTS_MAX} times")))
    }
}

async fn body(response: &mut Response, bytes_max: usize) -> Result<Vec<u8>, Problem> {
    read_body(response, bytes_max).await.map_err(|unread| match unread {
        Unread::TooLarge => Problem::TooLarge(format!("{} MiB", bytes_max >> 20)),
        Unread::Cut(error) => unreachable(error),
    })
}

fn unreachable(error: reqwest::Error) -> Problem {
    Problem::Unreachable(root_cause(error))
}
