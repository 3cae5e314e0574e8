//! TIFF's predictors, which store each sample as its difference from the one to its left.

use crate::picture::Depth;

pub const HORIZONTAL: u64 = 2;
/// Sorts a row's bytes by significance first, whatever the file's byte order.
pub const FLOATING_POINT: u64 = 3;

/// How the whole-byte samples of a row are stored.
#[derive(Clone, Copy)]
pub struct RowCoding {
    pub predictor: u64,
    pub depth: Depth,
    pub channels: usize,
    pub big_endian: bool,
}

impl RowCoding {
    /// From the file's bytes to native samples.
    pub fn decode(&self, row: &mut [u8]) {
        let bytes = self.depth.bytes();
        if self.predictor == FLOATING_POINT {
            accumulate::<1>(row, self.channels);
            transpose(row, row.len() / bytes);
            return self.depth.reorder(row, true);
        }
        self.depth.reorder(row, self.big_endian);
        match bytes {
            _ if self.predictor != HORIZONTAL => {}
            1 => accumulate::<1>(row, self.channels),
            2 => accumulate::<2>(row, self.channels),
            4 => accumulate::<4>(row, self.channels),
            _ => accumulate::<8>(row, self.channels),
        }
    }

    /// From native samples to the file's bytes.
    pub fn encode(&self, row: &mut [u8]) {
        if self.predictor == FLOATING_POINT {
            self.depth.reorder(row, true);
            transpose(row, self.depth.bytes());
            return subtract::<1>(row, self.channels);
        }
        match self.depth.bytes() {
            _ if self.predictor != HORIZONTAL => {}
            1 => subtract::<1>(row, self.channels),
            2 => subtract::<2>(row, self.channels),
            4 => subtract::<4>(row, self.channels),
            _ => subtract::<8>(row, self.channels),
        }
        self.depth.reorder(row, self.big_endian);
    }
}

/// Rewrites rows of `columns` bytes column by column.
fn transpose(bytes: &mut [u8], columns: usize) {
    let (old, rows) = (bytes.to_vec(), bytes.len() / columns);
    for (column, new) in bytes.chunks_exact_mut(rows).enumerate() {
        new.iter_mut().zip(old[column..].iter().step_by(columns)).for_each(|(new, old)| *new = *old);
    }
}

fn accumulate<const N: usize>(row: &mut [u8], channels: usize) {
    let samples = row.as_chunks_mut::<N>().0;
    for at in channels..samples.len() {
        samples[at] = combine(samples[at], samples[at - channels], u64::wrapping_add);
    }
}

fn subtract<const N: usize>(row: &mut [u8], channels: usize) {
    let samples = row.as_chunks_mut::<N>().0;
    for at in (channels..samples.len()).rev() {
        samples[at] = combine(samples[at], samples[at - channels], u64::wrapping_sub);
    }
}

/// Wrapping arithmetic on native integers of `N` bytes.
fn combine<const N: usize>(one: [u8; N], other: [u8; N], operation: impl Fn(u64, u64) -> u64) -> [u8; N] {
    let widen =
        |sample: [u8; N]| u64::from_ne_bytes(std::array::from_fn(|at| if at < N { sample[at] } else { 0 }));
    let result = operation(widen(one), widen(other)).to_ne_bytes();
    std::array::from_fn(|at| result[at])
}
