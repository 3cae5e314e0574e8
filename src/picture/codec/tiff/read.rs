//! Makes a picture of one page, and its metadata of the tags.

use super::storage::Storage;
use super::{Pages, WHITE_IS_ZERO};
use crate::picture::codec::Allocate;
use crate::picture::metadata::directory::{ASCII, Directory, tag};
use crate::picture::metadata::{Channel, Lost, Metadata};
use crate::picture::{Buffer, Layout, Parts, Picture, PictureError, Raster, Store, Warning};

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let file = Store::from(bytes);
    match Pages::find(&file)? {
        pages if pages.count() == 1 => pages.decode(&file, 0, allocate),
        pages => Err(PictureError::Stack(pages.count())),
    }
}

/// `slice` counts the frames whose pixels come between the page's own and those that are wanted.
pub fn decode_page(
    file: &Store,
    page: &Directory,
    slice: usize,
    pages: &Pages,
    allocate: &mut Allocate,
) -> Result<Picture, PictureError> {
    let colour_table = colour_table(page).filter(|_| pages.is_imagej);
    let storage = Storage::new(page, slice, colour_table.is_some())?;
    let (layout, others) = (storage.layout, storage.other_channels);
    let mut picture = allocate(layout)?;
    picture.metadata = metadata(page);
    picture.metadata.colour_table = colour_table;
    (picture.origin.white_level, picture.origin.big_endian) = (storage.white_level(), page.big_endian);
    // Many programs read only interleaved samples, so planes stay only where they are the data's shape.
    let is_planar = page.number(tag::PLANAR) == Some(2) && layout.channels() + others > 1;
    picture.origin.planar = is_planar && (pages.has_shape || page.has(tag::GEO_KEYS) || others > 0);
    picture.origin.is_measurement = page.has(tag::GEO_KEYS) || page.has(tag::GDAL_NO_DATA);
    // tifffile stores any array of three or four frames as planes of colour.
    picture.origin.parts = (picture.origin.planar && pages.is_array).then_some(Parts::Planes);
    if let Some(Ok(level)) = page.fields.get(&tag::GDAL_NO_DATA).map(|field| field.text().trim().parse()) {
        picture.set_blank_level(level);
    }
    if others == 0 {
        storage.decode(file, &mut picture.samples)?;
    } else {
        let pixel_bytes = storage.pixel_bytes();
        let mut all = Buffer::zeroed(layout.width * layout.height * pixel_bytes)?;
        storage.decode(file, &mut all)?;
        let pick = |first: usize, bytes: usize, samples: &mut [u8]| {
            let pixels = samples.chunks_exact_mut(bytes).zip(all.chunks_exact(pixel_bytes));
            pixels.for_each(|(some, all)| some.copy_from_slice(&all[first..first + bytes]));
        };
        pick(0, layout.pixel_bytes(), &mut picture.samples);
        let grey = Layout::with_channels(picture.size().map(|side| side as u32), 1, layout.depth);
        let channel = |index: usize| {
            let mut plane = Raster::packed(grey, Buffer::zeroed(grey.bytes())?);
            pick(index * grey.pixel_bytes(), grey.pixel_bytes(), &mut plane.bytes);
            Ok(Channel { name: (index + 1).to_string(), part: 0, plane })
        };
        picture.metadata.channels =
            (layout.channels()..).take(others).map(channel).collect::<Result<_, PictureError>>()?;
        picture.warnings.extend(layout.grey.then(|| Warning::OnlyDenoised("the first channel".into())));
    }
    if pages.has_previews || page.has(tag::SUB_IMAGES) {
        picture.metadata.lose(Lost::TiffPreview);
    }
    if pages.is_broken {
        picture.metadata.lose(Lost::DamagedTiffEntries);
    }
    Ok(picture)
}

/// One that only tints or inverts measured levels: it changes little from one entry to the next.
fn colour_table(page: &Directory) -> Option<Vec<u64>> {
    if page.number(tag::PHOTOMETRIC) == Some(WHITE_IS_ZERO) && page.number(tag::BITS_PER_SAMPLE) >= Some(8) {
        return Some((0..3 * 256).map(|at| (255 - at % 256) * 257).collect());
    }
    let table = page.numbers(tag::COLOUR_MAP);
    let is_smooth = |colour: &[u64]| colour.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 32 << 8);
    (table.len() == 3 * 256 && table.chunks(256).all(is_smooth)).then_some(table)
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
            _ if tag::is_tied_to_its_file(tag) => metadata.lose(Lost::MicroscopeTags),
            _ if tag::is_structural(tag) => {}
            _ => drop(exif.fields.insert(tag, field.clone())),
        }
    }
    // Each frame is written with a directory of its own.
    if let Some((before, after)) = page.description().split_once("\"truncated\": true") {
        exif.set_bytes(tag::DESCRIPTION, ASCII, format!("{before}\"truncated\": false{after}\0").into());
    }
    if page.damaged {
        metadata.lose(Lost::DamagedTiffEntries);
    }
    metadata.resolution = page.resolution();
    (exif.children, exif.second_description) = (page.children.clone(), page.second_description.clone());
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
