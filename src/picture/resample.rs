//! Enlarges rows of RGB floats: across first, while there are fewer rows, and then down.

use std::ops::Range;

use crate::backend::stages::Taps;

const TAPS: usize = 4;

/// A small pixel's weight, from its distance in small pixels. It is 0 from 2 on.
pub type Kernel = fn(f32) -> f32;

pub fn catmull_rom(distance: f32) -> f32 {
    match distance.abs() {
        t @ ..1.0 => (1.5 * t - 2.5) * t * t + 1.0,
        t @ ..2.0 => ((-0.5 * t + 2.5) * t - 4.0) * t + 2.0,
        _ => 0.0,
    }
}

/// Softer, but it never overshoots.
pub fn tent(distance: f32) -> f32 {
    (1.0 - distance.abs()).max(0.0)
}

/// One side of a picture, before and after.
#[derive(Clone, Copy)]
pub struct Axis {
    pub small: usize,
    pub large: usize,
}

impl Axis {
    pub fn ratio(self) -> f64 {
        self.large as f64 / self.small as f64
    }

    /// Where a large pixel's centre lies, counted from the first small pixel's.
    fn centre(self, large: usize) -> f64 {
        (large as f64 + 0.5) / self.ratio() - 0.5
    }

    /// The small pixels on either side of a large one's centre, which may be one and the same.
    pub fn neighbours(self, large: usize) -> [usize; 2] {
        let centre = self.centre(large);
        [centre.floor(), centre.ceil()].map(|at| (at as usize).min(self.small - 1))
    }

    /// The weights of pixels beyond the edge go to the others.
    pub fn taps(self, large: usize, kernel: Kernel) -> Taps {
        let centre = self.centre(large);
        let first = (centre - 1.0) as usize;
        let weight = |at: usize| if at < self.small { kernel((at as f64 - centre) as f32) } else { 0.0 };
        let weights: [f32; TAPS] = std::array::from_fn(|tap| weight(first + tap));
        let sum: f32 = weights.iter().sum();
        Taps { first: first as u32, weights: weights.map(|weight| weight / sum) }
    }
}

/// Gives part of a small picture's row, from its number and its first column.
pub type Load<'a> = dyn Fn(usize, usize, &mut [[f32; 3]]) + Sync + 'a;

/// Some columns of the large picture.
pub struct Resampler<'a> {
    load: &'a Load<'a>,
    kernel: Kernel,
    down: Axis,
    across: Vec<Taps>,
    small_columns: Range<usize>,
}

/// One thread's small rows that have been enlarged across. Row n is at n modulo 4.
#[derive(Default)]
pub struct Recent {
    loaded: Vec<[f32; 3]>,
    numbers: [Option<usize>; TAPS],
    rows: [Vec<f32>; TAPS],
}

impl<'a> Resampler<'a> {
    pub fn new(load: &'a Load, kernel: Kernel, [across, down]: [Axis; 2], columns: Range<usize>) -> Self {
        let taps: Vec<_> = columns.map(|x| across.taps(x, kernel)).collect();
        let small_columns =
            taps[0].first as usize..across.small.min(taps[taps.len() - 1].first as usize + TAPS);
        Self { load, kernel, down, across: taps, small_columns }
    }

    /// Rows cost least in their order, with the same `recent`.
    pub fn row(&self, y: usize, recent: &mut Recent, rgb: &mut [f32]) {
        let Taps { first, weights: [w0, w1, w2, w3] } = self.down.taps(y, self.kernel);
        // A row beyond the edge has no weight, so any will do.
        let numbers = [0, 1, 2, 3].map(|tap| (first as usize + tap).min(self.down.small - 1));
        for number in numbers {
            if recent.numbers[number % TAPS].replace(number) != Some(number) {
                self.widen(number, &mut recent.loaded, &mut recent.rows[number % TAPS]);
            }
        }
        let [a, b, c, d] = numbers.map(|number| &recent.rows[number % TAPS][..rgb.len()]);
        for ((((value, a), b), c), d) in rgb.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            *value = w0 * a + w1 * b + w2 * c + w3 * d;
        }
    }

    /// Each pixel is worked as a vector of four values, whose last one the next pixel overwrites.
    fn widen(&self, number: usize, loaded: &mut Vec<[f32; 3]>, wide: &mut Vec<f32>) {
        let (start, length) = (self.small_columns.start, self.small_columns.len());
        loaded.resize(length + TAPS, [0.0; 3]);
        wide.resize(3 * self.across.len() + 1, 0.0);
        (self.load)(number, start, &mut loaded[..length]);
        let (small, wide) = (loaded.as_flattened(), wide.as_mut_slice());
        for (x, Taps { first, weights: [w0, w1, w2, w3] }) in self.across.iter().enumerate() {
            let run = &small[3 * (*first as usize - start)..][..3 * TAPS + 1];
            let value = |at: usize| w0 * run[at] + w1 * run[at + 3] + w2 * run[at + 6] + w3 * run[at + 9];
            wide[3 * x..][..4].copy_from_slice(&[value(0), value(1), value(2), value(3)]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(x: usize, y: usize, channel: usize) -> f32 {
        ((x * 7 + y * y * 3 + channel * 5) % 11) as f32 / 10.0
    }

    /// Every small pixel's share, as the trainer's matrices have it.
    fn by_definition([across, down]: [Axis; 2], [x, y]: [usize; 2], channel: usize) -> f32 {
        let weight = |axis: Axis, large: usize, small: usize| {
            catmull_rom(small as f32 + 0.5 - (large as f32 + 0.5) * axis.small as f32 / axis.large as f32)
        };
        let (mut sum, mut weights) = (0.0, 0.0);
        for (column, row) in (0..down.small).flat_map(|row| (0..across.small).map(move |at| (at, row))) {
            let weight = weight(across, x, column) * weight(down, y, row);
            (sum, weights) = (sum + weight * sample(column, row, channel), weights + weight);
        }
        sum / weights
    }

    #[test]
    fn any_columns_of_any_size_follow_the_definition() {
        let load = |y: usize, first: usize, rgb: &mut [[f32; 3]]| {
            (first..).zip(rgb).for_each(|(x, pixel)| *pixel = [0, 1, 2].map(|channel| sample(x, y, channel)));
        };
        for sides in [[(1, 4), (1, 1)], [(2, 3), (3, 12)], [(9, 9), (7, 14)], [(13, 20), (11, 29)]] {
            let axes = sides.map(|(small, large)| Axis { small, large });
            for columns in [0..axes[0].large, axes[0].large / 2..axes[0].large - 1] {
                let resampler = Resampler::new(&load, catmull_rom, axes, columns.clone());
                let (mut recent, mut row) = (Recent::default(), vec![0.0; 3 * columns.len()]);
                for y in 0..axes[1].large {
                    resampler.row(y, &mut recent, &mut row);
                    for (at, value) in row.iter().enumerate() {
                        let expected = by_definition(axes, [columns.start + at / 3, y], at % 3);
                        assert!((value - expected).abs() < 1e-5, "{sides:?} at {at} of row {y}");
                    }
                }
            }
        }
    }
}
