//! `d4r devices`: what was found, how fast each device's kernels are, and which `auto` takes.

use std::fmt::Write;

use serde::Serialize;

use super::failure::Outcome;
use super::report::{JsonArg, Printed};
use super::shared_args::{KernelsArg, ModelArg};
use crate::engine::{Api, Found, measure_again};
use crate::model::Task;
use crate::{Denoiser, Device, DeviceOptions, Model};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    kernels: KernelsArg,
    #[command(flatten)]
    json: JsonArg,
}

#[derive(Serialize)]
struct Survey {
    devices: Vec<Listed>,
    unavailable: Vec<Unavailable>,
    /// What `--device auto` ends up with, after its check.
    auto: String,
    reason: &'static str,
}

#[derive(Serialize)]
struct Listed {
    device: String,
    name: String,
    kind: &'static str,
    driver: Option<String>,
    memory_bytes: Option<u64>,
    kernels: Vec<String>,
    /// For each of those, with transfers, if it could be timed.
    megapixels_per_second: Vec<Option<f64>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Unavailable {
    device: &'static str,
    reason: String,
}

impl Listed {
    fn measure(mut found: Found, model: &Model) -> Self {
        let (mut notes, mut speeds) = (Vec::from_iter(found.limitation), Vec::new());
        if found.software {
            notes.push("slower than the CPU path, so auto never takes it".into());
        }
        for candidate in &mut found.candidates {
            let speed = if found.software { Ok(None) } else { measure_again(candidate, model) };
            speeds.push(speed.unwrap_or_else(|fault| {
                notes.push(format!("cannot use {}: {fault}", candidate.kernels));
                None
            }));
        }
        Self {
            device: found.device.to_string(),
            name: found.name,
            kind: found.kind,
            driver: found.driver,
            memory_bytes: found.memory_bytes,
            kernels: found.candidates.into_iter().map(|candidate| candidate.kernels).collect(),
            megapixels_per_second: speeds,
            notes,
        }
    }
}

pub fn run(args: &Args) -> Outcome {
    let (kernels, model) = (args.kernels.kernels, args.model.load(Task::Denoise)?);
    let (mut devices, mut unavailable, mut has_gpu, mut gpu_works) = (Vec::new(), Vec::new(), false, false);
    for api in Api::ALL {
        let found = api.find(kernels).unwrap_or_else(|fault| {
            unavailable.push(Unavailable { device: api.name(), reason: fault.to_string() });
            Vec::new()
        });
        for found in found {
            let is_gpu = found.device != Device::Cpu && !found.software;
            let listed = Listed::measure(found, &model);
            has_gpu |= is_gpu;
            gpu_works |= is_gpu && listed.megapixels_per_second.iter().any(Option::is_some);
            devices.push(listed);
        }
    }
    let chosen = Denoiser::open(&model, &DeviceOptions { kernels, ..DeviceOptions::default() })?;
    let reason = match chosen.device() {
        Device::Cpu if !has_gpu => "no real GPU was found",
        Device::Cpu if !gpu_works => "no GPU could run the model and match the CPU's result",
        Device::Cpu => "it is faster than every GPU",
        _ => "the fastest path to a real GPU that matches the CPU's result on a test tile",
    };
    args.json.print(&Survey { devices, unavailable, auto: chosen.description(), reason })
}

impl Printed for Survey {
    fn text(&self, out: &mut String) -> std::fmt::Result {
        for listed in &self.devices {
            let memory =
                listed.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
            let facts: Vec<_> =
                [Some(listed.kind.to_owned()), memory, listed.driver.clone()].into_iter().flatten().collect();
            writeln!(out, "{:<10}{} ({})", listed.device, listed.name, facts.join(", "))?;
            for (index, (kernels, speed)) in
                listed.kernels.iter().zip(&listed.megapixels_per_second).enumerate()
            {
                let speed = speed.map(|speed| format!(": {speed:.2} MP/s")).unwrap_or_default();
                writeln!(
                    out,
                    "{:<10}{} {kernels}{speed}",
                    "",
                    if index == 0 { "kernels:" } else { "or else:" }
                )?;
            }
            listed.notes.iter().try_for_each(|note| writeln!(out, "{:<10}note: {note}", ""))?;
        }
        for Unavailable { device, reason } in &self.unavailable {
            writeln!(out, "{device:<10}not available: {reason}")?;
        }
        writeln!(out, "\nauto uses {}: {}", self.auto, self.reason)
    }
}
