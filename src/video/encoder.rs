//! From restored frames to a video file, with all else that the clip held.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::codec::Codec;
use super::rotation::{Matrix, set_matrix};
use super::timed_frames::{DELAY, TimedFrames};
use super::tool::{Line, Running};
use super::{Clip, Container, VideoOptions, streams};
use crate::{Error, PictureError};

pub struct Target<'a> {
    pub path: &'a Path,
    pub container: Container,
    pub options: &'a VideoOptions,
    pub strip: bool,
    pub is_cropped: bool,
    /// Whether a side of the result is.
    pub is_odd: bool,
    /// Whether the frames have been turned already.
    pub upright: bool,
}

pub struct Encoder {
    running: Running,
    frames: TimedFrames,
    turn: Option<(PathBuf, Matrix)>,
    pub warnings: Vec<String>,
}

impl Encoder {
    pub fn start(clip: &Clip, target: &Target) -> Result<Self, PictureError> {
        let (mut line, mut warnings) = (Line::new("ffmpeg"), Vec::new());
        let codec = Codec::choose(clip, target.container, target.options)?;
        line.add(format!("-y -copyts -itsoffset -{DELAY} -f matroska -i pipe:0"));
        let (start, _) = clip.span(target.options);
        let (seek, from_zero) = match target.options.start {
            Some(seconds) => (format!("-ss {seconds}"), format!("-ss {start}")),
            // A broadcast's clock starts anywhere, and a player of the result would show that long a gap.
            None if clip.is_broadcast() => (String::new(), format!("-output_ts_offset {:.6}", -start)),
            None => Default::default(),
        };
        line.add(seek).input(&clip.path).add(streams::copy(clip, target, &mut warnings)?).add(from_zero);
        line.add(target.options.duration.map(|length| format!("-to {}", start + length)).unwrap_or_default());
        let [above, below] = clip.time_base();
        line.add(&codec.words).add(format!("-fps_mode:v:0 passthrough -enc_time_base:v:0 {above}/{below}"));
        line.add(picture_words(clip, target, &codec));
        // Only a file's own first times decide where it starts.
        line.add(format!("-avoid_negative_ts disabled -f {}", target.container.muxer())).output(target.path);

        let hdr = ["Mastering display", "Content light"].into_iter().filter(|_| !codec.takes_hdr);
        let lost = hdr
            .chain(["DOVI", "HDR Dynamic", "Spherical", "Stereo 3D"])
            .filter(|kind| clip.side_data(kind).is_some());
        warnings.extend(lost.map(|kind| format!("not kept with {}: its {kind} metadata", codec.name)));
        let turn = clip.matrix().filter(|_| !target.upright).map(|matrix| (target.path.into(), matrix));
        Ok(Self { running: line.start(|_| false)?, turn, frames: TimedFrames::like(clip), warnings })
    }

    /// `planes` are those of a Y4M frame.
    pub fn write(&mut self, size: [usize; 2], time: i64, planes: &[Vec<u8>]) -> Result<(), Error> {
        let head = self.frames.before(size, time, planes.iter().map(Vec::len).sum())?;
        let pipe = self.running.input.as_mut().expect("it is open until the end");
        match [&head].into_iter().chain(planes).try_for_each(|piece| pipe.write_all(piece)) {
            Ok(()) => Ok(()),
            Err(error) => {
                Err(self.finish().err().unwrap_or(PictureError::Unwritable(error.to_string())).into())
            }
        }
    }

    pub fn finish(&mut self) -> Result<(), PictureError> {
        let complaints = self.running.finish()?;
        // Some versions end well although they could not write.
        match complaints.contains("Error writing") || complaints.contains("Error closing") {
            true => Err(PictureError::Video(format!("ffmpeg failed: {complaints}"))),
            false => (self.turn.take())
                .map_or(Ok(()), |(path, matrix)| set_matrix(&path, matrix))
                .map_err(|error| PictureError::Unwritable(error.to_string())),
        }
    }
}

/// What a player needs to show the frames as it showed the clip's.
fn picture_words(clip: &Clip, target: &Target, codec: &Codec) -> String {
    let (mut filters, mut words) = (Vec::new(), Vec::new());
    let stays_rgb = clip.samples.was_rgb && ["ffv1", "libx264rgb"].contains(&&*codec.name);
    let range = if clip.is_full_range() {
        Some("pc")
    } else {
        clip.word("color_range").filter(|_| !clip.samples.was_rgb)
    };
    let matrix = if clip.samples.was_rgb { Some("bt709") } else { clip.word("color_space") };
    let tags = [
        ("color_primaries", "color_primaries", clip.word("color_primaries")),
        ("color_trc", "color_trc", clip.word("color_transfer")),
        ("colorspace", "colorspace", matrix.filter(|_| !stays_rgb)),
        ("range", "color_range", range.filter(|_| !stays_rgb)),
    ];
    for (filter, option, value) in
        tags.into_iter().filter_map(|(filter, option, value)| Some((filter, option, value?)))
    {
        filters.push(format!("setparams={filter}={value}"));
        words.push(format!("-{option}:v:0 {value}"));
    }
    if stays_rgb {
        let own = if codec.name == "ffv1" {
            clip.word("pix_fmt").filter(|own| own.starts_with("gbrp1")).unwrap_or("bgr0")
        } else {
            "rgb24"
        };
        filters.push(format!(
            "scale=in_color_matrix=bt709:in_range=tv:flags=accurate_rnd+full_chroma_int,format={own}"
        ));
    } else if clip.samples.was_rgb {
        filters.push("format=yuv444p".into());
    } else if target.is_odd && codec.name.starts_with("libx26") {
        // They halve the colour of even sides only.
        filters.push(format!(
            "format={}",
            clip.samples.pixel_format.replace("420", "444").replace("422", "444")
        ));
    }
    if let Some(shape) = clip.word("sample_aspect_ratio").and_then(|shape| shape.split_once(':')) {
        let is_on_its_side = target.upright && clip.is_on_its_side();
        let (across, down) = if is_on_its_side { (shape.1, shape.0) } else { shape };
        filters.push(format!("setsar={across}/{down}:max=65535"));
    }
    if let Some(is_top_first) = clip.is_top_first() {
        filters.push(format!("setfield={}", if is_top_first { "tff" } else { "bff" }));
        words.push("-flags:v:0 +ildct+ilme".into());
    }
    words.extend(clip.word("chroma_location").map(|place| format!("-chroma_sample_location:v:0 {place}")));
    words.extend((!filters.is_empty()).then(|| format!("-filter:v:0 {}", filters.join(","))));
    words.join(" ")
}
