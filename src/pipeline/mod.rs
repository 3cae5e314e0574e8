//! The one way through a job, for files, folders, pipes, scores, pages and the library.
//!
//! ```text
//! route: an input ──► file: one picture or RAW shot ──► frame: measure, job, metadata follows ──► an output
//!                 └─► film: each frame of a stack or a stream ─┘
//! ```

mod file;
mod film;
mod frame;
mod options;
#[cfg(feature = "y4m")]
mod planes;
mod recipe;
mod reel;
mod route;
#[cfg(feature = "raw")]
mod shot;
mod video;

pub use file::{Decoded, Header};
pub use frame::restore_picture;
#[cfg(feature = "python")]
pub use frame::{Company, restore_frame};
pub use options::FileOptions;
pub use recipe::Recipe;
pub use route::{Need, restore};

use crate::Error;
use crate::job::Request;
use crate::picture::{PictureError, check_size};

/// The size of what is asked of an upright picture, unless that is beyond the limits.
pub fn result_size(shown: [usize; 2], request: &Request, max_pixels: u64) -> Result<[usize; 2], Error> {
    let whole = request.job.size(shown, [1, 1])?;
    let size = request.crop.map_or(whole, |crop| crop.size);
    if whole != shown {
        check_size(size, max_pixels).map_err(|error| PictureError::WhenEnlarged(error.into()))?;
    }
    Ok(size)
}
