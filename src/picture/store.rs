//! A file's bytes, of which any part can be had without holding the rest.

use std::borrow::Cow;
use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;
use std::time::SystemTime;

use twox_hash::XxHash3_64;

use super::PictureError;

pub enum Store<'a> {
    Memory(Cow<'a, [u8]>),
    File { file: Mutex<File>, length: usize, modified: Option<SystemTime> },
}

impl<'a> From<&'a [u8]> for Store<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Memory(bytes.into())
    }
}

impl Store<'_> {
    /// A long stretch is read in pieces that stay in the processor's cache.
    pub const PIECE_BYTES: usize = 256 << 10;

    pub fn of_file(file: File) -> io::Result<Self> {
        let now = file.metadata()?;
        Ok(Self::File { length: now.len() as usize, modified: now.modified().ok(), file: file.into() })
    }

    /// A file that was rewritten meanwhile has given parts of two.
    pub fn check_unchanged(&self) -> Result<(), PictureError> {
        let Self::File { file, length, modified } = self else { return Ok(()) };
        let now = file.lock().map_err(|_| PictureError::Changed)?.metadata()?;
        ((now.len() as usize, now.modified().ok()) == (*length, *modified))
            .then_some(())
            .ok_or(PictureError::Changed)
    }

    pub fn length(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File { length, .. } => *length,
        }
    }

    /// Enough to tell the kind of file by.
    pub fn start(&self) -> Cow<'_, [u8]> {
        self.get(0, self.length().min(32)).unwrap_or_default()
    }

    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = Option<Cow<'_, [u8]>>> {
        range
            .clone()
            .step_by(Self::PIECE_BYTES)
            .map(move |at| self.get(at, Self::PIECE_BYTES.min(range.end - at)))
    }

    pub fn feed(&self, range: Range<usize>, hasher: &mut XxHash3_64) -> Option<()> {
        self.pieces(range).try_for_each(|piece| piece.map(|piece| hasher.write(&piece)))
    }

    pub fn digest(&self) -> Result<u64, PictureError> {
        let (_span, mut hasher) = (tracing::info_span!("digest").entered(), XxHash3_64::new());
        self.feed(0..self.length(), &mut hasher).map(|()| hasher.finish()).ok_or(PictureError::Changed)
    }

    /// `None` if they are not all there.
    pub fn get(&self, at: usize, length: usize) -> Option<Cow<'_, [u8]>> {
        let end = at.checked_add(length).filter(|end| *end <= self.length())?;
        match self {
            Self::Memory(bytes) => Some(bytes[at..end].into()),
            Self::File { file, .. } => {
                let (mut bytes, mut file) = (bytemuck::try_zeroed_vec(length).ok()?, file.lock().ok()?);
                file.seek(SeekFrom::Start(at as u64)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
                Some(bytes.into())
            }
        }
    }
}
