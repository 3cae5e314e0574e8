//! `d4r eval`.

use std::fmt::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::Serialize;

use super::deblur::DeblurArgs;
use super::failure::{Failure, Outcome};
use super::noise::with_noise;
use super::progress::Progress;
use super::report::{JsonArg, Printed};
use super::shared_args::{DeviceArg, EngineArgs, ModelArg, RangeArg, parse_sigma};
use super::upscale::{look_parser, parse_factor};
use crate::Error;
use crate::job::upscale::Upscale;
use crate::job::{Blend, Job, Request};
use crate::model::Task;
use crate::picture::{Crop, Depth, FileError, Picture};
use crate::pipeline::restore_picture;
use crate::score::{self, Pair, Shrinking};
use crate::{Denoiser, Look, Range, Scale};

#[derive(clap::Args, Debug)]
#[command(
    after_help = "Examples:\n  d4r eval pairs/\n  d4r eval kodak24/ --sigma 25 --model fast --json\n  d4r eval kodak24/ --scale 2 --quality 50"
)]
pub struct Args {
    /// Pairs of NAME.noisy.* and NAME.clean.*, or with --sigma or --scale clean pictures
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Add Gaussian noise of this deviation (0..255 scale) to clean pictures; the model is not told
    #[arg(long, value_name = "N", value_parser = parse_sigma)]
    sigma: Option<f32>,
    /// Shrink clean pictures by this factor, and score their upscaling
    #[arg(long, value_name = "1..4", value_parser = parse_factor, conflicts_with = "sigma")]
    scale: Option<f64>,
    /// With --scale: store the small pictures as JPEGs of this quality
    #[arg(long, value_name = "1..100", requires = "scale", value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
    /// With --scale: the look to score [default: faithful, which PSNR measures fairly]
    #[arg(long, requires = "scale", value_parser = look_parser())]
    look: Option<Look>,
    /// With --scale: take only this part of each clean picture
    #[arg(long, value_name = "WxH+X+Y", requires = "scale")]
    crop: Option<Crop>,
    #[command(flatten)]
    deblur: DeblurArgs,
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    device: DeviceArg,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    range: RangeArg,
    #[command(flatten)]
    json: JsonArg,
}

#[derive(Serialize)]
struct Report {
    model: String,
    device: String,
    sigma: Option<f32>,
    scale: Option<f64>,
    quality: Option<u8>,
    pictures: Vec<Scored>,
    mean: Scores,
}

#[derive(Serialize)]
struct Scored {
    name: String,
    #[serde(flatten)]
    scores: Scores,
}

#[derive(Serialize)]
struct Scores {
    psnr: f64,
    ssim: f64,
    noisy_psnr: f64,
    noisy_ssim: f64,
}

enum Case {
    Pair(Pair),
    Synthetic { clean: PathBuf, sigma: f32, seed: u64 },
    Shrunk { clean: PathBuf, shrinking: Shrinking },
}

impl Case {
    fn find(args: &Args) -> Result<Vec<Self>, Failure> {
        if let Some(factor) = args.scale {
            let shrinking = Shrinking { factor, quality: args.quality, crop: args.crop };
            let paths = score::find_clean(&args.folder)?.into_iter();
            return Ok(paths.map(|clean| Self::Shrunk { clean, shrinking }).collect());
        }
        let Some(sigma) = args.sigma else {
            return match score::find_pairs(&args.folder) {
                Ok(pairs) => Ok(pairs.into_iter().map(Self::Pair).collect()),
                Err(error) if args.folder.is_dir() => Err(Failure::Failed(format!(
                    "{error}; to score clean pictures alone, give --sigma or --scale"
                ))),
                Err(error) => Err(error.into()),
            };
        };
        let paths = score::find_clean(&args.folder)?.into_iter();
        Ok(paths.zip(0..).map(|(clean, seed)| Self::Synthetic { clean, sigma, seed }).collect())
    }

    fn name(&self) -> String {
        match self {
            Self::Pair(pair) => pair.name.clone(),
            Self::Synthetic { clean, .. } | Self::Shrunk { clean, .. } => {
                clean.file_name().unwrap_or_default().display().to_string()
            }
        }
    }

    fn score(
        &self,
        denoiser: &mut Denoiser,
        request: Request,
        progress: impl Fn(f32),
    ) -> Result<Scores, FileError> {
        match self {
            Self::Pair(pair) => score_pair(pair.read()?, denoiser, request, progress)
                .map_err(|error| FileError::new(&pair.noisy, error)),
            Self::Synthetic { clean: path, sigma, seed } => {
                let picture = score::read_finite(path)?;
                // An 8-bit picture is never fitted, although its noisy twin is held in floats here.
                let range = if picture.layout().depth == Depth::U8 { Range::Full } else { request.range };
                let score = || {
                    let (mut noisy, clean) = (picture.in_floats(false)?, picture.in_floats(false)?);
                    noisy.set_rgb(&with_noise(&clean, *sigma, *seed));
                    score_pair([noisy, clean], denoiser, Request { range, ..request }, progress)
                };
                score().map_err(|error| FileError::new(path, error))
            }
            Self::Shrunk { clean: path, shrinking } => {
                let picture = score::read_finite(path)?;
                let score = || score_pair(shrinking.pair(picture)?, denoiser, request, progress);
                score().map_err(|error| FileError::new(path, error))
            }
        }
    }
}

/// Scores are taken on what the network sees, so that 8 bits are enough for any range.
fn score_pair(
    [noisy, clean]: [Picture; 2],
    denoiser: &mut Denoiser,
    request: Request,
    progress: impl Fn(f32),
) -> Result<Scores, Error> {
    let size = clean.size();
    let mut progress = |share| {
        progress(share);
        ControlFlow::Continue(())
    };
    let run = &mut denoiser.runner(&mut progress);
    let untreated = request.with(Blend::NONE);
    let (before, _) = restore_picture(noisy.in_floats(noisy.linear)?, Depth::F32, &untreated, run)?;
    let (after, summary) = restore_picture(noisy, Depth::F32, &request, run)?;
    let clean = summary.measure.show(clean.view())?;
    let score = |picture: Picture| {
        summary.measure.show(picture.view()).map(|mut rgb| {
            score::round_to_8_bits(&mut rgb);
            (score::psnr(&rgb, &clean), score::ssim(&rgb, &clean, size))
        })
    };
    let ((psnr, ssim), (noisy_psnr, noisy_ssim)) = (score(after)?, score(before)?);
    Ok(Scores { psnr, ssim, noisy_psnr, noisy_ssim })
}

pub fn run(args: &Args) -> Outcome {
    let cases = Case::find(args)?;
    let same_size = args.deblur.job().unwrap_or(Job::Denoise(Default::default()));
    let model = args.model.load(if args.scale.is_some() { Task::Upscale } else { same_size.task() })?;
    let look = args.look.or(model.look()).or(Some(Look::Faithful));
    let job = args.scale.map_or(same_size, |factor| Job::Upscale(Upscale { scale: Scale::By(factor), look }));
    let request = Request { range: args.range.range, ..Request::plain(job) }.for_model(&model)?;
    let mut denoiser =
        Denoiser::open_for(&model, job.likely_purpose(false), &args.engine.options(args.device.device))?;
    let progress = Progress::new(false);
    let mut pictures = Vec::new();
    for case in &cases {
        progress.set_message(case.name());
        let show = |share| progress.set((pictures.len() as f32 + share) / cases.len() as f32);
        let scores = case.score(&mut denoiser, request, show)?;
        pictures.push(Scored { name: case.name(), scores });
    }
    drop(progress);

    let mean = |score: fn(&Scores) -> f64| {
        pictures.iter().map(|picture| score(&picture.scores)).sum::<f64>() / pictures.len() as f64
    };
    let mean = Scores {
        psnr: mean(|scores| scores.psnr),
        ssim: mean(|scores| scores.ssim),
        noisy_psnr: mean(|scores| scores.noisy_psnr),
        noisy_ssim: mean(|scores| scores.noisy_ssim),
    };
    let (model, device) = (model.name().to_owned(), denoiser.device().to_string());
    args.json.print(&Report {
        model,
        device,
        sigma: args.sigma,
        scale: args.scale,
        quality: args.quality,
        pictures,
        mean,
    })
}

impl Printed for Report {
    fn text(&self, out: &mut String) -> fmt::Result {
        let mean = format!("mean of {}", self.pictures.len());
        let pictures = self.pictures.iter().map(|picture| (&picture.name, &picture.scores));
        let rows: Vec<_> = pictures.chain([(&mean, &self.mean)]).collect();
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let before = if self.scale.is_some() { "plain" } else { "noisy" };
        writeln!(out, "{:width$}  {before} dB  {before} SSIM  PSNR dB    SSIM", "picture")?;
        rows.iter().try_for_each(|(name, Scores { psnr, ssim, noisy_psnr, noisy_ssim })| {
            writeln!(out, "{name:width$}  {noisy_psnr:8.2}  {noisy_ssim:10.4}  {psnr:7.2}  {ssim:6.4}")
        })
    }
}
