//! Fast neural denoising and upscaling. Load a [`Model`], open a [`Denoiser`] once, and give it pictures.
//!
//! ```
//! use d4r::{Denoiser, DeviceOptions, Model, Settings};
//!
//! let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
//! let noisy: Vec<u8> = (0..64 * 48 * 3).map(|at| 120 + (at * at % 17) as u8).collect();
//! let clean = denoiser.denoise(&noisy, 64, 48, &Settings::default())?;
//! assert_eq!(clean.len(), noisy.len());
//! # Ok::<(), d4r::Error>(())
//! ```
//!
//! | You have | Call |
//! | --- | --- |
//! | A file, camera RAW included | [`Denoiser::denoise_file`] |
//! | A file's bytes | [`Denoiser::denoise_encoded`] |
//! | RGB pixels | [`Denoiser::denoise`] |
//! | Buffers of your own, with strides, grey or alpha | [`Denoiser::denoise_into`] |
//!
//! Each gives the pixels that the command line gives. [`Settings::crop`] asks for one region only,
//! [`Settings::upscale`] for a larger picture, and [`Settings::deblur`] for a sharper one.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "default"), allow(unused, reason = "shared parts serve features that are off"))]

// So that the tests of Metal's stand-in can be those in `tests/network`.
#[cfg(test)]
extern crate self as d4r;

mod backend;
#[cfg(feature = "cli")]
mod batch;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod error;
mod exhaustion;
mod job;
mod library;
mod measure;
mod model;
mod output;
mod picture;
mod pipeline;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "cli")]
mod score;
mod settings;
#[cfg(feature = "cli")]
mod squares;
#[cfg(feature = "tune")]
mod train;
mod vectors;
mod video;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use engine::{Denoiser, Device, DeviceOptions, Kernels, Sample};
pub use error::{Error, SettingError};
#[doc(hidden)]
pub use exhaustion::Allocator;
pub use job::Summary;
pub use library::{Channels, Pixels};
pub use model::Model;
pub use output::Kept;
pub use picture::{Crop, Format, PictureError, Scale};
pub use pipeline::FileOptions;
pub use settings::{Blur, Look, Range, Settings, Transfer, WhiteBalance};
pub use video::VideoOptions;
