//! Why a picture could not be decoded or encoded.

use super::Format;
use super::format::READ_FORMATS;

/// The cause alone: whoever knows the file's name adds it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PictureError {
    #[error("cannot read: {0}")]
    Unreadable(String),
    #[error("the file changed while it was being read")]
    Changed,
    #[error("the file is empty")]
    EmptyFile,
    #[error("the picture is {0}x{1}, which is empty")]
    NoPixels(usize, usize),
    #[error("not a known image format: d4r reads {READ_FORMATS}")]
    UnknownFormat,
    #[error("a camera RAW file, where a developed picture is needed: export one from a RAW editor")]
    Raw,
    #[error(
        "truncated or damaged RAW file: {0}; copy it from the card again, or if a RAW editor opens it, export \
         a 16-bit TIFF and denoise that"
    )]
    DamagedRaw(String),
    #[error("a stack of {0} frames, where one picture is needed")]
    Stack(usize),
    #[error("the stream has no frames")]
    NoFrames,
    /// Counted from 1.
    #[error("frame {0}: {1}")]
    InFrame(usize, Box<Self>),
    /// A sound file of a kind that d4r does not read.
    #[error("{what} is not supported{}", advice.map_or(String::new(), |advice| format!(": {advice}")))]
    Unsupported { what: String, advice: Option<&'static str> },
    #[error("truncated or damaged {}: {cause}", format.name())]
    Damaged { format: Format, cause: String },
    #[error("{0}")]
    BeyondLimit(String),
    #[error("--crop {crop} reaches outside the {}x{} picture", size[0], size[1])]
    CropOutside { crop: String, size: [usize; 2] },
    #[error("not enough memory for {} MB of pixels", bytes.div_ceil(1_000_000))]
    OutOfMemory { bytes: usize },
    /// The output's format cannot hold the size or the depth.
    #[error("{what} does not fit {}, which holds {holds}", format.name())]
    DoesNotFit { what: String, format: Format, holds: String },
    #[error("cannot encode {}: {cause}", format.name())]
    Encoder { format: Format, cause: String },
}

impl PictureError {
    pub fn unsupported(what: impl ToString, advice: impl Into<Option<&'static str>>) -> Self {
        Self::Unsupported { what: what.to_string(), advice: advice.into() }
    }

    pub fn damaged(format: Format, cause: impl ToString) -> Self {
        Self::Damaged { format, cause: cause.to_string().trim().to_owned() }
    }
}

impl From<std::io::Error> for PictureError {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
