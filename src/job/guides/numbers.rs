//! Rounding in forms that compile to vector instructions, which casts and `floor` do not.

/// Adding this to a number of less than 2^22 leaves it rounded in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;

#[inline(always)]
fn rounded(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// A whole number, and a rest from 0 to 1.
#[inline(always)]
pub fn split(value: f32) -> (i32, f32) {
    let whole = rounded(value - 0.5);
    (whole, value - whole as f32)
}

pub trait Sample: bytemuck::Pod + Into<f32> + Send + Sync {
    const WHITE: f32;
    fn nearest(value: f32) -> Self;
}

impl Sample for u8 {
    const WHITE: f32 = 255.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        rounded(value).clamp(0, 255) as u8
    }
}

impl Sample for u16 {
    const WHITE: f32 = 65535.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        rounded(value).clamp(0, 65535) as u16
    }
}

impl Sample for f32 {
    const WHITE: f32 = 1.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        value
    }
}
