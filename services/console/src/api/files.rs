//! Files that staff send, and serving the files of a conversation.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_conversation::{Channel, FileLimit, MEDIA_BYTES_MAX, Media, SentFile, Snapshot, StaffAction};
use prusik_messages::{Act, File, ReadMedia};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::actions::perform;
use super::conversations::state;
use super::idempotency_key;
use crate::Console;
use crate::access::{self, hash};
use crate::error::{Error, Result};
use crate::intake::{Body, Large, check_line};
use crate::route::Call;

const NAME_CHARS_MAX: usize = 200;
const MEDIA_ID_BYTES_MAX: usize = 100;
/// Types that a browser shows without running anything. Any other file is a download.
const SHOWN_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAttachment {
    #[schemars(length(min = 1, max = NAME_CHARS_MAX))]
    name: String,
    /// The file's bytes, in standard Base64.
    data: String,
}

/// Some types of file that a channel takes.
#[derive(Serialize, JsonSchema)]
pub struct Accepted {
    /// Empty where any type will do.
    types: Vec<&'static str>,
    mimes: Vec<&'static str>,
    bytes_max: usize,
}

pub async fn accepted(call: Call, (): ()) -> Result<Json<Vec<Accepted>>> {
    let channel = state(&call, &call.conversation()?).await?.channel;
    let describe = |limit: &FileLimit| {
        let (mimes, types) = limit.mimes.iter().copied().unzip();
        Accepted { types, mimes, bytes_max: limit.bytes_max.min(MEDIA_BYTES_MAX) }
    };
    let any = || vec![Accepted { types: Vec::new(), mimes: Vec::new(), bytes_max: MEDIA_BYTES_MAX }];
    Ok(Json(limits(&call.console, channel).map_or_else(any, |limits| limits.iter().map(describe).collect())))
}

pub async fn send(call: Call, Body(NewAttachment { name, data }): Large<NewAttachment>) -> Result<Json<Snapshot>> {
    let conversation = call.conversation()?;
    check_line("the file's name", &name, NAME_CHARS_MAX)?;
    let key = idempotency_key(&call, None)?.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    // The same for the same request, so that sending it again is the same action.
    let salt = key.clone();
    let decoding = tokio::task::spawn_blocking(move || (hash(&(salt + &data)), BASE64_STANDARD.decode(data)));
    let (digest, bytes) = decoding.await.map_err(Error::internal)?;
    let unreadable = || Error::bad_request("`data` is empty or is not Base64. Use the standard alphabet, padded");
    let bytes = bytes.ok().filter(|bytes| !bytes.is_empty()).ok_or_else(unreadable)?;
    let media = Media { id: format!("s{digest:.24}"), mime: mime_of(&bytes).into(), bytes: bytes.len() };
    let channel = state(&call, &conversation).await?.channel;
    check_fit(channel, limits(&call.console, channel), &media)?;
    let action = StaffAction::SendFile(SentFile { name: name.trim().replace(['/', '\\'], "_"), media });
    perform(&call, Act { conversation, by: call.actor()?, action, key: Some(key), file: Some(File { bytes }) }).await
}

/// Nothing for a channel that reads from the log, which takes any file.
fn limits(console: &Console, channel: Channel) -> Option<&'static [FileLimit]> {
    console.endpoints.get(channel).filter(|endpoint| endpoint.capabilities.push)?;
    Some(console.file_limits.iter().find(|(of, _)| *of == channel).map_or(&[], |(_, limits)| limits))
}

fn check_fit(channel: Channel, limits: Option<&[FileLimit]>, media: &Media) -> Result<()> {
    let limit = limits.map(|limits| {
        FileLimit::find(limits, &media.mime).ok_or_else(|| {
            let types = Vec::from_iter(limits.iter().flat_map(|limit| limit.mimes).map(|(_, name)| *name)).join(", ");
            Error::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                format!("{channel} does not take this type of file. It takes: {types}"),
            )
        })
    });
    let bytes_max = limit.transpose()?.map_or(MEDIA_BYTES_MAX, |limit| limit.bytes_max.min(MEDIA_BYTES_MAX));
    if media.bytes > bytes_max {
        let remedy = format!("{channel} takes such a file up to {} MB. Send a smaller one", bytes_max / 1_000_000);
        return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, remedy));
    }
    Ok(())
}

/// The type comes from the bytes, never from the sender.
fn mime_of(bytes: &[u8]) -> &'static str {
    match infer::get(bytes).map(|found| found.mime_type()) {
        Some("audio/m4a") => "audio/mp4",
        Some("audio/opus") => "audio/ogg",
        Some("audio/x-wav") => "audio/wav",
        Some(mime) => mime,
        None if str::from_utf8(bytes).is_ok() => "text/plain",
        None => "application/octet-stream",
    }
}

pub async fn media(call: Call, (): ()) -> Result<Response> {
    let (conversation, media) = (call.conversation()?, call.parameter("media").to_owned());
    let missing = || Error::unknown("this conversation has no such file. Take its id from the thread");
    if media.len() > MEDIA_ID_BYTES_MAX
        || !media.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return Err(missing());
    }
    let File { bytes } = call.ask(ReadMedia { conversation, media }).await?.ok_or_else(missing)?;
    let found = mime_of(&bytes);
    let shown = SHOWN_TYPES.contains(&found) || found.starts_with("audio/") || found.starts_with("video/");
    let (mime, disposition) = if shown { (found, "inline") } else { ("application/octet-stream", "attachment") };
    let headers =
        [(header::CONTENT_TYPE, mime), (header::CONTENT_DISPOSITION, disposition), (header::ACCEPT_RANGES, "bytes")];
    // Safari plays nothing without ranges. A range that cannot be read may be ignored.
    let ranges =
        access::header(&call.headers, "range").and_then(|range| http_range_header::parse_range_header(range).ok());
    let total = bytes.len();
    Ok(match ranges.map(|ranges| ranges.validate(total as u64)).as_ref().map(|ranges| ranges.as_deref()) {
        Some(Ok([range])) => {
            let (first, last) = (*range.start() as usize, *range.end() as usize);
            let place = [(header::CONTENT_RANGE, format!("bytes {first}-{last}/{total}"))];
            (StatusCode::PARTIAL_CONTENT, headers, place, bytes.get(first..=last).unwrap_or_default().to_vec())
                .into_response()
        }
        Some(Err(_)) => {
            (StatusCode::RANGE_NOT_SATISFIABLE, [(header::CONTENT_RANGE, format!("bytes */{total}"))]).into_response()
        }
        Some(Ok(_)) | None => (headers, bytes).into_response(),
    })
}
