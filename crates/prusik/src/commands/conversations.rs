//! `prusik conversations` and `skipped`

use anyhow::Result;
use prusik_conversation::{Handoff, Need, Snapshot};
use prusik_messages::{Page, Rebuilding, Skipped};

use super::{read_time, reading};
use crate::client::Client;
use crate::output;
use crate::place::Place;

const PREVIEW_CHARS_MAX: usize = 60;
const PAGE: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_parser = crate::engine::channels::names())]
    channel: Option<String>,
    /// An account's name or id
    #[arg(long)]
    account: Option<String>,
    #[arg(long, value_parser = ["good", "okay", "bad"])]
    rating: Option<String>,
    /// A contact's id, phone number or Instagram id
    #[arg(long)]
    contact: Option<String>,
    #[arg(long, value_parser = ["agent", "waiting", "human"])]
    handoff: Option<String>,
    /// A visitor is left without an answer, or was told that the team knows
    #[arg(long)]
    needs_person: bool,
    /// Active since this time: 14:02, 2026-12-24, or 2h for two hours ago
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Opened by this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// A safeguard acted
    #[arg(long)]
    blocked: bool,
    /// A tool, the model or a send failed
    #[arg(long)]
    error: bool,
    /// Words that were written, a visitor's name or the end of a phone number, in any order
    #[arg(long, visible_alias = "search")]
    text: Option<String>,
    #[arg(long, default_value = "live", value_parser = ["live", "preview"])]
    env: String,
    /// At most this many [default: 50, or all with --json]
    #[arg(long)]
    limit: Option<std::num::NonZeroUsize>,
}

/// Hands each page to `take`, up to `limit` in all, and says whether more are left.
pub(super) async fn each_page(
    client: &Client,
    filter: &[(&str, Option<String>)],
    mut limit: usize,
    mut take: impl FnMut(Page),
) -> Result<bool> {
    let (mut after, mut told) = (None, false);
    while limit > 0 {
        let paging = [("after", after), ("limit", Some(limit.min(PAGE).to_string()))];
        let page: Page = client.get("/conversations", &[filter, &paging].concat()).await?;
        tell_of_rebuild(page.rebuilding, &mut told);
        limit = limit.saturating_sub(page.conversations.len());
        after = page.next.clone();
        take(page);
        if after.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Says once that the answer may be slow.
pub(super) fn tell_of_rebuild(rebuilding: Option<Rebuilding>, told: &mut bool) {
    if let Some(Rebuilding { done, total }) = rebuilding.filter(|_| !*told) {
        eprintln!("Search and reports are being rebuilt ({done} of {total} conversations), so this may take longer.");
        *told = true;
    }
}

pub async fn run(args: Args, place: &Place) -> Result<()> {
    let time = |text: &Option<String>| read_time(text.as_deref(), place).map(|at| at.map(|at| at.to_string()));
    let filter = [
        ("env", Some(args.env)),
        ("channel", args.channel),
        ("account", args.account),
        ("rating", args.rating),
        ("contact", args.contact),
        ("handoff", args.handoff),
        ("since", time(&args.since)?),
        ("until", time(&args.until)?),
        ("needs_person", args.needs_person.then(|| "true".into())),
        ("blocked", args.blocked.then(|| "true".into())),
        ("error", args.error.then(|| "true".into())),
        ("text", args.text),
    ];
    let (limit, zone, mut all) =
        (args.limit.map_or(if place.json { usize::MAX } else { 50 }, usize::from), place.zone(), Vec::new());
    let take = |page: Page| {
        page.damaged.iter().for_each(|problem| eprintln!("warning: {problem}"));
        for snapshot in page.conversations {
            if !place.json {
                if all.is_empty() {
                    output::line(format!(
                        "{:17}  {:16}  {:9}  {:17}  {:16}  LAST MESSAGE",
                        "ID", "ACTIVE", "CHANNEL", "CONTACT", "STATE"
                    ));
                }
                output::line(row(&snapshot, &zone));
            }
            all.push(snapshot);
        }
    };
    let more = reading(place, async |client| each_page(client, &filter, limit, take).await).await?;
    if place.json || all.is_empty() {
        output::report(place.json, &all, "No conversations match.");
    } else if more {
        eprintln!("There may be more. Raise --limit, or narrow the filter.");
    }
    Ok(())
}

fn row(snapshot: &Snapshot, zone: &jiff::tz::TimeZone) -> String {
    let mut state = match snapshot.handoff {
        _ if snapshot.closed.is_some() => "closed".into(),
        handoff => output::word(handoff),
    };
    let needs = snapshot.needs.iter().filter(|need| **need != Need::Requested || snapshot.handoff != Handoff::Waiting);
    state.extend(needs.map(|need| format!(",{}", output::word(need))));
    state.extend(snapshot.opted_out.map(|_| ",opted_out"));
    state.extend(snapshot.rating.map(|rating| format!(",rated_{}", output::word(rating))));
    for (count, word) in [
        (snapshot.approvals.len(), ",approval"),
        (snapshot.blocks as usize, ",blocked"),
        (snapshot.errors as usize, ",error"),
    ] {
        state.push_str(if count > 0 { word } else { "" });
    }
    let who = snapshot.phone.as_ref().unwrap_or(&snapshot.contact);
    let preview = prusik_replay::printable(&snapshot.preview.chars().take(PREVIEW_CHARS_MAX).collect::<String>());
    let (id, active, channel) = (&snapshot.id, output::time(snapshot.active_at, zone), snapshot.channel);
    // An id would say little, and the one account of most businesses has no name.
    let named = snapshot.account.as_ref().filter(|_| snapshot.account != snapshot.account_id);
    let preview = named.map(|account| format!("[{account}] ")).unwrap_or_default() + &preview;
    format!("{id}  {active}  {channel:9}  {:17}  {state:16}  {preview}", prusik_replay::printable(who))
}

pub async fn skipped(place: &Place) -> Result<()> {
    let skipped: Vec<Skipped> = reading(place, async |client| client.get("/skipped", &[]).await).await?;
    let zone = place.zone();
    let rows = skipped.iter().map(|item| [output::time(item.at, &zone), item.channel.to_string(), item.reason.clone()]);
    output::report(place.json, &skipped, output::table(["TIME", "CHANNEL", "REASON"], rows, "Nothing was skipped."));
    Ok(())
}
