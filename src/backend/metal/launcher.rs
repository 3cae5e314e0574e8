//! Launches the tensor shaders through Metal.

use std::cell::RefCell;
use std::ptr::NonNull;

use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::{NSError, NSString};
use objc2_metal::{
    MTLBuffer, MTLCommandBuffer, MTLCommandBufferError, MTLCommandEncoder, MTLCommandQueue,
    MTLCompileOptions, MTLComputeCommandEncoder, MTLComputePipelineState, MTLDevice, MTLLanguageVersion,
    MTLLibrary, MTLResourceOptions, MTLSize,
};

use crate::backend::Fault;
use crate::backend::tensor::Result;
use crate::backend::tensor::shaders::{Arguments, GROUP_SIZE, KERNELS, LANES, Launcher, METAL_SOURCE};

type Object<P> = Retained<ProtocolObject<P>>;

pub struct MetalLauncher {
    device: Object<dyn MTLDevice>,
    queue: Object<dyn MTLCommandQueue>,
    pipelines: Vec<Object<dyn MTLComputePipelineState>>,
    pending: RefCell<Option<Recording>>,
}

/// Launches that have not been submitted. They run one after the other, and keep their buffers alive.
struct Recording {
    commands: Object<dyn MTLCommandBuffer>,
    encoder: Object<dyn MTLComputeCommandEncoder>,
}

// SAFETY: a command buffer and its encoder may be used by any thread, one at a time.
unsafe impl Send for Recording {}

impl Drop for Recording {
    /// Metal aborts the process when an open encoder is released.
    fn drop(&mut self) {
        self.encoder.endEncoding();
    }
}

/// Memory that the CPU and the GPU share.
pub struct SharedBuffer(Object<dyn MTLBuffer>);

// SAFETY: a buffer belongs to no thread, and the CPU touches its contents only while the GPU is idle.
unsafe impl Send for SharedBuffer {}

fn fault(error: Retained<NSError>) -> Fault {
    Fault::Device(error.localizedDescription().to_string())
}

fn missing(what: &str) -> Fault {
    Fault::Device(format!("Metal gave no {what}"))
}

impl MetalLauncher {
    pub fn new(device: Object<dyn MTLDevice>) -> Result<Self> {
        let _span = tracing::info_span!("compile Metal").entered();
        let options = MTLCompileOptions::new();
        options.setLanguageVersion(MTLLanguageVersion::Version2_3);
        // Fast math may lose the NaNs by which a bad result is recognised.
        #[expect(deprecated, reason = "its successor needs macOS 15")]
        options.setFastMathEnabled(false);
        let source = NSString::from_str(METAL_SOURCE);
        let library = device.newLibraryWithSource_options_error(&source, Some(&options)).map_err(fault)?;
        let pipeline = |name: &&str| {
            let function =
                library.newFunctionWithName(&NSString::from_str(name)).ok_or_else(|| missing(name))?;
            let pipeline = device.newComputePipelineStateWithFunction_error(&function).map_err(fault)?;
            let fits = pipeline.threadExecutionWidth() == LANES
                && pipeline.maxTotalThreadsPerThreadgroup() >= GROUP_SIZE;
            fits.then_some(pipeline)
                .ok_or_else(|| missing(&format!("groups of {GROUP_SIZE} threads in {LANES} lanes")))
        };
        let pipelines = KERNELS.iter().map(pipeline).collect::<Result<_>>()?;
        let queue = device.newCommandQueue().ok_or_else(|| missing("command queue"))?;
        Ok(Self { device, queue, pipelines, pending: RefCell::new(None) })
    }

    /// Without an autorelease pool, each command buffer would live as long as the thread.
    fn start_recording(&self) -> Result<Recording> {
        autoreleasepool(|_| {
            let commands = self.queue.commandBuffer().ok_or_else(|| missing("command buffer"))?;
            let encoder = commands.computeCommandEncoder().ok_or_else(|| missing("compute encoder"))?;
            Ok(Recording { commands, encoder })
        })
    }

    /// Runs what is pending, and leaves the GPU idle.
    fn finish(&self) -> Result<()> {
        autoreleasepool(|_| {
            let Some(commands) = self.pending.take().map(|recording| recording.commands.clone()) else {
                return Ok(());
            };
            commands.commit();
            commands.waitUntilCompleted();
            match commands.error() {
                None => Ok(()),
                Some(error) if error.code() as usize == MTLCommandBufferError::OutOfMemory.0 => {
                    Err(Fault::OutOfMemory)
                }
                Some(error) => Err(fault(error)),
            }
        })
    }
}

impl Launcher for MetalLauncher {
    type Memory = SharedBuffer;

    fn allocate(&self, words: usize) -> Result<SharedBuffer> {
        let buffer =
            self.device.newBufferWithLength_options(4 * words, MTLResourceOptions::StorageModeShared);
        buffer.map(SharedBuffer).ok_or(Fault::OutOfMemory)
    }

    fn write(&self, memory: &mut SharedBuffer, words: &[u32]) -> Result<()> {
        assert_eq!(memory.0.length(), size_of_val(words));
        self.finish()?;
        // SAFETY: the lengths are equal, and the GPU is idle.
        unsafe {
            memory
                .0
                .contents()
                .cast()
                .copy_from_nonoverlapping(NonNull::from(words).cast::<u32>(), words.len())
        };
        Ok(())
    }

    fn read(&self, memory: &SharedBuffer) -> Result<Vec<u32>> {
        self.finish()?;
        // SAFETY: Metal's buffers are aligned and start as zeros, and the GPU is idle.
        Ok(unsafe { std::slice::from_raw_parts(memory.0.contents().cast().as_ptr(), memory.0.length() / 4) }
            .to_vec())
    }

    unsafe fn launch(
        &self,
        kernel: usize,
        arguments: &Arguments,
        buffers: &[&SharedBuffer],
        groups: u32,
    ) -> Result<()> {
        let recording = self.pending.take().map_or_else(|| self.start_recording(), Ok)?;
        let encoder = &recording.encoder;
        encoder.setComputePipelineState(&self.pipelines[kernel]);
        // SAFETY: Metal copies the arguments at once, and the caller vouches for the buffers.
        unsafe {
            encoder.setBytes_length_atIndex(NonNull::from(arguments).cast(), size_of::<Arguments>(), 0);
            for (binding, buffer) in (1..).zip(buffers) {
                encoder.setBuffer_offset_atIndex(Some(&buffer.0), 0, binding);
            }
        }
        let line = |width| MTLSize { width, height: 1, depth: 1 };
        encoder.dispatchThreadgroups_threadsPerThreadgroup(line(groups as usize), line(GROUP_SIZE));
        self.pending.replace(Some(recording));
        Ok(())
    }
}
