//! Where each format has room for d4r's mark: a place that other programs pass over, and do not show as a
//! caption. Y4M has none.

use super::Pieces;
use crate::picture::metadata::{Metadata, Text};
use crate::picture::{Format, FrameCursor, Picture};

/// How each of the mark's lines begins.
pub const MARK_PREFIX: &str = "d4r-mark ";
/// The last letter's case tells editors not to copy it.
pub const PNG_CHUNK: &[u8; 4] = b"drMK";
pub const EXR_ATTRIBUTE: &str = "d4rMark";
const JPEG_APP15: u8 = 0xEF;
const WEBP_CHUNK: &[u8] = b"d4rM";

/// A mark says nothing of the files that are made from its own.
pub fn forget(metadata: &mut Metadata) {
    metadata.jpeg_segments.retain(|(_, data)| !data.starts_with(MARK_PREFIX.as_bytes()));
    metadata.text.retain(|text| !text.value.starts_with(MARK_PREFIX.as_bytes()));
}

/// Encodes a frame, with the picture's mark if this is the frame that holds it. The encoders of FITS and
/// OpenEXR take it from the metadata themselves.
pub fn encode_marked(
    picture: &mut Picture,
    format: Format,
    cursor: &mut FrameCursor,
    encode: impl FnOnce(&mut Picture, &mut FrameCursor) -> Result<Pieces, String>,
) -> Result<Pieces, String> {
    let (size, has_alpha, metadata) = (picture.size(), picture.layout.has_alpha(), &mut picture.metadata);
    let holder = if format == Format::Tiff { cursor.count.unwrap_or(1) - 1 } else { 0 };
    let Some(mark) = metadata.mark.clone().filter(|_| cursor.index == holder) else {
        return encode(picture, cursor);
    };
    let mark = mark.into_bytes();
    match format {
        Format::Jpeg => metadata.jpeg_segments.push((JPEG_APP15, mark.clone())),
        Format::Png => metadata.png_chunks.push((*PNG_CHUNK, mark.clone())),
        Format::Pnm | Format::Pam => metadata.text.push(Text::new(Text::COMMENT, mark.clone())),
        _ => {}
    }
    let mut pieces = encode(picture, cursor)?;
    match format {
        Format::Tiff => pieces.push(mark),
        Format::Bmp => {
            pieces.push(mark);
            set_length(&mut pieces, 2, 0);
        }
        Format::WebP => {
            extend_webp(&mut pieces[0], size, has_alpha);
            pieces.push(
                [WEBP_CHUNK, &(mark.len() as u32).to_le_bytes(), &mark, &vec![0; mark.len() % 2]].concat(),
            );
            set_length(&mut pieces, 4, 8);
        }
        _ => {}
    }
    Ok(pieces)
}

/// The header's field `at` counts the file's bytes but for the first few.
fn set_length(pieces: &mut Pieces, at: usize, uncounted: usize) {
    let length = pieces.iter().map(Vec::len).sum::<usize>() - uncounted;
    pieces[0][at..at + 4].copy_from_slice(&(length as u32).to_le_bytes());
}

/// Only a WebP that begins with a `VP8X` chunk may hold others than its picture.
fn extend_webp(file: &mut Vec<u8>, size: [usize; 2], has_alpha: bool) {
    if !file[12..].starts_with(b"VP8X") {
        let [width, height] = size.map(|side| (side as u32 - 1).to_le_bytes());
        let flags = [u8::from(has_alpha) << 4, 0, 0, 0];
        file.splice(12..12, [b"VP8X\x0A\0\0\0", &flags[..], &width[..3], &height[..3]].concat());
    }
}
