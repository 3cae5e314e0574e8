//! AVX-512 and AVX2.

use std::arch::x86_64::__m512i;

use bytemuck::cast;

use super::simd::Isa;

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
    unsafe fn pair_sums_as_floats(self, sums: Self::f32s) -> Self::f32s {
        cast(self.avx512f._mm512_cvtepi32_ps(cast(sums)))
    }
}

/// The intrinsic could not be inlined into code that is compiled without VNNI.
///
/// # Safety
/// The processor must have AVX-512 VNNI.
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

impl Isa for pulp::x86::V3 {
    const NAME: &str = "AVX2";
    const STRIP: usize = 2;
    const MAY_HAVE_PAIRS: bool = true;

    #[inline(always)]
    unsafe fn add_pair_products(self, a: Self::f32s, b: Self::f32s, sums: Self::f32s) -> Self::f32s {
        cast(self.avx2._mm256_add_epi32(cast(sums), self.avx2._mm256_madd_epi16(cast(a), cast(b))))
    }

    #[inline(always)]
    unsafe fn pair_sums_as_floats(self, sums: Self::f32s) -> Self::f32s {
        cast(self.avx._mm256_cvtepi32_ps(cast(sums)))
    }
}
