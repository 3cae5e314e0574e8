//! Measures the device's bare multiply-add rate.

use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::constants;
use super::network::Network;
use super::pipelines::Shader;
use super::submissions::Stage;
use crate::backend::Fault;
use crate::backend::fused::peak_rate;

/// As in `shaders/vulkan/ceiling.comp`.
const CHAINS: u32 = 8;
const TEAMS: u32 = 4;
const STEPS: u32 = 256;

pub fn measure(network: &Network) -> Result<f64, Fault> {
    let gpu = &network.gpu;
    let pipeline = network.compiler.compile(Shader::Ceiling, &constants::common(gpu, TEAMS))?;
    let spare = Buffer::on_device(gpu, size_of::<u32>())?;
    let mut commands = network.commands_without_tiles(&spare)?;
    let flavour = gpu.flavour;
    let team_macs =
        if flavour.uses_matrices { flavour.matrix.iter().product() } else { 4 * flavour.team_size };
    peak_rate(f64::from(team_macs * TEAMS * CHAINS * STEPS), |groups| -> Result<Duration, Fault> {
        let start = Instant::now();
        commands.stamp()?;
        commands.dispatch(&pipeline, bytemuck::bytes_of(&STEPS), groups)?;
        commands.stamp()?;
        commands.queue.barrier(Stage::COMPUTE, Stage::COMPUTE)?;
        let end = commands.submit(0)?;
        Ok(commands.wait(end, &mut |_| Ok(()))?.pop().unwrap_or_else(|| start.elapsed()))
    })
}
