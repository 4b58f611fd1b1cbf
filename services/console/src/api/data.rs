//! Backups, what is held about a contact, and their consent.

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use prusik_conversation::{ConsentChange, Snapshot};
use prusik_messages::{
    BeginBackup, ContactData, EraseContact, EraseFlags, EraseUnsent, Erased, FindContacts, List, ReadBackup,
    ReadContact, ReadUnsent, Recipient, SetConsent,
};

use super::{contact_names, required_phone};
use crate::error::{Error, Result, require_whole};
use crate::route::Call;

/// A failure on the way breaks the connection, so a cut backup never looks whole.
pub async fn backup(call: Call) -> Result<Response> {
    let name = call.ask(BeginBackup).await?;
    tracing::info!(by = %call.actor()?, "a backup was begun");
    let pieces = futures::stream::try_unfold((call.console, ReadBackup(name)), async |(console, next)| {
        let piece = console.bus.request(&next).await.inspect_err(|error| tracing::error!(%error, "a backup failed"))?;
        Ok::<_, prusik_bus::Error>((!piece.bytes.is_empty()).then_some((piece.bytes, (console, next))))
    });
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
    Ok((headers, Body::from_stream(pieces)).into_response())
}

pub async fn contact_data(call: Call) -> Result<Json<ContactData>> {
    let mut contact_data = match contact(&call).await? {
        Some(contact) => call.ask(ReadContact(contact)).await?,
        None => ContactData::default(),
    };
    let mut unsent = call.ask(ReadUnsent(names(&call)?)).await?;
    unsent.retain(|message| !contact_data.outreach.contains(message));
    contact_data.outreach.append(&mut unsent);
    if contact_data == ContactData::default() { Err(no_contact()) } else { Ok(Json(contact_data)) }
}

pub async fn erase(call: Call) -> Result<Json<Erased>> {
    contact(&call).await?;
    let unsent = call.ask(ReadUnsent(names(&call)?)).await?;
    for message in &unsent {
        call.ask(EraseUnsent(message.id.clone())).await?;
    }
    // Looked up again, since one of those messages may just have fallen due and made them a contact.
    let mut erased = Erased { contact: contact(&call).await?, messages: unsent.len(), conversations: 0, flags: 0 };
    match erased.contact.clone() {
        // Flags go first, while the contact can still be found for a second try, and again for one added meanwhile.
        Some(contact) => {
            erased.flags = call.ask(EraseFlags(contact.clone())).await?;
            erased.conversations = call.ask(EraseContact(contact.clone())).await?;
            erased.flags += call.ask(EraseFlags(contact)).await?;
        }
        None if unsent.is_empty() => return Err(no_contact()),
        None => {}
    }
    let Erased { contact, messages, conversations, flags } = &erased;
    tracing::info!(contact, messages, conversations, flags, by = %call.actor()?, "a contact was erased");
    Ok(Json(erased))
}

pub async fn opt_out(call: Call) -> Result<Json<Snapshot>> {
    set_consent(&call, ConsentChange::Stop).await
}

pub async fn opt_in(call: Call) -> Result<Json<Snapshot>> {
    set_consent(&call, ConsentChange::Start).await
}

/// A phone number needs no contact, so that a list of opt-outs can be brought from another system.
async fn set_consent(call: &Call, change: ConsentChange) -> Result<Json<Snapshot>> {
    let of = match contact(call).await? {
        Some(contact) => {
            let page = call.ask(List { contact: vec![contact], limit: 1, ..List::default() }).await?;
            if page.conversations.is_empty() {
                require_whole(&page.lacking)?;
            }
            page.conversations.into_iter().next().map(|latest| Recipient::Conversation { id: latest.id })
        }
        None => None,
    };
    let by_phone = || {
        let address = required_phone(call, call.parameter("contact")).ok()?;
        Some(Recipient::Address {
            channel: call.console.endpoints.iter().find(|endpoint| endpoint.capabilities.phone_numbers)?.channel,
            aliases: prusik_meta_adapter::whatsapp_aliases(&address),
            address,
        })
    };
    let request = SetConsent { of: of.or_else(by_phone).ok_or_else(no_contact)?, by: call.actor()?, change };
    super::conversations::state(call, &call.ask(request).await?.ok_or_else(no_contact)?).await
}

fn names(call: &Call) -> Result<Vec<String>> {
    contact_names(call, call.parameter("contact"))
}

pub(super) async fn contact(call: &Call) -> Result<Option<String>> {
    match &call.ask(FindContacts(names(call)?)).await?[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        several => Err(Error::refused(format!("that names several contacts. Give one of {}", several.join(", ")))),
    }
}

pub(super) fn no_contact() -> Error {
    Error::unknown(
        "there is no such contact. Give a phone number with its country code, or an id from `prusik conversations`",
    )
}
