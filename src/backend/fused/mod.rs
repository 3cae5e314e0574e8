//! What the fused GPU kernels have in common: their weights, their arguments, and the flow of tiles.

mod arguments;
mod ceiling;
pub mod lanes;
mod packing;
mod pieces;
mod streaming;

pub use arguments::{FinishArguments, LayerArguments, PassArguments, switches};
pub use ceiling::{CEILING_GROUP_MACS, peak_rate};
pub use packing::{FRAGMENT, Offsets, Order, Packed, Sections};
pub use pieces::{Band, MOST_BANDS, Piece};
pub use streaming::{Finished, Slots, check_finite, limits, stream};
