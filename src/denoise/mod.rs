//! The denoising job: look at the whole picture, show it to the network through a curve that fits it,
//! and bring the result back.

mod curve;
mod fit;
mod groups;
pub mod levels;
mod look;
mod means;
pub mod noise;
pub mod probes;
mod sink;
mod source;
mod summary;
pub mod tile_rows;

use rayon::prelude::*;

pub use curve::{Curve, Tone};
pub use groups::SharedLooks;
pub use look::{Look, is_neutral};
pub use source::show_row;
pub use summary::Summary;

use crate::backend::Rect;
use crate::engine::Runner;
use crate::picture::{Crop, Picture, PictureError, Raster, View, ViewMut};
use crate::{Error, Range, Settings};
use sink::CleanSink;
use source::NoisySource;

/// Why a job failed. Whoever knows the picture's name adds it.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Picture(#[from] PictureError),
    #[error(transparent)]
    Engine(#[from] Error),
}

/// What is known of a picture beyond its pixels.
#[derive(Clone, Copy, Default)]
pub struct Known<'a> {
    pub linear: bool,
    /// Whether its file shows it to be one.
    pub is_measurement: bool,
    /// That of the frames like it.
    pub look: Option<&'a Look>,
}

impl Known<'_> {
    /// `picture` has had its hidden pixels covered.
    pub fn look_at(self, picture: View, range: Range) -> Look {
        let look = self.look.cloned().unwrap_or_else(|| Look::at(picture, self.linear, range));
        Look { is_measurement: look.is_measurement || self.is_measurement, ..look }
    }
}

/// Denoises `area` of `noisy`, as it would be in the whole result, into `clean`, which has the same or a
/// greater depth. Alpha and hidden pixels are not written, nor is anything if the settings change nothing
/// (`run` is then not called): for those, `clean` must begin as a copy of the area.
pub fn denoise(
    noisy: View,
    known: Known,
    (area, mut clean): (Crop, ViewMut),
    settings: &Settings,
    run: &mut Runner,
) -> Result<Summary, JobError> {
    settings.check()?;
    let covered = noisy.with_hidden_covered()?;
    let shown = covered.as_ref().map_or(noisy, Raster::view);
    let look = known.look_at(shown, settings.range);
    if !settings.changes_pixels() {
        return Ok(Summary::new(area.size, look, 0.0));
    }

    let (curve, hint, mix) = (&look.fit.curve, look.hint(settings.sigma), settings.mix(is_neutral(shown)));
    tile_rows::prepare(noisy.layout.bytes());
    let mut fill = |area: Crop, clean: ViewMut| -> Result<(), JobError> {
        let source = NoisySource { picture: shown, curve, result_depth: clean.layout.depth, hint, mix };
        Ok(run(&source, &mut CleanSink { noisy, curve, area, clean })?)
    };
    if curve.is_identity() && !look.is_measurement {
        fill(area, clean.view_mut())?;
    } else if !look.is_measurement && means::surroundings(area, noisy.size()) == area {
        // Large linear pictures need no copy.
        fill(area, clean.view_mut())?;
        means::keep(noisy.part(area), clean.view_mut(), &look);
    } else {
        let input = |area| noisy.part(area).copy(noisy.layout.depth);
        levels::keep(&look, noisy.size(), (area, clean.view_mut()), input, fill)?;
    }

    let [before, after] = [noisy.part(area), clean.view()].map(probes::sparse);
    // Hidden pixels do not change, and would make the change seem small.
    let pairs =
        before.into_iter().zip(after).filter(|(a, b)| !noisy.layout.has_alpha() || a.planes != b.planes);
    let removed = noise::distance(pairs, |sample, channel| curve.forward(sample, channel));
    Ok(Summary::new(area.size, look, removed).without_texture(settings))
}

fn crop_of(Rect { x, y, width, height }: Rect) -> Crop {
    Crop { origin: [x, y], size: [width, height] }
}

impl Look {
    /// The look that [`denoise`] takes at a picture.
    pub fn of(picture: &Picture, range: Range) -> Result<Self, PictureError> {
        let covered = picture.view().with_hidden_covered()?;
        Ok(Self::at(covered.as_ref().map_or(picture.view(), Raster::view), picture.linear, range))
    }

    /// A whole picture as the network would be shown it: interleaved RGB.
    pub fn show(&self, picture: View) -> Result<Vec<f32>, PictureError> {
        let covered = picture.with_hidden_covered()?;
        let (shown, [width, height]) = (covered.as_ref().map_or(picture, Raster::view), picture.size());
        let mut rgb = vec![[0.0; 3]; width * height];
        rgb.par_chunks_mut(width).enumerate().for_each(|(y, row)| show_row(shown, y, &self.fit.curve, row));
        Ok(rgb.into_flattened())
    }
}
