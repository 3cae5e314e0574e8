//! `d4r devices`: what was found, which kernels each device would use, and why.

use std::fmt::Write;

use serde::Serialize;

use super::failure::Outcome;
use super::report::{JsonArg, Printed};
use super::shared_args::{KernelsArg, ModelArg};
use crate::engine::{Api, Found};
use crate::model::Task;
use crate::{Denoiser, Device, DeviceOptions};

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
    /// In the order in which they are tried.
    kernels: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Unavailable {
    device: &'static str,
    reason: String,
}

impl From<Found> for Listed {
    fn from(found: Found) -> Self {
        let software = found.software.then(|| "slower than the CPU path, so auto never takes it".to_owned());
        Self {
            device: found.device.to_string(),
            name: found.name,
            kind: found.kind,
            driver: found.driver,
            memory_bytes: found.memory_bytes,
            kernels: found.candidates.into_iter().map(|candidate| candidate.kernels).collect(),
            notes: found.limitation.into_iter().chain(software).collect(),
        }
    }
}

pub fn run(args: &Args) -> Outcome {
    let kernels = args.kernels.kernels;
    let chosen = Denoiser::open(
        &args.model.load(Task::Denoise)?,
        &DeviceOptions { kernels, ..DeviceOptions::default() },
    )?;
    let (mut found, mut unavailable) = (Vec::new(), Vec::new());
    for api in Api::ALL {
        match api.find(kernels) {
            Ok(devices) => found.extend(devices),
            Err(fault) => unavailable.push(Unavailable { device: api.name(), reason: fault.to_string() }),
        }
    }
    let has_gpu = found.iter().any(|found| found.device != Device::Cpu && !found.software);
    let reason = match (chosen.device(), has_gpu) {
        (Device::Cpu, false) => "no real GPU was found",
        (Device::Cpu, true) => "no GPU could run the model and match the CPU's result",
        _ => "the fastest path to a real GPU that matches the CPU's result on a test tile",
    };
    let devices = found.into_iter().map(Listed::from).collect();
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
            for (index, kernels) in listed.kernels.iter().enumerate() {
                writeln!(out, "{:<10}{} {kernels}", "", if index == 0 { "kernels:" } else { "or else:" })?;
            }
            listed.notes.iter().try_for_each(|note| writeln!(out, "{:<10}note: {note}", ""))?;
        }
        for Unavailable { device, reason } in &self.unavailable {
            writeln!(out, "{device:<10}not available: {reason}")?;
        }
        writeln!(out, "\nauto uses {}: {}", self.auto, self.reason)
    }
}
