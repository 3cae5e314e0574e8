//! NEON. Its f16 instructions are written out, because their intrinsics need a newer Rust.

use std::arch::aarch64::float32x4_t;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;
use pulp::Simd;

use super::simd::Isa;

impl Isa for pulp::aarch64::Neon {
    const NAME: &str = "NEON";
    const STRIP: usize = 4;
    const MAY_HAVE_PAIRS: bool = true;

    #[inline(always)]
    fn has_pairs(self) -> bool {
        is_aarch64_feature_detected!("fp16")
    }

    #[inline(always)]
    fn round_to_pairs(self, low: Self::f32s, high: Self::f32s, gain: Self::f32s) -> Self::f32s {
        let mut low: float32x4_t = cast(self.mul_f32s(low, gain));
        let high: float32x4_t = cast(self.mul_f32s(high, gain));
        // SAFETY: all NEON has these instructions, and they touch only these registers.
        unsafe {
            asm!(
                "fcvtn {low:v}.4h, {low:v}.4s",
                "fcvtn {high:v}.4h, {high:v}.4s",
                "zip1 {low:v}.8h, {low:v}.8h, {high:v}.8h",
                low = inout(vreg) low, high = inout(vreg) high => _,
                options(pure, nomem, nostack),
            );
        }
        cast(low)
    }

    /// Each half of a lane has an f16 sum of its own.
    #[inline(always)]
    unsafe fn add_pair_products(self, a: Self::f32s, b: Self::f32s, sums: Self::f32s) -> Self::f32s {
        let [a, b, mut sums]: [float32x4_t; 3] = [cast(a), cast(b), cast(sums)];
        // SAFETY: the caller vouches for the instruction, and it touches only these registers.
        unsafe {
            asm!(
                ".arch_extension fp16",
                "fmla {:v}.8h, {:v}.8h, {:v}.8h",
                inlateout(vreg) sums, in(vreg) a, in(vreg) b,
                options(pure, nomem, nostack),
            );
        }
        cast(sums)
    }

    #[inline(always)]
    unsafe fn pair_sums_as_floats(self, sums: Self::f32s) -> Self::f32s {
        let mut sums: float32x4_t = cast(sums);
        // SAFETY: as above.
        unsafe {
            asm!(
                ".arch_extension fp16",
                "faddp {0:v}.8h, {0:v}.8h, {0:v}.8h",
                "fcvtl {0:v}.4s, {0:v}.4h",
                inout(vreg) sums,
                options(pure, nomem, nostack),
            );
        }
        cast(sums)
    }
}
