//! The kernels of each instruction set, and which of them this processor can run.

use std::hint::black_box;

use super::layer::{self, LayerWork, Scratch};
use super::pixels::{self, FinishWork};
use super::product::PANEL;
use super::simd::{Isa, WIDEST_STRIP};

pub trait SimdKernels: Send + Sync {
    fn name(&self) -> &'static str;

    /// Runs one window of a pass, counted row by row.
    ///
    /// # Safety
    /// See [`layer::run_window`].
    unsafe fn window(&self, work: &LayerWork, index: usize, scratch: &mut Scratch);

    /// Writes one row of clean pixels, and says whether its change was finite.
    fn finish_row(&self, work: &FinishWork, y: usize, change: &mut Vec<f32>, clean: &mut [u8]) -> bool;

    /// Runs nothing but multiply-adds for a moment, and returns how many.
    fn spin(&self) -> u64;
}

impl<S: Isa> SimdKernels for S {
    fn name(&self) -> &'static str {
        S::NAME
    }

    unsafe fn window(&self, work: &LayerWork, index: usize, scratch: &mut Scratch) {
        self.enable(
            #[inline(always)]
            // SAFETY: the caller's promise is passed on.
            || unsafe { layer::run_window(*self, work, index, scratch) },
        );
    }

    fn finish_row(&self, work: &FinishWork, y: usize, change: &mut Vec<f32>, clean: &mut [u8]) -> bool {
        self.enable(
            #[inline(always)]
            || pixels::finish_row(work, y, change, clean),
        )
    }

    fn spin(&self) -> u64 {
        const ROUNDS: usize = 1 << 16;
        self.enable(
            #[inline(always)]
            || {
                let factor = black_box(self.splat_f32s(0.5));
                let mut sums = black_box([factor; PANEL * WIDEST_STRIP]);
                for _ in 0..ROUNDS {
                    for sum in &mut sums[..PANEL * S::STRIP] {
                        *sum = self.fma(factor, factor, *sum);
                    }
                }
                for &sum in &sums[..PANEL * S::STRIP] {
                    black_box(sum);
                }
            },
        );
        (ROUNDS * PANEL * S::STRIP * S::F32_LANES) as u64
    }
}

/// Fastest first; never empty.
pub fn available() -> Vec<Box<dyn SimdKernels>> {
    fn boxed(isa: Option<impl Isa>) -> Option<Box<dyn SimdKernels>> {
        isa.map(|isa| Box::new(isa) as _)
    }
    let sets = [
        #[cfg(target_arch = "x86_64")]
        boxed(pulp::x86::V4::try_new()),
        #[cfg(target_arch = "x86_64")]
        boxed(pulp::x86::V3::try_new()),
        #[cfg(target_arch = "aarch64")]
        boxed(pulp::aarch64::Neon::try_new()),
        boxed(Some(pulp::Scalar128b)),
    ];
    sets.into_iter().flatten().collect()
}

pub fn fastest() -> Box<dyn SimdKernels> {
    available().swap_remove(0)
}
