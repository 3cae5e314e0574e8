//! Cuts a pipe into frames. Each is handed on when its last byte has come, without a look at the next.

use std::hash::Hasher;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use twox_hash::XxHash3_64;

use super::Frame;
use crate::picture::{Format, PictureError, codec};

/// Of one picture, so that a pipe that begins like one cannot fill the memory.
const MOST_BYTES: u64 = 4 << 30;

type Pipe<'a> = Box<dyn BufRead + Send + 'a>;

pub struct Stream<'a> {
    pipe: Pipe<'a>,
    pub format: Format,
    #[cfg(feature = "y4m")]
    video: Option<codec::y4m::Header>,
    max_pixels: u64,
    taken: usize,
    /// No frame is read from this one on.
    end: usize,
    hasher: Box<XxHash3_64>,
    pub stray_bytes: usize,
}

impl<'a> Stream<'a> {
    pub fn new(mut pipe: Pipe<'a>, format: Format, max_pixels: u64) -> Result<Self, PictureError> {
        let mut hasher = Box::new(XxHash3_64::new());
        Ok(Self {
            #[cfg(feature = "y4m")]
            video: (format == Format::Y4m)
                .then(|| {
                    codec::y4m::Header::read(
                        &mut Digested { pipe: &mut pipe, hasher: &mut hasher },
                        max_pixels,
                    )
                })
                .transpose()?,
            pipe,
            format,
            max_pixels,
            taken: 0,
            end: usize::MAX,
            hasher,
            stray_bytes: 0,
        })
    }

    pub fn digest(&self) -> u64 {
        self.hasher.finish()
    }

    /// Leaves only the frames that begin within these seconds.
    pub fn cut(&mut self, seconds: Range<f64>) -> Result<(), PictureError> {
        /// Of a frame: more than a decimal time is rounded by.
        const SLACK: f64 = 1e-3;
        let no_rate =
            || PictureError::Video("it gives no frame rate, which `start` and `duration` need".into());
        let rate = self.rate().ok_or_else(no_rate)?;
        let [first, end] = [seconds.start, seconds.end].map(|time| (time * rate - SLACK).ceil() as usize);
        while self.taken < first && self.next()?.is_some() {}
        if first > 0 && self.pipe.fill_buf()?.is_empty() {
            return Err(PictureError::start_beyond(self.taken as f64 / rate));
        }
        self.end = end;
        Ok(())
    }

    fn rate(&self) -> Option<f64> {
        #[cfg(feature = "y4m")]
        return self.video.as_ref()?.rate();
        #[cfg(not(feature = "y4m"))]
        None
    }

    pub fn next(&mut self) -> Result<Option<Frame>, PictureError> {
        if self.taken >= self.end {
            return Ok(None);
        }
        #[cfg(feature = "y4m")]
        if let Some(header) = &self.video {
            let mut pipe = Digested { pipe: &mut self.pipe, hasher: &mut self.hasher };
            return Ok(header.read_frame(&mut pipe)?.inspect(|_| self.taken += 1).map(Frame::Video));
        }
        loop {
            match self.pipe.fill_buf()?.first() {
                None => return Ok(None),
                Some(byte) if *byte == 0 || byte.is_ascii_whitespace() => self.pipe.consume(1),
                Some(_) => break,
            }
        }
        let signature: &[u8] = match self.format {
            Format::Png => b"\x89PNG",
            Format::Jpeg => b"\xFF\xD8\xFF",
            _ => b"P",
        };
        let (mut pipe, mut start) = (self.pipe.by_ref().take(MOST_BYTES), Vec::new());
        pipe.by_ref().take(signature.len() as u64).read_to_end(&mut start)?;
        if start == signature {
            let mut recorded = Recorded { pipe: &mut start.as_slice().chain(&mut pipe), bytes: Vec::new() };
            let result = codec::read_frame(self.format, &mut recorded, self.max_pixels);
            let bytes = recorded.bytes;
            check_length(pipe.limit())?;
            if self.taken == 0 {
                self.hasher.write(&bytes);
            }
            self.taken += 1;
            result.map(|()| Some(Frame::Encoded(bytes)))
        } else if self.taken == 1 {
            self.stray_bytes = start.len() + io::copy(&mut pipe, &mut io::sink())? as usize;
            Ok(None)
        } else {
            Err(PictureError::damaged(self.format, "it does not begin like the frames before it"))
        }
    }
}

fn check_length(left: u64) -> Result<(), PictureError> {
    let beyond = || {
        PictureError::BeyondLimit(format!(
            "it is beyond the limit of {} GB for a piped picture",
            MOST_BYTES >> 30
        ))
    };
    (left > 0).then_some(()).ok_or_else(beyond)
}

pub fn read_rest(pipe: impl Read, bytes: &mut Vec<u8>) -> Result<(), PictureError> {
    let mut pipe = pipe.take(MOST_BYTES);
    pipe.read_to_end(bytes)?;
    check_length(pipe.limit())
}

/// A pipe, and the digest of all that has been taken from it.
struct Digested<'a> {
    pipe: &'a mut dyn BufRead,
    hasher: &'a mut XxHash3_64,
}

impl Read for Digested<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(bytes).inspect(|count| self.hasher.write(&bytes[..*count]))
    }
}

impl BufRead for Digested<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.pipe.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        // These are in the buffer already, so nothing is read.
        if let Some(Ok(waiting)) = (count > 0).then(|| self.pipe.fill_buf()) {
            self.hasher.write(&waiting[..count]);
        }
        self.pipe.consume(count);
    }
}

/// A pipe, and all that has been taken from it.
pub struct Recorded<'a> {
    pipe: &'a mut dyn BufRead,
    pub bytes: Vec<u8>,
}

impl Recorded<'_> {
    /// Fewer than `count` at the pipe's end.
    pub fn advance(&mut self, count: u64) -> io::Result<&[u8]> {
        let start = self.bytes.len();
        self.pipe.take(count).read_to_end(&mut self.bytes).map(|_| &self.bytes[start..])
    }

    /// Up to and including `byte`. Unlike `read_until`, it survives a lack of memory.
    pub fn advance_to(&mut self, byte: u8) -> io::Result<()> {
        loop {
            let waiting = self.pipe.fill_buf()?;
            let found = memchr::memchr(byte, waiting);
            let count = found.map_or(waiting.len(), |at| at + 1);
            self.bytes.try_reserve(count)?;
            self.bytes.extend(&waiting[..count]);
            self.pipe.consume(count);
            if found.is_some() || count == 0 {
                return Ok(());
            }
        }
    }

    /// Waits for the next byte, and leaves it.
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.pipe.fill_buf()?.first().copied())
    }
}

impl Read for Recorded<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(bytes).inspect(|count| self.bytes.extend(&bytes[..*count]))
    }
}
