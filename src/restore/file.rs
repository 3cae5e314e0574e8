//! A file's way through a job: decoded, restored, and encoded with its metadata.

use std::path::Path;

use super::frame::restore_frame;
use super::{Recipe, result_size};
use crate::Error;
use crate::denoise::{JobError, SharedLooks, Summary};
use crate::engine::{Runner, Sink, Source};
use crate::model::Task;
use crate::picture::{
    DEFAULT_MAX_PIXELS, Depth, Encoding, FileError, Format, Layout, Picture, PictureError, WRITTEN_FORMATS,
};

/// How a file is read and its result written. Start from the default and set fields.
///
/// ```
/// let mut options = d4r::FileOptions::default();
/// options.format = Some(d4r::Format::Jpeg);
/// options.quality = Some(90);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileOptions {
    /// Without it, the format that the output's extension names, or else the input's. HEIC, AVIF and
    /// JPEG XL become JPEG if they are opaque and of 8 bits, and otherwise PNG.
    pub format: Option<Format>,
    /// Bits a sample: 8, 16, or 32 for floats. Without it, the input's, or the nearest that the format holds.
    pub depth: Option<u8>,
    /// JPEG quality from 1 to 100. Without it 95, or the input's where that is higher.
    pub quality: Option<u8>,
    /// Drops all metadata but what is needed to show the picture right.
    pub strip: bool,
    /// A larger picture, or one that upscaling would make larger, is refused from its header.
    /// The default is 500 million.
    pub max_pixels: u64,
}

impl Default for FileOptions {
    fn default() -> Self {
        Self { format: None, depth: None, quality: None, strip: false, max_pixels: DEFAULT_MAX_PIXELS }
    }
}

impl FileOptions {
    /// Refuses what the command line refuses as wrong usage.
    pub(crate) fn check(&self, output: Option<&Path>) -> Result<(), Error> {
        if let Some(quality) = self.quality.filter(|quality| !(1..=100).contains(quality)) {
            return Err(Error::Input(format!("quality is {quality}, expected 1 to 100")));
        }
        if let Some(format) = self.format.filter(|format| format.depths().is_empty()) {
            return Err(Error::Input(format!(
                "{} is only read: d4r writes {WRITTEN_FORMATS}",
                format.name()
            )));
        }
        let Some(output) = output else { return Ok(()) };
        let cause = match (self.format, Format::of_path(output)) {
            (Some(format), Some(named)) if named != format => {
                format!("the extension does not fit --format, which is {}", format.name())
            }
            (None, None) if output.extension().is_some() => {
                format!("the extension names no format: d4r writes {WRITTEN_FORMATS} (see --format)")
            }
            _ => return Ok(()),
        };
        Err(FileError::new(output, cause).into())
    }

    fn encoding(&self, output: Option<&Path>, input: Format) -> Encoding {
        let format = self.format.or(output.and_then(Format::of_path)).unwrap_or(input);
        Encoding { format, bits: self.depth, quality: self.quality, strip: self.strip }
    }
}

/// What is to be done with each picture of one input.
pub(super) struct Plan<'a> {
    pub recipe: &'a Recipe,
    /// Only names a format.
    pub output: Option<&'a Path>,
}

impl Plan<'_> {
    pub fn encoding(&self, input: Format, layout: &Layout) -> Encoding {
        self.recipe.file.encoding(self.output, input.for_output(layout))
    }

    fn checked_size(&self, encoding: &Encoding, shown: [usize; 2]) -> Result<[usize; 2], PictureError> {
        let size = result_size(shown, &self.recipe.settings, self.recipe.file.max_pixels)?;
        encoding.check_size(size).map(|()| size)
    }

    /// For the pixels of a picture with this header and of its result, unless that cannot be written.
    pub fn bytes_needed(&self, input: Format, layout: &Layout) -> Result<usize, PictureError> {
        let encoding = self.encoding(input, layout);
        // The header does not say which way up the picture is, and fitting a size depends on that.
        let [width, height] =
            (self.checked_size(&encoding, [layout.width, layout.height])).or_else(|error| {
                self.checked_size(&encoding, [layout.height, layout.width]).map_err(|_| error)
            })?;
        let depth = working_depth(&encoding, layout.depth)?;
        // Hidden pixels are covered in a copy.
        let copies = 1 + usize::from(layout.has_alpha());
        Ok(copies * layout.bytes() + Layout { width, height, depth, ..*layout }.bytes())
    }

    pub fn restore(
        &self,
        picture: Picture,
        encoding: &Encoding,
        looks: &SharedLooks,
        run: &mut Runner,
    ) -> Result<(Picture, Summary), JobError> {
        self.checked_size(encoding, picture.shown_size())?;
        let own = picture.layout().depth;
        let is_conversion = !self.recipe.settings.changes_pixels() && self.recipe.settings.upscale.is_none();
        let depth = if is_conversion { own } else { working_depth(encoding, own)? };
        let (mut result, summary) = restore_frame(picture, depth, looks, &self.recipe.settings, run)?;
        result.set_mark(self.recipe.mark());
        Ok((result, summary))
    }
}

/// Gives the result's file in pieces to be joined.
/// `admit` is told the task and how many bytes of pixels are about to be allocated, and may wait.
/// `run` is dropped before encoding, so that its device can close meanwhile.
pub(super) fn restore_encoded(
    input: impl AsRef<[u8]>,
    plan: &Plan,
    admit: &mut dyn FnMut(Task, usize),
    mut run: impl FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error>,
) -> Result<(Vec<Vec<u8>>, Summary), JobError> {
    let Recipe { settings, file: options, .. } = plan.recipe;
    #[cfg(feature = "raw")]
    if crate::picture::is_raw(&input.as_ref().into()) {
        let encoding = options.encoding(plan.output, Format::Dng);
        return super::raw_file::restore(input, &encoding, plan.recipe, admit, run);
    }
    let picture = Picture::decode(input.as_ref(), options.max_pixels, &mut |format, layout| {
        plan.bytes_needed(format, layout).map(|bytes| admit(settings.task(), bytes))
    })?;
    drop(input);
    let encoding = plan.encoding(picture.format(), &picture.layout());
    let (clean, summary) = plan.restore(picture, &encoding, &SharedLooks::None, &mut run)?;
    drop(run);
    encode(clean, &encoding, summary)
}

/// Adds what the format cannot hold to the warnings.
pub(super) fn encode(
    picture: Picture,
    encoding: &Encoding,
    mut summary: Summary,
) -> Result<(Vec<Vec<u8>>, Summary), JobError> {
    let mut losses = Vec::new();
    let pieces = picture.encode(encoding, &mut losses)?;
    summary.warnings.extend(losses.iter().map(ToString::to_string));
    Ok((pieces, summary))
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
