//! One Swin block on one window, held as a [`Row`] of tokens for each channel.

use std::f32::consts::LOG2_E;

use bytemuck::cast_slice;

use super::pairs::Operand;
use super::product::{Ends, Plain, RowMajor, Transposed, multiply};
use super::simd::{Isa, ROUNDER, Row, inverse_rms, sum_rows};
use super::weights::{AttentionHead, PackedLayer, WIDE_HIDDEN_SLICE};
use crate::model::{Attention, GELU_BEND, GELU_SLOPE, HEAD_DIM, LOGIT_LIMIT, MAX_WIDTH, WINDOW_TOKENS};

/// What a block needs beside the tokens.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BlockScratch {
    normalised: [Row; MAX_WIDTH],
    attended: [Row; MAX_WIDTH],
    /// One head's Q, K and V, and later a slice of the MLP's hidden channels.
    projected: [Row; WIDE_HIDDEN_SLICE],
    /// One row of queries for each key.
    attention: [Row; WINDOW_TOKENS],
}

const _: () = assert!(3 * HEAD_DIM <= WIDE_HIDDEN_SLICE);

/// `between` is called between products.
#[inline(always)]
pub fn run<S: Isa>(
    isa: S,
    weights: &PackedLayer,
    tokens: &mut [Row],
    scratch: &mut BlockScratch,
    between: &mut impl FnMut(),
) {
    attend(isa, weights, tokens, scratch, between);
    feed_forward(isa, weights, tokens, scratch, between);
}

#[inline(always)]
fn attend<S: Isa>(
    isa: S,
    weights: &PackedLayer,
    tokens: &mut [Row],
    scratch: &mut BlockScratch,
    between: &mut impl FnMut(),
) {
    let normalised =
        &Operand::normalised(isa, weights.products, tokens, &mut scratch.normalised[..tokens.len()]);
    let attended = &mut scratch.attended[..weights.heads.len() * HEAD_DIM];
    for (AttentionHead { qkv, table }, attended) in weights.heads.iter().zip(attended.chunks_mut(HEAD_DIM)) {
        between();
        let Attention::Content { qk_norm } = weights.layer.kind.attention else {
            let values = &mut scratch.projected[..HEAD_DIM];
            qkv.times(isa, normalised, values, Plain);
            multiply(isa, RowMajor(cast_slice(values)), table, attended, Plain);
            continue;
        };
        let projected = &mut scratch.projected[..3 * HEAD_DIM];
        qkv.times(isa, normalised, projected, Plain);
        let (queries, rest) = projected.split_at_mut(HEAD_DIM);
        let (keys, values) = rest.split_at_mut(HEAD_DIM);
        let products = weights.products.unsplit();
        let (keys, query_norm) = if qk_norm {
            let query_norm = inverse_rms(isa, sum_rows(isa, queries, true), HEAD_DIM);
            (Operand::normalised(isa, products, keys, attended), query_norm)
        } else {
            (Operand::new(isa, products, keys), Row([1.0; _]))
        };
        scale(isa, queries, &query_norm, &weights.q_scale);
        let queries = Operand::new(isa, products, queries);
        queries.multiply(
            isa,
            Transposed(keys.rows),
            &keys.units.0,
            &mut scratch.attention,
            Exponential { table },
        );
        let totals = sum_rows(isa, &scratch.attention, false);
        let shares = Row(totals.0.map(f32::recip));
        multiply(isa, RowMajor(cast_slice(values)), &scratch.attention, attended, Scale(&shares));
    }
    weights.out.times(
        isa,
        &Operand::new(isa, weights.products, attended),
        tokens,
        Residual { bias: &weights.out_bias },
    );
}

#[inline(always)]
fn feed_forward<S: Isa>(
    isa: S,
    weights: &PackedLayer,
    tokens: &mut [Row],
    scratch: &mut BlockScratch,
    between: &mut impl FnMut(),
) {
    let normalised =
        &Operand::normalised(isa, weights.products, tokens, &mut scratch.normalised[..tokens.len()]);
    for slice in &weights.mlp {
        let hidden = &mut scratch.projected[..slice.bias.len()];
        between();
        slice.widen.times(isa, normalised, hidden, Gelu { bias: &slice.bias });
        between();
        slice.narrow.times(
            isa,
            &Operand::new(isa, weights.products, hidden),
            tokens,
            Residual { bias: &slice.narrow_bias },
        );
    }
}

#[inline(always)]
fn scale<S: Isa>(isa: S, rows: &mut [Row], by_token: &Row, by_channel: &[f32]) {
    for (row, &gain) in rows.iter_mut().zip(by_channel) {
        for vector in 0..S::ROW_VECTORS {
            let factor = isa.mul_f32s(isa.load(by_token, vector), isa.splat_f32s(gain));
            isa.store(row, vector, isa.mul_f32s(isa.load(row, vector), factor));
        }
    }
}

/// Adds the product and a bias to the stream.
#[derive(Clone, Copy)]
struct Residual<'a> {
    bias: &'a [f32],
}

impl<S: Isa> Ends<S> for Residual<'_> {
    #[inline(always)]
    fn start(self, isa: S, row: usize, vector: usize, old: &Row) -> S::f32s {
        isa.add_f32s(isa.load(old, vector), isa.splat_f32s(self.bias[row]))
    }
}

#[derive(Clone, Copy)]
struct Gelu<'a> {
    bias: &'a [f32],
}

impl<S: Isa> Ends<S> for Gelu<'_> {
    #[inline(always)]
    fn start(self, isa: S, row: usize, _: usize, _: &Row) -> S::f32s {
        isa.splat_f32s(self.bias[row])
    }

    #[inline(always)]
    fn finish(self, isa: S, _: usize, sum: S::f32s) -> S::f32s {
        let clamped = isa.clamp(sum, 2.0);
        let slope = isa.fma(isa.abs_f32s(clamped), isa.splat_f32s(-GELU_BEND), isa.splat_f32s(GELU_SLOPE));
        isa.mul_f32s(sum, isa.fma(clamped, slope, isa.splat_f32s(0.5)))
    }
}

/// Turns base-2 logits into attention weights that are yet to be divided by their sum.
#[derive(Clone, Copy)]
struct Exponential<'a> {
    table: &'a [Row],
}

impl<S: Isa> Ends<S> for Exponential<'_> {
    #[inline(always)]
    fn start(self, isa: S, key: usize, vector: usize, _: &Row) -> S::f32s {
        isa.load(&self.table[key], vector)
    }

    #[inline(always)]
    fn finish(self, isa: S, _: usize, logit: S::f32s) -> S::f32s {
        /// Leaves the integer with f32's exponent bias.
        const BIASED_ROUNDER: f32 = ROUNDER + 127.0;
        /// 2^x from -0.5 to 0.5 within 3e-6, highest power first.
        const POLYNOMIAL: [f32; 5] = [0.009_570_1, 0.055_917_86, 0.240_247_45, 0.693_121_8, 0.999_999_3];
        let logit = isa.clamp(logit, LOGIT_LIMIT * LOG2_E);
        let rounded = isa.add_f32s(logit, isa.splat_f32s(BIASED_ROUNDER));
        let fraction = isa.sub_f32s(logit, isa.sub_f32s(rounded, isa.splat_f32s(BIASED_ROUNDER)));
        let mut power = isa.splat_f32s(POLYNOMIAL[0]);
        for &coefficient in &POLYNOMIAL[1..] {
            power = isa.fma(power, fraction, isa.splat_f32s(coefficient));
        }
        let exponent = isa.wrapping_dyn_shl_u32s(isa.transmute_u32s_f32s(rounded), isa.splat_u32s(23));
        isa.mul_f32s(power, isa.transmute_f32s_u32s(exponent))
    }
}

/// Multiplies each token's result by its own factor.
#[derive(Clone, Copy)]
struct Scale<'a>(&'a Row);

impl<S: Isa> Ends<S> for Scale<'_> {
    #[inline(always)]
    fn finish(self, isa: S, vector: usize, sum: S::f32s) -> S::f32s {
        isa.mul_f32s(sum, isa.load(self.0, vector))
    }
}
