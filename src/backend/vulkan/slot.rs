//! One tile in flight: its pixel buffers, and the commands that take it through the network.

use std::time::Duration;

use super::buffer::{Buffer, HostBuffer};
use super::commands::{Commands, Stage};
use super::network::Network;
use crate::backend::fused::{FinishArguments, PassArguments, Sizes};
use crate::backend::{Fault, Progress, Run, SampleFormat, Tile};

pub struct Slot {
    /// First, so that it waits for its submissions before the buffers go.
    commands: Commands,
    upload: HostBuffer,
    download: HostBuffer,
    source: Buffer,
    target: Buffer,
    status: HostBuffer,
    in_flight: bool,
}

impl Slot {
    pub fn new(network: &Network, arena: &Buffer, sizes: Sizes) -> Result<Self, Fault> {
        let gpu = &network.gpu;
        let (source, target) = (Buffer::on_device(gpu, sizes.source)?, Buffer::on_device(gpu, sizes.target)?);
        let status = HostBuffer::new(gpu, size_of::<u32>())?;
        let buffers = [&network.weights, &network.numbers, arena, &source, &target, &status.buffer];
        Ok(Self {
            commands: Commands::new(gpu, &network.compiler, buffers, network.steps.len() + 2)?,
            upload: HostBuffer::new(gpu, sizes.source)?,
            download: HostBuffer::new(gpu, sizes.target)?,
            source,
            target,
            status,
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

    /// Records the tile, and submits it in pieces of about `piece_macs` multiply-adds.
    pub fn start(
        &mut self,
        network: &Network,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece_macs: u64,
    ) -> Result<(), Fault> {
        assert!(!std::mem::replace(&mut self.in_flight, true));
        // SAFETY: the slot was idle.
        unsafe { self.status.bytes() }.fill(0);
        let commands = &mut self.commands;
        // Before any barrier, so that it overlaps the tile ahead.
        commands.copy(&self.upload.buffer, &self.source, format.bytes(tile.source))?;
        commands.barrier(Stage::COMPUTE, Stage::TRANSFER)?;
        commands.update(&network.numbers, bytemuck::cast_slice(run.embed_bias))?;
        commands.barrier(Stage::TRANSFER, Stage::COMPUTE)?;
        commands.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
        commands.stamp()?;
        let addresses = [network.weights.address(), network.numbers.address()];
        let mut recorded = 0;
        for (step, pass) in network.steps.iter().zip(&tile.passes) {
            let arguments = PassArguments::new(run, format, tile, &step.layer, pass, &step.offsets);
            let row_macs = pass.macs(&step.layer) / pass.windows.height as u64;
            let rows_a_piece = (piece_macs / row_macs).max(1) as usize;
            for first_row in (0..pass.windows.height).step_by(rows_a_piece) {
                let rows = rows_a_piece.min(pass.windows.height - first_row);
                if recorded > 0 && recorded + rows as u64 * row_macs > piece_macs {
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
        let arguments = FinishArguments::new(run, format, tile);
        commands.dispatch(&network.finish, bytemuck::bytes_of(&arguments), arguments.workgroups())?;
        commands.stamp()?;
        commands.barrier(Stage::COMPUTE, Stage::TRANSFER)?;
        commands.copy(&self.target, &self.download.buffer, format.bytes(tile.target))?;
        commands.barrier(Stage::TRANSFER, Stage::HOST)?;
        commands.barrier(Stage::COMPUTE, Stage::HOST)?;
        commands.submit(recorded)
    }

    /// The time of each layer and of the last pass, or nothing on a device without a clock.
    pub fn wait(&mut self, progress: &mut Progress) -> Result<Vec<Duration>, Fault> {
        let times = self.commands.wait(progress)?;
        self.in_flight = false;
        // SAFETY: every submission has ended.
        if unsafe { self.status.bytes() }.iter().any(|&byte| byte != 0) {
            return Err(Fault::NonFinite);
        }
        Ok(times)
    }
}
