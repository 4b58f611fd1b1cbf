//! Fetches the pages of one site and path, from its sitemaps and its links, the nearest first.

pub(crate) mod scope;
mod site;

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use prusik_workspace::Text;
use prusik_workspace::limits::WORKSPACE_BYTES_MAX;
use tokio::time::{Instant, timeout_at};
use url::Url;

use self::scope::{may_be_text, page_key, plain};
use self::site::Site;
use crate::Problem;
use crate::conversion::{Conversion, Converted};

pub const PAGES_DEFAULT: usize = 500;
pub const PAGES_MAX: usize = 10_000;
/// In links, from the start or from a page of the sitemap.
const DEPTH_MAX: usize = 10;
/// For the default number of pages, and in proportion for more.
const TIME_MAX: Duration = Duration::from_secs(600);
const AT_ONCE: usize = 4;

pub struct Crawler<'a, C> {
    pub start: Url,
    /// The pages of an earlier crawl. They are asked for even if nothing links to them now.
    pub known: Vec<Url>,
    pub pages_max: usize,
    /// For the pages whose server names none.
    pub encoding: Option<String>,
    pub convert: C,
    /// Told how many pages are done, and how many are known of.
    pub progress: &'a dyn Fn(usize, usize),
}

#[derive(Default)]
pub struct Crawl {
    /// With one address for each, and none that repeats another's text.
    pub pages: Vec<(Url, Converted)>,
    /// What was asked for and is no longer there: it was deleted, has moved, or repeats another page.
    pub gone: Vec<Url>,
    /// The limit that ended it.
    pub stopped: Option<String>,
}

impl<C: AsyncFn(Conversion, Vec<u8>) -> Converted> Crawler<'_, C> {
    /// Fails if the site or its first page does, since nothing can then be told about the others.
    pub async fn run(&self) -> Result<Crawl, Problem> {
        let (site, start) = (Site::open(&self.start).await?, plain(self.start.clone()));
        let time_max = TIME_MAX * self.pages_max.div_ceil(PAGES_DEFAULT) as u32;
        let deadline = Instant::now() + time_max;
        let mapped = timeout_at(deadline, site.mapped(&start, self.pages_max + 1)).await.unwrap_or_default();
        let (mut crawl, mut level, mut queued) =
            (Crawl::default(), vec![start.clone()], HashSet::from([page_key(&start)]));
        let (mut kept, mut texts, mut done, mut bytes) = (HashSet::new(), HashSet::new(), 0, 0);
        let known = HashSet::<String>::from_iter(self.known.iter().map(page_key));
        // A site can have no page at the path itself.
        let has_others = !mapped.is_empty();
        let mut seeds = Some([self.known.clone(), mapped]);
        for depth in 0.. {
            let fetch = async |url: Url| {
                tokio::time::sleep(site.delay().unwrap_or_default()).await;
                let (page, conversion, bytes) = site.page(url).await?;
                let encoding = conversion.encoding.clone().or(self.encoding.clone());
                Ok((page, (self.convert)(Conversion { encoding, ..conversion }, bytes).await))
            };
            let fetching = stream::iter(level).map(async |url| (url.clone(), fetch(url).await));
            let (mut fetched, mut links) =
                (fetching.buffered(if site.delay().is_some() { 1 } else { AT_ONCE }), BTreeSet::new());
            loop {
                let Ok(next) = timeout_at(deadline, fetched.next()).await else {
                    return Ok(Crawl { stopped: Some(format!("{} minutes", time_max.as_secs() / 60)), ..crawl });
                };
                let Some((asked, outcome)) = next else { break };
                done += 1;
                (self.progress)(done, queued.len());
                let (page, mut converted) = match outcome {
                    Err(problem) if depth == 0 && !(has_others && matches!(problem, Problem::Status(403 | 404))) => {
                        return Err(problem);
                    }
                    Err(Problem::Status(404 | 410)) if known.contains(&page_key(&asked)) => {
                        crawl.gone.push(asked);
                        continue;
                    }
                    Err(Problem::UnknownKind) => continue,
                    outcome => outcome.unwrap_or_else(|problem| (asked.clone(), Err(problem).into())),
                };
                let only_links = converted.markdown == Err(Problem::Empty)
                    && !converted.links.is_empty()
                    && !known.contains(&page_key(&page));
                links.extend(converted.links.drain(..).filter_map(|link| Url::parse(&link).ok()).map(plain));
                let digest = converted.markdown.as_deref().ok().map(|text| Text::from(text).digest().to_owned());
                let (has_moved, is_new) = (page_key(&page) != page_key(&asked), kept.insert(page_key(&page)));
                let repeats = is_new && digest.is_some_and(|digest| !texts.insert(digest));
                crawl.gone.extend(has_moved.then_some(asked).into_iter().chain(repeats.then(|| page.clone())));
                if is_new && !repeats && !only_links {
                    bytes += converted.markdown.as_ref().map_or(0, String::len);
                    crawl.pages.push((page, converted));
                }
                if bytes > WORKSPACE_BYTES_MAX {
                    return Ok(Crawl { stopped: Some(format!("{} MiB of text", WORKSPACE_BYTES_MAX >> 20)), ..crawl });
                }
            }
            // The same order on every run, so that the same pages fit the limit, under the same addresses.
            let [known, mapped] = seeds.take().unwrap_or_default();
            let found = known.into_iter().chain(links).chain(mapped).map(plain);
            let mut found =
                found.filter(|url| site.scope.holds(url) && may_be_text(url) && queued.insert(page_key(url)));
            level = found.by_ref().take(if depth < DEPTH_MAX { self.pages_max - done } else { 0 }).collect();
            if found.next().is_some() && crawl.stopped.is_none() {
                let limit = if depth < DEPTH_MAX {
                    format!("{} pages", self.pages_max)
                } else {
                    format!("{DEPTH_MAX} links deep")
                };
                crawl.stopped = Some(limit);
            }
            if level.is_empty() {
                break;
            }
        }
        Ok(crawl)
    }
}
