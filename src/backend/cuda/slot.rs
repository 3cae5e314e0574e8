//! One tile in flight. Its copies have a stream of their own, so they overlap another tile's kernels.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, PushKernelArg};

use super::network::Network;
use super::pinned::Pinned;
use crate::backend::fused::{FinishArguments, PassArguments, Sizes};
use crate::backend::{Fault, Progress, Run, SampleFormat, Tile};

pub struct Slot {
    /// These two first, so that they wait for their copies before the other buffers go.
    upload: Pinned,
    download: Pinned,
    copies: Arc<CudaStream>,
    source: CudaSlice<u8>,
    target: CudaSlice<u8>,
    not_finite: CudaSlice<u32>,
    /// Before the first layer, after each layer, and after the last pass.
    stamps: Vec<CudaEvent>,
    macs: u64,
    in_flight: bool,
}

pub fn clock(stream: &CudaStream) -> Result<CudaEvent, Fault> {
    Ok(stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?)
}

pub fn elapsed(from: &CudaEvent, to: &CudaEvent) -> Result<Duration, Fault> {
    Ok(Duration::from_secs_f32(from.elapsed_ms(to)?.max(0.0) / 1e3))
}

impl Slot {
    pub fn new(network: &Network, sizes: Sizes) -> Result<Self, Fault> {
        let stream = &network.gpu.stream;
        let (source, target) = (stream.alloc_zeros(sizes.source)?, stream.alloc_zeros(sizes.target)?);
        let not_finite = stream.alloc_zeros(1)?;
        let copies = stream.fork()?;
        Ok(Self {
            upload: Pinned::new(&copies, sizes.source)?,
            download: Pinned::new(&copies, sizes.target)?,
            copies,
            source,
            target,
            not_finite,
            stamps: (0..network.steps.len() + 2).map(|_| clock(stream)).collect::<Result<_, _>>()?,
            macs: 0,
            in_flight: false,
        })
    }

    pub fn source(&mut self) -> &mut [u8] {
        assert!(!self.in_flight);
        // SAFETY: the device has finished with the slot.
        unsafe { self.upload.bytes() }
    }

    pub fn target(&mut self) -> &[u8] {
        assert!(!self.in_flight);
        // SAFETY: as above.
        unsafe { self.download.bytes() }
    }

    pub fn start(
        &mut self,
        network: &Network,
        arena: &mut CudaSlice<u8>,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
    ) -> Result<(), Fault> {
        let stream = &network.gpu.stream;
        assert!(!std::mem::replace(&mut self.in_flight, true));
        // SAFETY: the slot was idle. Only the two copies below use these, and the host keeps off until `wait`.
        let (upload, download) = unsafe { (self.upload.bytes(), self.download.bytes()) };
        self.copies.memcpy_htod(&upload[..format.bytes(tile.source)], &mut self.source)?;
        stream.join(&self.copies)?;
        self.stamps[0].record(stream)?;
        self.macs = 0;
        for ((step, pass), stamp) in network.steps.iter().zip(&tile.passes).zip(&self.stamps[1..]) {
            let arguments = PassArguments::new(run, format, tile, &step.layer, pass, &step.offsets);
            let windows = [pass.windows.width as u32, pass.windows.height as u32];
            let buffers = network.buffers(arena, &self.source, windows);
            let mut launch = stream.launch_builder(&step.kernel.function);
            // SAFETY: these are the kernel's parameters, and the plan keeps it within the buffers.
            unsafe {
                launch.arg(&arguments).arg(&step.arguments).arg(&buffers).launch(step.kernel.over(windows))
            }?;
            stamp.record(stream)?;
            self.macs += pass.macs(&step.layer);
        }
        let arguments = FinishArguments::new(run, format, tile);
        let mut launch = stream.launch_builder(&network.finish.function);
        launch.arg(&arguments).arg(&*arena).arg(&self.source).arg(&mut self.target).arg(&mut self.not_finite);
        // SAFETY: as above.
        unsafe { launch.launch(network.finish.over(arguments.workgroups())) }?;
        let done = &self.stamps[network.steps.len() + 1];
        done.record(stream)?;
        self.copies.wait(done)?;
        Ok(self.copies.memcpy_dtoh(&self.target.slice(..format.bytes(tile.target)), download)?)
    }

    /// The time of each layer and of the last pass.
    pub fn wait(&mut self, progress: &mut Progress) -> Result<Vec<Duration>, Fault> {
        let not_finite = self.copies.clone_dtoh(&self.not_finite)?;
        self.copies.synchronize()?;
        self.in_flight = false;
        if not_finite != [0] {
            return Err(Fault::NonFinite);
        }
        progress(self.macs)?;
        self.stamps.windows(2).map(|pair| elapsed(&pair[0], &pair[1])).collect()
    }
}
