//! The kernels of each instruction set, and which of them this processor can run.

use std::hint::black_box;

use super::layer::{self, LayerWork, Scratch};
use super::pairs::Products;
use super::pixels::{self, FinishWork};
use super::product::PANEL;
use super::simd::{Isa, WIDEST_STRIP};

pub trait SimdKernels: Send + Sync {
    fn name(&self) -> &'static str;

    /// Floats if they are `wanted`, and otherwise the fastest.
    fn products(&self, wanted: Products) -> Products;

    /// Runs one window of a pass, counted row by row.
    ///
    /// # Safety
    /// See [`layer::run_window`].
    unsafe fn window(&self, work: &LayerWork, index: usize, scratch: &mut Scratch);

    /// Writes one row of clean pixels, and says whether its change was finite.
    fn finish_row(&self, work: &FinishWork, y: usize, change: &mut Vec<f32>, clean: &mut [u8]) -> bool;

    /// Runs nothing but multiply-adds for a moment, and returns how many.
    fn spin(&self, products: Products) -> u64;
}

impl<S: Isa> SimdKernels for S {
    fn name(&self) -> &'static str {
        S::NAME
    }

    fn products(&self, wanted: Products) -> Products {
        #[cfg(target_arch = "x86_64")]
        if wanted == Products::Pairs && S::F32_LANES == 16 && self.has_pairs() && *super::amx::USABLE {
            return Products::SplitPairs;
        }
        if self.has_pairs() { wanted } else { Products::Floats }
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

    fn spin(&self, products: Products) -> u64 {
        match self.products(products) {
            Products::Floats => spin(
                *self,
                #[inline(always)]
                |factor, sum| self.fma(factor, factor, sum),
            ),
            // The sum is an operand too, or AVX2's product would be taken out of the loop.
            _ => {
                2 * spin(
                    *self,
                    #[inline(always)]
                    // SAFETY: `products` has asked the processor.
                    |factor, sum| unsafe { self.add_pair_products(factor, sum, sum) },
                )
            }
        }
    }
}

/// Returns how many lanes' worth of `step` it has run.
fn spin<S: Isa>(isa: S, step: impl Fn(S::f32s, S::f32s) -> S::f32s) -> u64 {
    const ROUNDS: usize = 1 << 16;
    isa.enable(
        #[inline(always)]
        || {
            let factor = black_box(isa.splat_f32s(0.5));
            let mut sums = black_box([factor; PANEL * WIDEST_STRIP]);
            for _ in 0..ROUNDS {
                for sum in &mut sums[..PANEL * S::STRIP] {
                    *sum = step(factor, *sum);
                }
            }
            for &sum in &sums[..PANEL * S::STRIP] {
                black_box(sum);
            }
        },
    );
    (ROUNDS * PANEL * S::STRIP * S::F32_LANES) as u64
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
