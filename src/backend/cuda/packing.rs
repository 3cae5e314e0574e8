//! The order in which the CUDA kernels read the values of a fragment.
//!
//! A tensor core wants each of a warp's 32 lanes to hold particular, scattered elements of a matrix.
//! The host does that scattering once, here, so that a lane's share is one plain 16-byte load.
//! `shaders/cuda/block/fragments.cuh` is the other side. Lanes come in quads: lane 4 g + t is member t of quad g.

use crate::backend::fused::Order;

/// A fragment of weights is four parts, each of 32 inputs by 8 columns.
const PART_VALUES: usize = 32 * 8;

/// For `mma`, where each lane loads its own weights: quad g holds all 32 inputs of column g.
pub fn warp_order() -> Order {
    let weight = |at: usize| {
        let (part, column, input) = (at / PART_VALUES, at % PART_VALUES / 32, at % 32);
        [input, channel(part, column)]
    };
    Order::new(weight, table_element)
}

/// For Hopper's `wgmma`, which reads a part from shared memory as four 8x8 matrices along the inputs.
/// The left operand is an earlier product's result, so the inputs are renumbered as its columns were.
pub fn warpgroup_order() -> Order {
    let weight = |at: usize| {
        let (part, matrix, column, row) = (at / PART_VALUES, at % PART_VALUES / 64, at % 64 / 8, at % 8);
        [channel(matrix, row), channel(part, column)]
    };
    Order::new(weight, table_element)
}

/// The channel that a column of a part stands for. A product leaves columns 2 t and 2 t + 1 of each part
/// with member t. This makes them channels 8 t to 8 t + 7, which lie together in a token's memory.
fn channel(part: usize, column: usize) -> usize {
    let (member, odd) = (column / 2, column % 2);
    8 * member + 2 * part + odd
}

/// The [query, key] of a value in a position table. The logits start from the table, so it is stored as
/// a product leaves them: for each 16 queries and 8 keys, a lane has two keys of queries g and g + 8.
fn table_element(at: usize) -> [usize; 2] {
    let (strip, part, lane) = (at / 512, at % 512 / 128, at % 128 / 4);
    let (quad, member, lower, odd) = (lane / 4, lane % 4, at % 4 / 2, at % 2);
    [16 * strip + 8 * lower + quad, 8 * part + 2 * member + odd]
}
