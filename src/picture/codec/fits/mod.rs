//! FITS. A file is a row of parts, each a header and its data, padded to whole blocks. The first part
//! that holds a picture is denoised, and the others are copied.
//!
//! Three planes are red, green and blue, and any other number are frames.

mod checksum;
mod read;
mod write;

pub use read::{Cube, decode};
pub use write::encode;

use crate::picture::Depth;

const BLOCK_BYTES: usize = 2880;

/// Each depth with its BITPIX and BZERO. Bytes are stored unsigned and all other integers signed, so the
/// other kinds are stored with their top bit flipped, and a BZERO that undoes it.
const DEPTHS: [(Depth, i32, f64); 9] = [
    (Depth::I8, 8, -128.0),
    (Depth::U16, 16, 32768.0),
    (Depth::U32, 32, 2_147_483_648.0),
    (Depth::U8, 8, 0.0),
    (Depth::I16, 16, 0.0),
    (Depth::I32, 32, 0.0),
    (Depth::I64, 64, 0.0),
    (Depth::F32, -32, 0.0),
    (Depth::F64, -64, 0.0),
];

fn storage(depth: Depth) -> (i32, f64) {
    DEPTHS.into_iter().find(|(each, ..)| *each == depth).map_or((0, 0.0), |(_, bits, zero)| (bits, zero))
}

/// Between stored samples and plain big-endian ones, in either direction.
fn flip(samples: &mut [u8], depth: Depth) {
    if storage(depth).1 != 0.0 {
        samples.iter_mut().step_by(depth.bytes()).for_each(|top| *top ^= 0x80);
    }
}
