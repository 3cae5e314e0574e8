//! Tells a camera's RAW file from a picture.

use super::metadata::directory::{Chain, Directory, tag};
use super::{Format, PictureError, Store};

/// No RAW file's chain of directories is longer.
const LONGEST_CHAIN: usize = 16;

/// By its content. Many RAW files are TIFFs whose first page is a preview.
pub fn is_raw(file: &Store) -> bool {
    let is_preview_of_more = |first: &Directory| {
        first.has(tag::SUB_IMAGES) && (!first.is_page() || first.has(tag::MAKE) && !first.has(tag::WIDTH))
    };
    match Format::of_content(&file.start()) {
        Ok(Format::Tiff) => {
            let images = Images::of(file).directories;
            images.first().is_some_and(is_preview_of_more)
                || images.iter().any(|each| each.has(tag::DNG_VERSION) || each.holds_sensor_data())
        }
        other => other == Err(PictureError::Raw),
    }
}

/// The pictures of a RAW file that is laid out like a TIFF.
#[derive(Default)]
pub struct Images {
    /// Each of the chain, followed by those below it.
    pub directories: Vec<Directory>,
    /// Whether the chain does not end, or an entry claims more than a TIFF can hold.
    pub are_boundless: bool,
}

impl Images {
    pub fn of(file: &Store) -> Self {
        let (Some(mut chain), mut directories) = (Chain::new(file), Vec::new()) else {
            return Self::default();
        };
        for _ in 0..LONGEST_CHAIN {
            let Some(directory) = chain.next(file) else {
                return Self { directories, are_boundless: chain.has_huge_entry };
            };
            let (next, below) = (chain.at, directory.numbers(tag::SUB_IMAGES));
            directories.push(directory);
            for at in below.into_iter().take(LONGEST_CHAIN) {
                chain.at = at as usize;
                directories.extend(chain.next(file));
            }
            chain.at = next;
        }
        Self { directories, are_boundless: true }
    }
}

impl Directory {
    /// Neither a reduced copy nor a mask.
    pub fn is_page(&self) -> bool {
        self.number(tag::SUBFILE_TYPE).unwrap_or(0) & 0b101 == 0
    }

    pub fn holds_sensor_data(&self) -> bool {
        matches!(self.number(tag::PHOTOMETRIC), Some(tag::MOSAIC | tag::LINEAR_RAW))
    }
}
