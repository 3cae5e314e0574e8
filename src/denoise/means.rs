//! Gives a result the local mean levels of its input.
//!
//! A network keeps means in its own values, but a curve that bends makes a noisy area darker on the way
//! back, and a steep one magnifies the network's least bias. So what was removed is summed over cells of
//! the picture, apart for each channel and each band of brightness, and is given back, smoothly spread.
//! The bands keep a window's light out of the shadow beside it.

use rayon::prelude::*;

use super::Look;
use super::curve::Curve;
use crate::picture::{Crop, View, ViewMut};

/// So large that the noise in a cell's mean is far below what the network leaves.
const CELL: usize = 32;
/// Each spans a factor of 4.
const BANDS: usize = 16;
/// A band with fewer samples than this is only partly corrected, since their mean is noisy.
const FEW_SAMPLES: f32 = 16.0;
/// A sample gives back at most this many times its level, or a hot pixel would leave a glow.
const MOST_REMOVED: f32 = 8.0;

/// For each channel and band, the sum of what was removed and the sum of the levels.
type Cell = [[[f32; 2]; BANDS]; 3];

/// The part of a picture whose result `area`'s means depend on. It starts at a cell's corner.
pub fn surroundings(area: Crop, picture: [usize; 2]) -> Crop {
    let origin = area.origin.map(|start| start.saturating_sub(CELL / 2) / CELL * CELL);
    let end = |axis: usize| (area.origin[axis] + area.size[axis] + CELL / 2).next_multiple_of(CELL);
    Crop { origin, size: [0, 1].map(|axis| end(axis).min(picture[axis]) - origin[axis]) }
}

/// Both pictures are the same [`surroundings`].
pub fn keep(noisy: View, mut clean: ViewMut, look: &Look) {
    let _span = tracing::info_span!("keep means").entered();
    let (layout, scale) = (clean.layout, Scale::new(look));
    let (colours, result) = (layout.colours(), clean.view());
    let sum_cells = |cell_row: usize| {
        let mut cells = vec![Cell::default(); layout.width.div_ceil(CELL)];
        for y in cell_row * CELL..layout.height.min((cell_row + 1) * CELL) {
            let (noisy, clean) = (noisy.colours(y), result.colours(y));
            let pixels = noisy.chunks_exact(colours).zip(clean.chunks_exact(colours));
            for (x, (noisy, clean)) in pixels.enumerate() {
                // A hidden pixel has not changed, and its colour must have no say.
                for channel in (0..colours).filter(|_| noisy != clean || !layout.has_alpha()) {
                    let Some((level, band)) = scale.locate(clean[channel], channel) else { continue };
                    let sums = &mut cells[x / CELL][channel][(band + 0.5) as usize];
                    sums[0] += (noisy[channel] - clean[channel])
                        .min(MOST_REMOVED * level)
                        .max(-MOST_REMOVED * level);
                    sums[1] += level;
                }
            }
        }
        cells
    };
    let cells: Vec<_> = (0..layout.height.div_ceil(CELL)).into_par_iter().map(sum_cells).collect();

    let columns: Vec<_> = (0..layout.width).map(|x| neighbours(x, cells[0].len())).collect();
    clean.rows_mut().for_each(|(y, row)| {
        let ([above, below], down) = neighbours(y, cells.len());
        let between = |(above, below): (&Cell, &Cell)| -> Cell {
            std::array::from_fn(|at| {
                std::array::from_fn(|band| blend(above[at][band], below[at][band], down))
            })
        };
        let cells: Vec<_> = cells[above].iter().zip(&cells[below]).map(between).collect();
        let mut values = layout.load_colours(row);
        for (pixel, &(pair, across)) in values.chunks_exact_mut(colours).zip(&columns) {
            for (channel, value) in pixel.iter_mut().enumerate() {
                let Some((level, band)) = scale.locate(*value, channel) else { continue };
                let (lower, up) = (band as usize, band - (band as usize) as f32);
                let [left, right] =
                    pair.map(|x| blend(cells[x][channel][lower], cells[x][channel][lower + 1], up));
                let [removed, levels] = blend(left, right, across);
                let corrected = *value + level * (removed / (levels + FEW_SAMPLES * level));
                *value = if corrected.is_finite() { corrected } else { *value };
            }
        }
        layout.store_colours(&values, row);
    });
}

/// The two cells whose centres a pixel lies between, and the second one's share.
fn neighbours(pixel: usize, cells: usize) -> ([usize; 2], f32) {
    let (next, past) = ((pixel + CELL / 2) / CELL, (pixel + CELL / 2) % CELL);
    ([next.saturating_sub(1), next.min(cells - 1)], (past as f32 + 0.5) / CELL as f32)
}

fn blend(from: [f32; 2], to: [f32; 2], share: f32) -> [f32; 2] {
    [0, 1].map(|at| from[at] + share * (to[at] - from[at]))
}

/// Levels count from below the curve's black, and below the noise there, so that all are positive.
struct Scale<'a> {
    curve: &'a Curve,
    /// For each channel: black, and the level of black.
    origins: [(f32, f32); 3],
}

impl<'a> Scale<'a> {
    fn new(Look { fit, noise }: &'a Look) -> Self {
        let (curve, depth) = (&fit.curve, (3.0 * noise).max(0.1));
        let origin = |channel| {
            // Below 0 a bent curve flattens again, and its finest steps are at 0 itself.
            let start = curve.forward(0.0, channel).min(0.9);
            let black = curve.inverse(start, channel);
            (black, curve.inverse(start + depth, channel) - black)
        };
        Self { curve, origins: [0, 1, 2].map(origin) }
    }

    /// A sample's level, and its place among the bands; `None` where the network's result was not used.
    fn locate(&self, sample: f32, channel: usize) -> Option<(f32, f32)> {
        let (black, least) = self.origins[channel];
        let level = (sample - black).abs() + least;
        // A float's bits rise nearly as its logarithm does.
        let octaves = level.to_bits().saturating_sub(least.to_bits()) as f32 / (1 << 23) as f32;
        self.curve.covers(sample, channel).then_some((level, (octaves / 2.0).min(BANDS as f32 - 1.001)))
    }
}
