//! Files that visitors have sent, as Meta hosts them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use ring::digest;
use serde_json::{Value, json};

use super::{Channel, MetaStandIn, Shared, World, unique};

/// What a webhook says about a file: WhatsApp's give the id, and Instagram's the URL.
#[derive(Debug, Clone)]
pub struct Hosted {
    pub id: String,
    pub url: String,
    pub mime: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum MediaFault {
    /// The first URL that is given out has expired already.
    FirstUrlExpired,
    Gone,
    /// The bytes are not those that were hashed.
    Corrupt,
    /// Nothing gives the size ahead of the bytes.
    SizeHidden,
    RedirectTo(String),
}

pub(super) struct File {
    channel: Channel,
    hosted: Hosted,
    bytes: Bytes,
    fault: Option<MediaFault>,
    urls_given: u32,
    downloads: usize,
}

impl MetaStandIn {
    pub fn host_media(&self, channel: Channel, mime: &str, bytes: impl Into<Vec<u8>>) -> Hosted {
        self.shared.change(|world| {
            let id = unique("");
            let hosted = Hosted { url: format!("{}/files/{id}", world.origin), id: id.clone(), mime: mime.into() };
            let bytes = bytes.into().into();
            world
                .files
                .insert(id, File { channel, hosted: hosted.clone(), bytes, fault: None, urls_given: 0, downloads: 0 });
            hosted
        })
    }

    pub fn fail_media(&self, hosted: &Hosted, fault: MediaFault) {
        self.shared.change(|world| world.files.get_mut(&hosted.id).expect("a file hosted here").fault = Some(fault));
    }

    /// How often the file's bytes were asked for.
    pub fn downloads(&self, hosted: &Hosted) -> usize {
        self.shared.read().files[&hosted.id].downloads
    }
}

pub(super) fn describe(world: &mut World, id: &str) -> Option<Value> {
    let file = world.files.get_mut(id).filter(|file| file.fault != Some(MediaFault::Gone))?;
    file.urls_given += 1;
    Some(json!({
        "id": id,
        "url": format!("{}?issue={}", file.hosted.url, file.urls_given),
        "mime_type": file.hosted.mime,
        "sha256": hex::encode(digest::digest(&digest::SHA256, &file.bytes)),
        "file_size": (file.fault != Some(MediaFault::SizeHidden)).then_some(file.bytes.len()),
    }))
}

/// WhatsApp's files need the token. Instagram's links are signed, and a token sent to one is refused as a leak.
pub(super) async fn download(
    State(shared): State<Arc<Shared>>,
    Path(id): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response, StatusCode> {
    shared.change(|world| {
        let caller = world.authorise(&headers).ok();
        let file = world.files.get_mut(&id).ok_or(StatusCode::NOT_FOUND)?;
        file.downloads += 1;
        if caller != (file.channel == Channel::Whatsapp).then_some(Channel::Whatsapp) {
            return Err(StatusCode::UNAUTHORIZED);
        }
        if !headers.contains_key(header::USER_AGENT) {
            return Ok("<html>Use a supported browser</html>".into_response());
        }
        let first_url = query.get("issue").is_none_or(|issue| issue == "1");
        let body = match &file.fault {
            Some(MediaFault::Gone) => return Err(StatusCode::NOT_FOUND),
            Some(MediaFault::FirstUrlExpired) if first_url => return Err(StatusCode::NOT_FOUND),
            Some(MediaFault::RedirectTo(url)) => return Ok(Redirect::temporary(url).into_response()),
            Some(MediaFault::Corrupt) => Body::from([&file.bytes[..], b"!"].concat()),
            Some(MediaFault::SizeHidden) => {
                Body::from_stream(futures::stream::iter([Ok::<_, Infallible>(file.bytes.clone())]))
            }
            Some(MediaFault::FirstUrlExpired) | None => Body::from(file.bytes.clone()),
        };
        Ok(([(header::CONTENT_TYPE, file.hosted.mime.clone())], body).into_response())
    })
}
