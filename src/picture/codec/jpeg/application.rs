//! The metadata in a JPEG's application segments and comments.

use super::segments::{APP0, CAPACITY, COMMENT, Segment, append};
use super::trailer::MPF;
use crate::picture::metadata::directory::tag;
use crate::picture::metadata::{ISO_GAIN_MAP, Lost, Metadata, Resolution, Text, Unit};

pub const APP1: u8 = APP0 + 1;
pub const APP2: u8 = APP0 + 2;
const APP11: u8 = APP0 + 11;
const APP13: u8 = APP0 + 13;
const APP14: u8 = APP0 + 14;
const APP15: u8 = APP0 + 15;

const JFIF: &[u8] = b"JFIF\0";
const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const ICC: &[u8] = b"ICC_PROFILE\0";
const PHOTOSHOP: &[u8] = b"Photoshop 3.0\0";
/// In the order of JFIF's numbers for them.
const UNITS: [Unit; 3] = [Unit::None, Unit::Inch, Unit::Centimetre];

/// Whether the pixels can be decoded without it. JFIF's and Adobe's say what the components are.
pub fn is_only_metadata(segment: &Segment) -> bool {
    let names_components = segment.data.starts_with(JFIF) || segment.data.starts_with(b"Adobe");
    matches!(segment.marker, APP0..=APP15 | COMMENT)
        && !(matches!(segment.marker, APP0 | APP14) && names_components)
}

pub fn read(segments: &[Segment]) -> Metadata {
    let (mut metadata, mut icc_parts, mut resources) = (Metadata::default(), Vec::new(), Vec::new());
    for &Segment { marker, data, .. } in segments {
        match marker {
            APP0 if data.starts_with(JFIF) => metadata.resolution = density(data),
            APP1 if data.starts_with(Metadata::EXIF_PREFIX) && metadata.exif.is_none() => {
                metadata.set_exif(data)
            }
            APP1 if data.starts_with(XMP) && metadata.xmp.is_none() => {
                metadata.xmp = Some(data[XMP.len()..].to_vec())
            }
            APP2 if data.starts_with(ICC) => icc_parts.extend(data[ICC.len()..].split_first_chunk::<2>()),
            // These go with the trailer.
            APP2 if data.starts_with(MPF) || data.starts_with(ISO_GAIN_MAP) => {}
            APP11 if data.starts_with(b"JP") => metadata.lose(Lost::ContentCredentials),
            APP13 if data.starts_with(PHOTOSHOP) => resources.extend(&data[PHOTOSHOP.len()..]),
            APP14 if data.starts_with(b"Adobe") => {}
            COMMENT => metadata.text.push(Text::new(Text::COMMENT, data.strip_suffix(&[0]).unwrap_or(data))),
            APP0..=APP15 => metadata.jpeg_segments.push((marker, data.to_vec())),
            _ => {}
        }
    }
    metadata.read_resources(&resources);
    icc_parts.sort_by_key(|([number, _], _)| *number);
    if let Some(([_, count], _)) = icc_parts.first() {
        if usize::from(*count) > icc_parts.len() {
            metadata.lose(Lost::IncompleteIcc);
        } else {
            icc_parts.dedup_by_key(|([number, _], _)| *number);
            metadata.icc = Some(icc_parts.iter().flat_map(|(_, part)| *part).copied().collect());
        }
    }
    metadata
}

fn density(jfif: &[u8]) -> Option<Resolution> {
    let &[unit, x_high, x_low, y_high, y_low] = jfif.get(7..)?.first_chunk()?;
    let pixels = [[x_high, x_low], [y_high, y_low]].map(|count| u16::from_be_bytes(count).into());
    Resolution::new(pixels, *UNITS.get(usize::from(unit))?)
}

/// Leaves in `metadata` what is too large for its segments.
pub fn write(metadata: &mut Metadata, file: &mut Vec<u8>) {
    // A camera's file begins with EXIF, and has no JFIF segment.
    if metadata.resolution.is_some() || metadata.exif.is_none() {
        let mut resolution =
            metadata.resolution.take().unwrap_or(Resolution { pixels: [1.0; 2], unit: Unit::None });
        if resolution.unit == Unit::Centimetre && resolution.pixels.iter().any(|count| count.fract() != 0.0) {
            resolution = Resolution { pixels: resolution.per_inch(), unit: Unit::Inch };
        }
        let [x, y] = resolution.pixels.map(|count| (count.round() as u16).max(1).to_be_bytes());
        append(file, APP0, &[JFIF, &[1, 2, resolution.unit as u8 - 1], &x, &y, &[0, 0]]);
    }
    let exif_fits = |exif: &Vec<u8>| Metadata::EXIF_PREFIX.len() + exif.len() <= CAPACITY;
    if !metadata.exif.as_ref().is_none_or(exif_fits) {
        metadata.edit_exif(|metadata, main| {
            let shot = main.children.get_mut(&tag::EXIF);
            let mut dropped = shot.is_some_and(|shot| shot.fields.remove(&tag::MAKER_NOTE).is_some());
            main.fields.retain(|_, field| {
                dropped |= field.bytes.len() > 4096;
                field.bytes.len() <= 4096
            });
            if dropped {
                metadata.lose(Lost::LargeExifEntries);
            }
        });
    }
    if let Some(exif) = metadata.exif.take_if(|exif| exif_fits(exif)) {
        append(file, APP1, &[Metadata::EXIF_PREFIX, &exif]);
    }
    if let Some(xmp) = metadata.xmp.take_if(|xmp| XMP.len() + xmp.len() <= CAPACITY) {
        append(file, APP1, &[XMP, &xmp]);
    }
    let icc_room = CAPACITY - ICC.len() - 2;
    if let Some(icc) = metadata.icc.take_if(|icc| icc.len() <= 255 * icc_room) {
        for (index, part) in icc.chunks(icc_room).enumerate() {
            append(file, APP2, &[ICC, &[index as u8 + 1, icc.len().div_ceil(icc_room) as u8], part]);
        }
    }
    for part in metadata.take_resources().chunks(CAPACITY - PHOTOSHOP.len()) {
        append(file, APP13, &[PHOTOSHOP, part]);
    }
    for (marker, data) in metadata.jpeg_segments.drain(..) {
        append(file, marker, &[&data]);
    }
    for text in metadata.text.drain(..) {
        text.as_comment().chunks(CAPACITY).for_each(|part| append(file, COMMENT, &[part]));
    }
}
