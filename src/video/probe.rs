//! What ffprobe says of a file.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::VideoOptions;
use super::tool::Line;
use crate::PictureError;

/// That of ffmpeg 5.1, the first with `-fps_mode`, is 59.
const OLDEST_LIBRARY: u64 = 59;

pub struct Clip {
    pub(super) path: PathBuf,
    report: Value,
    /// The first video stream that is no cover.
    pub(super) video: Value,
    /// It has the tags that only the coded frames hold.
    pub(super) first_frame: Value,
    pub(super) samples: Samples,
}

/// How frames travel: in the planes of Y4M that lose least.
pub(super) struct Samples {
    pub pixel_format: String,
    /// The same, as a tag of raw video.
    pub tag: [u8; 4],
    pub bits: u8,
    pub was_rgb: bool,
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// ffprobe gives a number, a decimal or a ratio as text, and Matroska a length as `H:MM:SS`.
pub(super) fn number(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let number = match text.split_once('/') {
        Some((above, below)) => above.parse::<f64>().ok()? / below.parse::<f64>().ok()?,
        None => text.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?))?,
    };
    number.is_finite().then_some(number)
}

impl Clip {
    pub fn of(path: &Path) -> Result<Self, PictureError> {
        let ask = |what: String| -> Result<Value, PictureError> {
            let printed = Line::new("ffprobe").add("-of json").add(what).input(path).run().map_err(
                |error| match error {
                    PictureError::Video(cause) => {
                        PictureError::Video(format!("it is no video, or is damaged ({cause})"))
                    }
                    other => other,
                },
            )?;
            serde_json::from_str(&String::from_utf8_lossy(&printed))
                .map_err(|error| PictureError::Video(format!("ffprobe's answer is unreadable: {error}")))
        };
        let report = ask("-show_format -show_streams -show_pixel_formats -show_library_versions".into())?;
        let is_film =
            |stream: &&Value| stream["codec_type"] == "video" && stream["disposition"]["attached_pic"] != 1;
        let video = items(&report["streams"]).iter().find(is_film).cloned();
        let video = video.ok_or_else(|| PictureError::Video("it holds no video".into()))?;
        let frames = ask(format!("-select_streams {} -show_frames -read_intervals %+#1", video["index"]))?;
        let format = items(&report["pixel_formats"]).iter().find(|format| format["name"] == video["pix_fmt"]);
        let format = format.ok_or_else(|| PictureError::Video("ffmpeg cannot decode its video".into()))?;
        let (samples, first_frame) = (Samples::of(format)?, frames["frames"][0].clone());
        let clip = Self { path: path.into(), report, video, first_frame, samples };
        if clip.library() < OLDEST_LIBRARY { Err(PictureError::NoFfmpeg) } else { Ok(clip) }
    }

    /// The major version of libavformat.
    fn library(&self) -> u64 {
        let own =
            items(&self.report["library_versions"]).iter().find(|library| library["name"] == "libavformat");
        own.and_then(|library| library["major"].as_u64()).unwrap_or(0)
    }

    /// As stored.
    pub fn size(&self) -> [usize; 2] {
        ["width", "height"].map(|side| self.video[side].as_u64().unwrap_or(0) as usize)
    }

    pub(super) fn streams(&self) -> &[Value] {
        items(&self.report["streams"])
    }

    pub(super) fn format(&self) -> &Value {
        &self.report["format"]
    }

    pub(super) fn is_broadcast(&self) -> bool {
        matches!(self.format()["format_name"].as_str(), Some("mpegts" | "mpeg" | "flv"))
    }

    /// One word, such as a colour tag, unless the file leaves it open.
    pub(super) fn word(&self, name: &str) -> Option<&str> {
        let is_word = |word: &&str| {
            word.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"_-:/".contains(&letter))
        };
        self.video[name]
            .as_str()
            .filter(is_word)
            .filter(|word| !["unknown", "unspecified", "reserved"].contains(word))
    }

    pub(super) fn side_data(&self, kind: &str) -> Option<&Value> {
        let mut all =
            [&self.video, &self.first_frame].into_iter().flat_map(|owner| items(&owner["side_data_list"]));
        all.find(|data| data["side_data_type"].as_str().is_some_and(|own| own.starts_with(kind)))
    }

    /// Whether it is interlaced, and if so, whether the top field comes first.
    pub(super) fn is_top_first(&self) -> Option<bool> {
        match self.first_frame["interlaced_frame"].as_u64() {
            Some(interlaced) => (interlaced == 1).then(|| self.first_frame["top_field_first"] == 1),
            None => self
                .word("field_order")
                .filter(|order| *order != "progressive")
                .map(|order| order.starts_with('t')),
        }
    }

    /// Seconds for each tick of its times, as a ratio.
    pub(super) fn time_base(&self) -> [u32; 2] {
        let parse = || {
            self.word("time_base")?
                .split_once('/')
                .and_then(|(above, below)| Some([above.parse().ok()?, below.parse().ok()?]))
        };
        parse().filter(|ratio| !ratio.contains(&0)).unwrap_or([1, 90_000])
    }

    /// Frames a second. Where times are uneven or count fields, ffprobe's own guess is far above the mean.
    pub(super) fn usual_rate(&self) -> f64 {
        let [guess, mean] = ["r_frame_rate", "avg_frame_rate"]
            .map(|name| number(&self.video[name]).filter(|rate| (0.001..1000.0).contains(rate)));
        guess.filter(|guess| mean.is_none_or(|mean| *guess < 1.9 * mean)).or(mean).unwrap_or(25.0)
    }

    /// Of the part that is wanted, on the file's own clock. The end is unknown in some files.
    pub(super) fn span(&self, options: &VideoOptions) -> (f64, Option<f64>) {
        let zero = number(&self.format()["start_time"]).unwrap_or(0.0);
        let own = number(&self.video["duration"])
            .map(|length| length + number(&self.video["start_time"]).unwrap_or(0.0));
        let end = own
            .or(number(&self.video["tags"]["DURATION"]))
            .or(number(&self.format()["duration"]).map(|length| zero + length));
        let start = zero + options.start.unwrap_or(0.0);
        (start, end.into_iter().chain(options.duration.map(|length| start + length)).reduce(f64::min))
    }
}

impl Samples {
    fn of(format: &Value) -> Result<Self, PictureError> {
        let is = |flag: &str| format["flags"][flag] == 1;
        if is("alpha") && !is("palette") {
            return Err(PictureError::unsupported(
                "video with transparency",
                "export its frames as PNGs, and give their folder",
            ));
        }
        let depth = items(&format["components"]).iter().filter_map(|part| part["bit_depth"].as_u64()).max();
        let was_rgb = is("rgb") || is("palette");
        // RGB comes back exactly only from deeper YCbCr.
        let bits = [8, 9, 10, 12, 16]
            .into_iter()
            .find(|bits| !was_rgb && depth <= Some(u64::from(*bits)))
            .unwrap_or(16);
        let halvings = ["log2_chroma_w", "log2_chroma_h"].map(|axis| format[axis].as_u64().unwrap_or(0));
        let (name, shallow_tag, deep_tag) = match halvings {
            _ if format["nb_components"] == 1 && !was_rgb => ("gray", *b"Y800", [b'Y', b'1', 0, bits]),
            [_, 1 | 2] => ("yuv420p", *b"I420", [b'Y', b'3', 11, bits]),
            [1 | 2, 0] => ("yuv422p", *b"Y42B", [b'Y', b'3', 10, bits]),
            _ => ("yuv444p", *b"444P", [b'Y', b'3', 0, bits]),
        };
        let (pixel_format, tag) =
            if bits == 8 { (name.into(), shallow_tag) } else { (format!("{name}{bits}le"), deep_tag) };
        Ok(Self { pixel_format, tag, bits, was_rgb })
    }
}
