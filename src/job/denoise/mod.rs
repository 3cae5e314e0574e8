//! The denoising job.

mod advice;

use super::direct::Direct;
use super::{Blend, Request, Restorer, Summary, Work};
use crate::Error;
use crate::engine::Runner;
use crate::model::Task;
use crate::picture::Raster;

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
        let (purpose, hint) = (Task::Denoise.into(), measure.hint(self.sigma));
        let removed =
            Direct { shown, measure: &measure, purpose, hint, blend }.fill(work, |_, _| Ok(None), run)?;
        let summary = Summary::new(Task::Denoise, size, measure, removed);
        Ok(if blend == Blend::FULL { advice::add(summary, self.sigma) } else { summary })
    }
}
