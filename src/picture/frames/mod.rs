//! Inputs of many pictures, which are read a frame at a time: stacks, and streams from a pipe.

mod open;
mod sequence;
mod stream;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use open::{Input, read_pipe};
pub use sequence::Sequence;
pub use stream::Recorded;

use super::read::Admit;
use super::{Format, Picture, PictureError, Store, codec};
use stream::Stream;

pub enum Frames<'a> {
    /// Its frames can be counted, and read in any order.
    Stack {
        file: Store<'a>,
        index: codec::StackIndex,
    },
    Stream(Mutex<Stream<'a>>),
}

/// Read as far as must be done in order, and not yet decoded.
pub enum Frame {
    InStack(usize),
    Encoded(Vec<u8>),
    #[cfg(feature = "y4m")]
    Video(codec::y4m::Frame),
}

impl Frame {
    /// Another hold on the same planes, if it is a video's.
    pub fn planes(&self) -> Option<Self> {
        match self {
            #[cfg(feature = "y4m")]
            Self::Video(frame) => Some(Self::Video(frame.clone())),
            _ => None,
        }
    }
}

impl Frames<'_> {
    pub fn count(&self) -> Option<usize> {
        if let Self::Stack { index, .. } = self { Some(index.count()) } else { None }
    }

    pub fn is_y4m(&self) -> bool {
        matches!(self, Self::Stream(stream) if stream.lock().unwrap_or_else(PoisonError::into_inner).format == Format::Y4m)
    }

    /// `None` for a stack with no axis that is known to be time or depth. A stream's length shows only at its end.
    pub fn sequence(&self) -> Option<Sequence> {
        match self {
            Self::Stack { file, index } => Sequence::among(&index.axes(file)),
            Self::Stream(_) => Some(Sequence::plain(usize::MAX)),
        }
    }

    /// Leaves a stream only these seconds. A stack has no clock, and stays whole.
    pub fn cut(&mut self, seconds: Range<f64>) -> Result<(), PictureError> {
        match self {
            Self::Stack { .. } => Ok(()),
            Self::Stream(stream) => stream.get_mut().unwrap_or_else(PoisonError::into_inner).cut(seconds),
        }
    }

    /// `None` after the last. A stream gives its next frame, whatever the `number`, and may wait for it.
    pub fn take(&self, number: usize) -> Result<Option<Frame>, PictureError> {
        match self {
            Self::Stack { index, .. } if number < index.count() => Ok(Some(Frame::InStack(number))),
            Self::Stack { file, .. } => file.check_unchanged().map(|()| None),
            Self::Stream(stream) => stream.lock().unwrap_or_else(PoisonError::into_inner).next(),
        }
    }

    pub fn decode(&self, frame: Frame, max_pixels: u64, admit: &mut Admit) -> Result<Picture, PictureError> {
        match (frame, self) {
            (Frame::InStack(number), Self::Stack { file, index }) => {
                let mut frame = Picture::decode_with(index.format(), max_pixels, admit, |allocate| {
                    index.decode(file, number, allocate)
                })?;
                if index.count() > 1 {
                    frame.take_for_measurement();
                }
                Ok(frame)
            }
            (Frame::InStack(_), _) => unreachable!("a stream gives whole frames"),
            (Frame::Encoded(bytes), _) => Picture::decode(&bytes, max_pixels, admit),
            #[cfg(feature = "y4m")]
            (Frame::Video(frame), _) => {
                Picture::decode_with(Format::Y4m, max_pixels, admit, |allocate| frame.decode(allocate))
            }
        }
    }

    /// A stretch of a stack's file as it is, in pieces of bounded size.
    pub fn stretch(&self, range: Range<usize>) -> impl Iterator<Item = Result<Vec<u8>, PictureError>> {
        let file = if let Self::Stack { file, .. } = self { Some(file) } else { None };
        let pieces = file.map(|file| file.pieces(range)).into_iter().flatten();
        pieces.map(|piece| piece.map(Into::into).ok_or(PictureError::Changed))
    }

    /// Of a stack, of a video as far as it has been read, or of a pipe's first picture.
    pub fn digest(&self) -> Result<u64, PictureError> {
        match self {
            Self::Stack { file, .. } => file.digest(),
            Self::Stream(stream) => Ok(stream.lock().unwrap_or_else(PoisonError::into_inner).digest()),
        }
    }

    /// How many bytes that were no picture followed a stream's only frame.
    pub fn stray_bytes(&self) -> usize {
        match self {
            Self::Stack { .. } => 0,
            Self::Stream(stream) => stream.lock().unwrap_or_else(PoisonError::into_inner).stray_bytes,
        }
    }
}
