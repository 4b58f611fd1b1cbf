//! Writing to a conversation, and reading it.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_conversation::{Attachment, AttachmentKind, Inbound};
use prusik_conversation::{MEDIA_BYTES_MAX, MESSAGE_CHARS_MAX};
use prusik_messages::{EndChat, File, ReadChat, Say};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Client;
use crate::error::Error;
use crate::extract::{self, BODY_BYTES_MAX, Caller, Small};
use crate::{Web, view};

pub(crate) const UPLOAD_BODY_BYTES_MAX: usize = MEDIA_BYTES_MAX.div_ceil(3) * 4 + BODY_BYTES_MAX;
/// The largest file needs 300 kbit/s.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);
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
    caller: Caller,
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
    admit(&web, &caller)?;
    let message = Inbound { external_id: Some(id.clone()), text, choice, ..Inbound::default() };
    web.ask(&caller, Say { message, file: None, network: None }).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

pub(crate) async fn upload(
    State(web): State<Arc<Web>>,
    Extension(Client(address)): Extension<Client>,
    caller: Caller,
    request: Request,
) -> Result<(StatusCode, Json<Accepted>), Error> {
    admit(&web, &caller)?;
    let declared = extract::declared_bytes(request.headers()).unwrap_or(UPLOAD_BODY_BYTES_MAX);
    let _room = web.uploads.room(&caller.alias, address, declared)?;
    let body = extract::read_body(request, UPLOAD_BODY_BYTES_MAX, UPLOAD_TIMEOUT, &file_too_large()).await?;
    // Decoding megabytes would hold up every other request on this thread.
    let decoding = tokio::task::spawn_blocking(move || decode_upload(extract::parse(&body)?));
    let (id, message, file) = decoding.await.map_err(|_| Error::unavailable("The file could not be read."))??;
    let bytes = file.bytes.len();
    web.uploads.charge(&caller.alias, address, bytes)?;
    let network = web.options.by_address.then_some(address);
    let answer = web.bus.request(&caller.proves(Say { message, file: Some(file), network })).await;
    if matches!(answer, Ok(Err(_)) | Err(prusik_bus::Error::NoService(_))) {
        web.uploads.refund(&caller.alias, address, bytes);
    }
    answer??;
    Ok((StatusCode::ACCEPTED, Json(Accepted { id })))
}

pub(crate) async fn read(State(web): State<Arc<Web>>, caller: Caller) -> Result<Json<view::Transcript>, Error> {
    Ok(Json(web.ask(&caller, ReadChat { after: None }).await?.into()))
}

pub(crate) async fn start_over(State(web): State<Arc<Web>>, caller: Caller) -> Result<StatusCode, Error> {
    web.ask(&caller, EndChat).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn decode_upload(file: NewFile) -> Result<(String, Inbound, File), Error> {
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
    let message = Inbound { external_id: Some(id.clone()), text, attachments, ..Inbound::default() };
    Ok((id, message, File { bytes }))
}

fn admit(web: &Web, caller: &Caller) -> Result<(), Error> {
    web.messages.admit(caller.alias.clone()).map_err(|wait| {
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
