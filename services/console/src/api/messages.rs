//! The business writes first.

use axum::Json;
use jiff::{Span, SpanRelativeTo, Timestamp};
use prusik_conversation::{Address, MESSAGE_CHARS_MAX, Millis, Outreach};
use prusik_messages::{CancelScheduled, ListScheduled, OutboundMessage, OutboundStatus, Recipient, SendMessage};
use schemars::JsonSchema;
use serde::Deserialize;

use super::templates::NewTemplate;
use super::{accounts, conversations, required_phone};
use crate::access::Role;
use crate::error::{Error, Result};
use crate::intake::{Body, check_line};
use crate::route::{Call, conversation_id};

const USER_ID_CHARS_MAX: usize = 512;
const NOTE_CHARS_MAX: usize = 2000;

/// Takes exactly one of `text`, `prompt` and `template`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    to: To,
    /// The name or id of the account that it leaves from. By default, the one that they last wrote to, or the first.
    from: Option<String>,
    /// Markdown, sent as it is.
    text: Option<String>,
    /// An instruction that the agent turns into a message.
    prompt: Option<String>,
    template: Option<NewTemplate>,
    /// What the agent should know about the message. The customer does not see it.
    note: Option<String>,
    /// Drops it if the person writes before it has left.
    #[serde(default)]
    unless_replied: bool,
    /// An RFC 3339 time. Without one, or if it has passed, the message goes now.
    at: Option<String>,
    /// How long after that time it may still leave, such as `30m` or `2d`. Six hours by default.
    valid_for: Option<String>,
    /// It is no marketing, so it reaches someone who has opted out of marketing alone.
    #[serde(default)]
    service: bool,
    /// A message that is sent again under the same key counts once. The `Idempotency-Key` header does the same.
    idempotency_key: Option<String>,
}

/// Either `conversation`, or `channel` with `phone` or `user_id`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct To {
    conversation: Option<String>,
    /// A channel's name, such as `whatsapp`.
    channel: Option<String>,
    phone: Option<String>,
    user_id: Option<String>,
}

pub async fn send(call: Call, Body(message): Body<NewMessage>) -> Result<Json<OutboundMessage>> {
    let key =
        super::idempotency_key(&call, message.idempotency_key)?.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let (service, valid_for_ms) = (message.service, message.valid_for.as_deref().map(span).transpose()?);
    let at = message.at.map(|at| at.parse().map(Timestamp::as_millisecond)).transpose();
    let at = at.map_err(|_| Error::bad_request("`at` is not a time. Write it like 2031-05-04T09:30:00+01:00"))?;
    let (content, note) = (Content::of(message.text, message.prompt, message.template)?, note(message.note)?);
    let (to, from) = (recipient(&call, message.to)?, message.from);
    let is_answer =
        matches!((&to, &content, at, &from), (Recipient::Conversation { .. }, Content::Template(_), None, None));
    let (channel, usual) = match &to {
        Recipient::Conversation { id } => {
            let Json(state) = conversations::state(&call, id).await?;
            (state.channel, state.account_id)
        }
        Recipient::Address { channel, .. } if from.is_some() => (*channel, None),
        Recipient::Address { channel, aliases, .. } => (*channel, accounts::usual(&call, *channel, aliases).await?),
    };
    if call.caller()?.role < Role::Supervisor && !is_answer {
        return Err(Role::Supervisor.refusal());
    }
    let names_account = from.is_some();
    let account = match from {
        Some(_) if !call.console.endpoints.get(channel).is_some_and(|endpoint| endpoint.capabilities.push) => {
            return Err(Error::bad_request(format!("{channel} has no accounts. Leave `from` out")));
        }
        Some(from) => Some(accounts::named(&call, channel, &from).await?),
        None => usual,
    };
    let content = match content {
        Content::Ready(content) => content,
        Content::Template(template) => Outreach::Template(template.fill(&call, channel, account.clone()).await?),
    };
    let (by, unless_replied_since) = (call.actor()?, message.unless_replied.then(prusik_bus::now));
    let request = SendMessage {
        key,
        to,
        content,
        at,
        by,
        service,
        valid_for_ms,
        account,
        names_account,
        note,
        unless_replied_since,
    };
    let outbound = call.ask(request).await?;
    match outbound.status {
        OutboundStatus::Refused => Err(Error::refused(outbound.reason.unwrap_or_default())),
        _ => Ok(Json(outbound)),
    }
}

pub async fn scheduled(call: Call) -> Result<Json<Vec<OutboundMessage>>> {
    call.ask(ListScheduled).await.map(Json)
}

pub async fn cancel(call: Call) -> Result<Json<OutboundMessage>> {
    let id = call.parameter("id");
    let unknown =
        || Error::unknown(format!("there is no scheduled message {id:.40}. Give its id, or its idempotency key"));
    let outbound = call.ask(CancelScheduled(id.into())).await?.ok_or_else(unknown)?;
    match outbound.status {
        OutboundStatus::Cancelled => Ok(Json(outbound)),
        _ => Err(Error::refused("its time has come, so it can no longer be cancelled. See its conversation")),
    }
}

fn span(text: &str) -> Result<Millis> {
    let duration = text.trim().parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let milliseconds = duration.ok().and_then(|duration| Millis::try_from(duration.as_millis()).ok());
    let unreadable =
        || Error::bad_request(format!("`valid_for` is {text:.40}, which is no span. Write it like 30m, 6h or 2d"));
    milliseconds.filter(|milliseconds| *milliseconds > 0).ok_or_else(unreadable)
}

enum Content {
    Ready(Outreach),
    Template(NewTemplate),
}

impl Content {
    /// Checked here as well as in the conversation, so that a scheduled message is refused now and not when it is due.
    fn of(text: Option<String>, prompt: Option<String>, template: Option<NewTemplate>) -> Result<Self> {
        let usable = |text: String| match text.trim().is_empty() || text.chars().nth(MESSAGE_CHARS_MAX).is_some() {
            true => {
                Err(Error::bad_request(format!("the text cannot be sent. Write 1 to {MESSAGE_CHARS_MAX} characters")))
            }
            false => Ok(text),
        };
        match (text, prompt, template) {
            (Some(text), None, None) => Ok(Self::Ready(Outreach::Text { text: usable(text)? })),
            (None, Some(text), None) => Ok(Self::Ready(Outreach::Prompt { text: usable(text)? })),
            (None, None, Some(template)) => template.check_sizes().map(|()| Self::Template(template)),
            _ => Err(Error::bad_request(
                "a message has one content. Give exactly one of `text`, `prompt` and `template`",
            )),
        }
    }
}

fn note(note: Option<String>) -> Result<Option<String>> {
    if note.as_ref().is_some_and(|note| note.chars().nth(NOTE_CHARS_MAX).is_some()) {
        return Err(Error::bad_request(format!("`note` is over {NOTE_CHARS_MAX} characters. Shorten it")));
    }
    Ok(note.filter(|note| !note.trim().is_empty()))
}

fn recipient(call: &Call, To { conversation, channel, phone, user_id }: To) -> Result<Recipient> {
    if let Some(user_id) = &user_id {
        check_line("`user_id`", user_id, USER_ID_CHARS_MAX)?;
    }
    let endpoint = channel.map(|name| call.console.endpoints.named(&name)).transpose()?;
    let (channel, address) = match (conversation, endpoint, phone, user_id) {
        (Some(id), None, None, None) => return Ok(Recipient::Conversation { id: conversation_id(&id)? }),
        (None, Some(to), Some(phone), user_id) if to.capabilities.phone_numbers => {
            (to.channel, Address { user_id, ..required_phone(call, &phone)? })
        }
        (None, Some(to), None, user_id @ Some(_)) if to.capabilities.push => {
            (to.channel, Address { user_id, phone: None })
        }
        _ => {
            let ways = call.console.endpoints.iter().filter(|to| to.capabilities.push).map(|to| {
                let phone = if to.capabilities.phone_numbers { "`phone` or " } else { "" };
                format!(", or `channel` {} with a {phone}`user_id`", to.channel)
            });
            let ways: String = ways.collect();
            return Err(Error::bad_request(format!("`to` names no one. Give a `conversation`{ways}")));
        }
    };
    // With no phone, this is the bare id, which is a person's alias on any channel.
    let aliases = prusik_meta_adapter::whatsapp_aliases(&address);
    Ok(Recipient::Address { channel, aliases, address })
}
