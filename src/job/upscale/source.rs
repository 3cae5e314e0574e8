//! The estimate of a large picture: the small one, through Catmull-Rom.

use std::ops::Range;

use crate::backend::stages::{Spread, Stages};
use crate::backend::{Rect, SampleFormat};
use crate::engine::{Sink, Source};
use crate::job::{samples, tile_rows};
use crate::measure::Curve;
use crate::model::Purpose;
use crate::picture::resample::{Axis, Load, Recent, Resampler, catmull_rom};
use crate::picture::{Alpha, Depth, Layout, Raster, View};

/// The hint is the factor over this.
const FACTOR_PER_HINT: f64 = 40.0;

pub struct EnlargedSource<'a> {
    /// The small picture as the network should see it.
    pub load: &'a Load<'a>,
    /// What `load` gives, if it is a picture through a curve.
    pub shown: Option<(View<'a>, &'a Curve)>,
    pub axes: [Axis; 2],
    pub purpose: Purpose,
    pub mix: [[f32; 3]; 3],
}

impl EnlargedSource<'_> {
    pub fn resampler(&self, columns: Range<usize>) -> Resampler<'_> {
        Resampler::new(self.load, catmull_rom, self.axes, columns)
    }

    /// Gives the sink the estimate itself, with no network.
    pub fn pour_into(&self, sink: &mut dyn Sink) {
        const BAND: usize = 256;
        let (area, format) = (sink.area(), self.format());
        let mut band = vec![0f32; format.bytes(Rect { height: BAND.min(area.height), ..area }) / 4];
        for y in (area.y..area.y + area.height).step_by(BAND) {
            let part = Rect { y, height: BAND.min(area.y + area.height - y), ..area };
            self.read(part, bytemuck::cast_slice_mut(&mut band));
            sink.write(part, format, bytemuck::cast_slice(&band));
        }
    }
}

impl Source for EnlargedSource<'_> {
    fn purpose(&self) -> Purpose {
        self.purpose
    }

    fn size(&self) -> [usize; 2] {
        self.axes.map(|axis| axis.large)
    }

    /// The estimate overshoots black and white at sharp edges, and the network has learnt to read that.
    fn format(&self) -> SampleFormat {
        SampleFormat::F32
    }

    /// Rounding has changed the longer side's factor least.
    fn hint(&self) -> f32 {
        let [across, down] = self.axes;
        (if across.small > down.small { across } else { down }.ratio() / FACTOR_PER_HINT) as f32
    }

    fn mix(&self) -> [[f32; 3]; 3] {
        self.mix
    }

    fn read(&self, Rect { x, y, width, height }: Rect, rgb: &mut [u8]) {
        let resampler = self.resampler(x..x + width);
        let layout = Layout { width, height, grey: false, alpha: Alpha::None, depth: Depth::F32 };
        let tile = Raster { layout, stride: self.format().row_bytes(width), bytes: rgb };
        tile_rows::for_each_with(tile, Recent::default, |recent, row, rgb| {
            resampler.row(y + row, recent, bytemuck::cast_slice_mut(rgb));
        });
    }

    fn stages(&self) -> Option<Stages<'_>> {
        let (small, curve) = self.shown?;
        let taps = self.axes.map(|axis| (0..axis.large).map(|at| axis.taps(at, catmull_rom)).collect());
        Some(Stages::new(samples::to_read(small)?, samples::curve(curve), Spread::Enlarge(taps)))
    }
}
