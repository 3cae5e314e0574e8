//! The instruction sets, and the row of one value for each token that all kernels work on.
//!
//! A window is held as one [`Row`] for each channel. Vector lanes are then tokens, so norms and softmax
//! never sum across lanes, and attention needs no transpose.

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use crate::model::WINDOW_TOKENS;

pub const ROW_VALUES: usize = WINDOW_TOKENS;
/// No instruction set's [`Isa::STRIP`] is wider.
pub const WIDEST_STRIP: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f32; ROW_VALUES]);

pub trait Isa: Simd {
    const NAME: &str;
    /// Vectors across a fragment. Six times this many sums, and their operands, fill the registers.
    const STRIP: usize;
    const ROW_VECTORS: usize = ROW_VALUES / Self::F32_LANES;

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

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V4 {
    const NAME: &str = "AVX-512";
    const STRIP: usize = 4;
}

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V3 {
    const NAME: &str = "AVX2";
    const STRIP: usize = 2;
}

#[cfg(target_arch = "aarch64")]
impl Isa for pulp::aarch64::Neon {
    const NAME: &str = "NEON";
    const STRIP: usize = 4;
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
