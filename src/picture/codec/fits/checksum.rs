//! FITS's two checksums: `DATASUM` of a part's data, and `CHECKSUM`, which makes the whole part sum to all ones.

use std::ops::Range;

use crate::picture::metadata::fits::FitsHeader;
use crate::picture::{Format, PictureError, Store, Warning};

/// Of big-endian words, in ones' complement.
fn sum(file: &Store, range: Range<usize>, start: u32) -> Result<u32, PictureError> {
    file.pieces(range).try_fold(start, |sum, piece| {
        let mut piece = piece.ok_or(PictureError::Changed)?.into_owned();
        piece.resize(piece.len().next_multiple_of(4), 0);
        let words = piece.as_chunks().0.iter().map(|word| u64::from(u32::from_be_bytes(*word)));
        let fold = |sum: u64| (sum & 0xFFFF_FFFF) + (sum >> 32);
        Ok(fold(fold(words.sum::<u64>() + u64::from(sum))) as u32)
    })
}

/// Programs often change a header and leave `CHECKSUM` as it was, so that alone is no proof of damage.
pub fn check(
    file: &Store,
    header: &FitsHeader,
    [start, data, end]: [usize; 3],
) -> Result<Option<Warning>, PictureError> {
    let (stated, has_checksum) = (header.number::<u32>("DATASUM"), header.text("CHECKSUM").is_some());
    if stated.is_none() && !has_checksum {
        return Ok(None);
    }
    let of_data = sum(file, data..end, 0)?;
    if stated.is_some_and(|stated| stated != of_data) {
        let cause =
            "its data fails the checksum DATASUM (if a program has changed it on purpose, remove that card)";
        return Err(PictureError::damaged(Format::Fits, cause));
    }
    Ok((has_checksum && sum(file, start..data, of_data)? != u32::MAX).then_some(Warning::StaleChecksum))
}
