//! Takes a file or a picture through the job that it and the settings call for. Files, folders, scores
//! and pages all come through here.

mod file;
mod film;
mod frame;
#[cfg(feature = "raw")]
mod raw_file;
mod recipe;
mod route;

pub use file::FileOptions;
pub use frame::restore_picture;
pub use recipe::Recipe;
pub use route::{Need, restore};

use crate::Settings;
use crate::picture::{PictureError, check_size};

/// The size of what the settings make of an upright picture, unless that is beyond the limits.
pub fn result_size(
    shown: [usize; 2],
    settings: &Settings,
    max_pixels: u64,
) -> Result<[usize; 2], PictureError> {
    let whole = settings.whole_size(shown).map_err(|error| PictureError::BeyondLimit(error.to_string()))?;
    let size = settings.crop.map_or(whole, |crop| crop.size);
    if settings.upscale.is_some() {
        check_size(size, max_pixels)
            .map_err(|error| PictureError::BeyondLimit(format!("enlarged, {error}")))?;
    }
    Ok(size)
}
