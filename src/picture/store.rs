//! A file's bytes, of which any part can be had without holding the rest.

#![expect(dead_code, reason = "stacks are not yet read from disk")]

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Mutex;

pub enum Store<'a> {
    Memory(Cow<'a, [u8]>),
    File { file: Mutex<File>, length: usize },
}

impl<'a> From<&'a [u8]> for Store<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Memory(bytes.into())
    }
}

impl Store<'_> {
    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self::File { length: file.metadata()?.len() as usize, file: file.into() })
    }

    pub fn length(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File { length, .. } => *length,
        }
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
