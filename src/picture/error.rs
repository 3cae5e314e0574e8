//! Why a picture could not be decoded or encoded.

use super::format::{READ_FORMATS, WRITTEN_FORMATS};
use super::{Crop, Format};
use crate::{Channels, Kept};

/// What is wrong with a picture or its file. A name in backticks is that of a setting.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it and its fields are")]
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
    #[error(
        "a video, which only denoise, upscale and deblur take, and only from a file named as one, such as .mp4"
    )]
    StrayVideo,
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
    #[error("{}x{} is beyond the limit of {} megapixels (see `max_pixels`)", size[0], size[1], *limit as f64 / 1e6)]
    TooManyPixels { size: [usize; 2], limit: u64 },
    #[error("enlarged, {0}")]
    WhenEnlarged(Box<Self>),
    /// One of the fixed limits in the manual.
    #[error("{0}")]
    BeyondLimit(String),
    #[error("`crop` {crop} reaches outside the {}x{} picture", size[0], size[1])]
    CropOutside { crop: Crop, size: [usize; 2] },
    #[error("not enough memory for {} MB of pixels", bytes.div_ceil(1_000_000))]
    OutOfMemory { bytes: usize },
    /// The output's format cannot hold the size or the depth.
    #[error("{what} does not fit {}, which holds {holds}", format.name())]
    DoesNotFit { what: String, format: Format, holds: String },
    #[error("{samples} samples are not {}x{} {channels:?} pixels in rows {stride} apart", size[0], size[1])]
    BufferLength { samples: usize, size: [usize; 2], channels: Channels, stride: usize },
    #[error("the result is {}x{} {:?}, but its buffer is {}x{} {:?}", needed.0[0], needed.0[1], needed.1, given.0[0], given.0[1], given.1)]
    BufferShape { needed: ([usize; 2], Channels), given: ([usize; 2], Channels) },
    #[error("the pixel at {x},{y} is not finite")]
    NotFinite { x: usize, y: usize },
    #[error("the extension does not fit `format`, which is {}", .0.name())]
    OtherExtension(Format),
    #[error(
        "the extension names no format: d4r writes {WRITTEN_FORMATS} (see `format`), and video as MP4, MOV, MKV and WebM"
    )]
    UnknownExtension,
    #[error(
        "a video needs ffmpeg and ffprobe, 5.1 or later, on the PATH: get them from your package manager or ffmpeg.org"
    )]
    NoFfmpeg,
    /// What is wrong with a video file, mostly in ffmpeg's words.
    #[error("{0}")]
    Video(String),
    #[error("a video's result is a file named .mp4, .mov, .mkv or .webm")]
    VideoToPicture,
    #[error("only a video file becomes a video; if it is one, give it a video's extension, such as .mkv")]
    PictureToVideo,
    #[error(transparent)]
    Kept(Kept),
    #[error("cannot write: {0}")]
    Unwritable(String),
    #[error("cannot encode {}: {cause}", format.name())]
    Encoder { format: Format, cause: String },
}

impl PictureError {
    pub(crate) fn unsupported(what: impl ToString, advice: impl Into<Option<&'static str>>) -> Self {
        Self::Unsupported { what: what.to_string(), advice: advice.into() }
    }

    pub(crate) fn start_beyond(end_seconds: f64) -> Self {
        Self::Video(format!("`start` is beyond its end, at {end_seconds:.1} s"))
    }

    pub(crate) fn damaged(format: Format, cause: impl ToString) -> Self {
        Self::Damaged { format, cause: cause.to_string().trim().to_owned() }
    }
}

impl From<std::io::Error> for PictureError {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
