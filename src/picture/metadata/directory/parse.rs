//! Reads the directories of a TIFF, a BigTIFF or an EXIF block, none of which is trusted.

use std::borrow::Cow;

use super::{Directory, Field, maker_note, number, tag, value_bytes};
use crate::picture::Store;

/// An EXIF block's main directory, and whether another follows it.
pub fn parse(block: &[u8]) -> Option<(Directory, bool)> {
    let store = Store::from(block);
    let mut chain = Chain::new(&store)?;
    Some((chain.next(&store)?, !chain.has_ended()))
}

/// A place in the chain of top-level directories, which are pages and previews. It may be a loop.
#[derive(Clone)]
pub struct Chain {
    big_endian: bool,
    /// The bytes of an offset or a count.
    word: usize,
    /// The offset of the next directory.
    pub at: usize,
    /// Whether an entry so far has claimed more than 4 GB.
    pub has_huge_entry: bool,
    /// Entries may all point at the same bytes, so what they can copy in total is capped.
    allowance: usize,
}

/// Pages may share values, such as a palette, up to this size.
const SHARED_BYTES: usize = 64 << 10;

impl Chain {
    pub fn new(file: &Store) -> Option<Self> {
        let (big_endian, word) = match *file.get(0, 4)? {
            [b'I', b'I', 42, 0] => (false, 4),
            [b'M', b'M', 0, 42] => (true, 4),
            [b'I', b'I', 43, 0] => (false, 8),
            [b'M', b'M', 0, 43] => (true, 8),
            // Olympus's and Panasonic's RAW files.
            [b'I', b'I', b'R', b'O' | b'S'] | [b'I', b'I', b'U', 0] => (false, 4),
            [b'M', b'M', b'O', b'R'] => (true, 4),
            _ => return None,
        };
        let chain = Self { big_endian, word, at: 0, has_huge_entry: false, allowance: 2 * file.length() };
        Some(Self { at: chain.number(&file.get(word, word)?)?, ..chain })
    }

    pub fn has_ended(&self) -> bool {
        self.at == 0
    }

    /// `None` at the end, or where the chain is broken.
    pub fn next(&mut self, file: &Store) -> Option<Directory> {
        self.allowance += SHARED_BYTES;
        let (directory, next) = self.directory(file, Some(self.at).filter(|at| *at != 0)?, 0)?;
        self.at = next;
        Some(directory)
    }

    fn take<'a>(&mut self, file: &'a Store, at: usize, length: usize) -> Option<Cow<'a, [u8]>> {
        let left = self.allowance.checked_sub(length)?;
        file.get(at, length).inspect(|_| self.allowance = left)
    }

    fn number(&self, bytes: &[u8]) -> Option<usize> {
        number(bytes, self.big_endian).try_into().ok()
    }

    /// Also gives the offset of the next directory.
    fn directory(&mut self, file: &Store, at: usize, depth: usize) -> Option<(Directory, usize)> {
        let (count_bytes, entry_bytes) = (if self.word == 8 { 8 } else { 2 }, 4 + 2 * self.word);
        let count = self.number(&file.get(at, count_bytes)?)?;
        let whole = count.checked_mul(entry_bytes)?;
        // A table that is cut short is refused, but not by the RAW decoder, so its entries are still looked at.
        let table = self.take(file, at + count_bytes, whole.min(file.length() - at - count_bytes))?;
        let place = at..at + count_bytes + table.len() + self.word;
        let mut directory = Directory { big_endian: self.big_endian, table: place, ..Directory::default() };
        for (place, entry) in (at + count_bytes..).step_by(entry_bytes).zip(table.chunks_exact(entry_bytes)) {
            directory.damaged |= self.entry(file, (place, entry), depth, &mut directory).is_none();
        }
        let next = file.get(at + count_bytes + table.len(), self.word);
        (table.len() == whole).then(|| (directory, next.and_then(|next| self.number(&next)).unwrap_or(0)))
    }

    fn entry(
        &mut self,
        file: &Store,
        (place, entry): (usize, &[u8]),
        depth: usize,
        directory: &mut Directory,
    ) -> Option<()> {
        let (tag, kind) = (self.number(&entry[..2])? as u16, self.number(&entry[2..4])? as u16);
        let (count, inline) = entry[4..].split_at(self.word);
        let length = self.number(count)?.checked_mul(value_bytes(kind)?)?;
        self.has_huge_entry |= length > u32::MAX as usize;
        let offset = if length > self.word { Some(self.number(inline)?) } else { None };
        let mut bytes =
            offset.map_or(Some(inline[..length.min(self.word)].into()), |at| self.take(file, at, length))?;
        if matches!(tag, tag::EXIF | tag::GPS | tag::INTEROPERABILITY) {
            let child_at = self.number(&inline[..length.min(self.word)]).filter(|_| depth < 2)?;
            if child_at != 0 {
                let (child, _) = self.directory(file, child_at, depth + 1)?;
                directory.damaged |= child.damaged;
                directory.children.insert(tag, child);
            }
            return Some(());
        }
        if let Some(at) = offset.filter(|_| tag == tag::MAKER_NOTE)
            && let Some(whole) = self.take(file, at, maker_note::true_length(&bytes, at))
        {
            bytes = whole;
        }
        let offset = offset.or(Some(place + 4 + self.word));
        let field = Field { kind, bytes: bytes.into_owned(), offset };
        if tag == tag::DESCRIPTION && directory.has(tag) {
            directory.second_description = Some(field);
        } else {
            directory.fields.insert(tag, field);
        }
        Some(())
    }
}
