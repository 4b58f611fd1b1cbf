//! The content of each kind of message, put into words.

use prusik_conversation::{Attachment, AttachmentKind, Inbound};
use prusik_meta_adapter::json::{self, join, phrase};
use serde_json::Value;

const CONTENT_UNAVAILABLE: i64 = 131060;
const FILE_TOO_LARGE: i64 = 131052;

/// A message's text, choice and attachment. `None` when WhatsApp left the content out, and `Err` for a new kind.
pub(super) fn read(kind: &str, content: &Value) -> Result<Option<Inbound>, String> {
    let said = |text: Option<String>| text.map(|text| Inbound { text, ..Inbound::default() });
    Ok(match kind {
        "text" => said(json::text(&content["body"])),
        "image" => media(AttachmentKind::Image, content),
        "audio" => media(AttachmentKind::Audio, content),
        "video" => media(AttachmentKind::Video, content),
        "document" => media(AttachmentKind::Document, content),
        "sticker" => media(AttachmentKind::Sticker, content),
        "location" => said(location(content)),
        "contacts" => said(join(json::list(content).iter().map(card), "\n")),
        "order" => said(order(content)),
        "button" => tap(phrase(&content["text"]), &content["payload"]),
        "interactive" => {
            let kind = json::label(&content["type"]);
            let reply = &content[&kind];
            match kind.as_str() {
                "nfm_reply" => said(form(reply)),
                _ => tap(join([phrase(&reply["title"]), phrase(&reply["description"])], "\n"), &reply["id"]),
            }
        }
        "unsupported" | "unknown" => None,
        _ => return Err(format!("a message of the unknown type `{kind}`")),
    })
}

pub(super) fn why_missing(item: &Value) -> String {
    let named = &item["unsupported"]["type"];
    let kind = if named.is_string() { format!(" ({})", json::label(named)) } else { String::new() };
    match json::integer(&item["errors"][0]["code"]) {
        Some(CONTENT_UNAVAILABLE) => {
            "The visitor sent a message, but WhatsApp has not made its content available.".into()
        }
        Some(FILE_TOO_LARGE) => "The visitor sent a file that WhatsApp could not pass on. It may be too large.".into(),
        _ => format!("The visitor sent a kind of message{kind} whose content WhatsApp does not pass on."),
    }
}

/// That the message was forwarded, or the ad or product that led to it.
pub(super) fn origin(item: &Value) -> Option<String> {
    let (context, referral) = (&item["context"], &item["referral"]);
    let forwarded = context["forwarded"] == true || context["frequently_forwarded"] == true;
    let product = json::id(&context["referred_product"]["product_retailer_id"]);
    let ad = referral.is_object().then(|| {
        let source = if referral["source_type"] == "post" { "a post" } else { "an ad" };
        let id = json::id(&referral["source_id"]).map(|id| format!(" ({id})")).unwrap_or_default();
        let words = join([phrase(&referral["headline"]), phrase(&referral["body"])], " / ");
        format!(
            "The visitor came from {source}{id}{}.",
            words.map(|words| format!(": \"{words}\"")).unwrap_or_default()
        )
    });
    let forwarded = forwarded.then(|| "The visitor forwarded this message.".into());
    join([forwarded, product.map(|id| format!("The visitor asks about the product {id}.")), ad], " ")
}

fn media(kind: AttachmentKind, content: &Value) -> Option<Inbound> {
    let (mime, name) = (phrase(&content["mime_type"]), phrase(&content["filename"]));
    content.is_object().then(|| Inbound {
        text: json::text(&content["caption"]).unwrap_or_default(),
        attachments: vec![Attachment { kind, mime, name, source: json::id(&content["id"]) }],
        ..Inbound::default()
    })
}

fn tap(title: Option<String>, payload: &Value) -> Option<Inbound> {
    let choice = json::id(payload);
    Some(Inbound { text: title.or_else(|| choice.clone())?, choice, ..Inbound::default() })
}

fn location(content: &Value) -> Option<String> {
    let degrees = json::id(&content["latitude"]).zip(json::id(&content["longitude"]));
    let degrees = degrees.map(|(latitude, longitude)| format!("latitude {latitude}, longitude {longitude}"));
    let place = join([phrase(&content["name"]), phrase(&content["address"]), degrees, phrase(&content["url"])], "; ")?;
    Some(format!("Location: {place}"))
}

fn card(card: &Value) -> Option<String> {
    let name = &card["name"];
    let name = phrase(&name["formatted_name"])
        .or_else(|| join([phrase(&name["first_name"]), phrase(&name["last_name"])], " "));
    let phones =
        json::list(&card["phones"]).iter().map(|phone| phrase(&phone["phone"]).or_else(|| phrase(&phone["wa_id"])));
    let emails = json::list(&card["emails"]).iter().map(|email| phrase(&email["email"]));
    let details = join([name, phrase(&card["org"]["company"])].into_iter().chain(phones).chain(emails), ", ");
    Some(format!("Contact card: {}", details.or_else(|| phrase(&card["vcard"]))?))
}

fn order(content: &Value) -> Option<String> {
    let lines = json::list(&content["product_items"]).iter().map(|item| {
        let (product, quantity) =
            (json::id(&item["product_retailer_id"])?, json::integer(&item["quantity"]).unwrap_or(1));
        let price = json::id(&item["item_price"]).and_then(|price| join([Some(price), phrase(&item["currency"])], " "));
        Some(format!("{quantity} x {product}{}", price.map(|price| format!(" at {price} each")).unwrap_or_default()))
    });
    let lines = join(lines, "\n")?;
    join([Some("Order from the catalogue:".into()), Some(lines), json::text(&content["text"])], "\n")
}

/// The answers to a Flow. Its token is the business's own handle on the form, and none of the visitor's words.
fn form(reply: &Value) -> Option<String> {
    let answers: Value = serde_json::from_str(reply["response_json"].as_str()?).ok()?;
    let lines = answers.as_object()?.iter().filter(|(field, _)| *field != "flow_token").map(|(field, answer)| {
        Some(format!("{field}: {}", answer.as_str().map_or_else(|| answer.to_string(), str::to_owned)))
    });
    join(std::iter::once(Some("Form sent:".into())).chain(lines), "\n")
}
