//! What the fused GPU kernels have in common: their weights, their arguments, and the flow of tiles.

mod arguments;
mod ceiling;
pub mod lanes;
mod packing;
mod streaming;

pub use arguments::{FinishArguments, LayerArguments, PassArguments, switches};
pub use ceiling::{CEILING_GROUP_MACS, peak_rate};
pub use packing::{FRAGMENT, Offsets, Order, Packed, Sections};
pub use streaming::{Sizes, Slots, limits, stream};
