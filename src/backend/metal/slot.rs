//! One tile in flight. The host and the GPU share its pixel buffers, so nothing is copied.

use std::collections::VecDeque;
use std::time::Duration;

use bytemuck::bytes_of;

use super::network::Network;
use super::{Buffer, Gpu, Launch, Submission, kernels};
use crate::backend::fused::{FinishArguments, LayerArguments, PassArguments, Sizes};
use crate::backend::{Fault, Progress, Run, SampleFormat, Tile};

pub struct Slot {
    source: Buffer,
    target: Buffer,
    not_finite: Buffer,
    /// One for each layer and the last pass, with its multiply-adds. Apart, each is timed and none is long.
    in_flight: VecDeque<(Submission, u64)>,
}

impl Slot {
    pub fn new(gpu: &Gpu, sizes: Sizes) -> Result<Self, Fault> {
        Ok(Self {
            source: gpu.buffer(sizes.source)?,
            target: gpu.buffer(sizes.target)?,
            not_finite: gpu.buffer(size_of::<u32>())?,
            in_flight: VecDeque::new(),
        })
    }

    pub fn source(&mut self) -> &mut [u8] {
        assert!(self.in_flight.is_empty());
        // SAFETY: the device has finished with the slot.
        unsafe { self.source.bytes() }
    }

    pub fn target(&mut self) -> &[u8] {
        assert!(self.in_flight.is_empty());
        // SAFETY: as above.
        unsafe { self.target.bytes() }
    }

    pub fn start(
        &mut self,
        network: &Network,
        arena: &Buffer,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
    ) -> Result<(), Fault> {
        assert!(self.in_flight.is_empty());
        // SAFETY: the slot is idle.
        unsafe { self.not_finite.bytes() }.fill(0);
        for ((layer, offsets), pass) in network.steps.iter().zip(&tile.passes) {
            let of_pass = PassArguments::new(run, format, tile, layer, pass, offsets);
            let launch = Launch {
                kernel: &network.blocks[&layer.kind.width],
                arguments: &[bytes_of(&of_pass), bytes_of(&LayerArguments::new(layer.kind, offsets))]
                    .concat(),
                buffers: &[&network.weights, &network.numbers, arena, &self.source],
                shared_bytes: kernels::shared_bytes(layer.kind.width),
                groups: [pass.windows.width as u32, pass.windows.height as u32],
            };
            // SAFETY: these are the kernel's parameters, and the plan keeps it within the buffers.
            self.in_flight.push_back((unsafe { launch.submit(&network.gpu) }?, pass.macs(layer)));
        }
        let arguments = FinishArguments::new(run, format, tile);
        let launch = Launch {
            kernel: &network.finish,
            arguments: bytes_of(&arguments),
            buffers: &[arena, &self.source, &self.target, &self.not_finite],
            shared_bytes: 0,
            groups: arguments.workgroups(),
        };
        // SAFETY: as above.
        self.in_flight.push_back((unsafe { launch.submit(&network.gpu) }?, 0));
        Ok(())
    }

    /// The time of each layer and of the last pass.
    pub fn wait(&mut self, progress: &mut Progress) -> Result<Vec<Duration>, Fault> {
        let mut times = Vec::new();
        while let Some((submission, macs)) = self.in_flight.pop_front() {
            times.push(submission.wait()?);
            progress(macs)?;
        }
        // SAFETY: every submission has ended.
        if unsafe { self.not_finite.bytes() }.iter().any(|&byte| byte != 0) {
            return Err(Fault::NonFinite);
        }
        Ok(times)
    }
}

impl Drop for Slot {
    /// The next run writes its bias to memory that these still read.
    fn drop(&mut self) {
        self.in_flight.drain(..).for_each(|(submission, _)| drop(submission.wait()));
    }
}
