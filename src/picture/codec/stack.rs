//! The formats whose files hold stacks.

use super::Allocate;
use crate::picture::{Format, Picture, PictureError, Store};

/// Where a file has its frames.
pub enum StackIndex {
    #[cfg(feature = "tiff")]
    Tiff(super::tiff::Pages),
    #[cfg(feature = "fits")]
    Fits(super::fits::Cube),
}

impl StackIndex {
    /// `None` for a TIFF of one picture. Even a FITS file of one may have other parts of any size.
    pub fn find(format: Format, file: &Store) -> Result<Option<Self>, PictureError> {
        Ok(match format {
            #[cfg(feature = "tiff")]
            Format::Tiff => {
                Some(super::tiff::Pages::find(file)?).filter(|pages| pages.count() > 1).map(Self::Tiff)
            }
            #[cfg(feature = "fits")]
            Format::Fits => Some(Self::Fits(super::fits::Cube::find(file)?)),
            _ => None,
        })
    }

    pub fn format(&self) -> Format {
        match *self {
            #[cfg(feature = "tiff")]
            Self::Tiff(_) => Format::Tiff,
            #[cfg(feature = "fits")]
            Self::Fits(_) => Format::Fits,
        }
    }

    pub fn count(&self) -> usize {
        match *self {
            #[cfg(feature = "tiff")]
            Self::Tiff(ref pages) => pages.count(),
            #[cfg(feature = "fits")]
            Self::Fits(ref cube) => cube.frames,
        }
    }

    /// By tifffile's letters, slowest first.
    pub fn axes(&self, file: &Store) -> Vec<(char, usize)> {
        match *self {
            #[cfg(feature = "tiff")]
            Self::Tiff(ref pages) => pages.axes(file),
            #[cfg(feature = "fits")]
            Self::Fits(ref cube) => cube.axes(),
        }
    }

    pub fn decode(
        &self,
        file: &Store,
        number: usize,
        allocate: &mut Allocate,
    ) -> Result<Picture, PictureError> {
        match *self {
            #[cfg(feature = "tiff")]
            Self::Tiff(ref pages) => pages.decode(file, number, allocate),
            #[cfg(feature = "fits")]
            Self::Fits(ref cube) => cube.decode(file, number, allocate),
        }
    }
}
