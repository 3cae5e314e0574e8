//! The two ends of the network: from pixels to the embed's patches, and from the head's back to pixels.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::arena::Tokens;
use crate::backend::{Rect, SampleFormat, mirror};
use crate::model::{INPUT_GAIN, OUTPUT_GAIN, PATCH_VALUES, WINDOW};

const PATCH_SIDE: usize = 4;
/// The samples of one row of a patch.
const PATCH_ROW: usize = PATCH_VALUES / PATCH_SIDE;
/// Neighbouring patches overlap by this many samples of a row.
const OVERLAP: usize = PATCH_ROW / 2;

trait Sample: Pod + Into<f32> {
    const WHITE: f32;
    fn nearest(value: f32) -> Self;
}

/// Rounds to `0..=white` by leaving the integer in the lowest bits, which vectorises where a cast does not.
#[inline(always)]
fn round(value: f32, white: f32) -> u32 {
    (value.clamp(0.0, white) + (1 << 23) as f32).to_bits()
}

impl Sample for u8 {
    const WHITE: f32 = 255.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        round(value, Self::WHITE) as u8
    }
}

impl Sample for u16 {
    const WHITE: f32 = 65535.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        round(value, Self::WHITE) as u16
    }
}

impl Sample for f32 {
    const WHITE: f32 = 1.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        value
    }
}

/// A tile's noisy pixels.
pub struct SourcePixels<'a> {
    pub bytes: &'a [u8],
    pub format: SampleFormat,
    pub area: Rect,
    /// Bytes from one row to the next. Those of any guides lie between.
    pub stride: usize,
    /// Width and height of the whole picture.
    pub picture: [usize; 2],
}

type Patch = [f32; PATCH_VALUES];

impl SourcePixels<'_> {
    /// Counting from 1; 0 is the estimate itself.
    #[inline(always)]
    pub fn guide(&self, number: usize) -> Self {
        Self { bytes: &self.bytes[number * self.format.row_bytes(self.area.width)..], ..*self }
    }

    /// Reads the patch of each token in the columns `xs` and the rows `ys`, scaled for the embed.
    #[inline(always)]
    pub fn read_patches(&self, xs: &[usize; WINDOW], ys: &[usize; WINDOW], patches: &mut [Patch]) {
        match self.format {
            SampleFormat::U8 => self.read_patches_of::<u8>(xs, ys, patches),
            SampleFormat::U16 => self.read_patches_of::<u16>(xs, ys, patches),
            SampleFormat::F32 => self.read_patches_of::<f32>(xs, ys, patches),
        }
    }

    #[inline(always)]
    fn read_patches_of<T: Sample>(&self, xs: &[usize; WINDOW], ys: &[usize; WINDOW], patches: &mut [Patch]) {
        let covered = |token: usize, size: usize| -> [usize; PATCH_SIDE] {
            std::array::from_fn(|at| match (2 * token + at).checked_sub(1) {
                Some(pixel) if pixel < size => pixel,
                _ => mirror((2 * token + at) as isize - 1, size),
            })
        };
        let columns = xs.map(|x| covered(x, self.picture[0]).map(|x| 3 * (x - self.area.x)));
        for (&y, patches) in ys.iter().zip(patches.chunks_exact_mut(WINDOW)) {
            for (patch_row, y) in covered(y, self.picture[1]).into_iter().enumerate() {
                let row = self.row::<T>(y);
                for (columns, patch) in columns.iter().zip(patches.iter_mut()) {
                    let samples: [T; PATCH_ROW] = match row[columns[0]..].first_chunk() {
                        Some(&samples) if columns[3] == columns[0] + 9 => samples,
                        _ => std::array::from_fn(|at| row[columns[at / 3] + at % 3]),
                    };
                    for (value, sample) in patch[patch_row * PATCH_ROW..].iter_mut().zip(samples) {
                        *value = sample.into() * (INPUT_GAIN / T::WHITE) - 0.5 * INPUT_GAIN;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn row<T: Sample>(&self, y: usize) -> &[T] {
        cast_slice(&self.bytes[(y - self.area.y) * self.stride..][..self.format.row_bytes(self.area.width)])
    }
}

pub struct FinishWork<'a> {
    pub source: &'a SourcePixels<'a>,
    pub patches: Tokens<'a>,
    pub target: Rect,
    pub mix: [[f32; 3]; 3],
}

/// Writes the target's part of picture row `y`, and says whether its change was finite.
#[inline(always)]
pub fn finish_row(work: &FinishWork, y: usize, change: &mut Vec<f32>, clean: &mut [u8]) -> bool {
    let area = work.patches.map.area;
    change.clear();
    change.resize((area.width + 1) * OVERLAP, 0.0);
    let lower = y.div_ceil(2);
    for token_row in (lower.saturating_sub(1)..=lower).filter(|&row| area.contains(area.x, row)) {
        let patches = &work.patches.values[work.patches.map.index(area.x, token_row)..];
        let first = (y + 1 - 2 * token_row) * PATCH_ROW;
        // Each half has its own sweep, so that no sum waits for the one just stored.
        for half in [0, OVERLAP] {
            let patches = &patches.as_chunks::<PATCH_VALUES>().0[..area.width];
            for (sums, patch) in change[half..].as_chunks_mut::<OVERLAP>().0.iter_mut().zip(patches) {
                let values = &patch[first + half..][..OVERLAP];
                *sums = std::array::from_fn(|at| sums[at] + values[at]);
            }
        }
    }
    let change = &change[3 * (work.target.x + 1 - 2 * area.x)..][..3 * work.target.width];
    match work.source.format {
        SampleFormat::U8 => apply::<u8>(work, y, change, clean),
        SampleFormat::U16 => apply::<u16>(work, y, change, clean),
        SampleFormat::F32 => apply::<f32>(work, y, change, clean),
    }
    change.iter().fold(true, |finite, value| finite & value.is_finite())
}

#[inline(always)]
fn apply<T: Sample>(work: &FinishWork, y: usize, change: &[f32], clean: &mut [u8]) {
    let mix = work.mix.map(|row| row.map(|share| share * OUTPUT_GAIN * T::WHITE));
    let noisy = work.source.row::<T>(y)[3 * (work.target.x - work.source.area.x)..].as_chunks::<3>().0;
    let clean = cast_slice_mut::<u8, T>(clean).as_chunks_mut::<3>().0;
    for ((clean, noisy), [red, green, blue]) in clean.iter_mut().zip(noisy).zip(change.as_chunks().0) {
        for (channel, mix) in mix.iter().enumerate() {
            let change = mix[0] * red + mix[1] * green + mix[2] * blue;
            clean[channel] = T::nearest(noisy[channel].into() + change);
        }
    }
}
