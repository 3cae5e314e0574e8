//! The kinds of sample, and their conversion to and from `f32`.

use bytemuck::{Pod, cast_slice, cast_slice_mut, pod_read_unaligned};
use half::f16;

use crate::vectors::vectorised;

/// Integers span 0..1, or -1..1 if they are signed; floats have white at 1 and may go beyond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Depth {
    U8,
    U16,
    F16,
    F32,
    I8,
    I16,
    U32,
    I32,
    /// With white where `I32` has it, since it holds counts that are no larger.
    I64,
    F64,
}

const WHITE_I32: f64 = i32::MAX as f64;
const WHITE_U32: f64 = u32::MAX as f64;

impl Depth {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The sample that stands for 1.
    pub fn white(self) -> f64 {
        match self {
            Self::U8 => 255.0,
            Self::I8 => 127.0,
            Self::U16 => 65535.0,
            Self::I16 => 32767.0,
            Self::U32 => WHITE_U32,
            Self::I32 | Self::I64 => WHITE_I32,
            Self::F16 | Self::F32 | Self::F64 => 1.0,
        }
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32)
    }

    /// Whether it has the digits and the range for every sample of `other`.
    pub fn holds(self, other: Self) -> bool {
        let has_range = self.is_float() || other.is_unsigned() || !self.is_unsigned() && !other.is_float();
        self == other || self.bytes() > other.bytes() && has_range
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::U8 => "8-bit",
            Self::U16 => "16-bit",
            Self::F16 => "16-bit float",
            Self::F32 => "32-bit float",
            Self::I8 => "8-bit signed",
            Self::I16 => "16-bit signed",
            Self::U32 => "32-bit unsigned",
            Self::I32 => "32-bit signed",
            Self::I64 => "64-bit signed",
            Self::F64 => "64-bit float",
        }
    }

    /// One sample in its own units, with all the digits that a double holds.
    pub fn level(self, sample: &[u8]) -> f64 {
        match self {
            Self::U32 => pod_read_unaligned::<u32>(sample).into(),
            Self::I32 => pod_read_unaligned::<i32>(sample).into(),
            Self::I64 => pod_read_unaligned::<i64>(sample) as f64,
            Self::F64 => pod_read_unaligned(sample),
            _ => {
                let mut value = [0.0];
                self.load(sample, &mut value);
                if self.is_float() { value[0].into() } else { (f64::from(value[0]) * self.white()).round() }
            }
        }
    }

    /// Converts as many samples as both slices hold.
    pub fn load(self, samples: &[u8], values: &mut [f32]) {
        match self {
            Self::U8 => convert(samples, values, |sample| f32::from(sample) / 255.0),
            Self::U16 => convert(cast_slice(samples), values, |sample: u16| f32::from(sample) / 65535.0),
            Self::F16 => convert(cast_slice(samples), values, f16::to_f32),
            Self::F32 => convert(cast_slice(samples), values, |sample: f32| sample),
            Self::I8 => convert(cast_slice(samples), values, |sample: i8| f32::from(sample) / 127.0),
            Self::I16 => convert(cast_slice(samples), values, |sample: i16| f32::from(sample) / 32767.0),
            Self::U32 => {
                convert(cast_slice(samples), values, |sample: u32| (sample as f64 / WHITE_U32) as f32)
            }
            Self::I32 => {
                convert(cast_slice(samples), values, |sample: i32| (sample as f64 / WHITE_I32) as f32)
            }
            Self::I64 => {
                convert(cast_slice(samples), values, |sample: i64| (sample as f64 / WHITE_I32) as f32)
            }
            Self::F64 => convert(cast_slice(samples), values, |sample: f64| sample as f32),
        }
    }

    /// Rounds, and clamps finite values to what the depth holds.
    pub fn store(self, values: &[f32], samples: &mut [u8]) {
        let to_half = |value: f32| {
            let most = if value.is_finite() { f16::MAX.to_f32() } else { f32::INFINITY };
            f16::from_f32(value.clamp(-most, most))
        };
        let level = |value: f32| (f64::from(value) * self.white()).round();
        match self {
            Self::U8 => convert(values, samples, |value| rounded(value, 255.0) as u8),
            Self::U16 => convert(values, cast_slice_mut(samples), |value| rounded(value, 65535.0) as u16),
            Self::F16 => convert(values, cast_slice_mut(samples), to_half),
            Self::F32 => convert(values, cast_slice_mut(samples), |value| value),
            Self::I8 => convert(values, cast_slice_mut(samples), |value| level(value) as i8),
            Self::I16 => convert(values, cast_slice_mut(samples), |value| level(value) as i16),
            Self::U32 => convert(values, cast_slice_mut(samples), |value| level(value) as u32),
            Self::I32 => convert(values, cast_slice_mut(samples), |value| level(value) as i32),
            Self::I64 => convert(values, cast_slice_mut(samples), |value| level(value) as i64),
            Self::F64 => convert(values, cast_slice_mut(samples), f64::from),
        }
    }

    /// Between native byte order and a file's, in either direction.
    pub fn reorder(self, samples: &mut [u8], big_endian: bool) {
        match self.bytes() {
            _ if big_endian == cfg!(target_endian = "big") => {}
            2 => samples.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse()),
            4 => samples.as_chunks_mut::<4>().0.iter_mut().for_each(|sample| sample.reverse()),
            8 => samples.as_chunks_mut::<8>().0.iter_mut().for_each(|sample| sample.reverse()),
            _ => {}
        }
    }
}

/// The level is in the low bits, where adding 2^23 leaves it. Unlike a cast, this is done on whole vectors.
pub(super) fn rounded(value: f32, white: f32) -> u32 {
    let level = if value > 0.0 { value.min(1.0) * white } else { 0.0 };
    (level + (1 << 23) as f32).to_bits()
}

fn convert<A: Pod, B: Pod>(from: &[A], to: &mut [B], each: impl Fn(A) -> B) {
    vectorised(
        #[inline(always)]
        || to.iter_mut().zip(from).for_each(|(to, from)| *to = each(*from)),
    );
}
