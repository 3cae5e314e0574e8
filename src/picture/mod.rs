//! Pixels, codecs, metadata and transfer curves.

mod blanks;
mod buffer;
mod codec;
mod conform;
mod depth;
mod error;
mod file;
mod format;
mod frames;
mod geometry;
pub mod metadata;
mod offset;
mod parts;
mod raster;
mod read;
pub mod resample;
mod scale;
mod sensor_data;
mod sidecars;
mod stand_ins;
mod store;
mod transfer;
mod warning;
mod write;

use std::path::Path;

use rayon::prelude::*;

#[cfg(feature = "png")]
pub use codec::deflate::compress;
pub use codec::mark::MARK_PREFIX;
#[cfg(feature = "y4m")]
pub use codec::y4m::Frame as VideoFrame;
pub use depth::Depth;
pub use error::PictureError;
pub use file::{converted_format, read_file};
pub use format::{
    Format, RAW_EXTENSIONS, WRITTEN_FORMATS, has_raw_extension, has_sidecar_extension,
    has_unsupported_extension, has_video_extension, is_picture_file,
};
pub use frames::{Frame, Frames, Input, Sequence, read_pipe};
pub use geometry::{Crop, Orientation, nearest};
pub use metadata::Geometry;
pub use parts::Parts;
pub use raster::{Raster, View, ViewMut};
pub use read::{DEFAULT_MAX_PIXELS, check_size};
pub use scale::Scale;
pub use sensor_data::{Images, is_raw};
pub use sidecars::Sidecars;
pub use store::Store;
pub use transfer::{to_display, to_linear};
pub use warning::Warning;
pub use write::{Encoding, FrameCursor};

pub use buffer::{Buffer, Spares};
use metadata::Metadata;

/// A file that could not be read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct FileError {
    pub name: String,
    pub cause: String,
}

impl FileError {
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self { name: path.display().to_string(), cause: cause.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alpha {
    None,
    Straight,
    /// The colour has been multiplied by it.
    Premultiplied,
}

/// Samples are interleaved and in native byte order, with alpha last and rows from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub width: usize,
    pub height: usize,
    pub grey: bool,
    pub alpha: Alpha,
    pub depth: Depth,
}

impl Layout {
    /// From one to four channels: grey, grey and alpha, RGB, or RGB and alpha.
    pub fn with_channels([width, height]: [u32; 2], channels: usize, depth: Depth) -> Self {
        let alpha = if channels.is_multiple_of(2) { Alpha::Straight } else { Alpha::None };
        Self { width: width as usize, height: height as usize, grey: channels < 3, alpha, depth }
    }

    /// For a header, which does not say which way up its picture is: `judge` may accept either size.
    pub fn either_way_up<T, E>(&self, judge: impl Fn([usize; 2]) -> Result<T, E>) -> Result<T, E> {
        judge([self.width, self.height]).or_else(|error| judge([self.height, self.width]).map_err(|_| error))
    }

    pub fn has_alpha(&self) -> bool {
        self.alpha != Alpha::None
    }

    pub fn colours(&self) -> usize {
        if self.grey { 1 } else { 3 }
    }

    pub fn channels(&self) -> usize {
        self.colours() + usize::from(self.has_alpha())
    }

    pub fn pixel_bytes(&self) -> usize {
        self.channels() * self.depth.bytes()
    }

    pub fn row_bytes(&self) -> usize {
        self.width * self.pixel_bytes()
    }

    pub fn bytes(&self) -> usize {
        self.height * self.row_bytes()
    }

    pub fn values(&self, samples: &[u8]) -> Vec<f32> {
        let mut values = vec![0.0; samples.len() / self.depth.bytes()];
        self.depth.load(samples, &mut values);
        values
    }

    /// The colour of one pixel's values; grey gives three equal channels.
    pub fn rgb<T: Copy>(&self, pixel: &[T]) -> [T; 3] {
        if self.grey { [pixel[0]; 3] } else { [pixel[0], pixel[1], pixel[2]] }
    }

    pub fn opacity(&self, pixel: &[f32]) -> f32 {
        if self.has_alpha() { pixel[self.colours()] } else { 1.0 }
    }
}

/// How the file that a picture came from stored it, which its output follows where it can.
#[derive(Clone)]
struct Origin {
    format: Format,
    depth: Depth,
    /// White in the file, where that is less than the depth's largest value: 15 for four bits.
    white_level: Option<u16>,
    /// All pages of a TIFF have one byte order, which their metadata keeps.
    big_endian: bool,
    /// Whether a TIFF stored one channel after another.
    planar: bool,
    /// The value, with white at 1, that stands for nothing measured.
    blank: Option<f32>,
    /// Whether the file shows that its levels are to be measured: FITS, a map, or a frame of a stack.
    is_measurement: bool,
    parts: Option<Parts>,
    /// From the file's pixels to these, if they differ.
    geometry: Option<metadata::Geometry>,
    #[cfg(feature = "jpeg")]
    jpeg: Option<codec::JpegCoding>,
    #[cfg(feature = "y4m")]
    video: Option<std::sync::Arc<codec::y4m::Coding>>,
}

pub struct Picture {
    layout: Layout,
    samples: Buffer,
    /// Whether samples are proportional to light, rather than encoded for a display.
    pub linear: bool,
    metadata: Metadata,
    origin: Origin,
    /// Of its reading, to be given when it is written.
    warnings: Vec<Warning>,
}

impl Picture {
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Width and height, as stored.
    pub fn size(&self) -> [usize; 2] {
        [self.layout.width, self.layout.height]
    }

    pub fn is_grey(&self) -> bool {
        self.layout.grey
    }

    /// The colour profile of its display values, which are sRGB's curve of its samples if it is linear.
    #[cfg(feature = "icc")]
    pub fn display_profile(&self) -> Option<Vec<u8>> {
        let icc = self.metadata.icc.as_ref().filter(|_| !self.layout.grey)?;
        if self.linear { metadata::with_srgb_curve(icc) } else { Some(icc.clone()) }
    }

    pub fn is_measurement(&self) -> bool {
        self.origin.is_measurement
    }

    pub fn take_for_measurement(&mut self) {
        self.origin.is_measurement = true;
    }

    pub fn set_mark(&mut self, mark: String) {
        self.metadata.mark = Some(mark);
    }

    /// The format that the picture was read from.
    pub fn format(&self) -> Format {
        self.origin.format
    }

    /// The bytes of `count` pixels, from (`x`, `y`) rightwards.
    pub fn pixels(&self, x: usize, y: usize, count: usize) -> &[u8] {
        let pixel_bytes = self.layout.pixel_bytes();
        &self.samples[(y * self.layout.width + x) * pixel_bytes..][..count * pixel_bytes]
    }

    /// The same as values, with white at 1.
    pub fn values(&self, x: usize, y: usize, count: usize) -> Vec<f32> {
        self.layout.values(self.pixels(x, y, count))
    }

    pub fn view(&self) -> View<'_> {
        Raster::packed(self.layout, &self.samples)
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        Raster::packed(self.layout, &mut self.samples)
    }

    /// The colour as interleaved RGB with white at 1; grey gives three equal channels.
    pub fn rgb(&self) -> Vec<f32> {
        let Layout { width, height, .. } = self.layout;
        let channels = self.layout.channels();
        let mut rgb = vec![0.0; width * height * 3];
        rgb.par_chunks_mut(width * 3).enumerate().for_each(|(y, row)| {
            let values = self.values(0, y, width);
            for (colour, pixel) in row.as_chunks_mut().0.iter_mut().zip(values.chunks_exact(channels)) {
                *colour = self.layout.rgb(pixel);
            }
        });
        rgb
    }

    /// Replaces the colour and keeps alpha. Grey takes the channels' mean; integers round and clamp.
    pub fn set_rgb(&mut self, rgb: &[f32]) {
        let Layout { depth, grey, .. } = self.layout;
        for (pixel, colour) in
            self.samples.chunks_exact_mut(self.layout.pixel_bytes()).zip(rgb.chunks_exact(3))
        {
            let mean = [colour.iter().sum::<f32>() / 3.0];
            depth.store(if grey { &mean } else { colour }, pixel);
        }
    }

    pub fn copy(&self) -> Result<Self, PictureError> {
        Ok(self.with_samples(self.layout, Buffer::copy_of(&self.samples)?))
    }

    /// Other samples under this picture's metadata.
    fn with_samples(&self, layout: Layout, samples: Buffer) -> Self {
        Self {
            layout,
            samples,
            linear: self.linear,
            metadata: self.metadata.clone(),
            origin: self.origin.clone(),
            warnings: self.warnings.clone(),
        }
    }
}
