//! The source of the fused kernels as Metal, and the order in which they read their weights.

use crate::backend::fused::lanes::{PART_VALUES, channel, table_element};
use crate::backend::fused::{FRAGMENT, Order};
use crate::model::WINDOW_TOKENS;

macro_rules! joined {
    ($($file:literal),*) => {
        concat!($(include_str!(concat!("../../../shaders/", $file))),*)
    };
}

const BLOCK: &str = joined!(
    "metal/instructions.metal",
    "fused/interface.h",
    "fused/fragments.h",
    "fused/window.h",
    "fused/block.h",
    "metal/block.metal"
);

/// Has the kernels `finish` and `ceiling`.
pub const FINISH: &str = joined!(
    "metal/instructions.metal",
    "fused/interface.h",
    "fused/finish.h",
    "fused/ceiling.h",
    "metal/finish.metal"
);

/// Has the kernel `stage`.
pub fn stages() -> String {
    macro_rules! with_included {
        ($source:expr, $($file:literal),*) => {
            $source$(.replace(concat!("#include \"", $file, "\""), joined!($file)))*
        };
    }
    with_included!(
        joined!("metal/stages.metal"),
        "stages/interface.h",
        "stages/samples.h",
        "stages/curves.h",
        "stages/motion.h",
        "stages/estimate.h",
        "stages/launch.h"
    )
}

/// Has the kernel `block`.
pub fn block(width: usize) -> String {
    format!("#define WIDTH {width}\n{BLOCK}")
}

/// Changes whenever the kernels do.
pub fn code_checksum() -> u32 {
    crc32fast::hash([BLOCK, FINISH, &stages()].concat().as_bytes())
}

/// `SHARED_CELLS` in `shaders/fused/window.h`: keys and values for two heads, or a merge's tokens.
pub fn shared_bytes(width: usize) -> usize {
    width.max(4 * FRAGMENT) * WINDOW_TOKENS * size_of::<half::f16>()
}

/// A part of a fragment is four 8x8 matrices along the inputs. Of each, quad g holds input g, and its
/// member t holds columns 2 t and 2 t + 1. The inputs are renumbered as an earlier product's columns were.
pub fn order() -> Order {
    let weight = |at: usize| {
        let (part, quad, member) = (at / PART_VALUES, at % PART_VALUES / 32, at % 32 / 8);
        let (matrix, odd) = (at % 8 / 2, at % 2);
        [channel(matrix, quad), channel(part, 2 * member + odd)]
    };
    Order::new(weight, table_element)
}
