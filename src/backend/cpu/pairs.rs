//! Products of 16-bit numbers, of which a processor does two in the time of one in f32.
//!
//! Two neighbouring channels share a 32-bit lane: a *pair*. Each token and each row of weights is scaled to
//! the length [`LENGTH`] before it is rounded, so that no value and no sum overflows. On x86 the numbers are
//! integers with 32-bit sums, which round finer than f16. Arm has no such instruction, and takes f16 with
//! f16 sums. Pairs and their sums are kept as the bits of an `f32`.

use std::ops::Range;

use bytemuck::Zeroable;
use half::f16;

use super::product::{Ends, Left, PANEL, Packed, SHORT_PANEL, multiply, panels};
use super::simd::{Isa, ROUNDER, Row, WIDEST_STRIP, sum_rows};

const IS_F16: bool = cfg!(target_arch = "aarch64");
const LENGTH: f32 = if IS_F16 { 128.0 } else { 32760.0 };
/// Added to a squared length, so that zeros stay zeros.
const TINY: f32 = 1e-30;

/// How a block multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Products {
    Floats,
    Pairs,
}

pub struct Weights {
    values: Packed,
    /// For pairs, what 1 stands for in each row.
    units: Vec<f32>,
}

impl Weights {
    pub fn new(
        products: Products,
        rows: &[usize],
        steps: Range<usize>,
        value: impl Fn(usize, usize) -> f32,
    ) -> Self {
        if products == Products::Floats {
            return Self { values: Packed::new(rows, steps, value), units: Vec::new() };
        }
        let squares = |row: usize| steps.clone().map(|step| value(row, step).powi(2)).sum::<f32>();
        let units: Vec<_> = rows.iter().map(|row| (squares(*row) + TINY).sqrt() / LENGTH).collect();
        let pair = |at: usize, pair: usize| {
            let values = [0, 1].map(|half| value(rows[at], 2 * pair + half) / units[at]);
            let bits = |value| {
                if IS_F16 { f16::from_f32(value).to_bits() } else { (value + ROUNDER).to_bits() as u16 }
            };
            bytemuck::cast(values.map(bits))
        };
        let values = Packed::new(&Vec::from_iter(0..rows.len()), steps.start / 2..steps.end / 2, pair);
        Self { values, units }
    }

    /// `right` was made for the same [`Products`].
    #[inline(always)]
    pub fn times<S: Isa>(&self, isa: S, right: &Operand, out: &mut [Row], ends: impl Ends<S>) {
        right.multiply(isa, &self.values, &self.units, out, ends);
    }
}

/// Rows that are ready to be multiplied.
pub struct Operand<'a> {
    pub rows: &'a [Row],
    /// For pairs, what 1 stands for in each token.
    pub units: Row,
    products: Products,
}

impl<'a> Operand<'a> {
    /// Pairs take the place of the first half of the rows.
    #[inline(always)]
    pub fn new<S: Isa>(isa: S, products: Products, rows: &'a mut [Row]) -> Self {
        let mut units = Row::zeroed();
        if !S::MAY_HAVE_PAIRS || products == Products::Floats {
            return Self { rows, units, products };
        }
        let (mut gains, count) = (sum_rows(isa, rows, true), rows.len() / 2);
        for vector in 0..S::ROW_VECTORS {
            let length = isa.sqrt_f32s(isa.add_f32s(isa.load(&gains, vector), isa.splat_f32s(TINY)));
            isa.store(&mut gains, vector, isa.div_f32s(isa.splat_f32s(LENGTH), length));
            isa.store(&mut units, vector, isa.mul_f32s(length, isa.splat_f32s(LENGTH.recip())));
        }
        for pair in 0..count {
            for vector in 0..S::ROW_VECTORS {
                let (low, high) = (isa.load(&rows[2 * pair], vector), isa.load(&rows[2 * pair + 1], vector));
                isa.store(&mut rows[pair], vector, isa.round_to_pairs(low, high, isa.load(&gains, vector)));
            }
        }
        Self { rows: &rows[..count], units, products }
    }

    /// As [`multiply`], with this on the right. For pairs, `units` are those of `left`'s rows.
    #[inline(always)]
    pub fn multiply<S: Isa>(
        &self,
        isa: S,
        left: impl Left,
        units: &[f32],
        out: &mut [Row],
        ends: impl Ends<S>,
    ) {
        if S::MAY_HAVE_PAIRS && self.products == Products::Pairs {
            multiply_pairs(isa, (left, units), self, out, ends);
        } else {
            multiply(isa, left, self.rows, out, ends);
        }
    }
}

/// Kept out of line, so that each inner loop gets all the registers.
#[inline(never)]
fn multiply_pairs<S: Isa>(
    isa: S,
    left: (impl Left, &[f32]),
    right: &Operand,
    out: &mut [Row],
    ends: impl Ends<S>,
) {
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
    (left, units): (impl Left, &[f32]),
    right: &Operand,
    out: &mut [Row],
    first: usize,
    ends: impl Ends<S>,
) {
    assert!(isa.has_pairs());
    let scalar = left.panel::<R>(first, right.rows.len());
    let (out, units) = (&mut out[first..first + R], &units[first..first + R]);
    for strip in 0..S::ROW_VECTORS / S::STRIP {
        let vector = |column: usize| strip * S::STRIP + column;
        let mut sums = [[isa.splat_f32s(0.0); WIDEST_STRIP]; R];
        for step in 0..right.rows.len() {
            for row in 0..R {
                let factor = isa.splat_f32s(scalar(row, step));
                for column in 0..S::STRIP {
                    let values = isa.load(&right.rows[step], vector(column));
                    // SAFETY: the processor has the instruction, as asserted above.
                    sums[row][column] = unsafe { isa.add_pair_products(factor, values, sums[row][column]) };
                }
            }
        }
        for row in 0..R {
            for column in 0..S::STRIP {
                let unit = isa.mul_f32s(isa.splat_f32s(units[row]), isa.load(&right.units, vector(column)));
                let start = ends.start(isa, first + row, vector(column), &out[row]);
                // SAFETY: as above.
                let sum = isa.fma(unsafe { isa.pair_sums_as_floats(sums[row][column]) }, unit, start);
                isa.store(&mut out[row], vector(column), ends.finish(isa, vector(column), sum));
            }
        }
    }
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use super::super::product::Plain;
    use super::*;

    /// Equal values give the largest sum, and a lone one the largest pair.
    fn check_extremes(isa: impl Isa) {
        const DEPTH: usize = 160;
        let vectors: [fn(usize) -> f32; 6] = [
            |_| 1.0,
            |_| -3e4,
            |_| 0.0,
            |step| if step == 7 { -2.0 } else { 0.0 },
            |step| if step == 6 { 1e-6 } else { 0.0 },
            |step| (step as f32).sin(),
        ];
        let rows = Vec::from_iter(0..vectors.len());
        let weights = Weights::new(Products::Pairs, &rows, 0..DEPTH, |row, step| vectors[row](step));
        let mut right: [Row; DEPTH] =
            std::array::from_fn(|step| Row(std::array::from_fn(|token| vectors[token % 6](step))));
        let mut out = [Row::zeroed(); 6];
        weights.times(isa, &Operand::new(isa, Products::Pairs, &mut right), &mut out, Plain);
        let share = if IS_F16 { 1e-2 } else { 5e-4 };
        let dot = |a: usize, b: usize| (0..DEPTH).map(|at| vectors[a](at) * vectors[b](at)).sum::<f32>();
        for (row, results) in out.iter().enumerate() {
            for (token, result) in results.0.iter().enumerate() {
                let lengths = dot(row, row).sqrt() * dot(token % 6, token % 6).sqrt();
                assert!(
                    (result - dot(row, token % 6)).abs() <= share * lengths,
                    "{row} by {token}: {result}"
                );
            }
        }
    }

    #[test]
    fn no_size_of_value_overflows_or_loses_its_digits() {
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().filter(|isa| isa.has_pairs()).into_iter().for_each(check_extremes);
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().into_iter().for_each(check_extremes);
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().filter(|isa| isa.has_pairs()).into_iter().for_each(check_extremes);
    }
}
