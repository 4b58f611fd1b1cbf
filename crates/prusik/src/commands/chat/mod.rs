//! `prusik chat`

mod visitor;

use std::io::{IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use prusik_conversation::transcript::{Item, Shown, Speaker};
use prusik_conversation::{Card, Handoff, Outcome, PREVIEW_ALIAS};
use prusik_messages::VersionStatus;
use prusik_projections::Thread;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use self::visitor::Visitor;
use super::{auth, reading, with_client};
use crate::client::{Client, Need, segment};
use crate::output::{self, Usage};
use crate::place::Place;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    show: Option<Show>,
    /// One message. Without it, a prompt loop
    text: Option<String>,
    /// Start a new conversation
    #[arg(long)]
    new: bool,
    #[arg(long, global = true, default_value = "live", value_parser = ["live", "preview"])]
    env: String,
    /// Be signed in as this subject, with a token signed by your own key
    #[arg(long, value_name = "ID", conflicts_with = "visitor_token")]
    as_subject: Option<String>,
    /// Be signed in with this token
    #[arg(long, value_name = "JWT")]
    visitor_token: Option<String>,
    /// In preview, the value of $contact.phone_number
    #[arg(long, value_name = "N")]
    as_phone: Option<String>,
    /// Write as if to this account of the manifest, in a conversation of its own
    #[arg(long, global = true, value_name = "NAME")]
    as_account: Option<String>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Subcommand)]
enum Show {
    /// Show messages, tool calls, discarded drafts and verdicts
    #[command(after_help = "Example:\n  prusik chat show")]
    Show {
        /// The conversation [default: your current one]
        id: Option<String>,
    },
}

pub async fn run(args: Args, place: Place) -> Result<()> {
    let place = place.with(args.settings);
    let account = args.as_account.map(|name| account_named(&name, &place)).transpose()?;
    let at = account.as_ref().map(|account| format!("@{account}")).unwrap_or_default();
    let alias = format!("{}developer{at}", if args.env == "preview" { PREVIEW_ALIAS } else { "" });
    if let Some(Show::Show { id }) = args.show {
        return show(id, &alias, &place).await;
    }
    if args.as_phone.is_some() && args.env != "preview" {
        bail!(Usage("--as-phone works only with --env preview, so that nobody can pose as a live customer".into()));
    }
    let token = args.as_subject.map(|subject| auth::token_for(&place, &subject)).transpose()?.or(args.visitor_token);
    with_client(&place, Need::Turns, async |client| {
        let mut visitor = Visitor::new(client, &alias, args.as_phone, account);
        if args.new {
            visitor.start_over().await?;
        }
        let anonymous = token.is_none();
        match visitor.identify(token).await? {
            Outcome::Refused { reason } => {
                eprintln!("warning: the token was rejected, so you are anonymous: {}", output::lines(&reason));
            }
            Outcome::Accepted if anonymous && !args.new => {
                eprintln!("note: you were signed in. Without --as-subject or --visitor-token, this is a new, anonymous conversation.");
            }
            _ => {}
        }
        if !place.json {
            warn_if_folder_differs(client, &place, &args.env).await?;
        }
        let earlier = visitor.catch_up().await?;
        // Staff write between commands, so this is the first chance to show it.
        let last_said = earlier.iter().rposition(|item| matches!(item.shown, Shown::Visitor { .. })).unwrap_or(0);
        let by_staff = |item: &Item| matches!(item.shown, Shown::Reply { from: Speaker::Staff, .. });
        if !place.json {
            print(&visitor, &earlier.into_iter().skip(last_said).filter(by_staff).collect::<Vec<_>>(), false);
        }
        match args.text {
            Some(text) => {
                let mut items = visitor.say(&text, None).await?;
                // A slow tool's result has nowhere to go once an engine of this command's own has ended.
                if let Some(id) = visitor.conversation.clone().filter(|_| client.is_own()) {
                    client.see_through(&id).await?;
                    items.extend(visitor.catch_up().await?);
                }
                print(&visitor, &items, place.json);
                Ok(())
            }
            None => converse(visitor, place.json).await,
        }
    })
    .await
}

async fn warn_if_folder_differs(client: &Client, place: &Place, env: &str) -> Result<()> {
    let status: VersionStatus = client.get("/versions", &[]).await?;
    if env == "preview" {
        super::status::warn_if_unpushed(place, &status.preview);
    } else if env == "live"
        && !status.live_follows_folder
        && place.workspace().is_ok_and(|folder| folder.version != status.live)
    {
        eprintln!(
            "note: this is the published version, and the folder differs. Try the folder with `prusik push` and `chat --env preview`."
        );
    } else if status.live_follows_folder && place.folder.is_some() && place.workspace().is_err() {
        eprintln!("note: the folder does not load, so the last good version answers. Run `prusik check`.");
    }
    Ok(())
}

async fn show(id: Option<String>, alias: &str, place: &Place) -> Result<()> {
    reading(place, async |client| {
        let mut visitor = Visitor::new(client, alias, None, None);
        if id.is_none() {
            visitor.catch_up().await?;
        }
        let id = id.or(visitor.conversation.map(|id| id.to_string()));
        let id =
            id.context("you have no conversation yet. Run `prusik chat`, or name one from `prusik conversations`")?;
        let thread: Thread = client.get(&format!("/conversations/{}/thread", segment(&id)), &[]).await?;
        output::report(place.json, &thread, &thread);
        Ok(())
    })
    .await
}

async fn converse(mut visitor: Visitor<'_>, json: bool) -> Result<()> {
    let (mut lines, typed) = (BufReader::new(tokio::io::stdin()).lines(), std::io::stdin().is_terminal());
    if typed {
        eprintln!("Type a message. /new starts over, and Ctrl-D leaves.");
    }
    let mut card: Option<Card> = None;
    loop {
        if typed {
            eprint!(
                "{}",
                card.as_ref()
                    .map_or("> ".into(), |card| format!("[1] {}  [2] {}  or a message > ", card.approve, card.deny))
            );
            std::io::stderr().flush()?;
        }
        // Staff can write at any time, so the conversation is watched while the prompt waits.
        let items = loop {
            let Ok(line) = tokio::time::timeout(Duration::from_millis(400), lines.next_line()).await else {
                let items = visitor.catch_up().await?;
                if items.is_empty() {
                    continue;
                }
                eprintln!();
                break items;
            };
            let Some(line) = line.context("the input is not UTF-8 text. Save it as UTF-8")? else { return Ok(()) };
            break match (line.trim_start_matches('\u{feff}').trim(), card.as_ref().filter(|_| typed)) {
                ("", _) => Vec::new(),
                ("/new", _) => visitor.start_over().await.map(|()| Vec::new())?,
                ("1", Some(card)) => visitor.say(&card.approve, Some(card.approve_choice())).await?,
                ("2", Some(card)) => visitor.say(&card.deny, Some(card.deny_choice())).await?,
                (text, _) => visitor.say(text, None).await?,
            };
        };
        for item in &items {
            card = match &item.shown {
                Shown::Card(drawn) => Some(drawn.clone()),
                // Once the talk has moved on, "1" may be an answer to something else.
                Shown::Settled { .. } | Shown::Visitor { .. } => None,
                _ => card,
            };
        }
        if !items.is_empty() {
            print(&visitor, &items, json);
        }
    }
}

/// With no workspace at hand, the name is taken on trust.
fn account_named(name: &str, place: &Place) -> Result<String> {
    let Ok(workspace) = place.workspace() else { return Ok(name.into()) };
    let names = Vec::from_iter(workspace.accounts.iter().map(|account| account.name.as_str()));
    let known =
        if names.is_empty() { "Add it under `accounts`".into() } else { format!("Give one of {}", names.join(", ")) };
    match names.iter().find(|own| own.eq_ignore_ascii_case(name)) {
        Some(own) => Ok((*own).into()),
        None => bail!(Usage(format!("the manifest has no account {name}. {known}"))),
    }
}

fn print(visitor: &Visitor<'_>, items: &[Item], json: bool) {
    let reply = |item: &Item| match &item.shown {
        Shown::Reply { from, text, .. } => Some(json!({"text": text, "from": from})),
        Shown::Card(card) => Some(json!({"text": card.text(), "from": Speaker::Engine, "card": card})),
        Shown::Step { reason: Some(reason), .. } => {
            Some(json!({"text": format!("[blocked by a safeguard] {reason}"), "from": Speaker::Engine}))
        }
        _ => None,
    };
    let replies: Vec<Value> = items.iter().filter_map(reply).collect();
    if json {
        return output::line(
            json!({"conversation": visitor.conversation, "replies": replies, "handoff": visitor.presence.handoff}),
        );
    }
    for reply in &replies {
        let text = output::lines(reply["text"].as_str().unwrap_or_default());
        output::line(match (reply.get("card"), reply["from"].as_str()) {
            (Some(_), _) => text.lines().map(|line| format!("│ {line}\n")).collect(),
            (None, Some("staff")) => format!("[staff] {text}"),
            (None, _) => text,
        });
    }
    let answered = items.iter().any(|item| matches!(item.shown, Shown::Visitor { .. }));
    if let (Some(id), Handoff::Waiting | Handoff::Human, true) =
        (&visitor.conversation, visitor.presence.handoff, answered)
    {
        eprintln!("(The agent is silent. Answer with `prusik reply {id} TEXT`, or `prusik release {id}`.)");
    }
}
