//! From a video file to Y4M frames and their times.

use std::process::ChildStdout;
use std::sync::mpsc::{Receiver, channel};

use super::tool::{Line, Running};
use super::{Clip, VideoOptions};
use crate::PictureError;

/// A file's stated length may be this much more, in seconds, than its last frame's end.
const SLACK: f64 = 0.15;

pub struct Decoder {
    running: Running,
    times: Receiver<[i64; 2]>,
    tick: f64,
    span: (f64, Option<f64>),
    /// The last frame's time and end, in ticks.
    last: Option<[i64; 2]>,
}

impl Decoder {
    /// `upright` turns the frames as a player would.
    pub fn start(
        clip: &Clip,
        options: &VideoOptions,
        upright: bool,
    ) -> Result<(Self, ChildStdout), PictureError> {
        let (mut line, [above, below]) = (Line::new("ffmpeg"), clip.time_base());
        line.add("-nostdin -copyts").add(if upright { "" } else { "-noautorotate" });
        for (flag, seconds) in [("-ss", options.start), ("-t", options.duration)] {
            line.add(seconds.map(|seconds| format!("{flag} {seconds}")).unwrap_or_default());
        }
        let each_frame =
            format!("-map 0:{} -fps_mode passthrough -enc_time_base {above}/{below}", clip.video["index"]);
        // Y4M has no times. They come as lines of a list of frames, which is written first.
        line.input(&clip.path)
            .add(&each_frame)
            .add("-c:v wrapped_avframe -flush_packets 1 -f framecrc pipe:2");
        let range = if clip.is_full_range() { "pc" } else { "tv" };
        let matrix = if clip.samples.was_rgb {
            ":out_color_matrix=bt709:flags=accurate_rnd+full_chroma_int"
        } else {
            ""
        };
        let fields = match clip.is_top_first() {
            Some(true) => "tff",
            Some(false) => "bff",
            None => "prog",
        };
        line.add(each_frame)
            .add(format!("-vf scale=out_range={range}{matrix},setfield={fields} -color_range {range}"));
        line.add(format!(
            "-pix_fmt {} -strict -1 -flush_packets 1 -f yuv4mpegpipe pipe:1",
            clip.samples.pixel_format
        ));

        let (tell, times) = channel();
        let mut running = line.start(move |line| {
            time_in(line).inspect(|time| _ = tell.send(*time)).is_some() || line.starts_with('#')
        })?;
        let (frames, tick) =
            (running.output.take().expect("it is piped"), f64::from(above) / f64::from(below));
        Ok((Self { running, times, tick, span: clip.span(options), last: None }, frames))
    }

    /// Of a frame that has been read, in ticks. They rise, even where a damaged file's do not.
    pub fn next_time(&mut self) -> Result<i64, PictureError> {
        let [own, length] =
            self.times.recv().map_err(|_| PictureError::Video("ffmpeg gave a frame no time".into()))?;
        let time = self.last.map_or(own, |[last, _]| own.max(last + 1));
        self.last = Some([time, time.saturating_add(length)]);
        Ok(time)
    }

    /// The share whose times have been taken.
    pub fn progress(&self) -> f32 {
        let ((start, Some(end)), Some([_, reached])) = (self.span, self.last) else { return 0.0 };
        ((reached as f64 * self.tick - start) / (end - start).max(self.tick)).clamp(0.0, 1.0) as f32
    }

    /// When its frames have ended. Gives a warning of damage that ffmpeg has concealed.
    pub fn finish(mut self) -> Result<Option<String>, PictureError> {
        let complaints = self.running.finish()?;
        let reached = self.last.map_or(self.span.0, |[_, end]| end as f64 * self.tick);
        match self.span {
            (start, Some(end)) if self.last.is_none() && start >= end => Err(PictureError::start_beyond(end)),
            _ if complaints.is_empty() => Ok(None),
            (_, Some(end)) if reached + SLACK < end => Err(PictureError::Video(format!(
                "it is cut short, at {reached:.1} of {end:.1} s ({complaints})"
            ))),
            _ => Ok(Some(format!("ffmpeg met damage in it, and went on: {complaints}"))),
        }
    }
}

/// A frame's line ends `TIME, LENGTH, BYTES, 0xCHECKSUM`. It may begin in the middle of a complaint.
fn time_in(line: &str) -> Option<[i64; 2]> {
    let mut numbers = line.split_once(", 0x")?.0.rsplit(',').skip(1).map(|number| number.trim().parse().ok());
    let length = numbers.next()??;
    Some([numbers.next()??, length])
}

impl Clip {
    pub(super) fn is_full_range(&self) -> bool {
        self.word("color_range") == Some("pc") && !self.samples.was_rgb
    }
}

#[cfg(test)]
mod tests {
    use super::time_in;

    #[test]
    fn a_time_is_found_behind_half_a_complaint() {
        let line = "0,       -450,       -450,     2903,      472, 0x660e1599";
        assert_eq!(time_in(line), Some([-450, 2903]));
        assert_eq!(time_in(&format!("[h264 @ 0x55d0] {line}, F=0x0")), Some([-450, 2903]));
        assert_eq!(time_in("[mov,mp4 @ 0x55d0] stream 0, offset 0x30: partial file"), None);
    }
}
