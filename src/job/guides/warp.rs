//! Moves a frame's pixels, by bicubic interpolation.

use std::array::from_fn;

use rayon::prelude::*;

use super::flow::Motion;
use super::numbers::{Sample, split};
use crate::picture::{View, ViewMut};
use crate::vectors::vectorised;

/// Sharper than Catmull-Rom's -0.5, so that a guide loses less of its detail.
const SLOPE: f32 = -0.75;
/// The weights of four taps, as a cubic in the place between the middle two; highest power first.
const CUBIC: [[f32; 4]; 4] = [
    [SLOPE, SLOPE + 2.0, -SLOPE - 2.0, -SLOPE],
    [-2.0 * SLOPE, -SLOPE - 3.0, 2.0 * SLOPE + 3.0, SLOPE],
    [SLOPE, 0.0, -SLOPE, 0.0],
    [0.0, 1.0, 0.0, 0.0],
];

/// Pixels whose weights are found together.
const RUN: usize = 32;

/// Red, green and blue, and a spare that fills a vector.
type Colour = [f32; 4];

pub fn warp<S: Sample>(from: View, motion: &Motion, mut to: ViewMut) {
    let ([width, height], [across, down]) = (from.size(), motion.at_size(from.size()));
    let (samples, stride) = (bytemuck::cast_slice::<u8, S>(from.bytes), from.stride / size_of::<S>());
    let scratch = || vec![0.0; 3 * width + 1];
    to.rows_mut().with_min_len(32).for_each_init(scratch, |colours, (y, row)| {
        vectorised(
            #[inline(always)]
            || {
                for start in (0..width).step_by(RUN) {
                    let (columns, rows) =
                        (Taps::of(across.row_from(start, y)), Taps::of(down.row_from(start, y)));
                    for at in 0..RUN.min(width - start) {
                        let (left, top) =
                            ((start + at) as i32 + columns.first[at], y as i32 + rows.first[at]);
                        let weights = [columns.weights(at), rows.weights(at)];
                        let colour = colours[3 * (start + at)..].first_chunk_mut().expect("there is a spare");
                        if (0..width as i32 - 4).contains(&left) && (0..height as i32 - 3).contains(&top) {
                            let first =
                                &samples[top as usize * stride + 3 * left as usize..][..3 * stride + 13];
                            let line =
                                |y: usize| first[y * stride..].first_chunk().expect("the taps are inside");
                            interpolate([line(0), line(1), line(2), line(3)], weights, colour)
                        } else {
                            interpolate(at_edge::<S>(from, [left, top]).each_ref(), weights, colour)
                        }
                    }
                }
                let row = bytemuck::cast_slice_mut::<u8, S>(row);
                row.iter_mut().zip(&*colours).for_each(|(sample, value)| *sample = S::nearest(*value));
            },
        )
    });
}

/// Along one axis, for a run of pixels: where each one's four taps begin, and their weights.
#[derive(Default)]
struct Taps {
    first: [i32; RUN],
    weights: [[f32; RUN]; 4],
}

impl Taps {
    #[inline(always)]
    fn of(motion: impl Iterator<Item = f32>) -> Self {
        let (mut taps, mut moved) = (Self::default(), [0.0; RUN]);
        moved.iter_mut().zip(motion).for_each(|(to, from)| *to = from);
        for (at, moved) in moved.into_iter().enumerate() {
            let ((whole, part), [a, b, c, d]) = (split(moved), CUBIC);
            taps.first[at] = whole - 1;
            for tap in 0..4 {
                taps.weights[tap][at] = ((a[tap] * part + b[tap]) * part + c[tap]) * part + d[tap];
            }
        }
        taps
    }

    #[inline(always)]
    fn weights(&self, at: usize) -> [f32; 4] {
        let [a, b, c, d] = &self.weights;
        [a[at], b[at], c[at], d[at]]
    }
}

#[inline(always)]
fn interpolate<S: Sample>(lines: [&[S; 13]; 4], [columns, rows]: [[f32; 4]; 2], colour: &mut Colour) {
    let mut sums = [[0.0; 4]; 4];
    for (x, sum) in sums.iter_mut().enumerate() {
        for at in 0..4 {
            let tap = |y: usize| rows[y] * lines[y][3 * x + at].into();
            sum[at] = columns[x] * ((tap(0) + tap(1)) + (tap(2) + tap(3)));
        }
    }
    for at in 0..4 {
        colour[at] = (sums[0][at] + sums[1][at]) + (sums[2][at] + sums[3][at]);
    }
}

/// A tap outside takes the nearest edge's colour.
#[cold]
fn at_edge<S: Sample>(from: View, first: [i32; 2]) -> [[S; 13]; 4] {
    let inside =
        |axis: usize, tap: usize| (first[axis] + tap as i32).clamp(0, from.size()[axis] as i32 - 1) as usize;
    from_fn(|y| {
        let row = bytemuck::cast_slice::<u8, S>(from.row(inside(1, y)));
        from_fn(|at| row[3 * inside(0, at / 3) + at % 3])
    })
}
