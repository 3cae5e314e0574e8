//! The one matrix product: `out[row] = finish(start + sum over step of left[row][step] * right[step])`,
//! where `left` holds scalars and `right` and `out` hold [`Row`]s.

use std::ops::Range;

use super::simd::{Isa, Row, WIDEST_STRIP};

/// Output rows of a fragment: the part of a result whose sums stay in registers.
pub const PANEL: usize = 6;
/// With up to two of these, panels add up to any even count from 4.
pub const SHORT_PANEL: usize = 4;

/// The first row of each full panel, and of each short one.
#[inline(always)]
pub fn panels(rows: usize) -> [impl Iterator<Item = usize>; 2] {
    let short_panels = (PANEL - rows % PANEL) % PANEL / (PANEL - SHORT_PANEL);
    let full = rows - short_panels * SHORT_PANEL;
    [(0..full).step_by(PANEL), (full..rows).step_by(SHORT_PANEL)]
}

/// The scalar operand, in one of its layouts.
pub trait Left: Copy {
    /// Reads rows `first..first + R` by (row within the panel, step), for steps below `depth`.
    fn panel<const R: usize>(self, first: usize, depth: usize) -> impl Fn(usize, usize) -> f32;
}

/// A matrix stored in the order in which the product reads it.
pub struct Packed(Vec<f32>);

impl Packed {
    pub fn new(rows: &[usize], steps: Range<usize>, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(rows.len() * steps.len());
        for (firsts, height) in panels(rows.len()).into_iter().zip([PANEL, SHORT_PANEL]) {
            for first in firsts {
                for step in steps.clone() {
                    values.extend(rows[first..first + height].iter().map(|&row| value(row, step)));
                }
            }
        }
        Self(values)
    }
}

impl Left for &Packed {
    #[inline(always)]
    fn panel<const R: usize>(self, first: usize, depth: usize) -> impl Fn(usize, usize) -> f32 {
        let steps = &self.0[first * depth..].as_chunks::<R>().0[..depth];
        #[inline(always)]
        move |row, step| steps[step][row]
    }
}

/// One row after another.
#[derive(Clone, Copy)]
pub struct RowMajor<'a>(pub &'a [f32]);

impl Left for RowMajor<'_> {
    #[inline(always)]
    fn panel<const R: usize>(self, first: usize, depth: usize) -> impl Fn(usize, usize) -> f32 {
        let mut rows = [self.0; R];
        for (row, values) in rows.iter_mut().enumerate() {
            *values = &self.0[(first + row) * depth..][..depth];
        }
        #[inline(always)]
        move |row, step| rows[row][step]
    }
}

/// One [`Row`] for each step.
#[derive(Clone, Copy)]
pub struct Transposed<'a>(pub &'a [Row]);

impl Left for Transposed<'_> {
    #[inline(always)]
    fn panel<const R: usize>(self, first: usize, depth: usize) -> impl Fn(usize, usize) -> f32 {
        let steps = &self.0[..depth];
        #[inline(always)]
        move |row, step| steps[step].0[first..first + R][row]
    }
}

/// What happens to a fragment before and after its sums. `vector` counts along a [`Row`].
pub trait Ends<S: Isa>: Copy {
    /// `old` is what the output holds now.
    #[inline(always)]
    fn start(self, isa: S, _row: usize, _vector: usize, _old: &Row) -> S::f32s {
        isa.splat_f32s(0.0)
    }

    #[inline(always)]
    fn finish(self, _isa: S, _vector: usize, sum: S::f32s) -> S::f32s {
        sum
    }
}

/// The bare product.
#[derive(Clone, Copy)]
pub struct Plain;

impl<S: Isa> Ends<S> for Plain {}

/// Adds the product to the output.
#[derive(Clone, Copy)]
pub struct Accumulate;

impl<S: Isa> Ends<S> for Accumulate {
    #[inline(always)]
    fn start(self, isa: S, _: usize, vector: usize, old: &Row) -> S::f32s {
        isa.load(old, vector)
    }
}

/// Kept out of line, so that each inner loop gets all the registers.
#[inline(never)]
pub fn multiply<S: Isa>(isa: S, left: impl Left, right: &[Row], out: &mut [Row], ends: impl Ends<S>) {
    isa.enable(
        #[inline(always)]
        move || {
            let [full, short] = panels(out.len());
            for first in full {
                multiply_panel::<S, PANEL>(isa, left, right, out, first, ends);
            }
            for first in short {
                multiply_panel::<S, SHORT_PANEL>(isa, left, right, out, first, ends);
            }
        },
    );
}

#[inline(always)]
#[expect(
    clippy::needless_range_loop,
    reason = "constant ranges unroll, which keeps the fragment in registers"
)]
fn multiply_panel<S: Isa, const R: usize>(
    isa: S,
    left: impl Left,
    right: &[Row],
    out: &mut [Row],
    first: usize,
    ends: impl Ends<S>,
) {
    let scalar = left.panel::<R>(first, right.len());
    let out = &mut out[first..first + R];
    for strip in 0..S::ROW_VECTORS / S::STRIP {
        let vector = |column: usize| strip * S::STRIP + column;
        let mut sums = [[isa.splat_f32s(0.0); WIDEST_STRIP]; R];
        for row in 0..R {
            for column in 0..S::STRIP {
                sums[row][column] = ends.start(isa, first + row, vector(column), &out[row]);
            }
        }
        for step in 0..right.len() {
            for row in 0..R {
                let factor = isa.splat_f32s(scalar(row, step));
                for column in 0..S::STRIP {
                    let values = isa.load(&right[step], vector(column));
                    sums[row][column] = isa.fma(factor, values, sums[row][column]);
                }
            }
        }
        for row in 0..R {
            for column in 0..S::STRIP {
                isa.store(&mut out[row], vector(column), ends.finish(isa, vector(column), sums[row][column]));
            }
        }
    }
}
