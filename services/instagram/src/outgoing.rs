//! A parcel as the body of a send, checked against Instagram's limits.

use prusik_conversation::{Button, FileLimit, Parcel, Payload, SentFile};
use prusik_meta_adapter::json::clip;
use serde_json::{Value, json};

use crate::endpoint::FILE_LIMITS;

const TEXT_BYTES_MAX: usize = 1000;
const QUICK_REPLIES_MAX: usize = 13;
const TITLE_UNITS_MAX: usize = 20;
const PAYLOAD_BYTES_MAX: usize = 1000;

/// The `Err` says why the parcel can never be sent.
pub(crate) fn request(parcel: &Parcel, uploaded: Option<&str>) -> Result<Value, String> {
    let id = parcel.to.user_id.as_ref().ok_or("the contact has no Instagram id. Wait for them to write")?;
    let message = match &parcel.payload {
        Payload::Text { text, buttons } => words(text, buttons)?,
        Payload::Link { text, link } => {
            let button = json!({"type": "web_url", "url": link.url, "title": clip(&link.label, TITLE_UNITS_MAX)});
            let payload = json!({"template_type": "button", "text": text, "buttons": [button]});
            json!({"attachment": {"type": "template", "payload": payload}})
        }
        Payload::List { .. } => return Err("Instagram has no lists. Send text".into()),
        Payload::File(file) => json!({"attachment": {"type": kind_of(file)?, "payload": {"attachment_id": uploaded}}}),
        Payload::Template(_) => {
            return Err("Instagram has no templates. Send text, within 24 hours of the person's last message".into());
        }
    };
    let mut body = json!({"recipient": {"id": id}, "message": message});
    if parcel.human_agent {
        body["messaging_type"] = "MESSAGE_TAG".into();
        body["tag"] = "HUMAN_AGENT".into();
    }
    Ok(body)
}

pub(crate) fn kind_of(file: &SentFile) -> Result<&'static str, String> {
    let limit = FileLimit::find(FILE_LIMITS, &file.media.mime);
    limit.map(|limit| limit.kind).ok_or_else(|| "Instagram does not take this type of file. Send a PDF".into())
}

fn words(text: &str, buttons: &[Button]) -> Result<Value, String> {
    if !(1..=TEXT_BYTES_MAX).contains(&text.len()) {
        return Err(format!("the text has {} bytes, and Instagram takes 1 to {TEXT_BYTES_MAX}. Reword it", text.len()));
    }
    let mut message = json!({"text": text});
    if let Some(replies) = quick_replies(buttons) {
        message["quick_replies"] = replies.into();
    }
    Ok(message)
}

/// `None` when Instagram would refuse them. The text then goes alone, since a card can be answered by typing.
fn quick_replies(buttons: &[Button]) -> Option<Vec<Value>> {
    let replies = buttons.iter().map(|Button { title, choice }| {
        let title = clip(title, TITLE_UNITS_MAX);
        let fits = !title.is_empty() && (1..=PAYLOAD_BYTES_MAX).contains(&choice.len());
        fits.then(|| json!({"content_type": "text", "title": title, "payload": choice}))
    });
    replies.collect::<Option<Vec<_>>>().filter(|replies| (1..=QUICK_REPLIES_MAX).contains(&replies.len()))
}
