//! The two ends of a job. Every job makes a cheap RGB estimate of its result, which the network
//! corrects, so a new kind of job is a new source and sink, and no back end knows of it.

use crate::Error;
use crate::backend::{Canvas, Rect, SampleFormat};
use crate::model::Purpose;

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
    /// As [`Canvas::read`].
    fn read(&self, area: Rect, rgb: &mut [u8]);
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
}

/// Runs a job on some device.
pub type Runner<'a> = dyn FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error> + 'a;

/// A job as a back end sees it.
pub(super) struct Ends<'a> {
    pub source: &'a dyn Source,
    pub sink: &'a mut dyn Sink,
}

impl Canvas for Ends<'_> {
    fn format(&self) -> SampleFormat {
        self.source.format()
    }

    fn read(&self, area: Rect, rgb: &mut [u8]) {
        self.source.read(area, rgb);
    }

    fn write(&mut self, area: Rect, rgb: &[u8]) {
        self.sink.write(area, self.source.format(), rgb);
    }
}

#[cfg(test)]
#[path = "ends_tests.rs"]
mod tests;
