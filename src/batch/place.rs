//! Where a picture comes from or goes to.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::write_standard_output;
use crate::Error;
use crate::output::Output;
use crate::picture::{FileError, Input, PictureError, read_file, read_pipe};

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

    /// Tells `wait` how long a file is before it reads it whole.
    pub fn open<'a>(&self, max_pixels: u64, wait: &mut dyn FnMut(usize)) -> Result<Input<'a>, PictureError> {
        let _span = tracing::info_span!("read").entered();
        match self.path() {
            Some(path) => Input::of_path(path, max_pixels, wait),
            None => Input::of_pipe(std::io::stdin(), max_pixels),
        }
    }

    /// Linux's usual 64 KiB take a frame of video across in some fifty turns, each with a wait. Whatever is no
    /// pipe refuses.
    pub fn widen_pipe(&self) {
        #[cfg(target_os = "linux")]
        let _ = match self {
            Self::StandardInput => rustix::pipe::fcntl_setpipe_size(std::io::stdin(), 1 << 20),
            Self::StandardOutput => rustix::pipe::fcntl_setpipe_size(std::io::stdout(), 1 << 20),
            Self::File(_) => return,
        };
    }

    /// For commands that take neither stacks nor video.
    pub fn read_picture(&self, max_pixels: u64) -> Result<Vec<u8>, PictureError> {
        let _span = tracing::info_span!("read").entered();
        match self.path() {
            Some(path) if path.metadata()?.is_file() => read_file(path, max_pixels),
            Some(path) => read_pipe(std::fs::File::open(path)?),
            None => read_pipe(std::io::stdin()),
        }
    }

    pub fn read(&self) -> Result<Vec<u8>, PictureError> {
        if let Self::File(path) = self {
            return Ok(std::fs::read(path)?);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn output<'a>(&'a self, source: &'a Self) -> Output<'a> {
        let print = |pieces: &[Vec<u8>]| {
            let failure = |error: std::io::Error| Error::File {
                name: self.name(),
                cause: PictureError::Unwritable(error.to_string()),
            };
            write_standard_output(pieces).map_err(failure)
        };
        match self.path() {
            Some(path) => Output::file(path, source.path()),
            None => Output::pipe(print, source.path()),
        }
    }
}
