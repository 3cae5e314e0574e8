//! Lossless JPEG, in which DNG and CR2 hold their samples.
//!
//! `rawler` has both directions. Its decoder passes over restart markers and over damage in silence, and its
//! encoder takes four times as long as this one, which would set the pace of a folder on a GPU.

mod read;
mod write;

pub use read::Scan;
pub use write::tile;
