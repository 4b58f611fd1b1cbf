//! Writing to a conversation, and reading it.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_bus::messages::{File, ReadTranscript, StartOver, Upload, Visitor};
use prusik_conversation::{Address, Attachment, AttachmentKind, Envelope, Inbound, Input};
use prusik_conversation::{MEDIA_BYTES_MAX, MESSAGE_CHARS_MAX};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::extract::{self, BODY_BYTES_MAX, Caller, Small};
use crate::{Web, view};

/// Each is held in memory until it is durable.
pub(crate) const UPLOADS_AT_ONCE_MAX: usize = 16;
const UPLOAD_BODY_BYTES_MAX: usize = MEDIA_BYTES_MAX.div_ceil(3) * 4 + BODY_BYTES_MAX;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const ID_CHARS_MAX: usize = 64;
/// For a choice, a file's name and its type.
const LABEL_CHARS_MAX: usize = 255;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewMessage {
    #[schemars(length(max = MESSAGE_CHARS_MAX))]
    text: String,
    /// Letters, digits, `-` and `_`. A message that is sent again under the same id counts once.
    #[schemars(length(min = 1, max = ID_CHARS_MAX))]
    id: Option<String>,
    /// Answers a card: `approve:` or `deny:`, then the card's `approval`.
    #[schemars(length(max = LABEL_CHARS_MAX))]
    choice: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewFile {
    #[schemars(length(max = LABEL_CHARS_MAX))]
    name: String,
    /// The file's bytes, in standard Base64.
    data: String,
    #[schemars(length(max = LABEL_CHARS_MAX))]
    mime: Option<String>,
    /// A caption.
    #[serde(default)]
    #[schemars(length(max = MESSAGE_CHARS_MAX))]
    text: String,
    /// As for a message.
    #[schemars(length(min = 1, max = ID_CHARS_MAX))]
    id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Accepted {
    /// The id under which the message appears in the transcript.
    id: String,
}

pub(crate) async fn send(
    State(web): State<Arc<Web>>,
    Caller(visitor): Caller,
    Small(message): Small<NewMessage>,
) -> Result<(StatusCode, Json<Accepted>), Error> {
    let NewMessage { text, id, choice } = message;
    check_length("text", &text, MESSAGE_CHARS_MAX)?;
    let choice = choice.filter(|choice| !choice.is_empty());
    check_length("choice", choice.as_deref().unwrap_or_default(), LABEL_CHARS_MAX)?;
    if text.trim().is_empty() && choice.is_none() {
        return Err(Error::bad_request("The message is empty. Put some words in `text`."));
    }
    let id = message_id(id)?;
    admit(&web, &visitor)?;
    web.bus.publish(vec![envelope(visitor, &id, Inbound { text, choice, ..Inbound::default() })]).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

pub(crate) async fn upload(
    State(web): State<Arc<Web>>,
    Caller(visitor): Caller,
    body: Body,
) -> Result<(StatusCode, Json<Accepted>), Error> {
    admit(&web, &visitor)?;
    let _slot = web.uploads.try_acquire().map_err(|_| Error::unavailable("Too many files are arriving at once."))?;
    let body = extract::read_body(body, UPLOAD_BODY_BYTES_MAX, UPLOAD_TIMEOUT, &file_too_large()).await?;
    // Decoding megabytes would hold up every other request on this thread.
    let decoding = tokio::task::spawn_blocking(move || decode_upload(visitor, extract::parse(&body)?));
    let (id, upload) = decoding.await.map_err(|_| Error::unavailable("The file could not be read."))??;
    web.bus.request(&upload).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

pub(crate) async fn read(
    State(web): State<Arc<Web>>,
    Caller(visitor): Caller,
) -> Result<Json<view::Transcript>, Error> {
    Ok(Json(web.bus.request(&ReadTranscript { visitor, after: None }).await?.into()))
}

pub(crate) async fn start_over(State(web): State<Arc<Web>>, Caller(visitor): Caller) -> Result<StatusCode, Error> {
    web.bus.request(&StartOver(visitor)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn decode_upload(visitor: Visitor, file: NewFile) -> Result<(String, Upload), Error> {
    let NewFile { name, data, mime, text, id } = file;
    let mime = mime.filter(|mime| !mime.is_empty());
    check_length("text", &text, MESSAGE_CHARS_MAX)?;
    check_length("name", &name, LABEL_CHARS_MAX)?;
    check_length("mime", mime.as_deref().unwrap_or_default(), LABEL_CHARS_MAX)?;
    let id = message_id(id)?;
    let bytes = BASE64_STANDARD
        .decode(data)
        .map_err(|_| Error::bad_request("`data` is not Base64. Use the standard alphabet, padded, on one line."))?;
    if bytes.is_empty() {
        return Err(Error::bad_request("The file is empty. Choose another."));
    }
    if bytes.len() > MEDIA_BYTES_MAX {
        return Err(Error::too_large(file_too_large()));
    }
    let kind = match mime.as_deref().and_then(|mime| mime.split('/').next()) {
        Some("image") => AttachmentKind::Image,
        Some("audio") => AttachmentKind::Audio,
        Some("video") => AttachmentKind::Video,
        _ => AttachmentKind::Document,
    };
    let attachments = vec![Attachment { kind, mime, name: Some(plain_name(&name)), source: None }];
    let envelope = envelope(visitor, &id, Inbound { text, attachments, ..Inbound::default() });
    Ok((id, Upload { envelope, file: File { bytes } }))
}

fn envelope(visitor: Visitor, id: &str, message: Inbound) -> Envelope {
    let Visitor { channel, alias } = visitor;
    let address = Address { user_id: Some(alias.clone()), phone: None };
    Envelope {
        channel,
        // With the alias in it, one visitor's ids cannot suppress another's messages.
        dedup_key: Some(format!("{alias}:{id}")),
        aliases: vec![alias],
        input: Input::Message(Inbound { external_id: Some(id.into()), address, ..message }),
    }
}

fn admit(web: &Web, visitor: &Visitor) -> Result<(), Error> {
    web.messages.admit(visitor.alias.clone()).map_err(|wait| {
        let rate = web.options.visitor_rate;
        Error::too_many(format!("A visitor may send {rate} messages a minute. Wait, then send it again."), wait)
    })
}

fn message_id(id: Option<String>) -> Result<String, Error> {
    let id = id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if plain && (1..=ID_CHARS_MAX).contains(&id.len()) {
        return Ok(id);
    }
    Err(Error::bad_request(format!("`id` is not valid. Use 1 to {ID_CHARS_MAX} letters, digits, `-` or `_`.")))
}

fn check_length(field: &str, text: &str, chars_max: usize) -> Result<(), Error> {
    if text.chars().count() > chars_max {
        return Err(Error::too_large(format!("`{field}` may hold {chars_max} characters. Shorten it.")));
    }
    Ok(())
}

fn file_too_large() -> String {
    format!("A file may be {} MiB. Send a smaller one.", MEDIA_BYTES_MAX >> 20)
}

/// Names reach prompts and staff screens, where a line break or a direction override would disguise them.
fn plain_name(name: &str) -> String {
    let disguises = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let name = name.replace(disguises, "").replace(['/', '\\'], "_");
    if name.trim_matches(['.', ' ']).is_empty() { "file".into() } else { name }
}
