//! The product of a merge or an expand. A window has too few parents to fill the lanes, so here lanes are outputs.

#[cfg(target_arch = "x86_64")]
use super::amx::{self, BLOCK_PAIRS, LeftBlock};
use super::pairs::{IS_F16, Operand, Products, to_pair, unit};
use super::product::{Accumulate, RowMajor};
use super::simd::{Isa, ROW_VALUES, Row};
use crate::model::{Linear, MAX_WIDTH, WINDOW};

/// A window's tokens have this many parents along each side at most, mirrored or not.
pub const PARENT_SIDE: usize = WINDOW / 2;
pub const PARENTS: usize = PARENT_SIDE * PARENT_SIDE;

pub struct ParentMatrix {
    pub inputs: usize,
    products: Products,
    strips: Vec<Strip>,
}

/// [`ROW_VALUES`] outputs.
struct Strip {
    /// One row for each input, or for each pair of them.
    weights: Vec<Row>,
    units: Row,
    bias: Row,
}

impl ParentMatrix {
    pub fn new(linear: &Linear, products: Products) -> Self {
        // These sums are too long for f16.
        let products = if IS_F16 { Products::Floats } else { products };
        let (inputs, outputs) = (linear.inputs, linear.outputs);
        let strip = |first: usize| {
            let row = |value: &dyn Fn(usize) -> f32| {
                Row(std::array::from_fn(
                    |lane| if first + lane < outputs { value(first + lane) } else { 0.0 },
                ))
            };
            let units = row(&|at| products.weights_unit((0..inputs).map(|input| linear.weight(at, input))));
            let scaled = |at: usize, input: usize| linear.weight(at, input) / units.0[at - first];
            let pairs = |input: usize| row(&|at| to_pair([scaled(at, input), scaled(at, input + 1)]));
            let weights = match products {
                Products::Floats => (0..inputs).map(|input| row(&|at| linear.weight(at, input))).collect(),
                Products::Pairs => (0..inputs).step_by(2).map(pairs).collect(),
                #[cfg(target_arch = "x86_64")]
                Products::SplitPairs => amx::split_right((0..inputs).step_by(2).map(pairs).collect()),
            };
            Strip { weights, units, bias: row(&|at| linear.bias[at]) }
        };
        Self { inputs, products, strips: (0..outputs).step_by(ROW_VALUES).map(strip).collect() }
    }

    /// `inputs` are parent by parent. For each strip, `out` gets one row for each parent.
    #[inline(always)]
    pub fn multiply<S: Isa>(&self, isa: S, inputs: &mut [Row], out: &mut [Row]) {
        let mut units = [0.0; PARENTS];
        if self.products != Products::Floats {
            self.round(isa, bytemuck::cast_slice_mut(inputs), &mut units);
        }
        #[cfg(target_arch = "x86_64")]
        let split = self.products.is_split().then(
            #[inline(always)]
            || self.split(isa, inputs),
        );
        for (strip, out) in self.strips.iter().zip(out.chunks_exact_mut(PARENTS)) {
            out.fill(strip.bias);
            #[cfg(target_arch = "x86_64")]
            if let Some(blocks) = split.clone() {
                let left = bytemuck::cast_slice(&inputs[blocks]);
                amx::multiply(isa, left, &strip.weights, (&units, &strip.units), out, Accumulate);
                continue;
            }
            let weights = Operand { rows: &strip.weights, units: strip.units, products: self.products };
            weights.multiply(isa, RowMajor(bytemuck::cast_slice(inputs)), &units, out, Accumulate);
        }
    }

    /// Cuts the pairs into bytes, in the half of `rows` that rounding left free, and says where those are.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn split<S: Isa>(&self, isa: S, rows: &mut [Row]) -> std::ops::Range<usize> {
        let (count, half) = (self.inputs / 2, rows.len() / 2);
        let place = half..half + count.div_ceil(BLOCK_PAIRS) * size_of::<LeftBlock>() / size_of::<Row>();
        let (pairs, room) = rows[..place.end].split_at_mut(half);
        let pairs: &[f32] = bytemuck::cast_slice(pairs);
        for (at, block) in bytemuck::cast_slice_mut::<_, LeftBlock>(room).iter_mut().enumerate() {
            for parent in 0..PARENTS {
                block.set_row(isa, parent, &pairs[parent * count + at * BLOCK_PAIRS..].as_chunks().0[0]);
            }
        }
        place
    }

    /// Pairs take the place of the first half of the values.
    #[inline(always)]
    fn round<S: Isa>(&self, isa: S, values: &mut [f32], units: &mut [f32; PARENTS]) {
        let (mut pairs, count) = ([0.0; 2 * MAX_WIDTH], self.inputs / 2);
        for (parent, own_unit) in units.iter_mut().enumerate() {
            let own = &values[parent * self.inputs..][..self.inputs];
            let mut squares = isa.splat_f32s(0.0);
            for &vector in S::as_simd_f32s(own).0 {
                squares = isa.fma(vector, vector, squares);
            }
            *own_unit = unit(isa.reduce_sum_f32s(squares));
            let gain = own_unit.recip();
            for (pair, [low, high]) in pairs.iter_mut().zip(own.as_chunks().0) {
                *pair = to_pair([low * gain, high * gain]);
            }
            values[parent * count..][..count].copy_from_slice(&pairs[..count]);
        }
    }
}
