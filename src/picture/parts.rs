//! Pictures that are several in one: unrelated planes that a file stores as colours, and interlaced video's
//! two fields. The network would carry detail from one into another, so each goes through it alone.

use rayon::prelude::*;

use super::resample::catmull_rom;
use super::{Alpha, Buffer, Layout, Picture, PictureError, Raster};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parts {
    Planes,
    Fields,
}

impl Picture {
    pub fn parts(&self) -> Option<Parts> {
        self.origin.parts
    }

    /// True alpha is mostly even. A fourth plane that is not has only been called so by the file's writer.
    pub fn planes(&self) -> usize {
        let (layout, size) = (self.layout, self.layout.depth.bytes());
        let last =
            || self.samples.chunks_exact(layout.pixel_bytes()).map(|pixel| &pixel[pixel.len() - size..]);
        let even = last().zip(last().skip(1)).filter(|(one, next)| one == next).count();
        if 2 * even < last().len() { layout.channels() } else { layout.colours() }
    }

    /// As a grey picture with no metadata.
    pub fn plane(&self, index: usize) -> Result<Self, PictureError> {
        let mut plane = self.bare(Layout { grey: true, alpha: Alpha::None, ..self.layout })?;
        let (size, pixels) =
            (self.layout.depth.bytes(), self.samples.par_chunks_exact(self.layout.pixel_bytes()));
        let samples = plane.samples.par_chunks_exact_mut(size);
        samples
            .zip(pixels)
            .for_each(|(sample, pixel)| sample.copy_from_slice(&pixel[index * size..][..size]));
        Ok(plane)
    }

    pub fn set_plane(&mut self, index: usize, plane: &Self) {
        let (size, pixel_bytes) = (self.layout.depth.bytes(), self.layout.pixel_bytes());
        let pixels = self.samples.par_chunks_exact_mut(pixel_bytes).zip(plane.samples.par_chunks_exact(size));
        pixels.for_each(|(pixel, sample)| pixel[index * size..][..size].copy_from_slice(sample));
    }

    /// Every other row, from row 0 or 1, with no metadata.
    pub fn field(&self, first: usize) -> Result<Self, PictureError> {
        let mut field = self.bare(Layout { height: self.layout.height / 2, ..self.layout })?;
        let frame = self.view();
        field.view_mut().rows_mut().for_each(|(y, row)| row.copy_from_slice(frame.row(2 * y + first)));
        Ok(field)
    }

    /// This picture lies at `origin` in the frame of these fields, which have grown by `ratio`. Each was enlarged
    /// as if its rows lay in the middle of their pairs, so it is moved to where they do lie.
    pub fn weave(&mut self, fields: &[Self], [left, top]: [usize; 2], ratio: f32) {
        let layout = self.layout;
        self.view_mut().rows_mut().for_each(|(y, row)| {
            let (field, number) = (&fields[(top + y) % 2], (top + y) / 2);
            let at = number as f32 + [0.25, -0.25][(top + y) % 2] * (ratio - 1.0);
            let mut values = vec![0.0; layout.width * layout.channels()];
            for tap in (-1..3).map(|tap| at.floor() + tap as f32) {
                let (weight, y) = (catmull_rom(tap - at), (tap as usize).min(field.layout.height - 1));
                values
                    .iter_mut()
                    .zip(field.values(left, y, layout.width))
                    .for_each(|(sum, it)| *sum += weight * it);
            }
            layout.depth.store(&values, row);
        });
    }

    fn bare(&self, layout: Layout) -> Result<Self, PictureError> {
        let pixels = Raster::packed(layout, Buffer::zeroed(layout.bytes())?);
        let mut part = Self::new(self.origin.format, pixels, Default::default());
        (part.linear, part.origin.blank, part.origin.is_measurement) =
            (self.linear, self.origin.blank, self.origin.is_measurement);
        Ok(part)
    }
}
