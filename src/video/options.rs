//! What a caller chooses of a video.

use std::ops::Range;

use crate::SettingError;

/// How a video file is encoded, and which part of it. Start from the default and set fields.
///
/// ```
/// let mut options = d4r::FileOptions::default();
/// options.video.encoder = Some("hevc_nvenc".into());
/// options.video.duration = Some(5.0);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VideoOptions {
    /// One of ffmpeg's. Without it, the encoder follows the input and the container.
    pub encoder: Option<String>,
    /// On the encoder's own scale, such as x264's CRF. Without it, nothing visible is lost.
    pub quality: Option<u8>,
    /// Seconds to leave out at the start.
    pub start: Option<f64>,
    /// Seconds to take.
    pub duration: Option<f64>,
}

impl VideoOptions {
    pub(crate) fn check(&self) -> Result<(), SettingError> {
        const LONGEST: f32 = 1e7;
        for (setting, seconds, least) in [("`start`", self.start, 0.0), ("`duration`", self.duration, 0.001)]
        {
            if let Some(value) =
                seconds.map(|value| value as f32).filter(|value| !(least..=LONGEST).contains(value))
            {
                return Err(SettingError::OutOfRange { setting, value, least, most: LONGEST });
            }
        }
        let is_name = |name: &&String| {
            name.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"_-".contains(&letter))
        };
        let unusable = self.encoder.as_ref().filter(|name| !is_name(name) || *name == "copy");
        unusable.map_or(Ok(()), |name| Err(SettingError::UnknownEncoder(name.clone())))
    }

    /// The seconds to take, unless that is all.
    pub(crate) fn part(&self) -> Option<Range<f64>> {
        let start = self.start.unwrap_or(0.0);
        self.start.or(self.duration).map(|_| start..start + self.duration.unwrap_or(f64::INFINITY))
    }

    /// Those that are set, as the command line spells them.
    pub(crate) fn phrases(&self) -> impl Iterator<Item = String> {
        let phrases = [
            self.encoder.as_ref().map(|name| format!("encoder {name}")),
            self.quality.map(|quality| format!("video-quality {quality}")),
            self.start.map(|seconds| format!("start {seconds}")),
            self.duration.map(|seconds| format!("duration {seconds}")),
        ];
        phrases.into_iter().flatten()
    }
}
