//! Takes the network's RGB back through the curve, into a picture's own channels and depth.

use super::crop_of;
use crate::backend::{Rect, SampleFormat};
use crate::engine::Sink;
use crate::job::tile_rows;
use crate::measure::Curve;
use crate::picture::{Crop, Layout, View, ViewMut};

pub struct CleanSink<'a> {
    pub noisy: View<'a>,
    pub curve: &'a Curve,
    pub area: Crop,
    /// The pixels of `area`, with alpha and hidden colour already in place.
    pub clean: ViewMut<'a>,
}

impl Sink for CleanSink<'_> {
    fn area(&self) -> Rect {
        let Crop { origin: [x, y], size: [width, height] } = self.area;
        Rect { x, y, width, height }
    }

    fn write(&mut self, area: Rect, format: SampleFormat, rgb: &[u8]) {
        let (noisy, curve) = (self.noisy.part(crop_of(area)), self.curve);
        let origin = [area.x - self.area.origin[0], area.y - self.area.origin[1]];
        let clean = self.clean.part_mut(Crop { origin, size: noisy.size() });
        let layout = clean.layout;
        tile_rows::for_each(clean, |y, pixels| {
            let rgb = &rgb[y * format.row_bytes(area.width)..][..area.width * format.pixel_bytes()];
            match format {
                SampleFormat::U8 => gather::<1>(&layout, rgb, pixels),
                SampleFormat::U16 => gather::<2>(&layout, rgb, pixels),
                SampleFormat::F32 => {
                    let (mut colours, results) = (noisy.colours(y), bytemuck::cast_slice::<_, [f32; 3]>(rgb));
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
