//! The estimate of a clean picture: the noisy one, as RGB, through its curve.

use super::crop_of;
use crate::Error;
use crate::backend::stages::{self, Spread, Stages};
use crate::backend::{Rect, SampleFormat, staging};
use crate::engine::Source;
use crate::job::guides::{self, Guides};
use crate::job::{samples, tile_rows};
use crate::measure::{Curve, show_row};
use crate::model::{GUIDES, Purpose};
use crate::picture::{Alpha, Buffer, Depth, Layout, PictureError, Raster, View};

pub struct NoisySource<'a> {
    /// With its hidden pixels covered.
    pub picture: View<'a>,
    pub curve: &'a Curve,
    /// Even for integers that could travel as they are.
    pub needs_floats: bool,
    pub purpose: Purpose,
    pub hint: f32,
    pub mix: [[f32; 3]; 3],
    pub neighbours: &'a [View<'a>],
    pub guides: &'a Guides,
}

impl NoisySource<'_> {
    /// Brings its neighbours onto it, as the network would be shown each.
    fn align(&self) -> Result<Vec<Raster>, PictureError> {
        let neighbours = self.neighbours;
        let copy = |&picture: &View| {
            let covered = picture.with_hidden_covered()?;
            NoisySource { picture: covered.as_ref().map_or(picture, Raster::view), ..*self }.whole()
        };
        let (own, copies) = (self.whole()?, neighbours.iter().map(copy).collect::<Result<Vec<_>, _>>()?);
        let shown =
            neighbours.iter().zip(&copies).map(|(plain, copy)| copy.as_ref().map_or(*plain, Raster::view));
        guides::aligned(own.as_ref().map_or(self.picture, Raster::view), &Vec::from_iter(shown))
    }

    /// The whole estimate, unless that is the picture as it is.
    fn whole(&self) -> Result<Option<Raster>, PictureError> {
        let ([width, height], format) = (self.size(), self.format());
        if format != SampleFormat::F32 && self.picture.layout.channels() == 3 {
            return Ok(None);
        }
        let (area, layout) = (Rect::of_size(width, height), self.rgb_layout(self.picture.layout));
        let mut bytes = Buffer::zeroed(format.bytes(area))?;
        self.read(area, &mut bytes);
        Ok(Some(Raster { layout, stride: format.row_bytes(width), bytes }))
    }

    fn rgb_layout(&self, own: Layout) -> Layout {
        let depth = if self.format() == SampleFormat::F32 { Depth::F32 } else { own.depth };
        Layout { grey: false, alpha: Alpha::None, depth, ..own }
    }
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
        let layout = self.rgb_layout(part.layout);
        tile_rows::for_each(Raster { layout, stride: format.row_bytes(area.width), bytes: rgb }, |y, rgb| {
            match format {
                SampleFormat::U8 => spread::<1>(&part.layout, part.row(y), rgb),
                SampleFormat::U16 => spread::<2>(&part.layout, part.row(y), rgb),
                SampleFormat::F32 => show_row(part, y, self.curve, bytemuck::cast_slice_mut(rgb)),
            }
        });
    }

    fn guides(&self) -> Result<Option<[&[u8]; GUIDES]>, Error> {
        self.guides.get(self.neighbours, || self.align())
    }

    /// None for a picture that is its own estimate.
    fn stages(&self) -> Option<Stages<'_>> {
        let curve = match self.format() {
            SampleFormat::F32 => samples::curve(self.curve),
            _ if self.picture.layout.grey || !self.neighbours.is_empty() => stages::Curve::Straight,
            _ => return None,
        };
        let neighbours = self.neighbours.iter().copied().map(samples::to_read).collect::<Option<_>>()?;
        Some(Stages::new(samples::to_read(self.picture)?, curve, Spread::AsItIs(neighbours)))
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
