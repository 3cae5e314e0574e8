//! Pictures with a clean twin, and how close a result comes to it.

mod metrics;
mod pairs;
mod shrink;

pub use metrics::{psnr, round_to_8_bits, ssim};
pub use pairs::{Pair, find_clean, find_pairs, read_finite};
pub use shrink::Shrinking;
