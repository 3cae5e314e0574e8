//! What a caller chooses of files.

use std::path::Path;

use crate::picture::{DEFAULT_MAX_PIXELS, Encoding, Sidecars, Store};
use crate::video::Container;
use crate::{Error, Format, PictureError, SettingError, VideoOptions};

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
    /// For video files, to which the format, the depth and the quality above do not apply.
    pub video: VideoOptions,
}

impl Default for FileOptions {
    fn default() -> Self {
        Self {
            format: None,
            depth: None,
            quality: None,
            strip: false,
            max_pixels: DEFAULT_MAX_PIXELS,
            video: VideoOptions::default(),
        }
    }
}

impl FileOptions {
    /// Refuses what the command line refuses as wrong usage.
    pub(crate) fn check(&self, output: Option<&Path>) -> Result<(), Error> {
        self.video.check()?;
        if let Some(quality) = self.quality.filter(|quality| !(1..=100).contains(quality)) {
            return Err(SettingError::OutOfRange {
                setting: "quality",
                value: quality.into(),
                least: 1.0,
                most: 100.0,
            }
            .into());
        }
        if let Some(format) = self.format.filter(|format| format.depths().is_empty()) {
            return Err(SettingError::OnlyRead(format).into());
        }
        let Some(output) = output else { return Ok(()) };
        let cause = match (self.format, Format::of_path(output)) {
            (Some(format), Some(named)) if named != format => PictureError::OtherExtension(format),
            (Some(format), _) if Container::of_path(output).is_some() => PictureError::OtherExtension(format),
            (None, _) if Container::of_path(output).is_some() => return Ok(()),
            (None, None) if output.extension().is_some() => PictureError::UnknownExtension,
            _ => return Ok(()),
        };
        Err(Error::of_file(output, cause))
    }

    /// Those of the `file` at `path` that go into its result.
    pub(crate) fn sidecars(&self, path: Option<&Path>, file: &Store) -> Sidecars {
        Sidecars::beside(path.filter(|_| !self.strip), file)
    }

    pub(super) fn encoding(&self, output: Option<&Path>, input: Format) -> Encoding {
        let format = self.format.or(output.and_then(Format::of_path)).unwrap_or(input);
        Encoding { format, bits: self.depth, quality: self.quality, strip: self.strip }
    }
}
