//! Finds where a JPEG ends in a pipe.

use std::io;

use super::application::{APP1, APP2};
use super::segments::{END, FIRST_RESTART, START};
use super::trailer::{self, MPF};
use crate::picture::frames::Recorded;

/// A frame of a film ends with its end marker. A photo, which has EXIF or XMP, goes on through the pictures
/// that it lists, and to the pipe's end if something other than the next JPEG follows them.
pub fn read_frame(pipe: &mut Recorded) -> io::Result<()> {
    let (mut is_photo, mut listed_end) = (false, 0);
    loop {
        pipe.advance_to(0xFF)?;
        if pipe.peek()? == Some(0xFF) {
            continue;
        }
        let marker = match *pipe.advance(1)? {
            [0 | START] => continue,
            [marker] if marker & !7 == FIRST_RESTART => continue,
            [END] => break,
            [marker] => marker,
            // The decoder says what is missing.
            _ => return Ok(()),
        };
        let length = pipe.advance(2)?.try_into().map_or(0, u16::from_be_bytes).saturating_sub(2);
        let offset = pipe.bytes.len();
        let data = pipe.advance(length.into())?;
        is_photo |= marker == APP1;
        if marker == APP2 && data.starts_with(MPF) {
            listed_end = trailer::listed_length(data).map_or(0, |length| offset + length);
        }
    }
    pipe.advance(listed_end.saturating_sub(pipe.bytes.len()) as u64)?;
    while is_photo && pipe.peek()? == Some(0) {
        pipe.advance(1)?;
    }
    if is_photo && pipe.peek()?.is_some_and(|next| next != 0xFF) {
        pipe.advance(u64::MAX)?;
    }
    Ok(())
}
