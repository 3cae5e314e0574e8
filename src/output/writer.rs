//! A result on its way to a file or a pipe, sealed as it passes.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::time::SystemTime;

use twox_hash::XxHash3_64;

use super::atomic::NewFile;
use super::seal::{Seal, Sealer};
use super::{Origin, attribute};
use crate::{Error, PictureError};

type Pipe<'a> = dyn FnMut(&[Vec<u8>]) -> Result<(), Error> + Send + 'a;

/// Nothing is created before the first bytes come, and a file appears only when it is finished.
pub struct Output<'a> {
    /// Goes into the mark. A pipe's is fixed when the mark passes, and a file's when it is finished.
    pub origin: Origin,
    /// Whether a missing folder is made.
    pub makes_folder: bool,
    /// The file's time, in place of now.
    pub modified: Option<SystemTime>,
    /// The input, if that is a file.
    pub source: Option<&'a Path>,
    /// Whoever writes a frame of a stack or a video counts it here.
    pub frames: Option<&'a AtomicUsize>,
    way: Way<'a>,
    sealer: Sealer,
}

enum Way<'a> {
    File { path: &'a Path, opened: Option<NewFile> },
    Pipe(Box<Pipe<'a>>),
}

impl<'a> Output<'a> {
    /// A new file is as private as its `source`.
    pub fn file(path: &'a Path, source: Option<&'a Path>) -> Self {
        Self::new(Way::File { path, opened: None }, source)
    }

    pub fn pipe(
        write: impl FnMut(&[Vec<u8>]) -> Result<(), Error> + Send + 'a,
        source: Option<&'a Path>,
    ) -> Self {
        Self::new(Way::Pipe(Box::new(write)), source)
    }

    fn new(way: Way<'a>, source: Option<&'a Path>) -> Self {
        let origin = Origin { name: Origin::name_of(source), ..Origin::default() };
        Self {
            origin,
            makes_folder: false,
            modified: None,
            source,
            frames: None,
            way,
            sealer: Sealer::default(),
        }
    }

    pub fn path(&self) -> Option<&'a Path> {
        if let Way::File { path, .. } = self.way { Some(path) } else { None }
    }

    /// For those who want to know before the work that its result has nowhere to go.
    pub fn open(&mut self) -> Result<(), Error> {
        let Way::File { path, opened: opened @ None } = &mut self.way else { return Ok(()) };
        if let Some(folder) = path.parent().filter(|_| self.makes_folder) {
            std::fs::create_dir_all(folder).map_err(|error| {
                Error::of_file(path, PictureError::Unwritable(format!("cannot make its folder: {error}")))
            })?;
        }
        *opened = Some(NewFile::create(path, self.source)?);
        Ok(())
    }

    pub fn append(&mut self, mut pieces: Vec<Vec<u8>>) -> Result<(), Error> {
        self.open()?;
        if self.path().is_some() || !self.sealer.is_past_the_mark() {
            tracing::info_span!("seal").in_scope(|| self.sealer.pass(&mut pieces, self.origin));
        }
        match &mut self.way {
            Way::File { opened, .. } => opened.as_mut().expect("it has been opened").append(&pieces),
            Way::Pipe(write) => write(&pieces),
        }
    }

    /// Where another program may write the file's start, until [`take_back`](Self::take_back).
    pub fn lend(&mut self) -> Result<PathBuf, Error> {
        self.open()?;
        let Way::File { opened: Some(file), .. } = &self.way else { unreachable!("only a file is lent") };
        file.lend()
    }

    pub fn take_back(&mut self) -> Result<(), Error> {
        let Way::File { opened: Some(file), .. } = &mut self.way else { unreachable!("only a file is lent") };
        file.take_back(|piece| self.sealer.pass_foreign(piece))
    }

    pub fn finish(self) -> Result<(), Error> {
        let Way::File { opened: Some(mut file), .. } = self.way else { return Ok(()) };
        match self.sealer.seal(self.origin) {
            Seal::Bytes { at, bytes } => file.correct(at, &bytes)?,
            Seal::Attribute(line) => file.partial().into_iter().for_each(|path| attribute::set(path, &line)),
        }
        file.finish(self.modified)
    }

    /// All of a file that is made in one go, on this `request`, from an input of this `content`.
    pub fn write(mut self, pieces: Vec<Vec<u8>>, content: u64, request: &str) -> Result<(), Error> {
        self.origin = Origin { content, recipe: XxHash3_64::oneshot(request.as_bytes()), ..self.origin };
        self.append(pieces)?;
        self.finish()
    }
}
