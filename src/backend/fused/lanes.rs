//! How `shaders/fused` spreads a fragment over the 32 lanes of a warp.
//!
//! Matrix units want each lane to hold particular, scattered elements of a matrix. The host does that
//! scattering once, so that a lane's share is one plain 16-byte load. `shaders/fused/fragments.h` is the
//! other side. Lanes come in quads: lane 4 g + t is member t of quad g.

/// A fragment of weights is four parts, each of 32 inputs by 8 columns.
pub const PART_VALUES: usize = 32 * 8;

/// The channel that a column of a part stands for. A product leaves columns 2 t and 2 t + 1 of each part
/// with member t. This makes them channels 8 t to 8 t + 7, which lie together in a token's memory.
pub fn channel(part: usize, column: usize) -> usize {
    let (member, odd) = (column / 2, column % 2);
    8 * member + 2 * part + odd
}

/// The [query, key] of a value in a position table. The logits start from the table, so it is stored as
/// a product leaves them: for each 16 queries and 8 keys, a lane has two keys of queries g and g + 8.
pub fn table_element(at: usize) -> [usize; 2] {
    let (strip, part, lane) = (at / 512, at % 512 / 128, at % 128 / 4);
    let (quad, member, lower, odd) = (lane / 4, lane % 4, at % 4 / 2, at % 2);
    [16 * strip + 8 * lower + quad, 8 * part + 2 * member + odd]
}
