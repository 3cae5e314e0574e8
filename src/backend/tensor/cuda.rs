//! Launches the tensor shaders through the CUDA driver.

use cudarc::driver::{CudaFunction, CudaSlice, LaunchConfig, PushKernelArg};

use super::shaders::{Arguments, GROUP_SIZE, KERNELS, Launcher, Shaders};
use super::{Result, TensorKernels};
use crate::backend::cuda::driver::Gpu;

struct CudaLauncher {
    gpu: Gpu,
    functions: Vec<CudaFunction>,
}

pub fn kernels(index: usize) -> Result<Box<dyn TensorKernels>> {
    let gpu = Gpu::open(index)?;
    let module = gpu.load(include_bytes!("../../../shaders/cuda/tensor.fatbin"))?;
    let functions = KERNELS.iter().map(|name| Ok(module.load_function(name)?)).collect::<Result<_>>()?;
    Ok(Box::new(Shaders::new(CudaLauncher { gpu, functions })))
}

impl Launcher for CudaLauncher {
    type Memory = CudaSlice<u32>;

    fn allocate(&self, words: usize) -> Result<Self::Memory> {
        Ok(self.gpu.stream.alloc_zeros(words)?)
    }

    fn write(&self, memory: &mut Self::Memory, words: &[u32]) -> Result<()> {
        Ok(self.gpu.stream.memcpy_htod(words, memory)?)
    }

    fn read(&self, memory: &Self::Memory) -> Result<Vec<u32>> {
        let words = self.gpu.stream.clone_dtoh(memory)?;
        self.gpu.stream.synchronize()?;
        Ok(words)
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        arguments: &Arguments,
        buffers: &[&Self::Memory],
        groups: u32,
    ) -> Result<()> {
        let mut launch = self.gpu.stream.launch_builder(&self.functions[kernel]);
        // The driver copies only as much of this as the kernel's struct takes.
        launch.arg(arguments);
        for &buffer in buffers {
            launch.arg(buffer);
        }
        let shape = LaunchConfig {
            grid_dim: (groups, 1, 1),
            block_dim: (GROUP_SIZE as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the buffers.
        unsafe { launch.launch(shape) }?;
        Ok(())
    }
}
