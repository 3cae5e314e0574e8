//! One tile in flight: its pixel buffers, and the commands that take it through the network.

use std::collections::VecDeque;

use super::buffer::{Buffer, HostBuffer};
use super::commands::{Commands, Mark, Stage};
use super::network::Network;
use crate::backend::fused::{
    Band, FinishArguments, Finished, MOST_BANDS, PassArguments, Piece, Sizes, check_finite,
};
use crate::backend::{Fault, Progress, Run, SampleFormat, Tile};

pub struct Slot {
    /// First, so that it waits for its submissions before the buffers go.
    commands: Commands,
    upload: HostBuffer,
    download: HostBuffer,
    source: Buffer,
    target: Buffer,
    status: HostBuffer,
    /// The end of each piece.
    in_flight: VecDeque<Mark>,
}

impl Slot {
    pub fn new(network: &Network, arena: &Buffer, sizes: Sizes) -> Result<Self, Fault> {
        let gpu = &network.gpu;
        let (source, target) = (Buffer::on_device(gpu, sizes.source)?, Buffer::on_device(gpu, sizes.target)?);
        let status = HostBuffer::new(gpu, size_of::<u32>())?;
        let buffers = [&network.weights, &network.numbers, arena, &source, &target, &status.buffer];
        // A band in adds a piece and a pass, and a band out a last pass as well.
        let stamps = network.steps.len() + (2 + 3) * MOST_BANDS;
        Ok(Self {
            commands: Commands::new(gpu, &network.compiler, buffers, stamps)?,
            upload: HostBuffer::new(gpu, sizes.source)?,
            download: HostBuffer::new(gpu, sizes.target)?,
            source,
            target,
            status,
            in_flight: VecDeque::new(),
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
        let commands = &mut self.commands;
        if let Some(band) = &piece.source {
            // Before any barrier, so that it may overlap the work ahead.
            commands.copy(&self.upload.buffer, &self.source, band.bytes.clone())?;
        }
        if self.in_flight.is_empty() {
            commands.barrier(Stage::COMPUTE, Stage::TRANSFER)?;
            commands.update(&network.numbers, bytemuck::cast_slice(run.embed_bias))?;
        }
        commands.barrier(Stage::TRANSFER, Stage::COMPUTE)?;
        commands.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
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
            commands.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
            commands.stamp()?;
        }
        if let Some(band) = &piece.target {
            let arguments = FinishArguments::new(run, format, tile, band);
            commands.dispatch(&network.finish, bytemuck::bytes_of(&arguments), arguments.workgroups())?;
            commands.stamp()?;
            commands.barrier(Stage::COMPUTE, Stage::TRANSFER)?;
            commands.copy(&self.target, &self.download.buffer, band.bytes.clone())?;
            commands.barrier(Stage::TRANSFER, Stage::HOST)?;
            commands.barrier(Stage::COMPUTE, Stage::HOST)?;
        }
        self.in_flight.push_back(commands.submit(recorded)?);
        Ok(())
    }

    pub fn finish(&mut self, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault> {
        let end = self.in_flight.pop_front().expect("the piece was started");
        let times = self.commands.wait(end, progress)?;
        // SAFETY: `check_finite` allows for the pieces in flight, and they write other rows.
        let (not_finite, target) =
            unsafe { (self.status.bytes(), &self.download.bytes()[piece.target_bytes()]) };
        check_finite(not_finite)?;
        Ok(Finished { times, target })
    }
}
