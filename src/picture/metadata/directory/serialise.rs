//! Writes one directory, with its children, as a page of a TIFF or as an EXIF block.

use std::ops::Range;

use super::{Directory, LONG, LONG8, maker_note, tag, value_bytes};

/// A maker note that lay further in than this is moved, so that the block still fits a JPEG.
const FURTHEST_MAKER_NOTE: usize = 32 << 10;

impl Directory {
    /// With the file's header, as the only directory.
    pub fn serialise(&self, big_tiff: bool) -> Vec<u8> {
        self.serialise_page(big_tiff, 0, 0)
    }

    /// To be written at `start`, where 0 brings the file's header. `next` is the next page's start, or 0.
    pub fn serialise_page(&self, big_tiff: bool, start: usize, next: usize) -> Vec<u8> {
        let word = if big_tiff { 8 } else { 4 };
        let mut writer = Writer { bytes: Vec::new(), word, start, end: start, pinned: 0..0 };
        if start == 0 {
            let version: &[u64] = if big_tiff { &[43, 8, 0] } else { &[42] };
            writer.bytes.extend(if self.big_endian { b"MM" } else { b"II" });
            writer.bytes.extend(version.iter().flat_map(|value| self.encode(*value, 2)));
            writer.end = 2 * word;
            // A maker note may hold offsets that only its maker knows of, so it is safest where it was.
            let note = self.children.get(&tag::EXIF).and_then(|exif| exif.place(tag::MAKER_NOTE));
            writer.pinned =
                note.filter(|note| (2 * word..FURTHEST_MAKER_NOTE).contains(&note.start)).unwrap_or(0..0);
        }
        let first = writer.directory(self, next);
        if start == 0 {
            writer.put(word, &self.encode(first as u64, word));
        }
        writer.bytes
    }
}

struct Writer {
    bytes: Vec<u8>,
    /// The bytes of an offset or a count.
    word: usize,
    /// The place of `bytes` in the file, from whose start all places count.
    start: usize,
    /// Of all that has been placed, the maker note aside.
    end: usize,
    pinned: Range<usize>,
}

impl Writer {
    fn place(&mut self, length: usize) -> usize {
        let collides = self.end < self.pinned.end && self.end + length + 1 > self.pinned.start;
        let start = if collides { self.pinned.end } else { self.end }.next_multiple_of(2);
        self.end = start + length;
        start
    }

    fn put(&mut self, at: usize, bytes: &[u8]) {
        let at = at - self.start;
        self.bytes.resize(self.bytes.len().max(at + bytes.len()), 0);
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    fn directory(&mut self, directory: &Directory, next: usize) -> usize {
        let (word, big_tiff) = (self.word, self.word == 8);
        let second = directory.second_description.iter().map(|field| (&tag::DESCRIPTION, field));
        let count = directory.fields.len() + second.len() + directory.children.len();
        let mut table = directory.encode(count as u64, if big_tiff { 8 } else { 2 });
        let start = self.place(table.len() + count * (4 + 2 * word) + word);
        let mut entries = Vec::new();
        for (&tag, field) in directory.fields.iter().chain(second) {
            let mut value = field.bytes.clone();
            if value.len() > word {
                let is_pinned = field.offset.is_some_and(|at| self.pinned == (at..at + value.len()));
                let at = if is_pinned { self.pinned.start } else { self.place(value.len()) };
                if let Some(old) = field.offset.filter(|_| tag == tag::MAKER_NOTE) {
                    maker_note::relocate(&mut value, old, at);
                }
                self.put(at, &value);
                value = directory.encode(at as u64, word);
            }
            value.resize(word, 0);
            entries.push((tag, field.kind, field.bytes.len() / value_bytes(field.kind).unwrap_or(1), value));
        }
        for (&tag, child) in &directory.children {
            let at = self.directory(child, 0);
            entries.push((tag, if big_tiff { LONG8 } else { LONG }, 1, directory.encode(at as u64, word)));
        }
        entries.sort_by_key(|(tag, ..)| *tag);
        for (tag, kind, count, value) in entries {
            let numbers = [(tag.into(), 2), (kind.into(), 2), (count as u64, word)];
            table.extend(numbers.into_iter().flat_map(|(number, bytes)| directory.encode(number, bytes)));
            table.extend(value);
        }
        table.extend(directory.encode(next as u64, word));
        self.put(start, &table);
        start
    }
}
