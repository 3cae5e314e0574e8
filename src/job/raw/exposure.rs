//! How bright and how noisy a shot is, from probes of its green over the whole frame.

use super::pattern::{GREEN, Pattern};
use super::{Restored, Shot, levels};
use crate::job::Summary;
use crate::measure::probes::{self, Probe, quantile};
use crate::measure::{Measure, noise};
use crate::model::Task;
use crate::picture::{Crop, View, to_display};

const MIDDLE_GREY: f32 = 0.18;
/// The network knows light and noise up to these, after the gain.
const BRIGHTEST: f32 = 4.0;
const NOISIEST: f32 = 0.08;
const MOST_GAIN: f32 = 64.0;
const PROBES_A_SIDE: usize = 22;

pub struct Exposure {
    /// Brings the mean light near middle grey, for the network.
    pub gain: f32,
    /// The light that a hundredth of the frame exceeds.
    pub highlights: f32,
    /// The deviation in display values, after the gain.
    noise: f32,
}

impl Exposure {
    pub fn of(shot: &Shot) -> Self {
        let _span = tracing::info_span!("measure").entered();
        let probes = green_probes(shot.samples.part(shot.frame), shot.frame, shot.pattern.as_ref());
        let means =
            || probes.iter().map(|probe| probe.planes[0].iter().sum::<f32>() / probe.planes[0].len() as f32);
        let (recorded, highlights) = (probes::recorded(&probes), quantile(means(), 0.99));
        let limits = [
            (MIDDLE_GREY, means().sum::<f32>() / probes.len() as f32),
            (BRIGHTEST, highlights),
            (NOISIEST, noise::deviation(&recorded, |light, _| light)),
        ];
        let gain = limits
            .iter()
            .fold(MOST_GAIN, |gain, (most, found)| gain.min(most / found.max(f32::EPSILON)))
            .max(1.0);
        Self { gain, highlights, noise: noise::deviation(&recorded, |light, _| to_display(light * gain)) }
    }

    pub fn summary(&self, shot: &Shot, restored: &Restored, area: Crop) -> Summary {
        let [before, after] = [shot.samples.part(area), restored.part(area)]
            .map(|part| green_probes(part, area, shot.pattern.as_ref()));
        let removed =
            noise::distance(before.into_iter().zip(after), |light, _| to_display(light * self.gain));
        Summary::new(Task::Raw, area.size, Measure::plain(self.noise), removed)
    }
}

/// Squares of green sites on an even grid. `part` holds `area` of the sensor.
fn green_probes(part: View, area: Crop, pattern: Option<&Pattern>) -> Vec<Probe> {
    let (first, step) = pattern.map_or(([0, 0], 1), Pattern::green_grid);
    let [columns, rows] = [0, 1].map(|axis| {
        let offset = (first[axis] + step - area.origin[axis] % step) % step;
        let sites: Vec<_> = (offset..area.size[axis]).step_by(step).collect();
        let side = sites.len().clamp(1, probes::SIDE);
        let count = (sites.len() / side).min(PROBES_A_SIDE);
        let run = |at: usize| sites[(2 * at + 1) * sites.len() / (2 * count) - side / 2..][..side].to_vec();
        (0..count).map(run).collect::<Vec<_>>()
    });
    let (channels, green) = if part.layout.grey { (1, 0) } else { (3, GREEN) };
    let probe = |columns: &Vec<usize>, rows: &Vec<usize>| {
        let lights = rows.iter().flat_map(|y| {
            let row = levels::row(&part, *y);
            columns.iter().map(move |x| levels::light(row[x * channels + green]))
        });
        Probe { width: columns.len(), planes: vec![lights.collect()] }
    };
    rows.iter().flat_map(|rows| columns.iter().map(|columns| probe(columns, rows))).collect()
}
