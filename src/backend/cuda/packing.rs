//! The order in which the CUDA kernels read the values of a fragment.

use crate::backend::fused::Order;
use crate::backend::fused::lanes::{PART_VALUES, channel, table_element};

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
