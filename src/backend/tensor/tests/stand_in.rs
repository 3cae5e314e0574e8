//! The tensor kernels' CUDA and Metal source, on the stand-in.

use std::sync::LazyLock;

use super::BoxedKernels;
use crate::backend::Fault;
use crate::backend::stand_in::{Buffer, Compiled};
use crate::backend::tensor::Result;
use crate::backend::tensor::shaders::{Arguments, KERNELS, Launcher, METAL_SOURCE, Shaders};

pub fn cuda() -> BoxedKernels {
    static COMPILED: LazyLock<Compiled> =
        LazyLock::new(|| Compiled::new("#include \"cuda.h\"\n#include \"cuda/tensor.cu\"\n", &KERNELS));
    Box::new(Shaders::new(StandIn { compiled: &COMPILED, flaw: None }))
}

pub fn metal(flaw: Option<Flaw>) -> BoxedKernels {
    static COMPILED: LazyLock<Compiled> = LazyLock::new(|| Compiled::new(METAL_SOURCE, &KERNELS));
    Box::new(Shaders::new(StandIn { compiled: &COMPILED, flaw }))
}

/// Ways in which a real device lets its user down.
#[derive(Clone, Copy)]
pub enum Flaw {
    LongestBuffer(usize),
    /// This kernel silently does nothing.
    Skips(&'static str),
    LostAt(&'static str),
}

struct StandIn {
    compiled: &'static Compiled,
    flaw: Option<Flaw>,
}

impl Launcher for StandIn {
    type Memory = Buffer;

    fn allocate(&self, len: usize) -> Result<Buffer> {
        if matches!(self.flaw, Some(Flaw::LongestBuffer(longest)) if len > longest) {
            return Err(Fault::OutOfMemory);
        }
        Ok(Buffer::new(4 * len))
    }

    fn write(&self, memory: &mut Buffer, words: &[u32]) -> Result<()> {
        // SAFETY: no kernel is running.
        unsafe { memory.bytes() }.copy_from_slice(bytemuck::cast_slice(words));
        Ok(())
    }

    fn read(&self, memory: &Buffer) -> Result<Vec<u32>> {
        // SAFETY: as above.
        Ok(bytemuck::pod_collect_to_vec(unsafe { memory.bytes() }))
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        arguments: &Arguments,
        buffers: &[&Buffer],
        groups: u32,
    ) -> Result<()> {
        match self.flaw {
            Some(Flaw::Skips(name)) if name == KERNELS[kernel] => return Ok(()),
            Some(Flaw::LostAt(name)) if name == KERNELS[kernel] => return Err(Fault::Device("lost".into())),
            _ => {}
        }
        let arguments = bytemuck::cast_slice(arguments);
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.compiled.launch(KERNELS[kernel], arguments, buffers, [groups, 1]) };
        Ok(())
    }
}
