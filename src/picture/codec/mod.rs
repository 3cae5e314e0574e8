//! One decoder and one encoder for each format.

mod deflate;
mod exr;
mod jpeg;
mod packed;
mod png;
mod pnm;
mod tiff;
mod webp;

pub use self::jpeg::Coding as JpegCoding;

use super::{Encoding, Format, Layout, Picture, PictureError};

/// Checks a header against the limits, and gives a blank picture to decode into.
type Allocate<'a> = dyn FnMut(Layout) -> Result<Picture, PictureError> + 'a;

/// A file, in pieces that were made in parallel and need not be copied together.
type Pieces = Vec<Vec<u8>>;

pub fn decode(format: Format, bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    match format {
        Format::Png => png::decode(bytes, allocate),
        Format::Jpeg => jpeg::decode(bytes, allocate),
        Format::Tiff => tiff::decode(bytes, allocate),
        Format::WebP => webp::decode(bytes, allocate),
        Format::Exr => exr::decode(bytes, allocate),
        Format::Pnm | Format::Pam => pnm::decode(bytes, allocate),
    }
}

/// The picture's layout must be one that the format holds. Takes the metadata that it writes.
pub fn encode(picture: &mut Picture, encoding: &Encoding) -> Result<Pieces, PictureError> {
    let pieces = match encoding.format {
        Format::Png => png::encode(picture),
        Format::Jpeg => jpeg::encode(picture, encoding.quality),
        Format::Tiff => tiff::encode(picture),
        Format::WebP => webp::encode(picture),
        Format::Exr => exr::encode(picture),
        Format::Pnm | Format::Pam => Ok(pnm::encode(picture, encoding.format == Format::Pam)),
    };
    pieces.map_err(|cause| PictureError::Encoder { format: encoding.format, cause })
}

/// How many rows an encoder gives to one thread at a time. It does not depend on the number of
/// threads, so neither does the file.
fn strip_rows(layout: &Layout) -> usize {
    ((1 << 20) / layout.row_bytes()).clamp(1, layout.height)
}
