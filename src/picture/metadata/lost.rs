//! The parts of a file that an output does not get.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lost {
    Icc,
    GreyIcc,
    IncompleteIcc,
    Exif,
    ExifThumbnail,
    LargeExifEntries,
    DamagedExifEntries,
    Xmp,
    ExtendedXmp,
    Iptc,
    PhotoshopResources,
    DamagedPhotoshopResources,
    PhotoshopLayers,
    Resolution,
    Text,
    ContentCredentials,
    GainMap,
    /// So many bytes after a JPEG's end.
    Trailer(usize),
    /// By its number, from APP0 to APP15.
    JpegSegment(u8),
    PngChunk([u8; 4]),
    DamagedPngChunk([u8; 4]),
    TiffPreview,
    DamagedTiffEntries,
    ExtraChannels(usize),
    NamedChannel(String),
    ExrAttributes,
}

impl Lost {
    /// Whether it may be part of the picture, rather than a fact about it.
    pub fn holds_pixels(&self) -> bool {
        matches!(self, Self::GainMap | Self::Trailer(_) | Self::ExtraChannels(_) | Self::NamedChannel(_))
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Icc => "the ICC profile",
            Self::GreyIcc => "the grey ICC profile",
            Self::IncompleteIcc => "the incomplete ICC profile",
            Self::Exif => "EXIF",
            Self::ExifThumbnail => "the EXIF thumbnail",
            Self::LargeExifEntries => "the maker note or other large EXIF entries",
            Self::DamagedExifEntries => "damaged EXIF entries",
            Self::Xmp => "XMP",
            Self::ExtendedXmp => "extended XMP",
            Self::Iptc => "IPTC",
            Self::PhotoshopResources => "Photoshop resources",
            Self::DamagedPhotoshopResources => "damaged Photoshop resources",
            Self::PhotoshopLayers => "Photoshop layers",
            Self::Resolution => "the resolution",
            Self::Text => "text comments",
            Self::ContentCredentials => "content credentials, which sign the old pixels",
            Self::GainMap => "the HDR gain map",
            Self::TiffPreview => "the embedded preview or mask",
            Self::DamagedTiffEntries => "damaged TIFF entries",
            Self::ExrAttributes => "OpenEXR attributes",
            Self::Trailer(bytes) => {
                return write!(f, "{bytes} bytes after the picture (a preview, gain map or video)");
            }
            Self::JpegSegment(number) => return write!(f, "the JPEG segment APP{number}"),
            Self::PngChunk(kind) => return write!(f, "the PNG chunk {}", kind.escape_ascii()),
            Self::DamagedPngChunk(kind) => {
                return write!(f, "the damaged or oversized PNG chunk {}", kind.escape_ascii());
            }
            Self::ExtraChannels(count) => return write!(f, "{count} extra channel(s)"),
            Self::NamedChannel(name) => return write!(f, "the channel {name}"),
        })
    }
}
