//! A parcel as the body of a send, checked against WhatsApp's limits.

use std::collections::HashSet;
use std::fmt::Display;

use prusik_conversation::{
    Button, ButtonKind, ButtonValue, Choice, FileLimit, HeaderKind, HeaderValue, LinkButton, Parcel, Payload, Template,
};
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
        Payload::List { text, opener, options } => ("interactive", list(text, opener, options)),
        Payload::Link { text, link } => ("interactive", with_link(text, link)),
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

/// The core offers a list only if it is within the endpoint's limits.
fn list(text: &str, opener: &str, options: &[Choice]) -> Value {
    let row = |Choice { id, label, description }: &Choice| match description {
        Some(description) => json!({"id": id, "title": label, "description": description}),
        None => json!({"id": id, "title": label}),
    };
    let sections = json!([{"rows": Vec::from_iter(options.iter().map(row))}]);
    let action = json!({"button": clip(opener, BUTTON_TITLE_UNITS_MAX), "sections": sections});
    json!({"type": "list", "body": {"text": text}, "action": action})
}

fn with_link(text: &str, LinkButton { label, url }: &LinkButton) -> Value {
    let parameters = json!({"display_text": clip(label, BUTTON_TITLE_UNITS_MAX), "url": url});
    json!({"type": "cta_url", "body": {"text": text}, "action": {"name": "cta_url", "parameters": parameters}})
}

fn filled(template: &Template) -> Result<Value, String> {
    let numbered = template.parameters.iter().zip(1..).map(|(value, number)| variable(None, number, value));
    let named = template.named.iter().map(|(name, value)| variable(Some(name), name, value));
    let values = numbered.chain(named).collect::<Result<Vec<_>, _>>()?;
    let length: usize = values.iter().filter_map(|value| value["text"].as_str()).map(units).sum();
    if length > TEMPLATE_UNITS_MAX {
        return Err(format!(
            "the template's variables have {length} characters, and its whole body may have {TEMPLATE_UNITS_MAX}. Shorten them"
        ));
    }
    let mut components = Vec::from_iter(template.header.as_deref().map(header).transpose()?);
    if !values.is_empty() {
        components.push(json!({"type": "body", "parameters": values}));
    }
    components.extend(template.buttons.iter().map(|ButtonValue { index, kind, value }| {
        let (sub_type, parameter) = match kind {
            ButtonKind::QuickReply => ("quick_reply", json!({"type": "payload", "payload": value})),
            ButtonKind::Url => ("url", json!({"type": "text", "text": value})),
        };
        json!({"type": "button", "sub_type": sub_type, "index": index.to_string(), "parameters": [parameter]})
    }));
    let mut filled = json!({"name": template.name, "language": {"code": template.language}});
    if !components.is_empty() {
        filled["components"] = components.into();
    }
    Ok(filled)
}

fn header(HeaderValue { kind, name, value }: &HeaderValue) -> Result<Value, String> {
    let parameter = match kind {
        HeaderKind::Text => variable(name.as_deref(), "1 in the header", value)?,
        HeaderKind::Image => json!({"type": "image", "image": {"link": value}}),
        HeaderKind::Video => json!({"type": "video", "video": {"link": value}}),
        HeaderKind::Document => json!({"type": "document", "document": {"link": value}}),
    };
    Ok(json!({"type": "header", "parameters": [parameter]}))
}

fn variable(name: Option<&str>, called: impl Display, value: &str) -> Result<Value, String> {
    match (Template::one_line(value), name) {
        (text, _) if text.is_empty() => {
            Err(format!("variable {called} of the template is empty, which WhatsApp refuses. Give it a value"))
        }
        (text, Some(name)) => Ok(json!({"type": "text", "parameter_name": name, "text": text})),
        (text, None) => Ok(json!({"type": "text", "text": text})),
    }
}
