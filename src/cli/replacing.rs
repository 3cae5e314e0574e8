//! Keeps a mistyped command from replacing a file of another kind than it writes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::failure::{Failure, Outcome};
use crate::picture::{Format, holds_mosaic};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Picture,
    Model,
    Page,
}

impl Kind {
    /// By its content. The name decides only for what is unknown, which may be a damaged output.
    fn of(path: &Path, start: &[u8]) -> Option<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match start {
            // A RAW file may pass for a TIFF.
            _ if Format::is_only_read(path) && Format::of_path(path).is_none() => None,
            _ if holds_mosaic(path) => None,
            _ if Format::of_content(start).is_ok() => Some(Self::Picture),
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Some(Self::Model),
            _ if start.to_ascii_lowercase().starts_with(b"<!doctype html") => Some(Self::Page),
            _ if extension == "safetensors" => Some(Self::Model),
            _ if extension == "html" || extension == "htm" => Some(Self::Page),
            _ => Format::of_path(path).map(|_| Self::Picture),
        }
    }

    /// Refuses an `output` that holds something else.
    pub fn may_replace(self, output: &Path) -> Outcome {
        let mut start = Vec::new();
        let read = output.is_file().then(|| File::open(output)?.take(32).read_to_end(&mut start));
        if matches!(read, None | Some(Ok(0))) || Self::of(output, &start) == Some(self) {
            return Ok(());
        }
        let kind = match self {
            Self::Picture => "a picture such as d4r writes",
            Self::Model => "a model",
            Self::Page => "a web page",
        };
        Err(Failure::Usage(format!(
            "{} exists and is not {kind}: choose another OUT, or remove it first",
            output.display()
        )))
    }
}
