//! The Metal back end: the fused kernels that CUDA has, on SIMD-group matrices.

#[cfg_attr(not(target_os = "macos"), path = "stand_in.rs")]
mod gpu;
mod kernels;
mod network;
mod slot;
#[cfg(all(test, target_os = "linux"))]
mod tests;

#[cfg(all(feature = "tune", target_os = "macos"))]
pub use gpu::Recording;
pub use gpu::{Buffer, Gpu, Kernel, Submission};
pub use kernels::code_checksum;

use super::fused::{self, Band, Finished, Piece, Slots};
use super::{Backend, Canvas, Fault, Limits, Progress, Run, SampleFormat, Sizes, Tile, Timings};
use crate::Model;
use network::Network;
use slot::Slot;

pub struct DeviceInfo {
    pub name: String,
    /// The version and build of macOS, of which the driver is a part.
    pub driver: String,
    /// What the system lets the GPU use of the memory that they share.
    pub memory_bytes: u64,
    pub buffer_bytes: usize,
}

impl DeviceInfo {
    fn limits(&self) -> Limits {
        let apart = fused::limits(self.memory_bytes, self.buffer_bytes);
        // Here the halos of smaller tiles cost seconds.
        let memory_bytes = (self.memory_bytes / 3).min(2 << 30) as usize;
        Limits { shares_memory: true, memory_bytes, ..apart }
    }
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub arguments: &'a [u8],
    pub buffers: &'a [&'a Buffer],
    /// Of threadgroup memory that the kernel does not declare itself.
    pub shared_bytes: usize,
    pub groups: [u32; 2],
}

impl Launch<'_> {
    /// # Safety
    /// The arguments and buffers must be the kernel's, and keep it within the buffers.
    unsafe fn submit(&self, gpu: &Gpu) -> Result<Submission, Fault> {
        let mut recording = gpu.record()?;
        // SAFETY: the caller's promise is passed on.
        unsafe { recording.launch(self) };
        Ok(recording.submit())
    }
}

pub struct MetalBackend {
    slots: Vec<Slot>,
    arena: Option<Buffer>,
    sizes: Sizes,
    network: Network,
}

impl MetalBackend {
    pub fn new(gpu: Gpu, model: &Model) -> Result<Self, Fault> {
        Ok(Self {
            slots: Vec::new(),
            arena: None,
            sizes: Sizes::default(),
            network: Network::new(gpu, model)?,
        })
    }

    fn reserve(&mut self, sizes: Sizes) -> Result<(), Fault> {
        if !self.sizes.hold(&sizes) {
            let _span = tracing::info_span!("allocate").entered();
            self.abandon();
            let gpu = &self.network.gpu;
            self.arena = Some(gpu.buffer(sizes.arena)?);
            self.slots = (0..sizes.slots).map(|_| Slot::new(gpu, sizes)).collect::<Result<_, _>>()?;
            self.sizes = sizes;
        }
        Ok(())
    }
}

impl Slots for MetalBackend {
    fn source(&mut self, slot: usize, run: &Run, band: &Band) -> &mut [u8] {
        self.slots[slot].source(run, band)
    }

    fn start(
        &mut self,
        slot: usize,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece: &Piece,
    ) -> Result<(), Fault> {
        let arena = self.arena.as_ref().expect("it is made with the slots");
        self.slots[slot].start(&self.network, arena, run, format, tile, piece)
    }

    fn finish(&mut self, slot: usize, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault> {
        self.slots[slot].finish(piece, progress)
    }

    fn abandon(&mut self) {
        self.slots.clear();
        self.arena = None;
        self.sizes = Sizes::default();
    }
}

impl Backend for MetalBackend {
    fn limits(&self) -> Limits {
        self.network.gpu.info.limits()
    }

    fn run(&mut self, run: &Run, canvas: &mut dyn Canvas, progress: &mut Progress) -> Result<Timings, Fault> {
        self.reserve(Sizes::of(run.plan, canvas.format(), run.stages, &self.limits()))?;
        let bias: &[u8] = bytemuck::cast_slice(run.embed_bias);
        // SAFETY: no run leaves work in flight.
        let numbers = unsafe { self.network.numbers.bytes() };
        numbers[..bias.len()].copy_from_slice(bias);
        fused::stream(self, run, canvas, progress)
    }

    fn measure_ceiling(&mut self) -> Result<f64, Fault> {
        let Network { gpu, ceiling: kernel, weights, .. } = &self.network;
        let buffers = &[weights, &gpu.buffer(size_of::<u32>())?];
        fused::peak_rate(fused::CEILING_GROUP_MACS, |groups| {
            // SAFETY: these are the kernel's parameters, and it reads only the first two fragments of weights.
            unsafe { Launch { kernel, arguments: &[0; 4], buffers, shared_bytes: 0, groups }.submit(gpu) }?
                .wait()
        })
    }
}
