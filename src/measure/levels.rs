//! Keeps a measurement's mean levels, through the network and through the rounding of its result.

use rayon::prelude::*;

use super::{Measure, means};
use crate::Error;
use crate::picture::{Crop, Depth, Geometry, Layout, Raster, View, ViewMut, nearest};

/// The side of a square that is rounded together. It divides a cell of the means, so a crop has the whole's squares.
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
    let (needed, depth) = (needed(geometry), result.layout.depth);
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
        let (stride, layout) = (wider.stride, input.layout);
        wider.bytes.par_chunks_mut(RUN * stride).for_each(|rows| {
            let mut owed = vec![[0.0; 3]; layout.width.div_ceil(RUN)];
            rows.chunks_mut(stride)
                .for_each(|row| round(bytemuck::cast_slice_mut(row), &mut owed, layout, depth));
        });
    }
    let origin = [0, 1].map(|axis| area.origin[axis] - needed.origin[axis]);
    result.copy_from(wider.part(Crop { origin, ..area }));
    Ok(())
}

/// The part of the picture that the area's result depends on. A sample is rounded with its whole square, and an
/// enlargement's means are given back twice.
fn needed(geometry: Geometry) -> Crop {
    let Geometry { whole, area, .. } = geometry;
    let origin = area.origin.map(|start| start / RUN * RUN);
    let size = [0, 1].map(|axis| (area.origin[axis] + area.size[axis]).next_multiple_of(RUN) - origin[axis]);
    let once = means::surroundings(Crop { origin, size }, whole);
    if geometry.enlarges() { means::surroundings(once, whole) } else { once }
}

/// Plain rounding would move an even background by up to half a count. So in each run, the samples that are
/// nearest to a tie go the other way until the sum is kept. What is less than a step is `owed` to the run below.
fn round(row: &mut [f32], owed: &mut [[f32; 3]], layout: Layout, depth: Depth) {
    let white = depth.white() as f32;
    let least = if depth.is_unsigned() { 0.0 } else { -white - 1.0 };
    for (run, owed) in row.chunks_mut(RUN * layout.channels()).zip(owed) {
        for (channel, owed) in owed.iter_mut().enumerate().take(layout.colours()) {
            let (mut lacking, mut samples) = (*owed, Vec::with_capacity(RUN));
            for sample in run.iter_mut().skip(channel).step_by(layout.channels()) {
                let level = (*sample * white).round().clamp(least, white);
                lacking += *sample * white - level;
                samples.push((*sample * white - level, level, sample));
            }
            let (step, mut count) = (lacking.signum(), lacking.abs().round());
            *owed = lacking - step * count;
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
