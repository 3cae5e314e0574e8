//! What the fused GPU kernels have in common: their weights, their arguments, and the flow of tiles.

mod arguments;
mod ceiling;
mod packing;
mod streaming;

pub use arguments::{FinishArguments, PassArguments, switches};
pub use ceiling::peak_rate;
pub use packing::{FRAGMENT, Offsets, Order, Packed, Sections};
pub use streaming::{Sizes, Slots, limits, stream};
