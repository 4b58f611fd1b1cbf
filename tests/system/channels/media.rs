//! Images, voice notes and PDFs reach the agent, and whatever is wrong with a file, the visitor gets an answer.

use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_conversation::MEDIA_BYTES_MAX;
use prusik_stand_ins::meta::{Channel, MediaFault};
use prusik_stand_ins::model::Reply;
use reqwest::Method;
use serde_json::{Value, json};

use super::files::{self, MP4, OGG, PAGE, PNG, WEBM};
use super::{MESSENGERS, greeted, last_prompt, setup};
use crate::support::{Layout, Setup, System, Via, Visitor, answer, assert_has, shop, text};

const CHANNELS: [Via; 3] = [Via::Whatsapp, Via::Instagram, Via::Web];

async fn upload(visitor: &Visitor<'_>, mime: &str, bytes: &[u8]) -> (u16, Value) {
    let file = json!({"name": "from-home", "mime": mime, "data": BASE64_STANDARD.encode(bytes)});
    answer(visitor.request(Method::POST, "uploads").json(&file)).await
}

async fn attach<'a>(system: &'a System, via: Via, mime: &str, bytes: &[u8]) -> Visitor<'a> {
    let visitor = system.visitor(via).await;
    match via.messenger() {
        Some(channel) => {
            visitor.deliver(&visitor.person().media(&system.meta.host_media(channel, mime, bytes), None)).await
        }
        None => assert_eq!(upload(&visitor, mime, bytes).await.0, 202),
    }
    visitor
}

/// What the model is given when someone new sends this file, once they have their answer.
async fn prompt_for(system: &System, via: Via, mime: &str, bytes: &[u8]) -> String {
    assert_eq!(attach(system, via, mime, bytes).await.hear().await.text, "Noted.");
    last_prompt(system)
}

on_both_buses!(images_voice_notes_and_pdfs_reach_the_agent);
async fn images_voice_notes_and_pdfs_reach_the_agent(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    system.model.on_transcription(|_| Reply::text("Is the oolong back?"));
    // Larger than one NATS message.
    let photo = files::padded(PNG, 1_200_000);
    for (via, recording) in CHANNELS.into_iter().zip([OGG, MP4, WEBM]) {
        let shown = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(&photo));
        assert!(prompt_for(&system, via, "image/png", &photo).await.contains(&shown), "{via:?}");
        assert_has(&prompt_for(&system, via, "audio/ogg; codecs=opus", recording).await, "Is the oolong back?");
        assert_eq!(system.model.transcriptions().pop().expect("a recording").bytes, recording);
        assert_has(&prompt_for(&system, via, "application/pdf", &files::pdf("Invoice 7781")).await, "Invoice 7781");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_file_is_kept_sealed_and_outlasts_its_link_and_a_restart() {
    let system = setup().start().await;
    let (visitor, photo) = (system.visitor(Via::Whatsapp).await, [PNG, b"a mark in the picture"].concat());
    let hosted = system.meta.host_media(Channel::Whatsapp, "image/png", photo.clone());
    visitor.deliver(&visitor.person().media(&hosted, Some("say A fine pot"))).await;
    visitor.rest().await;
    system.meta.fail_media(&hosted, MediaFault::Gone);
    system.restart("orchestrator").await;
    visitor.ask("And its colour?").await;
    assert_has(&last_prompt(&system), &BASE64_STANDARD.encode(&photo));
    assert_has(&last_prompt(&system), "A fine pot");
    assert_eq!(system.meta.downloads(&hosted), 1);
    for (path, bytes) in system.folder.files(".prusik") {
        assert!(!String::from_utf8_lossy(&bytes).contains("a mark in the picture"), "{}", path.display());
    }
}

#[tokio::test]
async fn a_download_that_goes_wrong_is_explained_to_the_agent() {
    let system = setup().start().await;
    let large = files::padded(PNG, MEDIA_BYTES_MAX + 1);
    let elsewhere = MediaFault::RedirectTo(format!("{}/photo", system.backend.url()));
    let mut cases = vec![
        (Via::Whatsapp, PNG, Some(MediaFault::FirstUrlExpired), "data:image/png"),
        (Via::Whatsapp, PNG, Some(MediaFault::Corrupt), "arrived damaged"),
        (Via::Instagram, &large[..], Some(MediaFault::SizeHidden), "larger than 16 MB"),
    ];
    for via in MESSENGERS {
        cases.push((via, PNG, Some(MediaFault::Gone), "has expired"));
        cases.push((via, PNG, Some(elsewhere.clone()), "not on the channel's own servers"));
        cases.push((via, &large[..], None, "larger than 16 MB"));
    }
    for (via, bytes, fault, told) in cases {
        let visitor = system.visitor(via).await;
        let hosted = system.meta.host_media(visitor.person().channel, "image/png", bytes);
        fault.into_iter().for_each(|fault| system.meta.fail_media(&hosted, fault));
        visitor.deliver(&visitor.person().media(&hosted, None)).await;
        assert_eq!(visitor.rest().await, ["Noted."]);
        assert_has(&last_prompt(&system), told);
    }
    assert!(system.backend.calls().is_empty());
    let (status, refusal) = upload(&system.visitor(Via::Web).await, "image/png", &large).await;
    assert_eq!(status, 413);
    assert_has(text(&refusal["error"]), "16");
    system.verify().await;
}

#[tokio::test]
async fn a_file_is_taken_for_what_its_bytes_are() {
    let system = setup().start().await;
    let invoice = files::pdf("Invoice 7781");
    let cases: [(&str, &[u8], &str); 10] = [
        ("image/jpeg", &invoice, "Invoice 7781"),
        ("application/pdf", PNG, "data:image/png"),
        ("image/png", PAGE, "not what it claims to be"),
        ("audio/ogg", b"\x00\xff\x00\xfe", "not what it claims to be"),
        ("text/csv", "chá,3".as_bytes(), "chá,3"),
        ("video/mp4", MP4, "video/mp4 cannot be read"),
        ("application/pdf", b"PK\x03\x04 an archive", "application/zip cannot be read"),
        ("application/pdf", &invoice[..invoice.len() / 2], "the PDF is damaged"),
        ("application/pdf", &files::blank_pdf(), "it may be a scan"),
        ("image/png", &files::padded(&PNG[..40], 4_000_000), "damaged or too large"),
    ];
    for via in CHANNELS {
        for (mime, bytes, told) in cases {
            assert_has(&prompt_for(&system, via, mime, bytes).await, told);
        }
    }
    let long = prompt_for(&system, Via::Web, "application/pdf", &files::pdf(&"oolong ".repeat(4000))).await;
    assert!(long.len() < 21_000);
    assert_has(&long, "rest of the file is left out");
    assert!(system.model.transcriptions().is_empty());
    system.verify().await;
}

#[tokio::test]
async fn a_hostile_pdf_neither_ends_the_engine_nor_holds_up_other_files() {
    let system = setup().start().await;
    let endless = attach(&system, Via::Web, "application/pdf", &files::endless_pdf()).await;
    for via in CHANNELS {
        assert_has(&prompt_for(&system, via, "application/pdf", &files::bottomless_pdf()).await, "too complex");
    }
    assert_has(&prompt_for(&system, Via::Web, "application/pdf", &files::pdf("Invoice 7781")).await, "Invoice 7781");
    assert_eq!(endless.rest().await, ["Noted."]);
    assert_has(text(&endless.events("attachments_read").await[0]["readings"][0]["content"]["reason"]), "too complex");
    system.verify().await;
}

#[tokio::test]
async fn what_the_model_cannot_take_is_named_to_it() {
    let system = setup().env("PRUSIK_MODEL_IMAGES", "off").env("PRUSIK_TRANSCRIBE_URL", "off").start().await;
    assert_has(&prompt_for(&system, Via::Whatsapp, "image/png", PNG).await, "which you cannot see");
    assert_has(&prompt_for(&system, Via::Whatsapp, "audio/ogg", OGG).await, "no transcription is set up");

    let refusing = setup().model(|asked| match asked.body.to_string().contains("image_url") {
        true => Reply::raw(400, json!({"error": {"message": "The image could not be decoded."}})),
        false => shop::puppet(asked),
    });
    let system = refusing.start().await;
    system.model.on_transcription(|_| Reply::status(500));
    assert_has(&prompt_for(&system, Via::Instagram, "image/png", &PNG[..20]).await, "which you cannot see");
    let prompt = prompt_for(&system, Via::Instagram, "audio/mp4", MP4).await;
    assert_has(&prompt, "a voice note, which you cannot open");
    assert!(!prompt.contains("127.0.0.1"), "the model could repeat the server's address: {prompt}");
    assert_has(&system.logs(), "a voice note could not be transcribed");
    system.verify().await;
}

#[tokio::test]
async fn a_story_is_never_downloaded() {
    let system = setup().start().await;
    let (visitor, story) =
        (greeted(&system, Via::Instagram).await, system.meta.host_media(Channel::Instagram, "image/png", PNG));
    let mention = json!({"attachments": [{"type": "story_mention", "payload": {"url": story.url}}]});
    for fields in [mention, json!({"text": "This one?", "reply_to": {"story": {"id": "8", "url": story.url}}})] {
        visitor.deliver(&visitor.person().message(fields)).await;
        assert_eq!(visitor.rest().await, ["Noted."]);
    }
    assert_eq!(system.meta.downloads(&story), 0);
    assert_eq!(visitor.events("visitor_said").await[2]["inbound"]["attachments"][0]["source"], story.url);
}

#[tokio::test]
async fn a_page_sent_as_a_file_is_served_to_staff_only_as_a_download() {
    let system = setup().start().await;
    for via in CHANNELS {
        let visitor = attach(&system, via, "text/html", PAGE).await;
        let media = visitor.wait_for(1, "attachments_read").await[0]["readings"][0]["media"]["id"].take();
        let path = format!("/conversations/{}/media/{}", visitor.conversation().await, text(&media));
        let served = system.api(Method::GET, &path).send().await.expect("an answer");
        let header = |name: &str| served.headers()[name].to_str().expect("a header").to_owned();
        assert!(header("content-disposition").starts_with("attachment") && !header("content-type").contains("html"));
        assert_eq!(served.bytes().await.expect("a body"), PAGE);
    }
}
