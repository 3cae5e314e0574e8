//! Blank pixels, where nothing was measured: a NaN in a TIFF or FITS, GDAL's nodata value, or FITS's `BLANK`.
//! They are covered for the network, and put back afterwards.

use rayon::prelude::*;

use super::geometry::nearest;
use super::{Alpha, Buffer, Format, Geometry, Layout, Picture, PictureError, Raster, View};

/// Tells blank samples by their values, with white at 1.
#[derive(Clone, Copy)]
pub struct Blanks(Option<f32>);

impl Blanks {
    fn include(self, value: f32) -> bool {
        value.is_nan() || Some(value) == self.0
    }
}

impl Picture {
    /// `level` is a sample as the file has it. One that the depth cannot hold marks no pixel.
    pub(super) fn set_blank_level(&mut self, level: f64) {
        let depth = self.layout.depth;
        let (value, mut sample) = ((level / depth.white()) as f32, vec![0; depth.bytes()]);
        depth.store(&[value], &mut sample);
        let held = self.layout.values(&sample)[0];
        self.origin.blank =
            Some(held).filter(|held| depth.is_float() && !held.is_nan() || (held - value).abs() < 1e-7);
    }

    /// The same at the depth that it has now.
    pub(super) fn blank_level(&self) -> Option<f64> {
        let (depth, mut sample) = (self.layout.depth, vec![0; self.layout.depth.bytes()]);
        depth.store(&[self.origin.blank?], &mut sample);
        Some(depth.level(&sample))
    }

    /// `None` if no pixel is blank.
    pub(super) fn blanks(&self) -> Option<Blanks> {
        let is_measurement = matches!(self.origin.format, Format::Tiff | Format::Fits);
        let (blanks, view) = (Blanks(self.origin.blank), self.view());
        let has_some = |y| view.layout.values(view.row(y)).into_iter().any(|value| blanks.include(value));
        let may_have = is_measurement && (self.layout.depth.is_float() || blanks.0.is_some());
        (may_have && (0..self.layout.height).into_par_iter().any(has_some)).then_some(blanks)
    }

    /// Makes each pixel that has a blank sample a mirror image of others. Gives the pixels as they were.
    pub fn cover_blanks(&mut self) -> Result<Option<(Blanks, Raster)>, PictureError> {
        let Some(blanks) = self.blanks() else { return Ok(None) };
        let covered = self.view().covered(|pixel| !pixel.iter().any(|value| blanks.include(*value)))?;
        let old = std::mem::replace(&mut self.samples, covered.bytes);
        Ok(Some((blanks, Raster::packed(self.layout, old))))
    }

    /// Into a result that `geometry` has made of the `old` pixels. No other pixel comes out blank by chance.
    pub fn put_back(&mut self, blanks: Blanks, old: View, geometry: Geometry) -> Result<(), PictureError> {
        let (layout, old) = (self.layout, nearest(old, geometry.whole, geometry.area)?);
        let (stored, channels) = (old.copy(layout.depth)?, layout.channels());
        self.view_mut().rows_mut().for_each(|(y, row)| {
            let values = [old.layout.values(old.row(y)), layout.values(row)];
            let pixels = row
                .chunks_exact_mut(layout.pixel_bytes())
                .zip(stored.row(y).chunks_exact(layout.pixel_bytes()));
            for (x, (pixel, stored)) in pixels.enumerate() {
                if values
                    .iter()
                    .flat_map(|values| &values[x * channels..][..channels])
                    .any(|it| blanks.include(*it))
                {
                    pixel.copy_from_slice(stored);
                }
            }
        });
        Ok(())
    }

    /// For a format that has no blanks, or only NaN: they become NaN there, and elsewhere transparent.
    pub(super) fn conform_blanks(mut self, format: Format, is_float: bool) -> Result<Self, PictureError> {
        let keeps_level = format == Format::Tiff || format == Format::Fits && !is_float;
        let Some(blanks) = self.blanks().filter(|_| !keeps_level) else { return Ok(self) };
        let (from, as_nan) = (self.layout, format == Format::Fits);
        let to = match as_nan {
            true if from.depth.is_float() => from,
            true => Layout { depth: super::Depth::F32, ..from },
            false => Layout { alpha: if from.has_alpha() { from.alpha } else { Alpha::Straight }, ..from },
        };
        let mut new = Raster::packed(to, Buffer::zeroed(to.bytes())?);
        new.rows_mut().for_each(|(y, row)| {
            let own = self.values(0, y, from.width);
            let values = own.chunks_exact(from.channels()).flat_map(|pixel| {
                let is_hidden = pixel[..from.colours()].iter().all(|value| blanks.include(*value));
                let shown = pixel.iter().chain(&[1.0]).take(to.channels());
                shown.map(move |value| match as_nan {
                    true if blanks.include(*value) => f32::NAN,
                    false if is_hidden || value.is_nan() => 0.0,
                    _ => *value,
                })
            });
            to.depth.store(&Vec::from_iter(values), row);
        });
        (self.layout, self.samples, self.origin.blank) = (to, new.bytes, None);
        Ok(self)
    }
}
