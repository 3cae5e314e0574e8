//! WebP, through `image-webp`: lossy and lossless in, lossless out.

use std::io::Cursor;

use image_webp::{ColorType, WebPDecoder, WebPEncoder};

use super::{Allocate, Pieces};
use crate::picture::{Depth, Format, Layout, Picture, PictureError};

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| PictureError::damaged(Format::WebP, error);
    // The lossy decoder makes up whatever is missing.
    let promised = bytes[4..].first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
    if bytes.len() - 8 < promised {
        return Err(PictureError::damaged(Format::WebP, "it ends too early"));
    }
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(fail)?;
    if decoder.is_animated() {
        return Err(PictureError::unsupported(
            format!("animated WebP ({} frames)", decoder.num_frames()),
            None,
        ));
    }
    let channels = 3 + usize::from(decoder.has_alpha());
    let mut picture = allocate(Layout::with_channels(decoder.dimensions().into(), channels, Depth::U8))?;
    decoder.read_image(&mut picture.samples).map_err(fail)?;
    decoder.set_memory_limit(bytes.len());
    picture.metadata.icc = decoder.icc_profile().map_err(fail)?;
    picture.metadata.xmp = decoder.xmp_metadata().map_err(fail)?;
    if let Some(exif) = decoder.exif_metadata().map_err(fail)? {
        picture.metadata.set_exif(&exif);
    }
    Ok(picture)
}

pub fn encode(picture: &mut Picture) -> Result<Pieces, String> {
    let metadata = &mut picture.metadata;
    if metadata.exif_has_resolution() {
        metadata.resolution = None;
    }
    if metadata.resolution.is_some() || !metadata.text.is_empty() {
        metadata.edit_exif(|metadata, main| metadata.fold_into(main));
    }
    let mut file = Vec::new();
    let mut encoder = WebPEncoder::new(&mut file);
    encoder.set_icc_profile(metadata.icc.take().unwrap_or_default());
    encoder.set_exif_metadata(metadata.exif.take().unwrap_or_default());
    encoder.set_xmp_metadata(metadata.xmp.take().unwrap_or_default());
    let colour = if picture.layout.has_alpha() { ColorType::Rgba8 } else { ColorType::Rgb8 };
    let [width, height] = picture.size().map(|side| side as u32);
    encoder.encode(&picture.samples, width, height, colour).map_err(|error| error.to_string())?;
    Ok(vec![file])
}
