//! Gives a result the local mean levels of its input.
//!
//! A network keeps means in its own values, but a curve that bends makes a noisy area darker on the way
//! back, and a steep one magnifies the network's least bias. So what was removed is summed over cells of
//! the picture, apart for each channel and each band of brightness, and is given back, smoothly spread.
//! The bands keep a window's light out of the shadow beside it.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::Look;
use super::curve::Curve;
use crate::picture::{Crop, Layout, View, ViewMut};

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
    let result = clean.view();
    let sum_cells = |cell_row: usize| {
        let mut cells = vec![Cell::default(); layout.width.div_ceil(CELL)];
        for y in cell_row * CELL..layout.height.min((cell_row + 1) * CELL) {
            add_row(&layout, &scale, [&noisy.colours(y), &result.colours(y)], &mut cells);
        }
        cells
    };
    let cells: Vec<_> = (0..layout.height.div_ceil(CELL)).into_par_iter().map(sum_cells).collect();

    clean.rows_mut().for_each(|(y, row)| {
        let ([above, below], down) = neighbours(y, cells.len());
        let mut between = cells[above].clone();
        let sums = cast_slice_mut::<_, f32>(&mut between).iter_mut().zip(cast_slice::<_, f32>(&cells[below]));
        sums.for_each(|(sum, below)| *sum += down * (below - *sum));
        let mut values = layout.load_colours(row);
        give_back(&between, &scale, layout.colours(), &mut values);
        layout.store_colours(&values, row);
    });
}

fn add_row(layout: &Layout, scale: &Scale, [noisy, clean]: [&[f32]; 2], cells: &mut [Cell]) {
    let pixels = noisy.chunks_exact(layout.colours()).zip(clean.chunks_exact(layout.colours()));
    // A hidden pixel has not changed, and its colour must have no say.
    for (x, (noisy, clean)) in pixels.enumerate().filter(|(_, (a, b))| !layout.has_alpha() || a != b) {
        for (channel, ((noisy, clean), bands)) in
            noisy.iter().zip(clean).zip(&mut cells[x / CELL]).enumerate()
        {
            let Some((level, band, up)) = scale.locate(*clean, channel) else { continue };
            let [removed, levels] = &mut bands[band + usize::from(up >= 0.5)];
            *removed += (noisy - clean).max(-MOST_REMOVED * level).min(MOST_REMOVED * level);
            *levels += level;
        }
    }
}

/// `cells` have been blended for the row that `values` are.
fn give_back(cells: &[Cell], scale: &Scale, colours: usize, values: &mut [f32]) {
    for (x, pixel) in values.chunks_exact_mut(colours).enumerate() {
        let ([left, right], across) = neighbours(x, cells.len());
        for (channel, ((value, left), right)) in
            pixel.iter_mut().zip(&cells[left]).zip(&cells[right]).enumerate()
        {
            let Some((level, band, up)) = scale.locate(*value, channel) else { continue };
            let (lower, upper) =
                (blend(left[band], right[band], across), blend(left[band + 1], right[band + 1], across));
            let [removed, levels] = blend(lower, upper, up);
            let corrected = *value + level * (removed / (levels + FEW_SAMPLES * level));
            *value = if corrected.is_finite() { corrected } else { *value };
        }
    }
}

/// The two cells whose centres a pixel lies between, and the second one's share.
fn neighbours(pixel: usize, cells: usize) -> ([usize; 2], f32) {
    let (next, past) = ((pixel + CELL / 2) / CELL, (pixel + CELL / 2) % CELL);
    ([next.saturating_sub(1), next.min(cells - 1)], (past as f32 + 0.5) / CELL as f32)
}

fn blend(from: [f32; 2], to: [f32; 2], share: f32) -> [f32; 2] {
    [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])]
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

    /// A sample's level, the band below it, and how far it is towards the next. `None` where the
    /// network's result was not used.
    fn locate(&self, sample: f32, channel: usize) -> Option<(f32, usize, f32)> {
        /// A float's bits rise nearly as its logarithm does: by this much for a factor of 4.
        const BAND: u32 = 1 << 24;
        let (black, least) = self.origins[channel];
        let level = (sample - black).abs() + least;
        let height = level.to_bits().saturating_sub(least.to_bits()).min((BANDS as u32 - 1) * BAND - 1);
        let place = (level, (height / BAND) as usize, (height % BAND) as f32 / BAND as f32);
        self.curve.covers(sample, channel).then_some(place)
    }
}
