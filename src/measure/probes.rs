//! Small squares on an even grid, which stand for the whole picture when it is measured.

use rayon::prelude::*;

use crate::picture::{Crop, View};

/// Wide enough to hold the blotches of real noise, and small enough to fit between edges.
pub const SIDE: usize = 16;
/// Sparse probes are too few to be shared out, so they never wait for a busy thread.
pub const PROBES_A_TASK: usize = 129;
/// A probe with this much more of its neighbours equal than is usual in the picture is partly drawn.
const DRAWN_EXCESS: f32 = 0.15;

#[derive(Clone)]
pub struct Probe {
    pub width: usize,
    /// Grey, or red, green and blue; each row by row.
    pub planes: Vec<Vec<f32>>,
}

impl Probe {
    fn read(area: View) -> Self {
        let ([width, height], colours) = (area.size(), area.layout.colours());
        let mut planes: Vec<_> = (0..colours).map(|_| Vec::with_capacity(width * height)).collect();
        for row in (0..height).map(|y| area.colours(y)) {
            for (channel, plane) in planes.iter_mut().enumerate() {
                plane.extend(row.chunks_exact(colours).map(|pixel| pixel[channel]));
            }
        }
        Self { width, planes }
    }

    /// Whether one colour has a large share, and lies in runs or in a pattern. Noise that is clipped to black has
    /// such a colour too, but by chance: beside itself as often as its share predicts.
    fn is_drawn(&self) -> bool {
        let colour = |at: usize| {
            self.planes.iter().fold(0u64, |all, plane| all.rotate_left(21) ^ u64::from(plane[at].to_bits()))
        };
        let mut colours = Vec::from_iter((0..self.planes[0].len()).map(colour));
        let count = colours.len() as f32;
        let beside_itself = colours.windows(2).filter(|pair| pair[0] == pair[1]).count() as f32 / count;
        colours.sort_unstable();
        let shares = Vec::from_iter(colours.chunk_by(u64::eq).map(|equal| equal.len() as f32 / count));
        let by_chance: f32 = shares.iter().map(|share| share * share).sum();
        shares.len() <= 2
            || shares.iter().any(|share| *share > 0.25) && (beside_itself - by_chance).abs() > 0.08
    }

    /// The share of the samples that equal the one before, in the channel that varies most.
    fn evenness(&self) -> f32 {
        let share = |plane: &Vec<f32>| {
            let equal = plane.iter().zip(&plane[1..]).filter(|(one, next)| one == next).count();
            (equal + 1) as f32 / plane.len() as f32
        };
        self.planes.iter().map(share).fold(1.0, f32::min)
    }
}

/// A sixteenth of a picture, within bounds: so little that its cost does not show.
pub fn sparse(picture: View) -> Vec<Probe> {
    let [width, height] = picture.size();
    grid(picture, (width * height / (16 * SIDE * SIDE)).clamp(48, 256))
}

/// Enough to find small bright things.
pub fn dense(picture: View) -> Vec<Probe> {
    share_of_dense(picture, 1)
}

/// For one of so many `pictures` that are measured together.
pub fn share_of_dense(picture: View, pictures: usize) -> Vec<Probe> {
    grid(picture, 2048 / pictures)
}

fn grid(picture: View, most: usize) -> Vec<Probe> {
    let [width, height] = picture.size();
    // In a thumbnail, few probes of the full size would miss every edge.
    let side = if width.min(height) < 4 * SIDE { SIDE / 2 } else { SIDE };
    let size = [width, height].map(|length| length.min(side));
    let columns = (most * width / height).isqrt().clamp(1, (width / size[0]).min(most));
    let rows = (most / columns).min(height / size[1]);
    let starts = |count: usize, length: usize, side: usize| {
        (0..count).map(move |at| (2 * at + 1) * length / (2 * count) - side / 2)
    };
    let areas = starts(rows, height, size[1])
        .flat_map(|y| starts(columns, width, size[0]).map(move |x| Crop { origin: [x, y], size }));
    Vec::from_iter(areas)
        .into_par_iter()
        .with_min_len(PROBES_A_TASK)
        .map(|area| Probe::read(picture.part(area)))
        .filter(|probe| probe.planes.iter().flatten().fold(true, |finite, value| finite & value.is_finite()))
        .collect()
}

/// Those that a sensor or a renderer filled. Borders, captions and clipped highlights have runs of
/// equal samples, and say nothing of the noise or of the range. A drawing gives none.
pub fn recorded(probes: &[Probe]) -> Vec<&Probe> {
    let with_evenness = probes.iter().map(|probe| (probe, probe.evenness()));
    let varied: Vec<_> = with_evenness.filter(|(_, evenness)| *evenness < 1.0).collect();
    let usual = quantile(varied.iter().map(|(_, evenness)| *evenness), 0.5);
    if usual > 0.5 && 4 * varied.len() < 3 * probes.len() {
        return Vec::new();
    }
    varied
        .into_iter()
        .filter(|(_, evenness)| *evenness < usual + DRAWN_EXCESS)
        .map(|(probe, _)| probe)
        .collect()
}

pub fn are_drawn(probes: &[&Probe]) -> bool {
    let some = || probes.iter().step_by(probes.len() / 32 + 1);
    2 * some().filter(|probe| probe.is_drawn()).count() > some().count()
}

/// The value that this share of the values lie below; 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f32).round() as usize, f32::total_cmp).1
}
