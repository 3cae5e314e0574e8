//! A RAW file's way: to a DNG, or developed and then perhaps through another job.

use super::file::{Encoded, Plan};
use super::restore_picture;
use crate::Error;
use crate::engine::{Sink, Source};
use crate::job::raw::{self, Shot};
use crate::picture::{Depth, Encoding, Format, PictureError, Sidecars};

impl Plan<'_> {
    pub(super) fn restore_shot(
        &self,
        mut shot: Shot,
        sidecars: &Sidecars,
        mut run: impl FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error>,
    ) -> Result<Encoded, Error> {
        let encoding = self.recipe.file.encoding(self.output, Format::Dng);
        let (first, then) = self.recipe.request.on_raw_file();
        if !encoding.strip {
            shot.take_sidecars(sidecars, encoding.format, &self.recipe.request);
        }
        match (encoding.format, then) {
            (Format::Dng, None) => {
                let (mut pieces, summary) = raw::to_dng(shot, &encoding, &first, run)?;
                // As in any TIFF, no reader looks past the last byte that a tag points to.
                pieces.push(self.recipe.mark(&summary).into());
                return Ok(Encoded { pieces, summary });
            }
            (Format::Dng, Some(then)) => {
                let what = format!("{} to DNG", then.job.task().gerund());
                return Err(PictureError::unsupported(what, "name another format, such as TIFF").into());
            }
            _ => self.checked_size(&encoding, shot.shown_size())?,
        };
        // Rounding to 8 bits waits until after the second job, which would sharpen its steps.
        let (developed, written) = match then.is_some() && encoding.depth(Depth::U16)? == Depth::U8 {
            true => (Encoding::new(Format::Png), Encoding { bits: Some(8), ..encoding }),
            false => (encoding, encoding),
        };
        let (mut picture, mut summary) = shot.develop(&developed, &first, &mut run)?;
        drop(shot);
        if let Some(request) = then {
            let (depth, warnings) = (picture.layout().depth, summary.warnings);
            (picture, summary) = restore_picture(picture, depth, &request, &mut run)?;
            summary.warnings.splice(..0, warnings);
        }
        drop(run);
        picture.set_mark(self.recipe.mark(&summary));
        Encoded::of(picture, &written, summary)
    }
}
