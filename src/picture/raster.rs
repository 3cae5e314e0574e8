//! Rows of pixels in anyone's memory: a decoded picture's, or a caller's own.

use std::ops::{Deref, DerefMut};

use rayon::prelude::*;

use super::{Alpha, Buffer, Crop, Depth, Layout, PictureError};

#[derive(Clone, Copy)]
pub struct Raster<B = Buffer> {
    pub layout: Layout,
    /// Bytes from the start of one row to the start of the next.
    pub stride: usize,
    /// Aligned for the depth. The last row needs no padding.
    pub bytes: B,
}

pub type View<'a> = Raster<&'a [u8]>;
pub type ViewMut<'a> = Raster<&'a mut [u8]>;

impl<B: Deref<Target = [u8]>> Raster<B> {
    /// With no padding between the rows.
    pub fn packed(layout: Layout, bytes: B) -> Self {
        Self { layout, stride: layout.row_bytes(), bytes }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.layout.width, self.layout.height]
    }

    pub fn view(&self) -> View<'_> {
        Raster { layout: self.layout, stride: self.stride, bytes: &self.bytes }
    }

    pub fn part(&self, area: Crop) -> View<'_> {
        let (layout, start) = self.locate(area);
        Raster { layout, stride: self.stride, bytes: &self.bytes[start..] }
    }

    /// A part's layout, and its first byte.
    fn locate(&self, Crop { origin: [x, y], size: [width, height] }: Crop) -> (Layout, usize) {
        (Layout { width, height, ..self.layout }, y * self.stride + x * self.layout.pixel_bytes())
    }

    pub fn row(&self, y: usize) -> &[u8] {
        &self.bytes[y * self.stride..][..self.layout.row_bytes()]
    }

    /// See [`Layout::load_colours`].
    pub fn colours(&self, y: usize) -> Vec<f32> {
        self.layout.load_colours(self.row(y))
    }

    /// The column and row of the first NaN or infinity.
    pub fn first_non_finite(&self) -> Option<[usize; 2]> {
        let view @ Raster { layout, .. } = self.view();
        let in_row = |y| layout.values(view.row(y)).iter().position(|value| !value.is_finite());
        let rows = if layout.depth.is_float() { layout.height } else { 0 };
        (0..rows).into_par_iter().find_map_first(|y| Some([in_row(y)? / layout.channels(), y]))
    }

    pub fn copy(&self, depth: Depth) -> Result<Raster, PictureError> {
        let layout = Layout { depth, ..self.layout };
        let mut copy = Raster::packed(layout, Buffer::zeroed(layout.bytes())?);
        copy.copy_from(self.view());
        Ok(copy)
    }
}

impl<B: DerefMut<Target = [u8]>> Raster<B> {
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        Raster { layout: self.layout, stride: self.stride, bytes: &mut self.bytes }
    }

    pub fn part_mut(&mut self, area: Crop) -> ViewMut<'_> {
        let (layout, start) = self.locate(area);
        Raster { layout, stride: self.stride, bytes: &mut self.bytes[start..] }
    }

    /// Each row with its number.
    pub fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [u8])> {
        let (height, row_bytes) = (self.layout.height, self.layout.row_bytes());
        self.bytes.par_chunks_mut(self.stride).take(height).map(move |row| &mut row[..row_bytes]).enumerate()
    }

    /// `other` has the same size and channels, at any depth.
    pub fn copy_from(&mut self, other: View) {
        let depth = self.layout.depth;
        self.rows_mut().for_each(|(y, row)| match depth == other.layout.depth {
            true => row.copy_from_slice(other.row(y)),
            false => depth.store(&other.layout.values(other.row(y)), row),
        });
    }
}

impl Layout {
    /// What a pixel's colour has been multiplied by.
    fn coverage(&self, pixel: &[f32]) -> f32 {
        let opacity = self.opacity(pixel);
        if self.alpha == Alpha::Premultiplied && opacity > 0.0 { opacity } else { 1.0 }
    }

    /// A row's grey or RGB values with white at 1: without alpha, and not multiplied by it.
    pub fn load_colours(&self, row: &[u8]) -> Vec<f32> {
        let values = self.values(row);
        if !self.has_alpha() {
            return values;
        }
        let pixels = values.chunks_exact(self.channels());
        pixels
            .flat_map(|pixel| pixel[..self.colours()].iter().map(|value| value / self.coverage(pixel)))
            .collect()
    }

    /// The reverse. Alpha stays as it is, and so does the colour of hidden pixels.
    pub fn store_colours(&self, colours: &[f32], row: &mut [u8]) {
        if !self.has_alpha() {
            return self.depth.store(colours, row);
        }
        let mut values = self.values(row);
        let bounded = self.alpha == Alpha::Premultiplied && !self.depth.is_float();
        let pixels = values.chunks_exact_mut(self.channels()).zip(colours.chunks_exact(self.colours()));
        for (pixel, colour) in pixels.filter(|(pixel, _)| self.opacity(pixel) > 0.0) {
            let coverage = self.coverage(pixel);
            // A huge colour under a small alpha has overflowed, and stays as it was.
            for (value, new) in pixel.iter_mut().zip(colour).filter(|(_, new)| new.is_finite()) {
                *value = if bounded { (new * coverage).min(coverage.max(*value)) } else { new * coverage };
            }
        }
        self.depth.store(&values, row);
    }
}
