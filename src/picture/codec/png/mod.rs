//! PNG: the `png` crate decodes pixels, and strips of rows are encoded on all cores.

mod chunks;
mod text;

use std::io::Cursor;

use rayon::prelude::*;
use zlib_rs::adler32::{adler32, adler32_combine};

use super::{Allocate, Pieces, deflate, packed, strip_rows};
use crate::picture::frames::Recorded;
use crate::picture::{Depth, Format, Layout, Picture, PictureError};
use chunks::{SIGNATURE, chunk};

const PAETH: u8 = 4;

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| PictureError::damaged(Format::Png, error);
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: 1 << 30 });
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(fail)?;
    if let Some(animation) = reader.info().animation_control {
        return Err(PictureError::unsupported(
            format!("animated PNG ({} frames)", animation.num_frames),
            None,
        ));
    }
    let (colour, bits) = reader.output_color_type();
    let depth = if bits == png::BitDepth::Sixteen { Depth::U16 } else { Depth::U8 };
    let mut picture = allocate(Layout::with_channels(reader.info().size().into(), colour.samples(), depth))?;
    picture.metadata = chunks::read_metadata(bytes)?;
    reader.next_frame(&mut picture.samples).map_err(fail)?;
    picture.samples.par_chunks_mut(1 << 20).for_each(|samples| depth.reorder(samples, true));

    let stored = (reader.info().color_type, reader.info().bit_depth);
    if colour == png::ColorType::Grayscale {
        picture.origin.white_level = packed::white_level(stored.1 as usize);
    }
    if stored != (colour, bits) {
        chunks::drop_sample_hints(&mut picture.metadata);
    }
    Ok(picture)
}

/// Takes one picture from a pipe, or as much as makes sense. The decoder says what is wrong with it.
pub fn read_frame(pipe: &mut Recorded) -> std::io::Result<()> {
    pipe.advance(SIGNATURE.len() as u64)?;
    while let (&[length, kind], _) = pipe.advance(8)?.as_chunks()
        && kind.iter().all(u8::is_ascii_alphabetic)
    {
        pipe.advance(u64::from(u32::from_be_bytes(length)) + 4)?;
        if &kind == b"IEND" {
            break;
        }
    }
    Ok(())
}

pub fn encode(picture: &mut Picture) -> Result<Pieces, String> {
    let layout = picture.layout;
    let bits = packed::own_bits(picture).filter(|bits| layout.channels() == 1 && matches!(bits, 1 | 2 | 4));
    let colour_type = 2 * u8::from(!layout.grey) + 4 * u8::from(layout.has_alpha());
    let mut header: Vec<u8> = picture.size().iter().flat_map(|side| (*side as u32).to_be_bytes()).collect();
    header.extend([bits.unwrap_or(layout.depth.bytes() * 8) as u8, colour_type, 0, 0, 0]);
    if layout.depth != picture.origin.depth {
        chunks::drop_sample_hints(&mut picture.metadata);
    }
    let mut pieces = vec![SIGNATURE.to_vec(), chunk(b"IHDR", &[&header])];
    pieces.push(chunks::write_metadata(&mut picture.metadata)?);

    let (picture, rows) = (&*picture, strip_rows(&layout));
    let strips = (0..layout.height).into_par_iter().step_by(rows).map(|first| {
        let end = (first + rows).min(layout.height);
        let filtered = filter_rows(picture, first..end, bits);
        let mut stream = if first == 0 { deflate::ZLIB_HEADER.to_vec() } else { Vec::new() };
        deflate::compress_part(&filtered, end == layout.height, &mut stream)?;
        Ok((chunk(b"IDAT", &[&stream]), adler32(1, &filtered), filtered.len()))
    });
    let mut checksum = 1;
    for (piece, strip_checksum, length) in strips.collect::<Result<Vec<_>, String>>()? {
        checksum = adler32_combine(checksum, strip_checksum, length as u64);
        pieces.push(piece);
    }
    pieces.extend([chunk(b"IDAT", &[&checksum.to_be_bytes()]), chunk(b"IEND", &[])]);
    Ok(pieces)
}

fn filter_rows(picture: &Picture, rows: std::ops::Range<usize>, bits: Option<usize>) -> Vec<u8> {
    // Each row begins with a pixel of zeros, which is what the filter finds left of the picture.
    let step = picture.layout.pixel_bytes();
    let load = |y: usize, row: &mut Vec<u8>| {
        row.resize(step, 0);
        packed::append_row(picture, y, bits, true, row);
    };
    let (mut above, mut row) = (Vec::new(), Vec::new());
    if let Some(y) = rows.start.checked_sub(1) {
        load(y, &mut above);
    }
    let mut filtered = Vec::with_capacity(rows.len() * (picture.layout.row_bytes() + 1));
    for y in rows {
        load(y, &mut row);
        above.resize(row.len(), 0);
        filtered.push(PAETH);
        let neighbours = row.iter().zip(&above[step..]).zip(&above);
        filtered.extend(
            (row[step..].iter().zip(neighbours))
                .map(|(byte, ((left, up), corner))| byte.wrapping_sub(paeth(*left, *up, *corner))),
        );
        std::mem::swap(&mut above, &mut row);
    }
    filtered
}

/// The neighbour nearest to `left + up - corner`.
fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let across = i16::from(up).wrapping_sub(corner.into());
    let down = i16::from(left).wrapping_sub(corner.into());
    let [to_left, to_up, to_corner] = [across, down, across.wrapping_add(down)].map(i16::unsigned_abs);
    let other = if to_up <= to_corner { up } else { corner };
    if to_left <= to_up.min(to_corner) { left } else { other }
}
