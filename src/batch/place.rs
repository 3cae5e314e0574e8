//! Where a picture comes from or goes to.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::picture::{FileError, PictureError, read_file, write_atomically};

#[derive(Clone, Debug)]
pub enum Place {
    StandardInput,
    StandardOutput,
    File(PathBuf),
}

impl Place {
    /// `-` stands for `stream`.
    pub fn new(path: &Path, stream: Self) -> Self {
        if path == Path::new("-") { stream } else { Self::File(path.to_owned()) }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn name(&self) -> String {
        match self {
            Self::StandardInput => "standard input".into(),
            Self::StandardOutput => "standard output".into(),
            Self::File(path) => path.display().to_string(),
        }
    }

    pub fn error(&self, cause: impl ToString) -> FileError {
        FileError { name: self.name(), cause: cause.to_string() }
    }

    pub fn read_picture(&self, max_pixels: u64) -> Result<Vec<u8>, PictureError> {
        let _span = tracing::info_span!("read").entered();
        self.path().map_or_else(|| self.read(), |path| read_file(path, max_pixels))
    }

    pub fn read(&self) -> Result<Vec<u8>, PictureError> {
        if let Self::File(path) = self {
            return Ok(std::fs::read(path)?);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn write(&self, pieces: &[impl AsRef<[u8]>]) -> Result<(), FileError> {
        if let Self::File(path) = self {
            return write_atomically(path, pieces);
        }
        let mut stream = std::io::stdout().lock();
        let written = pieces.iter().try_for_each(|piece| stream.write_all(piece.as_ref()));
        written
            .and_then(|()| stream.flush())
            .map_err(|error| self.error(format_args!("cannot write: {error}")))
    }
}
