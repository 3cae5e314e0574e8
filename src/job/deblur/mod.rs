//! The deblurring job. Its network knows short blur only, so a longer one is undone on a reduced picture, and the
//! change is enlarged and added to the denoised whole.

mod edges;
mod reduced;

use super::direct::Direct;
use super::{Blend, Request, Restorer, Summary, Work, denoise};
use crate::engine::Runner;
use crate::measure::is_neutral;
use crate::model::{Purpose, Task};
use crate::picture::{Crop, Raster};
use crate::{Blur, Error};
use edges::{Edges, Sharpness};
use reduced::Reduced;

/// The longest blur, in pixels, that the network undoes well.
const REACH: usize = 21;
const REDUCTIONS: [usize; 5] = [1, 2, 3, 4, 6];
pub const LONGEST_BLUR: usize = 8 * REACH;
/// On less than this many reduced pixels a side, the network sees too little to judge.
const LEAST_TRIAL_SIDE: usize = 128;
/// A trial that changes less, with white at 1, has found no blur that it knows.
const LEAST_CHANGE: f32 = 2.0 / 255.0;
/// A reduced picture has lost its finest detail, so its trial must beat that of the full size by this factor.
const FULL_SIZE_LEAD: f32 = 1.15;
/// A reduced picture may also change because it looks oversharpened, and the whole would then get softer.
const LEAST_STEEPENING: f32 = 1.1;
const BEYOND_REPAIR: &str = "its blur is of a size or kind that d4r cannot undo, so it is only denoised";

#[derive(Clone, Copy, Debug)]
pub struct Deblur {
    pub blur: Blur,
}

enum Finding {
    Sharp,
    BeyondRepair,
    Blurred { reduction: usize },
}

impl Restorer for Deblur {
    fn task(&self) -> Task {
        Task::Deblur
    }

    fn options(&self) -> Vec<(&'static str, String)> {
        if let Blur::Pixels(length) = self.blur { vec![("blur", length.to_string())] } else { Vec::new() }
    }

    fn fill(&self, work: Work, request: &Request, run: &mut Runner) -> Result<Summary, Error> {
        let (input, size, blend) = (work.input, work.geometry.area.size, request.blend);
        let covered = input.with_hidden_covered()?;
        let shown = covered.as_ref().map_or(input, Raster::view);
        let measure = work.known.measure(shown, request.range);
        if !blend.changes_pixels() {
            return Ok(Summary::new(Task::Deblur, size, measure, 0.0));
        }

        let whole = Reduced {
            picture: shown,
            curve: &measure.fit.curve,
            by: 1,
            purpose: Task::Deblur.into(),
            mix: blend.mix(is_neutral(shown)),
        };
        let finding = match self.blur {
            Blur::Pixels(length) => Finding::Blurred { reduction: length.div_ceil(REACH) },
            Blur::Measured => find(whole, work.known.is_video || !work.neighbours.is_empty(), run)?,
        };
        let by = if let Finding::Blurred { reduction } = finding { reduction } else { 0 };
        let (purpose, hint) = match (by, work.neighbours) {
            (1, []) => (Task::Deblur.into(), 0.0),
            (_, []) => (Purpose::DenoiseInDeblur, measure.hint(None)),
            (0, _) => (Purpose::Neighbours, measure.hint(None)),
            _ => return denoise::before(&Self { blur: Blur::Pixels(by * REACH) }, work, request, run),
        };
        let addition = |area, run: &mut Runner| {
            (by > 1).then(|| Reduced { by, ..whole }.addition(area, run)).transpose()
        };
        let change = Direct { shown, measure: &measure, purpose, hint, blend }.fill(work, addition, run)?;

        let mut summary = Summary::new(Task::Deblur, size, measure, change);
        match finding {
            Finding::BeyondRepair => summary.warnings.push(BEYOND_REPAIR.into()),
            _ => summary.blur = Some(by * REACH),
        }
        Ok(summary)
    }
}

/// The width of edges does not tell a long stroke from a short one. The network does: it changes a picture most at
/// the size at which it knows the blur. It is tried where the picture is sharpest, so that a background that was
/// blurred on purpose has no say.
fn find(whole: Reduced, is_video: bool, run: &mut Runner) -> Result<Finding, Error> {
    let _span = tracing::info_span!("measure the blur").entered();
    let edges = Edges::of(whole.picture, whole.curve);
    let otherwise = match edges.sharpness() {
        Sharpness::Sharp => return Ok(Finding::Sharp),
        Sharpness::PartlySharp => return Ok(Finding::Blurred { reduction: 1 }),
        // Two sizes may be nearly level in the trials, and a video would jump between them.
        Sharpness::Blurred if is_video => return Ok(Finding::Blurred { reduction: 1 }),
        Sharpness::Blurred => Finding::Blurred { reduction: 1 },
        Sharpness::Smeared => Finding::BeyondRepair,
    };
    let windows = edges.sharpest_windows(LEAST_TRIAL_SIDE * REDUCTIONS[REDUCTIONS.len() - 1]);
    let side = windows[0].size[0].min(windows[0].size[1]);
    let mut best = (LEAST_CHANGE, otherwise);
    for reduction in REDUCTIONS.into_iter().filter(|by| *by == 1 || side / by >= LEAST_TRIAL_SIDE) {
        let [change, steepening] = trial(whole, &windows, reduction, run)?;
        tracing::debug!(
            "reduced {reduction} times, the network changes {:.1} levels and steepens by {steepening:.2}",
            255.0 * change
        );
        if change > best.0 && (reduction == 1 || steepening > LEAST_STEEPENING) {
            best = (
                if reduction == 1 { FULL_SIZE_LEAD * change } else { change },
                Finding::Blurred { reduction },
            );
        }
    }
    Ok(best.1)
}

/// Over all windows: the RMS of the network's change in brightness, and how many times steeper that makes them.
fn trial(whole: Reduced, windows: &[Crop], by: usize, run: &mut Runner) -> Result<[f32; 2], Error> {
    let mut sums = [0.0; 3];
    for window in windows {
        let picture = whole.picture.part(*window);
        let energies = Reduced { picture, by, mix: Blend::FULL.mix(true), ..whole }.energies(run)?;
        sums.iter_mut().zip(energies).for_each(|(sum, energy)| *sum += energy);
    }
    let [change, steps_before, steps_after] = sums;
    Ok([change / windows.len() as f32, steps_after / steps_before].map(f32::sqrt))
}
