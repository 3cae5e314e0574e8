//! Products of 16-bit numbers, of which a processor does two in the time of one in f32.
//!
//! Two neighbouring channels share a 32-bit lane: a *pair*. Each token and each row of weights is scaled to
//! the length [`LENGTH`] before it is rounded, so that no value and no sum overflows. On x86 the numbers are
//! integers with 32-bit sums, which round finer than f16. Arm has no such instruction, and takes f16 with
//! f16 sums. Pairs and their sums are kept as the bits of an `f32`.

use std::ops::Range;

use bytemuck::Zeroable;
use half::f16;

#[cfg(target_arch = "x86_64")]
use super::amx::{self, LeftBlock};
use super::product::{Ends, Left, PANEL, Packed, SHORT_PANEL, multiply, panels};
use super::simd::{Isa, ROUNDER, Row, WIDEST_STRIP, inverse_rms, sum_rows, times};

pub const IS_F16: bool = cfg!(target_arch = "aarch64");
/// For integers, the most that two signed bytes hold, less room for rounding.
const LENGTH: f32 = if IS_F16 { 128.0 } else { 32630.0 };
/// Added to a squared length, so that zeros stay zeros.
const TINY: f32 = 1e-30;

/// How a block multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Products {
    Floats,
    Pairs,
    /// Pairs, with those that meet weights cut into bytes for AMX.
    #[cfg(target_arch = "x86_64")]
    SplitPairs,
}

impl Products {
    /// For the products that stay on the vector units.
    pub fn unsplit(self) -> Self {
        if self == Self::Floats { self } else { Self::Pairs }
    }

    pub fn is_split(self) -> bool {
        self != self.unsplit()
    }

    /// What 1 stands for in a row of weights. AMX's sums have room for the largest weight to fill 16 bits, which
    /// makes its dropped products count for less.
    pub fn weights_unit(self, weights: impl Iterator<Item = f32>) -> f32 {
        let squares = weights.map(|weight| weight * weight);
        unit(if self.is_split() { squares.fold(0.0, f32::max) } else { squares.sum() })
    }
}

/// What 1 stands for in the pairs of a vector with this sum of squares.
#[inline(always)]
pub fn unit(squares: f32) -> f32 {
    (squares + TINY).sqrt() / LENGTH
}

/// Of values that have been divided by their [`unit`].
#[inline(always)]
pub fn to_pair([low, high]: [f32; 2]) -> f32 {
    let bits =
        |value| if IS_F16 { f16::from_f32(value).to_bits() } else { (value + ROUNDER).to_bits() as u16 };
    bytemuck::cast([bits(low), bits(high)])
}

enum Values {
    Whole(Packed),
    #[cfg(target_arch = "x86_64")]
    Split(Vec<LeftBlock>),
}

pub struct Weights {
    values: Values,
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
            return Self { values: Values::Whole(Packed::new(rows, steps, value)), units: Vec::new() };
        }
        let unit_of = |&row: &usize| products.weights_unit(steps.clone().map(|step| value(row, step)));
        let units: Vec<_> = rows.iter().map(unit_of).collect();
        let pair =
            |at: usize, pair: usize| to_pair([0, 1].map(|half| value(rows[at], 2 * pair + half) / units[at]));
        let pairs = steps.start / 2..steps.end / 2;
        let values = match products {
            #[cfg(target_arch = "x86_64")]
            Products::SplitPairs => Values::Split(amx::split_weights(rows.len(), pairs, pair)),
            _ => Values::Whole(Packed::new(&Vec::from_iter(0..rows.len()), pairs, pair)),
        };
        Self { values, units }
    }

    /// `right` was made for the same [`Products`].
    #[inline(always)]
    pub fn times<S: Isa>(&self, isa: S, right: &Operand, out: &mut [Row], ends: impl Ends<S>) {
        match &self.values {
            Values::Whole(values) => right.multiply(isa, values, &self.units, out, ends),
            #[cfg(target_arch = "x86_64")]
            Values::Split(values) => {
                amx::multiply(isa, values, right.rows, (&self.units, &right.units), out, ends)
            }
        }
    }
}

/// Rows that are ready to be multiplied.
pub struct Operand<'a> {
    pub rows: &'a [Row],
    /// For pairs, what 1 stands for in each token.
    pub units: Row,
    pub products: Products,
}

impl<'a> Operand<'a> {
    /// Pairs take the place of the first half of the rows.
    #[inline(always)]
    pub fn new<S: Isa>(isa: S, products: Products, rows: &'a mut [Row]) -> Self {
        if !S::MAY_HAVE_PAIRS || products == Products::Floats {
            return Self { rows, units: Row::zeroed(), products };
        }
        let squares = sum_rows(isa, rows, true);
        Self::round(isa, products, None, squares, rows)
    }

    /// `source` with each token divided by its root mean square. `room` has as many rows.
    #[inline(always)]
    pub fn normalised<S: Isa>(isa: S, products: Products, source: &[Row], room: &'a mut [Row]) -> Self {
        let squares = sum_rows(isa, source, true);
        let norm = inverse_rms(isa, squares, source.len());
        if !S::MAY_HAVE_PAIRS || products == Products::Floats {
            for (row, source) in room.iter_mut().zip(source) {
                *row = times(isa, source, &norm);
            }
            return Self { rows: room, units: Row::zeroed(), products };
        }
        let pairs = Self::round(isa, products, Some(source), squares, room);
        Self { units: times(isa, &pairs.units, &norm), ..pairs }
    }

    /// Without a `source` it rounds the `rows` themselves.
    #[inline(always)]
    fn round<S: Isa>(
        isa: S,
        products: Products,
        source: Option<&[Row]>,
        squares: Row,
        rows: &'a mut [Row],
    ) -> Self {
        let (mut gains, mut units, count) = (Row::zeroed(), Row::zeroed(), rows.len() / 2);
        for vector in 0..S::ROW_VECTORS {
            let length = isa.sqrt_f32s(isa.add_f32s(isa.load(&squares, vector), isa.splat_f32s(TINY)));
            isa.store(&mut gains, vector, isa.div_f32s(isa.splat_f32s(LENGTH), length));
            isa.store(&mut units, vector, isa.mul_f32s(length, isa.splat_f32s(LENGTH.recip())));
        }
        for first in (0..count).step_by(2) {
            for vector in 0..S::ROW_VECTORS {
                let ([a, b, c, d], gain) =
                    (&source.unwrap_or(rows).as_chunks().0[first / 2], isa.load(&gains, vector));
                let pairs = [
                    isa.round_to_pairs(isa.load(a, vector), isa.load(b, vector), gain),
                    isa.round_to_pairs(isa.load(c, vector), isa.load(d, vector), gain),
                ];
                #[cfg(target_arch = "x86_64")]
                let pairs = if products.is_split() { amx::split(isa, pairs) } else { pairs };
                isa.store(&mut rows[first], vector, pairs[0]);
                isa.store(&mut rows[first + 1], vector, pairs[1]);
            }
        }
        #[cfg(target_arch = "x86_64")]
        let count = if products.is_split() { count.next_multiple_of(amx::BLOCK_PAIRS) } else { count };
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
    use super::super::kernels::SimdKernels;
    use super::super::product::Plain;
    use super::*;

    /// Equal values give the largest sum, and a lone one the largest pair.
    fn check_extremes(isa: impl Isa, products: Products) {
        const DEPTH: usize = 160;
        let vectors: [fn(usize) -> f32; 6] = [
            |_| 1.0,
            |_| -3e4,
            |_| 0.0,
            |step| if step == 7 { -2.0 } else { 0.0 },
            |step| if step == 6 { 1e-6 } else { 0.0 },
            |step| (step as f32).sin(),
        ];
        let rows = Vec::from_iter((0..16).map(|row| row % 6));
        let weights = Weights::new(products, &rows, 0..DEPTH, |row, step| vectors[row](step));
        let mut right: [Row; DEPTH] =
            std::array::from_fn(|step| Row(std::array::from_fn(|token| vectors[token % 6](step))));
        let mut out = [Row::zeroed(); 16];
        weights.times(isa, &Operand::new(isa, products, &mut right), &mut out, Plain);
        let share = if IS_F16 { 1e-2 } else { 5e-4 };
        let dot = |a: usize, b: usize| (0..DEPTH).map(|at| vectors[a](at) * vectors[b](at)).sum::<f32>();
        for (row, results) in rows.into_iter().zip(out) {
            for (token, result) in results.0.iter().enumerate() {
                let lengths = dot(row, row).sqrt() * dot(token % 6, token % 6).sqrt();
                assert!(
                    (result - dot(row, token % 6)).abs() <= share * lengths,
                    "{row} by {token}: {result}"
                );
            }
        }
    }

    fn check_each_way(isa: impl Isa) {
        if isa.has_pairs() {
            check_extremes(isa, Products::Pairs);
            check_extremes(isa, SimdKernels::products(&isa, Products::Pairs));
        }
    }

    #[test]
    fn no_size_of_value_overflows_or_loses_its_digits() {
        #[cfg(target_arch = "aarch64")]
        pulp::aarch64::Neon::try_new().into_iter().for_each(check_each_way);
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().into_iter().for_each(check_each_way);
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V4::try_new().into_iter().for_each(check_each_way);
    }
}
