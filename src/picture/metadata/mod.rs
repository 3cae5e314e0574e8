//! All that a file says beside its pixels, in a form that any format can be written from.
//!
//! An encoder takes what its format holds; what is left over is named in a warning.

#[cfg(feature = "tiff")]
mod axes;
mod channels;
mod colour;
pub mod directory;
mod exif;
#[cfg(feature = "exr")]
mod exr;
pub mod fits;
mod geometry;
mod geotiff;
#[cfg(feature = "icc")]
mod icc;
mod lost;
mod microscopy;
pub mod photoshop;
mod previews;
#[cfg(feature = "raw")]
pub mod properties;
mod sky;
mod trailer;
pub mod xml;
mod xmp;

use std::sync::Arc;

pub use channels::Channel;
pub use colour::{CICP_BT709, CICP_BT2020, CICP_LINEAR, CICP_SRGB, Recode, Space};
#[cfg(feature = "exr")]
pub use exr::ExrHeaders;
pub use geometry::Geometry;
#[cfg(feature = "icc")]
pub use icc::{LightCoder, with_srgb_curve};
pub use icc::{profile_of, srgb_profile};
pub use lost::Lost;
pub use previews::first_picture;
pub use trailer::{ISO_GAIN_MAP, Trailer};

/// No format of such a build holds a profile.
#[cfg(not(feature = "icc"))]
mod icc {
    pub fn profile_is_linear(_: &[u8]) -> Option<bool> {
        None
    }

    pub fn profile_of(_: &super::colour::Space, _: bool) -> Option<Vec<u8>> {
        None
    }

    pub fn light_curve(_: &[u8], _: Option<u8>) -> Option<Box<super::Recode>> {
        None
    }

    pub fn chromaticities(_: &[u8]) -> Option<[f32; 8]> {
        None
    }

    pub fn srgb_profile(_: bool) -> Option<Vec<u8>> {
        None
    }
}

const METRES_AN_INCH: f64 = 0.0254;
const JPEG_APP0: u8 = 0xE0;
const EXTENDED_XMP: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";

#[derive(Clone, Default)]
pub struct Metadata {
    pub icc: Option<Vec<u8>>,
    /// A TIFF structure. It stays byte for byte where it can, since maker notes hold offsets into it.
    pub exif: Option<Vec<u8>>,
    pub xmp: Option<Vec<u8>>,
    pub iptc: Option<Vec<u8>>,
    /// Photoshop's image resources other than IPTC: clipping paths, for one.
    pub photoshop: Vec<u8>,
    pub resolution: Option<Resolution>,
    pub text: Vec<Text>,
    /// Only the format that these came from can hold them.
    pub png_chunks: Vec<([u8; 4], Vec<u8>)>,
    pub jpeg_segments: Vec<(u8, Vec<u8>)>,
    pub trailer: Option<Trailer>,
    pub fits: Option<Arc<fits::FitsHeader>>,
    pub channels: Arc<[Channel]>,
    /// The colours in which ImageJ shows grey levels.
    pub colour_table: Option<Vec<u64>>,
    #[cfg(feature = "exr")]
    pub exr: Option<ExrHeaders>,
    /// Whether its OME-XML names other files, which this run may not restore.
    pub has_planes_elsewhere: bool,
    /// d4r's own, for the output.
    pub mark: Option<String>,
    /// What no output will get.
    lost: Vec<Lost>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolution {
    /// Across and down.
    pub pixels: [f64; 2],
    pub unit: Unit,
}

/// Numbered as in TIFF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Only the shape of a pixel is known.
    None = 1,
    Inch = 2,
    Centimetre = 3,
}

impl Resolution {
    /// `None` for values that say nothing.
    pub fn new(pixels: [f64; 2], unit: Unit) -> Option<Self> {
        let usable = pixels.iter().all(|count| count.is_finite() && *count > 0.0);
        (usable && (unit != Unit::None || pixels[0] != pixels[1])).then_some(Self { pixels, unit })
    }

    /// PNG and BMP count whole pixels a metre, which most often stand for whole pixels an inch.
    pub fn per_metre(counts: [f64; 2]) -> Option<Self> {
        let per_inch = counts.map(|count| (count * METRES_AN_INCH).round());
        if counts.iter().zip(per_inch).all(|(count, whole)| (whole / METRES_AN_INCH - count).abs() < 1.0) {
            Self::new(per_inch, Unit::Inch)
        } else {
            Self::new(counts.map(|count| count / 100.0), Unit::Centimetre)
        }
    }

    pub fn in_metres(&self) -> Option<[u32; 2]> {
        (self.unit != Unit::None)
            .then(|| self.per_inch().map(|count| (count / METRES_AN_INCH).round() as u32))
    }

    /// What programs write when nobody has chosen a resolution.
    fn is_a_default(&self) -> bool {
        self.unit == Unit::Inch && [[72.0; 2], [96.0; 2]].contains(&self.pixels)
    }

    pub fn per_inch(&self) -> [f64; 2] {
        self.pixels.map(|count| if self.unit == Unit::Centimetre { count * 2.54 } else { count })
    }
}

/// Keys are those of PNG: `Title`, `Author`, `Comment` and so on.
#[derive(Clone)]
pub struct Text {
    pub key: String,
    /// UTF-8, unless it came from a JPEG comment in some other encoding.
    pub value: Vec<u8>,
    /// The chunk that it came from, if any, which a PNG output copies.
    pub png_chunk: Option<([u8; 4], Vec<u8>)>,
}

impl Text {
    pub const COMMENT: &str = "Comment";

    pub fn new(key: &str, value: impl Into<Vec<u8>>) -> Self {
        Self { key: key.into(), value: value.into(), png_chunk: None }
    }

    /// For formats whose comments have no key.
    pub fn as_comment(&self) -> Vec<u8> {
        if self.key == Self::COMMENT {
            self.value.clone()
        } else {
            [self.key.as_bytes(), b": ", &self.value].concat()
        }
    }
}

impl Metadata {
    pub fn lose(&mut self, what: Lost) {
        // A damaged file may have any number of oddities.
        let what = if self.lost.len() < 20 || self.lost.contains(&what) { what } else { Lost::More };
        if !self.lost.contains(&what) {
            self.lost.push(what);
        }
    }

    /// Keeps only what colour and the shape of pixels depend on. The pixels must be upright.
    pub fn strip(&mut self) {
        let mut old = std::mem::take(self);
        self.exif = old.exif_colour_space();
        self.resolution =
            old.any_resolution().filter(|resolution| resolution.pixels[0] != resolution.pixels[1]);
        (self.icc, self.mark) = (old.icc.take(), old.mark.take());
        self.png_chunks = old.png_chunks;
        self.png_chunks.retain(|(kind, _)| colour::PNG_CHUNKS.contains(&kind));
        #[cfg(feature = "exr")]
        {
            self.exr = old.exr;
            self.exr.iter_mut().for_each(ExrHeaders::strip);
        }
        (self.channels, self.colour_table) = (old.channels, old.colour_table);
        self.lost = old.lost;
        self.lost.retain(Lost::holds_pixels);
        if old.fits.as_ref().is_some_and(|header| header.has_other_parts()) {
            self.lose(Lost::FitsParts);
        }
        self.fits = old.fits.map(|header| header.stripped().into());
    }

    /// All that no encoder has taken.
    pub fn into_left_over(mut self) -> Vec<Lost> {
        let parts = [
            (self.icc.is_some(), Lost::Icc),
            (self.exif.is_some(), Lost::Exif),
            (self.xmp.is_some(), Lost::Xmp),
            (self.iptc.is_some(), Lost::Iptc),
            (!self.photoshop.is_empty(), Lost::PhotoshopResources),
            (self.resolution.is_some(), Lost::Resolution),
            (!self.text.is_empty(), Lost::Text),
            (self.colour_table.is_some(), Lost::ColourTable),
            (self.fits.is_some(), Lost::FitsHeader),
            (self.fits.as_ref().is_some_and(|header| header.has_other_parts()), Lost::FitsParts),
            #[cfg(feature = "exr")]
            (self.exr.as_ref().is_some_and(ExrHeaders::have_attributes), Lost::ExrAttributes),
        ];
        // Every reader assumes sRGB, and the others only hint at how to store or present the samples.
        let has_srgb = self.png_chunks.iter().any(|(kind, _)| kind == b"sRGB");
        for (kind, _) in std::mem::take(&mut self.png_chunks) {
            if !(matches!(&kind, b"sRGB" | b"sBIT" | b"bKGD")
                || has_srgb && matches!(&kind, b"gAMA" | b"cHRM"))
            {
                self.lose(Lost::PngChunk(kind));
            }
        }
        for (marker, data) in std::mem::take(&mut self.jpeg_segments) {
            self.lose(if data.starts_with(EXTENDED_XMP) {
                Lost::ExtendedXmp
            } else {
                Lost::JpegSegment(marker - JPEG_APP0)
            });
        }
        let present = parts.into_iter().filter_map(|(present, what)| present.then_some(what));
        present.chain(self.lost).collect()
    }
}
