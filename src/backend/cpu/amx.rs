//! Products of [pairs](super::pairs) on Intel's matrix unit, AMX.
//!
//! The unit multiplies bytes, so a 16-bit integer is written as 256 times one signed byte plus another. One product
//! adds up high times high, and a second one high times low, both ways. Low times low is left out, which errs
//! about as much as f16 does. The unit's own bf16 would err eight times as much.

use std::arch::asm;
use std::ops::Range;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable, cast};

use super::product::Ends;
use super::simd::{Isa, Row};

/// A matrix register has this many rows, and this many pairs or sums in each.
const SIDE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Matrix([[u32; SIDE]; SIDE]);

/// Linux keeps the unit from a process until that asks for it.
#[cfg(target_os = "linux")]
fn ask_for_unit() -> bool {
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const MATRIX_DATA: libc::c_long = 18;
    let features = raw_cpuid::CpuId::new().get_extended_feature_info();
    // SAFETY: the call reads and writes none of our memory.
    let request = || unsafe { libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, MATRIX_DATA) };
    features.is_some_and(|features| features.has_amx_int8()) && request() == 0
}

#[cfg(not(target_os = "linux"))]
fn ask_for_unit() -> bool {
    false
}

pub static USABLE: LazyLock<bool> = LazyLock::new(ask_for_unit);

/// Makes the low byte of each half of the pairs a signed one: where it turns negative, the high one gains 1.
#[inline(always)]
pub fn split<S: Isa>(isa: S, pairs: S::f32s) -> S::f32s {
    let signs = isa.and_u32s(cast(pairs), isa.splat_u32s(0x0080_0080));
    cast(isa.add_u16s(cast(pairs), cast(isa.add_u32s(signs, signs))))
}

/// For each 16 rows and 32 steps: the factors of the first product, and those of the second.
pub struct SplitWeights(Vec<[Matrix; 2]>);

impl SplitWeights {
    /// There is a multiple of 16 of both the rows and the pairs.
    pub fn new(rows: usize, pairs: Range<usize>, pair: impl Fn(usize, usize) -> f32) -> Self {
        let (start, pairs) = (pairs.start, pairs.len());
        assert!(*USABLE && rows.is_multiple_of(SIDE) && pairs.is_multiple_of(SIDE));
        let mut all = vec![[Matrix::zeroed(); 2]; rows / SIDE * (pairs / SIDE)];
        for (row, at) in (0..rows).flat_map(|row| (0..pairs).map(move |at| (row, at))) {
            let lanes = split(pulp::Scalar128b, cast([pair(row, start + at); 4]));
            let [low_0, high_0, low_1, high_1, ..]: [u8; 16] = cast(lanes);
            let [first, second] = &mut all[row / SIDE * (pairs / SIDE) + at / SIDE];
            first.0[row % SIDE][at % SIDE] = cast([0, high_0, 0, high_1]);
            second.0[row % SIDE][at % SIDE] = cast([high_0, low_0, high_1, low_1]);
        }
        Self(all)
    }

    /// `right` has been [`split`]. `units` say what 1 stands for in each row, and in each token.
    #[inline(never)]
    pub fn multiply<S: Isa>(
        &self,
        isa: S,
        right: &[Row],
        units: (&[f32], &Row),
        out: &mut [Row],
        ends: impl Ends<S>,
    ) {
        assert!(S::F32_LANES == SIDE && self.0.len() * SIDE * SIDE == out.len() * right.len());
        isa.enable(
            #[inline(always)]
            move || {
                let registers = Registers::take();
                let (deep, parts) = (right.len() / SIDE, 2 * out.len() / SIDE);
                let mut sums = [Matrix::zeroed(); 4];
                // A part is 16 rows of half the tokens. Each is finished while the unit works on the next.
                for part in 0..=parts {
                    if part < parts {
                        registers.add_up(&self.0[part / 2 * deep..][..deep], right, part % 2);
                    }
                    if part > 0 {
                        finish(isa, &sums, part - 1, units, out, ends);
                    }
                    if part < parts {
                        registers.store(&mut sums);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn finish<S: Isa>(
    isa: S,
    sums: &[Matrix; 4],
    part: usize,
    (row_units, token_units): (&[f32], &Row),
    out: &mut [Row],
    ends: impl Ends<S>,
) {
    let first = part / 2 * SIDE;
    let (out, row_units) = (&mut out[first..first + SIDE], &row_units[first..first + SIDE]);
    for column in 0..2 {
        let vector = part % 2 * 2 + column;
        let token_units = isa.mul_f32s(isa.load(token_units, vector), isa.splat_f32s(256.0));
        for row in 0..SIDE {
            let high = isa.wrapping_dyn_shl_u32s(cast(sums[column].0[row]), isa.splat_u32s(8));
            let both = isa.add_u32s(high, cast(sums[2 + column].0[row]));
            // SAFETY: a processor with AMX has pairs.
            let sum = unsafe { isa.pair_sums_as_floats(cast(both)) };
            let unit = isa.mul_f32s(isa.splat_f32s(row_units[row]), token_units);
            let sum = isa.fma(sum, unit, ends.start(isa, first + row, vector, &out[row]));
            isa.store(&mut out[row], vector, ends.finish(isa, vector, sum));
        }
    }
}

/// This thread's matrix registers, which compiled code never touches. The first four hold sums.
struct Registers;

impl Registers {
    #[inline(always)]
    fn take() -> Self {
        /// Eight registers of 16 rows of 64 bytes.
        static SHAPES: [u64; 8] =
            [1, 0, 0x0040_0040_0040_0040, 0x0040_0040_0040_0040, 0, 0, 0x1010_1010_1010_1010, 0];
        // SAFETY: only `SplitWeights` gets here, and those are made only where the unit is usable.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &SHAPES, options(nostack, readonly)) };
        Self
    }

    #[inline(always)]
    fn add_up(&self, weights: &[[Matrix; 2]], right: &[Row], half: usize) {
        // SAFETY: this touches only the registers.
        unsafe {
            asm!("tilezero tmm0", "tilezero tmm1", "tilezero tmm2", "tilezero tmm3", options(nostack, nomem))
        };
        for (weights, rows) in weights.iter().zip(right.as_chunks::<SIDE>().0) {
            // SAFETY: it reads both matrices, and one half of each of the rows.
            unsafe {
                asm!(
                    "tileloadd tmm4, [{weights} + {line}]",
                    "tileloadd tmm6, [{rows} + 4 * {line}]",
                    "tdpbssd tmm0, tmm4, tmm6",
                    "tileloadd tmm7, [{rows} + 4 * {line} + 64]",
                    "tdpbssd tmm1, tmm4, tmm7",
                    "tileloadd tmm5, [{weights} + {line} + 1024]",
                    "tdpbssd tmm2, tmm5, tmm6",
                    "tdpbssd tmm3, tmm5, tmm7",
                    weights = in(reg) weights,
                    rows = in(reg) rows.as_ptr().byte_add(half % 2 * size_of::<Row>() / 2),
                    line = in(reg) 64usize,
                    options(nostack, readonly),
                );
            }
        }
    }

    #[inline(always)]
    fn store(&self, sums: &mut [Matrix; 4]) {
        // SAFETY: it fills the four matrices.
        unsafe {
            asm!(
                "tilestored [{sums} + {line}], tmm0",
                "tilestored [{sums} + {line} + 1024], tmm1",
                "tilestored [{sums} + {line} + 2048], tmm2",
                "tilestored [{sums} + {line} + 3072], tmm3",
                sums = in(reg) sums,
                line = in(reg) 64usize,
                options(nostack),
            );
        }
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        // SAFETY: this touches only the registers.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }
}
