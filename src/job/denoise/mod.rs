//! The denoising job.

mod advice;
#[cfg(feature = "y4m")]
mod planes;

use super::direct::Direct;
use super::{Blend, Request, Restorer, Summary, Work};
use crate::Error;
use crate::engine::Runner;
use crate::measure::Known;
use crate::model::{Purpose, Task};
use crate::picture::{Crop, Geometry, Raster};

#[derive(Clone, Copy, Debug, Default)]
pub struct Denoise {
    pub sigma: Option<f32>,
}

impl Restorer for Denoise {
    fn task(&self) -> Task {
        Task::Denoise
    }

    fn options(&self) -> Vec<(&'static str, String)> {
        Vec::from_iter(self.sigma.map(|sigma| ("sigma", sigma.to_string())))
    }

    fn fill(&self, work: Work, request: &Request, run: &mut Runner) -> Result<Summary, Error> {
        let (noisy, size, blend) = (work.input, work.geometry.area.size, request.blend);
        let covered = noisy.with_hidden_covered()?;
        let shown = covered.as_ref().map_or(noisy, Raster::view);
        let measure = work.known.measure(shown, request.range);
        if !blend.changes_pixels() {
            return Ok(Summary::new(Task::Denoise, size, measure, 0.0));
        }
        let purpose = if work.neighbours.is_empty() { Task::Denoise.into() } else { Purpose::Neighbours };
        let hint = measure.hint(self.sigma);
        let removed =
            Direct { shown, measure: &measure, purpose, hint, blend }.fill(work, |_, _| Ok(None), run)?;
        let summary = Summary::new(Task::Denoise, size, measure, removed);
        Ok(if blend == Blend::FULL { advice::add(summary, self.sigma) } else { summary })
    }
}

/// Gives `job` the frame as its neighbours have cleaned it. Noise that is enlarged or sharpened would shimmer.
pub(super) fn before(
    job: &dyn Restorer,
    work: Work,
    request: &Request,
    run: &mut Runner,
) -> Result<Summary, Error> {
    let Work { input, neighbours, known, geometry, mut result } = work;
    let (mut clean, size) = (input.copy(input.layout.depth)?, input.size());
    let whole = Geometry::crop(size, Crop { origin: [0, 0], size });
    let first = Work { input, neighbours, known, geometry: whole, result: clean.view_mut() };
    let Summary { noise, measure, .. } = Denoise::default().fill(first, request, run)?;
    let known = Known { measure: Some(&measure), ..known };
    let second = Work { input: clean.view(), neighbours: &[], known, geometry, result: result.view_mut() };
    Ok(Summary { noise, ..job.fill(second, request, run)? })
}
