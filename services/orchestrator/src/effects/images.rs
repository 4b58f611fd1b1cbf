//! What the model is shown of a visitor's pictures. A shrunk copy is kept beside the original, which staff get.

use prusik_conversation::prompt::{Image, Prompt};

use super::files::{Files, Parser};

/// For all the images of one request. It holds the ten of a full history, once they are shrunk.
const REQUEST_BYTES_MAX: usize = 5_000_000;
/// Up to this, a screenshot keeps its sharp lettering.
const AS_IS_BYTES_MAX: usize = REQUEST_BYTES_MAX / 4;
const SHRUNK_MIME: &str = "image/jpeg";

/// Whether the model can be shown a picture that has just arrived.
pub(super) async fn prepare(files: &Files, id: &str) -> bool {
    shrink(files, id, AS_IS_BYTES_MAX).await.is_some()
}

/// Gives the stored file that stands for each image. One that is left without is named to the model as an image that
/// it cannot see.
pub(super) async fn load(files: &Files, prompt: &mut Prompt) -> Vec<Image> {
    let images: Vec<&mut Image> = prompt.images_mut().collect();
    let (as_is_bytes_max, mut room) = (AS_IS_BYTES_MAX.min(REQUEST_BYTES_MAX / images.len().max(1)), REQUEST_BYTES_MAX);
    for image in images.into_iter().rev() {
        let fitted = fitting(files, image, as_is_bytes_max).await.filter(|fitted| fitted.bytes.len() <= room);
        *image = fitted.unwrap_or_default();
        room -= image.bytes.len();
    }
    prompt
        .images_mut()
        .map(|Image { media, mime, .. }| Image { media: media.clone(), mime: mime.clone(), bytes: Vec::new() })
        .collect()
}

async fn fitting(files: &Files, image: &Image, as_is_bytes_max: usize) -> Option<Image> {
    let shrunk = |bytes| Image { media: shrunk_id(&image.media), mime: SHRUNK_MIME.into(), bytes };
    if let Some(bytes) = files.stored(&shrunk_id(&image.media)).await {
        return Some(shrunk(bytes));
    }
    if let Some(original) = files.stored(&image.media).await.filter(|it| it.len() <= as_is_bytes_max) {
        return Some(Image { bytes: original, ..image.clone() });
    }
    shrink(files, &image.media, as_is_bytes_max).await.map(shrunk)
}

async fn shrink(files: &Files, id: &str, as_is_bytes_max: usize) -> Option<Vec<u8>> {
    let shrunk = files.parse(id, Parser::Image { as_is_bytes_max }).await?;
    if !shrunk.is_empty() {
        // If it cannot be kept, it is made again when it is needed.
        let _ = files.keep(&shrunk_id(id), &shrunk).await;
    }
    Some(shrunk)
}

fn shrunk_id(id: &str) -> String {
    format!("{id}-shrunk")
}
