//! Takes a file or a picture through the job that it and the settings call for. Files, folders, scores
//! and pages all come through here.

mod file;
mod film;
#[cfg(feature = "raw")]
mod raw_file;
mod recipe;
mod route;

pub use file::FileOptions;
pub use recipe::Recipe;
pub use route::{Need, restore};

use crate::Settings;
use crate::denoise::{JobError, Look, Summary, denoise};
use crate::engine::Runner;
use crate::picture::{Depth, Picture, PictureError, Warning, check_size};
use crate::upscale::upscale;

/// The size of what the settings make of an upright picture, unless that is beyond the limits.
pub fn result_size(
    shown: [usize; 2],
    settings: &Settings,
    max_pixels: u64,
) -> Result<[usize; 2], PictureError> {
    let whole = settings.whole_size(shown).map_err(|error| PictureError::BeyondLimit(error.to_string()))?;
    let size = settings.crop.map_or(whole, |crop| crop.size);
    if settings.upscale.is_some() {
        check_size(size, max_pixels)
            .map_err(|error| PictureError::BeyondLimit(format!("enlarged, {error}")))?;
    }
    Ok(size)
}

/// The result is at `depth`, which is no less than the picture's, and has its metadata.
pub fn restore_picture(
    picture: Picture,
    depth: Depth,
    settings: &Settings,
    run: &mut Runner,
) -> Result<(Picture, Summary), JobError> {
    restore_frame(picture, depth, None, settings, run)
}

/// The same under a `look` that it may share with other frames.
fn restore_frame(
    mut picture: Picture,
    depth: Depth,
    look: Option<&Look>,
    settings: &Settings,
    run: &mut Runner,
) -> Result<(Picture, Summary), JobError> {
    picture.linear = settings.transfer.is_linear(picture.linear);
    let is_conversion = !settings.changes_pixels() && settings.upscale.is_none();
    // A plain conversion needs no second copy of the picture.
    if is_conversion
        && picture.locate(settings.crop)?.size == picture.size()
        && depth == picture.layout().depth
    {
        settings.check()?;
        let look = look.cloned().map_or_else(|| Look::of(&picture, settings.range), Ok)?;
        let summary = Summary::new(picture.shown_size(), look, 0.0);
        return Ok((picture, summary));
    }
    let repaired = if is_conversion { 0 } else { picture.replace_non_finite() };
    let (result, mut summary) = if let Some(scale) = settings.upscale {
        let (size, area, mut large) =
            picture.enlarged(scale.apply(picture.shown_size())?, settings.crop, depth)?;
        let summary =
            upscale(picture.view(), (picture.linear, look), size, (area, large.view_mut()), settings, run)?;
        (large, summary)
    } else {
        let area = picture.locate(settings.crop)?;
        let mut clean = tracing::info_span!("prepare").in_scope(|| picture.part(area, depth))?;
        let summary =
            denoise(picture.view(), (picture.linear, look), (area, clean.view_mut()), settings, run)?;
        (clean, summary)
    };
    summary.size = result.shown_size();
    summary
        .warnings
        .extend((repaired > 0).then(|| Warning::NonFiniteReplaced { pixels: repaired }.to_string()));
    Ok((result, summary))
}
