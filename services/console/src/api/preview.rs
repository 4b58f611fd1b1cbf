//! Staff talking to the preview version from the inbox. Each has a visitor of their own, who is never signed in.

use axum::Json;
use prusik_conversation::PREVIEW_ALIAS;
use prusik_conversation::transcript::Transcript;
use prusik_messages::{ReadTranscript, StartOver, TERMINAL_CHANNEL, Visitor};

use super::terminal::{self, TerminalMessage};
use crate::access::Role;
use crate::error::{Error, Result};
use crate::intake::Body;
use crate::route::{Call, Done};

pub async fn send(call: Call, Body(message): Body<TerminalMessage>) -> Result<Json<Done>> {
    // A tool with no test secrets would show that number's real records.
    if message.phone.is_some() && call.caller()?.role < Role::Developer {
        let remedy = "posing as a phone number needs the developer role. Leave it out";
        return Err(Error::new(axum::http::StatusCode::FORBIDDEN, remedy));
    }
    terminal::send_as(&call, visitor(&call)?, message).await
}

pub async fn transcript(call: Call) -> Result<Json<Transcript>> {
    call.ask(ReadTranscript { visitor: visitor(&call)?, after: None }).await.map(Json)
}

pub async fn start_over(call: Call) -> Result<Json<Done>> {
    call.ask(StartOver(visitor(&call)?)).await.map(|()| Json(Done {}))
}

fn visitor(call: &Call) -> Result<Visitor> {
    Ok(Visitor { channel: TERMINAL_CHANNEL, alias: format!("{PREVIEW_ALIAS}inbox:{}", call.actor()?.name) })
}
