//! The instruction sets, and the row of one value for each token that all kernels work on.
//!
//! A window is held as one [`Row`] for each channel. Vector lanes are then tokens, so norms and softmax
//! never sum across lanes, and attention needs no transpose.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::__m512i;

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;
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
    /// Whether some processors with this set have [pairs](super::pairs) that are faster than f32.
    const MAY_HAVE_PAIRS: bool = false;

    /// Whether this processor does.
    #[inline(always)]
    fn has_pairs(self) -> bool {
        Self::MAY_HAVE_PAIRS
    }

    /// In each lane, the products of two pairs' halves, added to a 32-bit integer.
    ///
    /// # Safety
    /// The processor must [have pairs](Self::has_pairs).
    unsafe fn add_pair_products(self, _: Self::f32s, _: Self::f32s, _sums: Self::f32s) -> Self::f32s {
        unreachable!()
    }

    fn integers_as_floats(self, _sums: Self::f32s) -> Self::f32s {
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

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V4 {
    const NAME: &str = "AVX-512";
    const STRIP: usize = 4;
    const MAY_HAVE_PAIRS: bool = true;

    /// Without VNNI a pair takes two instructions, on the two ports that f32 uses.
    #[inline(always)]
    fn has_pairs(self) -> bool {
        is_x86_feature_detected!("avx512vnni")
    }

    #[inline(always)]
    unsafe fn add_pair_products(self, a: Self::f32s, b: Self::f32s, sums: Self::f32s) -> Self::f32s {
        // SAFETY: the caller's promise is passed on.
        cast(unsafe { vpdpwssd(cast(sums), cast(a), cast(b)) })
    }

    #[inline(always)]
    fn integers_as_floats(self, sums: Self::f32s) -> Self::f32s {
        cast(self.avx512f._mm512_cvtepi32_ps(cast(sums)))
    }
}

/// The intrinsic could not be inlined into code that is compiled without VNNI.
///
/// # Safety
/// The processor must have AVX-512 VNNI.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
#[inline]
unsafe fn vpdpwssd(mut sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
    // SAFETY: it touches only these registers.
    unsafe {
        std::arch::asm!(
            "vpdpwssd {}, {}, {}",
            inout(zmm_reg) sums, in(zmm_reg) a, in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V3 {
    const NAME: &str = "AVX2";
    const STRIP: usize = 2;
    const MAY_HAVE_PAIRS: bool = true;

    #[inline(always)]
    unsafe fn add_pair_products(self, a: Self::f32s, b: Self::f32s, sums: Self::f32s) -> Self::f32s {
        cast(self.avx2._mm256_add_epi32(cast(sums), self.avx2._mm256_madd_epi16(cast(a), cast(b))))
    }

    #[inline(always)]
    fn integers_as_floats(self, sums: Self::f32s) -> Self::f32s {
        cast(self.avx._mm256_cvtepi32_ps(cast(sums)))
    }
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
