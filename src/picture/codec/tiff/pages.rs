//! Finds the pictures among a TIFF's directories: one, or the frames of a stack.

use std::collections::HashSet;

use super::read::decode_page;
use crate::picture::codec::Allocate;
use crate::picture::metadata::directory::{Chain, Directory, tag};
use crate::picture::read::check_frames;
use crate::picture::{Format, Picture, PictureError, Store, is_raw};

/// Blank tiles may share their data, but a small file must not decode to a huge stack that way.
const MOST_REUSE: u64 = 16;

pub struct Pages {
    /// Where the chain stands before each page.
    places: Vec<Chain>,
    /// Frames whose pixels follow each other under one directory; otherwise 1.
    slices: usize,
    pub(super) has_previews: bool,
    pub(super) is_broken: bool,
    pub(super) is_imagej: bool,
    /// Whether its description gives its axes.
    pub(super) has_shape: bool,
    /// Whether tifffile wrote it from an array whose axes it was not told to be colours.
    pub(super) is_array: bool,
}

impl Pages {
    pub fn find(file: &Store) -> Result<Self, PictureError> {
        let fail = |cause: &str| PictureError::damaged(Format::Tiff, cause);
        let start = Chain::new(file).ok_or_else(|| fail("it ends too early"))?;
        let first = start.clone().next(file).ok_or_else(|| fail("its directory cannot be read"))?;
        let area = |each: &Directory| {
            [tag::WIDTH, tag::HEIGHT]
                .map(|side| each.number(side).unwrap_or(0) as f64)
                .iter()
                .product::<f64>()
        };
        if is_raw(file) {
            return Err(PictureError::Raw);
        }

        let (mut chain, mut seen, mut places, mut stored) = (start.clone(), HashSet::new(), Vec::new(), 0u64);
        let mut is_broken = false;
        while !chain.has_ended() && seen.insert(chain.at) {
            check_frames(seen.len())?;
            let place = chain.clone();
            let Some(each) = chain.next(file) else {
                is_broken = true;
                break;
            };
            // Cameras add a thumbnail without marking it as one.
            let is_second_and_last = seen.len() == 2 && chain.has_ended();
            let is_thumbnail =
                is_second_and_last && first.has(tag::MAKE) && 16.0 * area(&each) <= area(&first);
            if each.is_page() && !is_thumbnail {
                places.push(place);
                let lengths =
                    [tag::STRIP_BYTE_COUNTS, tag::TILE_BYTE_COUNTS].map(|tag| each.numbers(tag)).concat();
                stored = lengths.iter().fold(stored, |sum, length| sum + length.min(&(file.length() as u64)));
            }
        }
        let has_previews = seen.len() - usize::from(is_broken) > places.len().max(1);
        if places.is_empty() {
            places.push(start);
        }
        let (is_imagej, declared) =
            (first.imagej_description().is_some(), declared_frames(&first, area(&first)));
        let slices = if places.len() == 1 && is_plain(&first) { declared.max(1) } else { 1 };
        check_frames(slices)?;
        if is_broken && (places.len() > 1 || slices == 1 && has_unused_end(file, &first))
            || slices == 1 && places.len() > 1 && declared > places.len() && is_imagej
        {
            return Err(fail(&format!("the pages after the first {} are missing", places.len())));
        } else if first.number(tag::IMAGE_DEPTH).is_some_and(|depth| depth > 1) {
            return Err(PictureError::unsupported(
                "TIFF with a volume in one page",
                "save it as a page a slice",
            ));
        } else if stored > MOST_REUSE * file.length() as u64 {
            let cause =
                format!("its strips or tiles are beyond the limit of {MOST_REUSE} uses of the same data");
            return Err(PictureError::BeyondLimit(cause));
        }
        let shape = serde_json::from_str::<serde_json::Value>(&first.description()).unwrap_or_default();
        let is_array =
            shape["shape"].is_array() && !shape["axes"].as_str().is_some_and(|axes| axes.contains('S'));
        let has_shape = shape["shape"].is_array() || first.description().trim_end().ends_with("OME>");
        Ok(Self {
            has_shape,
            places,
            slices,
            is_array,
            has_previews,
            is_broken: is_broken && slices == 1,
            is_imagej,
        })
    }

    pub fn count(&self) -> usize {
        self.places.len() * self.slices
    }

    pub fn axes(&self, file: &Store) -> Vec<(char, usize)> {
        self.places[0].clone().next(file).map(|first| first.axes(self.count())).unwrap_or_default()
    }

    pub fn decode(
        &self,
        file: &Store,
        index: usize,
        allocate: &mut Allocate,
    ) -> Result<Picture, PictureError> {
        let (mut chain, slice) = (self.places[index / self.slices].clone(), index % self.slices);
        let mut page = chain.next(file).ok_or(PictureError::Changed)?;
        if slice > 0 {
            // The description and ImageJ's labels speak of the whole stack, and belong to its first page.
            page.second_description = None;
            page.fields.retain(|tag, _| !matches!(*tag, tag::DESCRIPTION | tag::IMAGEJ_COUNTS | tag::IMAGEJ));
        }
        decode_page(file, &page, slice, self, allocate)
    }
}

/// Whether more follows a page's last byte. If its pointer to the next leads nowhere, that is the rest of a
/// stack that was cut short; if nothing follows, only the pointer is wrong, unless the page promises more.
fn has_unused_end(file: &Store, page: &Directory) -> bool {
    const PADDING: u64 = 64;
    let pieces = [(tag::STRIP_OFFSETS, tag::STRIP_BYTE_COUNTS), (tag::TILE_OFFSETS, tag::TILE_BYTE_COUNTS)];
    let pieces = pieces
        .into_iter()
        .flat_map(|(starts, lengths)| page.numbers(starts).into_iter().zip(page.numbers(lengths)));
    let end = pieces.map(|(start, length)| start.saturating_add(length)).fold(page.end() as u64, u64::max);
    end.saturating_add(PADDING) < file.length() as u64
        || page.imagej_description().is_some_and(|text| text.contains("images="))
}

/// Whether more frames could follow its pixels.
fn is_plain(page: &Directory) -> bool {
    page.number(tag::COMPRESSION).unwrap_or(1) == 1 && page.has(tag::STRIP_OFFSETS)
}

/// As ImageJ, tifffile and MetaMorph state it when they write one directory for a whole stack; else 0.
fn declared_frames(page: &Directory, area: f64) -> usize {
    let description = page.description();
    let imagej = page
        .imagej_description()
        .and_then(|text| text.lines().find_map(|line| line.strip_prefix("images=")?.trim().parse().ok()));
    let tifffile = || {
        let json = serde_json::from_str::<serde_json::Value>(&description)
            .ok()
            .filter(|json| json["truncated"] == true)?;
        let samples: f64 = json["shape"].as_array()?.iter().filter_map(|length| length.as_f64()).product();
        Some((samples / area / page.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1) as f64) as usize)
    };
    let metamorph = page.bytes(tag::METAMORPH_PLANES).map(|planes| planes.len() / 8);
    imagej.or_else(tifffile).or(metamorph).unwrap_or(0)
}
