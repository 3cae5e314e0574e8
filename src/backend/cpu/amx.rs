//! Products of [pairs](super::pairs) on Intel's matrix unit, AMX.
//!
//! The unit multiplies bytes, so a 16-bit integer is written as 256 times one signed byte plus another. One sum
//! takes high times high, and a second one high times low, both ways. Low times low is left out, which errs
//! about as much as f16 does. The unit's own bf16 would err eight times as much.

use std::arch::asm;
use std::ops::Range;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable, cast};

use super::product::Ends;
use super::simd::{Isa, Row};

/// A matrix register has this many rows, and this many sums or groups of four bytes in each.
const SIDE: usize = 16;
/// The unit takes this many pairs at a time. A last block is filled up with weights of zero.
pub const BLOCK_PAIRS: usize = 2 * SIDE;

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

/// The high and the low bytes of two vectors of pairs. Where a low byte is negative, the high one gains 1.
#[inline(always)]
pub fn split<S: Isa>(isa: S, [first, second]: [S::f32s; 2]) -> [S::f32s; 2] {
    let (first, second): (S::u32s, S::u32s) = (cast(first), cast(second));
    let (even, odd, byte) = (isa.splat_u32s(0x00FF_00FF), isa.splat_u32s(0xFF00_FF00), isa.splat_u32s(8));
    let first_raised = cast(isa.add_u16s(cast(first), isa.splat_u16s(128)));
    let second_raised = cast(isa.add_u16s(cast(second), isa.splat_u16s(128)));
    let high =
        [isa.and_u32s(isa.wrapping_dyn_shr_u32s(first_raised, byte), even), isa.and_u32s(second_raised, odd)];
    let low = [isa.and_u32s(first, even), isa.and_u32s(isa.wrapping_dyn_shl_u32s(second, byte), odd)];
    [cast(isa.or_u32s(high[0], high[1])), cast(isa.or_u32s(low[0], low[1]))]
}

/// 16 rows of a left operand, by a block of pairs: the high bytes, and the low ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LeftBlock([Matrix; 2]);

impl LeftBlock {
    /// Pair i of the block goes with pair 16 + i.
    #[inline(always)]
    pub fn set_row<S: Isa>(&mut self, isa: S, row: usize, pairs: &[f32; BLOCK_PAIRS]) {
        let (vectors, count) = (S::as_simd_f32s(pairs).0, SIDE / S::F32_LANES);
        for at in 0..count {
            for (matrix, bytes) in self.0.iter_mut().zip(split(isa, [vectors[at], vectors[count + at]])) {
                S::as_mut_simd_u32s(&mut matrix.0[row]).0[at] = cast(bytes);
            }
        }
    }
}

/// For a right operand whose neighbouring pairs go together. There is a multiple of 16 rows.
pub fn split_weights(rows: usize, pairs: Range<usize>, pair: impl Fn(usize, usize) -> f32) -> Vec<LeftBlock> {
    let blocks = pairs.len().div_ceil(BLOCK_PAIRS);
    let mut all = vec![LeftBlock::zeroed(); rows / SIDE * blocks];
    for (row, block) in (0..rows).flat_map(|row| (0..blocks).map(move |block| (row, block))) {
        let place = |at: usize| pairs.start + block * BLOCK_PAIRS + at % SIDE * 2 + at / SIDE;
        let own = std::array::from_fn(|at| if place(at) < pairs.end { pair(row, place(at)) } else { 0.0 });
        all[row / SIDE * blocks + block].set_row(pulp::Scalar128b, row % SIDE, &own);
    }
    all
}

/// The right operand, from its rows of pairs, for a left one made by [`LeftBlock::set_row`].
pub fn split_right(mut pairs: Vec<Row>) -> Vec<Row> {
    type Scalar = pulp::Scalar128b;
    pairs.resize(pairs.len().next_multiple_of(BLOCK_PAIRS), Row::zeroed());
    let mut bytes = pairs.clone();
    for (at, two) in bytes.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let first = at / SIDE * BLOCK_PAIRS + at % SIDE;
        for vector in 0..Scalar::ROW_VECTORS {
            let both = [first, first + SIDE].map(|row| Scalar {}.load(&pairs[row], vector));
            for (row, lanes) in two.iter_mut().zip(split(Scalar {}, both)) {
                Scalar {}.store(row, vector, lanes);
            }
        }
    }
    bytes
}

/// `right` is whole blocks, with a row of high bytes and one of low bytes in turn. `units` say what 1 stands for in
/// each row, and in each token.
#[inline(never)]
pub fn multiply<S: Isa>(
    isa: S,
    left: &[LeftBlock],
    right: &[Row],
    units: (&[f32], &Row),
    out: &mut [Row],
    ends: impl Ends<S>,
) {
    let blocks = right.as_chunks::<BLOCK_PAIRS>().0;
    assert!(S::F32_LANES == SIDE && left.len() * SIDE == out.len() * blocks.len());
    isa.enable(
        #[inline(always)]
        move || {
            let registers = Registers::take();
            let parts = 2 * out.len() / SIDE;
            let share = SIDE.div_ceil(2 * blocks.len());
            let mut sums = [Matrix::zeroed(); 4];
            // A part is 16 rows of half the tokens. Each is finished while the unit works on the next: a few
            // rows after each step, since the processor looks ahead no further than that.
            for part in 0..parts {
                registers.clear();
                let mut row = if part == 0 { SIDE } else { 0 };
                for (weights, block) in left[part / 2 * blocks.len()..].iter().zip(blocks) {
                    for step in 0..2 {
                        registers.add_products(step, weights, block, part % 2);
                        let rows = row..SIDE.min(row + share);
                        row = rows.end;
                        finish(isa, &sums, (part.saturating_sub(1), rows), units, out, ends);
                    }
                }
                registers.store(&mut sums);
            }
            finish(isa, &sums, (parts - 1, 0..SIDE), units, out, ends);
        },
    );
}

#[inline(always)]
fn finish<S: Isa>(
    isa: S,
    sums: &[Matrix; 4],
    (part, rows): (usize, Range<usize>),
    (row_units, token_units): (&[f32], &Row),
    out: &mut [Row],
    ends: impl Ends<S>,
) {
    let (first, half) = (part / 2 * SIDE, part % 2 * 2);
    let (out, row_units) = (&mut out[first..first + SIDE], &row_units[first..first + SIDE]);
    let token_units = [isa.load(token_units, half), isa.load(token_units, half + 1)];
    for row in rows {
        let row_unit = isa.splat_f32s(256.0 * row_units[row]);
        for column in 0..2 {
            let high = isa.wrapping_dyn_shl_u32s(cast(sums[column].0[row]), isa.splat_u32s(8));
            let both = isa.add_u32s(high, cast(sums[2 + column].0[row]));
            // SAFETY: a processor with AMX has pairs.
            let sum = unsafe { isa.pair_sums_as_floats(cast(both)) };
            let (vector, unit) = (half + column, isa.mul_f32s(row_unit, token_units[column]));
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
        assert!(*USABLE);
        // SAFETY: the unit is there, and the process may use it.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &SHAPES, options(nostack, readonly)) };
        Self
    }

    #[inline(always)]
    fn clear(&self) {
        // SAFETY: this touches only the registers.
        unsafe {
            asm!("tilezero tmm0", "tilezero tmm1", "tilezero tmm2", "tilezero tmm3", options(nostack, nomem))
        };
    }

    /// Step 0 does three of a block's six products, and leaves operands for step 1, which does the rest.
    #[inline(always)]
    fn add_products(&self, step: usize, weights: &LeftBlock, block: &[Row; BLOCK_PAIRS], half: usize) {
        let rows = block.as_ptr().wrapping_byte_add(half % 2 * size_of::<Row>() / 2);
        // SAFETY: it reads both matrices, and one half of each of the rows.
        unsafe {
            if step == 0 {
                asm!(
                    "tileloadd tmm4, [{weights} + {line} + 1024]",
                    "tileloadd tmm6, [{rows} + 8 * {line}]",
                    "tdpbssd tmm2, tmm4, tmm6",
                    "tileloadd tmm7, [{rows} + 8 * {line} + 64]",
                    "tdpbssd tmm3, tmm4, tmm7",
                    "tileloadd tmm5, [{weights} + {line}]",
                    "tdpbssd tmm0, tmm5, tmm6",
                    weights = in(reg) weights,
                    rows = in(reg) rows,
                    line = in(reg) 64usize,
                    options(nostack, readonly),
                );
            } else {
                asm!(
                    "tdpbssd tmm1, tmm5, tmm7",
                    "tileloadd tmm4, [{rows} + 8 * {line} + 256]",
                    "tdpbssd tmm2, tmm5, tmm4",
                    "tileloadd tmm6, [{rows} + 8 * {line} + 320]",
                    "tdpbssd tmm3, tmm5, tmm6",
                    rows = in(reg) rows,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_of_every_value_add_up_to_it() {
        for value in -32639..=32639i16 {
            let values = [value, -value, value / 3, 7 - value / 2];
            let pairs = [0, 2].map(|first| cast([[values[first], values[first + 1]]; 4]));
            let [high, low]: [[i8; 16]; 2] = split(pulp::Scalar128b, pairs).map(cast);
            assert_eq!([0, 2, 1, 3].map(|at| 256 * i16::from(high[at]) + i16::from(low[at])), values);
        }
    }
}
