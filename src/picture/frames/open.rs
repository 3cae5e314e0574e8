//! Tells from an input's first bytes whether it is one picture or many, and refuses it if it is neither.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use super::Frames;
use super::stream::{Stream, read_rest};
use crate::picture::codec::StackIndex;
use crate::picture::format::{first_bytes, has_raw_extension, has_video_extension};
use crate::picture::{Format, PictureError, Store, is_raw, read_file};

/// A longer TIFF or FITS from a pipe waits in a temporary file, since it may be a stack.
const HELD_BYTES: u64 = 16 << 20;

pub enum Input<'a> {
    Picture(Cow<'a, [u8]>),
    Frames(Frames<'a>),
    /// A file that only ffmpeg reads.
    Video(PathBuf),
}

/// `None` for a file that is best read whole.
fn stack(file: &Store, format: Option<Format>) -> Result<Option<StackIndex>, PictureError> {
    format.filter(|_| !is_raw(file)).map_or(Ok(None), |format| StackIndex::find(format, file))
}

/// `None` for a camera's RAW file.
fn format_or_raw(start: &[u8]) -> Result<Option<Format>, PictureError> {
    Format::of_content(start)
        .map(Some)
        .or_else(|error| if error == PictureError::Raw { Ok(None) } else { Err(error) })
}

/// All of it, unless it does not begin like a picture.
pub fn read_pipe(mut pipe: impl Read) -> Result<Vec<u8>, PictureError> {
    let mut bytes = first_bytes(&mut pipe)?;
    format_or_raw(&bytes)?;
    read_rest(pipe, &mut bytes).map(|()| bytes)
}

impl<'a> Input<'a> {
    /// Tells `wait` how long a file is before it reads it whole.
    pub fn of_path(path: &Path, max_pixels: u64, wait: &mut dyn FnMut(usize)) -> Result<Self, PictureError> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Self::of_pipe(file, max_pixels);
        }
        let start = first_bytes(&file)?;
        let format = Format::of_content(&start);
        if has_video_extension(path)
            && matches!(format, Err(PictureError::UnknownFormat | PictureError::StrayVideo))
        {
            return Ok(Self::Video(path.into()));
        }
        let format = format.ok().filter(|_| !has_raw_extension(path));
        if format == Some(Format::Y4m) {
            return Self::of_pipe(Cursor::new(start).chain(file), max_pixels);
        }
        let file = Store::of_file(file)?;
        if let Some(index) = stack(&file, format)? {
            return Ok(Self::Frames(Frames::Stack { file, index }));
        }
        wait(file.length());
        Ok(Self::Picture(read_file(path, max_pixels)?.into()))
    }

    pub fn of_bytes(bytes: &'a [u8], max_pixels: u64) -> Result<Self, PictureError> {
        match Format::of_content(bytes) {
            Ok(Format::Y4m) => Self::of_pipe(bytes, max_pixels),
            format => Self::of_store(bytes.into(), format.ok()),
        }
    }

    pub fn of_pipe(mut pipe: impl Read + Send + 'a, max_pixels: u64) -> Result<Self, PictureError> {
        let start = first_bytes(&mut pipe)?;
        let format = format_or_raw(&start)?;
        let (mut pipe, mut bytes) =
            (BufReader::with_capacity(1 << 16, Cursor::new(start).chain(pipe)), Vec::new());
        match format {
            Some(format) if format.flows() => {
                return Ok(Self::Frames(Frames::Stream(
                    Stream::new(Box::new(pipe), format, max_pixels)?.into(),
                )));
            }
            Some(Format::Tiff | Format::Fits) => {
                if pipe.by_ref().take(HELD_BYTES).read_to_end(&mut bytes)? as u64 == HELD_BYTES {
                    let mut file = tempfile::tempfile()?;
                    file.write_all(&bytes).and_then(|()| io::copy(&mut pipe, &mut file))?;
                    return Self::of_store(Store::of_file(file)?, format);
                }
            }
            _ => read_rest(&mut pipe, &mut bytes)?,
        }
        Self::of_store(Store::Memory(bytes.into()), format)
    }

    fn of_store(file: Store<'a>, format: Option<Format>) -> Result<Self, PictureError> {
        Ok(match (stack(&file, format)?, file) {
            (Some(index), file) => Self::Frames(Frames::Stack { file, index }),
            (None, Store::Memory(bytes)) => Self::Picture(bytes),
            (None, file) => {
                let bytes = file.length();
                Self::Picture(
                    file.get(0, bytes).ok_or(PictureError::OutOfMemory { bytes })?.into_owned().into(),
                )
            }
        })
    }
}
