use prusik_conversation::MEDIA_BYTES_MAX;
use prusik_messages::{Fetch, Fetched};
use prusik_meta_adapter::Unavailable;
use prusik_stand_ins::meta::{Hosted, MediaFault};

use super::*;

async fn fetch(rig: &Rig, file: &Hosted) -> Result<Vec<u8>, String> {
    match rig.bus.request(&Fetch { channel: crate::CHANNEL, source: file.id.clone(), account: None }).await.unwrap() {
        Fetched::File(file) => Ok(file.bytes),
        Fetched::Unavailable { reason } => Err(reason),
    }
}

#[tokio::test]
async fn an_expired_url_is_replaced() {
    let rig = Rig::start(&[]).await;
    let file = rig.meta.host_media(Whatsapp, "image/png", "pixels");
    rig.meta.fail_media(&file, MediaFault::FirstUrlExpired);
    assert_eq!(fetch(&rig, &file).await, Ok("pixels".into()));
    assert_eq!(rig.meta.downloads(&file), 2);
}

#[tokio::test]
async fn a_file_that_is_gone_or_damaged_says_so() {
    let rig = Rig::start(&[]).await;
    for (fault, expected) in [(MediaFault::Gone, Unavailable::Expired), (MediaFault::Corrupt, Unavailable::Corrupt)] {
        let file = rig.meta.host_media(Whatsapp, "image/png", "pixels");
        rig.meta.fail_media(&file, fault);
        assert_eq!(fetch(&rig, &file).await, Err(expected.to_string()));
    }
}

#[tokio::test]
async fn a_large_file_is_refused_whether_or_not_its_size_is_declared() {
    let rig = Rig::start(&[]).await;
    let file = rig.meta.host_media(Whatsapp, "video/mp4", vec![0; MEDIA_BYTES_MAX + 1]);
    assert_eq!(fetch(&rig, &file).await, Err(Unavailable::TooLarge.to_string()));
    assert_eq!(rig.meta.downloads(&file), 0);

    rig.meta.fail_media(&file, MediaFault::SizeHidden);
    assert_eq!(fetch(&rig, &file).await, Err(Unavailable::TooLarge.to_string()));
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let (rig, other) = (Rig::start(&[]).await, MetaStandIn::start().await);
    let [file, near] = [(); 2].map(|()| rig.meta.host_media(Whatsapp, "image/png", "pixels"));
    let far = other.host_media(Whatsapp, "image/png", "pixels");
    rig.meta.fail_media(&file, MediaFault::RedirectTo(near.url));
    assert_eq!(fetch(&rig, &file).await, Ok("pixels".into()));

    rig.meta.fail_media(&file, MediaFault::RedirectTo(far.url.clone()));
    assert_eq!(fetch(&rig, &file).await, Err(Unavailable::Foreign.to_string()));
    assert_eq!(other.downloads(&far), 0);
}

#[tokio::test]
async fn a_download_gets_three_tries_and_five_redirects() {
    let rig = Rig::start(&[]).await;
    let chain = [(); 7].map(|()| rig.meta.host_media(Whatsapp, "image/png", "pixels"));
    chain.windows(2).for_each(|pair| rig.meta.fail_media(&pair[0], MediaFault::RedirectTo(pair[1].url.clone())));
    assert_eq!(fetch(&rig, &chain[0]).await, Err(Unavailable::Interrupted.to_string()));
    assert_eq!(fetch(&rig, &chain[1]).await, Ok("pixels".into()));

    let damaged = rig.meta.host_media(Whatsapp, "image/png", "pixels");
    rig.meta.fail_media(&damaged, MediaFault::Corrupt);
    assert!(fetch(&rig, &damaged).await.is_err());
    assert_eq!(rig.meta.downloads(&damaged), 3);
}
