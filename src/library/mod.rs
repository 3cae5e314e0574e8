//! What a program can give a [`Denoiser`](crate::Denoiser): its own pixels, or a file.

mod files;
mod pixels;

pub use pixels::{Channels, Pixels};
