//! The model gets photos small and upright, and staff get them as they were sent.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use prusik_stand_ins::meta::Channel;
use reqwest::Method;

use super::upload;
use crate::channels::files::{self, PNG};
use crate::support::{Layout, Setup, System, Via, answer, text};

/// The images of the model's last request.
fn shown(system: &System) -> Vec<Vec<u8>> {
    let request = system.model.requests().last().unwrap().to_string();
    let images = request.split(";base64,").skip(1).map(|rest| rest.split_once('"').unwrap().0);
    images.map(|data| BASE64_STANDARD.decode(data).unwrap()).collect()
}

/// Twelve grainy megapixels, from a phone that was held upright.
fn phone_photo() -> Vec<u8> {
    let grain: Vec<u8> = (0..100_003_u64).map(|n| 112 + (n.wrapping_pow(3) % 1009 % 32) as u8).collect();
    let mut pixels = grain.repeat(366);
    pixels.truncate(4032 * 3024 * 3);
    let plain = prusik_photo::jpeg(&RgbImage::from_raw(4032, 3024, pixels).unwrap(), 85).unwrap();
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let photo = [&plain[..2], exif, &plain[2..]].concat();
    files::padded(&photo, photo.len().max(4_600_000))
}

#[tokio::test]
async fn a_phone_photo_reaches_the_model_small_and_upright_and_staff_whole() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let (visitor, photo) = (system.visitor(Via::Whatsapp).await, phone_photo());
    let hosted = system.meta.host_media(Channel::Whatsapp, "image/jpeg", photo.clone());
    visitor.deliver(&visitor.person().media(&hosted, None)).await;
    visitor.hear().await;
    let [small] = &shown(&system)[..] else { panic!("the model was not shown one image") };
    let seen = image::load_from_memory(small).unwrap();
    assert_eq!((seen.width(), seen.height(), small.len() <= 500_000), (1176, 1568, true));

    let media = visitor.events("attachments_read").await[0]["readings"][0]["media"]["id"].take();
    let path = format!("/conversations/{}/media/{}", visitor.conversation().await, text(&media));
    assert!(system.api(Method::GET, &path).send().await.unwrap().bytes().await.unwrap() == photo);
    system.verify().await;
}

#[tokio::test]
async fn ten_heavy_images_make_a_light_request_even_if_they_were_stored_unshrunk() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    for bytes in [3_700_000, 1_200_000] {
        let visitor = system.visitor(Via::Web).await;
        for _ in 0..10 {
            assert_eq!(answer(upload(&visitor, &files::padded(PNG, bytes))).await.0, 202);
        }
        visitor.wait_for(10, "attachments_read").await;
        let assert_light = async || {
            visitor.rest().await;
            assert_eq!(visitor.ask("say Hi.").await, "Hi.");
            let images = shown(&system);
            assert_eq!((images.len(), images.concat().len() <= 5_000_000), (10, true));
        };
        assert_light().await;
        let stored = system.folder.files(".prusik/media");
        let shrunk = Vec::from_iter(stored.iter().filter(|(path, _)| path.to_string_lossy().ends_with("-shrunk")));
        assert!(shrunk.len() >= 10);
        shrunk.iter().for_each(|(path, _)| std::fs::remove_file(path).unwrap());
        assert_light().await;
    }
    system.verify().await;
}
