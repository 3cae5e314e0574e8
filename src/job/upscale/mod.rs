//! The upscaling job: Catmull-Rom enlarges the picture, and the network sharpens and repairs that.

mod alpha;
mod fill;
mod sink;
mod smooth;
mod source;

use super::{Blend, Request, Restorer, Summary, Work, denoise};
use crate::engine::Runner;
use crate::measure::{Curve, is_neutral, levels, show_row};
use crate::model::{Purpose, Task};
use crate::picture::resample::Axis;
use crate::picture::{Alpha, Crop, Depth, Geometry, Raster, View, ViewMut};
use crate::{Error, Look, Scale};
use sink::{ColourSink, Target};
use source::EnlargedSource;

#[derive(Clone, Copy, Debug)]
pub struct Upscale {
    pub scale: Scale,
    /// Without it, each picture gets the one that suits it.
    pub look: Option<Look>,
}

impl Upscale {
    /// Detail that is made up would falsify a measurement, and flicker in a video.
    fn look(&self, is_exact: bool) -> Look {
        self.look.unwrap_or(if is_exact { Look::Faithful } else { Look::Sharp })
    }
}

impl Restorer for Upscale {
    fn task(&self) -> Task {
        Task::Upscale
    }

    fn likely_purpose(&self, is_exact: bool) -> Purpose {
        if self.look(is_exact) == Look::Sharp { Purpose::SharpUpscale } else { Task::Upscale.into() }
    }

    fn options(&self) -> Vec<(&'static str, String)> {
        let side = |side: usize| if side == usize::MAX { String::new() } else { side.to_string() };
        let scale = match self.scale {
            Scale::By(factor) => ("scale", factor.to_string()),
            Scale::ToFit(size) => ("size", size.map(side).join("x")),
        };
        [scale].into_iter().chain(self.look.map(|look| ("look", look.name().into()))).collect()
    }

    fn size(&self, own: [usize; 2], steps: [usize; 2]) -> Result<[usize; 2], Error> {
        let size = self.scale.apply(own)?;
        let in_steps = |axis: usize| match (self.scale, size[axis] / steps[axis] * steps[axis]) {
            (Scale::ToFit(_), within) if within >= own[axis] => within,
            _ => size[axis].next_multiple_of(steps[axis]),
        };
        Ok(if size == own { own } else { [0, 1].map(in_steps) })
    }

    fn most_growth(&self) -> f64 {
        self.scale.most_factor().powi(2)
    }

    /// `run` is called for the colour, and before that for alpha that varies; never for plain Catmull-Rom.
    fn fill(&self, work: Work, request: &Request, run: &mut Runner) -> Result<Summary, Error> {
        if !work.neighbours.is_empty() {
            return denoise::before(self, work, request, run);
        }
        let Work {
            input: small,
            known,
            geometry: geometry @ Geometry { from, whole, area },
            result: large,
            ..
        } = work;
        let axes = [0, 1].map(|axis| Axis { small: from[axis], large: whole[axis] });
        let measure =
            known.measure(small.with_hidden_covered()?.as_ref().map_or(small, Raster::view), request.range);
        let (curve, blend) = (&measure.fit.curve, request.blend);
        let is_exact = known.is_measurement || known.is_video || curve.gain != 1.0;
        let is_deep = small.layout.depth != Depth::U8 && !known.is_video;
        let shares =
            (is_deep && blend.changes_pixels()).then(|| smooth::shares(small, curve)).transpose()?.flatten();
        let way = Way { axes, curve, blend, purpose: self.likely_purpose(is_exact), shares };
        let mut change = 0.0;
        let mut fill = |area, pixels: ViewMut| {
            change = way.enlarge(small, Target { area, pixels }, run)?;
            Ok(())
        };
        if measure.is_measurement && request.blend.changes_pixels() {
            levels::keep(&measure, small, geometry, large, fill)?;
        } else {
            fill(area, large)?;
        }
        Ok(Summary {
            look: Some(self.look(is_exact)),
            ..Summary::new(Task::Upscale, area.size, measure, change)
        })
    }
}

struct Way<'a> {
    axes: [Axis; 2],
    curve: &'a Curve,
    blend: Blend,
    purpose: Purpose,
    shares: Option<Raster>,
}

impl Way<'_> {
    /// Gives the RMS of the network's change.
    fn enlarge(&self, small: View, target: Target, run: &mut Runner) -> Result<f32, Error> {
        let Self { axes, curve, blend, purpose, .. } = *self;
        let Target { area, pixels: mut large } = target;
        let filled = small.layout.has_alpha().then(|| fill::filled_colours(small)).transpose()?;
        if filled.is_some() {
            alpha::enlarge(small, axes, Target { area, pixels: large.view_mut() }, blend, run)?;
        }
        let colours = filled.as_ref().map_or(small, Raster::view);
        let part = |x, y, rgb: &[[f32; 3]]| Crop { origin: [x, y], size: [rgb.len(), 1] };
        let load = |y, x, rgb: &mut [[f32; 3]]| show_row(colours.part(part(x, y, rgb)), 0, curve, rgb);
        let load_unseen = |y, x, rgb: &mut [[f32; 3]]| {
            load(y, x, rgb);
            let own = if small.layout.alpha == Alpha::Premultiplied { &small } else { &colours };
            keep_unseen(own.part(part(x, y, rgb)), curve, rgb);
        };
        let may_hold_unseen = small.layout.depth.is_float() || !curve.is_identity();

        let source = EnlargedSource {
            load: &load,
            shown: Some((colours, curve)),
            axes,
            purpose,
            mix: blend.mix(is_neutral(colours)),
        };
        let mut sink = ColourSink {
            source: &source,
            curve,
            unseen: may_hold_unseen.then_some(&load_unseen),
            target: Target { area, pixels: large.view_mut() },
            shares: self.shares.as_ref().map(Raster::view),
            changes: (0.0, 0),
        };
        if blend.changes_pixels() {
            run(&source, &mut sink)?;
        } else {
            source.pour_into(&mut sink);
        }
        let change = sink.change();
        if small.layout.alpha == Alpha::Straight {
            alpha::keep_hidden_colour(small, axes, Target { area, pixels: large });
        }
        Ok(change)
    }
}

/// Replaces what the network is shown of a row with the rest: what the curve clips, such as a star, and
/// a premultiplied glow that has no opacity.
fn keep_unseen(row: View, curve: &Curve, rgb: &mut [[f32; 3]]) {
    let layout = row.layout;
    for (shown, pixel) in rgb.iter_mut().zip(layout.values(row.row(0)).chunks_exact(layout.channels())) {
        let (own, opacity) = (layout.rgb(pixel), layout.opacity(pixel));
        let rest = |channel: usize| own[channel] - opacity * curve.inverse(shown[channel], channel);
        *shown = [0, 1, 2].map(|channel| rest(channel).clamp(f32::MIN, f32::MAX));
    }
}
