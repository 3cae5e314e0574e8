//! The CPU back end: each window of each layer runs fused, inside one core's caches.

#[cfg(target_arch = "x86_64")]
mod amx;
mod arena;
mod block;
mod kernels;
mod layer;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pairs;
mod parents;
mod pixels;
mod product;
mod simd;
#[cfg(test)]
mod tests;
mod transpose;
mod weights;
mod workers;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{Backend, Canvas, Fault, FeatureMap, Limits, Progress, Run, Timings};
use crate::Model;
use crate::model::WINDOW_TOKENS;
use arena::{Pages, SharedArena, Tokens};
use kernels::SimdKernels;
use layer::{LayerWork, Scratch};
pub use pairs::Products;
use pixels::{FinishWork, SourcePixels};
use weights::PackedLayer;

pub struct CpuBackend {
    kernels: Box<dyn SimdKernels>,
    products: Products,
    layers: Vec<PackedLayer>,
    arena: Pages,
    source: Pages,
    target: Pages,
    /// One [`Scratch`] for each thread.
    scratch: Pages,
}

impl CpuBackend {
    /// All in f32: the reference for every other way.
    pub fn exact(model: &Model) -> Self {
        Self::new(model, Products::Floats)
    }

    pub fn new(model: &Model, wanted: Products) -> Self {
        let _span = tracing::info_span!("pack weights").entered();
        let [arena, source, target, scratch] = Default::default();
        let kernels = kernels::fastest();
        #[cfg(test)]
        let kernels = tests::NEXT_KERNELS.take().unwrap_or(kernels);
        let products = kernels.products(wanted);
        let layers =
            model.shape().layers().into_par_iter().map(|layer| PackedLayer::new(model, layer, products));
        Self { kernels, products, layers: layers.collect(), arena, source, target, scratch }
    }
}

/// The processor's own name, where it tells one.
pub fn processor() -> String {
    #[cfg(target_arch = "x86_64")]
    if let Some(brand) = raw_cpuid::CpuId::new().get_processor_brand_string() {
        return brand.as_str().to_owned();
    }
    format!("{} processor", std::env::consts::ARCH)
}

/// The instruction set and thread count that the kernels will use, such as `AVX2, 16 threads`.
pub fn describe(wanted: Products) -> String {
    let (kernels, threads) = (kernels::fastest(), rayon::current_num_threads());
    let products = match kernels.products(wanted) {
        Products::Floats => "",
        Products::Pairs => " with 16-bit products",
        #[cfg(target_arch = "x86_64")]
        Products::SplitPairs => " with 16-bit products on AMX",
    };
    format!("{}{products}, {threads} thread{}", kernels.name(), if threads == 1 { "" } else { "s" })
}

impl Backend for CpuBackend {
    fn limits(&self) -> Limits {
        Limits {
            value_bytes: size_of::<f32>(),
            slots: 1,
            shares_memory: true,
            runs_stages: false,
            has_room_for_two: false,
            buffer_bytes: isize::MAX as usize,
            memory_bytes: 1 << 30,
            // A 2-megapixel picture is one tile. Twice the memory would save some 3% in halos.
            tile_pixels: 2_600_000,
        }
    }

    fn run(&mut self, run: &Run, canvas: &mut dyn Canvas, progress: &mut Progress) -> Result<Timings, Fault> {
        let (plan, format, kernels) = (run.plan, canvas.format(), &*self.kernels);
        let arena = self.arena.reserve(plan.largest(|tile| tile.arena_values))?;
        let noisy = self.source.reserve(plan.largest(|tile| tile.source_bytes(format)))?;
        let clean = self.target.reserve(plan.largest(|tile| format.bytes(tile.target)))?;
        let scratch: &mut [Scratch] = self.scratch.reserve(rayon::current_num_threads())?;
        let mut timings = Timings::new(self.layers.len());
        for tile in &plan.tiles {
            let noisy = &mut noisy[..tile.source_bytes(format)];
            canvas.read(tile.source, tile.pictures, noisy);
            let stride = noisy.len() / tile.source.height;
            let source =
                &SourcePixels { bytes: noisy, format, area: tile.source, stride, picture: plan.picture };

            let shared = &SharedArena::new(arena);
            for ((weights, pass), time) in self.layers.iter().zip(&tile.passes).zip(&mut timings.layers) {
                let start = Instant::now();
                let layer = LayerWork { weights, pass, arena: shared, source, embed_bias: run.embed_bias };
                let window_macs = WINDOW_TOKENS as u64 * weights.layer.kind.macs_per_token();
                workers::share(
                    scratch,
                    pass.windows.area(),
                    // SAFETY: passes run one at a time, and `share` hands out each window once.
                    |scratch, window| unsafe { kernels.window(&layer, window, scratch) },
                    |windows| progress(windows as u64 * window_macs),
                )?;
                *time += start.elapsed();
            }

            let start = Instant::now();
            let head = tile.passes.last().expect("a model has layers").output;
            let patches = Tokens { map: FeatureMap { offset: 0, ..head }, values: &arena[head.offset..] };
            let clean = &mut clean[..format.bytes(tile.target)];
            finish(kernels, &FinishWork { source, patches, target: tile.target, mix: run.mix }, clean)?;
            timings.finish += start.elapsed();
            canvas.write(tile.target, clean);
        }
        Ok(timings)
    }

    fn measure_ceiling(&mut self) -> Result<f64, Fault> {
        const TRIALS: usize = 5;
        const TRIAL: Duration = Duration::from_millis(40);
        let trial = |_| {
            let start = Instant::now();
            let macs = rayon::broadcast(|_| {
                std::iter::from_fn(|| (start.elapsed() < TRIAL).then(|| self.kernels.spin(self.products)))
                    .sum::<u64>()
            });
            2.0 * macs.iter().sum::<u64>() as f64 / start.elapsed().as_secs_f64()
        };
        Ok((0..TRIALS).map(trial).fold(0.0, f64::max))
    }
}

/// Adds up the head's patches and writes the target's pixels.
fn finish(kernels: &dyn SimdKernels, work: &FinishWork, clean: &mut [u8]) -> Result<(), Fault> {
    let rows = clean.par_chunks_mut(work.source.format.row_bytes(work.target.width)).enumerate();
    rows.with_min_len(8).try_for_each_init(Vec::new, |change, (row, clean)| {
        kernels.finish_row(work, work.target.y + row, change, clean).then_some(()).ok_or(Fault::NonFinite)
    })
}
