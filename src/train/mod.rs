//! Fine-tuning: the backward pass, the optimiser and the loop around them.

mod backward;
mod data;
mod device;
mod loss;
mod optimiser;
#[cfg(test)]
mod tests;
mod tuner;

pub use data::{Data, Pair};
pub use device::NO_VULKAN;
pub use tuner::{Options, Status, Tuned, tune};
