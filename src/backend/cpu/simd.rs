//! What the kernels ask of an instruction set, and the row of one value for each token that all kernels work on.
//!
//! A window is held as one [`Row`] for each channel. Vector lanes are then tokens, so norms and softmax
//! never sum across lanes, and attention needs no transpose.

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use crate::model::{NORM_EPSILON, WINDOW_TOKENS};

pub const ROW_VALUES: usize = WINDOW_TOKENS;
/// No instruction set's [`Isa::STRIP`] is wider.
pub const WIDEST_STRIP: usize = 4;
/// Adding this leaves the nearest integer in the lowest bits, with its sign.
pub const ROUNDER: f32 = (3 << 22) as f32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f32; ROW_VALUES]);

pub trait Isa: Simd {
    const NAME: &str;
    /// Vectors across a fragment. Six times this many sums, and their operands, fill the registers.
    const STRIP: usize;
    const ROW_VECTORS: usize = ROW_VALUES / Self::F32_LANES;
    /// Whether some processors with this set have [pairs](super::pairs) that are faster than f32.
    const MAY_HAVE_PAIRS: bool = false;

    /// Whether this processor does.
    #[inline(always)]
    fn has_pairs(self) -> bool {
        Self::MAY_HAVE_PAIRS
    }

    /// Two channels, times `gain`, as one vector of pairs.
    #[inline(always)]
    fn round_to_pairs(self, low: Self::f32s, high: Self::f32s, gain: Self::f32s) -> Self::f32s {
        let rounder = self.splat_f32s(ROUNDER);
        let low = self.transmute_u32s_f32s(self.fma(low, gain, rounder));
        let high = self.transmute_u32s_f32s(self.fma(high, gain, rounder));
        let low = self.and_u32s(low, self.splat_u32s(0xFFFF));
        self.transmute_f32s_u32s(self.or_u32s(low, self.wrapping_dyn_shl_u32s(high, self.splat_u32s(16))))
    }

    /// In each lane, the products of two pairs' halves, added to the lane's sums.
    ///
    /// # Safety
    /// The processor must [have pairs](Self::has_pairs).
    unsafe fn add_pair_products(self, _: Self::f32s, _: Self::f32s, _sums: Self::f32s) -> Self::f32s {
        unreachable!()
    }

    /// # Safety
    /// As for the products.
    unsafe fn pair_sums_as_floats(self, _sums: Self::f32s) -> Self::f32s {
        unreachable!()
    }

    /// Compiles `work` for this instruction set. It and all that it calls must be `#[inline(always)]`.
    /// The `FnOnce` bound matters: any other kind of closure is called through a shim that is not inlined.
    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        self.vectorize(work)
    }

    /// `a * b + c`.
    #[inline(always)]
    fn fma(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.mul_add_f32s(a, b, c)
    }

    #[inline(always)]
    fn load(self, row: &Row, vector: usize) -> Self::f32s {
        Self::as_simd_f32s(&row.0).0[vector]
    }

    #[inline(always)]
    fn store(self, row: &mut Row, vector: usize, value: Self::f32s) {
        Self::as_mut_simd_f32s(&mut row.0).0[vector] = value;
    }

    #[inline(always)]
    fn clamp(self, value: Self::f32s, limit: f32) -> Self::f32s {
        self.min_f32s(self.max_f32s(value, self.splat_f32s(-limit)), self.splat_f32s(limit))
    }
}

impl Isa for pulp::Scalar128b {
    const NAME: &str = "portable";
    const STRIP: usize = 2;

    /// Without the instruction, a fused multiply-add is a library call.
    #[inline(always)]
    fn fma(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.add_f32s(self.mul_f32s(a, b), c)
    }
}

#[inline(always)]
pub fn sum_rows<S: Isa>(isa: S, rows: &[Row], squared: bool) -> Row {
    let mut total = Row::zeroed();
    for strip in 0..S::ROW_VECTORS / WIDEST_STRIP {
        let mut sums = [isa.splat_f32s(0.0); WIDEST_STRIP];
        for row in rows {
            for (column, sum) in sums.iter_mut().enumerate() {
                let values = isa.load(row, strip * WIDEST_STRIP + column);
                *sum = if squared { isa.fma(values, values, *sum) } else { isa.add_f32s(values, *sum) };
            }
        }
        for (column, sum) in sums.into_iter().enumerate() {
            isa.store(&mut total, strip * WIDEST_STRIP + column, sum);
        }
    }
    total
}

/// From each token's sum of squares over this many channels.
#[inline(always)]
pub fn inverse_rms<S: Isa>(isa: S, mut squares: Row, channels: usize) -> Row {
    let (share, epsilon) = (isa.splat_f32s(1.0 / channels as f32), isa.splat_f32s(NORM_EPSILON));
    for vector in 0..S::ROW_VECTORS {
        let rms = isa.sqrt_f32s(isa.fma(isa.load(&squares, vector), share, epsilon));
        isa.store(&mut squares, vector, isa.div_f32s(isa.splat_f32s(1.0), rms));
    }
    squares
}

#[inline(always)]
pub fn times<S: Isa>(isa: S, a: &Row, b: &Row) -> Row {
    let mut product = Row::zeroed();
    for vector in 0..S::ROW_VECTORS {
        isa.store(&mut product, vector, isa.mul_f32s(isa.load(a, vector), isa.load(b, vector)));
    }
    product
}
