//! TIFF's tree of tagged values, which is also the structure of EXIF.

mod maker_note;
mod parse;
mod serialise;
pub mod tag;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

pub use maker_note::gather as gather_maker_note;
pub use parse::{Chain, parse};

use super::{Resolution, Unit};

pub const BYTE: u16 = 1;
pub const ASCII: u16 = 2;
pub const SHORT: u16 = 3;
pub const LONG: u16 = 4;
pub const RATIONAL: u16 = 5;
pub const UNDEFINED: u16 = 7;
pub const SIGNED_RATIONAL: u16 = 10;
pub const DOUBLE: u16 = 12;
pub const LONG8: u16 = 16;

/// The bytes of one value of each kind.
fn value_bytes(kind: u16) -> Option<usize> {
    match kind {
        1 | 2 | 6 | 7 | 129 => Some(1),
        3 | 8 => Some(2),
        4 | 9 | 11 | 13 => Some(4),
        5 | 10 | 12 | 16..=18 => Some(8),
        _ => None,
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub kind: u16,
    /// In the directory's byte order.
    pub bytes: Vec<u8>,
    /// Where the bytes were in the file, unless they have been replaced.
    pub offset: Option<usize>,
}

impl Field {
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes.split(|byte| *byte == 0).next().unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Directory {
    pub big_endian: bool,
    pub fields: BTreeMap<u16, Field>,
    /// The EXIF, GPS and interoperability directories, by the tags that point to them.
    pub children: BTreeMap<u16, Directory>,
    /// Micro-Manager writes the tag twice: for OME, and then for ImageJ.
    pub second_description: Option<Field>,
    /// Where its entries were in the file.
    pub table: Range<usize>,
    /// Whether entries were left out because they could not be read.
    pub damaged: bool,
}

impl Directory {
    pub fn empty_like(&self) -> Self {
        Self { big_endian: self.big_endian, ..Self::default() }
    }

    pub fn has(&self, tag: u16) -> bool {
        self.fields.contains_key(&tag)
    }

    pub fn bytes(&self, tag: u16) -> Option<&[u8]> {
        self.fields.get(&tag).map(|field| &field.bytes[..])
    }

    /// Where a value lay in the file, unless that was in the directory itself.
    pub fn place(&self, tag: u16) -> Option<Range<usize>> {
        self.fields.get(&tag).and_then(|field| field.offset.map(|offset| offset..offset + field.bytes.len()))
    }

    /// Of its entries and their values, in the file.
    pub fn end(&self) -> usize {
        let values = self.fields.keys().filter_map(|tag| self.place(*tag)).map(|place| place.end);
        values.chain(self.children.values().map(Self::end)).fold(self.table.end, usize::max)
    }

    /// Which is where microscopes' programs describe a stack.
    pub fn description(&self) -> Cow<'_, str> {
        self.fields.get(&tag::DESCRIPTION).map(Field::text).unwrap_or_default()
    }

    pub fn imagej_description(&self) -> Option<Cow<'_, str>> {
        let both = self.fields.get(&tag::DESCRIPTION).into_iter().chain(&self.second_description);
        both.map(Field::text).find(|text| text.starts_with("ImageJ="))
    }

    /// Empty for a tag of another kind.
    pub fn doubles(&self, tag: u16) -> Vec<f64> {
        let is_double = self.fields.get(&tag).is_some_and(|field| field.kind == DOUBLE);
        self.numbers(tag).into_iter().filter(|_| is_double).map(f64::from_bits).collect()
    }

    pub fn set_doubles(&mut self, tag: u16, values: &[f64]) {
        self.set_numbers(tag, DOUBLE, &Vec::from_iter(values.iter().map(|value| value.to_bits())));
    }

    /// In those tags for the picture's size that it has.
    pub fn set_sizes(&mut self, size: [usize; 2]) {
        let tags = [tag::WIDTH, tag::HEIGHT, tag::PIXEL_WIDTH, tag::PIXEL_HEIGHT];
        for (tag, side) in tags.into_iter().zip(size.into_iter().cycle()) {
            if self.has(tag) {
                self.set_numbers(tag, LONG, &[side as u64]);
            }
        }
        self.children.get_mut(&tag::EXIF).into_iter().for_each(|shot| shot.set_sizes(size));
    }

    /// Unsigned integers; a rational gives its numerator and its denominator.
    pub fn numbers(&self, tag: u16) -> Vec<u64> {
        let Some(field) = self.fields.get(&tag) else { return Vec::new() };
        field
            .bytes
            .chunks_exact(number_bytes(field.kind))
            .map(|bytes| number(bytes, self.big_endian))
            .collect()
    }

    pub fn number(&self, tag: u16) -> Option<u64> {
        let field = self.fields.get(&tag)?;
        Some(number(field.bytes.get(..number_bytes(field.kind))?, self.big_endian))
    }

    pub fn set_bytes(&mut self, tag: u16, kind: u16, mut bytes: Vec<u8>) {
        bytes.resize(bytes.len().next_multiple_of(value_bytes(kind).unwrap_or(1)), 0);
        self.fields.insert(tag, Field { kind, bytes, offset: None });
    }

    pub fn set_numbers(&mut self, tag: u16, kind: u16, numbers: &[u64]) {
        let bytes = numbers.iter().flat_map(|value| self.encode(*value, number_bytes(kind))).collect();
        self.set_bytes(tag, kind, bytes);
    }

    pub fn resolution(&self) -> Option<Resolution> {
        let ratio = |tag| match self.numbers(tag)[..] {
            [above, below] => Some(above as f64 / below as f64),
            _ => None,
        };
        let unit = match self.number(tag::RESOLUTION_UNIT) {
            Some(1) => Unit::None,
            Some(3) => Unit::Centimetre,
            _ => Unit::Inch,
        };
        Resolution::new([ratio(tag::X_RESOLUTION)?, ratio(tag::Y_RESOLUTION)?], unit)
    }

    pub fn set_resolution(&mut self, resolution: Resolution) {
        for (tag, count) in [tag::X_RESOLUTION, tag::Y_RESOLUTION].into_iter().zip(resolution.pixels) {
            self.set_numbers(tag, RATIONAL, &rational(count));
        }
        self.set_numbers(tag::RESOLUTION_UNIT, SHORT, &[resolution.unit as u64]);
    }

    fn encode(&self, value: u64, bytes: usize) -> Vec<u8> {
        if self.big_endian {
            value.to_be_bytes()[8 - bytes..].to_vec()
        } else {
            value.to_le_bytes()[..bytes].to_vec()
        }
    }
}

/// A numerator and a denominator.
pub fn rational(value: f64) -> [u64; 2] {
    let below = if value.fract() == 0.0 || value > 4e5 { 1.0 } else { 1e4 };
    [(value * below).round() as u64, below as u64]
}

fn number_bytes(kind: u16) -> usize {
    if matches!(kind, RATIONAL | SIGNED_RATIONAL) { 4 } else { value_bytes(kind).unwrap_or(1) }
}

pub fn number(bytes: &[u8], big_endian: bool) -> u64 {
    let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
    if big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
}
