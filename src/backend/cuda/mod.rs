//! The CUDA back end: one fused tensor-core kernel for each Swin block.

pub mod driver;
mod kernels;
mod network;
mod packing;
mod pinned;
mod slot;

use cudarc::driver::{CudaSlice, PushKernelArg};

use super::fused::{self, Band, Finished, Piece, Slots};
use super::{Backend, Canvas, Fault, Limits, Progress, Run, SampleFormat, Sizes, Tile, Timings};
use crate::Model;
use driver::Gpu;
pub use kernels::code_checksum;
use network::Network;
use slot::Slot;

pub struct CudaBackend {
    slots: Vec<Slot>,
    /// Not an empty buffer at first: a driver without memory pools refuses to make one.
    arena: Option<CudaSlice<u8>>,
    sizes: Sizes,
    network: Network,
}

impl CudaBackend {
    /// Without `tuning`, Hopper takes the kernel that every other GPU does.
    pub fn new(index: usize, model: &Model, tuning: bool) -> Result<Self, Fault> {
        let network = Network::new(Gpu::open(index)?, model, tuning)?;
        Ok(Self { slots: Vec::new(), arena: None, sizes: Sizes::default(), network })
    }

    fn reserve(&mut self, sizes: Sizes) -> Result<(), Fault> {
        if !self.sizes.hold(&sizes) {
            let _span = tracing::info_span!("allocate").entered();
            self.abandon();
            let stream = &self.network.gpu.stream;
            // The old arena goes first, or both would count against the budget.
            self.arena = None;
            self.arena = Some(stream.alloc_zeros(sizes.arena)?);
            self.slots =
                (0..sizes.slots).map(|_| Slot::new(&self.network, sizes)).collect::<Result<_, _>>()?;
            self.sizes = sizes;
        }
        Ok(())
    }
}

impl Slots for CudaBackend {
    fn source(&mut self, slot: usize, _: &Run, band: &Band) -> &mut [u8] {
        self.slots[slot].source(band)
    }

    fn start(
        &mut self,
        slot: usize,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece: &Piece,
    ) -> Result<(), Fault> {
        let arena = self.arena.as_mut().expect("it is made with the slots");
        self.slots[slot].start(&self.network, arena, run, format, tile, piece)
    }

    fn finish(&mut self, slot: usize, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault> {
        self.slots[slot].finish(piece, progress)
    }

    fn abandon(&mut self) {
        self.slots.clear();
        self.sizes = Sizes::default();
    }
}

impl Backend for CudaBackend {
    fn limits(&self) -> Limits {
        let memory_bytes = self.network.gpu.info.memory_bytes as u64;
        // A card of 8 GB reports a little less.
        Limits { has_room_for_two: memory_bytes >= 7 << 30, ..fused::limits(memory_bytes, usize::MAX) }
    }

    fn run(&mut self, run: &Run, canvas: &mut dyn Canvas, progress: &mut Progress) -> Result<Timings, Fault> {
        // Each run may come on another thread, where the context is not yet current.
        self.network.gpu.stream.context().bind_to_thread()?;
        self.reserve(Sizes::of(run.plan, canvas.format(), run.stages, &self.limits()))?;
        self.network.gpu.stream.memcpy_htod(run.embed_bias, &mut self.network.numbers)?;
        fused::stream(self, run, canvas, progress)
    }

    fn measure_ceiling(&mut self) -> Result<f64, Fault> {
        let Network { gpu: Gpu { stream, .. }, ceiling, weights, .. } = &self.network;
        let mut sink = stream.alloc_zeros::<u32>(1)?;
        fused::peak_rate(fused::CEILING_GROUP_MACS, |blocks| {
            let start = slot::stamp(stream)?;
            // SAFETY: these are the kernel's parameters, and it reads only the first two fragments of weights.
            unsafe {
                stream
                    .launch_builder(&ceiling.function)
                    .arg(weights)
                    .arg(&mut sink)
                    .launch(ceiling.over(blocks))
            }?;
            slot::elapsed(&start, &slot::stamp(stream)?)
        })
    }
}
