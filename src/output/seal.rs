//! The seal ends the mark. It is a digest of all the file's other bytes, so any change to the file breaks it.

use std::hash::Hasher;
use std::path::Path;

use memchr::memmem;
use twox_hash::XxHash3_64;

use super::attribute;
use super::mark::{BLANK, Origin, START};
use crate::picture::{Format, Store};

/// A file may carry other files' marks, in an embedded picture for one. Each costs a reading of the whole.
const MOST_CANDIDATES: usize = 8;

/// Where a file has the mark's last line.
#[derive(Clone, Copy, Default, PartialEq)]
enum Room {
    #[default]
    Inside,
    /// A PNG chunk's checksum follows it, and so cannot be under the seal.
    BeforeChecksum,
    /// Y4M has none that ffmpeg would read past.
    Attribute,
}

impl Room {
    fn of(start: &[u8]) -> Self {
        match Format::of_content(start) {
            Ok(Format::Png) => Self::BeforeChecksum,
            Ok(Format::Y4m) => Self::Attribute,
            _ => Self::Inside,
        }
    }

    fn unsealed_bytes(self) -> usize {
        BLANK.len() + if self == Self::BeforeChecksum { 4 } else { 0 }
    }
}

fn last_line(mut rest_of_file: XxHash3_64, origin: Origin) -> String {
    let head = origin.head();
    rest_of_file.write(head.as_bytes());
    format!("{head}{:016x}", rest_of_file.finish())
}

/// Sees a file's bytes on their way out.
#[derive(Default)]
pub struct Sealer {
    hasher: XxHash3_64,
    length: usize,
    room: Room,
    /// Where the blank line was, and the checksum after it.
    blank: Option<(usize, Option<u32>)>,
}

/// What completes a file.
pub enum Seal {
    Bytes { at: usize, bytes: Vec<u8> },
    Attribute(String),
}

impl Sealer {
    /// Whether the bytes to come cannot hold the mark.
    pub fn is_past_the_mark(&self) -> bool {
        self.blank.is_some() || self.room == Room::Attribute
    }

    /// If the blank line is among the pieces, fills it in as though the file ended with them.
    pub fn pass(&mut self, pieces: &mut [Vec<u8>], origin: Origin) {
        let mut found = None;
        for (index, piece) in pieces.iter().enumerate() {
            if self.length == 0 {
                self.room = Room::of(piece);
            }
            match (!self.is_past_the_mark()).then(|| memmem::find(piece, BLANK.as_bytes())).flatten() {
                Some(at) => {
                    let end = at + self.room.unsealed_bytes();
                    let checksum = piece[at + BLANK.len()..end].try_into().ok().map(u32::from_be_bytes);
                    self.hasher.write(&piece[..at]);
                    self.hasher.write(&piece[end..]);
                    (self.blank, found) = (Some((self.length + at, checksum)), Some((index, at..end)));
                }
                None => self.hasher.write(piece),
            }
            self.length += piece.len();
        }
        if let (Some((index, place)), Seal::Bytes { bytes, .. }) = (found, self.seal(origin)) {
            pieces[index][place].copy_from_slice(&bytes);
        }
    }

    /// Bytes that are in the file already, and hold no mark of this run.
    pub fn pass_foreign(&mut self, piece: &[u8]) {
        self.hasher.write(piece);
        self.length += piece.len();
    }

    pub fn seal(&self, origin: Origin) -> Seal {
        let line = last_line(self.hasher.clone(), origin);
        let Some((at, checksum)) = self.blank else { return Seal::Attribute(line) };
        // A CRC is linear, so the rest of the chunk is not needed.
        let change = crc32fast::hash(BLANK.as_bytes()) ^ crc32fast::hash(line.as_bytes());
        let checksum = checksum.into_iter().flat_map(|old| (old ^ change).to_be_bytes());
        Seal::Bytes { at, bytes: line.bytes().chain(checksum).collect() }
    }
}

/// What the file at `path` was made from, if d4r wrote it and nothing has changed it since.
pub fn origin_of(path: &Path, file: &Store) -> Option<Origin> {
    let (room, length) = (Room::of(&file.start()), file.length());
    let verify = |line: &[u8], unsealed: std::ops::Range<usize>| {
        let (origin, mut hasher) = (Origin::parse(line)?, XxHash3_64::new());
        file.feed(0..unsealed.start, &mut hasher)?;
        file.feed(unsealed.end..length, &mut hasher)?;
        (last_line(hasher, origin).as_bytes() == line).then_some(origin)
    };
    if room == Room::Attribute {
        return verify(&attribute::get(path)?, 0..0);
    }
    let candidates = (0..length).step_by(Store::PIECE_BYTES).flat_map(|from| {
        let piece = file.get(from, (length - from).min(Store::PIECE_BYTES + START.len() - 1));
        Vec::from_iter(memmem::find_iter(&piece.unwrap_or_default(), START).map(|at| from + at))
    });
    candidates
        .take(MOST_CANDIDATES)
        .find_map(|at| verify(&file.get(at, BLANK.len())?, at..at + room.unsealed_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORIGIN: Origin = Origin { name: 1, content: 2, recipe: 3 };

    fn sealed(before: usize) -> Vec<u8> {
        let mut pieces = [vec![7; before], BLANK.into(), vec![9; 40]];
        Sealer::default().pass(&mut pieces, ORIGIN);
        pieces.concat()
    }

    fn read(bytes: &[u8]) -> Option<Origin> {
        origin_of(Path::new(""), &bytes.into())
    }

    #[test]
    fn a_mark_is_found_wherever_it_lies() {
        for before in Store::PIECE_BYTES - BLANK.len()..=Store::PIECE_BYTES {
            assert_eq!(read(&sealed(before)), Some(ORIGIN), "{before}");
        }
    }

    #[test]
    fn any_changed_added_or_missing_byte_breaks_the_seal() {
        let file = sealed(40);
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert_eq!((read(&changed), read(&file[..at])), (None, None), "{at}");
        }
        assert_eq!(read(&[&file[..], &[0]].concat()), None);
    }
}
