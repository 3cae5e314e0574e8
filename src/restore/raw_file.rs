//! A RAW file's way: to a DNG, or developed and perhaps upscaled.

use super::{restore_picture, result_size};
use crate::denoise::{JobError, Summary};
use crate::engine::{Sink, Source};
use crate::model::Task;
use crate::picture::{Encoding, Format, PictureError};
use crate::{Error, Settings, raw};

/// As [`restore_encoded`](super::restore_encoded).
pub fn restore(
    input: impl AsRef<[u8]>,
    encoding: &Encoding,
    settings: &Settings,
    max_pixels: u64,
    admit: &mut dyn FnMut(Task, usize),
    mut run: impl FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error>,
) -> Result<(Vec<Vec<u8>>, Summary), JobError> {
    let (picture, summary) = match (encoding.format, settings.upscale) {
        (Format::Dng, None) => return raw::to_dng(input, encoding, settings, max_pixels, admit, run),
        (Format::Dng, Some(_)) => {
            return Err(
                PictureError::unsupported("upscaling to DNG", "name another format, such as TIFF").into()
            );
        }
        (_, None) => raw::develop(input, encoding, settings, max_pixels, admit, &mut run)?,
        (_, Some(_)) => {
            let (small, first) =
                raw::develop(input, encoding, &Settings::default(), max_pixels, admit, &mut run)?;
            encoding.check_size(result_size(small.size(), settings, max_pixels)?)?;
            let depth = small.layout().depth;
            let (large, summary) = restore_picture(small, depth, settings, &mut run)?;
            (large, Summary { warnings: [first.warnings, summary.warnings].concat(), ..summary })
        }
    };
    drop(run);
    super::file::encode(picture, encoding, summary)
}
