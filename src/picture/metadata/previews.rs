//! Finds the small copies of a picture that hide in its metadata. After a crop they would show what was cut away.
//!
//! Makers have countless places and codings for them, so a crop also drops what cannot be told free of one.

use std::ops::Range;

use memchr::memmem::{find, find_iter};

use super::directory::{BYTE, Directory, UNDEFINED, number, tag};
use super::{EXTENDED_XMP, JPEG_APP0, Lost, Metadata, colour};

/// Unknown data with more bytes than this, zeros aside, might be a picture without a signature.
const HARMLESS_BYTES: usize = 4096;
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
/// How JPEG, PNG, GIF, TIFF and WebP begin in base 64, and the first two in hexadecimal.
const SPELT_OUT: [&str; 8] =
    ["/9j/", "iVBORw0KGgo", "R0lGOD", "SUkqA", "TU0AK", "UklGR", "ffd8ff", "89504e47"];
/// IPTC's record 2 has a preview's format, its version and its data.
const IPTC_PREVIEW: Range<u8> = 200..203;

/// The first JPEG or PNG. One that does not end takes all the rest.
pub fn first_picture(bytes: &[u8]) -> Option<Range<usize>> {
    // Minolta overwrites a JPEG's first byte.
    let is_jpeg = |at: &usize| matches!(bytes[*at..], [0xFF, _, _, 0xC0..=0xC4 | 0xDB | 0xDD | 0xE0..=0xFE, ..] | [_, _, _, 0xDB, 0, ..]);
    let jpeg = find_iter(bytes, b"\xD8\xFF").filter_map(|at| at.checked_sub(1)).find(is_jpeg).map(|start| {
        // Its segments may hold a thumbnail with an end of its own.
        let mut at = start + 2;
        while let Some(&[0xFF, 0xC0..=0xCF | 0xDB..=0xFE, high, low]) = bytes.get(at..at + 4) {
            at += 2 + usize::from(u16::from_be_bytes([high, low]));
        }
        (start, bytes.get(at..).and_then(|scan| find(scan, b"\xFF\xD9")).map(|length| at + length + 2))
    });
    let png =
        find(bytes, PNG).map(|start| (start, find(&bytes[start..], b"IEND").map(|end| start + end + 4)));
    jpeg.into_iter().chain(png).min().map(|(start, end)| start..end.unwrap_or(bytes.len()))
}

pub fn holds_picture(bytes: &[u8]) -> bool {
    first_picture(bytes).is_some()
}

/// Whether text holds a picture as letters and digits. Such a word is long.
pub fn spells_picture(text: &[u8]) -> bool {
    let is_coded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=\r\n&#;".contains(byte);
    let begins_word = |at: usize| text.get(at..at + 60).is_some_and(|word| word.iter().all(is_coded));
    SPELT_OUT.iter().any(|start| find_iter(text, start).any(begins_word))
}

impl Metadata {
    /// From all but EXIF, XMP and Photoshop's resources, which follow the geometry in ways of their own.
    pub(super) fn drop_previews(&mut self, is_crop: bool) {
        if is_crop
            || self.trailer.as_ref().is_some_and(|trailer| trailer.is_only_previews(self.xmp.as_deref()))
        {
            self.lose_trailer();
        }
        // A long preview runs through several segments of one number.
        let is_preview =
            |data: &[u8]| data.starts_with(b"JFXX") || data.starts_with(b"FPXR") || holds_picture(data);
        let previews =
            Vec::from_iter(self.jpeg_segments.iter().filter(|(_, data)| is_preview(data)).map(|it| it.0));
        for (marker, data) in std::mem::take(&mut self.jpeg_segments) {
            match (data.starts_with(EXTENDED_XMP), is_crop) {
                (false, _) if previews.contains(&marker) => self.lose(Lost::Previews),
                (true, true) => self.lose(Lost::ExtendedXmp),
                (false, true) => self.lose(Lost::JpegSegment(marker - JPEG_APP0)),
                (_, false) => self.jpeg_segments.push((marker, data)),
            }
        }
        for (kind, data) in std::mem::take(&mut self.png_chunks) {
            let is_known =
                colour::PNG_CHUNKS.contains(&&kind) || matches!(&kind, b"sBIT" | b"bKGD" | b"tIME" | b"sCAL");
            match kind {
                _ if is_known => self.png_chunks.push((kind, data)),
                _ if holds_picture(&data) => self.lose(Lost::Previews),
                // These place the picture on a page, in pixels.
                _ if is_crop || matches!(&kind, b"oFFs" | b"vpAg" | b"caNv") => {
                    self.lose(Lost::PngChunk(kind))
                }
                _ => self.png_chunks.push((kind, data)),
            }
        }
        let shown =
            self.text.extract_if(.., |text| holds_picture(&text.value) || spells_picture(&text.value));
        if (shown.count() > 0) | self.iptc.as_mut().is_some_and(drop_iptc_preview) {
            self.lose(Lost::Previews);
        }
    }

    pub(super) fn drop_previews_in(&mut self, directory: &mut Directory, is_crop: bool) {
        directory.children.values_mut().for_each(|child| self.drop_previews_in(child, is_crop));
        directory.fields.retain(|&tag, field| {
            let is_note = matches!(tag, tag::MAKER_NOTE | tag::PRIVATE_DATA);
            let is_opaque = matches!(field.kind, BYTE | UNDEFINED);
            // A note's other values stay where its offsets say.
            while let Some(place) = is_note.then(|| first_picture(&field.bytes)).flatten() {
                field.bytes[place].fill(0);
                self.lose(Lost::Previews);
            }
            // DNG's large tags are tables of colour, and ImageJ's are labels.
            let is_known = matches!(tag, tag::ICC | tag::USER_COMMENT | tag::DNG_VERSION..) && !is_note;
            let is_large = || field.bytes.iter().filter(|byte| **byte != 0).count() > HARMLESS_BYTES;
            let lost = if is_opaque && holds_picture(&field.bytes)
                || tag == tag::XMP && spells_picture(&field.bytes)
            {
                Some(Lost::Previews)
            } else {
                (is_crop && is_opaque && !is_known && is_large()).then_some(Lost::UnknownTags)
            };
            lost.map(|lost| self.lose(lost)).is_none()
        });
    }
}

/// Says whether there was one. Each value has a marker, its record and number, and its length.
fn drop_iptc_preview(iptc: &mut Vec<u8>) -> bool {
    let (mut kept, mut rest) = (Vec::new(), &iptc[..]);
    while let &[0x1C, record, name, high, low, ..] = rest {
        // With its top bit, the length only counts the bytes of a longer one.
        let long = rest.get(5..5 + usize::from(low)).filter(|_| high >= 0x80);
        let length =
            long.map_or(number(&[high, low], true), |long| number(long, true).saturating_add(low.into()));
        let (value, later) = rest.split_at((length as usize).saturating_add(5).min(rest.len()));
        if record != 2 || !IPTC_PREVIEW.contains(&name) {
            kept.extend(value);
        }
        rest = later;
    }
    kept.extend(rest);
    std::mem::replace(iptc, kept).len() != iptc.len()
}
