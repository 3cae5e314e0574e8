//! The parts of a file that an output does not get.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lost {
    Icc,
    GreyIcc,
    IncompleteIcc,
    Exif,
    ExifThumbnail,
    Previews,
    UnknownTags,
    Regions,
    StagePositions,
    DamagedXmp,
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
    MotionVideo,
    TrailingCaption,
    /// Those that a JPEG lists as its own.
    TrailingPictures,
    /// The frames after the first, in a file that is a stream of them.
    LaterPictures,
    /// So many bytes after the picture's end.
    Trailer(usize),
    /// By its number, from APP0 to APP15.
    JpegSegment(u8),
    PngChunk([u8; 4]),
    DamagedPngChunk([u8; 4]),
    TiffPreview,
    DamagedTiffEntries,
    MicroscopeTags,
    DamagedOme,
    ColourTable,
    Channel(String),
    SmallerLevels,
    DepthMap,
    OtherPictures,
    FitsHeader,
    FitsParts,
    PixelCards,
    ExrPart(String),
    ExrAttributes,
    /// Stands for the rest of a long list.
    More,
}

impl Lost {
    /// Whether it may be part of the picture, rather than a fact about it.
    pub fn holds_pixels(&self) -> bool {
        use Lost::*;
        matches!(self, GainMap | MotionVideo | TrailingPictures | LaterPictures | Trailer(_))
            || matches!(self, Channel(_) | SmallerLevels | ExrPart(_) | DepthMap | OtherPictures | FitsParts)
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
            Self::Previews => "previews of the whole picture",
            Self::UnknownTags => "the maker note or other large values, which may show what was cropped away",
            Self::Regions => "the regions, paths or guides that were marked on the old pixels",
            Self::StagePositions => "the stage positions, which are those of the whole frame",
            Self::DamagedXmp => "damaged XMP",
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
            Self::MotionVideo => "the motion photo's video",
            Self::TrailingCaption => "the caption and other IPTC data after the picture",
            Self::TrailingPictures => "the previews or other views after the picture",
            Self::LaterPictures => {
                "the frames or previews after the picture (frames are denoised only from standard input)"
            }
            Self::MicroscopeTags => "the microscope's own tags",
            Self::DamagedOme => "the damaged OME-XML",
            Self::ColourTable => "the colour table",
            Self::SmallerLevels => "the smaller levels of the mipmap",
            Self::DepthMap => "the depth map or portrait masks",
            Self::OtherPictures => "the file's other pictures",
            Self::FitsHeader => "the FITS header",
            Self::FitsParts => "the file's other parts (HDUs)",
            Self::PixelCards => "the FITS cards for distortion tables, plate solutions or detector sections",
            Self::More => "and more",
            Self::TiffPreview => "the embedded preview, mask or pyramid",
            Self::DamagedTiffEntries => "damaged TIFF entries",
            Self::ExrAttributes => "OpenEXR attributes",
            Self::Trailer(bytes) => return write!(f, "{bytes} bytes after the picture"),
            Self::JpegSegment(number) => return write!(f, "the JPEG segment APP{number}"),
            Self::PngChunk(kind) => return write!(f, "the PNG chunk {}", kind.escape_ascii()),
            Self::DamagedPngChunk(kind) => {
                return write!(f, "the damaged PNG chunk {}", kind.escape_ascii());
            }
            Self::ExrPart(name) => return write!(f, "the part {name}, which has another size"),
            Self::Channel(name) => return write!(f, "the channel {name}"),
        })
    }
}
