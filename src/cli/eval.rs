//! `d4r eval`.

use std::fmt::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use serde::Serialize;

use super::failure::{Failure, Outcome};
use super::noise::with_noise;
use super::progress::Progress;
use super::report::{JsonArg, Printed};
use super::shared_args::{DeviceArg, EngineArgs, ModelArg, RangeArg, parse_sigma};
use crate::denoise::JobError;
use crate::model::Task;
use crate::picture::{Depth, FileError, Picture};
use crate::restore::restore_picture;
use crate::score::{self, Pair};
use crate::{Denoiser, Range, Settings};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:\n  d4r eval pairs/\n  d4r eval kodak24/ --sigma 25 --model fast --json")]
pub struct Args {
    /// Pairs of NAME.noisy.* and NAME.clean.*, or with --sigma clean pictures
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Add Gaussian noise of this deviation (0..255 scale) to clean pictures; the model is not told
    #[arg(long, value_name = "N", value_parser = parse_sigma)]
    sigma: Option<f32>,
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
}

impl Case {
    fn find(args: &Args) -> Result<Vec<Self>, Failure> {
        let Some(sigma) = args.sigma else {
            return match score::find_pairs(&args.folder) {
                Ok(pairs) => Ok(pairs.into_iter().map(Self::Pair).collect()),
                Err(error) if args.folder.is_dir() => {
                    Err(Failure::Failed(format!("{error}; to score clean pictures alone, give --sigma")))
                }
                Err(error) => Err(error.into()),
            };
        };
        let paths = score::find_clean(&args.folder)?.into_iter();
        Ok(paths.zip(0..).map(|(clean, seed)| Self::Synthetic { clean, sigma, seed }).collect())
    }

    fn name(&self) -> String {
        match self {
            Self::Pair(pair) => pair.name.clone(),
            Self::Synthetic { clean, .. } => clean.file_name().unwrap_or_default().display().to_string(),
        }
    }

    fn score(
        &self,
        denoiser: &mut Denoiser,
        range: Range,
        progress: impl Fn(f32),
    ) -> Result<Scores, FileError> {
        match self {
            Self::Pair(pair) => score_pair(pair.read()?, denoiser, range, progress)
                .map_err(|error| FileError::new(&pair.noisy, error)),
            Self::Synthetic { clean: path, sigma, seed } => {
                let picture = score::read_finite(path)?;
                // An 8-bit picture is never fitted, although its noisy twin is held in floats here.
                let range = if picture.layout().depth == Depth::U8 { Range::Full } else { range };
                let score = || {
                    let (mut noisy, clean) = (picture.in_floats(false)?, picture.in_floats(false)?);
                    noisy.set_rgb(&with_noise(&clean, *sigma, *seed));
                    score_pair([noisy, clean], denoiser, range, progress)
                };
                score().map_err(|error| FileError::new(path, error))
            }
        }
    }
}

/// Scores are taken on what the network sees, so that 8 bits are enough for any range.
fn score_pair(
    [noisy, clean]: [Picture; 2],
    denoiser: &mut Denoiser,
    range: Range,
    progress: impl Fn(f32),
) -> Result<Scores, JobError> {
    let (size, before) = (noisy.size(), noisy.in_floats(noisy.linear)?);
    let mut progress = |share| {
        progress(share);
        ControlFlow::Continue(())
    };
    let settings = Settings { range, ..Settings::default() };
    let (after, summary) =
        restore_picture(noisy, Depth::F32, &settings, &mut denoiser.runner(&mut progress))?;
    let clean = summary.look.show(clean.view())?;
    let score = |picture: Picture| {
        summary.look.show(picture.view()).map(|mut rgb| {
            score::round_to_8_bits(&mut rgb);
            (score::psnr(&rgb, &clean), score::ssim(&rgb, &clean, size))
        })
    };
    let ((psnr, ssim), (noisy_psnr, noisy_ssim)) = (score(after)?, score(before)?);
    Ok(Scores { psnr, ssim, noisy_psnr, noisy_ssim })
}

pub fn run(args: &Args) -> Outcome {
    let cases = Case::find(args)?;
    let model = args.model.load(Task::Denoise)?;
    let mut denoiser = Denoiser::open(&model, &args.engine.options(args.device.device))?;
    let progress = Progress::new(false);
    let mut pictures = Vec::new();
    for case in &cases {
        progress.set_message(case.name());
        let show = |share| progress.set((pictures.len() as f32 + share) / cases.len() as f32);
        let scores = case.score(&mut denoiser, args.range.range, show)?;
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
    args.json.print(&Report { model, device, sigma: args.sigma, pictures, mean })
}

impl Printed for Report {
    fn text(&self, out: &mut String) -> fmt::Result {
        let mean = format!("mean of {}", self.pictures.len());
        let pictures = self.pictures.iter().map(|picture| (&picture.name, &picture.scores));
        let rows: Vec<_> = pictures.chain([(&mean, &self.mean)]).collect();
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        writeln!(out, "{:width$}  noisy dB  noisy SSIM  PSNR dB    SSIM", "picture")?;
        rows.iter().try_for_each(|(name, Scores { psnr, ssim, noisy_psnr, noisy_ssim })| {
            writeln!(out, "{name:width$}  {noisy_psnr:8.2}  {noisy_ssim:10.4}  {psnr:7.2}  {ssim:6.4}")
        })
    }
}
