//! Denoising through the tensor kernels.

use std::time::{Duration, Instant};

use bytemuck::{cast_slice, cast_slice_mut};

use super::network::{Network, embed_input};
use super::{Direction, Product, Region, Result, RowMaps, Strides, TensorKernels, Total, Weights};
use crate::Model;
use crate::backend::{Backend, Canvas, Fault, Limits, Progress, Rect, Run, SampleFormat, Tile, Timings};
use crate::model::{HEAD_DIM, Layer, OUTPUT_GAIN, PATCH_VALUES, WINDOW_TOKENS};

pub struct TensorBackend {
    kernels: Box<dyn TensorKernels>,
    layers: Vec<Layer>,
    weights: Weights,
    memory_bytes: usize,
}

impl TensorBackend {
    /// `memory_bytes` is the default budget.
    pub fn new(kernels: Box<dyn TensorKernels>, model: &Model, memory_bytes: usize) -> Result<Self> {
        let weights = Weights::of_model(&*kernels, model)?;
        Ok(Self { kernels, layers: model.shape().layers(), weights, memory_bytes })
    }

    /// Waits for the device, by asking it for a value.
    fn wait(&self) -> Result<()> {
        self.kernels.total(Total::Sum, &[self.weights.get("embed", "bias")]).map(drop)
    }

    /// The sums of the head's values for the tile's target.
    fn change(
        &self,
        run: &Run,
        tile: &Tile,
        noisy: &[f32],
        timings: &mut Timings,
        progress: &mut Progress,
    ) -> Result<Vec<f32>> {
        let (kernels, layers) = (&*self.kernels, &self.layers[..]);
        let windows = tile.passes.iter().map(|pass| pass.windows).collect();
        let region = Region { picture: run.plan.picture, source: tile.source, target: tile.target, windows };
        let mut start = Instant::now();
        let maps = &RowMaps::new(kernels, layers, &region, Direction::Forward)?;
        let (pixels, bias) = (kernels.upload(&embed_input(noisy))?, kernels.upload(run.embed_bias)?);
        let network = Network { kernels, layers, weights: &self.weights, maps };
        let change = network.forward(&pixels, &bias, |index, trace| {
            drop(trace);
            self.wait()?;
            // The next layer's tensors mostly have other sizes.
            kernels.pool().clear();
            timings.layers[index] += std::mem::replace(&mut start, Instant::now()).elapsed();
            progress(tile.passes[index].macs(&layers[index]))
        })?;
        let change = kernels.download(&change)?;
        timings.finish += start.elapsed();
        if change.iter().all(|value| value.is_finite()) { Ok(change) } else { Err(Fault::NonFinite) }
    }
}

impl Backend for TensorBackend {
    fn limits(&self) -> Limits {
        // The planner counts the tokens between layers, at least `finest` values for each token of the
        // finest level. Here a layer's intermediate values, the maps and the pixels come on top.
        let held = |Layer { kind, level, .. }: &Layer| {
            let attention = 3 * kind.qkv_width() + 2 * kind.heads() * (WINDOW_TOKENS + HEAD_DIM);
            (8 * kind.width + attention + 2 * kind.hidden + 4 * PATCH_VALUES) >> (2 * level)
        };
        let finest = self.layers[0].kind.width.min(PATCH_VALUES);
        let most = self.layers.iter().map(held).max().unwrap_or(0);
        Limits {
            value_bytes: size_of::<f32>() * most.div_ceil(finest),
            pixel_copies: 1,
            buffer_bytes: u32::MAX as usize,
            memory_bytes: self.memory_bytes,
            tile_pixels: 1 << 20,
        }
    }

    fn run(&mut self, run: &Run, canvas: &mut dyn Canvas, progress: &mut Progress) -> Result<Timings> {
        let mut timings = Timings::new(self.layers.len());
        for tile in &run.plan.tiles {
            let change = self.change(run, tile, &read(canvas, tile.source), &mut timings, progress);
            self.kernels.pool().clear();
            let mut pixels = read(canvas, tile.target);
            for (pixel, change) in pixels.chunks_exact_mut(3).zip(change?.chunks_exact(3)) {
                for (sample, mix) in pixel.iter_mut().zip(run.mix) {
                    *sample += OUTPUT_GAIN * (mix[0] * change[0] + mix[1] * change[1] + mix[2] * change[2]);
                }
            }
            write(canvas, tile.target, &pixels);
        }
        Ok(timings)
    }

    /// The unfused path can be no faster than its matrix product. Sizes double until one takes long enough to time.
    fn measure_ceiling(&mut self) -> Result<f64> {
        let mut side = 128;
        loop {
            let factor = self.kernels.upload(&vec![0.5; side * side])?;
            let factor = Strides::rows(side).of(&factor);
            let start = Instant::now();
            Product::new([side; 3], factor, factor).compute(&*self.kernels)?;
            self.wait()?;
            let time = start.elapsed();
            self.kernels.pool().clear();
            if time > Duration::from_millis(20) || side == 4096 {
                return Ok(2.0 * side.pow(3) as f64 / time.as_secs_f64());
            }
            side *= 2;
        }
    }
}

/// The pixels of `area`, with white at 1 and no padding.
fn read(canvas: &dyn Canvas, area: Rect) -> Vec<f32> {
    let format = canvas.format();
    let mut words = vec![0u32; format.bytes(area) / 4];
    canvas.read(area, cast_slice_mut(&mut words));
    let mut pixels = Vec::with_capacity(3 * area.area());
    for row in cast_slice::<_, u8>(&words).chunks_exact(format.row_bytes(area.width)) {
        let row = &row[..area.width * format.pixel_bytes()];
        match format {
            SampleFormat::U8 => pixels.extend(row.iter().map(|&sample| f32::from(sample) / 255.0)),
            SampleFormat::U16 => {
                pixels.extend(cast_slice::<_, u16>(row).iter().map(|&sample| f32::from(sample) / 65535.0))
            }
            SampleFormat::F32 => pixels.extend(cast_slice::<_, f32>(row)),
        }
    }
    pixels
}

fn write(canvas: &mut dyn Canvas, area: Rect, pixels: &[f32]) {
    fn store<T: bytemuck::Pod>(row: &mut [u8], values: &[f32], sample: impl Fn(f32) -> T) {
        cast_slice_mut(row).iter_mut().zip(values).for_each(|(stored, &value)| *stored = sample(value));
    }
    let format = canvas.format();
    let mut words = vec![0u32; format.bytes(area) / 4];
    let rows = cast_slice_mut::<_, u8>(&mut words).chunks_exact_mut(format.row_bytes(area.width));
    for (row, values) in rows.zip(pixels.chunks_exact(3 * area.width)) {
        // The casts clamp.
        match format {
            SampleFormat::U8 => store(row, values, |value| (value * 255.0).round() as u8),
            SampleFormat::U16 => store(row, values, |value| (value * 65535.0).round() as u16),
            SampleFormat::F32 => store(row, values, |value| value),
        }
    }
    canvas.write(area, cast_slice(&words));
}
