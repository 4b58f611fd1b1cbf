//! Files that the business uploads before it sends them.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Multipart, Path, State};
use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Channel, MetaStandIn, Refusal, Shared, sending, unique};

pub(super) struct Uploaded {
    pub channel: Channel,
    /// The type of message that may carry it.
    pub kind: String,
    bytes: Vec<u8>,
}

impl MetaStandIn {
    pub fn uploaded(&self, id: &str) -> Option<Vec<u8>> {
        self.shared.read().uploads.get(id).map(|upload| upload.bytes.clone())
    }
}

pub(super) async fn receive(
    State(shared): State<Arc<Shared>>,
    Path((node, edge)): Path<(String, String)>,
    headers: HeaderMap,
    mut form: Multipart,
) -> Result<Json<Value>, Refusal> {
    let channel = sending::sender(&shared.read(), &node, &headers)?;
    let invalid = |what: &str| Refusal::new(100, None, &format!("Invalid parameter: {what}"));
    let (mut fields, mut mime, mut name) = (HashMap::new(), String::new(), String::new());
    while let Some(field) = form.next_field().await.map_err(|_| invalid("form"))? {
        if let Some(file_name) = field.file_name() {
            (mime, name) = (field.content_type().unwrap_or_default().into(), file_name.into());
        }
        let key = field.name().unwrap_or_default().to_owned();
        fields.insert(key, field.bytes().await.map_err(|_| invalid("form"))?.to_vec());
    }
    let text = |key: &str| String::from_utf8_lossy(fields.get(key).map_or(&[][..], Vec::as_slice)).into_owned();
    let family = mime.split('/').next().filter(|family| ["image", "audio", "video"].contains(family));
    let (kind, is_valid, file, image_bytes_max, answer) = match (channel, &*edge) {
        (Channel::Whatsapp, "media") => {
            let is_valid = text("messaging_product") == "whatsapp" && text("type") == mime;
            (family.unwrap_or("document"), is_valid, "file", 5 << 20, "id")
        }
        (Channel::Instagram, "message_attachments") => {
            let (message, kind) = (serde_json::from_str::<Value>(&text("message")), family.unwrap_or("file"));
            let is_named = message.is_ok_and(|message| message["attachment"]["type"] == kind) && name.is_ascii();
            let is_valid =
                is_named && text("platform") == "instagram" && (family.is_some() || mime == "application/pdf");
            (kind, is_valid, "filedata", 8 << 20, "attachment_id")
        }
        _ => return Err(invalid("edge")),
    };
    let bytes = fields.get(file).filter(|bytes| is_valid && (kind != "image" || bytes.len() <= image_bytes_max));
    let (id, upload) =
        (unique(""), Uploaded { channel, kind: kind.into(), bytes: bytes.ok_or(invalid(file))?.clone() });
    shared.change(|world| world.uploads.insert(id.clone(), upload));
    Ok(Json(json!({answer: id})))
}
