//! Carries the data after a JPEG's end over to a new JPEG, and corrects the offsets that point into it.

use std::ops::Range;

use super::application::APP2;
use super::segments::{Segment, append};
use crate::picture::metadata::directory;
use crate::picture::metadata::{ISO_GAIN_MAP, Lost, Metadata, Trailer};
use crate::picture::{Format, codec::Pieces};

pub const MPF: &[u8] = b"MPF\0";
/// The tag of MPF's list of pictures. Each has 16 bytes, of which 4 to 8 are its length and 8 to 12 its offset.
const PICTURE_LIST: u16 = 0xB002;

pub fn read(metadata: &mut Metadata, file: &[u8], segments: &[Segment], bytes: &[u8]) {
    if bytes.iter().all(|byte| matches!(byte, 0 | 0xFF)) {
        return;
    }
    let find =
        |start| segments.iter().find(|segment| segment.marker == APP2 && segment.data.starts_with(start));
    let index = find(MPF).map(|segment| (segment.data.to_vec(), segment.offset));
    let gain_map_mark = find(ISO_GAIN_MAP).map(|segment| segment.data.to_vec());
    let is_announced = index.is_some() || gain_map_mark.is_some() || metadata.announces_trailer();
    // Kept, the frames of a film would pass for denoised ones.
    if !is_announced && Format::of_content(bytes) == Ok(Format::Jpeg) {
        return metadata.lose(Lost::LaterPictures);
    }
    metadata.trailer =
        Some(Trailer { bytes: bytes.into(), offset: file.len() - bytes.len(), index, gain_map_mark });
}

/// Where an MPF segment's data has the list's entries, and whether they are big-endian.
fn entries(index: &[u8]) -> Option<(impl Iterator<Item = usize> + use<>, bool)> {
    let (main, _) = directory::parse(&index[MPF.len()..])?;
    let Range { start, end } = main.place(PICTURE_LIST)?;
    Some(((0..(end - start) / 16).map(move |entry| MPF.len() + start + 16 * entry), main.big_endian))
}

/// How far the last picture that an MPF segment lists ends after the start of the segment's data.
pub fn listed_length(index: &[u8]) -> Option<usize> {
    let (entries, big_endian) = entries(index)?;
    let field = |at: usize| directory::number(&index[at..at + 4], big_endian) as usize;
    entries
        .filter(|entry| field(entry + 8) != 0)
        .map(|entry| MPF.len() + field(entry + 8) + field(entry + 4))
        .max()
}

/// Appends the segments that announce the trailer, and gives the place of MPF's data in `header`.
pub fn announce(trailer: &Trailer, header: &mut Vec<u8>) -> usize {
    trailer.gain_map_mark.iter().for_each(|mark| append(header, APP2, &[mark]));
    let index_at = header.len() + 4;
    trailer.index.iter().for_each(|(index, _)| append(header, APP2, &[index]));
    index_at
}

/// `pieces` are a whole JPEG, whose first has been through [`announce`].
pub fn write(trailer: &Trailer, index_at: usize, pieces: &mut Pieces) {
    let offset: usize = pieces.iter().map(Vec::len).sum();
    if let Some((index, old_index_at)) = &trailer.index
        && let Some((entries, big_endian)) = entries(index)
    {
        // MPF counts from its own segment, and gives the first picture the offset 0.
        let shift = ((offset - index_at) as u32).wrapping_sub((trailer.offset - old_index_at) as u32);
        for entry in entries.map(|entry| index_at + entry) {
            match &pieces[0][entry + 8..entry + 12] {
                [0, 0, 0, 0] => update(&mut pieces[0], entry + 4, big_endian, |_| offset as u32),
                _ => update(&mut pieces[0], entry + 8, big_endian, |old| old.wrapping_add(shift)),
            };
        }
    }
    let mut bytes = trailer.bytes.to_vec();
    move_afcp(&mut bytes, trailer.offset, offset);
    pieces.push(bytes);
}

/// AFCP, in which news desks keep captions, counts from the file's start. Its last 12 bytes point to
/// a header of 12, which 12 for each entry follow.
fn move_afcp(bytes: &mut [u8], from: usize, to: usize) -> Option<()> {
    let end = bytes.len().checked_sub(12)?;
    let big_endian = bytes[end..].strip_prefix(b"AXS").filter(|rest| b"!*".contains(&rest[0]))?[0] == b'!';
    let shift = |old: u32| old.wrapping_add(to as u32).wrapping_sub(from as u32);
    let start = (update(bytes, end + 4, big_endian, shift)? as usize).checked_sub(from)?;
    let count = directory::number(bytes.get(start + 6..start + 8)?, big_endian) as usize;
    (1..=count).try_for_each(|entry| update(bytes, start + 12 * entry + 8, big_endian, shift).map(drop))
}

/// Changes a number of four bytes, and gives the old one.
fn update(bytes: &mut [u8], at: usize, big_endian: bool, change: impl Fn(u32) -> u32) -> Option<u32> {
    let field = bytes.get_mut(at..)?.first_chunk_mut::<4>()?;
    let old = directory::number(field, big_endian) as u32;
    *field = if big_endian { change(old).to_be_bytes() } else { change(old).to_le_bytes() };
    Some(old)
}
