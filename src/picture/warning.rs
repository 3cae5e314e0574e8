//! The ways in which an output holds less than its input did.

use std::fmt;

use super::metadata::Lost;
use super::{Depth, Format};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Warning {
    NonFiniteReplaced {
        pixels: usize,
    },
    QualityIgnored(Format),
    AlphaFlattened(Format),
    GreyAsRgb(Format),
    DepthCut {
        format: Format,
        own: Depth,
        written: Depth,
    },
    LinearAsSrgb,
    Clipped {
        format: Format,
        depth: Depth,
    },
    PlanesElsewhere,
    StaleChecksum,
    GamutClipped,
    /// Names the one part of the file that was denoised.
    OnlyDenoised(String),
    NotKept {
        format: Format,
        lost: Vec<Lost>,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NonFiniteReplaced { pixels: 1 } => {
                f.write_str("1 non-finite pixel (NaN or infinity) was replaced by its neighbour")
            }
            Self::NonFiniteReplaced { pixels } => {
                write!(f, "{pixels} non-finite pixels (NaN or infinity) were replaced by their neighbours")
            }
            Self::QualityIgnored(format) => {
                write!(f, "`quality` has no effect: {} is written without loss", format.name())
            }
            Self::AlphaFlattened(format) => {
                write!(f, "{} holds no alpha: transparent parts are laid over white", format.name())
            }
            Self::GreyAsRgb(format) => write!(f, "{} holds no grey: written as RGB", format.name()),
            Self::DepthCut { format, own, written } => {
                let (format, own, written) = (format.name(), own.name(), written.name());
                write!(f, "{format} holds no {own} samples: the depth is cut to {written}")
            }
            Self::LinearAsSrgb => f.write_str("linear values are encoded with the sRGB curve"),
            Self::Clipped { format, depth } => {
                write!(f, "values above 1 or below 0 are clipped to fit {} {}", depth.name(), format.name())
            }
            Self::PlanesElsewhere => f.write_str(
                "its OME-XML names planes in other files: take their whole folder, so that the names lead to results",
            ),
            Self::StaleChecksum => f.write_str("its CHECKSUM fails: it has been changed or damaged since it was written"),
            Self::GamutClipped => f.write_str("it is made of layers, whose colours beyond sRGB's gamut are clipped"),
            Self::OnlyDenoised(part) => {
                write!(f, "only {part} is taken for the picture; the rest keeps its noise")
            }
            Self::NotKept { format, lost } => {
                let names: Vec<_> = lost.iter().map(Lost::to_string).collect();
                write!(f, "not kept in the {} output: {}", format.name(), names.join(", "))
            }
        }
    }
}
