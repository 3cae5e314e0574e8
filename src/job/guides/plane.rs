//! One number for each pixel or cell, and the filters that the search for motion needs.

use rayon::prelude::*;

use super::numbers::Sample;
use crate::backend::stages::SMALLEST_LEVEL;
use crate::picture::View;
use crate::vectors::vectorised;

/// Fewer values than this are not worth another thread.
const TASK_VALUES: usize = 1 << 15;

#[derive(Clone)]
pub struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

/// The place before `at` and the one after, within `size`.
pub fn around(at: usize, size: usize) -> [usize; 2] {
    [at.saturating_sub(1), (at + 1).min(size - 1)]
}

/// `each` takes a value's left neighbour, the value and its right one. The ends are repeated.
pub fn along(row: &[f32], result: &mut [f32], each: impl Fn(f32, f32, f32) -> f32) {
    for x in [0, row.len() - 1] {
        let [left, right] = around(x, row.len());
        result[x] = each(row[left], row[x], row[right]);
    }
    result[1..]
        .iter_mut()
        .zip(row.windows(3))
        .for_each(|(result, three)| *result = each(three[0], three[1], three[2]));
}

impl Plane {
    pub fn from_rows([width, height]: [usize; 2], fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let mut values = vec![0.0; width * height];
        let rows = values.par_chunks_mut(width).enumerate().with_min_len(TASK_VALUES.div_ceil(width));
        rows.for_each(|(y, row)| {
            vectorised(
                #[inline(always)]
                || fill(y, row),
            )
        });
        Self { width, height, values }
    }

    /// Brightness, from half size down.
    pub fn pyramid<S: Sample>(rgb: View) -> Vec<Self> {
        let [width, height] = rgb.size();
        let half = Self::from_rows(
            [width, height].map(|side| (side / 2).max(1)),
            #[inline(always)]
            |y, row| {
                for samples in
                    [2 * y, (2 * y + 1).min(height - 1)].map(|y| bytemuck::cast_slice::<u8, S>(rgb.row(y)))
                {
                    for (mean, pair) in row.iter_mut().zip(samples.as_chunks::<6>().0) {
                        *mean += {
                            let [a, b, c, d, e, f] = pair.map(Into::<f32>::into);
                            (a + d) + (b + e) + (c + f)
                        } * (1.0 / (12.0 * S::WHITE));
                    }
                }
            },
        );
        let coarser = |level: &Self| {
            (level.width.min(level.height) >= 2 * SMALLEST_LEVEL).then(|| level.means(2).tent())
        };
        std::iter::successors(Some(half.tent()), coarser).collect()
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    /// Of squares with this side, which at the far edges may be cut short.
    pub fn means(&self, side: usize) -> Self {
        Self::from_rows(self.size().map(|length| length.div_ceil(side)), |y, means| {
            let (rows, mut sums) = (y * side..self.height.min((y + 1) * side), vec![0.0; self.width]);
            for y in rows.clone() {
                sums.iter_mut().zip(self.row(y)).for_each(|(sum, value)| *sum += value);
            }
            for (mean, sums) in means.iter_mut().zip(sums.chunks(side)) {
                *mean = sums.iter().sum::<f32>() / (sums.len() * rows.len()) as f32;
            }
        })
    }

    /// [`along`] each row.
    pub fn across(&self, each: impl Fn(f32, f32, f32) -> f32 + Sync) -> Self {
        Self::from_rows(self.size(), |y, row| along(self.row(y), row, &each))
    }

    /// The same along each column.
    pub fn down(&self, each: impl Fn(f32, f32, f32) -> f32 + Sync) -> Self {
        Self::from_rows(self.size(), |y, row| {
            let [above, below] = around(y, self.height).map(|y| self.row(y));
            for (((result, &above), &own), &below) in row.iter_mut().zip(above).zip(self.row(y)).zip(below) {
                *result = each(above, own, below);
            }
        })
    }

    pub fn tent(&self) -> Self {
        let tent = |before: f32, own: f32, after: f32| (before + 2.0 * own + after) / 4.0;
        self.across(tent).down(tent)
    }

    /// Of three along the rows, then of three along the columns.
    pub fn median(&self) -> Self {
        let median = |before: f32, own: f32, after: f32| own.max(before.min(after)).min(before.max(after));
        self.across(median).down(median)
    }

    pub fn times(&self, other: &Self) -> Self {
        Self { values: self.values.iter().zip(&other.values).map(|(a, b)| a * b).collect(), ..*self }
    }

    /// Bilinear, with the edges of the two sizes in one place. Only the rows are stretched yet.
    pub fn stretch(&self, [width, height]: [usize; 2], gain: f32) -> Stretched {
        let columns = Vec::from_iter((0..width).map(|x| between(x, width, self.width)));
        let wide = Self::from_rows([width, self.height], |y, row| {
            let own = self.row(y);
            for (value, &([left, right], share)) in row.iter_mut().zip(&columns) {
                *value = gain * (own[left] + share * (own[right] - own[left]));
            }
        });
        Stretched { wide, height }
    }
}

/// The two of `few` values around place `at` of `many`, and the second one's share.
fn between(at: usize, many: usize, few: usize) -> ([usize; 2], f32) {
    let place = ((at as f32 + 0.5) * (few as f32 / many as f32) - 0.5).max(0.0);
    let first = (place as usize).min(few - 1);
    ([first, (first + 1).min(few - 1)], place - first as f32)
}

/// A plane at a larger size, whose rows are made as they are needed.
pub struct Stretched {
    wide: Plane,
    height: usize,
}

impl Stretched {
    #[inline(always)]
    pub fn row(&self, y: usize) -> impl Iterator<Item = f32> {
        self.row_from(0, y)
    }

    #[inline(always)]
    pub fn row_from(&self, x: usize, y: usize) -> impl Iterator<Item = f32> {
        let (rows, share) = between(y, self.height, self.wide.height);
        let [above, below] = [&self.wide.row(rows[0])[x..], &self.wide.row(rows[1])[x..]];
        above.iter().zip(below).map(move |(above, below)| above + share * (below - above))
    }
}
