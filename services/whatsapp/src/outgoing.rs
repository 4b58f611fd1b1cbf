//! A parcel as the body of a send, checked against WhatsApp's limits.

use std::collections::HashSet;

use prusik_conversation::{Button, FileLimit, Parcel, Payload, Template};
use prusik_meta_adapter::json::{clip, units};
use serde_json::{Value, json};

use crate::endpoint::FILE_LIMITS;

const TEXT_UNITS_MAX: usize = 4096;
const BUTTONS_MAX: usize = 3;
const BUTTON_BODY_UNITS_MAX: usize = 1024;
const BUTTON_TITLE_UNITS_MAX: usize = 20;
const BUTTON_ID_UNITS_MAX: usize = 256;
const TEMPLATE_UNITS_MAX: usize = 1024;

/// The `Err` says why the parcel can never be sent.
pub(crate) fn request(parcel: &Parcel, uploaded: Option<&str>, drop_mobile_prefix: bool) -> Result<Value, String> {
    let (kind, content) = match &parcel.payload {
        Payload::Text { text, buttons } => match with_buttons(text, buttons) {
            Some(interactive) => ("interactive", interactive),
            None => ("text", plain(text)?),
        },
        Payload::Template(template) => ("template", filled(template)?),
        Payload::File(file) => match FileLimit::find(FILE_LIMITS, &file.media.mime).map(|limit| limit.kind) {
            Some("document") => ("document", json!({"id": uploaded, "filename": file.name})),
            Some(kind) => (kind, json!({"id": uploaded})),
            None => return Err("WhatsApp does not take this type of file. Send a PDF".into()),
        },
    };
    // A business-scoped id in `to` is accepted and never delivered. Without the plus, Meta may add a country code.
    let (field, recipient) = match (&parcel.to.phone, &parcel.to.user_id) {
        (Some(phone), _) => ("to", format!("+{}", dialled(phone.trim_start_matches('+'), drop_mobile_prefix))),
        (None, Some(user_id)) => ("recipient", user_id.clone()),
        (None, None) => return Err("the contact has no phone number or user id. Wait for them to write".into()),
    };
    Ok(json!({
        "messaging_product": "whatsapp",
        "recipient_type": "individual",
        field: recipient,
        "biz_opaque_callback_data": parcel.conversation.send_reference(parcel.id),
        "type": kind,
        kind: content,
    }))
}

fn dialled(phone: &str, drop_mobile_prefix: bool) -> String {
    match phone.split_at_checked(3) {
        Some((code @ ("521" | "549"), rest)) if drop_mobile_prefix && rest.len() == 10 => [&code[..2], rest].concat(),
        _ => phone.to_owned(),
    }
}

fn plain(text: &str) -> Result<Value, String> {
    match units(text) {
        1..=TEXT_UNITS_MAX => Ok(json!({"body": text, "preview_url": false})),
        length => Err(format!("the text has {length} characters, and WhatsApp takes 1 to {TEXT_UNITS_MAX}. Reword it")),
    }
}

/// `None` when WhatsApp would refuse the buttons. The text then goes alone, since a card can be answered by typing.
fn with_buttons(text: &str, buttons: &[Button]) -> Option<Value> {
    let (mut titles, mut ids) = (HashSet::new(), HashSet::new());
    let replies = buttons.iter().map(|Button { title, choice }| {
        let title = clip(title, BUTTON_TITLE_UNITS_MAX);
        let sized = !title.is_empty() && (1..=BUTTON_ID_UNITS_MAX).contains(&units(choice));
        let fits = sized && titles.insert(title) && ids.insert(choice);
        fits.then(|| json!({"type": "reply", "reply": {"id": choice, "title": title}}))
    });
    let replies: Vec<Value> = replies.collect::<Option<_>>()?;
    let fits = (1..=BUTTONS_MAX).contains(&replies.len()) && (1..=BUTTON_BODY_UNITS_MAX).contains(&units(text));
    fits.then(|| json!({"type": "button", "body": {"text": text}, "action": {"buttons": replies}}))
}

fn filled(Template { name, language, parameters }: &Template) -> Result<Value, String> {
    // A variable cannot hold line breaks, tabs or five spaces running. Fewer stay, since a Pix code counts them.
    let one_line = |text: &String| match text.contains(['\n', '\r', '\t']) || text.contains("     ") {
        true => text.split_whitespace().collect::<Vec<_>>().join(" "),
        false => text.trim().to_owned(),
    };
    let values: Vec<String> = parameters.iter().map(one_line).collect();
    if let Some(index) = values.iter().position(String::is_empty) {
        return Err(format!(
            "variable {} of the template is empty, which WhatsApp refuses. Give it a value",
            index + 1
        ));
    }
    let length: usize = values.iter().map(|value| units(value)).sum();
    if length > TEMPLATE_UNITS_MAX {
        return Err(format!(
            "the template's variables have {length} characters, and its whole body may have {TEMPLATE_UNITS_MAX}. Shorten them"
        ));
    }
    let mut template = json!({"name": name, "language": {"code": language}});
    if !values.is_empty() {
        let parameters: Vec<Value> = values.iter().map(|text| json!({"type": "text", "text": text})).collect();
        template["components"] = json!([{"type": "body", "parameters": parameters}]);
    }
    Ok(template)
}
