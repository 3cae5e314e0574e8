//! What can be done to a picture. A new job is a folder here, a variant of [`Job`], and a subcommand.

pub mod deblur;
pub mod denoise;
mod direct;
mod guides;
#[cfg(feature = "raw")]
pub mod raw;
mod request;
mod samples;
mod summary;
pub mod tile_rows;
pub mod upscale;

use std::ops::Deref;

pub use request::{Blend, Development, Request};
pub use summary::Summary;

use crate::Error;
use crate::backend::Rect;
use crate::engine::Runner;
use crate::measure::Known;
use crate::model::{Purpose, Task};
use crate::picture::{Crop, Geometry, View, ViewMut};

/// With its own options. A RAW file first goes through [`raw`], which is all that denoising asks of it.
#[derive(Clone, Copy, Debug)]
pub enum Job {
    Denoise(denoise::Denoise),
    Upscale(upscale::Upscale),
    Deblur(deblur::Deblur),
}

impl Deref for Job {
    type Target = dyn Restorer;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Denoise(job) => job,
            Self::Upscale(job) => job,
            Self::Deblur(job) => job,
        }
    }
}

/// What the pipeline asks of each job.
pub trait Restorer {
    /// What its model must have been trained for.
    fn task(&self) -> Task;

    /// For opening a device while the picture is decoded. `is_exact` is what its header suggests: that it is a
    /// measurement or a video.
    fn likely_purpose(&self, _is_exact: bool) -> Purpose {
        self.task().into()
    }

    /// Its own options that differ from their defaults, each with its value as the command line spells it.
    fn options(&self) -> Vec<(&'static str, String)>;

    /// Of the whole result, for an upright picture of size `own`. A new size is best a multiple of `steps`.
    fn size(&self, own: [usize; 2], _steps: [usize; 2]) -> Result<[usize; 2], Error> {
        Ok(own)
    }

    /// The most pixels that one becomes, whatever the picture's size.
    fn most_growth(&self) -> f64 {
        1.0
    }

    /// `run` takes each of the job's sources through a device into its sink.
    fn fill(&self, work: Work, request: &Request, run: &mut Runner) -> Result<Summary, Error>;
}

/// One picture's pixels, and the room for their result.
pub struct Work<'a> {
    pub input: View<'a>,
    /// The frames nearest to it, if they are to help: at most [`GUIDES`](crate::model::GUIDES), nearest first,
    /// each with the input's layout.
    pub neighbours: &'a [View<'a>],
    pub known: Known<'a>,
    pub geometry: Geometry,
    /// The geometry's area, with the input's channels at the same or a greater depth. Unless the picture is
    /// enlarged, it begins as a copy wherever the network will not write: alpha, and hidden pixels.
    pub result: ViewMut<'a>,
}

fn rect_of(Crop { origin: [x, y], size: [width, height] }: Crop) -> Rect {
    Rect { x, y, width, height }
}
