//! Takes a file or a picture through the job that it and the settings call for. Files, folders, scores
//! and pages all come through here.

mod file;

pub use file::{FileOptions, restore_encoded, restore_picture};
