//! The estimate of a clean picture: the noisy one, as RGB, through its curve.

use super::crop_of;
use crate::backend::{Rect, SampleFormat, staging};
use crate::engine::Source;
use crate::job::tile_rows;
use crate::measure::{Curve, show_row};
use crate::model::Purpose;
use crate::picture::{Alpha, Depth, Layout, Raster, View};

pub struct NoisySource<'a> {
    /// With its hidden pixels covered.
    pub picture: View<'a>,
    pub curve: &'a Curve,
    /// Even for integers that could travel as they are.
    pub needs_floats: bool,
    pub purpose: Purpose,
    pub hint: f32,
    pub mix: [[f32; 3]; 3],
}

impl Source for NoisySource<'_> {
    fn purpose(&self) -> Purpose {
        self.purpose
    }

    fn size(&self) -> [usize; 2] {
        self.picture.size()
    }

    /// Integers that need no arithmetic travel as they are.
    fn format(&self) -> SampleFormat {
        let Layout { depth, alpha, .. } = self.picture.layout;
        let plain = self.curve.is_identity() && alpha != Alpha::Premultiplied && !self.needs_floats;
        match depth {
            Depth::U8 if plain => SampleFormat::U8,
            Depth::U16 if plain => SampleFormat::U16,
            _ => SampleFormat::F32,
        }
    }

    fn hint(&self) -> f32 {
        self.hint
    }

    fn mix(&self) -> [[f32; 3]; 3] {
        self.mix
    }

    fn read(&self, area: Rect, rgb: &mut [u8]) {
        let (format, part) = (self.format(), self.picture.part(crop_of(area)));
        let depth = if format == SampleFormat::F32 { Depth::F32 } else { part.layout.depth };
        let layout = Layout { grey: false, alpha: Alpha::None, depth, ..part.layout };
        tile_rows::for_each(Raster { layout, stride: format.row_bytes(area.width), bytes: rgb }, |y, rgb| {
            match format {
                SampleFormat::U8 => spread::<1>(&part.layout, part.row(y), rgb),
                SampleFormat::U16 => spread::<2>(&part.layout, part.row(y), rgb),
                SampleFormat::F32 => show_row(part, y, self.curve, bytemuck::cast_slice_mut(rgb)),
            }
        });
    }
}

/// Samples of `N` bytes as RGB.
fn spread<const N: usize>(layout: &Layout, pixels: &[u8], rgb: &mut [u8]) {
    if layout.channels() == 3 {
        return staging::copy(pixels, rgb);
    }
    let pixels = pixels.as_chunks::<N>().0.chunks_exact(layout.channels());
    for (rgb, pixel) in rgb.as_chunks_mut::<N>().0.as_chunks_mut().0.iter_mut().zip(pixels) {
        *rgb = layout.rgb(pixel);
    }
}
