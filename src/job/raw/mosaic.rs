//! The source and the sink of the RAW job. `tools/reference/sensor.py` has the same arithmetic.

use std::array::from_fn;
use std::f32::consts::LOG2_E;
use std::ops::Range;
use std::sync::OnceLock;

use super::pattern::{PERIOD, Pattern};
use super::{Restored, levels};
use crate::Error;
use crate::backend::stages::{Curve, Samples, Stages};
use crate::backend::{Rect, SampleFormat};
use crate::engine::UNMIXED;
use crate::engine::{Runner, Sink, Source, test_picture};
use crate::job::{samples, tile_rows};
use crate::model::{Purpose, Task};
use crate::picture::{Crop, Depth, Layout, Raster, View};

const KNEE: f32 = 0.03;
const SLOPE: f32 = 0.15;
const ENCODED_BLACK: f32 = 0.1;
const X_TRANS_HINT: f32 = 0.05;

/// The curve in front of the network: straight through black, and logarithmic in the highlights.
fn encode(light: f32) -> f32 {
    ENCODED_BLACK + SLOPE * (light / KNEE).asinh()
}

fn decode(encoded: f32) -> f32 {
    let rising = exp2((encoded - ENCODED_BLACK) * (LOG2_E / SLOPE));
    KNEE / 2.0 * (rising - 1.0 / rising)
}

/// Good to three parts in a million. The library's is a call, and so takes one sample at a time.
fn exp2(power: f32) -> f32 {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    const TAYLOR: [f32; 6] =
        [0.001_333_356, 0.009_618_129, 0.055_504_11, 0.240_226_5, std::f32::consts::LN_2, 1.0];
    let power = power.clamp(-60.0, 60.0);
    let whole = power + ROUNDER;
    let fraction = power - (whole - ROUNDER);
    let rest = TAYLOR[1..].iter().fold(TAYLOR[0], |sum, term| sum * fraction + term);
    f32::from_bits(rest.to_bits().wrapping_add(whole.to_bits() << 23))
}

/// `gains` are the white balance times the exposure's gain.
pub fn restore(
    mosaic: View,
    pattern: &Pattern,
    gains: [f32; 3],
    area: Crop,
    run: &mut Runner,
) -> Result<Restored, Error> {
    let source = MosaicSource { mosaic, pattern, gains, encoded: OnceLock::new() };
    let mut pixels = levels::blank(area.size, false, Depth::U16)?;
    let origin = [0, 1].map(|axis| area.origin[axis] + pattern.margin[axis]);
    let scales = gains.map(f32::recip).repeat(area.size[0]);
    run(&source, &mut MosaicSink { origin, scales, pixels: &mut pixels })?;
    Ok(Restored { pixels, origin: area.origin })
}

/// For timing the job.
pub fn run_on_test_picture(size: [usize; 2], run: &mut Runner) -> Result<(), Error> {
    let size = size.map(|side| side.max(2));
    let mut mosaic = levels::blank(size, true, Depth::U16)?;
    mosaic.bytes.copy_from_slice(&test_picture(size)[..mosaic.layout.bytes()]);
    let pattern = Pattern::new([2, 2], |x, y| x + y).expect("this is Bayer's pattern");
    restore(mosaic.view(), &pattern, [1.0; 3], Crop { origin: [0, 0], size }, run).map(drop)
}

struct MosaicSource<'a> {
    mosaic: View<'a>,
    pattern: &'a Pattern,
    gains: [f32; 3],
    encoded: OnceLock<[Vec<f32>; 3]>,
}

impl MosaicSource<'_> {
    /// For each colour, every sample through its gain and the curve.
    fn encoded(&self) -> &[Vec<f32>; 3] {
        let encode_all =
            |gain: f32| (0..=u16::MAX).map(|sample| encode(gain * levels::light(sample))).collect();
        self.encoded.get_or_init(|| self.gains.map(encode_all))
    }

    /// Appends these sites of a row to `line`.
    fn encode_sites(&self, columns: Range<usize>, y: usize, line: &mut Vec<f32>) {
        let mut colours = self.pattern.colours(columns.start, y);
        let tables: [&[f32]; PERIOD] = from_fn(|_| &self.encoded()[colours.next().unwrap_or(0)][..1 << 16]);
        let encoded = |phase: usize, sample: u16| tables[phase][usize::from(sample)];
        let (periods, rest) = levels::row(&self.mosaic, y)[columns].as_chunks::<PERIOD>();
        line.extend(periods.iter().flat_map(|sites| from_fn::<_, PERIOD, _>(|at| encoded(at, sites[at]))));
        line.extend(rest.iter().enumerate().map(|(at, sample)| encoded(at, *sample)));
    }
}

impl Source for MosaicSource<'_> {
    fn purpose(&self) -> Purpose {
        if self.pattern.is_x_trans { Purpose::XTrans } else { Task::Raw.into() }
    }

    fn size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.pattern.margin[axis] + self.mosaic.size()[axis])
    }

    fn format(&self) -> SampleFormat {
        SampleFormat::F32
    }

    fn hint(&self) -> f32 {
        if self.pattern.is_x_trans { X_TRANS_HINT } else { 0.0 }
    }

    /// Less than the whole change would leave the estimate's zippers and false colours in.
    fn mix(&self) -> [[f32; 3]; 3] {
        UNMIXED
    }

    fn read(&self, Rect { x, y, width, height }: Rect, rgb: &mut [u8]) {
        let Self { mosaic, pattern, .. } = self;
        let layout = Layout { width, height, grey: false, depth: Depth::F32, ..mosaic.layout };
        let [left, top] = [x as isize - pattern.margin[0] as isize, y as isize - pattern.margin[1] as isize];
        tile_rows::for_each(
            Raster { layout, stride: self.format().row_bytes(width), bytes: rgb },
            |row, rgb| {
                let start = [left, top + row as isize];
                pattern.interpolate(
                    mosaic.size(),
                    start,
                    bytemuck::cast_slice_mut(rgb),
                    |columns, y, line| self.encode_sites(columns, y, line),
                );
            },
        );
    }

    fn stages(&self) -> Option<Stages<'_>> {
        let black = f32::from(levels::BLACK) / f32::from(levels::WHITE);
        let gains = self.gains.map(|gain| gain / ((1.0 - black) * KNEE));
        let curve = Curve::Sensor { black, gains, slope: SLOPE, lift: ENCODED_BLACK };
        Some(Stages::new(samples::to_read(self.mosaic)?, curve, self.pattern.spread()))
    }
}

struct MosaicSink<'a> {
    /// Where the pixels begin in the estimate.
    origin: [usize; 2],
    /// Undo the gain of each sample in a row.
    scales: Vec<f32>,
    pixels: &'a mut Raster,
}

impl Sink for MosaicSink<'_> {
    fn area(&self) -> Rect {
        let ([x, y], [width, height]) = (self.origin, self.pixels.size());
        Rect { x, y, width, height }
    }

    fn write(&mut self, Rect { x, y, width, height }: Rect, format: SampleFormat, rgb: &[u8]) {
        let part = Crop { origin: [x - self.origin[0], y - self.origin[1]], size: [width, height] };
        tile_rows::for_each(self.pixels.part_mut(part), |row, samples| {
            let results = bytemuck::cast_slice::<_, f32>(&rgb[row * format.row_bytes(width)..]);
            for ((sample, result), scale) in
                bytemuck::cast_slice_mut(samples).iter_mut().zip(results).zip(&self.scales)
            {
                *sample = levels::sample(decode(*result) * scale);
            }
        });
    }

    fn samples(&mut self) -> Option<Samples<&mut [u8]>> {
        samples::to_write(self.pixels.view_mut())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_comes_back_through_the_curve() {
        for gain in [1.0, 2.3, 150.0] {
            for sample in 0..=u16::MAX {
                assert_eq!(levels::sample(decode(encode(gain * levels::light(sample))) / gain), sample);
            }
        }
    }
}
