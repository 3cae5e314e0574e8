//! `d4r compare`.

mod ends;
mod layer;
mod page;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::deblur::DeblurArgs;
use super::denoise::levels::levels_line;
use super::denoise::shared::{TreatmentArgs, single_entry};
use super::failure::{Failure, Outcome, with_flags};
use super::progress::{Progress, say};
use super::shared_args::{DeviceArg, EngineArgs, OverwriteArg, warn_if_borrowing};
use super::upscale::ScaleArgs;
use crate::job::upscale::Upscale;
use crate::job::{Blend, Job, Request};
use crate::output::{Kind, mark};
use crate::picture::{Format, PictureError, Store};
use crate::pipeline::{Decoded, Header, result_size};
use crate::{Denoiser, Error, Look, Model};
use ends::Ends;
use page::Page;

/// Of the input and all results together. Browsers give up on much more than this.
const MOST_PIXELS: usize = 128_000_000;

const EXAMPLES: &str = "\
Examples:
  d4r compare noisy.jpg page.html
  d4r compare noisy.tif page.html --model fast,photo,best --crop 1600x1000+2000+1000
  d4r compare small.jpg page.html --scale 3
  d4r compare shaken.jpg page.html --deblur";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES, mut_arg("deblur", |deblur| deblur.conflicts_with("size")))]
pub struct Args {
    /// A picture or a RAW file, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The page, which needs no other file; - is standard output
    #[arg(value_name = "OUT.html")]
    output: PathBuf,
    /// Tiers of the built-in models (photo, fast, best) or model files, with commas between
    #[arg(long, value_name = "NAME|FILE", default_value = "photo")]
    model: Vec<OsString>,
    #[command(flatten)]
    scale: ScaleArgs,
    #[command(flatten)]
    deblur: DeblurArgs,
    #[command(flatten)]
    device: DeviceArg,
    #[command(flatten)]
    engine: EngineArgs,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    overwrite: OverwriteArg,
    #[command(flatten)]
    treatment: TreatmentArgs,
}

pub fn run(args: &Args) -> Outcome {
    // `d4r compare noisy.jpg clean.jpg` is a likely mistake, and would destroy a picture.
    if Format::of_path(&args.output).is_some() || crate::picture::has_unsupported_extension(&args.output) {
        let name = args.output.display();
        return Err(Failure::Usage(format!(
            "{name}: compare denoises IN itself and writes a page: name it .html"
        )));
    }
    let entry = single_entry(&args.input, &args.output)?;
    entry
        .output
        .path()
        .map(|output| args.overwrite.check(Kind::Page, entry.input.path().as_slice(), output))
        .transpose()?;
    let request = args.treatment.request(args.scale.job().map(Job::Upscale).or(args.deblur.job()))?;
    let models = load_models(&args.model)?;
    let file =
        entry.input.read_picture(args.treatment.max_pixels()).map_err(|cause| entry.input.error(cause))?;
    super::signals::clean_up_on_stop();
    let content = Store::from(&*file).digest()?;
    let page = fill_page(args, &entry.input.name(), file, &models, &request);
    let mut pieces = page.map_err(|error| entry.input.error(error))?;
    let names = Vec::from_iter(models.iter().map(|model| format!("model {}", model.public_name())));
    let request = format!("compare, {}, {}", names.join(", "), request.job.task().name());
    pieces.push(format!("<!--\n{}\n-->\n", mark::text(&request)));
    let pieces = pieces.into_iter().map(String::into_bytes).collect();
    Ok(entry.output.output(&entry.input).write(pieces, content, &request)?)
}

/// A file's own name may have a comma in it.
fn load_models(lists: &[OsString]) -> Result<Vec<Model>, Error> {
    let names = lists.iter().flat_map(|list| match list.to_str() {
        Some(text) if !Path::new(list).exists() => text.split(',').map(Path::new).collect(),
        _ => vec![Path::new(list)],
    });
    names.map(Model::by_name).collect()
}

fn fill_page(
    args: &Args,
    name: &str,
    file: Vec<u8>,
    models: &[Model],
    request: &Request,
) -> Result<Vec<String>, Error> {
    let (max_pixels, limit) = (args.treatment.max_pixels(), MOST_PIXELS / (1 + models.len()));
    let check_size = |shown| -> Result<(), Error> {
        match result_size(shown, request, max_pixels)? {
        [width, height] if width.saturating_mul(height) > limit => Err(PictureError::BeyondLimit(format!(
            "{width}x{height} is beyond this page's limit of {} megapixels: choose a part with --crop",
            limit / 1_000_000
        )).into()),
        _ => Ok(()),
    }
    };
    let mut first_task = request.job.task();
    let mut input = Decoded::of(file, max_pixels, &mut |header| match header {
        Header::Picture(_, layout) => layout.either_way_up(check_size),
        Header::Shot { task, .. } => {
            first_task = task;
            Ok(())
        }
    })?;
    check_size(input.shown_size())?;
    models.iter().try_for_each(|model| model.check_task(first_task))?;

    // Two tiers may lead to one model.
    let mut distinct: Vec<&Model> = Vec::new();
    let weights = |model: &Model| model.for_purpose(first_task.into()).map(|own| own.public_name());
    for model in models {
        warn_if_borrowing(model, first_task.into());
        if distinct.iter().all(|other| weights(other).ok() != weights(model).ok()) {
            distinct.push(model);
        }
    }
    let pixels: usize = result_size(input.shown_size(), request, max_pixels)?.iter().product();
    let has_room_for_both = pixels * (1 + 2 * distinct.len()) <= MOST_PIXELS;
    let full = request.with(Blend::FULL);
    let mut waiting = distinct
        .iter()
        .map(|model| Ok((*model, full.for_model(model)?)))
        .collect::<Result<VecDeque<_>, Error>>()?;
    let (bar, mut page, mut done) = (Progress::new(args.quiet), None, 0);
    while let Some((model, full)) = waiting.pop_front() {
        let purpose =
            if first_task == full.job.task() { full.job.likely_purpose(false) } else { first_task.into() };
        let mut denoiser = Denoiser::open_for(model, purpose, &args.engine.options(args.device.device))?;
        let mut progress = |share| {
            bar.set((done as f32 + share) / (done + 1 + waiting.len()) as f32);
            ControlFlow::Continue(())
        };
        let ends = Ends::of(&mut input, &full, &mut denoiser.runner(&mut progress))?;
        let page = page.get_or_insert_with(|| {
            ends.summary
                .warnings
                .iter()
                .for_each(|warning| tracing::warn!("{name}: {}", with_flags(warning)));
            Page::new(&args.input, !matches!(input, Decoded::Picture(_)), &ends, request)
        });
        page.add(model, &ends)?;
        if let (Job::Upscale(upscale @ Upscale { look: None, .. }), true) = (full.job, has_room_for_both) {
            let look =
                Some(if ends.summary.look == Some(Look::Sharp) { Look::Faithful } else { Look::Sharp });
            waiting.push_back((model, Request { job: Job::Upscale(Upscale { look, ..upscale }), ..full }));
        }
        if !args.quiet {
            let label = if models.len() > 1 { format!("{}: ", model.name()) } else { String::new() };
            say(label + &levels_line(&ends.summary));
        }
        done += 1;
    }
    Ok(page.expect("the parser gives a model").into_pieces())
}
