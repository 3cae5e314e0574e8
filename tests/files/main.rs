//! `d4r denoise` and `d4r compare` on files and folders, as a user runs them.

#[cfg(unix)]
mod browser;
mod colours;
mod compare;
mod control;
mod damage;
mod deblur;
mod expected;
mod folders;
mod formats;
mod geometry;
#[cfg(unix)]
mod interruptions;
mod layers;
mod levels;
mod looks;
#[path = "../support/mark.rs"]
mod mark;
mod measurements;
mod metadata;
mod mistakes;
mod neighbours;
mod phones;
mod pixels;
mod properties;
mod raw;
mod replacing;
#[cfg(unix)]
mod runs;
mod sandbox;
mod scenes;
#[cfg(unix)]
#[path = "../support/signals.rs"]
mod signals;
mod stacks;
mod trailers;
mod upscale;
mod usage;
#[cfg(unix)]
mod video;
#[cfg(unix)]
mod video_files;
