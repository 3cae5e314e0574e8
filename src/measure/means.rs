//! Gives a result the local mean levels of its input.
//!
//! A network keeps means in its own values, but a curve that bends makes a noisy area darker on the way
//! back, and a steep one magnifies the network's least bias. So what was removed is summed over cells of
//! the picture, apart for each channel and each band of brightness, and is given back, smoothly spread.
//! The bands keep a window's light out of the shadow beside it.

use std::array::from_fn;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::Measure;
use crate::picture::{Crop, Layout, View, ViewMut};
use crate::vectors::vectorised;

/// So large that the noise in a cell's mean is far below what the network leaves.
const CELL: usize = 32;
/// Each spans a factor of 4.
const BANDS: usize = 16;
/// A band with fewer samples than this is only partly corrected, since their mean is noisy.
const FEW_SAMPLES: f32 = 16.0;
/// The same where a level matters more than its noise.
const FEW_MEASURED_SAMPLES: f32 = 2.0;
/// A sample gives back at most this many times its level, or a hot pixel would leave a glow.
const MOST_REMOVED: f32 = 8.0;

/// For each channel and band, the sum of what was removed and the sum of the levels.
type Cell = [[f32; 2]; 3 * BANDS];
/// A row is taken a cell's width at a time, in steps that the compiler can each give to vectors.
const RUN: usize = 3 * CELL;

/// The part of a picture whose result `area`'s means depend on. It starts at a cell's corner.
pub fn surroundings(area: Crop, picture: [usize; 2]) -> Crop {
    let origin = area.origin.map(|start| start.saturating_sub(CELL / 2) / CELL * CELL);
    let end = |axis: usize| (area.origin[axis] + area.size[axis] + CELL / 2).next_multiple_of(CELL);
    Crop { origin, size: [0, 1].map(|axis| end(axis).min(picture[axis]) - origin[axis]) }
}

/// Both pictures are the same [`surroundings`].
pub fn keep(noisy: View, clean: ViewMut, measure: &Measure) {
    let scale = Scale::new(measure, clean.layout.colours());
    keep_on(&scale, noisy, clean);
}

/// The same with all samples in one band. Bands keep the sum only where what was removed changes little from
/// one to the next, and a result that is still noisy breaks that. This gives back the rest.
pub fn keep_sums(noisy: View, clean: ViewMut, measure: &Measure) {
    let banded = Scale::new(measure, clean.layout.colours());
    let level_of_black = banded.level_of_black.map(|level| level * (1 << 20) as f32);
    keep_on(
        &Scale { level_of_black, lowest: [f32::MIN; RUN], highest: [f32::MAX; RUN], ..banded },
        noisy,
        clean,
    );
}

fn keep_on(scale: &Scale, noisy: View, mut clean: ViewMut) {
    let (_span, layout) = (tracing::info_span!("keep means").entered(), clean.layout);
    let result = clean.view();
    let sum_cells = |cell_row: usize| {
        let mut cells = vec![[[0.0; 2]; _]; layout.width.div_ceil(CELL)];
        for y in cell_row * CELL..layout.height.min((cell_row + 1) * CELL) {
            let rows = [&noisy.colours(y)[..], &result.colours(y)];
            vectorised(
                #[inline(always)]
                || add_row(&layout, scale, rows, &mut cells),
            );
        }
        cells
    };
    let cells: Vec<_> = (0..layout.height.div_ceil(CELL)).into_par_iter().map(sum_cells).collect();

    clean.rows_mut().for_each(|(y, row)| {
        let ([above, below], down) =
            (neighbours((y + CELL / 2) / CELL, cells.len()), share((y + CELL / 2) % CELL));
        let mut between = cells[above].clone();
        let sums = cast_slice_mut::<_, f32>(&mut between).iter_mut().zip(cast_slice::<_, f32>(&cells[below]));
        sums.for_each(|(sum, below)| *sum += down * (below - *sum));
        let mut values = layout.load_colours(row);
        vectorised(
            #[inline(always)]
            || give_back(&between, scale, layout.colours(), &mut values),
        );
        layout.store_colours(&values, row);
    });
}

#[inline(always)]
fn add_row(layout: &Layout, scale: &Scale, [noisy, clean]: [&[f32]; 2], cells: &mut [Cell]) {
    let (colours, mut places, mut removed) = (layout.colours(), Places::EMPTY, [0.0; RUN]);
    for ((noisy, clean), cell) in noisy.chunks(CELL * colours).zip(clean.chunks(CELL * colours)).zip(cells) {
        scale.locate(clean, &mut places);
        if layout.has_alpha() {
            // A hidden pixel has not changed, and its colour must have no say.
            let pixels =
                noisy.chunks(colours).zip(clean.chunks(colours)).zip(places.levels.chunks_mut(colours));
            pixels.filter(|((noisy, clean), _)| noisy == clean).for_each(|(_, levels)| levels.fill(0.0));
        }
        let count = clean.len().min(noisy.len()).min(RUN);
        for at in 0..count {
            let most = MOST_REMOVED * places.levels[at];
            removed[at] = (noisy[at] - clean[at]).max(-most).min(most);
            places.bands[at] += u32::from(places.ups[at] >= 0.5);
        }
        for at in 0..count {
            let sums = &mut cell[places.bands[at] as usize];
            *sums = [sums[0] + removed[at], sums[1] + places.levels[at]];
        }
    }
}

/// `cells` have been blended for the row that `values` are.
#[inline(always)]
fn give_back(cells: &[Cell], scale: &Scale, colours: usize, values: &mut [f32]) {
    let (mut places, mut sums) = (Places::EMPTY, [[0.0; 4]; RUN]);
    let (first, rest) = values.split_at_mut(values.len().min(CELL / 2 * colours));
    for (run, values) in std::iter::once(first).chain(rest.chunks_mut(CELL * colours)).enumerate() {
        let [left, right] = neighbours(run, cells.len()).map(|cell| cells[cell].as_flattened());
        scale.locate(values, &mut places);
        let count = values.len().min(RUN);
        for ((sums, &band), &across) in sums[..count].iter_mut().zip(&places.bands).zip(&scale.across) {
            let two_bands =
                |cell: &[f32]| *cell[2 * band as usize..].first_chunk::<4>().expect("a band is above");
            *sums = blend(two_bands(left), two_bands(right), across);
        }
        for at in 0..count {
            let (level, sums) = (places.levels[at], sums[at]);
            let [removed, levels] = blend([sums[0], sums[1]], [sums[2], sums[3]], places.ups[at]);
            let corrected = values[at] + level * (removed / (levels + scale.few_samples * level));
            values[at] = if corrected.is_finite() { corrected } else { values[at] };
        }
    }
}

/// The two cells between whose centres a run of pixels lies. The first run ends at the first centre.
fn neighbours(run: usize, cells: usize) -> [usize; 2] {
    [run.saturating_sub(1), run.min(cells - 1)]
}

/// The second cell's share, at this pixel of a run.
fn share(pixel: usize) -> f32 {
    (pixel as f32 + 0.5) / CELL as f32
}

#[inline(always)]
fn blend<const N: usize>(from: [f32; N], to: [f32; N], share: f32) -> [f32; N] {
    from_fn(|at| from[at] + share * (to[at] - from[at]))
}

/// Where the samples of a run lie on the [`Scale`].
struct Places {
    /// 0 where the network's result was not used.
    levels: [f32; RUN],
    /// The band below each, as an index into a [`Cell`].
    bands: [u32; RUN],
    /// How far each is towards the next band.
    ups: [f32; RUN],
}

impl Places {
    const EMPTY: Self = Self { levels: [0.0; _], bands: [0; _], ups: [0.0; _] };
}

/// Levels count from below the curve's black, and below the noise there, so that all are positive.
/// Each array has a value for each sample of a run.
struct Scale {
    black: [f32; RUN],
    level_of_black: [f32; RUN],
    /// The ends of what the curve covers.
    lowest: [f32; RUN],
    highest: [f32; RUN],
    first_band: [u32; RUN],
    across: [f32; RUN],
    few_samples: f32,
}

impl Scale {
    fn new(Measure { fit, noise, is_measurement, .. }: &Measure, colours: usize) -> Self {
        let (curve, depth) = (&fit.curve, (3.0 * noise).max(0.1));
        // Below 0 a bent curve flattens again, and its finest steps are at 0 itself.
        let above_black =
            |by: f32, at: usize| curve.inverse(curve.forward(0.0, at % colours).min(0.9) + by, at % colours);
        Self {
            black: from_fn(|at| above_black(0.0, at)),
            level_of_black: from_fn(|at| above_black(depth, at) - above_black(0.0, at)),
            lowest: from_fn(|at| *curve.covered[at % colours].start()),
            highest: from_fn(|at| *curve.covered[at % colours].end()),
            first_band: from_fn(|at| (at % colours * BANDS) as u32),
            across: from_fn(|at| share(at / colours)),
            few_samples: if *is_measurement { FEW_MEASURED_SAMPLES } else { FEW_SAMPLES },
        }
    }

    #[inline(always)]
    fn locate(&self, samples: &[f32], places: &mut Places) {
        /// A float's bits rise nearly as its logarithm does: by this much for a factor of 4.
        const BAND: u32 = 1 << 24;
        for (at, &sample) in samples[..samples.len().min(RUN)].iter().enumerate() {
            let least = self.level_of_black[at];
            let level = (sample - self.black[at]).abs() + least;
            let height = level.to_bits().saturating_sub(least.to_bits()).min((BANDS as u32 - 1) * BAND - 1);
            let is_covered = (self.lowest[at] <= sample) & (sample <= self.highest[at]);
            places.levels[at] = if is_covered { level } else { 0.0 };
            places.bands[at] = self.first_band[at] + height / BAND;
            places.ups[at] = (height % BAND) as f32 / BAND as f32;
        }
    }
}
