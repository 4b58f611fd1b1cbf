//! `prusik explain`

use anyhow::{Result, bail};
use prusik_messages::Page;
use prusik_replay::{Clues, Finding};

use super::{read_time, reading};
use crate::client::Client;
use crate::output::{self, Usage};
use crate::place::Place;

#[derive(clap::Args)]
pub struct Args {
    /// What was reported: a time, a phone number, an id, a URL or some of the text
    report: Vec<String>,
    /// Around this time: 14:02, "2026-12-24 14:02", or 2h for two hours ago
    #[arg(long, visible_alias = "time", value_name = "TIME")]
    at: Option<String>,
    /// A contact's id, phone number or Instagram id
    #[arg(long)]
    contact: Option<String>,
    /// Text to look for, when it could be taken for a time or a number
    #[arg(long)]
    text: Option<String>,
}

pub async fn run(Args { report, at, contact, text }: Args, place: &Place) -> Result<()> {
    let clues = Clues::of_pieces(&report, prusik_bus::now(), &place.zone());
    let (around, contact) = (clues.around.or(read_time(at.as_deref(), place)?), clues.contact.or(contact));
    let (conversation, words) =
        (clues.conversation.map(|id| id.to_string()), Vec::from_iter(text.into_iter().chain(clues.words)));
    let text = Some(words.join(" ")).filter(|text| !text.is_empty());
    let query = [
        ("conversation", conversation),
        ("contact", contact),
        ("around", around.map(|at| at.to_string())),
        ("text", text),
    ];
    if query.iter().all(|(_, value)| value.is_none()) {
        bail!(Usage("say what to explain: a time, a phone number, an id, a URL or some text".into()));
    }
    let whole = query[2..].iter().all(|(_, value)| value.is_none());
    let asking = async |client: &Client| {
        let (findings, mut is_known): (Vec<Finding>, _) = (client.get("/explain", &query).await?, query[1].1.is_none());
        for env in ["live", "preview"].into_iter().filter(|_| findings.is_empty()) {
            let theirs = [query[1].clone(), ("env", Some(env.into())), ("limit", Some("1".into()))];
            is_known = is_known || !client.get::<Page>("/conversations", &theirs).await?.conversations.is_empty();
        }
        Ok((findings, is_known))
    };
    let (mut findings, is_known) = reading(place, asking).await?;
    // A time alone finds every conversation of those minutes.
    if query.iter().all(|(name, value)| *name == "around" || value.is_none()) {
        findings.sort_by_key(|finding| finding.routine);
    }
    let mut text = findings.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    if findings.is_empty() && !is_known {
        text = "That contact has no conversation: nothing of theirs arrived, or it was erased. Check the number, and look in \
            `prusik skipped`."
            .into();
    } else if findings.is_empty() && whole {
        text = "No safeguard acted there, and no message went unanswered. `prusik conversations --contact` lists a contact's \
            conversations, and `prusik chat show ID` shows what was said."
            .into();
    } else if findings.is_empty() {
        text =
            "Nothing matches. Try fewer words or another time, or look in `prusik conversations` and `prusik skipped`."
                .into();
    }
    output::report(place.json, &findings, text);
    Ok(())
}
