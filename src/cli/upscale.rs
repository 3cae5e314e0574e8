//! `d4r upscale`, which is `d4r denoise` with another job.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::denoise;
use super::failure::Outcome;
use crate::job::Job;
use crate::job::upscale::Upscale;
use crate::{Look, Scale};

const EXAMPLES: &str = "\
Examples:
  d4r upscale small.jpg # twice the size, as small.upscaled.jpg
  d4r upscale small.jpg large.png --scale 3.5
  d4r upscale evidence.png large.png --look faithful # makes nothing up
  d4r upscale *.jpg large/ --size 3840x2160
  d4r upscale blocky.jpg clean.png --scale 1 --look faithful
  d4r upscale small.jpg preview.png --scale 4 --crop 800x600+2000+1000";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES, override_usage = denoise::usage("upscale"))]
#[command(mut_arg("sigma", |sigma| sigma.hide(true)))]
#[command(mut_arg("strength", |strength| strength.help("From a plain enlargement to the full result")))]
#[command(mut_arg("scale", |scale| scale.default_value("2")))]
#[group(id = "upscale")]
pub struct Args {
    #[command(flatten)]
    scale: ScaleArgs,
    #[command(flatten)]
    shared: denoise::Args,
}

#[derive(clap::Args, Debug)]
pub struct ScaleArgs {
    /// Enlarge by this factor, which may be a fraction; 1 only repairs
    #[arg(long, value_name = "1..4", value_parser = parse_factor)]
    scale: Option<f64>,
    /// Enlarge until the picture just fits this size; Wx or xH gives one side alone
    #[arg(long, value_name = "WxH", value_parser = parse_size, conflicts_with = "scale")]
    size: Option<[usize; 2]>,
    /// sharp draws plausible detail, and faithful makes nothing up [default: sharp, but faithful for video and measurements]
    #[arg(long, value_parser = look_parser())]
    look: Option<Look>,
}

impl ScaleArgs {
    pub fn job(&self) -> Option<Upscale> {
        self.size
            .map(Scale::ToFit)
            .or(self.scale.map(Scale::By))
            .map(|scale| Upscale { scale, look: self.look })
    }
}

pub fn look_parser() -> impl TypedValueParser<Value = Look> {
    PossibleValuesParser::new(["sharp", "faithful"])
        .map(|name| if name == "sharp" { Look::Sharp } else { Look::Faithful })
}

pub fn parse_factor(text: &str) -> Result<f64, &'static str> {
    let factor = text.trim_end_matches(['x', 'X']).parse().ok();
    factor.filter(|factor| Scale::FACTORS.contains(factor)).ok_or("expected a number from 1 to 4")
}

fn parse_size(text: &str) -> Result<[usize; 2], &'static str> {
    let side = |text: &str| if text.is_empty() { Some(usize::MAX) } else { text.parse().ok() };
    match text.split_once(['x', 'X']).map(|(width, height)| [side(width), side(height)]) {
        Some([Some(width @ 1..), Some(height @ 1..)]) if width.min(height) < usize::MAX => {
            Ok([width, height])
        }
        _ => Err("expected WxH, Wx or xH, such as 3840x2160"),
    }
}

pub fn run(args: &Args) -> Outcome {
    denoise::run(&args.shared, args.scale.job().map(Job::Upscale))
}
