//! Which of a file's other streams and tags go into its result.

use serde_json::Value;

use super::tool::Line;
use super::{Clip, Container, Target};
use crate::PictureError;

/// Words for an ffmpeg whose input 0 is the new frames, and whose input 1 is the clip. The frames come first.
pub fn copy(clip: &Clip, target: &Target, warnings: &mut Vec<String>) -> Result<String, PictureError> {
    let (mut words, mut kept) = (vec!["-map 0:0".to_owned()], vec![&clip.video]);
    for stream in clip.streams().iter().filter(|stream| stream["index"] != clip.video["index"]) {
        let (kind, index) = (stream["codec_type"].as_str().unwrap_or("data"), &stream["index"]);
        let name = stream["codec_name"].as_str().or(stream["codec_tag_string"].as_str()).unwrap_or("unknown");
        let text_codec = match target.container {
            Container::Matroska => "srt",
            Container::WebM => "webvtt",
            _ => "mov_text",
        };
        let codec = match kind {
            // ffmpeg makes these anew, from the timecode's tag and from the chapters.
            "data" if stream["codec_tag_string"] == "tmcd" || stream["codec_tag_string"] == "text" => {
                continue;
            }
            // A camera's data may hold its route, and a drone's subtitles do.
            "data" | "video" if target.strip => continue,
            "subtitle"
                if target.strip
                    && stream["tags"]["handler_name"].as_str().is_some_and(|name| name.contains("DJI")) =>
            {
                continue;
            }
            // A cover or a second view would show what was cut away.
            "video" if target.is_cropped => None,
            _ if fits(clip, stream, "copy", target.container) => Some("copy"),
            "subtitle" if fits(clip, stream, text_codec, target.container) => Some(text_codec),
            "audio" => {
                let container = target.container.muxer();
                return Err(PictureError::Video(format!(
                    "{container} cannot hold its {name} sound: name the result .mkv"
                )));
            }
            _ => None,
        };
        match codec {
            Some(codec) => {
                words.push(format!("-map 1:{index} -c:{} {codec}", kept.len()));
                kept.push(stream);
            }
            None => warnings.push(format!("not kept: its {kind} stream {index} ({name})")),
        }
    }
    for (place, stream) in kept.iter().enumerate() {
        let is_needed = stream["codec_type"] != "video";
        let source =
            if target.strip && !is_needed { "-1".into() } else { format!("1:s:{}", stream["index"]) };
        words.push(format!("-map_metadata:s:{place} {source}"));
    }
    words.push(format!("-map_chapters 1 -map_metadata:g {}", if target.strip { "-1" } else { "1:g" }));
    // Phones name their tags in full, and MP4's usual list has no room for those.
    let has_long_names =
        clip.format()["tags"].as_object().is_some_and(|tags| tags.keys().any(|name| name.contains('.')));
    if target.container.has_boxes() {
        words.push(format!("-movflags +faststart{}", if has_long_names { "+use_metadata_tags" } else { "" }));
    }
    Ok(words.join(" "))
}

/// Only ffmpeg knows what each container takes, so it is asked to write a moment of the stream.
fn fits(clip: &Clip, stream: &Value, codec: &str, container: Container) -> bool {
    // An attachment cannot stand alone.
    if stream["codec_type"] == "attachment" {
        return container == Container::Matroska;
    }
    tempfile::tempdir().is_ok_and(|folder| {
        let mut line = Line::new("ffmpeg");
        line.add("-nostdin -t 1").input(&clip.path);
        line.add(format!("-map 0:{} -c {codec} -f {}", stream["index"], container.muxer()));
        line.output(&folder.path().join("trial")).run().is_ok()
    })
}
