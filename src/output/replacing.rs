//! What d4r may replace. Every command and the library ask [`Guard::check`] before they write.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::Origin;
use super::seal::origin_of;
use crate::picture::{
    Format, PictureError, RAW_EXTENSIONS, Store, has_raw_extension, has_video_extension, is_raw,
};

/// Of the files that d4r writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Or a video.
    Picture,
    Model,
    Page,
}

impl Kind {
    /// By its content. The name decides only for what is unknown, which may be a damaged output.
    fn of(path: &Path, start: &[u8]) -> Option<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match start {
            _ if matches!(Format::of_content(start), Ok(_) | Err(PictureError::Raw)) => Some(Self::Picture),
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Some(Self::Model),
            _ if start.to_ascii_lowercase().starts_with(b"<!doctype html") => Some(Self::Page),
            _ if extension == "safetensors" => Some(Self::Model),
            _ if extension == "html" || extension == "htm" => Some(Self::Page),
            _ => (Format::of_path(path).is_some() || has_raw_extension(path) || has_video_extension(path))
                .then_some(Self::Picture),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Picture => "a picture",
            Self::Model => "a model",
            Self::Page => "a web page",
        }
    }
}

/// Why the file at an output's path stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Kept {
    #[error("it is among the inputs, which are never written to")]
    Input,
    #[error("it exists and is not {0}")]
    OtherKind(&'static str),
    #[error("it is a camera's original, which is never replaced")]
    CameraOriginal,
    #[error("it exists, and d4r did not write it or it has been changed since")]
    Unmarked,
    #[error("it is the result of another picture, and a shell's * may have put it here")]
    FromAnotherName,
}

impl Kept {
    pub(crate) fn yields_to_overwrite(self) -> bool {
        matches!(self, Self::Unmarked | Self::FromAnotherName)
    }
}

pub struct Guard {
    writes: Kind,
    pub overwrite: bool,
    /// Without links.
    inputs: HashSet<PathBuf>,
}

impl Guard {
    pub fn new<'a>(writes: Kind, overwrite: bool, inputs: impl IntoIterator<Item = &'a Path>) -> Self {
        let inputs = inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect();
        Self { writes, overwrite, inputs }
    }

    /// Whether `output` may be written from `input`. If a marked file is there, tells what that was made from.
    pub fn check(&self, input: Option<&Path>, output: &Path) -> Result<Option<Origin>, Kept> {
        // A device or a named pipe loses nothing, and opening one would wait for its other end.
        let Some(existing) = fs::metadata(output).ok().filter(fs::Metadata::is_file) else { return Ok(None) };
        let real = output.canonicalize().unwrap_or(output.into());
        let is_output =
            |input: &Path| input.is_file() && same_file::is_same_file(input, output).unwrap_or(false);
        if self.inputs.contains(&real) || input.is_some_and(is_output) {
            return Err(Kept::Input);
        } else if existing.len() == 0 {
            return Ok(None);
        }
        // What cannot be read is known by its name alone.
        let file = open(output).unwrap_or(Store::from(&[][..]));
        if Kind::of(output, &file.start()) != Some(self.writes) {
            return Err(Kept::OtherKind(self.writes.name()));
        }
        match origin_of(output, &file) {
            None if is_camera_original(output, &file) || is_camera_original(&real, &file) => {
                Err(Kept::CameraOriginal)
            }
            origin if self.overwrite => Ok(origin),
            None => Err(Kept::Unmarked),
            Some(origin) if origin.name != Origin::name_of(input) && one_pattern_matches(input, output) => {
                Err(Kept::FromAnotherName)
            }
            origin => Ok(origin),
        }
    }
}

fn open(path: &Path) -> Option<Store<'static>> {
    File::open(path).and_then(Store::of_file).ok()
}

/// Of a file that has no mark.
fn is_camera_original(path: &Path, file: &Store) -> bool {
    let is_unmarked =
        |raw: PathBuf| raw.is_file() && open(&raw).and_then(|file| origin_of(&raw, &file)).is_none();
    let mut beside = RAW_EXTENSIONS.iter().flat_map(|name| [name.to_string(), name.to_uppercase()]);
    match Format::of_content(&file.start()) {
        _ if has_raw_extension(path) || is_raw(file) => true,
        Ok(Format::Jpeg | Format::Heic) => {
            beside.any(|extension| is_unmarked(path.with_extension(extension)))
        }
        _ => false,
    }
}

/// Whether a shell's `*.jpg` gives both. On Windows it ignores case.
fn one_pattern_matches(input: Option<&Path>, output: &Path) -> bool {
    let folder = |path: &Path| Path::new(".").join(path).parent()?.canonicalize().ok();
    let extension = |path: &Path| path.extension().map(|extension| extension.to_ascii_lowercase());
    input.is_some_and(|input| extension(input) == extension(output) && folder(input) == folder(output))
}
