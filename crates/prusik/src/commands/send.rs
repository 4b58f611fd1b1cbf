//! `prusik send`

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use prusik_conversation::{ConversationId, Outreach, Template};
use prusik_messages::{OutboundMessage, OutboundStatus, Recipient};
use serde_json::{Value, json};

use super::{read_time, reading, with_client};
use crate::client::{Need, segment};
use crate::engine::channels;
use crate::output::{self, Usage};
use crate::place::Place;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(group = clap::ArgGroup::new("content").required(true), group = clap::ArgGroup::new("recipient").required(true))]
pub struct Args {
    #[command(subcommand)]
    scheduled: Option<Scheduled>,
    /// A phone number, or the channel's id for the person
    #[arg(long, group = "recipient")]
    to: Option<String>,
    #[arg(long, default_value = "whatsapp", value_parser = channels::push_names())]
    channel: String,
    /// Write to the contact of this conversation
    #[arg(long, group = "recipient", value_name = "ID")]
    conversation: Option<String>,
    /// The account that it leaves from [default: the one that they last wrote to, or the first]
    #[arg(long, value_name = "ACCOUNT")]
    from: Option<String>,
    /// Send this text
    #[arg(long, group = "content", allow_hyphen_values = true)]
    text: Option<String>,
    /// Have the agent write from this instruction
    #[arg(long, group = "content")]
    prompt: Option<String>,
    /// Send this approved WhatsApp template
    #[arg(long, group = "content", value_name = "NAME")]
    template: Option<String>,
    /// The template's language [default: the business's, or its only one]
    #[arg(long, requires = "template")]
    language: Option<String>,
    /// The template's next numbered variable
    #[arg(long, requires = "template", value_name = "VALUE", allow_hyphen_values = true)]
    param: Vec<String>,
    /// A named variable of the template
    #[arg(long, requires = "template", value_name = "NAME=VALUE", value_parser = named_value)]
    named: Vec<(String, String)>,
    /// The variable in the template's header, or the URL of its image, video or document
    #[arg(long, requires = "template", value_name = "VALUE", allow_hyphen_values = true)]
    header: Option<String>,
    /// The payload of the template's next quick reply
    #[arg(long, requires = "template", value_name = "PAYLOAD")]
    button: Vec<String>,
    /// The end of the address of the template's next URL button
    #[arg(long, requires = "template", value_name = "VALUE", allow_hyphen_values = true)]
    url_param: Vec<String>,
    /// What the agent should know about the message. The customer does not see it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Drop it if the person writes first
    #[arg(long)]
    unless_replied: bool,
    /// When: "2026-12-28 09:00" in the business's zone, 09:00 for the next such, or 2h from now
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Drop and report it if it cannot leave within this long of its time [default: 6h]
    #[arg(long, value_name = "SPAN")]
    valid_for: Option<String>,
    /// It is no marketing, so it passes an opt-out from marketing. It never passes a STOP
    #[arg(long)]
    service: bool,
    /// Sending again under the same key sends nothing more
    #[arg(long, visible_alias = "idempotency-key")]
    key: Option<String>,
}

#[derive(clap::Subcommand)]
enum Scheduled {
    /// List what is scheduled
    #[command(after_help = "Example:\n  prusik send list")]
    List,
    /// Cancel a scheduled message
    #[command(after_help = "Example:\n  prusik send cancel ID")]
    Cancel {
        /// Its id, or the --key that it was sent under
        id: String,
    },
}

pub async fn run(args: Args, place: &Place) -> Result<()> {
    let outbound: OutboundMessage = match &args.scheduled {
        Some(Scheduled::List) => return list(place).await,
        Some(Scheduled::Cancel { id }) => {
            let path = format!("/messages/scheduled/{}", segment(id));
            reading(place, async |client| client.delete(&path).await).await?
        }
        None => {
            let body = body(args, place)?;
            with_client(place, Need::Turns, async |client| {
                let outbound: OutboundMessage = client.post_once("/messages", &body).await?;
                match &outbound.conversation {
                    Some(id) => client.see_through(id).await?,
                    None if client.is_own() => {
                        eprintln!("No engine is running. It is sent only while `prusik serve` runs.")
                    }
                    None => {}
                }
                Ok(outbound)
            })
            .await?
        }
    };
    if let Outreach::Template(Template { shown: None, .. }) = outbound.request.content
        && outbound.status != OutboundStatus::Cancelled
    {
        eprintln!("warning: the number's templates cannot be read, so this one was not checked. Run `prusik doctor`");
    }
    let conversation = outbound.conversation.as_ref().map_or("", ConversationId::as_str);
    let text = match outbound.status {
        OutboundStatus::Scheduled if let Some(until) = outbound.held_until => {
            let until = output::time(until, &place.zone());
            format!("Staff have {conversation}. {} waits for its release, until {until}.", outbound.id)
        }
        OutboundStatus::Scheduled => format!("{} is scheduled for {}.", outbound.id, when(&outbound, place)),
        OutboundStatus::Accepted => format!("Accepted. `prusik chat show {conversation}` shows how the sending went."),
        OutboundStatus::Cancelled if let Some(reason) = &outbound.reason => format!("Not sent, because {reason}."),
        OutboundStatus::Cancelled => format!("{} is cancelled.", outbound.id),
        OutboundStatus::Refused => bail!(outbound.reason.unwrap_or_default()),
    };
    output::report(place.json, &outbound, text);
    Ok(())
}

fn body(args: Args, place: &Place) -> Result<Value> {
    let by_phone = channels::CHANNELS.named(&args.channel)?.capabilities.phone_numbers;
    let to = match (args.conversation, args.to) {
        (Some(id), _) => json!({"conversation": id}),
        (None, Some(to)) if by_phone && !to.contains(char::is_alphabetic) => {
            json!({"channel": args.channel, "phone": to})
        }
        (None, to) => json!({"channel": args.channel, "user_id": to}),
    };
    let mut named = BTreeMap::new();
    for (name, value) in args.named {
        if named.insert(name.clone(), value).is_some() {
            bail!(Usage(format!("--named gives {name} twice. Give it once")));
        }
    }
    let template = args.template.map(|name| {
        json!({
            "name": name, "language": args.language, "parameters": args.param, "named": named,
            "header": args.header, "buttons": args.button, "url_parameters": args.url_param,
        })
    });
    let at = args.at.map(|text| future_time(&text, place)).transpose()?;
    let mut body = json!({
        "to": to, "from": args.from, "text": args.text, "prompt": args.prompt, "template": template, "note": args.note,
        "at": at, "valid_for": args.valid_for, "unless_replied": args.unless_replied, "service": args.service,
        "idempotency_key": args.key,
    });
    body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    Ok(body)
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write the variable's name, = and its value, as in day=Tuesday")?;
    Ok((name.trim().into(), value.into()))
}

fn future_time(text: &str, place: &Place) -> Result<Timestamp> {
    let now = Timestamp::now().to_zoned_datetime(place.zone());
    let time_of_day = ["%H:%M", "%H:%M:%S"].iter().find_map(|form| jiff::civil::Time::strptime(form, text).ok());
    let at = if let Some(time) = time_of_day {
        let today = now.with().time(time).build()?;
        if today > now { today } else { today.tomorrow()? }.timestamp()
    } else if let Ok(span) = text.parse::<jiff::Span>() {
        let too_far = |_| Usage(format!("{text} is too far ahead. Give a nearer time"));
        now.checked_add(span).map_err(too_far)?.timestamp()
    } else {
        // The reader's own advice is about the past.
        let unreadable = |_| Usage(format!("{text:?} is not a time. Write it as 09:00, \"2031-05-04 09:00\" or 2h"));
        Timestamp::from_millisecond(read_time(Some(text), place).map_err(unreadable)?.unwrap_or_default())?
    };
    if at < now.timestamp() - SignedDuration::from_mins(1) {
        bail!(Usage(format!("{text} is in the past. Give a later time, or leave --at out to send now")));
    }
    Ok(at)
}

fn when(outbound: &OutboundMessage, place: &Place) -> String {
    output::time(outbound.request.at.unwrap_or_default(), &place.zone())
}

async fn list(place: &Place) -> Result<()> {
    let scheduled: Vec<OutboundMessage> =
        reading(place, async |client| client.get("/messages/scheduled", &[]).await).await?;
    let zone = place.zone();
    let rows = scheduled.iter().map(|OutboundMessage { id, request, .. }| {
        let to = match &request.to {
            Recipient::Conversation { id } => id.to_string(),
            Recipient::Address { address, .. } => address
                .phone
                .as_ref()
                .map(|digits| format!("+{digits}"))
                .or(address.user_id.clone())
                .unwrap_or_default(),
        };
        let what = match &request.content {
            Outreach::Text { text } => text.clone(),
            Outreach::Prompt { text } => format!("prompt: {text}"),
            Outreach::Template(template) => format!("template: {}", template.name),
        };
        [id.clone(), output::time(request.at.unwrap_or_default(), &zone), to, what.chars().take(80).collect()]
    });
    output::report(place.json, &scheduled, output::table(["ID", "AT", "TO", "MESSAGE"], rows, "Nothing is scheduled."));
    Ok(())
}
