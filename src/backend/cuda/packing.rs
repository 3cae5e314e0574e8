//! The order in which the CUDA kernels read the values of a fragment, and the fragments of a block.

use half::f16;

use crate::backend::fused::lanes::{PART_VALUES, channel, table_element};
use crate::backend::fused::{FRAGMENT, Offsets, Order};
use crate::model::LayerKind;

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

/// Puts side by side the fragments that one `wgmma` multiplies by: a head's K, V and Q, or two columns of fc1.
/// One bulk copy can then fetch a whole stage of `shaders/cuda/block/ring.cuh`.
pub fn arrange_stages(weights: &mut [f16], kind: LayerKind, offsets: &Offsets) {
    let across = kind.width / FRAGMENT;
    let [start, _, end] = offsets.sections.fragments.map(|at| (offsets.first_fragment + at) as usize);
    let fragments = &mut weights.as_chunks_mut::<{ FRAGMENT * FRAGMENT }>().0[start..end];
    for (step, stage) in fragments.chunks_exact_mut(4 * across).enumerate() {
        let column_by_column = stage.to_vec();
        for (at, fragment) in column_by_column.into_iter().enumerate() {
            let (column, k) = (at / across, at % across);
            let place = match (step < kind.heads(), column) {
                (true, 0..3) => 3 * k + column,
                (false, 0 | 2) => 2 * k + column / 2,
                (false, 1) => 2 * across + k,
                _ => at,
            };
            stage[place] = fragment;
        }
    }
}
