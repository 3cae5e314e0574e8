//! JPEG: `zune-jpeg` decodes pixels, and `libjpeg-turbo-rs` encodes strips of rows on all cores.

mod application;
mod coding;
mod damage;
mod frame;
mod segments;
mod trailer;
mod watched;

use rayon::prelude::*;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;

pub use coding::Coding;
pub use frame::read_frame;

use super::{Allocate, Pieces, strip_rows};
use crate::picture::{Depth, Format, Layout, Picture, PictureError};
use segments::{
    BASELINE_FRAME, END, FIRST_RESTART, PROGRESSIVE_FRAME, RESTART_INTERVAL, SCAN, START, Segment, append,
};
use watched::Watched;

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |cause| PictureError::damaged(Format::Jpeg, cause);
    let (segments, trailer) = segments::split(bytes).ok_or_else(|| fail("it ends too early"))?;
    let frame = segments.iter().find(|segment| segment.is_frame()).ok_or_else(|| fail("it has no frame"))?;
    let Some((&[bits, h1, h0, w1, w0, channels], components)) = frame.data.split_first_chunk() else {
        return Err(fail("its frame header is too short"));
    };
    match (bits, channels) {
        (_, 4) => {
            return Err(PictureError::unsupported("CMYK JPEG", "convert it to RGB with its profile first"));
        }
        (8, 1 | 3) if !matches!(frame.marker, 0xC3..) => {}
        (8, 1 | 3) => {
            return Err(PictureError::unsupported("lossless, hierarchical or arithmetic JPEG", None));
        }
        _ => {
            return Err(PictureError::unsupported(
                format!("JPEG with {channels} channels of {bits} bits"),
                None,
            ));
        }
    }
    if frame.marker == PROGRESSIVE_FRAME
        && segments.iter().map(finished_coefficients).sum::<usize>() < 64 * usize::from(channels)
    {
        return Err(fail("its last scans are missing"));
    }
    let size = [[w1, w0], [h1, h0]].map(|side| u16::from_be_bytes(side).into());
    let mut picture = allocate(Layout::with_channels(size, channels.into(), Depth::U8))?;
    picture.metadata = application::read(&segments);
    trailer::read(&mut picture.metadata, bytes, &segments, trailer);
    picture.origin.jpeg = Coding::read(&segments, components);

    // The decoder is strict so that it reports missing pixels; odd metadata must not trouble it.
    let mut bare = Vec::with_capacity(bytes.len() - trailer.len());
    bare.extend([0xFF, START]);
    for segment in segments.iter().filter(|segment| !application::is_only_metadata(segment)) {
        append(&mut bare, segment.marker, &[segment.data]);
        bare.extend_from_slice(segment.coded);
        if segment.marker == SCAN && frame.marker == PROGRESSIVE_FRAME {
            bare.extend(damage::RUN_OUT);
        }
    }
    bare.extend([0xFF, END]);
    let colour = if picture.layout.grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decode_pixels(&bare, Some(colour), size.map(|side| side as usize), &mut picture.samples)
        .map_err(|cause| PictureError::damaged(Format::Jpeg, cause))?;
    Ok(picture)
}

/// How many of a block's coefficients, over all components, a progressive scan gives their last bit.
fn finished_coefficients(segment: &Segment) -> usize {
    match (segment.marker, segment.data) {
        (SCAN, &[components, .., first, last, bits]) if bits & 15 == 0 => {
            usize::from(components) * (first..=last).len()
        }
        _ => 0,
    }
}

/// Fills `samples` exactly, or fails. Without a `colour`, the components come as they are stored.
pub fn decode_pixels(
    bytes: &[u8],
    colour: Option<ColorSpace>,
    [width, height]: [usize; 2],
    samples: &mut [u8],
) -> Result<(), String> {
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(width).set_max_height(height);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(Watched::new(bytes), options);
    decoder.decode_headers().map_err(|error| error.to_string())?;
    let colour = colour.or(decoder.input_colorspace()).unwrap_or(ColorSpace::RGB);
    decoder.set_options(options.jpeg_set_out_colorspace(colour));
    if decoder.output_buffer_size() != Some(samples.len()) {
        return Err("its headers disagree about its size".into());
    }
    decoder.decode_into(samples).map_err(|error| error.to_string())?;
    Ok(damage::check(bytes, &decoder.into_inner().skipped)?)
}

/// Each strip is encoded as a JPEG of its own. All use the same tables, so their scans can be joined
/// with restart markers into one.
pub fn encode(picture: &mut Picture, quality: Option<u8>) -> Result<Pieces, String> {
    let layout = picture.layout;
    let coding = Coding::for_output(picture.origin.jpeg.as_ref(), quality, layout.grey);
    let [block_width, block_height] = coding.block_size();
    let blocks_across = layout.width.div_ceil(block_width);
    let blocks_down = strip_rows(&layout).div_ceil(block_height).min(usize::from(u16::MAX) / blocks_across);
    let strips = picture.samples.par_chunks(blocks_down * block_height * layout.row_bytes());
    let mut strips: Pieces = strips.map(|rows| coding.encode(rows, &layout)).collect::<Result<_, _>>()?;

    let mut header = vec![0xFF, START];
    application::write(&mut picture.metadata, &mut header);
    let trailer =
        picture.metadata.trailer.take().map(|trailer| (trailer::announce(&trailer, &mut header), trailer));
    // The strips' headers differ only in their height, so every scan starts at the same byte.
    let (own, _) = segments::split(&strips[0]).ok_or("the encoder left a strip unfinished")?;
    let scan_start = own.last().map_or(0, |scan| scan.offset + scan.data.len());
    for Segment { marker, data, .. } in own {
        match marker {
            segments::APP0 => {}
            BASELINE_FRAME => {
                append(&mut header, marker, &[&data[..1], &(layout.height as u16).to_be_bytes(), &data[3..]]);
            }
            SCAN if strips.len() > 1 => {
                append(
                    &mut header,
                    RESTART_INTERVAL,
                    &[&((blocks_across * blocks_down) as u16).to_be_bytes()],
                );
                append(&mut header, marker, &[data]);
            }
            _ => append(&mut header, marker, &[data]),
        }
    }
    let last = strips.len() - 1;
    strips.par_iter_mut().enumerate().for_each(|(index, strip)| {
        strip.drain(..scan_start);
        strip.pop();
        strip.push(if index == last { END } else { FIRST_RESTART + (index % 8) as u8 });
    });
    let mut pieces = Vec::from_iter([header].into_iter().chain(strips));
    if let Some((index_at, trailer)) = trailer {
        trailer::write(&trailer, index_at, &mut pieces);
    }
    Ok(pieces)
}
