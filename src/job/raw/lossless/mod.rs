//! Lossless JPEG, in which DNG and CR2 hold their samples.
//!
//! `rawler` has both directions. Its decoder passes over restart markers and over damage in silence, and its
//! encoder takes several times as long as the network.

mod read;
mod write;

pub use read::Scan;
pub use write::tile;
