//! A large offset under a small signal, such as heights from the centre of the Earth. The network's way is in
//! 32-bit floats, whose seven digits would hold the offset alone. So it is taken off first.

use bytemuck::{Pod, cast_slice_mut};
use rayon::prelude::*;

use super::{Depth, Picture};

/// An offset of this many times the signal's span leaves it too few digits.
const LARGE: f64 = 1000.0;

impl Picture {
    /// Gives the offset, in the samples' own units, if there was one.
    pub fn take_offset(&mut self) -> Option<f64> {
        let depth = self.layout.depth;
        if !matches!(depth, Depth::F64 | Depth::I32 | Depth::U32 | Depth::I64) || self.layout.has_alpha() {
            return None;
        }
        let levels = self.samples.par_chunks_exact(depth.bytes()).map(|sample| depth.level(sample));
        let wider = |one: [f64; 2], other: [f64; 2]| [one[0].min(other[0]), one[1].max(other[1])];
        let [low, high] =
            levels.filter(|level| level.is_finite()).map(|level| [level; 2]).reduce_with(wider)?;
        // Integers need room for what the network makes lower still.
        let offset = if depth.is_float() { low } else { low - (high - low) };
        (low.abs() > LARGE * (high - low)).then(|| self.shift(-offset)).map(|()| offset)
    }

    /// `offset` was taken from a picture of depth `own`.
    pub fn give_offset(&mut self, offset: f64, own: Depth) {
        self.shift(offset * (self.layout.depth.white() / own.white()));
    }

    pub(super) fn shift(&mut self, by: f64) {
        fn each<T: Pod + Send + Sync>(samples: &mut [u8], change: impl Fn(T) -> T + Sync) {
            cast_slice_mut(samples).par_iter_mut().for_each(|sample: &mut T| *sample = change(*sample));
        }
        let (samples, whole) = (&mut self.samples[..], by as i64);
        match self.layout.depth {
            Depth::F64 => each(samples, |sample: f64| sample + by),
            Depth::I64 => each(samples, |sample: i64| sample.saturating_add(whole)),
            Depth::I32 => each(samples, |sample: i32| (f64::from(sample) + by) as i32),
            Depth::U32 => each(samples, |sample: u32| (f64::from(sample) + by) as u32),
            _ => unreachable!("a result is at least as deep as its input"),
        }
    }
}
