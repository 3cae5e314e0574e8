//! Maker notes whose directory counts its offsets from the start of the file, as Canon's, Sony's and
//! Panasonic's do. Other notes count from their own start, and can be put anywhere as they are.

use std::ops::Range;

use super::{Chain, Directory, Field, number, tag, value_bytes};

/// The lengths of the signatures that makers put before the directory.
const SIGNATURE_BYTES: [usize; 5] = [0, 6, 8, 10, 12];
/// A value further past the note's end than this is a preview elsewhere in the file.
const LONGEST_OVERHANG: usize = 32 << 10;
const ENTRY_BYTES: usize = 12;

/// An offset in a note, and the value that it points to.
struct Pointer {
    at: usize,
    big_endian: bool,
    target: usize,
    length: usize,
}

/// Those of a note that lies at `offset`; none unless they count from the file's start.
fn pointers(note: &[u8], offset: usize) -> Vec<Pointer> {
    // Values follow their directory. Counted from the note's start, they would seem to come before it.
    find_pointers(note, |pointers, table_end| {
        let first = pointers.iter().map(|pointer| pointer.target).filter(|target| *target != 0).min();
        first.is_some_and(|first| (offset + table_end..=offset + note.len() + 4).contains(&first))
    })
}

/// Of the first reading of the note as a directory that `fits`, which is also told where its table ends.
fn find_pointers(note: &[u8], fits: impl Fn(&[Pointer], usize) -> bool) -> Vec<Pointer> {
    let read = |start: usize, big_endian: bool| {
        let value = |bytes: &[u8]| number(bytes, big_endian) as usize;
        let table = note.get(start + 2..)?.get(..value(&note[start..start + 2]) * ENTRY_BYTES)?;
        let (mut pointers, mut unknown) = (Vec::new(), 0);
        for (index, entry) in table.chunks_exact(ENTRY_BYTES).enumerate() {
            let length = value_bytes(value(&entry[2..4]) as u16).map(|each| each * value(&entry[4..8]));
            unknown += usize::from(length.is_none());
            if let Some(length @ 5..) = length {
                let at = start + 2 + index * ENTRY_BYTES + 8;
                pointers.push(Pointer { at, big_endian, target: value(&entry[8..]), length });
            }
        }
        (4 * unknown * ENTRY_BYTES < table.len() && fits(&pointers, start + table.len())).then_some(pointers)
    };
    let found =
        SIGNATURE_BYTES.into_iter().find_map(|start| read(start, false).or_else(|| read(start, true)));
    found.unwrap_or_default()
}

/// Some cameras declare a length that leaves out the note's last values.
pub fn true_length(note: &[u8], offset: usize) -> usize {
    let ends =
        pointers(note, offset).into_iter().filter_map(|to| (to.target + to.length).checked_sub(offset));
    ends.filter(|end| *end <= note.len() + LONGEST_OVERHANG).fold(note.len(), usize::max)
}

/// Makes the note in an EXIF `block` hold all its values. Cameras leave them anywhere between the block's other
/// parts, in tables that only the maker knows. So the note grows over all that follows it and is nobody else's,
/// and takes a copy of what lies before it.
pub fn gather(block: &[u8], main: &mut Directory) -> Option<()> {
    let store = block.into();
    let mut chain = Chain::new(&store)?;
    let (mut free, mut is_taken) = (block.to_vec(), vec![false; block.len()]);
    for place in std::iter::from_fn(|| chain.next(&store)).take(4).flat_map(|each| places(&each)) {
        let place = place.start.min(block.len())..place.end.min(block.len());
        is_taken[place.clone()].fill(true);
        free[place].fill(0);
    }
    let note = main.children.get_mut(&tag::EXIF)?.fields.get_mut(&tag::MAKER_NOTE)?;
    let offset = note.offset.filter(|_| note.bytes.len() > 4 && canon_footer(&note.bytes).is_none())?;
    let is_free = |Pointer { target, length, .. }: &Pointer| {
        *target == 0 || is_taken.get(*target..target + length).is_none_or(|value| !value.contains(&true))
    };
    let pointers = find_pointers(&note.bytes, |pointers, _| pointers.iter().all(is_free));
    let value_ends = pointers.iter().map(|to| to.target + to.length).filter(|end| *end <= block.len());
    let end = value_ends.chain(free.iter().rposition(|byte| *byte != 0).map(|last| last + 1)).max()?;
    note.bytes.extend(free.get(offset + note.bytes.len()..end).unwrap_or_default());
    for Pointer { at, big_endian, target, length } in pointers {
        if let Some(value) = block.get(target..target + length).filter(|_| (1..offset).contains(&target)) {
            let new = (offset + note.bytes.len()) as u32;
            note.bytes[at..at + 4].copy_from_slice(&if big_endian {
                new.to_be_bytes()
            } else {
                new.to_le_bytes()
            });
            // Entries may all point at the same bytes.
            (note.bytes.len() < 2 * block.len()).then(|| note.bytes.extend(value))?;
        }
    }
    Some(())
}

/// All that a directory takes up in its block, but for a maker note.
fn places(directory: &Directory) -> Vec<Range<usize>> {
    let values = directory
        .fields
        .keys()
        .filter(|tag| **tag != tag::MAKER_NOTE)
        .filter_map(|tag| directory.place(*tag));
    let thumbnails =
        [tag::THUMBNAIL, [tag::STRIP_OFFSETS, tag::STRIP_BYTE_COUNTS]].into_iter().flat_map(|tags| {
            let [starts, lengths] = tags.map(|tag| directory.numbers(tag));
            starts
                .into_iter()
                .zip(lengths)
                .map(|(start, length)| start as usize..start.saturating_add(length) as usize)
        });
    let tables = [0..8, directory.table.clone()];
    values.chain(thumbnails).chain(tables).chain(directory.children.values().flat_map(places)).collect()
}

/// Canon ends a note with a TIFF header that says where the note began.
fn canon_footer(note: &[u8]) -> Option<usize> {
    let [b'I', b'I', 42, 0, began @ ..] = note.last_chunk::<8>()? else { return None };
    Some(u32::from_le_bytes(*began) as usize)
}

/// Makes the offsets of a note that lay at `from` hold for its place at `to`.
pub fn relocate(note: &mut [u8], from: usize, to: usize) {
    let mut pointers = pointers(note, from);
    if let Some(target) = canon_footer(note).filter(|_| !pointers.is_empty()) {
        pointers.push(Pointer { at: note.len() - 4, big_endian: false, target, length: 0 });
    }
    for Pointer { at, big_endian, target, .. } in pointers.into_iter().filter(|each| each.target != 0) {
        let moved = (target + to).wrapping_sub(from) as u32;
        note[at..at + 4].copy_from_slice(&if big_endian { moved.to_be_bytes() } else { moved.to_le_bytes() });
    }
}

impl Field {
    /// One of the longer values of this maker note.
    pub fn value_in_note(&self, tag: u16) -> Option<Self> {
        let (note, offset) = (&self.bytes, self.offset?);
        let is_wanted = |to: &Pointer| number(&note[to.at - 8..to.at - 6], to.big_endian) == u64::from(tag);
        let Pointer { target, length, .. } = pointers(note, offset).into_iter().find(is_wanted)?;
        Some(Self {
            bytes: note.get(target.checked_sub(offset)?..)?.get(..length)?.into(),
            offset: None,
            ..*self
        })
    }
}
