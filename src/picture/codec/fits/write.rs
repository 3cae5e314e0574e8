//! Writes a frame of a FITS file, under the header that it came with.

use rayon::prelude::*;

use super::{BLOCK_BYTES, flip, storage};
use crate::picture::codec::Pieces;
use crate::picture::metadata::Lost;
use crate::picture::metadata::fits::{CARD_BYTES, Card, FitsHeader, card, comment, keyword};
use crate::picture::{FrameCursor, Layout, MARK_PREFIX, Picture};

pub fn encode(picture: &mut Picture, cursor: &mut FrameCursor) -> Result<Pieces, String> {
    let (layout, frames) = (picture.layout, cursor.count.unwrap_or(1));
    let Layout { width, height, depth, .. } = layout;
    if *cursor.layout.get_or_insert(layout) != layout {
        return Err("its frames differ in size or in their samples".into());
    }
    let old = picture.metadata.fits.take().unwrap_or_default();
    let is_whole = old.axes().is_none_or(|axes| axes[..2] == picture.size());
    let mut pieces = Vec::new();
    if cursor.index == 0 {
        pieces.push(if is_whole { old.before.clone() } else { Vec::new() });
        pieces.push(header(picture, &old, frames, is_whole));
    }

    let (picture, size) = (&*picture, depth.bytes());
    let is_top_down = old.is_top_down();
    let mut data = vec![0; layout.bytes()];
    data.par_chunks_mut(width * size).enumerate().for_each(|(index, row)| {
        let (plane, y) = (index / height, index % height);
        let pixels = picture
            .pixels(0, if is_top_down { y } else { height - 1 - y }, width)
            .chunks_exact(layout.pixel_bytes());
        for (sample, pixel) in row.chunks_exact_mut(size).zip(pixels) {
            sample.copy_from_slice(&pixel[plane * size..][..size]);
        }
        depth.reorder(row, true);
        flip(row, depth);
    });
    pieces.push(data);
    if cursor.index + 1 == frames {
        let bytes = frames * layout.bytes();
        pieces.push(vec![0; bytes.next_multiple_of(BLOCK_BYTES) - bytes]);
        cursor.rest = if is_whole { old.after.clone() } else { 0..0 };
    }
    Ok(pieces)
}

/// A picture that `is_whole` has its old size, so the file's other parts still fit it.
fn header(picture: &mut Picture, old: &FitsHeader, frames: usize, is_whole: bool) -> Vec<u8> {
    let (Layout { width, height, grey, depth, .. }, own_depth) = (picture.layout, picture.origin.depth);
    let new_axes = || [(!grey).then_some(3), (frames > 1).then_some(frames)].into_iter().flatten().collect();
    let axes = [vec![width, height], old.axes().map_or_else(new_axes, |axes| axes[2..].to_vec())].concat();
    let (is_extension, (bits, zero)) = (is_whole && !old.before.is_empty(), storage(depth));

    let mut cards = vec![
        if is_extension { old.cards[0] } else { card("SIMPLE", "T") },
        card("BITPIX", bits),
        card("NAXIS", axes.len()),
    ];
    cards.extend(axes.iter().zip(1..).map(|(length, axis)| card(&format!("NAXIS{axis}"), length)));
    cards.extend([card("PCOUNT", 0), card("GCOUNT", 1)].into_iter().filter(|_| is_extension));
    let is_rescaled = depth != own_depth || old.cards.is_empty();
    if is_rescaled && depth.is_float() && !own_depth.is_float() && !old.cards.is_empty() {
        // Floats have white at 1, so a scale keeps the counts what they were.
        let scale = old.number("BSCALE").unwrap_or(1.0);
        let zero = old.number("BZERO").unwrap_or(0.0) - scale * storage(own_depth).1;
        cards.extend([
            card("BSCALE", format!("{:E}", scale * own_depth.white())),
            card("BZERO", format!("{zero:E}")),
        ]);
    } else if is_rescaled && zero != 0.0 {
        cards.extend([card("BSCALE", 1), card("BZERO", zero)]);
    }

    let blank = picture.blank_level().filter(|_| is_rescaled && !depth.is_float());
    cards.extend(blank.map(|level| card("BLANK", level - zero)));

    let is_stale = |card: &&Card| match keyword(card) {
        "SIMPLE" | "XTENSION" | "BITPIX" | "PCOUNT" | "GCOUNT" | "CHECKSUM" | "DATASUM" => true,
        "BSCALE" | "BZERO" | "BLANK" | "DATAMIN" | "DATAMAX" => is_rescaled,
        "COMMENT" => card[8..].starts_with(MARK_PREFIX.as_bytes()),
        other => other.starts_with("NAXIS"),
    };
    cards.extend(old.cards.iter().filter(|card| !is_stale(card)));
    if !is_whole && old.has_other_parts() {
        picture.metadata.lose(Lost::FitsParts);
    }
    cards.extend(picture.metadata.mark.iter().flat_map(|mark| mark.lines()).map(comment));
    let mut bytes = [cards.as_flattened(), b"END"].concat();
    bytes.resize(((cards.len() + 1) * CARD_BYTES).next_multiple_of(BLOCK_BYTES), b' ');
    bytes
}
