//! The denoising job: show the picture to the network through a curve that fits it, and bring the result back.

mod advice;
mod sink;
mod source;

use super::{Blend, Request, Restorer, Summary, Work};
use crate::Error;
use crate::backend::Rect;
use crate::engine::Runner;
use crate::measure::{is_neutral, levels, means, noise, probes};
use crate::model::Task;
use crate::picture::{Crop, Geometry, Raster, ViewMut};
use sink::CleanSink;
use source::NoisySource;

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
        let Work { input: noisy, known, geometry: geometry @ Geometry { area, .. }, result: mut clean } =
            work;
        let covered = noisy.with_hidden_covered()?;
        let shown = covered.as_ref().map_or(noisy, Raster::view);
        let measure = known.measure(shown, request.range);
        if !request.blend.changes_pixels() {
            return Ok(Summary::new(Task::Denoise, area.size, measure, 0.0));
        }

        let (curve, hint, mix) =
            (&measure.fit.curve, measure.hint(self.sigma), request.blend.mix(is_neutral(shown)));
        let mut fill = |area: Crop, clean: ViewMut| -> Result<(), Error> {
            let source = NoisySource { picture: shown, curve, result_depth: clean.layout.depth, hint, mix };
            run(&source, &mut CleanSink { noisy, curve, area, clean })
        };
        if curve.is_identity() && !measure.is_measurement {
            fill(area, clean.view_mut())?;
        } else if !measure.is_measurement && means::surroundings(area, noisy.size()) == area {
            // Large linear pictures need no copy.
            fill(area, clean.view_mut())?;
            means::keep(noisy.part(area), clean.view_mut(), &measure);
        } else {
            levels::keep(&measure, noisy, geometry, clean.view_mut(), fill)?;
        }

        let [before, after] = [noisy.part(area), clean.view()].map(probes::sparse);
        // Hidden pixels do not change, and would make the change seem small.
        let pairs =
            before.into_iter().zip(after).filter(|(a, b)| !noisy.layout.has_alpha() || a.planes != b.planes);
        let removed = noise::distance(pairs, |sample, channel| curve.forward(sample, channel));
        let summary = Summary::new(Task::Denoise, area.size, measure, removed);
        Ok(if request.blend == Blend::FULL { advice::add(summary, self.sigma) } else { summary })
    }
}

fn crop_of(Rect { x, y, width, height }: Rect) -> Crop {
    Crop { origin: [x, y], size: [width, height] }
}
