//! One scale for every camera's samples: 16 bits, with room below black for the noise.

use rawler::imgop::{Point, Rect};
use rawler::rawimage::BlackLevel;
use rawler::{RawImage, RawImageData};
use rayon::prelude::*;

use super::opcodes::Corrections;
use super::tags::{Tags, reals, set_reals};
use super::{damaged, tag};
use crate::picture::metadata::directory::SIGNED_RATIONAL;
use crate::picture::{Alpha, Buffer, Crop, Depth, Layout, PictureError, Raster, View};

pub const BLACK: u16 = 4096;
/// A sample that was clipped, and no other.
pub const WHITE: u16 = u16::MAX;
const SPAN: f32 = (WHITE - BLACK) as f32;

/// With black at 0 and white at 1.
pub fn light(sample: u16) -> f32 {
    (f32::from(sample) - f32::from(BLACK)) * (1.0 / SPAN)
}

pub fn sample(light: f32) -> u16 {
    // Adding this leaves the rounded value in the low bits. Unlike `as u16`, it is done on whole vectors.
    const ROUNDER: f32 = (1 << 23) as f32;
    ((light * SPAN + f32::from(BLACK)).clamp(0.0, f32::from(WHITE)) + ROUNDER).to_bits() as u16
}

pub fn blank([width, height]: [usize; 2], grey: bool, depth: Depth) -> Result<Raster, PictureError> {
    let layout = Layout { width, height, grey, alpha: Alpha::None, depth };
    Ok(Raster::packed(layout, Buffer::zeroed(layout.bytes())?))
}

pub fn row<'a>(samples: &'a View, y: usize) -> &'a [u16] {
    bytemuck::cast_slice(samples.row(y))
}

/// The active area on this scale, with the corrections that a DNG asks for at this point.
pub fn scale(
    image: &RawImage,
    active: Crop,
    tags: &Tags,
    lost: &mut Vec<String>,
) -> Result<Raster, PictureError> {
    let _span = tracing::info_span!("scale levels").entered();
    let (Crop { origin: [left, top], size }, channels) = (active, image.cpp);
    let (stored, is_float) = match &image.data {
        RawImageData::Integer(samples) => (samples.len(), false),
        RawImageData::Float(samples) => (samples.len(), true),
    };
    lost.extend(is_float.then(|| "what its floats hold beyond 16 bits or above white".into()));
    let whites = match is_float && !tags.sensor.has(tag::WHITE_LEVEL) {
        true => vec![1.0],
        false => image.whitelevel.as_vec().into_iter().take(channels).collect(),
    };
    let measured = measured_black(image);
    let black = measured.as_ref().unwrap_or(&image.blacklevel);
    let (blacks, black_row) = (black.as_vec(), black.width * black.cpp);
    // A DNG's black levels start at its active area, and the decoder's own at the first stored sample.
    let [black_left, black_top] = if tags.is_dng { [0, 0] } else { [left, top] };
    let is_below_white = |black: &f32| whites.iter().all(|white| black < white);
    if stored < image.width * image.height * channels {
        return Err(damaged("it holds too few samples"));
    } else if whites.is_empty() || blacks.is_empty() || !blacks.iter().all(is_below_white) {
        return Err(damaged("its black level is not below its white level"));
    }
    let by_row = reals(&tags.sensor, tag::BLACK_BY_ROW);
    let by_column = reals(&tags.sensor, tag::BLACK_BY_COLUMN);
    let columns: Vec<_> = (0..size[0] * channels)
        .map(|at| {
            let offset = by_column.get(at / channels).copied().unwrap_or(0.0);
            ((black_left * channels + at) % black_row, offset, whites[at % whites.len()])
        })
        .collect();
    let corrections = Corrections::read(&tags.sensor, tag::OPCODES[1], size, lost)?;

    let mut samples = blank(size, channels == 1, Depth::U16)?;
    samples.rows_mut().for_each(|(y, row)| {
        let start = ((top + y) * image.width + left) * channels;
        let mut lights: Vec<f32> = match &image.data {
            RawImageData::Integer(stored) => {
                stored[start..][..columns.len()].iter().map(|&s| s.into()).collect()
            }
            RawImageData::Float(stored) => stored[start..][..columns.len()].to_vec(),
        };
        let blacks = &blacks[(black_top + y) % black.height * black_row..];
        let row_offset = by_row.get(y).copied().unwrap_or(0.0);
        for (value, &(place, offset, white)) in lights.iter_mut().zip(&columns) {
            let black = blacks[place] + offset + row_offset;
            *value = (*value - black) / (white - black);
        }
        corrections.apply([0, y], channels, &mut lights);
        bytemuck::cast_slice_mut(row).iter_mut().zip(lights).for_each(|(to, light)| *to = sample(light));
    });
    Ok(samples)
}

/// The catalogue has one white level for a camera, the lowest of all its ISO settings. Where the sensor has
/// gone higher, that would cut off real highlights. The exposure makes up for the wider range.
pub fn raise_white(image: &mut RawImage, tags: &mut Tags) {
    /// A level this close to the stated one may be where the sensor clips.
    const NEAR: f32 = 0.02;
    let (RawImageData::Integer(samples), 1) = (&image.data, image.cpp) else { return };
    let (Some(&white), Some(&black)) = (image.whitelevel.as_vec().first(), image.blacklevel.as_vec().first())
    else {
        return;
    };
    let Rect { p, d } = image.active_area.unwrap_or(Rect::new(Point::zero(), image.dim()));
    // Each of the four sites of a cell may clip at a level of its own. Hot pixels go higher still.
    let top = |site: usize| {
        let rows =
            samples.chunks_exact(image.width).skip(p.y + site / 2).take(d.h).step_by(2 + d.h / 1000 * 2);
        let sites = rows.flat_map(|row| row.iter().skip(p.x + site % 2).take(d.w).step_by(2));
        let mut bright =
            Vec::from_iter(sites.copied().filter(|sample| f32::from(*sample) > white * (1.0 - NEAR)));
        let rank = bright.len().checked_sub(8 + d.w * d.h / 200_000)?;
        Some(f32::from(*bright.select_nth_unstable(rank).1))
    };
    let lowest = (0..4).into_par_iter().filter_map(top).min_by(f32::total_cmp);
    if let Some(top) = lowest.filter(|top| *top > white * (1.0 + NEAR) && white > black) {
        // A clipped level wavers by a few counts.
        let raised = top * 0.997;
        image.whitelevel.0.fill(raised as u32);
        set_reals(
            &mut tags.main,
            tag::BASELINE_EXPOSURE,
            SIGNED_RATIONAL,
            &[((raised - black) / (white - black)).log2()],
        );
    }
}

/// From the masked sites, if they bear out the stated level. That is rounded, which tints deep shadows.
fn measured_black(image: &RawImage) -> Option<BlackLevel> {
    const MOST_DIFFERENCE: f32 = 4.0;
    let (RawImageData::Integer(samples), cfa) = (&image.data, &image.camera.cfa) else { return None };
    let is_inside = |Rect { p, d }: &Rect| p.x + d.w <= image.width && p.y + d.h <= image.height;
    if [cfa.width, cfa.height] != [2, 2] || !image.blackareas.iter().all(is_inside) {
        return None;
    }
    let measured = RawImage::calc_black_levels(cfa, &image.blackareas, image.width, image.height, samples)?;
    let mut pairs = measured.as_bayer_array().into_iter().zip(image.blacklevel.as_bayer_array());
    pairs.all(|(measured, stated)| (measured - stated).abs() <= MOST_DIFFERENCE).then_some(measured)
}
