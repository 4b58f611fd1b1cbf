//! A message's text, attachments, and what it answers.

use prusik_conversation::{Attachment, AttachmentKind, Inbound};
use prusik_meta_adapter::json::{self, join, phrase};
use serde_json::Value;

/// Twice what the app lets a person pick at once.
const ATTACHMENTS_MAX: usize = 20;
const NOT_PASSED_ON: &str = "The visitor sent a kind of message whose content Instagram does not pass on.";

/// Adds the message's content to `headed`, which says who sent it and when.
pub(super) fn read(message: &Value, headed: Inbound) -> Inbound {
    let mut notes = vec![referral(&message["referral"])];
    let mut attachments = Vec::new();
    if let story @ Value::Object(_) = &message["reply_to"]["story"] {
        notes.push(Some("The visitor is replying to the business's story.".into()));
        attachments.extend(attachment(AttachmentKind::Story, &story["url"]));
    }
    let given = json::list(&message["attachments"]);
    // One post can come under its old name and its new one together.
    let has_post = given.iter().any(|item| item["type"] == "ig_post");
    for item in given.iter().filter(|item| !(has_post && item["type"] == "share")).take(ATTACHMENTS_MAX) {
        let (attachment, note) = read_attachment(item);
        attachments.extend(attachment);
        notes.push(note);
    }
    if given.len() > ATTACHMENTS_MAX {
        notes.push(Some(format!("Only the first {ATTACHMENTS_MAX} of {} attachments are shown.", given.len())));
    }
    let text = json::text(&message["text"]).unwrap_or_default();
    if message["is_unsupported"] == true || (text.is_empty() && given.is_empty()) {
        notes.push(Some(NOT_PASSED_ON.into()));
    }
    notes.dedup();
    Inbound {
        text,
        context: join(notes, " "),
        quoted: json::id(&message["reply_to"]["mid"]),
        choice: json::id(&message["quick_reply"]["payload"]),
        attachments,
        ..headed
    }
}

/// The ad, product or ig.me link that led the visitor here.
pub(super) fn referral(referral: &Value) -> Option<String> {
    referral.as_object()?;
    let source = match (json::id(&referral["product"]["id"]), json::id(&referral["ad_id"])) {
        (Some(product), _) => format!("the product {product}"),
        (None, Some(ad)) => format!("an ad ({ad})"),
        (None, None) => "a link".into(),
    };
    let tag = phrase(&referral["ref"]).map(|tag| format!(" tagged \"{tag}\"")).unwrap_or_default();
    Some(format!("The visitor came from {source}{tag}{}.", titled(&referral["ads_context_data"]["ad_title"])))
}

fn read_attachment(item: &Value) -> (Option<Attachment>, Option<String>) {
    let payload = &item["payload"];
    let shared = |what| Some(format!("The visitor shared {what}{}.", titled(&payload["title"])));
    let (kind, note) = match item["type"].as_str().unwrap_or_default() {
        "image" => (AttachmentKind::Image, None),
        "audio" => (AttachmentKind::Audio, None),
        "video" => (AttachmentKind::Video, None),
        "file" => (AttachmentKind::Document, None),
        "story_mention" => (AttachmentKind::Story, Some("The visitor mentioned the business in their story.".into())),
        "ig_story" | "story" => (AttachmentKind::Story, shared("a story")),
        "share" | "ig_post" => (AttachmentKind::Image, shared("a post")),
        "ig_reel" | "reel" => (AttachmentKind::Video, shared("a reel")),
        "ephemeral" => {
            return (None, Some("The visitor sent a view-once photo or video, which cannot be seen.".into()));
        }
        _ => return (None, Some(NOT_PASSED_ON.into())),
    };
    let found = attachment(kind, &payload["url"]).or_else(|| attachment(kind, &payload["story_media_url"]));
    let note = note.or_else(|| found.is_none().then(|| NOT_PASSED_ON.into()));
    (found, note)
}

fn attachment(kind: AttachmentKind, url: &Value) -> Option<Attachment> {
    Some(Attachment { kind, mime: None, name: None, source: Some(json::id(url)?) })
}

fn titled(title: &Value) -> String {
    phrase(title).map(|title| format!(": \"{title}\"")).unwrap_or_default()
}
