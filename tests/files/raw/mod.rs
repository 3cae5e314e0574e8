//! Camera RAW files, from a simulated camera.

pub mod camera;
mod developing;
mod dng;
mod editors;
mod lenses;
mod makers;
mod misreadings;
mod refusals;
mod restoring;
mod sidecars;
mod usage;
