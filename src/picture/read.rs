//! From a file's bytes to a picture, within the limits.

use std::path::Path;

use super::{
    Buffer, FileError, Format, Layout, Metadata, Origin, Picture, PictureError, Raster, Store, codec,
    read_file,
};

pub const DEFAULT_MAX_PIXELS: u64 = 500_000_000;
/// In a stack. A stream may be endless.
const MOST_FRAMES: usize = 1_000_000;
/// Work is done row by row, so a row must be small.
const LONGEST_SIDE: usize = 1_000_000;
/// Tiles may overhang their picture, but together they cover at most four times its pixels, or this many.
const MOST_TILED_PIXELS: usize = 1 << 24;

/// Sees the header before any pixel is allocated, and may wait or refuse.
pub type Admit<'a> = dyn FnMut(Format, &Layout) -> Result<(), PictureError> + 'a;

impl Picture {
    /// Reads a file, whose content decides its format.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::read_with_digest(path).map(|(picture, _)| picture)
    }

    pub fn read_with_digest(path: &Path) -> Result<(Self, u64), FileError> {
        let decode = |bytes: Vec<u8>| {
            Ok((
                Self::decode(&bytes, DEFAULT_MAX_PIXELS, &mut |_, _| Ok(()))?,
                Store::from(&*bytes).digest()?,
            ))
        };
        read_file(path, DEFAULT_MAX_PIXELS).and_then(decode).map_err(|cause| FileError::new(path, cause))
    }

    pub fn decode(bytes: &[u8], max_pixels: u64, admit: &mut Admit) -> Result<Self, PictureError> {
        let format = Format::of_content(bytes)?;
        Self::decode_with(format, max_pixels, admit, |allocate| codec::decode(format, bytes, allocate))
    }

    /// From the header alone: the decoder is allowed no memory for pixels.
    pub fn layout_of(bytes: &[u8]) -> Option<Layout> {
        let mut found = None;
        let _ = codec::decode(Format::of_content(bytes).ok()?, bytes, &mut |layout| {
            found = Some(layout);
            Err(PictureError::OutOfMemory { bytes: 0 })
        });
        found
    }

    pub(super) fn decode_with(
        format: Format,
        max_pixels: u64,
        admit: &mut Admit,
        decode: impl FnOnce(&mut codec::Allocate) -> Result<Self, PictureError>,
    ) -> Result<Self, PictureError> {
        let _span = tracing::info_span!("decode").entered();
        let mut picture = decode(&mut |layout| {
            check_size([layout.width, layout.height], max_pixels)?;
            admit(format, &layout)?;
            Ok(Self::new(
                format,
                Raster::packed(layout, Buffer::zeroed(layout.bytes())?),
                Metadata::default(),
            ))
        })?;
        codec::mark::forget(&mut picture.metadata);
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
            planar: false,
            blank: None,
            is_measurement: false,
            parts: None,
            geometry: None,
            #[cfg(feature = "jpeg")]
            jpeg: None,
            #[cfg(feature = "y4m")]
            video: None,
        };
        Self { layout, samples, linear: false, metadata, warnings: Vec::new(), origin }
    }
}

pub fn check_size([width, height]: [usize; 2], max_pixels: u64) -> Result<(), PictureError> {
    let pixels = (width as u64).saturating_mul(height as u64);
    if pixels == 0 {
        Err(PictureError::NoPixels(width, height))
    } else if pixels > max_pixels {
        Err(PictureError::TooManyPixels { size: [width, height], limit: max_pixels })
    } else if width.max(height) > LONGEST_SIDE {
        Err(PictureError::BeyondLimit(format!(
            "{width}x{height} is beyond the limit of {LONGEST_SIDE} pixels a side"
        )))
    } else {
        Ok(())
    }
}

pub fn check_frames(count: usize) -> Result<(), PictureError> {
    let beyond = || PictureError::BeyondLimit(format!("it is beyond the limit of {MOST_FRAMES} frames"));
    (count <= MOST_FRAMES).then_some(()).ok_or_else(beyond)
}

pub fn check_tiles([across, down]: [usize; 2], [width, height]: [usize; 2]) -> Result<(), PictureError> {
    let covered =
        || width.checked_next_multiple_of(across)?.checked_mul(height.checked_next_multiple_of(down)?);
    let most = width.saturating_mul(height).saturating_mul(4).max(MOST_TILED_PIXELS);
    let beyond = || format!("tiles of {across}x{down} are beyond the limit for a {width}x{height} picture");
    covered().filter(|covered| *covered <= most).map(drop).ok_or_else(|| PictureError::BeyondLimit(beyond()))
}
