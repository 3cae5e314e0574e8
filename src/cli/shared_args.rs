//! Options that several subcommands take.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::failure::with_flags;
use super::failure::{Failure, Outcome, kept};
use crate::model::{Purpose, Task};
use crate::output::{Guard, Kind};
use crate::{Device, DeviceOptions, Error, Kernels, Model, Range};

#[derive(clap::Args, Debug)]
pub struct ModelArg {
    /// A tier of the built-in models (photo, fast, best) or a model file
    #[arg(long, value_name = "NAME|FILE", default_value = "photo")]
    model: PathBuf,
}

impl ModelArg {
    /// A model for another task is refused before any picture is read.
    pub fn load(&self, task: Task) -> Result<Model, Error> {
        let model = self.load_any()?;
        warn_if_borrowing(&model, task.into());
        model.check_task(task).map(|()| model)
    }

    pub fn load_any(&self) -> Result<Model, Error> {
        Model::by_name(&self.model)
    }
}

#[derive(clap::Args, Debug)]
pub struct KernelsArg {
    /// The fastest, nothing vendor-specific on Vulkan (khr), or plain: no cooperative matrices, nothing Hopper-specific on CUDA, and f32 on the CPU
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(["auto", "khr", "plain"]).map(kernels))]
    pub kernels: Kernels,
}

fn kernels(name: String) -> Kernels {
    match name.as_str() {
        "khr" => Kernels::Khr,
        "plain" => Kernels::Plain,
        _ => Kernels::Auto,
    }
}

/// Everything about running the network but the device, of which `denoise` takes a list.
#[derive(clap::Args, Debug)]
pub struct EngineArgs {
    #[command(flatten)]
    kernels: KernelsArg,
    /// The longest side of a tile, halo included [default: from the memory budget]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..))]
    tile: Option<u32>,
    /// Working memory for tiles, such as 512M or 2G
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    max_memory: Option<usize>,
}

impl EngineArgs {
    pub fn options(&self, device: Device) -> DeviceOptions {
        DeviceOptions {
            threads: Some(rayon::current_num_threads()),
            device,
            kernels: self.kernels.kernels,
            tile: self.tile.map(|side| side as usize),
            max_memory: self.max_memory,
        }
    }
}

#[derive(clap::Args, Debug)]
pub struct DeviceArg {
    /// auto, cpu, vulkan[:N], cuda[:N] or metal
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(clap::Args, Debug)]
pub struct RangeArg {
    /// auto stretches what a picture uses of its range (12 bits in 16, a faint sky, HDR) for the network; full never does
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(["auto", "full"]).map(range))]
    pub range: Range,
}

fn range(name: String) -> Range {
    if name == "full" { Range::Full } else { Range::Auto }
}

/// Suffixes are powers of 1024, however they are spelt: `1G`, `1GB`, `1GiB`.
fn parse_bytes(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(1),
        "m" | "mb" | "mib" => Some(2),
        "g" | "gb" | "gib" => Some(3),
        "t" | "tb" | "tib" => Some(4),
        _ => None,
    };
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024f64.powi(power)) as usize),
        _ => Err("expected a size such as 512M or 2G".into()),
    }
}

/// A noise deviation on the 0..255 scale.
pub fn parse_sigma(text: &str) -> Result<f32, String> {
    let sigma = text.parse().ok().filter(|sigma| (0.0..=255.0).contains(sigma));
    sigma.ok_or_else(|| "expected a number from 0 to 255".into())
}

#[derive(clap::Args, Debug)]
pub struct OverwriteArg {
    /// Also replace what d4r did not write, and redo a folder's finished pictures. Inputs and camera originals stay
    #[arg(long)]
    pub overwrite: bool,
}

impl OverwriteArg {
    /// For a command with one output. The first of `inputs` is the one that the output is named after.
    pub fn check(&self, writes: Kind, inputs: &[&Path], output: &Path) -> Outcome {
        let guard = Guard::new(writes, self.overwrite, inputs.iter().copied());
        let checked = guard.check(inputs.first().copied(), output);
        checked.map(drop).map_err(|reason| Failure::Usage(kept(output, reason)))
    }
}

/// Says whether it did.
pub fn warn_if_borrowing(model: &Model, purpose: Purpose) -> bool {
    model.borrowing_for(purpose).inspect(|warning| tracing::warn!("{}", with_flags(warning))).is_some()
}
