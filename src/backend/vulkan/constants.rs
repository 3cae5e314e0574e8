//! The specialization constants of `shaders/vulkan/layer.glsl`.

use super::gpu::Gpu;
use crate::backend::Fault;
use crate::backend::fused::{FRAGMENT, Sections, switches};
use crate::model::{Entry, LayerKind, WINDOW_TOKENS};

const CELL_BYTES: u32 = 16;
/// One for each 16 tokens of a window. Larger strips need too many registers to be faster.
const TEAMS: u32 = 4;

/// The constants that every shader has: the workgroup's size and the device's matrices.
pub fn common(gpu: &Gpu, teams: u32) -> Vec<u32> {
    let team_size = gpu.flavour.team_size;
    [teams * team_size, team_size].into_iter().chain(gpu.flavour.matrix).collect()
}

pub fn block(gpu: &Gpu, kind: LayerKind, sections: &Sections) -> Result<Vec<u32>, Fault> {
    let expanded = if let Entry::Expand { parent_width } = kind.entry { parent_width } else { 0 };
    // Patches, on their way in or out, and a team's share of a merge take two fragments.
    let token_columns = kind.width.max(expanded).max(2 * FRAGMENT) as u32;
    // Keys, values and scratch take a fragment each. The matrix kernels pad rows, and lay those three over the tokens.
    let cells_a_row = if gpu.flavour.uses_matrices {
        (token_columns / 8 + 1).max(3 * 5)
    } else {
        token_columns / 8 + 3 * 4
    };
    let shared_cells = WINDOW_TOKENS as u32 * cells_a_row;
    let (needed, offered) = (shared_cells * CELL_BYTES, gpu.limits().max_compute_shared_memory_size);
    if needed > offered {
        return Err(Fault::Device(format!(
            "the model needs {needed} bytes of shared memory, and it has {offered}"
        )));
    }
    let mut constants = common(gpu, TEAMS);
    // Wider layers are slower that way on an H200.
    constants.push(u32::from(gpu.flavour.same_layout && kind.width <= 128));
    constants.extend(
        [kind.width, kind.parent_width().unwrap_or(FRAGMENT), kind.hidden, kind.heads()]
            .map(|size| size as u32),
    );
    constants.extend(switches(kind));
    constants.extend([token_columns, shared_cells]);
    constants.extend(sections.fragments.iter().chain(&sections.runs));
    Ok(constants)
}
