//! Writes results: what may be replaced, how a file appears whole, and the mark by which d4r knows its own.

mod access;
pub mod atomic;
mod attribute;
pub mod mark;
mod replacing;
mod seal;
mod writer;

pub use mark::Origin;
pub use replacing::{Guard, Kept, Kind};
pub use writer::Output;
