//! Camera RAW files, from a simulated camera.

mod camera;
mod dng;
mod editors;
mod refusals;
mod restoring;
mod usage;
