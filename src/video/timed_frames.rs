//! Raw frames on their way to ffmpeg, as the least Matroska that gives each its own time and all a usual rate.
//!
//! Without that rate an encoder takes each tick of the clock for a frame, and asks players for a level that few have.

use super::Clip;
use crate::PictureError;

/// Matroska has no times below 0, so all are later by this many seconds. An MPEG stream's clock turns over sooner.
pub const DELAY: i128 = 100_000;
const NANOSECONDS: i128 = 1_000_000_000;
/// ffmpeg reads no larger block.
const MOST_BYTES: usize = 256 << 20;
const UNKNOWN_LENGTH: usize = (1 << 56) - 1;
/// Track 1, at its cluster's time, as a key frame.
const BLOCK_START: [u8; 4] = [0x81, 0, 0, 0x80];

#[derive(Clone, Copy)]
enum Id {
    Ebml = 0x1A45_DFA3,
    DocType = 0x4282,
    Segment = 0x1853_8067,
    Info = 0x1549_A966,
    TimestampScale = 0x2A_D7B1,
    Tracks = 0x1654_AE6B,
    TrackEntry = 0xAE,
    TrackNumber = 0xD7,
    TrackType = 0x83,
    Codec = 0x86,
    DefaultDuration = 0x23_E383,
    Video = 0xE0,
    PixelWidth = 0xB0,
    PixelHeight = 0xBA,
    DisplayUnit = 0x54B2,
    UncompressedFourCc = 0x2E_B524,
    Cluster = 0x1F43_B675,
    Timestamp = 0xE7,
    SimpleBlock = 0xA3,
}

impl Id {
    /// What goes before this many bytes.
    fn start(self, length: usize) -> Vec<u8> {
        let id = (self as u32).to_be_bytes().into_iter().skip_while(|byte| *byte == 0);
        id.chain((1 << 56 | length as u64).to_be_bytes()).collect()
    }

    fn bytes(self, content: &[u8]) -> Vec<u8> {
        [&self.start(content.len()), content].concat()
    }

    fn number(self, value: u64) -> Vec<u8> {
        self.bytes(&value.to_be_bytes())
    }

    fn around(self, children: &[Vec<u8>]) -> Vec<u8> {
        self.bytes(&children.concat())
    }
}

pub struct TimedFrames {
    tag: [u8; 4],
    time_base: [u32; 2],
    rate: f64,
    has_begun: bool,
}

impl TimedFrames {
    pub fn like(clip: &Clip) -> Self {
        Self { tag: clip.samples.tag, time_base: clip.time_base(), rate: clip.usual_rate(), has_begun: false }
    }

    /// What goes before the planes of a frame. `time` is in the clip's ticks.
    pub fn before(&mut self, size: [usize; 2], time: i64, bytes: usize) -> Result<Vec<u8>, PictureError> {
        let length = BLOCK_START.len() + bytes;
        if length > MOST_BYTES {
            let limit = format!("a frame of a video file takes at most {} MiB", MOST_BYTES >> 20);
            return Err(PictureError::BeyondLimit(limit));
        }
        let header =
            if std::mem::replace(&mut self.has_begun, true) { Vec::new() } else { self.header(size) };
        let [above, below] = self.time_base.map(i128::from);
        let time = i128::from(time) * above * NANOSECONDS / below + DELAY * NANOSECONDS;
        let inner =
            [Id::Timestamp.number(time as u64), Id::SimpleBlock.start(length), BLOCK_START.into()].concat();
        Ok([header, Id::Cluster.start(inner.len() + bytes), inner].concat())
    }

    fn header(&self, [width, height]: [usize; 2]) -> Vec<u8> {
        const VIDEO: u64 = 1;
        const UNKNOWN_SHAPE: u64 = 4;
        let track = Id::TrackEntry.around(&[
            Id::TrackNumber.number(1),
            Id::TrackType.number(VIDEO),
            Id::Codec.bytes(b"V_UNCOMPRESSED"),
            Id::DefaultDuration.number((NANOSECONDS as f64 / self.rate).round() as u64),
            Id::Video.around(&[
                Id::PixelWidth.number(width as u64),
                Id::PixelHeight.number(height as u64),
                Id::DisplayUnit.number(UNKNOWN_SHAPE),
                Id::UncompressedFourCc.bytes(&self.tag),
            ]),
        ]);
        [
            Id::Ebml.bytes(&Id::DocType.bytes(b"matroska")),
            Id::Segment.start(UNKNOWN_LENGTH),
            Id::Info.bytes(&Id::TimestampScale.number(1)),
            Id::Tracks.bytes(&track),
        ]
        .concat()
    }
}
