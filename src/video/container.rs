//! The kinds of video file that are written.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Mp4,
    Mov,
    Matroska,
    WebM,
}

impl Container {
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "mp4" | "m4v" => Some(Self::Mp4),
            "mov" => Some(Self::Mov),
            "mkv" => Some(Self::Matroska),
            "webm" => Some(Self::WebM),
            _ => None,
        }
    }

    /// As ffmpeg calls it.
    pub(super) fn muxer(self) -> &'static str {
        match self {
            Self::Mp4 => "mp4",
            Self::Mov => "mov",
            Self::Matroska => "matroska",
            Self::WebM => "webm",
        }
    }

    pub fn has_boxes(self) -> bool {
        matches!(self, Self::Mp4 | Self::Mov)
    }

    /// `text` as padding, which may end a file, and which players pass over.
    pub fn padding(self, text: &str) -> Vec<u8> {
        const VOID_ELEMENT: u8 = 0xEC;
        let head = match self.has_boxes() {
            true => [(8 + text.len() as u32).to_be_bytes(), *b"free"].concat(),
            false => [&[VOID_ELEMENT][..], &(0x4000 | text.len() as u16).to_be_bytes()].concat(),
        };
        [&head, text.as_bytes()].concat()
    }
}
