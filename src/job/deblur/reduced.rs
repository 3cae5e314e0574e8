//! A picture made smaller by whole factors, and the network's change to it.

use rayon::prelude::*;

use crate::Error;
use crate::backend::{Rect, SampleFormat};
use crate::engine::{Runner, Sink, Source};
use crate::job::direct::Addition;
use crate::job::{rect_of, tile_rows};
use crate::measure::{Curve, show_row};
use crate::model::Purpose;
use crate::picture::resample::Axis;
use crate::picture::{Alpha, Buffer, Crop, Depth, Layout, Raster, View};

/// How far Catmull-Rom reads, with its taps that have no weight.
const MARGIN: usize = 3;

/// Each pixel is the mean of a square of the picture's, as the network sees them.
#[derive(Clone, Copy)]
pub struct Reduced<'a> {
    pub picture: View<'a>,
    pub curve: &'a Curve,
    pub by: usize,
    pub purpose: Purpose,
    pub mix: [[f32; 3]; 3],
}

impl Reduced<'_> {
    /// For an area of the picture at its own size.
    pub fn addition(&self, Crop { origin, size }: Crop, run: &mut Runner) -> Result<Addition, Error> {
        let small = self.size();
        let start = origin.map(|at| (at / self.by).saturating_sub(MARGIN));
        let end = [0, 1].map(|at| small[at].min((origin[at] + size[at]) / self.by + MARGIN + 1));
        let area = Crop { origin: start, size: [0, 1].map(|at| end[at] - start[at]) };
        let mut change = self.change(area, run)?;
        // The whole is denoised too. Coarse noise that both removed would come back as its negative.
        let noise = Self { purpose: Purpose::DenoiseInDeblur, ..*self }.change(area, run)?;
        change.rows_mut().for_each(|(y, row)| {
            let pairs = bytemuck::cast_slice_mut::<_, f32>(row)
                .iter_mut()
                .zip(bytemuck::cast_slice::<_, f32>(noise.row(y)));
            pairs.for_each(|(change, noise)| *change -= noise);
        });
        Ok(Addition {
            change,
            origin: start,
            axes: small.map(|small| Axis { small, large: small * self.by }),
        })
    }

    /// The mean squares of the change, and of the steps between pixels before it and after it.
    pub fn energies(&self, run: &mut Runner) -> Result<[f32; 3], Error> {
        let size @ [width, height] = self.size();
        let change = self.change(Crop { origin: [0, 0], size }, run)?;
        let mut before = vec![[0.0; 3]; width * height];
        let rows = before.par_chunks_mut(width).enumerate();
        rows.for_each_init(Vec::new, |large, (y, row)| self.row([0, y], large, row));
        let (before, change): (_, &[f32]) = (before.as_flattened(), bytemuck::cast_slice(&change.bytes));
        let after = Vec::from_iter(before.iter().zip(change).map(|(before, change)| before + change));
        let steps = |values: &[f32]| {
            let across = values.chunks(3 * width).flat_map(|row| row.iter().zip(&row[3..]));
            mean_square(across.chain(values.iter().zip(&values[3 * width..])).map(|(one, next)| next - one))
        };
        Ok([mean_square(change.iter().copied()), steps(before), steps(&after)])
    }

    fn change(&self, area: Crop, run: &mut Runner) -> Result<Raster, Error> {
        let layout = floats(area.size);
        let mut sink = ChangeSink {
            source: self,
            area,
            change: Raster::packed(layout, Buffer::zeroed(layout.bytes())?),
        };
        run(self, &mut sink)?;
        Ok(sink.change)
    }

    fn row(&self, [x, y]: [usize; 2], large: &mut Vec<[f32; 3]>, rgb: &mut [[f32; 3]]) {
        let (origin, size) = ([x, y].map(|at| at * self.by), self.picture.size());
        let size = [(rgb.len() * self.by).min(size[0] - origin[0]), self.by.min(size[1] - origin[1])];
        let part = self.picture.part(Crop { origin, size });
        large.resize(size[0], [0.0; 3]);
        rgb.fill([0.0; 3]);
        for y in 0..size[1] {
            show_row(part, y, self.curve, large);
            for (mean, run) in rgb.iter_mut().zip(large.chunks(self.by)) {
                let share = 1.0 / (run.len() * size[1]) as f32;
                *mean = [0, 1, 2].map(|at| mean[at] + share * run.iter().map(|pixel| pixel[at]).sum::<f32>());
            }
        }
    }
}

fn mean_square(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) =
        values.fold((0.0, 0), |(sum, count), value| (sum + f64::from(value * value), count + 1));
    (sum / f64::from(count.max(1))) as f32
}

fn floats([width, height]: [usize; 2]) -> Layout {
    Layout { width, height, grey: false, alpha: Alpha::None, depth: Depth::F32 }
}

impl Source for Reduced<'_> {
    fn purpose(&self) -> Purpose {
        self.purpose
    }

    fn size(&self) -> [usize; 2] {
        self.picture.size().map(|side| side.div_ceil(self.by))
    }

    fn format(&self) -> SampleFormat {
        SampleFormat::F32
    }

    fn hint(&self) -> f32 {
        0.0
    }

    fn mix(&self) -> [[f32; 3]; 3] {
        self.mix
    }

    fn read(&self, Rect { x, y, width, height }: Rect, rgb: &mut [u8]) {
        let tile =
            Raster { layout: floats([width, height]), stride: self.format().row_bytes(width), bytes: rgb };
        tile_rows::for_each_with(tile, Vec::new, |large, row, rgb| {
            self.row([x, y + row], large, bytemuck::cast_slice_mut(rgb));
        });
    }
}

struct ChangeSink<'a> {
    source: &'a Reduced<'a>,
    area: Crop,
    change: Raster,
}

impl Sink for ChangeSink<'_> {
    fn area(&self) -> Rect {
        rect_of(self.area)
    }

    fn counts_as_progress(&self) -> bool {
        false
    }

    fn write(&mut self, Rect { x, y, width, height }: Rect, format: SampleFormat, rgb: &[u8]) {
        let origin = [x - self.area.origin[0], y - self.area.origin[1]];
        let (source, tile) = (self.source, self.change.part_mut(Crop { origin, size: [width, height] }));
        tile_rows::for_each_with(tile, Vec::new, |large, row, change| {
            source.row([x, y + row], large, bytemuck::cast_slice_mut(change));
            let results: &[f32] = bytemuck::cast_slice(&rgb[row * format.row_bytes(width)..][..change.len()]);
            for (change, result) in bytemuck::cast_slice_mut::<_, f32>(change).iter_mut().zip(results) {
                *change = result - *change;
            }
        });
    }
}
