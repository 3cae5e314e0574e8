//! `d4r compare`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::denoise::levels::levels_line;
use super::denoise::shared::{TreatmentArgs, single_job};
use super::failure::{Failure, Outcome};
use super::progress::{Progress, say};
use super::shared_args::{DeviceArg, EngineArgs, ModelArg};
use crate::Denoiser;
use crate::denoise::Look;
use crate::model::Task;
use crate::picture::{Encoding, Format, Picture, PictureError};
use crate::restore::restore_picture;

const PAGE: &str = include_str!("compare.html");
/// The page holds three lossless copies, and browsers give up on much more than this.
const MOST_PIXELS: usize = 64_000_000;
const NOISE_GAIN: f32 = 4.0;

const EXAMPLES: &str = "\
Examples:
  d4r compare noisy.jpg before-after.html
  d4r compare noisy.tif detail.html --crop 1600x1000+2000+1000 --luma 0.7";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A noisy picture, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The page, which needs no other file; - is standard output
    #[arg(value_name = "OUT.html")]
    output: PathBuf,
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    device: DeviceArg,
    #[command(flatten)]
    engine: EngineArgs,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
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
    let job = single_job(&args.input, &args.output)?;
    job.output.path().map(|output| super::replacing::Kind::Page.may_replace(output)).transpose()?;
    let (settings, max_pixels) = (args.treatment.settings(None)?, args.treatment.max_pixels());
    let model = args.model.load(Task::Denoise)?;
    let fail = |cause: PictureError| job.input.error(cause);
    let mut picture = Picture::decode(
        &job.input.read_picture(max_pixels).map_err(fail)?,
        max_pixels,
        &mut |_, layout| match settings.crop.map_or([layout.width, layout.height], |crop| crop.size) {
            [width, height] if width.saturating_mul(height) > MOST_PIXELS => {
                Err(PictureError::BeyondLimit(format!(
                    "{width}x{height} is beyond a page's limit of {} megapixels: choose a part with --crop",
                    MOST_PIXELS / 1_000_000
                )))
            }
            _ => Ok(()),
        },
    )
    .map_err(fail)?;
    picture.linear = settings.transfer.is_linear(picture.linear);
    let (area, depth) = (picture.locate(settings.crop).map_err(fail)?, picture.layout().depth);
    let before = picture.part(area, depth).and_then(Picture::upright).map_err(fail)?;

    super::signals::clean_up_on_stop();
    let mut denoiser = Denoiser::open(&model, &args.engine.options(args.device.device))?;
    let bar = Progress::new(args.quiet);
    let mut progress = |share| {
        bar.set(share);
        ControlFlow::Continue(())
    };
    let (after, summary) = restore_picture(picture, depth, &settings, &mut denoiser.runner(&mut progress))
        .map_err(|error| job.input.error(error))?;
    let after = after.upright().map_err(fail)?;
    summary.warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", job.input.name()));
    if !args.quiet {
        say(levels_line(&summary, &settings));
    }

    // The page may be shared, so it names neither the folders nor anything in the metadata.
    let base_name =
        |path: &std::path::Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let name = job.input.path().map_or(job.input.name(), base_name);
    let model_name = base_name(model.name().as_ref());
    let page = page(&name, &model_name, [before, after], &summary.look).map_err(fail)?;
    Ok(job.output.write(&job.input, &[page])?)
}

fn page(name: &str, model: &str, [before, after]: [Picture; 2], look: &Look) -> Result<String, PictureError> {
    let noise =
        before.difference(&after, NOISE_GAIN, |sample, channel| look.fit.curve.forward(sample, channel))?;
    let [width, height] = before.size();
    let embed = |picture: Picture| -> Result<String, PictureError> {
        // Eight linear bits would show bands in the shadows.
        let bits = Some(if picture.linear { 16 } else { 8 });
        let encoding = Encoding { bits, strip: true, ..Encoding::new(Format::Png) };
        Ok(STANDARD.encode(picture.encode(&encoding, &mut Vec::new())?.concat()))
    };
    let values = [
        ("name", escape(name)),
        ("model", escape(model)),
        ("width", width.to_string()),
        ("height", height.to_string()),
        ("gain", NOISE_GAIN.to_string()),
        ("before", embed(before)?),
        ("after", embed(after)?),
        ("noise", embed(noise)?),
    ];
    // In one pass, so that a file's name is never taken for a placeholder.
    let fill = |part| values.iter().find(|(key, _)| *key == part).map_or(part, |(_, value)| value.as_str());
    Ok(PAGE.split("@@").map(fill).collect())
}

fn escape(text: &str) -> String {
    let escape = |letter: char| {
        if "&<>\"'".contains(letter) { format!("&#{};", letter as u32) } else { letter.into() }
    };
    text.chars().map(escape).collect()
}
