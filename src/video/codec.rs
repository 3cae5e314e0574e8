//! Chooses a video's encoder, and its settings.

use std::fs::File;
use std::io::Read;

use memchr::memmem::find;

use super::probe::number;
use super::tool::Line;
use super::{Clip, Container, VideoOptions};
use crate::PictureError;

const LOSSLESS: [&str; 10] =
    ["ffv1", "ffvhuff", "huffyuv", "magicyuv", "png", "qtrle", "r210", "rawvideo", "utvideo", "v210"];

pub struct Codec {
    pub name: String,
    pub words: String,
    /// Whether it has been given the mastering display and the light levels.
    pub takes_hdr: bool,
}

impl Codec {
    pub fn choose(clip: &Clip, container: Container, options: &VideoOptions) -> Result<Self, PictureError> {
        let listed = String::from_utf8_lossy(&Line::new("ffmpeg").add("-encoders").run()?).into_owned();
        let exists = |name: &&str| {
            listed.lines().any(|line| line.starts_with(" V") && line.split_whitespace().nth(1) == Some(name))
        };
        let lossless = options.quality.is_none() && is_lossless(clip);
        let suitable =
            options.encoder.as_deref().map_or_else(|| suitable(clip, container, lossless), |name| vec![name]);
        let name = suitable.iter().copied().find(exists).ok_or_else(|| {
            let names = suitable.join(" or ");
            PictureError::Video(format!(
                "this ffmpeg lacks {names}: set `encoder` to one that `ffmpeg -encoders` lists"
            ))
        })?;
        let quality = |usual: u8| options.quality.unwrap_or(usual);
        let hdr = hdr_parameters(clip, name);
        let settings = match name {
            "libx264" | "libx264rgb" if lossless => "-qp 0".into(),
            "libx264" | "libx264rgb" => format!("-crf {}", quality(14)),
            "libx265" if lossless => format!("-x265-params log-level=error:lossless=1:{hdr}"),
            "libx265" => format!("-crf {} -x265-params log-level=error:{hdr}", quality(14)),
            "libvpx-vp9" if lossless => "-lossless 1 -row-mt 1 -cpu-used 4".into(),
            "libvpx-vp9" | "libaom-av1" => format!("-crf {} -b:v 0 -row-mt 1 -cpu-used 4", quality(15)),
            "libsvtav1" => format!("-crf {}", quality(15)),
            "ffv1" => "-level 3".into(),
            "prores_ks" => {
                format!("-profile:v:0 {}", if clip.samples.pixel_format.contains("444") { 4 } else { 3 })
            }
            _ if name.ends_with("_nvenc") => format!("-rc vbr -cq {} -b:v 0", quality(17)),
            _ if name.ends_with("_qsv") => format!("-global_quality:v:0 {}", quality(17)),
            _ if name.ends_with("_amf") => format!("-rc cqp -qp_i {0} -qp_p {0}", quality(17)),
            _ if name.ends_with("_videotoolbox") => format!("-q:v:0 {}", quality(80)),
            _ => format!("-q:v:0 {}", quality(2)),
        };
        let own_hdr =
            if name == "libx264" && !hdr.is_empty() { format!("-x264-params {hdr}") } else { String::new() };
        // Apple's players take HEVC under this tag alone.
        let tag = if container.has_boxes() && (name == "libx265" || name.starts_with("hevc")) {
            "-tag:v:0 hvc1"
        } else {
            ""
        };
        let words = format!("-c:v:0 {name} {} {own_hdr} {tag}", settings.trim_end_matches(':'));
        Ok(Self { name: name.into(), words, takes_hdr: name.starts_with("libx26") })
    }
}

/// The best first.
fn suitable(clip: &Clip, container: Container, lossless: bool) -> Vec<&'static str> {
    let is_deep = clip.samples.bits > 10 && !clip.samples.was_rgb;
    match (clip.word("codec_name").unwrap_or_default(), container) {
        (_, Container::WebM) if lossless => vec!["libvpx-vp9"],
        (_, Container::Matroska) if lossless => vec!["ffv1"],
        ("av1", Container::Mp4 | Container::Matroska | Container::WebM)
            if clip.samples.pixel_format.contains("420") =>
        {
            vec!["libsvtav1", "libaom-av1", "libvpx-vp9"]
        }
        (_, Container::WebM) | ("vp8" | "vp9", Container::Matroska) => vec!["libvpx-vp9"],
        _ if lossless && clip.samples.was_rgb => vec!["libx264rgb"],
        ("prores" | "dnxhd" | "cfhd", Container::Mov | Container::Matroska) => vec!["prores_ks"],
        _ if is_deep => vec!["libx265"],
        // x265 does not code fields.
        ("hevc", _) if clip.is_top_first().is_none() => vec!["libx265", "libx264"],
        _ => vec!["libx264", "libx265"],
    }
}

/// x264 and x265 say so only in the settings that they write at the start.
fn is_lossless(clip: &Clip) -> bool {
    let mut start = Vec::new();
    let _ = File::open(&clip.path).and_then(|file| file.take(4 << 20).read_to_end(&mut start));
    let says = |words: [&str; 2]| words.iter().all(|word| find(&start, word.as_bytes()).is_some());
    match clip.word("codec_name").unwrap_or_default() {
        "h264" => says(["x264 - core", " qp=0"]),
        "hevc" => says(["x265 (build", " lossless "]),
        other => LOSSLESS.contains(&other),
    }
}

/// In the notation that x264 and x265 share.
fn hdr_parameters(clip: &Clip, encoder: &str) -> String {
    let [display, levels] =
        if encoder == "libx264" { ["mastering-display", "cll"] } else { ["master-display", "max-cll"] };
    let mastering = clip.side_data("Mastering display").and_then(|data| {
        let pair = |names: [&str; 2], unit: f64| {
            let [one, other] = names.map(|name| number(&data[name]).map(|value| (value * unit).round()));
            Some(format!("({},{})", one?, other?))
        };
        let point = |name: &str| pair([&format!("{name}_x"), &format!("{name}_y")], 50_000.0);
        let light = pair(["max_luminance", "min_luminance"], 10_000.0)?;
        Some(format!(
            "{display}=G{}B{}R{}WP{}L{light}",
            point("green")?,
            point("blue")?,
            point("red")?,
            point("white_point")?
        ))
    });
    let content = clip.side_data("Content light").and_then(|data| {
        Some(format!("{levels}={},{}", data["max_content"].as_u64()?, data["max_average"].as_u64()?))
    });
    Vec::from_iter(mastering.into_iter().chain(content)).join(":")
}
