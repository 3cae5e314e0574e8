//! A model's weights and fused kernels on a device.

use std::collections::{HashMap, HashSet};

use cudarc::driver::{CudaSlice, DevicePtr, DeviceRepr};
use rayon::prelude::*;

use super::driver::Gpu;
use super::kernels::{Choice, Kernel};
use super::packing;
use crate::Model;
use crate::backend::Fault;
use crate::backend::fused::{FinishArguments, LayerArguments, Offsets, Packed, PassArguments};
use crate::model::Layer;

/// `Buffers` in `shaders/cuda/block/instructions.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BufferArguments {
    addresses: [u64; 5],
    windows: [u32; 2],
}

// SAFETY: each is plain `repr(C)` data that matches its CUDA C++ twin.
unsafe impl DeviceRepr for LayerArguments {}
// SAFETY: as above.
unsafe impl DeviceRepr for BufferArguments {}
// SAFETY: as above.
unsafe impl DeviceRepr for PassArguments {}
// SAFETY: as above.
unsafe impl DeviceRepr for FinishArguments {}

pub struct Step {
    pub layer: Layer,
    pub offsets: Offsets,
    pub arguments: LayerArguments,
    pub kernel: Kernel,
}

pub struct Network {
    pub gpu: Gpu,
    pub steps: Vec<Step>,
    pub finish: Kernel,
    pub ceiling: Kernel,
    pub weights: CudaSlice<u16>,
    /// If a layer runs on the Hopper kernel.
    warpgroup_weights: Option<CudaSlice<u16>>,
    pub numbers: CudaSlice<f32>,
}

impl Network {
    pub fn new(gpu: Gpu, model: &Model) -> Result<Self, Fault> {
        let layers = model.shape().layers();
        let choices: HashSet<Choice> = layers.iter().map(|layer| Choice::new(&gpu, layer.kind)).collect();
        let load = |&choice: &Choice| Ok((choice, Kernel::block(&gpu, choice)?));
        let kernels: HashMap<_, _> = choices.par_iter().map(load).collect::<Result<_, Fault>>()?;
        let (finish, ceiling) = Kernel::finish_and_ceiling(&gpu)?;

        let packed = Packed::new(model, &packing::warp_order());
        let upload =
            |packed: &Packed| gpu.stream.clone_htod(bytemuck::cast_slice::<_, u16>(&packed.fragments));
        let warpgroup_weights = if choices.iter().any(|choice| choice.hopper) {
            Some(upload(&Packed::new(model, &packing::warpgroup_order()))?)
        } else {
            None
        };
        let steps = layers.into_iter().zip(&packed.offsets).map(|(layer, &offsets)| Step {
            arguments: LayerArguments::new(layer.kind, &offsets),
            kernel: kernels[&Choice::new(&gpu, layer.kind)].clone(),
            layer,
            offsets,
        });
        let (steps, weights, numbers) =
            (steps.collect(), upload(&packed)?, gpu.stream.clone_htod(&packed.runs)?);
        gpu.stream.synchronize()?;
        Ok(Self { gpu, steps, finish, ceiling, weights, warpgroup_weights, numbers })
    }

    pub fn buffers(
        &self,
        arena: &CudaSlice<u8>,
        source: &CudaSlice<u8>,
        windows: [u32; 2],
    ) -> BufferArguments {
        let stream = &self.gpu.stream;
        let addresses = [
            self.weights.device_ptr(stream).0,
            self.warpgroup_weights.as_ref().map_or(0, |weights| weights.device_ptr(stream).0),
            self.numbers.device_ptr(stream).0,
            arena.device_ptr(stream).0,
            source.device_ptr(stream).0,
        ];
        BufferArguments { addresses, windows }
    }
}
