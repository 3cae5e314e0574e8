//! `d4r tune`.

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::failure::{Failure, Outcome};
use super::progress::{Progress, as_text, say};
use super::shared_args::{ModelArg, OverwriteArg, RangeArg};
use super::signals::{Signal, on_stop};
use crate::measure::Measure;
use crate::model::{BUILT_IN, Task};
use crate::output::{Kind, Output, mark};
use crate::picture::{FileError, Store};
use crate::train::{self, Data, Options, Status, Tuned};
use crate::{Device, Error, Model, Range, score};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Pairs of NAME.noisy.* and NAME.clean.*; the "clean" one may be a second noisy shot
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The model file to write, such as mine.safetensors
    #[arg(value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    model: ModelArg,
    /// auto, cpu, cuda[:N] or metal
    #[arg(long, default_value = "auto")]
    device: Device,
    /// Optimiser steps
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// Chooses the crops; on one device, the same seed gives the same file
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    range: RangeArg,
    #[command(flatten)]
    overwrite: OverwriteArg,
}

static STOP: OnceLock<Signal> = OnceLock::new();

pub fn run(args: &Args) -> Outcome {
    if let Device::Vulkan(_) = args.device {
        return Err(Failure::Usage(train::NO_VULKAN.into()));
    }
    let start = args.model.load(Task::Denoise)?;
    if start.shape().is_guided {
        return Err(Failure::Usage(format!(
            "{} reads neighbouring frames, which pairs lack: tune a tier",
            start.name()
        )));
    }
    let pairs = score::find_pairs(&args.folder)?;
    check_output(args, &start, &pairs)?;
    let data = read(&pairs, args.range.range)?;

    on_stop(|signal| _ = STOP.set(signal));
    let options = Options { device: args.device, steps: args.steps as usize, seed: args.seed };
    let tuned = tune_with_progress(&start, &data, &options)?;
    let name = args.output.file_stem().unwrap_or_default().to_string_lossy();
    let request = format!("tune, model {}, steps {}, seed {}", start.public_name(), args.steps, args.seed);
    let file = tuned.file([&name, &mark::text(&request)], &start, &data, &options);
    Output::file(&args.output, None).write(vec![file], digest(&pairs), &request)?;

    let (Tuned { best_step, first_psnr, best_psnr, .. }, output) = (&tuned, args.output.display());
    let result = if *best_step == 0 {
        format!(
            "{output}: the starting weights, since no step beat their held-out PSNR of {first_psnr:.2} dB"
        )
    } else {
        format!("{output}: held-out PSNR {best_psnr:.2} dB at step {best_step}, from {first_psnr:.2} dB")
    };
    // The model is the result, so a closed pipe is no failure.
    let _ = writeln!(std::io::stdout(), "{}", as_text(&result));
    let kept = format!("{output} holds the best model so far");
    match tuned.cut_short {
        None => Ok(()),
        Some(Error::Cancelled) => {
            say(format!("interrupted; {kept}"));
            STOP.wait().obey()
        }
        Some(error) => Err(Failure::Failed(format!("{error}; {kept}"))),
    }
}

/// Finds out before the long run, not after it, that its result has nowhere to go.
fn check_output(args: &Args, start: &Model, pairs: &[score::Pair]) -> Outcome {
    let output = &args.output;
    let refuse = |cause: &str| Err(Failure::Usage(FileError::new(output, cause).to_string()));
    if output.as_os_str() == "-"
        || output.is_dir()
        || output.to_string_lossy().ends_with(std::path::is_separator)
    {
        return refuse("OUT must name a file, such as mine.safetensors");
    }
    let pictures = pairs.iter().flat_map(|pair| [&*pair.noisy, &*pair.clean]);
    let is_file = BUILT_IN.iter().all(|(name, _)| *name != start.name());
    let inputs = Vec::from_iter(pictures.chain(is_file.then(|| Path::new(start.name()))));
    args.overwrite.check(Kind::Model, &inputs, output)?;
    if output.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Ok(());
    }
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(folder)
        .map_err(|error| FileError::new(output, format!("cannot write: {}", error.kind())))?;
    Ok(())
}

fn digest(pairs: &[score::Pair]) -> u64 {
    let of = |path| std::fs::File::open(path).and_then(Store::of_file).ok()?.digest().ok();
    pairs.iter().flat_map(|pair| [&pair.noisy, &pair.clean]).filter_map(of).fold(0, u64::wrapping_add)
}

fn read(pairs: &[score::Pair], range: Range) -> Result<Data, FileError> {
    let (progress, mut data) = (Progress::new(false), Data::new(pairs.len()));
    for (done, pair) in pairs.iter().enumerate() {
        progress.set(done as f32 / pairs.len() as f32);
        progress.set_message(format!("reading {}", pair.name));
        let [noisy, clean] = pair.read()?;
        // The network learns from what `denoise` will show it.
        let shown = |measure: Measure| Ok([measure.show(noisy.view())?, measure.show(clean.view())?]);
        let size = noisy.size();
        let [noisy, clean] =
            Measure::of(&noisy, range).and_then(shown).map_err(|cause| FileError::new(&pair.noisy, cause))?;
        let pixels = train::Pair { size, noisy, clean };
        data.add(pixels).map_err(|cause| FileError::new(&pair.noisy, cause))?;
    }
    Ok(data)
}

/// A terminal gets a bar, and a log gets a line for each held-out score.
fn tune_with_progress(start: &Model, data: &Data, options: &Options) -> Result<Tuned, Error> {
    let (progress, mut latest) = (Progress::new(false), 0.0);
    train::tune(start, data, options, &mut |Status { device, step, loss, psnr }| {
        latest = psnr.unwrap_or(latest);
        let line = format!("step {step}/{}: loss {loss:.2}, held-out PSNR {latest:.2} dB", options.steps);
        if step == 0 {
            let held_out = match data.held_out_pairs() {
                0 => "a quarter of the only pair".to_owned(),
                count => format!("{count} of {} pairs", data.pairs()),
            };
            say(format!("tuning {} on {device}; held out: {held_out}, at {latest:.2} dB", start.name()));
        } else if psnr.is_some() && !std::io::stderr().is_terminal() {
            say(&line);
        }
        progress.set(step as f32 / options.steps as f32);
        progress.set_message(line);
        if STOP.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}
