//! The committed modules, and which kernel runs a layer.

use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};
use cudarc::driver::{CudaFunction, LaunchConfig};

use super::driver::Gpu;
use crate::backend::Fault;
use crate::backend::fused::FRAGMENT;
use crate::model::{Attention, LayerKind};

macro_rules! modules {
    ($($name:literal),*) => {
        [$(include_bytes!(concat!("../../../shaders/cuda/", $name, ".fatbin"))),*]
    };
}

/// One for each width, from 32 up.
const BLOCKS: [&[u8]; 5] = modules!("block_32", "block_64", "block_96", "block_128", "block_160");
/// One for each width, from 64 up.
const HOPPER_BLOCKS: [&[u8]; 4] = modules!("hopper_64", "hopper_96", "hopper_128", "hopper_160");
const FINISH: [&[u8]; 1] = modules!("block_finish");
const STAGES: [&[u8]; 1] = modules!("stages");

/// Changes whenever the kernels do.
pub fn code_checksum() -> u32 {
    let all = BLOCKS.iter().chain(&HOPPER_BLOCKS).chain(&FINISH).chain(&STAGES);
    all.fold(0, |sum, code| sum ^ crc32fast::hash(code))
}

/// Which of the block kernels a layer takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Choice {
    width: usize,
    pub hopper: bool,
}

impl Choice {
    pub fn new(is_hopper: bool, kind: LayerKind) -> Self {
        // The other layers do too little with each weight for the warpgroup kernel to pay.
        let suits = kind.width > FRAGMENT && kind.attention != Attention::Positional;
        Self { width: kind.width, hopper: suits && is_hopper }
    }
}

#[derive(Clone)]
pub struct Kernel {
    pub function: CudaFunction,
    threads: u32,
    shared_bytes: u32,
    /// Set for a kernel whose thread blocks stay resident and loop over the work.
    resident_blocks: Option<u32>,
}

impl Kernel {
    /// Each kernel's launch bound is the block size that it is written for.
    fn new(function: CudaFunction) -> Result<Self, Fault> {
        let threads = function.max_threads_per_block()? as u32;
        Ok(Self { function, threads, shared_bytes: 0, resident_blocks: None })
    }

    pub fn block(gpu: &Gpu, Choice { width, hopper }: Choice) -> Result<Self, Fault> {
        let code = if hopper { HOPPER_BLOCKS[width / FRAGMENT - 2] } else { BLOCKS[width / FRAGMENT - 1] };
        let module = gpu.load(code)?;
        let mut kernel = Self::new(module.load_function("block")?)?;
        if hopper {
            let bytes = gpu.stream.clone_dtoh(&module.get_global("shared_bytes", &gpu.stream)?)?;
            kernel.shared_bytes = bytemuck::pod_read_unaligned(&bytes);
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            kernel.function.set_attribute(limit, kernel.shared_bytes as i32)?;
            let count = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
            kernel.resident_blocks = Some(gpu.stream.context().attribute(count)? as u32);
        }
        Ok(kernel)
    }

    pub fn finish_and_ceiling(gpu: &Gpu) -> Result<(Self, Self), Fault> {
        let module = gpu.load(FINISH[0])?;
        Ok((Self::new(module.load_function("finish")?)?, Self::new(module.load_function("ceiling")?)?))
    }

    pub fn stages(gpu: &Gpu) -> Result<Self, Fault> {
        Self::new(gpu.load(STAGES[0])?.load_function("stage")?)
    }

    pub fn over(&self, [across, down]: [u32; 2]) -> LaunchConfig {
        LaunchConfig {
            grid_dim: self.resident_blocks.map_or((across, down, 1), |blocks| (blocks, 1, 1)),
            block_dim: (self.threads, 1, 1),
            shared_mem_bytes: self.shared_bytes,
        }
    }
}
