//! Backups, and what is held about a contact.

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use prusik_bus::messages::{
    BeginBackup, EraseContact, EraseFlags, Erased, FindContacts, Holdings, ReadBackup, ReadContact,
};

use super::contact_names;
use crate::error::{Error, Result};
use crate::route::Call;

/// A failure on the way breaks the connection, so a cut backup never looks whole.
pub async fn backup(call: Call, (): ()) -> Result<Response> {
    let name = call.ask(BeginBackup).await?;
    tracing::info!(by = %call.actor()?, "a backup was begun");
    let pieces = futures::stream::try_unfold((call.console, ReadBackup(name)), async |(console, next)| {
        let piece = console.bus.request(&next).await.inspect_err(|error| tracing::error!(%error, "a backup failed"))?;
        Ok::<_, prusik_bus::Error>((!piece.bytes.is_empty()).then_some((piece.bytes, (console, next))))
    });
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
    Ok((headers, Body::from_stream(pieces)).into_response())
}

pub async fn holdings(call: Call, (): ()) -> Result<Json<Holdings>> {
    call.ask(ReadContact(contact(&call).await?)).await.map(Json)
}

pub async fn erase(call: Call, (): ()) -> Result<Json<Erased>> {
    let contact = contact(&call).await?;
    // Flags go first, while the contact can still be found for a second try, and again for one added meanwhile.
    let flags = call.ask(EraseFlags(contact.clone())).await?;
    let conversations = call.ask(EraseContact(contact.clone())).await?;
    let flags = flags + call.ask(EraseFlags(contact.clone())).await?;
    tracing::info!(contact, conversations, flags, by = %call.actor()?, "a contact was erased");
    Ok(Json(Erased { contact, conversations, flags }))
}

async fn contact(call: &Call) -> Result<String> {
    match &call.ask(FindContacts(contact_names(call, call.parameter("contact"))?)).await?[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::unknown(
            "there is no such contact. Give a phone number with its country code, or an id from `prusik conversations`",
        )),
        several => Err(Error::refused(format!("that names several contacts. Give one of {}", several.join(", ")))),
    }
}
