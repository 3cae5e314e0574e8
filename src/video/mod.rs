//! Video files, through the `ffmpeg` and `ffprobe` on the PATH.
//!
//! ```text
//! file ──► ffmpeg ──► Y4M frames ──► d4r ──► raw frames, each with its time ──► ffmpeg ──► result
//!   │        └──────► each frame's time ────────────┘                             ▲
//!   └───────────────────────── sound, subtitles, chapters and tags ───────────────┘
//! ```

mod codec;
mod container;
mod decoder;
mod encoder;
mod options;
mod probe;
mod rotation;
mod streams;
mod timed_frames;
mod tool;

pub use container::Container;
pub use decoder::Decoder;
pub use encoder::{Encoder, Target};
pub use options::VideoOptions;
pub use probe::Clip;
pub use tool::stop_all;
