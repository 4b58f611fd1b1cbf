//! The channel of `prusik chat`.

use axum::Json;
use prusik_conversation::transcript::Transcript;
use prusik_conversation::{Address, Envelope, Inbound, Input, MESSAGE_CHARS_MAX, Outcome, PREVIEW_ALIAS};
use prusik_messages::{Identify, ReadTranscript, StartOver, TERMINAL_CHANNEL, Visitor};
use schemars::JsonSchema;
use serde::Deserialize;

use super::required_phone;
use crate::error::{Error, Result};
use crate::intake::{Body, Query, check_line};
use crate::route::{Call, Done, conversation_id};

/// For a visitor's alias, a message's id and a choice.
const LABEL_CHARS_MAX: usize = 255;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TerminalMessage {
    /// A message that is sent again under the same id counts once.
    id: String,
    text: String,
    /// An option's `id` or, to answer a card, `approve:` or `deny:` and then the card's `approval`.
    choice: Option<String>,
    /// The number that tools get as `$contact.phone_number`. Only in preview.
    pub(super) phone: Option<String>,
    /// The name of an account in the manifest, to write as if to that.
    account: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    /// The conversation that `after` counts in.
    conversation: Option<String>,
    /// The index of the last item that was seen.
    after: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VisitorToken {
    /// `null` signs out.
    token: Option<String>,
}

pub async fn send(call: Call, Body(message): Body<TerminalMessage>) -> Result<Json<Done>> {
    send_as(&call, visitor(&call)?, message).await
}

pub(super) async fn send_as(call: &Call, visitor: Visitor, message: TerminalMessage) -> Result<Json<Done>> {
    let (TerminalMessage { id, text, choice, phone, account }, Visitor { channel, alias }) = (message, visitor);
    check_line("`id`", &id, LABEL_CHARS_MAX)?;
    choice.iter().try_for_each(|choice| check_line("`choice`", choice, LABEL_CHARS_MAX))?;
    account.iter().try_for_each(|account| check_line("`account`", account, LABEL_CHARS_MAX))?;
    if (text.trim().is_empty() && choice.is_none()) || text.chars().nth(MESSAGE_CHARS_MAX).is_some() {
        return Err(Error::bad_request(format!(
            "the message cannot be sent. Write 1 to {MESSAGE_CHARS_MAX} characters"
        )));
    }
    if phone.is_some() && !alias.starts_with(PREVIEW_ALIAS) {
        return Err(Error::refused("a phone number can be posed as only in preview. Add `--env preview`"));
    }
    let phone =
        phone.as_deref().map(|phone| required_phone(call, phone)).transpose()?.and_then(|address| address.phone);
    let (dedup_key, address) = (Some(format!("{alias}\n{id}")), Address { user_id: Some(alias.clone()), phone });
    let input = Input::Message(Inbound { external_id: Some(id), address, text, choice, ..Inbound::default() });
    call.console.bus.publish(vec![Envelope { channel, account, aliases: vec![alias], dedup_key, input }]).await?;
    Ok(Json(Done {}))
}

pub async fn transcript(call: Call, Query(seen): Query<Seen>) -> Result<Json<Transcript>> {
    let conversation = seen.conversation.as_deref().filter(|id| !id.is_empty()).map(conversation_id).transpose()?;
    call.ask(ReadTranscript { visitor: visitor(&call)?, after: conversation.zip(seen.after) }).await.map(Json)
}

pub async fn identify(call: Call, Body(VisitorToken { token }): Body<VisitorToken>) -> Result<Json<Outcome>> {
    call.ask(Identify { visitor: visitor(&call)?, token }).await.map(Json)
}

pub async fn start_over(call: Call) -> Result<Json<Done>> {
    call.ask(StartOver(visitor(&call)?)).await.map(|()| Json(Done {}))
}

fn visitor(call: &Call) -> Result<Visitor> {
    let alias = call.parameter("visitor");
    check_line("the visitor's name", alias, LABEL_CHARS_MAX)?;
    Ok(Visitor { channel: TERMINAL_CHANNEL, alias: alias.into() })
}
