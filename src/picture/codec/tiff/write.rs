//! Writes a TIFF of deflated strips, or a BigTIFF where 4 GB is too little.

use rayon::prelude::*;

use super::compression::DEFLATE;
use super::predictor::{FLOATING_POINT, HORIZONTAL, RowCoding};
use super::{BLACK_IS_ZERO, OTHER_CHANNEL, PALETTE, PREMULTIPLIED_ALPHA, RGB, STRAIGHT_ALPHA, sample_format};
use crate::picture::codec::{Pieces, deflate, packed, strip_rows};
use crate::picture::metadata::Metadata;
use crate::picture::metadata::directory::{ASCII, BYTE, Directory, LONG, LONG8, SHORT, UNDEFINED, tag};
use crate::picture::{Alpha, Depth, Format, FrameCursor, Picture};

/// Allowed for each page's tags when a stack's size is estimated.
const DIRECTORY_BYTES: usize = 16 << 10;

pub fn encode(picture: &mut Picture, cursor: &mut FrameCursor) -> Result<Pieces, String> {
    let (layout, pages) = (picture.layout, cursor.count.unwrap_or(1));
    let mut page = take_metadata(&mut picture.metadata, pages > 1 && picture.origin.big_endian);
    picture.metadata.fit_ome(&mut page, Some(layout.depth).filter(|depth| *depth != picture.origin.depth));
    if let Some(level) =
        picture.blank_level().filter(|_| layout.depth != picture.origin.depth || !page.has(tag::GDAL_NO_DATA))
    {
        page.set_bytes(tag::GDAL_NO_DATA, ASCII, format!("{level}\0").into());
    }
    picture.metadata.reshape_channels(|plane| plane.copy(layout.depth)).map_err(|error| error.to_string())?;
    let (others, colour_table) = (picture.metadata.channels.len(), picture.metadata.colour_table.take());
    // Few programs read packed samples other than these, unless they wrote them.
    let from_tiff = picture.origin.format == Format::Tiff;
    let bits = packed::own_bits(picture)
        .filter(|bits| others == 0 && (from_tiff || layout.channels() == 1 && matches!(bits, 1 | 2 | 4)));
    let predictor = match layout.depth.is_float() {
        // ImageJ, which opens most stacks, has not always undone predictors. Many readers stop at 32 bits.
        _ if bits.is_some() || pages > 1 || layout.depth == Depth::I64 => 1,
        // Readers disagree about the floating-point predictor in a big-endian file.
        true if page.big_endian => 1,
        true => FLOATING_POINT,
        false => HORIZONTAL,
    };
    let (channels, big_endian) = (layout.channels() + others, page.big_endian);
    let planes = if picture.origin.planar && bits.is_none() { channels } else { 1 };
    let coding = RowCoding { predictor, depth: layout.depth, channels: channels / planes, big_endian };

    let (picture, rows) = (&*picture, strip_rows(&layout));
    let in_plane = layout.height.div_ceil(rows);
    let strips = (0..planes * in_plane).into_par_iter().map(|strip| {
        let (plane, first) = (strip / in_plane, strip % in_plane * rows);
        let mut bytes = Vec::with_capacity(rows * layout.row_bytes());
        for y in first..(first + rows).min(layout.height) {
            let start = bytes.len();
            if bits.is_some() {
                packed::append_row(picture, y, bits, big_endian, &mut bytes);
            } else {
                append_all_channels(picture, y, &mut bytes);
                if planes > 1 {
                    let all = bytes.split_off(start);
                    bytes
                        .extend(all.chunks_exact(layout.depth.bytes()).skip(plane).step_by(planes).flatten());
                }
                coding.encode(&mut bytes[start..]);
            }
        }
        deflate::compress(&bytes)
    });
    let mut pieces: Pieces = strips.collect::<Result<_, _>>()?;

    for (tag, count) in
        [(tag::WIDTH, layout.width), (tag::HEIGHT, layout.height), (tag::ROWS_PER_STRIP, rows)]
    {
        page.set_numbers(tag, LONG, &[count as u64]);
    }
    let mut set = |tag, numbers: &[u64]| page.set_numbers(tag, SHORT, numbers);
    set(tag::BITS_PER_SAMPLE, &vec![bits.unwrap_or(layout.depth.bytes() * 8) as u64; channels]);
    set(tag::SAMPLE_FORMAT, &vec![sample_format(layout.depth); channels]);
    set(tag::SAMPLES_PER_PIXEL, &[channels as u64]);
    let grey = if colour_table.is_some() && layout.depth == Depth::U8 { PALETTE } else { BLACK_IS_ZERO };
    set(tag::PHOTOMETRIC, &[if layout.grey { grey } else { RGB }]);
    colour_table.iter().for_each(|table| set(tag::COLOUR_MAP, table));
    set(tag::COMPRESSION, &[DEFLATE]);
    set(tag::PREDICTOR, &[predictor]);
    set(tag::PLANAR, &[planes.min(2) as u64]);
    let mut extras = match layout.alpha {
        Alpha::None => Vec::new(),
        Alpha::Straight => vec![STRAIGHT_ALPHA],
        Alpha::Premultiplied => vec![PREMULTIPLIED_ALPHA],
    };
    extras.resize(extras.len() + others, OTHER_CHANNEL);
    if !extras.is_empty() {
        set(tag::EXTRA_SAMPLES, &extras);
    }

    let lengths: Vec<u64> = pieces.iter().map(|strip| strip.len() as u64).collect();
    // The first page must settle the kind of file, so later ones are taken not to shrink at all.
    let uncompressed = layout.bytes() / layout.channels() * channels;
    let later = (pages - 1 - cursor.index) * (uncompressed + uncompressed / 64 + DIRECTORY_BYTES);
    let (head, padding) = head(page, &lengths, later, cursor)?;
    pieces.insert(0, head);
    pieces.push(vec![0; padding]);
    Ok(pieces)
}

fn append_all_channels(picture: &Picture, y: usize, bytes: &mut Vec<u8>) {
    let (layout, others) = (picture.layout, &picture.metadata.channels);
    if others.is_empty() {
        return bytes.extend_from_slice(picture.pixels(0, y, layout.width));
    }
    for x in 0..layout.width {
        bytes.extend_from_slice(picture.pixels(x, y, 1));
        let size = layout.depth.bytes();
        others.iter().for_each(|other| bytes.extend_from_slice(&other.plane.row(y)[x * size..][..size]));
    }
}

/// All that comes before strips of these lengths, and the padding that puts the next page on an even
/// byte. `later` is the most that the pages after it will take.
fn head(
    mut page: Directory,
    lengths: &[u64],
    later: usize,
    cursor: &mut FrameCursor,
) -> Result<(Vec<u8>, usize), String> {
    let (start, data) = (cursor.offset, lengths.iter().sum::<u64>() as usize);
    let mut serialise = |big_tiff: bool, first: usize| {
        let place = |end: &mut u64, length: &u64| Some(std::mem::replace(end, *end + length));
        let offsets: Vec<u64> = lengths.iter().scan(first as u64, place).collect();
        let kind = if big_tiff { LONG8 } else { LONG };
        page.set_numbers(tag::STRIP_OFFSETS, kind, &offsets);
        page.set_numbers(tag::STRIP_BYTE_COUNTS, kind, lengths);
        page.serialise_page(big_tiff, start, if later == 0 { 0 } else { (first + data).next_multiple_of(2) })
    };
    // The head's length does not depend on the offsets in it.
    let end = start + serialise(false, 0).len() + data;
    if cursor.index == 0 {
        cursor.big_tiff = end + later > u32::MAX as usize;
    } else if !cursor.big_tiff && end >= u32::MAX as usize {
        return Err("its pages are so much larger than the first that they pass 4 GB".into());
    }
    let first = start + serialise(cursor.big_tiff, 0).len();
    Ok((serialise(cursor.big_tiff, first), if later == 0 { 0 } else { (first + data) % 2 }))
}

/// A page that has no tags of its own is `big_endian` or not.
fn take_metadata(metadata: &mut Metadata, big_endian: bool) -> Directory {
    let mut page = metadata.take_exif_directory();
    if page.fields.is_empty() && page.children.is_empty() {
        page.big_endian = big_endian;
    }
    page.fields.retain(|tag, _| !tag::is_structural(*tag));
    metadata.fold_into(&mut page);
    let photoshop = Some(std::mem::take(&mut metadata.photoshop)).filter(|bytes| !bytes.is_empty());
    for (tag, kind, bytes) in [
        (tag::ICC, UNDEFINED, metadata.icc.take()),
        (tag::XMP, BYTE, metadata.xmp.take()),
        (tag::IPTC, LONG, metadata.iptc.take()),
        (tag::PHOTOSHOP, BYTE, photoshop),
    ] {
        if let Some(bytes) = bytes {
            page.set_bytes(tag, kind, bytes);
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::metadata::directory::parse;

    #[test]
    fn strips_beyond_4_gb_make_a_bigtiff() {
        let (bytes, _) =
            head(Directory::default(), &[3 << 30, 3 << 30, 5], 0, &mut FrameCursor::first_of(Some(1)))
                .unwrap();
        assert!(bytes.starts_with(b"II+\0"));
        let first = bytes.len() as u64;
        let offsets = parse(&bytes).unwrap().0.numbers(tag::STRIP_OFFSETS);
        assert_eq!(offsets, [first, first + (3 << 30), first + (6 << 30)]);
    }
}
