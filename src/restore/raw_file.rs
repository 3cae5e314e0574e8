//! A RAW file's way: to a DNG, or developed and perhaps upscaled.

use super::{Recipe, restore_picture, result_size};
use crate::denoise::{JobError, Summary};
use crate::engine::{Sink, Source};
use crate::model::Task;
use crate::picture::{Depth, Encoding, Format, PictureError};
use crate::{Error, Settings, raw};

/// As [`restore_encoded`](super::file::restore_encoded).
pub fn restore(
    input: impl AsRef<[u8]>,
    encoding: &Encoding,
    recipe: &Recipe,
    admit: &mut dyn FnMut(Task, usize),
    mut run: impl FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error>,
) -> Result<(Vec<Vec<u8>>, Summary), JobError> {
    let (settings, max_pixels) = (&recipe.settings, recipe.file.max_pixels);
    match (encoding.format, settings.upscale) {
        (Format::Dng, None) => {
            let (mut pieces, summary) = raw::to_dng(input, encoding, settings, max_pixels, admit, run)?;
            // As in any TIFF, no reader looks past the last byte that a tag points to.
            pieces.push(recipe.mark().into());
            return Ok((pieces, summary));
        }
        (Format::Dng, Some(_)) => {
            return Err(
                PictureError::unsupported("upscaling to DNG", "name another format, such as TIFF").into()
            );
        }
        _ => {}
    }
    // A developed pixel takes less than half of what one of the shot's does.
    let growth = settings.upscale.map_or(0.0, |scale| scale.most_factor().powi(2) / 2.0);
    let mut admit = |task, bytes| admit(task, bytes + (bytes as f64 * growth) as usize);
    let mut shot = raw::decode(input, max_pixels, &mut admit)?;
    encoding.check_size(result_size(shot.shown_size(), settings, max_pixels)?)?;
    let first = if settings.upscale.is_some() { &Settings::default() } else { settings };
    // Rounding to 8 bits waits until after the upscale, which would sharpen its steps.
    let rounds_later = settings.upscale.is_some() && encoding.depth(Depth::U16)? == Depth::U8;
    let (developed, written) = match rounds_later {
        true => (&Encoding::new(Format::Png), &Encoding { bits: Some(8), ..*encoding }),
        false => (encoding, encoding),
    };
    let (mut picture, mut summary) = shot.develop(developed, first, &mut run)?;
    drop(shot);
    if settings.upscale.is_some() {
        let (depth, warnings) = (picture.layout().depth, summary.warnings);
        (picture, summary) = restore_picture(picture, depth, settings, &mut run)?;
        summary.warnings.splice(..0, warnings);
    }
    drop(run);
    picture.set_mark(recipe.mark());
    super::file::encode(picture, written, summary)
}
