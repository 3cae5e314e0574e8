//! What jobs share whose estimate is the picture itself: show it to the network through a curve that fits it, and
//! bring the result back.

mod sink;
mod source;

use super::{Blend, Work};
use crate::Error;
use crate::backend::Rect;
use crate::engine::Runner;
use crate::measure::{Measure, is_neutral, levels, means, noise, probes};
use crate::model::Purpose;
use crate::picture::{Crop, Geometry, View, ViewMut};
pub use sink::Addition;
use sink::CleanSink;
use source::NoisySource;

pub struct Direct<'a> {
    /// The input, with its hidden pixels covered.
    pub shown: View<'a>,
    pub measure: &'a Measure,
    pub purpose: Purpose,
    pub hint: f32,
    pub blend: Blend,
}

impl Direct<'_> {
    /// `addition` is asked for what to add to the network's result in an area. Gives the RMS of the whole change.
    pub fn fill(
        &self,
        work: Work,
        addition: impl Fn(Crop, &mut Runner) -> Result<Option<Addition>, Error>,
        run: &mut Runner,
    ) -> Result<f32, Error> {
        let Work {
            input: noisy,
            neighbours,
            geometry: geometry @ Geometry { area, .. },
            result: mut clean,
            ..
        } = work;
        let Self { shown, measure, purpose, hint, blend } = *self;
        let (curve, mix) = (&measure.fit.curve, blend.mix(is_neutral(shown)));
        let mut fill = |area: Crop, clean: ViewMut| -> Result<(), Error> {
            let addition = addition(area, run)?;
            let needs_floats = addition.is_some() || clean.layout.depth != shown.layout.depth;
            let guides = &Default::default();
            let source =
                NoisySource { picture: shown, curve, needs_floats, purpose, hint, mix, neighbours, guides };
            run(&source, &mut CleanSink { noisy, curve, addition, area, clean })
        };
        if curve.is_identity() && !measure.is_measurement {
            fill(area, clean.view_mut())?;
        } else if !measure.is_measurement && means::surroundings(area, noisy.size()) == area {
            // Large linear pictures need no copy.
            fill(area, clean.view_mut())?;
            means::keep(noisy.part(area), clean.view_mut(), measure);
        } else {
            levels::keep(measure, noisy, geometry, clean.view_mut(), fill)?;
        }

        let [before, after] = [noisy.part(area), clean.view()].map(probes::sparse);
        // Hidden pixels do not change, and would make the change seem small.
        let pairs =
            before.into_iter().zip(after).filter(|(a, b)| !noisy.layout.has_alpha() || a.planes != b.planes);
        Ok(noise::distance(pairs, |sample, channel| curve.forward(sample, channel)))
    }
}

fn crop_of(Rect { x, y, width, height }: Rect) -> Crop {
    Crop { origin: [x, y], size: [width, height] }
}
