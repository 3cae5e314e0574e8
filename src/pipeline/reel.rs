//! Hands out the frames of a stack or a stream in their order, each with its neighbours if they are wanted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::model::GUIDES;
use crate::picture::{Frame, Frames, Picture, PictureError, Sequence};

/// A frame that has been read. Whichever thread needs it first decodes it.
pub struct Held {
    pub number: usize,
    /// A video's frame stays as it was read, too.
    pub planes: Option<Frame>,
    read: Mutex<Option<Result<Frame, PictureError>>>,
    decoded: OnceLock<Result<Picture, PictureError>>,
}

type Decode<'a> = dyn Fn(Frame, usize) -> Result<Picture, PictureError> + 'a;

impl Held {
    pub fn picture(&self, decode: &Decode) -> Result<&Picture, PictureError> {
        let read = || self.read.lock().unwrap_or_else(PoisonError::into_inner).take();
        let decoded =
            self.decoded.get_or_init(|| decode(read().expect("a frame is decoded once")?, self.number));
        decoded.as_ref().map_err(Clone::clone)
    }

    /// A copy, if others may still need it.
    pub fn into_picture(self: Arc<Self>, decode: &Decode) -> Result<Picture, PictureError> {
        self.picture(decode)?;
        match Arc::try_unwrap(self) {
            Ok(alone) => alone.decoded.into_inner().expect("it has just been decoded"),
            Err(shared) => shared.picture(decode)?.copy(),
        }
    }
}

pub struct Reel {
    /// `None` if frames have no neighbours.
    sequence: Option<Sequence>,
    /// `None` once there is no more.
    next: Option<usize>,
    /// The last that a stream has given, and whether more may follow.
    newest: usize,
    has_ended: bool,
    held: BTreeMap<usize, Arc<Held>>,
}

impl Reel {
    pub fn new(first: Picture, planes: Option<Frame>, sequence: Option<Sequence>) -> Self {
        let first = Held { number: 0, planes, read: None.into(), decoded: Ok(first).into() };
        Self { sequence, next: Some(0), newest: 0, has_ended: false, held: [(0, first.into())].into() }
    }

    /// The next frame and its neighbours, for which a stream is read ahead.
    pub fn take(&mut self, frames: &Frames) -> Option<(Arc<Held>, Vec<Arc<Held>>)> {
        let number = self.next.take()?;
        let own = self.get(frames, number)?;
        let Some(sequence) = self.sequence else {
            self.next = Some(number + 1);
            self.held.clear();
            return Some((own, Vec::new()));
        };
        // A stream's end brings earlier frames in.
        sequence.neighbours(number).max().and_then(|last| self.get(frames, last));
        let numbers = self.sequence.into_iter().flat_map(|sequence| sequence.neighbours(number));
        let neighbours = numbers.filter_map(|number| self.get(frames, number)).collect();
        self.next = Some(number + 1);
        self.held.retain(|other, _| other.abs_diff(number) <= GUIDES);
        Some((own, neighbours))
    }

    fn get(&mut self, frames: &Frames, number: usize) -> Option<Arc<Held>> {
        if frames.count().is_some() && !self.held.contains_key(&number) {
            self.read(frames, number);
        }
        while frames.count().is_none() && !self.has_ended && self.newest < number {
            self.newest += 1;
            self.has_ended = !self.read(frames, self.newest);
            if self.has_ended {
                self.sequence = self.sequence.map(|_| Sequence::plain(self.newest));
            }
        }
        self.held.get(&number).cloned()
    }

    /// Whether there was a frame. A fault takes its place, and shows when its turn comes.
    fn read(&mut self, frames: &Frames, number: usize) -> bool {
        let Some(read) = frames.take(number).transpose() else { return false };
        let (is_frame, planes) = (read.is_ok(), read.as_ref().ok().and_then(Frame::planes));
        self.held.insert(
            number,
            Held { number, planes, read: Some(read).into(), decoded: OnceLock::new() }.into(),
        );
        is_frame
    }
}
