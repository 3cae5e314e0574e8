//! PBM, PGM, PPM and PAM. `image` decodes them; they are written in binary.

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};
use rayon::prelude::*;

use super::{Allocate, Pieces, packed, strip_rows};
use crate::picture::frames::Recorded;
use crate::picture::metadata::Text;
use crate::picture::read::check_size;
use crate::picture::{Depth, Format, Layout, Picture, PictureError};

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| PictureError::damaged(Format::Pnm, error);
    let mut rest = bytes;
    let decoder = PnmDecoder::new(&mut rest).map_err(fail)?;
    let (colour, white) = (decoder.color_type(), decoder.header().maximal_sample());
    let depth = if colour.bytes_per_pixel() == colour.channel_count() { Depth::U8 } else { Depth::U16 };
    let layout = Layout::with_channels(decoder.dimensions().into(), colour.channel_count().into(), depth);
    let mut picture = allocate(layout)?;
    decoder.read_image(&mut picture.samples).map_err(fail)?;
    picture.metadata.lose_rest_of_file(rest);
    picture.origin.white_level = u16::try_from(white).ok().filter(|white| !matches!(white, 255 | 65535));

    let mut header = bytes;
    PnmDecoder::new(&mut header).map_err(fail)?;
    for line in bytes[..bytes.len() - header.len()].split(|byte| *byte == b'\n') {
        let comment = line.splitn(2, |byte| *byte == b'#').nth(1);
        picture.metadata.text.extend(comment.map(|comment| Text::new(Text::COMMENT, comment.trim_ascii())));
    }
    Ok(picture)
}

/// Takes one picture from a pipe. One that is written as text has no known length, and takes all.
pub fn read_frame(pipe: &mut Recorded, max_pixels: u64) -> Result<(), PictureError> {
    /// Comments included.
    const LONGEST_HEADER: u64 = 16 << 20;
    let header = std::io::Read::take(&mut *pipe, LONGEST_HEADER);
    let decoder = PnmDecoder::new(header).map_err(|error| PictureError::damaged(Format::Pnm, error))?;
    let (width, height) = decoder.dimensions();
    check_size([width as usize, height as usize], max_pixels)?;
    let bytes = match decoder.subtype() {
        kind if kind.sample_encoding() == SampleEncoding::Ascii => u64::MAX,
        PnmSubtype::Bitmap(_) => u64::from(width.div_ceil(8)) * u64::from(height),
        _ => decoder.total_bytes(),
    };
    Ok(pipe.advance(bytes).map(drop)?)
}

pub fn encode(picture: &mut Picture, as_pam: bool) -> Pieces {
    let layout @ Layout { width, height, depth, .. } = picture.layout;
    let own_white = picture.origin.white_level.filter(|_| depth == picture.origin.depth);
    let white = own_white.unwrap_or(if depth == Depth::U8 { 255 } else { 65535 });
    let is_bitmap = white == 1 && layout.grey && !as_pam;
    let (magic, fields) = if as_pam {
        let channels = layout.channels();
        let kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][channels - 1];
        (
            "P7",
            format!(
                "WIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {white}\nTUPLTYPE {kind}\nENDHDR\n"
            ),
        )
    } else if is_bitmap {
        ("P4", format!("{width} {height}\n"))
    } else {
        (if layout.grey { "P5" } else { "P6" }, format!("{width} {height}\n{white}\n"))
    };
    let mut header = format!("{magic}\n");
    for text in picture.metadata.text.drain(..) {
        let comment = text.as_comment();
        String::from_utf8_lossy(&comment)
            .split(['\n', '\r'])
            .filter(|line| !line.is_empty())
            .for_each(|line| header.extend(["# ", line, "\n"]));
    }

    let (picture, rows) = (&*picture, strip_rows(&layout));
    let strips = (0..height).into_par_iter().step_by(rows).map(|first| {
        let mut bytes = Vec::with_capacity(rows * layout.row_bytes());
        for y in first..(first + rows).min(height) {
            let levels = || packed::levels(picture.pixels(0, y, width), depth, white);
            match own_white {
                // In a bitmap, 1 is black.
                _ if is_bitmap => packed::pack(levels().map(|level| 1 - level), 1, &mut bytes),
                Some(_) => packed::pack(levels(), depth.bytes() * 8, &mut bytes),
                None => packed::append_row(picture, y, None, true, &mut bytes),
            }
        }
        bytes
    });
    rayon::iter::once((header + &fields).into_bytes()).chain(strips).collect()
}
