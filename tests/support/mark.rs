//! Marks differ with an input's name, so results are compared without them.

use memchr::memmem::find;

pub fn unmarked(file: &[u8]) -> Vec<u8> {
    let (Some(start), Some(last_line)) = (find(file, b"d4r-mark "), find(file, b"d4r-mark 1:")) else {
        return file.to_vec();
    };
    // What a chunk, a segment or a comment has around its text.
    let (before, after) = match file {
        [0x89, b'P', ..] => (8, 4),
        [0xFF, 0xD8, ..] => (4, 0),
        [b'P', ..] => (2, 1),
        _ => (0, 0),
    };
    [&file[..start - before], &file[last_line + 70 + after..]].concat()
}
