use image::{ImageFormat, Rgba, RgbaImage};

use super::*;

fn encoded(picture: RgbaImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn shrunk(bytes: &[u8], as_is_bytes_max: usize) -> RgbImage {
    let small = shrink(bytes, as_is_bytes_max).unwrap().unwrap();
    assert!(small.len() <= SHRUNK_BYTES_MAX);
    image::load_from_memory_with_format(&small, ImageFormat::Jpeg).unwrap().into_rgb8()
}

#[test]
fn a_small_picture_goes_as_it_is_and_a_heavy_one_is_put_on_white() {
    for format in [ImageFormat::Png, ImageFormat::Gif, ImageFormat::WebP] {
        let clear = encoded(RgbaImage::from_pixel(40, 30, Rgba([0, 0, 0, 0])), format);
        assert_eq!(shrink(&clear, clear.len()).unwrap(), None);
        let picture = shrunk(&clear, clear.len() - 1);
        assert_eq!((picture.dimensions(), picture.get_pixel(9, 9).0), ((40, 30), [255; 3]), "{format:?}");
    }
}

#[test]
fn a_long_picture_is_shrunk_however_few_its_bytes() {
    let strip = encoded(RgbaImage::new(9000, 1), ImageFormat::Png);
    assert_eq!(shrunk(&strip, usize::MAX).dimensions(), (SHRUNK_EDGE_PIXELS, 1));
}

#[test]
fn a_photo_is_turned_as_its_metadata_says() {
    let plain = jpeg(&RgbImage::from_fn(64, 32, |x, _| [if x < 32 { 0 } else { 255 }; 3].into()), 90).unwrap();
    // One tag: Orientation, a quarter turn clockwise.
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let picture = shrunk(&[&plain[..2], exif, &plain[2..]].concat(), usize::MAX);
    assert_eq!(picture.dimensions(), (32, 64));
    assert!(picture.get_pixel(16, 8)[0] < 20 && picture.get_pixel(16, 56)[0] > 235);
}

#[test]
fn noise_is_made_smaller_until_it_fits() {
    let mut state = 1_u32;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    let noise = RgbImage::from_fn(1500, 1500, |_, _| [next(), next(), next()].into());
    assert!(shrunk(&jpeg(&noise, 90).unwrap(), 0).width() < 1500);
}

#[test]
fn a_picture_that_would_fill_the_memory_is_refused_unread() {
    let mut huge = jpeg(&RgbImage::new(8, 8), 90).unwrap();
    let size_at = huge.windows(2).position(|marker| marker == b"\xff\xc0").unwrap() + 5;
    huge[size_at..size_at + 4].copy_from_slice(&[0x3e, 0x80, 0x3e, 0x80]);
    assert!(matches!(shrink(&huge, usize::MAX), Err(ImageError::Limits(_))));
}
