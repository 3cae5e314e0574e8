//! The command line: one file for each subcommand, and all printing.

mod bench;
#[cfg(feature = "raw")]
mod cameras;
mod compare;
mod completions;
mod deblur;
mod denoise;
mod devices;
mod eval;
mod failure;
mod logging;
mod mistakes;
mod model;
mod noise;
mod progress;
mod report;
mod shared_args;
mod signals;
mod steps;
#[cfg(feature = "tune")]
mod tune;
mod upscale;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use failure::Failure;

/// Unless there are more cores.
const MOST_THREADS: usize = 256;

const EXAMPLES: &str = "\
Examples:
  d4r denoise noisy.jpg
  d4r denoise *.jpg clean/
  d4r denoise IMG_0001.CR3 clean.dng
  d4r denoise photos clean --recursive
  d4r upscale small.jpg --scale 3
  d4r deblur shaken.jpg
  d4r compare noisy.jpg page.html

Exit status: 0 all done, 1 something failed, 2 wrong usage.";

/// Fast neural denoising, RAW restoration, upscaling and deblurring
#[derive(Parser, Debug)]
#[command(name = "d4r", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Show each step and its time; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Denoise a picture, a camera RAW file, a video or a folder
    #[command(after_help = denoise::EXAMPLES, override_usage = denoise::usage("denoise"))]
    Denoise(denoise::Args),
    /// Enlarge and repair a picture, a video, or a folder of them
    Upscale(upscale::Args),
    /// Undo camera shake and missed focus in a picture, a video, or a folder of them
    Deblur(deblur::Args),
    /// Measure throughput
    Bench(bench::Args),
    /// Score a model with PSNR and SSIM
    Eval(eval::Args),
    /// Write a page on which to choose settings by eye
    Compare(compare::Args),
    /// Fine-tune a model on your own pictures
    #[cfg(feature = "tune")]
    Tune(tune::Args),
    /// Add reproducible noise to a picture
    Noise(noise::Args),
    /// List the devices, and explain which one is used
    Devices(devices::Args),
    /// List or search the cameras whose RAW files are read
    #[cfg(feature = "raw")]
    Cameras(cameras::Args),
    /// Describe a model
    Model(model::Args),
    /// Print shell completions or the man page
    Completions(completions::Args),
}

/// They are how it refuses many damaged files, and each becomes an error that names its file.
pub fn hush_panics_of_the_raw_decoder() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if place.file().contains("rawler") => tracing::debug!("{panic}"),
        _ => print(panic),
    }));
}

/// The `d4r` program, which gives its exit status. Not part of the library's API.
pub fn main(words: &[OsString]) -> u8 {
    let cli = Cli::try_parse_from(words).unwrap_or_else(|error| mistakes::explain(error, words).exit());
    let steps = steps::Steps::default();
    logging::start(
        cli.verbose,
        matches!(&cli.command, Command::Bench(args) if args.times_a_command()).then(|| steps.clone()),
    );
    hush_panics_of_the_raw_decoder();
    signals::survive_size_limits();
    if let Some(threads) = cli.threads.map(usize::from) {
        let most = std::thread::available_parallelism().map_or(0, usize::from).max(MOST_THREADS);
        if threads > most {
            tracing::warn!("--threads {threads} is more than is of use: taking {most}");
        }
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.min(most)).build_global();
    }
    let outcome = match &cli.command {
        Command::Denoise(args) => denoise::run(args, None),
        Command::Upscale(args) => upscale::run(args),
        Command::Deblur(args) => deblur::run(args),
        Command::Bench(args) => bench::run(args, &steps),
        Command::Eval(args) => eval::run(args),
        Command::Compare(args) => compare::run(args),
        #[cfg(feature = "tune")]
        Command::Tune(args) => tune::run(args),
        Command::Noise(args) => noise::run(args),
        Command::Devices(args) => devices::run(args),
        #[cfg(feature = "raw")]
        Command::Cameras(args) => cameras::run(args),
        Command::Model(args) => model::run(args),
        Command::Completions(args) => completions::run(args),
    };
    let (status, message) = match outcome {
        Ok(()) => return 0,
        Err(Failure::Failed(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    progress::say(format_args!("error: {message}"));
    status
}
