//! `d4r deblur`, which is `d4r denoise` with another job.

use super::denoise;
use super::failure::Outcome;
use crate::Blur;
use crate::job::Job;
use crate::job::deblur::{Deblur, LONGEST_BLUR};

const EXAMPLES: &str = "\
Examples:
  d4r deblur shaken.jpg # writes shaken.deblurred.jpg
  d4r deblur soft.jpg sharp.png --strength 0.7
  d4r deblur shaken.jpg sharp.jpg --blur 60
  d4r deblur photos sharp --recursive";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES, override_usage = denoise::usage("deblur"))]
#[command(mut_arg("sigma", |sigma| sigma.hide(true)))]
#[command(mut_arg("strength", |strength| strength.help("How much of the change is applied")))]
#[group(id = "deblurring")]
pub struct Args {
    #[command(flatten)]
    blur: BlurArg,
    #[command(flatten)]
    shared: denoise::Args,
}

#[derive(clap::Args, Debug)]
pub struct BlurArg {
    /// The length of the shake, or the width of a point of light, in pixels [default: measured]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u16).range(1..=LONGEST_BLUR as i64))]
    blur: Option<u16>,
}

impl BlurArg {
    fn job(&self) -> Job {
        Job::Deblur(Deblur { blur: self.blur.map_or(Blur::Measured, |length| Blur::Pixels(length.into())) })
    }
}

/// For the commands that serve every job.
#[derive(clap::Args, Debug)]
#[command(mut_arg("blur", |blur| blur.requires("deblur")))]
pub struct DeblurArgs {
    /// Deblur, in place of denoising
    #[arg(long, conflicts_with = "scale")]
    deblur: bool,
    #[command(flatten)]
    blur: BlurArg,
}

impl DeblurArgs {
    pub fn job(&self) -> Option<Job> {
        self.deblur.then(|| self.blur.job())
    }
}

pub fn run(args: &Args) -> Outcome {
    denoise::run(&args.shared, Some(args.blur.job()))
}
