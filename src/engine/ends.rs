//! The two ends of a job. Every job makes a cheap RGB estimate of its result, which the network
//! corrects, so a new kind of job is a new source and sink, and no back end knows of it.

use rayon::prelude::*;

use crate::Error;
use crate::backend::stages::{Samples, Stages};
use crate::backend::{Canvas, Rect, SampleFormat, staging};
use crate::model::{GUIDES, Purpose};

/// The [`Source::mix`] that applies the network's change as it is.
pub const UNMIXED: [[f32; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// Gives the estimate, one rectangle at a time, from an input of any size and sample format.
pub trait Source {
    /// Chooses the model.
    fn purpose(&self) -> Purpose;
    /// Width and height of the whole estimate, which are those of the whole result.
    fn size(&self) -> [usize; 2];
    /// How estimates travel to the device, and results back.
    fn format(&self) -> SampleFormat;
    /// What the network is told beside the pixels, or 0 for nothing.
    fn hint(&self) -> f32;
    /// The matrix from the network's RGB change to the change that is applied.
    fn mix(&self) -> [[f32; 3]; 3];
    /// As [`Canvas::read`], of one picture.
    fn read(&self, area: Rect, rgb: &mut [u8]);
    /// For a model that reads guides: whole pictures of [`size`](Self::size) in the [`format`](Self::format),
    /// with no padding. Without them, each is the estimate.
    fn guides(&self) -> Result<Option<[&[u8]; GUIDES]>, Error> {
        Ok(None)
    }
    /// The same estimate and guides as plain data, from which a GPU makes them itself.
    fn stages(&self) -> Option<Stages<'_>> {
        None
    }
}

/// Takes the corrected estimate, and keeps it in a sample format of its own.
pub trait Sink {
    /// The part of the result that is wanted.
    fn area(&self) -> Rect;
    /// A run that only prepares the main one does not, or the bar would be full at once.
    fn counts_as_progress(&self) -> bool {
        true
    }
    /// As [`Canvas::write`]. A rectangle comes a second time if a device fails.
    fn write(&mut self, area: Rect, format: SampleFormat, rgb: &[u8]);
    /// Those of its area, if all that `write` does is to take the result back through the curve of the source's
    /// [`stages`](Source::stages). A GPU then does that itself.
    fn samples(&mut self) -> Option<Samples<&mut [u8]>> {
        None
    }
}

/// Runs a job on some device.
pub type Runner<'a> = dyn FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error> + 'a;

/// A job as a back end sees it.
pub(super) struct Ends<'a> {
    pub source: &'a dyn Source,
    pub guides: Option<[&'a [u8]; GUIDES]>,
    pub sink: &'a mut dyn Sink,
}

impl Canvas for Ends<'_> {
    fn format(&self) -> SampleFormat {
        self.source.format()
    }

    fn read(&self, area: Rect, pictures: usize, rgb: &mut [u8]) {
        let _span = tracing::debug_span!("source").entered();
        if pictures == 1 {
            return self.source.read(area, rgb);
        }
        let (format, [width, _]) = (self.format(), self.source.size());
        let (row_bytes, pixel_bytes) = (format.row_bytes(area.width), format.pixel_bytes());
        // Not in `rgb`, which may be a GPU's memory that is slow to read.
        let mut estimate = vec![0f32; format.bytes(area) / size_of::<f32>()];
        self.source.read(area, bytemuck::cast_slice_mut(&mut estimate));
        let (estimate, guides): (&[u8], _) = (bytemuck::cast_slice(&estimate), self.guides);
        let copy = |(at, row): (usize, &mut [u8])| {
            let from = match (guides, at / pictures, at % pictures) {
                (Some(guides), y, guide @ 1..) => {
                    &guides[guide - 1][((area.y + y) * width + area.x) * pixel_bytes..]
                }
                (_, y, _) => &estimate[y * row_bytes..],
            };
            staging::copy(&from[..area.width * pixel_bytes], &mut row[..area.width * pixel_bytes]);
        };
        let rgb = &mut rgb[..pictures * estimate.len()];
        match staging::threads(rgb.len()) {
            Some(threads) => threads.install(|| rgb.par_chunks_mut(row_bytes).enumerate().for_each(copy)),
            None => rgb.chunks_mut(row_bytes).enumerate().for_each(copy),
        }
    }

    fn write(&mut self, area: Rect, rgb: &[u8]) {
        let _span = tracing::debug_span!("sink").entered();
        self.sink.write(area, self.source.format(), rgb);
    }

    fn samples(&mut self) -> Option<(Samples<&mut [u8]>, [usize; 2])> {
        let Rect { x, y, .. } = self.sink.area();
        Some((self.sink.samples()?, [x, y]))
    }
}

#[cfg(test)]
#[path = "ends_tests.rs"]
mod tests;
