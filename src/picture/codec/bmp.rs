//! BMP, through `image`.

use std::io::Cursor;

use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::{ExtendedColorType, ImageDecoder};

use super::{Allocate, Pieces};
use crate::picture::metadata::Resolution;
use crate::picture::{Depth, Format, Layout, Picture, PictureError};

/// Where all but the oldest headers have the pixels a metre, across and down.
const RESOLUTION: std::ops::Range<usize> = 38..46;

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| PictureError::damaged(Format::Bmp, error);
    let mut decoder = BmpDecoder::new(Cursor::new(bytes)).map_err(fail)?;
    let channels = decoder.color_type().channel_count().into();
    let mut picture = allocate(Layout::with_channels(decoder.dimensions().into(), channels, Depth::U8))?;
    picture.metadata.icc = decoder.icc_profile().map_err(fail)?;
    decoder.read_image(&mut picture.samples).map_err(fail)?;
    if let Some((&[x, y], _)) = bytes.get(RESOLUTION).filter(|_| bytes[14] >= 40).map(<[u8]>::as_chunks) {
        picture.metadata.resolution =
            Resolution::per_metre([x, y].map(|count| u32::from_le_bytes(count).into()));
    }
    Ok(picture)
}

pub fn encode(picture: &mut Picture) -> Result<Pieces, String> {
    let colour = match picture.layout {
        Layout { grey: true, .. } => ExtendedColorType::L8,
        layout if layout.has_alpha() => ExtendedColorType::Rgba8,
        _ => ExtendedColorType::Rgb8,
    };
    let (mut file, [width, height]) = (Vec::new(), picture.size().map(|side| side as u32));
    BmpEncoder::new(&mut file)
        .encode(&picture.samples, width, height, colour)
        .map_err(|error| error.to_string())?;
    if let Some(counts) = picture.metadata.resolution.and_then(|resolution| resolution.in_metres()) {
        file[RESOLUTION].copy_from_slice(counts.map(u32::to_le_bytes).as_flattened());
        picture.metadata.resolution = None;
    }
    Ok(vec![file])
}
