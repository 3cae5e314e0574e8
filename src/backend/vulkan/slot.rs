//! One tile in flight: its pixel buffers, and the commands that take it through the network.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::buffer::{Buffer, HostBuffer};
use super::commands::{Commands, Mark};
use super::gpu::{Gpu, Owned};
use super::network::Network;
use super::packing;
use super::submissions::{Stage, Submissions};
use crate::backend::fused::{
    Band, FinishArguments, Finished, MOST_BANDS, PassArguments, Piece, check_finite,
};
use crate::backend::stages::Launch;
use crate::backend::{Fault, Progress, Run, SampleFormat, Sizes, Tile};

pub struct Slot {
    /// These two first, so that their submissions end before the buffers go.
    commands: Commands,
    copies: Submissions,
    upload: HostBuffer,
    download: HostBuffer,
    source: Buffer,
    target: Buffer,
    samples: Buffer,
    finished: Buffer,
    /// Whether the tile in flight has stages, so that those two travel in place of the source and the target.
    is_staged: bool,
    status: HostBuffer,
    /// The end of each piece.
    in_flight: VecDeque<Mark>,
    /// Each band of the target, with what says that it is written. A copy queue gets them once the next tile is on
    /// its way in, since a copy that waits holds up those behind it.
    to_download: Vec<(Range<usize>, vk::Semaphore)>,
    /// The count of `copies` that brings each band.
    downloads: VecDeque<usize>,
    semaphores: Vec<Owned<vk::Semaphore>>,
    semaphores_in_use: usize,
}

impl Slot {
    pub fn new(network: &Network, arena: &Buffer, sizes: Sizes) -> Result<Self, Fault> {
        let gpu = &network.gpu;
        let (source, target) = (Buffer::on_device(gpu, sizes.source)?, Buffer::on_device(gpu, sizes.target)?);
        let (samples, finished) =
            (Buffer::on_device(gpu, sizes.samples)?, Buffer::on_device(gpu, sizes.finished)?);
        let status = HostBuffer::new(gpu, size_of::<u32>())?;
        let buffers = [
            &network.weights,
            &network.numbers,
            arena,
            &source,
            &target,
            &status.buffer,
            &samples,
            &finished,
        ];
        // Each band, in or out, adds at most a piece and two passes.
        let stamps = network.steps.len() + 2 * 3 * MOST_BANDS;
        Ok(Self {
            commands: Commands::new(gpu, &network.compiler, buffers, stamps)?,
            copies: Submissions::new(gpu, gpu.copies)?,
            upload: HostBuffer::new(gpu, sizes.upload)?,
            download: HostBuffer::new(gpu, sizes.download)?,
            source,
            target,
            samples,
            finished,
            is_staged: false,
            status,
            in_flight: VecDeque::new(),
            to_download: Vec::new(),
            downloads: VecDeque::new(),
            semaphores: Vec::new(),
            semaphores_in_use: 0,
        })
    }

    pub fn source(&mut self, band: &Band) -> &mut [u8] {
        // SAFETY: the pieces in flight are this tile's, and have other rows.
        unsafe { &mut self.upload.bytes()[band.bytes.clone()] }
    }

    /// Records the piece, and sends it off in submissions of about `submission_macs` multiply-adds.
    pub fn start(
        &mut self,
        network: &Network,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece: &Piece,
        submission_macs: u64,
    ) -> Result<(), Fault> {
        if self.in_flight.is_empty() {
            (self.semaphores_in_use, self.is_staged) = (0, run.stages.is_some());
            self.commands.queue.barrier(Stage::COMPUTE, Stage::TRANSFER)?;
            self.commands.update(&network.numbers, &packing::numbers(network.gpu.flavour, run.embed_bias))?;
            self.commands.queue.barrier(Stage::TRANSFER, Stage::COMPUTE)?;
        }
        if let Some(band) = piece.source.as_ref().filter(|band| !band.bytes.is_empty()) {
            let arrived = Some(self.next_semaphore(&network.gpu)?);
            (self.copies.signals, self.commands.queue.waits) = (arrived, arrived);
            let arrival = if self.is_staged { &self.samples } else { &self.source };
            self.copies.copy(&self.upload.buffer, arrival, band.bytes.clone())?;
            self.copies.submit(0)?;
        }
        let commands = &mut self.commands;
        piece.before.iter().try_for_each(|stage| launch(commands, network, stage))?;
        commands.queue.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
        commands.stamp()?;
        let addresses = [network.weights.address(), network.numbers.address()];
        let mut recorded = 0;
        for (layer, pass) in &piece.passes {
            let step = &network.steps[*layer];
            let arguments = PassArguments::new(run, format, tile, &step.layer, pass, &step.offsets);
            let row_macs = pass.macs(&step.layer) / pass.windows.height as u64;
            let most_rows = (submission_macs / row_macs).max(1) as usize;
            for first_row in (0..pass.windows.height).step_by(most_rows) {
                let rows = most_rows.min(pass.windows.height - first_row);
                if recorded > 0 && recorded + rows as u64 * row_macs > submission_macs {
                    commands.submit(std::mem::take(&mut recorded))?;
                }
                let groups = [pass.windows.width as u32, rows as u32];
                let arguments = arguments.skipping(first_row);
                let pushed = [bytemuck::bytes_of(&arguments), bytemuck::bytes_of(&addresses)].concat();
                commands.dispatch(&step.pipeline, &pushed, groups)?;
                recorded += rows as u64 * row_macs;
            }
            commands.queue.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
            commands.stamp()?;
        }
        if let Some(band) = &piece.target {
            let arguments = FinishArguments::new(run, format, tile, band);
            commands.dispatch(&network.finish, bytemuck::bytes_of(&arguments), arguments.workgroups())?;
            commands.stamp()?;
            piece.after.iter().try_for_each(|stage| launch(commands, network, stage))?;
            commands.queue.barrier(Stage::COMPUTE, Stage::HOST)?;
            let written = self.next_semaphore(&network.gpu)?;
            self.commands.queue.signals = Some(written);
            self.to_download.push((band.bytes.clone(), written));
        }
        self.in_flight.push_back(self.commands.submit(recorded)?);
        // On the shaders' own queue, a download must not get behind the next tile's work.
        if !network.gpu.has_copy_queue() {
            self.start_downloads()?;
        }
        Ok(())
    }

    fn start_downloads(&mut self) -> Result<(), Fault> {
        for (bytes, written) in self.to_download.drain(..) {
            self.copies.waits = Some(written);
            let departure = if self.is_staged { &self.finished } else { &self.target };
            self.copies.copy(departure, &self.download.buffer, bytes)?;
            self.copies.barrier(Stage::TRANSFER, Stage::HOST)?;
            self.downloads.push_back(self.copies.submit(0)?);
        }
        Ok(())
    }

    fn next_semaphore(&mut self, gpu: &Arc<Gpu>) -> Result<vk::Semaphore, Fault> {
        if self.semaphores_in_use == self.semaphores.len() {
            // SAFETY: the description outlives the call.
            self.semaphores.push(gpu.own(unsafe { gpu.raw.create_semaphore(&Default::default(), None) }?));
        }
        self.semaphores_in_use += 1;
        Ok(self.semaphores[self.semaphores_in_use - 1].raw)
    }

    pub fn finish(&mut self, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault> {
        self.start_downloads()?;
        let end = self.in_flight.pop_front().expect("the piece was started");
        let times = self.commands.wait(end, progress)?;
        if piece.target.is_some() {
            self.copies.wait(self.downloads.pop_front().expect("it was asked for"), &mut |_| Ok(()))?;
        }
        // SAFETY: `check_finite` allows for the pieces in flight, and they write other rows.
        let (not_finite, target) =
            unsafe { (self.status.bytes(), &self.download.bytes()[piece.target_bytes()]) };
        check_finite(not_finite)?;
        Ok(Finished { times, target })
    }
}

fn launch(commands: &mut Commands, network: &Network, stage: &Launch) -> Result<(), Fault> {
    commands.queue.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
    commands.dispatch(&network.stages, bytemuck::bytes_of(stage), stage.workgroups())
}
