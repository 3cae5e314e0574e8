//! A file of one picture: decoded, restored, and encoded with its metadata.

use std::path::Path;

use super::frame::{Company, restore_frame};
use super::{Recipe, result_size};
use crate::Error;
use crate::engine::{Runner, Sink, Source};
use crate::job::Summary;
use crate::model::{Purpose, Task};
use crate::picture::{Depth, Encoding, Format, Layout, Picture, PictureError, Sidecars};

pub enum Decoded {
    Picture(Box<Picture>),
    #[cfg(feature = "raw")]
    Shot(Box<crate::job::raw::Shot>),
}

/// What is known of a file before its pixels are allocated.
pub enum Header<'a> {
    Picture(Format, &'a Layout),
    /// The task of its first network, and the bytes that its own pixels will take.
    Shot {
        task: Task,
        bytes: usize,
    },
}

impl Decoded {
    /// `admit` may wait, or refuse a picture.
    pub fn of(
        file: impl AsRef<[u8]>,
        max_pixels: u64,
        admit: &mut dyn FnMut(Header) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        #[cfg(feature = "raw")]
        if crate::picture::is_raw(&file.as_ref().into()) {
            let mut admit = |task, bytes| drop(admit(Header::Shot { task, bytes }));
            return Ok(Self::Shot(crate::job::raw::decode(file, max_pixels, &mut admit)?.into()));
        }
        let mut admit = |format, layout: &Layout| admit(Header::Picture(format, layout)).map_err(as_limit);
        Ok(Self::Picture(Picture::decode(file.as_ref(), max_pixels, &mut admit)?.into()))
    }

    pub fn shown_size(&self) -> [usize; 2] {
        match self {
            Self::Picture(picture) => picture.shown_size(),
            #[cfg(feature = "raw")]
            Self::Shot(shot) => shot.shown_size(),
        }
    }
}

/// A decoder knows only the faults of pictures. To it, a scale that does not suit this one is a limit.
pub(super) fn as_limit(error: Error) -> PictureError {
    if let Error::Input(cause) = error { cause } else { PictureError::BeyondLimit(error.to_string()) }
}

/// What is to be done with each picture of one input.
pub(super) struct Plan<'a> {
    pub recipe: &'a Recipe,
    /// Only names a format.
    pub output: Option<&'a Path>,
}

/// A result's file, in pieces to be joined.
pub(super) struct Encoded {
    pub pieces: Vec<Vec<u8>>,
    pub summary: Summary,
}

impl Plan<'_> {
    pub fn encoding(&self, input: Format, layout: &Layout) -> Encoding {
        self.recipe.file.encoding(self.output, input.for_output(layout))
    }

    pub fn checked_size(&self, encoding: &Encoding, shown: [usize; 2]) -> Result<[usize; 2], Error> {
        let size = result_size(shown, &self.recipe.request, self.recipe.file.max_pixels)?;
        Ok(encoding.check_size(size).map(|()| size)?)
    }

    /// For the pixels of a picture with this header and of its result, unless that cannot be written.
    pub fn bytes_needed(&self, input: Format, layout: &Layout) -> Result<usize, Error> {
        let encoding = self.encoding(input, layout);
        let [width, height] = layout.either_way_up(|shown| self.checked_size(&encoding, shown))?;
        let depth = working_depth(&encoding, layout.depth)?;
        // Hidden pixels are covered in a copy.
        let copies = 1 + usize::from(layout.has_alpha());
        Ok(copies * layout.bytes() + Layout { width, height, depth, ..*layout }.bytes())
    }

    pub fn restore(
        &self,
        picture: Picture,
        encoding: &Encoding,
        company: Company,
        run: &mut Runner,
    ) -> Result<(Picture, Summary), Error> {
        let (request, own) = (&self.recipe.request, picture.layout().depth);
        self.checked_size(encoding, picture.shown_size())?;
        let is_copy = !request.blend.changes_pixels() && request.job.most_growth() == 1.0;
        let depth = if is_copy { own } else { working_depth(encoding, own)? };
        let (mut result, summary) = restore_frame(picture, depth, company, request, run)?;
        result.set_mark(self.recipe.mark(&summary));
        Ok((result, summary))
    }

    /// `admit` is told the purpose and how many bytes of pixels are about to be allocated, and may wait.
    /// `run` is dropped before encoding, so that its device can close meanwhile.
    pub fn restore_file(
        &self,
        file: impl AsRef<[u8]>,
        #[cfg_attr(not(feature = "raw"), expect(unused_variables))] sidecars: &Sidecars,
        admit: &mut dyn FnMut(Purpose, usize),
        mut run: impl FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error>,
    ) -> Result<Encoded, Error> {
        let Recipe { request, file: options, .. } = self.recipe;
        let decoded = Decoded::of(file, options.max_pixels, &mut |header| {
            match header {
                Header::Picture(format, layout) => admit(
                    request.job.likely_purpose(format == Format::Fits),
                    self.bytes_needed(format, layout)?,
                ),
                // A developed pixel takes less than half of what one of the shot's does.
                Header::Shot { task, bytes } => {
                    admit(task.into(), (bytes as f64 * (1.0 + request.job.most_growth()) / 2.0) as usize)
                }
            }
            Ok(())
        })?;
        match decoded {
            Decoded::Picture(picture) => {
                let encoding = self.encoding(picture.format(), &picture.layout());
                let (result, summary) = self.restore(*picture, &encoding, Company::NONE, &mut run)?;
                drop(run);
                Encoded::of(result, &encoding, summary)
            }
            #[cfg(feature = "raw")]
            Decoded::Shot(shot) => self.restore_shot(*shot, sidecars, run),
        }
    }
}

impl Encoded {
    /// Adds what the format cannot hold to the warnings.
    pub fn of(picture: Picture, encoding: &Encoding, mut summary: Summary) -> Result<Self, Error> {
        let mut losses = Vec::new();
        let pieces = picture.encode(encoding, &mut losses)?;
        summary.warnings.extend(losses.iter().map(ToString::to_string));
        Ok(Self { pieces, summary })
    }
}

/// The result is kept as precise as the more precise of the input and the output.
fn working_depth(encoding: &Encoding, own: Depth) -> Result<Depth, PictureError> {
    Ok(match encoding.depth(own)? {
        written if written.bytes() <= own.bytes() => own,
        // Display values in half floats would be rounded twice on their way to linear ones.
        Depth::F16 => Depth::U16,
        written => written,
    })
}
