//! Keeps a measurement's mean levels, through the network and through the rounding of its result.

use rayon::prelude::*;

use super::{Measure, means};
use crate::Error;
use crate::picture::{Crop, Depth, Geometry, Layout, Raster, View, ViewMut, nearest};

/// Samples that are rounded together. It divides a cell of the means, so a crop rounds as the whole does.
const RUN: usize = 32;

/// `restore` fills any area of the result, which begins as a copy of the input's nearest pixels.
pub fn keep(
    measure: &Measure,
    input: View,
    geometry: Geometry,
    mut result: ViewMut,
    restore: impl FnOnce(Crop, ViewMut) -> Result<(), Error>,
) -> Result<(), Error> {
    let Geometry { whole, area, .. } = geometry;
    let (needed, depth) = (means::surroundings(area, whole), result.layout.depth);
    let is_coarse = matches!(depth, Depth::U8 | Depth::U16 | Depth::I8 | Depth::I16);
    let enlarged = geometry.enlarges().then(|| nearest(input, whole, needed)).transpose()?;
    let input = enlarged.as_ref().map_or_else(|| input.part(needed), Raster::view);
    let mut wider = input.copy(if is_coarse && measure.is_measurement { Depth::F32 } else { depth })?;
    restore(needed, wider.view_mut())?;
    means::keep(input, wider.view_mut(), measure);
    if geometry.enlarges() {
        means::keep_sums(input, wider.view_mut(), measure);
    }
    if wider.layout.depth != depth {
        wider.rows_mut().for_each(|(y, row)| round(bytemuck::cast_slice_mut(row), y, input.layout, depth));
    }
    let origin = [0, 1].map(|axis| area.origin[axis] - needed.origin[axis]);
    result.copy_from(wider.part(Crop { origin, ..area }));
    Ok(())
}

/// Plain rounding would move an even background by up to half a count. So in each run, the samples that are
/// nearest to a tie go the other way until the sum is kept.
fn round(row: &mut [f32], y: usize, layout: Layout, depth: Depth) {
    let white = depth.white() as f32;
    let least = if depth.is_unsigned() { 0.0 } else { -white - 1.0 };
    // What less than one step would mend adds up too, so each of a cell's rows has another threshold.
    let threshold = (f32::from((y as u8).reverse_bits() >> 3) + 0.5) / RUN as f32;
    for run in row.chunks_mut(RUN * layout.channels()) {
        for channel in 0..layout.colours() {
            let (mut lacking, mut samples) = (0.0, Vec::with_capacity(RUN));
            for sample in run.iter_mut().skip(channel).step_by(layout.channels()) {
                let level = (*sample * white).round().clamp(least, white);
                lacking += *sample * white - level;
                samples.push((*sample * white - level, level, sample));
            }
            let (step, mut count) = (f32::signum(lacking), (f32::abs(lacking) + threshold).floor());
            if count > 0.0 {
                samples.sort_by(|one, other| (step * other.0).total_cmp(&(step * one.0)));
            }
            for (_, level, sample) in samples {
                let moves = count > 0.0 && (least..=white).contains(&(level + step));
                count -= f32::from(moves);
                *sample = (level + step * f32::from(moves)) / white;
            }
        }
    }
}
