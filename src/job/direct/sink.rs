//! Takes the network's RGB back through the curve, into a picture's own channels and depth.

use super::crop_of;
use crate::backend::stages::Samples;
use crate::backend::{Rect, SampleFormat};
use crate::engine::Sink;
use crate::job::{rect_of, samples, tile_rows};
use crate::measure::Curve;
use crate::picture::resample::{Axis, Recent, Resampler, catmull_rom};
use crate::picture::{Crop, Layout, Raster, View, ViewMut};

/// A change that was found on a smaller picture, in RGB floats as the network sees them.
pub struct Addition {
    pub change: Raster,
    /// Where it lies in the smaller picture.
    pub origin: [usize; 2],
    pub axes: [Axis; 2],
}

impl Addition {
    fn load(&self, y: usize, x: usize, rgb: &mut [[f32; 3]]) {
        let row: &[[f32; 3]] = bytemuck::cast_slice(self.change.row(y - self.origin[1]));
        rgb.copy_from_slice(&row[x - self.origin[0]..][..rgb.len()]);
    }
}

pub struct CleanSink<'a> {
    pub noisy: View<'a>,
    pub curve: &'a Curve,
    pub addition: Option<Addition>,
    pub area: Crop,
    /// The pixels of `area`, with alpha and hidden colour already in place.
    pub clean: ViewMut<'a>,
}

impl Sink for CleanSink<'_> {
    fn area(&self) -> Rect {
        rect_of(self.area)
    }

    fn write(&mut self, area: Rect, format: SampleFormat, rgb: &[u8]) {
        let (noisy, curve) = (self.noisy.part(crop_of(area)), self.curve);
        let origin = [area.x - self.area.origin[0], area.y - self.area.origin[1]];
        let clean = self.clean.part_mut(Crop { origin, size: noisy.size() });
        let layout = clean.layout;
        let load = self
            .addition
            .as_ref()
            .map(|addition| (addition.axes, |y, x, rgb: &mut [[f32; 3]]| addition.load(y, x, rgb)));
        let addition = load
            .as_ref()
            .map(|(axes, load)| Resampler::new(load, catmull_rom, *axes, area.x..area.x + area.width));
        tile_rows::for_each_with(clean, <(Recent, Vec<f32>)>::default, |(recent, sum), y, pixels| {
            let rgb = &rgb[y * format.row_bytes(area.width)..][..area.width * format.pixel_bytes()];
            match format {
                SampleFormat::U8 => gather::<1>(&layout, rgb, pixels),
                SampleFormat::U16 => gather::<2>(&layout, rgb, pixels),
                SampleFormat::F32 => {
                    let mut results: &[f32] = bytemuck::cast_slice(rgb);
                    if let Some(addition) = &addition {
                        sum.resize(results.len(), 0.0);
                        addition.row(area.y + y, recent, sum);
                        sum.iter_mut().zip(results).for_each(|(sum, result)| *sum += result);
                        results = sum;
                    }
                    let (mut colours, results) = (noisy.colours(y), results.chunks_exact(3));
                    for (colour, result) in colours.chunks_exact_mut(layout.colours()).zip(results) {
                        for (channel, sample) in colour.iter_mut().enumerate() {
                            *sample = curve.restore(*sample, result[channel], channel);
                        }
                    }
                    layout.store_colours(&colours, pixels);
                }
            }
        });
    }

    fn samples(&mut self) -> Option<Samples<&mut [u8]>> {
        samples::to_write(self.clean.view_mut()).filter(|_| self.addition.is_none())
    }
}

/// RGB samples of `N` bytes into the visible pixels.
fn gather<const N: usize>(layout: &Layout, rgb: &[u8], pixels: &mut [u8]) {
    if layout.channels() == 3 {
        return pixels.copy_from_slice(rgb);
    }
    let pixels = pixels.as_chunks_mut::<N>().0.chunks_exact_mut(layout.channels());
    for (pixel, rgb) in pixels.zip(rgb.as_chunks::<N>().0.chunks_exact(3)) {
        match pixel {
            [_, alpha] | [_, _, _, alpha] if *alpha == [0; N] => {}
            [grey] | [grey, _] => *grey = rgb[0],
            _ => pixel[..3].copy_from_slice(rgb),
        }
    }
}
