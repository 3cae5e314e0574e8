//! From a file's bytes to a picture, within the limits.

use std::path::Path;

use super::{
    Buffer, FileError, Format, Layout, Metadata, Origin, Picture, PictureError, Raster, codec, read_file,
};

pub const DEFAULT_MAX_PIXELS: u64 = 500_000_000;
/// In a stack. A stream may be endless.
pub const MOST_FRAMES: usize = 1_000_000;
/// Work is done row by row, so a row must be small.
const LONGEST_SIDE: usize = 1_000_000;

impl Picture {
    /// Reads a file, whose content decides its format.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        read_file(path, DEFAULT_MAX_PIXELS)
            .and_then(|bytes| Self::decode(&bytes, DEFAULT_MAX_PIXELS, &mut |_, _| Ok(())))
            .map_err(|cause| FileError::new(path, cause))
    }

    /// `admit` sees the header before any pixel is allocated, and may wait or refuse.
    pub fn decode(
        bytes: &[u8],
        max_pixels: u64,
        admit: &mut dyn FnMut(Format, &Layout) -> Result<(), PictureError>,
    ) -> Result<Self, PictureError> {
        let _span = tracing::info_span!("decode").entered();
        let format = Format::of_content(bytes)?;
        let mut picture = codec::decode(format, bytes, &mut |layout| {
            check_size([layout.width, layout.height], max_pixels)?;
            admit(format, &layout)?;
            Ok(Self::new(
                format,
                Raster::packed(layout, Buffer::zeroed(layout.bytes())?),
                Metadata::default(),
            ))
        })?;
        picture.linear = picture.metadata.says_linear().unwrap_or(picture.layout.depth.is_float());
        Ok(picture)
    }

    /// `pixels` are packed, and made from a file of this format.
    pub fn new(format: Format, Raster { layout, bytes: samples, .. }: Raster, metadata: Metadata) -> Self {
        let origin = Origin {
            format,
            depth: layout.depth,
            white_level: None,
            big_endian: false,
            #[cfg(feature = "jpeg")]
            jpeg: None,
        };
        Self { layout, samples, linear: false, metadata, warnings: Vec::new(), origin }
    }
}

pub fn check_size([width, height]: [usize; 2], max_pixels: u64) -> Result<(), PictureError> {
    let pixels = (width as u64).saturating_mul(height as u64);
    if pixels == 0 {
        Err(PictureError::NoPixels(width, height))
    } else if pixels > max_pixels {
        let limit = max_pixels as f64 / 1e6;
        Err(PictureError::BeyondLimit(format!(
            "{width}x{height} is beyond the limit of {limit} megapixels (see --max-pixels)"
        )))
    } else if width.max(height) > LONGEST_SIDE {
        Err(PictureError::BeyondLimit(format!(
            "{width}x{height} is beyond the limit of {LONGEST_SIDE} pixels a side"
        )))
    } else {
        Ok(())
    }
}
