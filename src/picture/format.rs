//! The formats, told apart by content or by name, and what each can hold.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{Depth, Layout, PictureError};

pub const READ_FORMATS: &str =
    "PNG, JPEG, TIFF, WebP, OpenEXR, PNM, BMP, FITS, Y4M, HEIC, AVIF, JPEG XL and camera RAW";
pub const WRITTEN_FORMATS: &str = "PNG, JPEG, TIFF, WebP, OpenEXR, PNM, BMP, FITS, Y4M and DNG";

pub const RAW_EXTENSIONS: [&str; 26] = [
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "fff", "gpr", "iiq", "kdc", "mef", "mos", "mrw",
    "nef", "nrw", "orf", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
];
/// What cameras, editors, map programs and file managers keep beside pictures.
const SIDECAR_EXTENSIONS: [&str; 16] = [
    "aae", "csv", "db", "dop", "ini", "jgw", "json", "md", "pgw", "pp3", "prj", "tfw", "thm", "txt", "xml",
    "xmp",
];
/// Pictures that a folder run must report rather than pass over.
const UNSUPPORTED_EXTENSIONS: [&str; 2] = ["fz", "gif"];

/// A kind of picture file. Each needs its Cargo feature, and is read and written unless it says otherwise.
/// [`FileOptions`](crate::FileOptions) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
    /// TIFF or BigTIFF.
    Tiff,
    /// WebP, which is written without loss.
    WebP,
    /// OpenEXR.
    Exr,
    /// PBM, PGM or PPM.
    Pnm,
    /// The member of the PNM family that holds alpha.
    Pam,
    /// A linear DNG, which only a camera RAW file can become.
    Dng,
    /// BMP.
    Bmp,
    /// FITS.
    Fits,
    /// YUV4MPEG2 video, which is written only from itself.
    Y4m,
    /// HEIC, which is only read.
    Heic,
    /// AVIF, which is only read.
    Avif,
    /// JPEG XL, which is only read.
    JpegXl,
}

impl Format {
    const ONLY_READ: [Self; 3] = [Self::Heic, Self::Avif, Self::JpegXl];
    const WRITTEN: [Self; 11] = [
        Self::Png,
        Self::Jpeg,
        Self::Tiff,
        Self::WebP,
        Self::Exr,
        Self::Pnm,
        Self::Pam,
        Self::Dng,
        Self::Bmp,
        Self::Fits,
        Self::Y4m,
    ];

    /// The first is the one that new files get.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Png => &["png"],
            Self::Jpeg => &["jpg", "jpeg", "jpe", "jfif"],
            Self::Tiff => &["tif", "tiff"],
            Self::WebP => &["webp"],
            Self::Exr => &["exr"],
            Self::Pnm => &["pnm", "ppm", "pgm", "pbm"],
            Self::Pam => &["pam"],
            Self::Dng => &["dng"],
            Self::Bmp => &["bmp"],
            Self::Fits => &["fits", "fit", "fts"],
            Self::Y4m => &["y4m"],
            Self::Heic => &["heic", "heif", "hif"],
            Self::Avif => &["avif"],
            Self::JpegXl => &["jxl"],
        }
    }

    pub(crate) fn extension(self) -> &'static str {
        self.extensions()[0]
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Tiff => "TIFF",
            Self::WebP => "WebP",
            Self::Exr => "OpenEXR",
            Self::Pnm => "PNM",
            Self::Pam => "PAM",
            Self::Dng => "DNG",
            Self::Bmp => "BMP",
            Self::Fits => "FITS",
            Self::Y4m => "Y4M",
            Self::Heic => "HEIC",
            Self::Avif => "AVIF",
            Self::JpegXl => "JPEG XL",
        }
    }

    /// The usual ones come first, from the shallowest to the deepest.
    pub(crate) fn depths(self) -> &'static [Depth] {
        use Depth::*;
        match self {
            Self::Jpeg | Self::WebP | Self::Bmp => &[U8],
            Self::Png | Self::Pnm | Self::Pam => &[U8, U16],
            Self::Tiff => &[U8, U16, F16, F32, I8, I16, U32, I32, I64, F64],
            Self::Exr => &[F16, F32],
            Self::Dng | Self::Y4m => &[U16],
            Self::Fits => &[U8, U16, F32, I8, I16, U32, I32, I64, F64],
            Self::Heic | Self::Avif | Self::JpegXl => &[],
        }
    }

    pub(crate) fn longest_side(self) -> usize {
        match self {
            // The format allows 65535, but libjpeg reads no more than this.
            Self::Jpeg => 65500,
            Self::WebP => 16383,
            _ => i32::MAX as usize,
        }
    }

    pub(crate) fn holds_alpha(self) -> bool {
        !matches!(self, Self::Jpeg | Self::Pnm | Self::Fits)
    }

    /// Whether its frames can follow each other in a pipe.
    pub(crate) fn flows(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg | Self::Pnm | Self::Pam | Self::Y4m)
    }

    /// What a picture of this format is written as, unless another is asked for.
    pub(crate) fn for_output(self, layout: &Layout) -> Self {
        match layout.depth {
            _ if !Self::ONLY_READ.contains(&self) => self,
            Depth::U8 if !layout.has_alpha() => Self::Jpeg,
            _ => Self::Png,
        }
    }

    /// Whether the extension is that of a camera's RAW file, or of another format that d4r only reads.
    pub(crate) fn is_only_read(path: &Path) -> bool {
        has_raw_extension(path)
            || Self::ONLY_READ.iter().any(|format| format.extensions().contains(&&*extension(path)))
    }

    /// Whether it holds an ICC profile, EXIF and XMP.
    pub(crate) fn holds_photo_metadata(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg | Self::Tiff | Self::WebP)
    }

    /// Only formats that are written.
    pub(crate) fn of_extension(extension: &str) -> Option<Self> {
        let extension = extension.to_ascii_lowercase();
        Self::WRITTEN.into_iter().find(|format| format.extensions().contains(&extension.as_str()))
    }

    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        Self::of_extension(&extension(path))
    }

    /// The error says what the file is instead, and what to do about it.
    pub(crate) fn of_content(bytes: &[u8]) -> Result<Self, PictureError> {
        let at =
            |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
        let starts = |magics: &[&[u8]]| magics.iter().any(|magic| at(0, magic));
        match bytes {
            [] => Err(PictureError::EmptyFile),
            _ if starts(&[b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM", b"FOVb"])
                || (at(0, b"\0") && at(4, b"ftypcrx "))
                || (at(0, b"II") && at(6, b"HEAPCCDR"))
                || (at(0, b"II*\0") && (at(8, b"CR\x02") || at(8, b"IIII"))) =>
            {
                Err(PictureError::Raw)
            }
            [0x89, b'P', b'N', b'G', ..] => Ok(Self::Png),
            [0xFF, 0xD8, 0xFF, ..] => Ok(Self::Jpeg),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Ok(Self::Tiff),
            [0x76, 0x2F, 0x31, 0x01, ..] => Ok(Self::Exr),
            [b'P', b'1'..=b'6', next, ..] if next.is_ascii_whitespace() || *next == b'#' => Ok(Self::Pnm),
            [b'P', b'7', b'\n', ..] => Ok(Self::Pam),
            _ if at(0, b"RIFF") && at(8, b"WEBP") => Ok(Self::WebP),
            _ if at(4, b"ftypavi") => Ok(Self::Avif),
            _ if [b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf"].iter().any(|brand| at(4, *brand)) => {
                Ok(Self::Heic)
            }
            _ if at(0, b"GIF8") => {
                Err(PictureError::unsupported("GIF", "export a TIFF, PNG or JPEG, and denoise that"))
            }
            _ if at(0, b"\xFF\x0A") || at(4, b"JXL ") => Ok(Self::JpegXl),
            [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, 12 | 40 | 52 | 56 | 108 | 124, 0, ..] => {
                Ok(Self::Bmp)
            }
            _ if at(0, b"SIMPLE  =") => Ok(Self::Fits),
            _ if at(0, b"YUV4MPEG2 ") => Ok(Self::Y4m),
            _ if at(4, b"ftyp") || at(0, b"\x1A\x45\xDF\xA3") => Err(PictureError::StrayVideo),
            _ => Err(PictureError::UnknownFormat),
        }
    }
}

/// Enough for [`Format::of_content`].
pub fn first_bytes(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(16).read_to_end(&mut start).map(|_| start)
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub fn has_raw_extension(path: &Path) -> bool {
    RAW_EXTENSIONS.contains(&extension(path).as_str())
}

/// Its content may still be a picture's.
pub fn has_video_extension(path: &Path) -> bool {
    const EXTENSIONS: [&str; 24] = [
        "3g2", "3gp", "avi", "dv", "f4v", "flv", "m2t", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg",
        "mts", "mxf", "ogm", "ogv", "qt", "tod", "ts", "vob", "webm", "wmv",
    ];
    // TypeScript has this one too, and a transport stream begins with a G.
    let is_stream = || File::open(path).and_then(first_bytes).is_ok_and(|start| start.starts_with(b"G"));
    EXTENSIONS.contains(&extension(path).as_str()) && (extension(path) != "ts" || is_stream())
}

pub fn has_sidecar_extension(path: &Path) -> bool {
    SIDECAR_EXTENSIONS.contains(&extension(path).as_str())
}

pub fn has_unsupported_extension(path: &Path) -> bool {
    UNSUPPORTED_EXTENSIONS.contains(&extension(path).as_str())
}

/// Tells a folder's pictures and videos, readable or not, from hidden files, sidecars and the like.
pub fn is_picture_file(path: &Path) -> bool {
    let extension = extension(path);
    // A camera's .thm is a JPEG, but only the thumbnail of a video.
    if path.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b".")) || extension == "thm" {
        return false;
    }
    let holds_picture =
        || File::open(path).and_then(first_bytes).is_ok_and(|start| Format::of_content(&start).is_ok());
    Format::of_extension(&extension).is_some()
        || Format::is_only_read(path)
        || has_unsupported_extension(path)
        || has_video_extension(path)
        || (path.is_file() && holds_picture())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_not_taken_for_a_raw_signature() {
        for start in [b"P6\n# _HEAPCCDR", b"P6\n#ftypcrx __"] {
            assert_eq!(Format::of_content(start), Ok(Format::Pnm));
        }
        assert_eq!(Format::of_content(b"II\x1a\0\0\0HEAPCCDR"), Err(PictureError::Raw));
    }
}
