//! All that d4r asks of Metal's API. `stand_in.rs` has the same items, for tests on Linux.

use std::ptr::NonNull;
use std::time::Duration;

use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::{NSError, NSProcessInfo, NSString};
use objc2_metal::{
    MTLBuffer, MTLCommandBuffer, MTLCommandBufferError, MTLCommandEncoder, MTLCommandQueue,
    MTLCompileOptions, MTLComputeCommandEncoder, MTLComputePipelineState, MTLCreateSystemDefaultDevice,
    MTLDevice, MTLGPUFamily, MTLLanguageVersion, MTLLibrary, MTLResourceOptions, MTLSize,
};

use super::{DeviceInfo, Launch};
use crate::backend::Fault;

// A program without a window gets no default device unless it links to this.
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {}

/// Every kernel is written for groups of this many threads, in SIMD-groups of this many lanes.
const GROUP_SIZE: usize = 128;
const LANES: usize = 32;

type Object<P> = Retained<ProtocolObject<P>>;

pub struct Gpu {
    pub info: DeviceInfo,
    device: Object<dyn MTLDevice>,
    queue: Object<dyn MTLCommandQueue>,
}

pub struct Kernel(Object<dyn MTLComputePipelineState>);

/// Memory that the CPU and the GPU share.
pub struct Buffer(Object<dyn MTLBuffer>);

/// Launches that have not been submitted. They run one after the other, and keep their buffers alive.
pub struct Recording {
    commands: Object<dyn MTLCommandBuffer>,
    encoder: Object<dyn MTLComputeCommandEncoder>,
}

/// Submitted launches. Metal runs them after all earlier ones that use the same buffers.
pub struct Submission(Object<dyn MTLCommandBuffer>);

// SAFETY: a buffer belongs to no thread, and only unsafe calls reach its contents.
unsafe impl Send for Buffer {}
// SAFETY: a command buffer and its encoder may be used by any thread, one at a time.
unsafe impl Send for Recording {}
// SAFETY: as above.
unsafe impl Send for Submission {}

fn fault(error: Retained<NSError>) -> Fault {
    Fault::Device(error.localizedDescription().to_string())
}

fn missing(what: &str) -> Fault {
    Fault::Device(format!("Metal gave no {what}"))
}

impl Gpu {
    /// The system's default device.
    pub fn open() -> Result<Self, Fault> {
        let device = MTLCreateSystemDefaultDevice().ok_or_else(|| missing("device"))?;
        let name = device.name().to_string();
        if !device.supportsFamily(MTLGPUFamily::Apple7) {
            return Err(Fault::Device(format!("{name} lacks SIMD-group matrices, which came with the M1")));
        }
        let info = DeviceInfo {
            name,
            driver: format!("macOS {}", NSProcessInfo::processInfo().operatingSystemVersionString()),
            memory_bytes: device.recommendedMaxWorkingSetSize(),
            buffer_bytes: device.maxBufferLength(),
        };
        let queue = device.newCommandQueue().ok_or_else(|| missing("command queue"))?;
        Ok(Self { info, device, queue })
    }

    /// One kernel for each name. The system keeps a cache of what it has compiled.
    pub fn compile(&self, source: &str, names: &[&str]) -> Result<Vec<Kernel>, Fault> {
        let _span = tracing::info_span!("compile Metal").entered();
        let options = MTLCompileOptions::new();
        options.setLanguageVersion(MTLLanguageVersion::Version2_3);
        // Fast math may lose the NaNs by which a bad result is recognised.
        #[expect(deprecated, reason = "its successor needs macOS 15")]
        options.setFastMathEnabled(false);
        let (device, source) = (&self.device, NSString::from_str(source));
        let library = device.newLibraryWithSource_options_error(&source, Some(&options)).map_err(fault)?;
        let kernel = |name: &&str| {
            let function =
                library.newFunctionWithName(&NSString::from_str(name)).ok_or_else(|| missing(name))?;
            let pipeline = device.newComputePipelineStateWithFunction_error(&function).map_err(fault)?;
            let fits = pipeline.threadExecutionWidth() == LANES
                && pipeline.maxTotalThreadsPerThreadgroup() >= GROUP_SIZE;
            fits.then_some(Kernel(pipeline))
                .ok_or_else(|| missing(&format!("groups of {GROUP_SIZE} threads in {LANES} lanes")))
        };
        names.iter().map(kernel).collect()
    }

    pub fn buffer(&self, bytes: usize) -> Result<Buffer, Fault> {
        let buffer = self.device.newBufferWithLength_options(bytes, MTLResourceOptions::StorageModeShared);
        buffer.map(Buffer).ok_or(Fault::OutOfMemory)
    }

    /// Without an autorelease pool, each command buffer would live as long as the thread.
    pub fn record(&self) -> Result<Recording, Fault> {
        autoreleasepool(|_| {
            let commands = self.queue.commandBuffer().ok_or_else(|| missing("command buffer"))?;
            let encoder = commands.computeCommandEncoder().ok_or_else(|| missing("compute encoder"))?;
            Ok(Recording { commands, encoder })
        })
    }
}

impl Buffer {
    /// # Safety
    /// No kernel and no other slice may be using the bytes that the caller touches.
    #[expect(clippy::mut_from_ref, reason = "a GPU's buffer is shared, so the caller has to know")]
    pub unsafe fn bytes(&self) -> &mut [u8] {
        // SAFETY: Metal's buffers start as zeros, and the caller vouches that this one is free.
        unsafe { std::slice::from_raw_parts_mut(self.0.contents().cast().as_ptr(), self.0.length()) }
    }
}

impl Recording {
    /// # Safety
    /// The arguments and buffers must be the kernel's, and keep it within the buffers.
    pub unsafe fn launch(&mut self, launch: &Launch) {
        let Launch { kernel, arguments, buffers, shared_bytes, groups } = *launch;
        let encoder = &self.encoder;
        encoder.setComputePipelineState(&kernel.0);
        // SAFETY: Metal copies the arguments at once, and the caller vouches for the rest.
        unsafe {
            encoder.setBytes_length_atIndex(NonNull::from(arguments).cast(), arguments.len(), 0);
            for (binding, buffer) in (1..).zip(buffers) {
                encoder.setBuffer_offset_atIndex(Some(&buffer.0), 0, binding);
            }
            if shared_bytes > 0 {
                encoder.setThreadgroupMemoryLength_atIndex(shared_bytes, 0);
            }
        }
        let size = |width, height| MTLSize { width, height, depth: 1 };
        let [across, down] = groups.map(|count| count as usize);
        encoder.dispatchThreadgroups_threadsPerThreadgroup(size(across, down), size(GROUP_SIZE, 1));
    }

    pub fn submit(self) -> Submission {
        let commands = self.commands.clone();
        autoreleasepool(|_| {
            drop(self);
            commands.commit();
        });
        Submission(commands)
    }
}

impl Drop for Recording {
    /// Metal aborts the process when an open encoder is released.
    fn drop(&mut self) {
        self.encoder.endEncoding();
    }
}

impl Submission {
    /// Gives the time that the GPU spent on it.
    pub fn wait(self) -> Result<Duration, Fault> {
        autoreleasepool(|_| {
            self.0.waitUntilCompleted();
            match self.0.error() {
                None => Ok(Duration::from_secs_f64((self.0.GPUEndTime() - self.0.GPUStartTime()).max(0.0))),
                Some(error) if error.code() as usize == MTLCommandBufferError::OutOfMemory.0 => {
                    Err(Fault::OutOfMemory)
                }
                Some(error) => Err(fault(error)),
            }
        })
    }
}
