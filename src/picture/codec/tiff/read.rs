//! Finds the picture among a TIFF's directories, and its metadata among the tags.

use super::storage::Storage;
use crate::picture::codec::Allocate;
use crate::picture::metadata::directory::{self, Directory, tag};
use crate::picture::metadata::{Lost, Metadata};
use crate::picture::{Format, Picture, PictureError};

/// The subfile types of a reduced copy and of a mask.
const NOT_A_PAGE: u64 = 0b101;
/// The photometric interpretations of a sensor's mosaic and of linear RAW.
const RAW_COLOUR: [u64; 2] = [32803, 34892];

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let chain = directory::parse(bytes)
        .ok_or_else(|| PictureError::damaged(Format::Tiff, "its directory cannot be read"))?;
    let is_page = |each: &&Directory| each.number(tag::SUBFILE_TYPE).unwrap_or(0) & NOT_A_PAGE == 0;
    let pages: Vec<_> = chain.iter().filter(is_page).collect();
    let is_raw = |each: &Directory| {
        each.has(tag::DNG_VERSION)
            || each.number(tag::PHOTOMETRIC).is_some_and(|kind| RAW_COLOUR.contains(&kind))
    };
    // A RAW file's first directory is a preview, with the sensor's data below it.
    if chain.iter().any(is_raw) || chain[0].has(tag::SUB_IMAGES) && !is_page(&&chain[0]) {
        return Err(PictureError::Raw);
    }
    if pages.len() > 1 {
        let what = format!("a TIFF of {} pages", pages.len());
        return Err(PictureError::unsupported(what, "split it into one file a page"));
    }
    let page = pages.first().copied().unwrap_or(&chain[0]);
    let storage = Storage::new(page)?;
    let mut picture = allocate(storage.layout)?;
    storage.decode(bytes, &mut picture.samples)?;
    picture.origin.white_level = storage.white_level();
    picture.metadata = metadata(page);
    if chain.len() > 1 || page.has(tag::SUB_IMAGES) {
        picture.metadata.lose(Lost::TiffPreview);
    }
    if storage.unused_channels() > 0 {
        picture.metadata.lose(Lost::ExtraChannels(storage.unused_channels()));
    }
    Ok(picture)
}

fn metadata(page: &Directory) -> Metadata {
    let (mut metadata, mut exif) = (Metadata::default(), page.empty_like());
    for (&tag, field) in &page.fields {
        match tag {
            tag::ICC => metadata.icc = Some(field.bytes.clone()),
            tag::XMP => metadata.xmp = Some(field.bytes.clone()),
            tag::IPTC => metadata.iptc = Some(field.bytes.clone()),
            tag::PHOTOSHOP => metadata.read_resources(&field.bytes),
            tag::PHOTOSHOP_LAYERS => metadata.lose(Lost::PhotoshopLayers),
            _ if tag::is_structural(tag) => {}
            _ => drop(exif.fields.insert(tag, field.clone())),
        }
    }
    if page.damaged {
        metadata.lose(Lost::DamagedTiffEntries);
    }
    metadata.resolution = page.resolution();
    exif.children = page.children.clone();
    let is_routine = |tag: &u16| match *tag {
        tag::X_RESOLUTION | tag::Y_RESOLUTION | tag::RESOLUTION_UNIT => true,
        tag::ORIENTATION => page.number(tag::ORIENTATION) == Some(1),
        _ => false,
    };
    if !exif.children.is_empty() || !exif.fields.keys().all(is_routine) {
        metadata.exif = Some(exif.serialise(false));
    }
    metadata
}
