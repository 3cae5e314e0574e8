//! Maker notes whose directory counts its offsets from the start of the file, as Canon's, Sony's and
//! Panasonic's do. Other notes count from their own start, and can be put anywhere as they are.

use super::{number, value_bytes};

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
        // Values follow their directory. Counted from the note's start, they would seem to come before it.
        let first = pointers.iter().map(|pointer| pointer.target).filter(|target| *target != 0).min()?;
        let expected = offset + start + table.len()..=offset + note.len() + 4;
        (4 * unknown * ENTRY_BYTES < table.len() && expected.contains(&first)).then_some(pointers)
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

/// Makes the offsets of a note that lay at `from` hold for its place at `to`.
pub fn relocate(note: &mut [u8], from: usize, to: usize) {
    let mut pointers = pointers(note, from);
    // Canon ends a note with a TIFF header that says where the note began.
    if let Some([b'I', b'I', 42, 0, began @ ..]) = note.last_chunk::<8>().filter(|_| !pointers.is_empty()) {
        let target = u32::from_le_bytes(*began) as usize;
        pointers.push(Pointer { at: note.len() - 4, big_endian: false, target, length: 0 });
    }
    for Pointer { at, big_endian, target, .. } in pointers.into_iter().filter(|each| each.target != 0) {
        let moved = (target + to).wrapping_sub(from) as u32;
        note[at..at + 4].copy_from_slice(&if big_endian { moved.to_be_bytes() } else { moved.to_le_bytes() });
    }
}
