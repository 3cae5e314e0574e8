//! One tile in flight. The host and the GPU share its pixel buffers, so nothing is copied.

use std::collections::VecDeque;

use bytemuck::bytes_of;

use super::network::Network;
use super::{Buffer, Gpu, Launch, Submission, kernels};
use crate::backend::fused::{
    Band, FinishArguments, Finished, LayerArguments, PassArguments, Piece, check_finite,
};
use crate::backend::stages::{self, RECIPE_BYTES};
use crate::backend::{Fault, Progress, Run, SampleFormat, Sizes, Tile};

pub struct Slot {
    source: Buffer,
    target: Buffer,
    samples: Buffer,
    finished: Buffer,
    not_finite: Buffer,
    /// One for each pass and for the stages at each end, with its multiply-adds. Apart, each is timed and none is long.
    in_flight: VecDeque<(Submission, u64)>,
}

impl Slot {
    pub fn new(gpu: &Gpu, sizes: Sizes) -> Result<Self, Fault> {
        let not_finite = gpu.buffer(size_of::<u32>())?;
        // SAFETY: the buffer is new.
        unsafe { not_finite.bytes() }.fill(0);
        Ok(Self {
            source: gpu.buffer(sizes.source)?,
            target: gpu.buffer(sizes.target)?,
            samples: gpu.buffer(sizes.samples.max(1))?,
            finished: gpu.buffer(sizes.finished.max(1))?,
            not_finite,
            in_flight: VecDeque::new(),
        })
    }

    pub fn source(&mut self, run: &Run, band: &Band) -> &mut [u8] {
        let arrival = if run.stages.is_some() { &self.samples } else { &self.source };
        // SAFETY: the pieces in flight are this tile's, and read other rows.
        unsafe { &mut arrival.bytes()[band.bytes.clone()] }
    }

    pub fn start(
        &mut self,
        network: &Network,
        arena: &Buffer,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece: &Piece,
    ) -> Result<(), Fault> {
        self.launch(network, &piece.before)?;
        for (index, pass) in &piece.passes {
            let (layer, offsets) = &network.steps[*index];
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
        let Some(band) = &piece.target else { return Ok(()) };
        let arguments = FinishArguments::new(run, format, tile, band);
        let launch = Launch {
            kernel: &network.finish,
            arguments: bytes_of(&arguments),
            buffers: &[arena, &self.source, &self.target, &self.not_finite],
            shared_bytes: 0,
            groups: arguments.workgroups(),
        };
        // SAFETY: as above.
        self.in_flight.push_back((unsafe { launch.submit(&network.gpu) }?, 0));
        self.launch(network, piece.after.as_slice())
    }

    fn launch(&mut self, network: &Network, stages: &[stages::Launch]) -> Result<(), Fault> {
        if stages.is_empty() {
            return Ok(());
        }
        // SAFETY: only the host writes the recipe.
        let recipe = unsafe { &self.samples.bytes()[..RECIPE_BYTES] };
        let (mut recording, buffers) =
            (network.gpu.record()?, &[&self.samples, &self.source, &self.target, &self.finished]);
        for stage in stages {
            let (arguments, groups) = (&[bytes_of(stage), recipe].concat(), stage.workgroups());
            // SAFETY: these are the kernel's parameters, and the recipe keeps it within the buffers.
            unsafe {
                recording.launch(&Launch {
                    kernel: &network.stages,
                    arguments,
                    buffers,
                    shared_bytes: 0,
                    groups,
                })
            };
        }
        self.in_flight.push_back((recording.submit(), 0));
        Ok(())
    }

    pub fn finish(&mut self, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault> {
        let mut wait = |count: usize| {
            let mut times = Vec::new();
            for _ in 0..count {
                let (submission, macs) = self.in_flight.pop_front().expect("the piece was started");
                times.push(submission.wait()?);
                progress(macs)?;
            }
            Ok::<_, Fault>(times)
        };
        wait(usize::from(!piece.before.is_empty()))?;
        let times = wait(piece.passes.len() + usize::from(piece.target.is_some()))?;
        wait(usize::from(piece.after.is_some()))?;
        let departure = if piece.after.is_some() { &self.finished } else { &self.target };
        // SAFETY: `check_finite` allows for the pieces in flight, and they write other rows.
        let (not_finite, target) =
            unsafe { (self.not_finite.bytes(), &departure.bytes()[piece.target_bytes()]) };
        check_finite(not_finite)?;
        Ok(Finished { times, target })
    }
}

impl Drop for Slot {
    /// The next run writes its bias to memory that these still read.
    fn drop(&mut self) {
        self.in_flight.drain(..).for_each(|(submission, _)| drop(submission.wait()));
    }
}
