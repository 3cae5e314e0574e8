//! `d4r denoise`, and the body of the other jobs' commands.

pub mod levels;
mod paths;
mod report;
pub mod shared;
mod video;

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::failure::Outcome;
use super::mistakes;
use super::progress::say;
use super::shared_args::{EngineArgs, ModelArg, OverwriteArg};
use super::signals::clean_up_on_stop;
use crate::batch::{self, Shard};
use crate::job::{Job, Request};
use crate::model::Task;
use crate::output::{Guard, Kind};
use crate::picture::{Depth, Encoding, Format};
use crate::pipeline::Recipe;
use crate::{Device, FileOptions};
use paths::Paths;
use report::Report;
use shared::TreatmentArgs;
use video::VideoArgs;

pub const EXAMPLES: &str = "\
Examples:
  d4r denoise noisy.jpg # writes noisy.denoised.jpg
  d4r denoise noisy.jpg clean.jpg
  d4r denoise *.jpg clean/
  d4r denoise IMG_0001.CR3 clean.dng # stays editable as RAW
  d4r denoise IMG_0001.CR3 clean.jpg --exposure=-0.5 --white-balance 3200
  d4r denoise grainy.jpg clean.jpg --sigma 15 # removes more
  d4r denoise scan.tif clean.tif --luma 0.6
  d4r denoise noisy.jpg preview.png --crop 800x600+2000+1000
  d4r denoise photos clean --recursive --format jpeg --quality 92
  d4r denoise photos clean --device vulkan:0,vulkan:1 --shard 2/8 --json
  d4r denoise - - --format png < noisy.tif > clean.png
  d4r denoise noisy.mp4 clean.mp4 --start 60 --duration 5
  d4r denoise time-lapse.tif clean.tif --neighbours on";

#[derive(clap::Args, Debug)]
pub struct Args {
    /// IN is a picture, a video, a folder of them, or - for standard input. OUT is a file, a
    /// folder, or - for standard output. Without OUT, the result goes beside IN
    #[arg(value_name = "IN|OUT", required = true)]
    paths: Vec<PathBuf>,
    /// Names OUT, so that every other path is an input
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArg,
    /// auto, cpu, vulkan[:N], cuda[:N] or metal; several, with commas between, share a folder
    #[arg(long, default_value = "auto", value_delimiter = ',')]
    device: Vec<Device>,
    #[command(flatten)]
    engine: EngineArgs,
    /// Print one line of JSON for each file
    #[arg(long)]
    json: bool,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    treatment: TreatmentArgs,
    /// Whether the nearest frames help to clean each frame [default: on for video files and Y4M, off for stacks and piped pictures]
    #[arg(long, help_heading = "Treatment", value_parser = PossibleValuesParser::new(["on", "off"]).map(|word| word == "on"))]
    neighbours: Option<bool>,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    video: VideoArgs,
    #[command(flatten)]
    folder: FolderArgs,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Output")]
struct EncodingArgs {
    /// The output's format [default: the one that its extension names, or else the input's]
    #[arg(long, value_name = "F", ignore_case = true, value_parser = format_parser())]
    format: Option<Format>,
    /// Bits a sample; 32 is float [default: the input's]
    #[arg(long, value_name = "BITS", value_parser = PossibleValuesParser::new(["8", "16", "32"]).try_map(|bits| bits.parse::<u8>()))]
    depth: Option<u8>,
    /// JPEG quality [default: 95, or the input's where that is higher]
    #[arg(long, value_name = "1..100", value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
    /// Drop all metadata but what is needed to show the picture right
    #[arg(long)]
    strip: bool,
    /// Give the output its input's modification time
    #[arg(long)]
    preserve: bool,
    #[command(flatten)]
    overwrite: OverwriteArg,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Folders")]
struct FolderArgs {
    /// Take subfolders too, and mirror them in OUT
    #[arg(short, long)]
    recursive: bool,
    /// Take only the files of IN that this list names, one a line; - is standard input
    #[arg(long, value_name = "FILE")]
    files_from: Option<PathBuf>,
    /// Take only the Kth of N equal parts, counting from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
}

pub fn usage(command: &str) -> String {
    format!("d4r {command} [OPTIONS] IN [OUT]\n       d4r {command} [OPTIONS] IN... FOLDER/")
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let value = PossibleValue::new;
    let names = [
        value("png"),
        value("jpeg").alias("jpg"),
        value("tiff").alias("tif"),
        value("webp"),
        value("exr"),
        value("pnm").aliases(["ppm", "pgm"]),
        value("pam"),
        value("bmp"),
        value("fits"),
        value("y4m"),
        value("dng"),
    ];
    PossibleValuesParser::new(names).try_map(|name| Format::of_extension(&name).ok_or("not a format"))
}

pub fn run(args: &Args, job: Option<Job>) -> Outcome {
    let request = Request { neighbours: args.neighbours, ..args.treatment.request(job)? };
    let task = request.job.task();
    if args.output.is_none() {
        mistakes::check_last_path(&args.paths, task)?;
    }
    let paths = Vec::from_iter(args.paths.iter().chain(&args.output).cloned());
    let paths = Paths::of(&paths)?;
    let is_folder_run = paths.fills_folder();
    let EncodingArgs { format, depth, quality, strip, preserve, overwrite: OverwriteArg { overwrite } } =
        args.encoding;
    if let Some(format) = format.or(paths.named_file().and_then(Format::of_path)) {
        Encoding { bits: depth, ..Encoding::new(format) }.depth(Depth::U8).map_err(super::failure::usage)?;
    }
    let model = args.model.load_any()?;
    // Only the files tell whether a RAW model fits.
    if (model.task(), task) != (Task::Raw, Task::Denoise) {
        model.check_task(task)?;
    }
    let request = request.for_model(&model).map_err(super::failure::usage)?;
    let video = args.video.options()?;
    let file = FileOptions { format, depth, quality, strip, max_pixels: args.treatment.max_pixels(), video };
    let listing = paths.list(args, &file, task.participle())?;
    if !is_folder_run {
        video::check_flags(&listing.entries[0], &file)?;
    }
    let recipe = Recipe::new(&model, request, &file, preserve);
    let inputs = listing.inputs.iter().map(PathBuf::as_path);
    let guard = is_folder_run.then(|| Guard::new(Kind::Picture, overwrite, inputs));
    // One picture cannot be shared, so it goes to the first device.
    let devices = args.device.iter().take(if is_folder_run { usize::MAX } else { 1 });
    let devices: Vec<_> = devices.map(|device| args.engine.options(*device)).collect();

    clean_up_on_stop();
    let mut report = Report::new(&listing, &recipe, paths, args);
    let ran = batch::run(listing.entries.iter().cloned(), &recipe, guard.as_ref(), &devices, &mut |event| {
        report.observe(event);
        ControlFlow::Continue(())
    });
    report.finish(ran)?;
    if matches!(paths, Paths::Alone(_)) && !args.quiet {
        say(format_args!("wrote {}", listing.entries[0].output.name()));
    }
    Ok(())
}
