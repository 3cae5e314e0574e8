//! Takes the network's RGB back through the curve, into the large picture's own channels and depth.

use std::borrow::Cow;

use bytemuck::cast_slice;

use super::source::EnlargedSource;
use crate::backend::stages::Samples;
use crate::backend::{Rect, SampleFormat};
use crate::engine::Sink;
use crate::job::{rect_of, samples, tile_rows};
use crate::measure::{Curve, show_row};
use crate::picture::resample::{Load, Recent, Resampler, tent};
use crate::picture::{Alpha, Crop, Layout, View, ViewMut};

/// The change is measured on about this many rows.
const MEASURED_ROWS: usize = 16;

/// The wanted part of the large picture.
pub struct Target<'a> {
    pub area: Crop,
    pub pixels: ViewMut<'a>,
}

impl Target<'_> {
    pub fn rect(&self) -> Rect {
        rect_of(self.area)
    }

    pub fn tile(&mut self, Rect { x, y, width, height }: Rect) -> ViewMut<'_> {
        let origin = [x - self.area.origin[0], y - self.area.origin[1]];
        self.pixels.part_mut(Crop { origin, size: [width, height] })
    }
}

/// One row of what a sink is given.
pub fn result_row(area: Rect, rgb: &[u8], row: usize) -> &[f32] {
    &cast_slice(&rgb[row * SampleFormat::F32.row_bytes(area.width)..])[..3 * area.width]
}

pub struct ColourSink<'a> {
    pub source: &'a EnlargedSource<'a>,
    pub curve: &'a Curve,
    /// What the small picture holds beyond what the network is shown, if it may hold any.
    pub unseen: Option<&'a Load<'a>>,
    /// For each small pixel, how much of the network's change is applied, unless that is all.
    pub shares: Option<View<'a>>,
    /// With alpha already in place.
    pub target: Target<'a>,
    /// The sum of the squares of the measured changes, and their number.
    pub changes: (f64, usize),
}

impl ColourSink<'_> {
    /// Whether the result is stored as it is.
    fn is_plain(&self) -> bool {
        self.curve.is_identity()
            && self.unseen.is_none()
            && self.shares.is_none()
            && !self.target.pixels.layout.has_alpha()
    }

    /// The RMS of the network's change. A plain result may never come through `write`, so it is read back.
    pub fn change(mut self) -> f32 {
        if self.is_plain() {
            let (pixels, mut rgb) = (self.target.pixels.view(), vec![[0.0; 3]; self.target.area.size[0]]);
            self.changes = self.measure(self.target.rect(), |row, estimate| {
                show_row(pixels, row, self.curve, &mut rgb);
                estimate
                    .iter()
                    .zip(rgb.as_flattened())
                    .map(|(before, after)| (after - before.clamp(0.0, 1.0)).powi(2))
                    .sum()
            });
        }
        (self.changes.0 / self.changes.1.max(1) as f64).sqrt() as f32
    }

    /// Adds to the changes so far. `squares` takes the number of a row of `area`, and its estimate.
    fn measure(&self, area: Rect, mut squares: impl FnMut(usize, &[f32]) -> f32) -> (f64, usize) {
        let (resampler, wanted) = (self.source.resampler(area.x..area.x + area.width), self.target.rect());
        let (mut recent, mut estimate) = (Recent::default(), vec![0.0; 3 * area.width]);
        let rows = (wanted.y..area.y + area.height).step_by(wanted.height.div_ceil(MEASURED_ROWS));
        rows.filter(|y| *y >= area.y).fold(self.changes, |(sum, count), y| {
            resampler.row(y, &mut recent, &mut estimate);
            (sum + f64::from(squares(y - area.y, &estimate)), count + estimate.len())
        })
    }
}

impl Sink for ColourSink<'_> {
    fn area(&self) -> Rect {
        self.target.rect()
    }

    fn write(&mut self, area: Rect, _: SampleFormat, rgb: &[u8]) {
        if !self.is_plain() {
            self.changes = self.measure(area, |row, estimate| {
                estimate
                    .iter()
                    .zip(result_row(area, rgb, row))
                    .map(|(before, after)| (after - before).powi(2))
                    .sum()
            });
        }
        let (source, curve, columns) = (self.source, self.curve, area.x..area.x + area.width);
        // Catmull-Rom would draw a dark ring around a star.
        let unseen = self.unseen.map(|load| Resampler::new(load, tent, self.source.axes, columns.clone()));
        let shares = self.shares;
        let load_shares = |y: usize, x: usize, rgb: &mut [[f32; 3]]| {
            let row = shares.iter().flat_map(|shares| &shares.row(y)[x..]);
            rgb.iter_mut().zip(row).for_each(|(rgb, share)| *rgb = [f32::from(*share) / 255.0; 3]);
        };
        let fading = shares.map(|_| {
            [source.resampler(columns.clone()), Resampler::new(&load_shares, tent, source.axes, columns)]
        });
        let tile = self.target.tile(area);
        let layout = tile.layout;
        let is_rgb = layout.channels() == 3 && curve.is_identity() && unseen.is_none();
        let scratch = || [(); 3].map(|()| (Recent::default(), vec![0.0; 3 * area.width]));
        tile_rows::for_each_with(tile, scratch, |[(recent, extra), plain, share], row, pixels| {
            let mut result = result_row(area, rgb, row);
            if let Some([of_plain, of_shares]) = &fading {
                of_plain.row(area.y + row, &mut plain.0, &mut plain.1);
                of_shares.row(area.y + row, &mut share.0, &mut share.1);
                for ((plain, share), result) in plain.1.iter_mut().zip(&share.1).zip(result) {
                    *plain += share * (result - *plain);
                }
                result = &plain.1;
            }
            if is_rgb {
                return layout.depth.store(result, pixels);
            }
            unseen.iter().for_each(|unseen| unseen.row(area.y + row, recent, extra));
            let result = without_rims(source, curve, [area.x, area.y + row], cast_slice(result));
            store(&layout, curve, [&result, cast_slice(extra)], pixels);
        });
    }

    fn samples(&mut self) -> Option<Samples<&mut [u8]>> {
        self.is_plain().then(|| samples::to_write(self.target.pixels.view_mut()))?
    }
}

/// The way back from a logarithm would turn an edge's overshoot into a rim several times as bright as the
/// lamp. So above the knee, no pixel of this row gets brighter than the small ones around it.
fn without_rims<'a>(
    source: &EnlargedSource,
    curve: &Curve,
    [left, y]: [usize; 2],
    row: &'a [[f32; 3]],
) -> Cow<'a, [[f32; 3]]> {
    let is_reached = |knee: &[f32; 3]| row.iter().any(|rgb| (0..3).any(|at| rgb[at] > knee[at]));
    let Some(knee) = curve.knee().filter(is_reached) else { return row.into() };
    let [across, down] = source.axes;
    let (first, last) = (across.neighbours(left)[0], across.neighbours(left + row.len() - 1)[1]);
    let small_rows = down.neighbours(y).map(|y| {
        let mut small = vec![[0.0; 3]; last + 1 - first];
        (source.load)(y, first, &mut small);
        small
    });
    let bounded = |(x, rgb): (usize, &[f32; 3])| {
        let around = across.neighbours(x).map(|x| small_rows.each_ref().map(|small| small[x - first]));
        let most = |at: usize| around.as_flattened().iter().fold(knee[at], |most, rgb| most.max(rgb[at]));
        [0, 1, 2].map(|at| rgb[at].min(most(at)))
    };
    (left..).zip(row).map(bounded).collect()
}

fn store(layout: &Layout, curve: &Curve, [result, extra]: [&[[f32; 3]]; 2], pixels: &mut [u8]) {
    let (mut values, is_premultiplied) = (layout.values(pixels), layout.alpha == Alpha::Premultiplied);
    for ((pixel, result), extra) in values.chunks_exact_mut(layout.channels()).zip(result).zip(extra) {
        let coverage = if is_premultiplied { layout.opacity(pixel) } else { 1.0 };
        let most = if is_premultiplied && !layout.depth.is_float() { coverage } else { f32::MAX };
        for (channel, value) in pixel[..layout.colours()].iter_mut().enumerate() {
            let colour = curve.inverse(result[channel], channel).clamp(f32::MIN, f32::MAX);
            *value = (colour * coverage + extra[channel]).clamp(f32::MIN, most);
        }
    }
    layout.depth.store(&values, pixels);
}
