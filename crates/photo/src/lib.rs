//! Shrinks a visitor's picture for a model. Decoding is bounded in memory here, and in time by whoever runs it.

#[cfg(test)]
mod tests;

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, Limits, RgbImage};

/// Providers scale larger pictures down themselves, and some refuse them.
const EDGE_PIXELS_MAX: u32 = 2000;
const SHRUNK_EDGE_PIXELS: u32 = 1568;
pub const SHRUNK_BYTES_MAX: usize = 500_000;
const QUALITY_PERCENT: u8 = 80;
/// Enough for a photo of 108 megapixels.
const DECODED_BYTES_MAX: u64 = 384 * 1024 * 1024;

/// An upright JPEG of at most [`SHRUNK_BYTES_MAX`], or nothing if the picture can go as it is.
pub fn shrink(bytes: &[u8], as_is_bytes_max: usize) -> ImageResult<Option<Vec<u8>>> {
    let light = bytes.len() <= as_is_bytes_max;
    let mut limits = Limits::default();
    limits.max_alloc = Some(DECODED_BYTES_MAX);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    reader.limits(limits.clone());
    let mut decoder = match reader.into_decoder() {
        // The provider may know a variant of the format that this decoder does not.
        Err(error) if light && !matches!(error, ImageError::Limits(_)) => return Ok(None),
        decoder => decoder?,
    };
    let ((width, height), orientation) =
        (decoder.dimensions(), decoder.orientation().unwrap_or(Orientation::NoTransforms));
    // Models are not given a picture's metadata, so one that it turns would reach them on its side.
    if light && width.max(height) <= EDGE_PIXELS_MAX && orientation == Orientation::NoTransforms {
        return Ok(None);
    }
    limits.reserve(decoder.total_bytes())?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    if width.max(height) > 2 * SHRUNK_EDGE_PIXELS {
        // Coarse, but it needs no buffer of the photo's own width.
        picture = picture.thumbnail(2 * SHRUNK_EDGE_PIXELS, 2 * SHRUNK_EDGE_PIXELS);
    }
    picture.apply_orientation(orientation);
    let picture = DynamicImage::from(on_white(picture));
    let mut edge = width.max(height).min(SHRUNK_EDGE_PIXELS);
    loop {
        let shrunk = jpeg(&picture.resize(edge, edge, FilterType::Triangle).into_rgb8(), QUALITY_PERCENT)?;
        if shrunk.len() <= SHRUNK_BYTES_MAX {
            return Ok(Some(shrunk));
        }
        edge = edge * 3 / 4;
    }
}

pub fn jpeg(picture: &RgbImage, quality_percent: u8) -> ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, quality_percent).encode_image(picture)?;
    Ok(bytes)
}

/// JPEG has no transparency, and dropping it would leave dark writing on black.
fn on_white(picture: DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let picture = picture.into_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| (255 - (255 - value) * alpha / 255) as u8).into()
    })
}
