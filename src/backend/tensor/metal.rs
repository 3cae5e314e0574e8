//! Launches the tensor shaders through Metal.

use std::cell::RefCell;

use super::shaders::{Arguments, KERNELS, Launcher, METAL_SOURCE, Shaders};
use super::{Result, TensorKernels};
use crate::backend::metal::{Buffer, Gpu, Kernel, Launch, Recording};

pub fn kernels() -> Result<Box<dyn TensorKernels>> {
    let gpu = Gpu::open()?;
    let kernels = gpu.compile(METAL_SOURCE, &KERNELS)?;
    Ok(Box::new(Shaders::new(MetalLauncher { gpu, kernels, pending: RefCell::new(None) })))
}

struct MetalLauncher {
    gpu: Gpu,
    kernels: Vec<Kernel>,
    pending: RefCell<Option<Recording>>,
}

impl MetalLauncher {
    /// Runs what is pending, and leaves the GPU idle.
    fn finish(&self) -> Result<()> {
        self.pending.take().map_or(Ok(()), |recording| recording.submit().wait().map(drop))
    }
}

impl Launcher for MetalLauncher {
    type Memory = Buffer;

    fn allocate(&self, words: usize) -> Result<Buffer> {
        self.gpu.buffer(4 * words)
    }

    fn write(&self, memory: &mut Buffer, words: &[u32]) -> Result<()> {
        self.finish()?;
        // SAFETY: the GPU is idle.
        unsafe { memory.bytes() }.copy_from_slice(bytemuck::cast_slice(words));
        Ok(())
    }

    fn read(&self, memory: &Buffer) -> Result<Vec<u32>> {
        self.finish()?;
        // SAFETY: the GPU is idle, and the slice ends here.
        Ok(bytemuck::pod_collect_to_vec(unsafe { memory.bytes() }))
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        arguments: &Arguments,
        buffers: &[&Buffer],
        groups: u32,
    ) -> Result<()> {
        let mut recording = self.pending.take().map_or_else(|| self.gpu.record(), Ok)?;
        let (kernel, arguments) = (&self.kernels[kernel], bytemuck::cast_slice(arguments));
        // SAFETY: the caller vouches for the buffers.
        unsafe {
            recording.launch(&Launch { kernel, arguments, buffers, shared_bytes: 0, groups: [groups, 1] })
        };
        self.pending.replace(Some(recording));
        Ok(())
    }
}
