//! From a model, a picture's size and a memory budget to a plan, and the choice of a device for it.

mod arena;
mod buffer;
mod cache;
mod candidate;
mod denoiser;
mod ends;
mod options;
mod passes;
mod speed;
mod survey;
mod threads;
mod tiling;

pub use buffer::Sample;
#[cfg(test)]
pub use candidate::compare_with_cpu;
pub use candidate::test_picture;
pub use denoiser::{Denoiser, OnProgress, Report};
pub use ends::{Runner, Sink, Source, UNMIXED};
pub use options::{Device, DeviceOptions, Kernels};
pub use speed::measure_again;
#[cfg(feature = "python")]
pub use survey::gpus;
pub use survey::{Api, Found};
#[cfg(feature = "tune")]
pub use survey::{tensor_kernels, tuning_devices};
#[cfg(test)]
pub use tiling::Request;
pub use tiling::Tiler;
