//! The flags for video, and which of them and of those for pictures suit a file.

use crate::batch::Entry;
use crate::cli::failure::{Failure, Outcome, usage};
use crate::video::Container;
use crate::{FileOptions, Format, VideoOptions};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Video files")]
pub struct VideoArgs {
    /// One of ffmpeg's, such as libx265 or h264_nvenc [default: follows the input and the container]
    #[arg(long, value_name = "NAME")]
    encoder: Option<String>,
    /// On the encoder's own scale, such as x264's CRF [default: nothing visible is lost]
    #[arg(long, value_name = "N")]
    video_quality: Option<u8>,
    /// Begin this far into the video: in seconds, or as 1:30 or 1:02:30
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    start: Option<f64>,
    /// Take only this much of it
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    duration: Option<f64>,
}

impl VideoArgs {
    pub fn options(&self) -> Result<VideoOptions, Failure> {
        let Self { ref encoder, video_quality, start, duration } = *self;
        let options = VideoOptions { encoder: encoder.clone(), quality: video_quality, start, duration };
        options.check().map(|()| options).map_err(usage)
    }
}

fn seconds(time: &str) -> Result<f64, &'static str> {
    let add = |sum: f64, part: &str| {
        Some(60.0 * sum + part.parse::<f64>().ok().filter(|_| !part.starts_with('-'))?)
    };
    time.splitn(3, ':').try_fold(0.0, add).ok_or("give seconds, or a time such as 1:30")
}

/// Refuses a flag that would do nothing for a run's only file. In a folder, each is for the files that it suits.
pub fn check_flags(Entry { input, output }: &Entry, file: &FileOptions) -> Outcome {
    let is_encoded = output.path().and_then(Container::of_path).is_some();
    let format = file.format.or_else(|| output.path().or(input.path()).and_then(Format::of_path));
    let mistake = if is_encoded && file.quality.is_some() {
        "--quality is for JPEG: a video takes --video-quality"
    } else if is_encoded && file.depth.is_some() {
        "--depth is for pictures: a video keeps its own"
    } else if !is_encoded && (file.video.encoder.is_some() || file.video.quality.is_some()) {
        "--encoder and --video-quality need an OUT named .mp4, .mov, .mkv or .webm"
    } else if format.is_some_and(|format| format != Format::Y4m) && file.video.part().is_some() {
        "--start and --duration are only for video"
    } else {
        return Ok(());
    };
    Err(Failure::Usage(format!("{}: {mistake}", output.name())))
}
