//! `d4r noise`.

use std::path::PathBuf;

use rayon::prelude::*;

use super::failure::{Failure, Outcome};
use super::replacing::Kind;
use super::shared_args::parse_sigma;
use crate::picture::Picture;
use crate::squares;

#[derive(clap::Args, Debug)]
#[command(after_help = "Example:\n  d4r noise a.clean.png a.noisy.png --sigma 25 --seed 1")]
pub struct Args {
    /// A clean picture
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where to write it with white Gaussian noise
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The noise's deviation on the 0..255 scale
    #[arg(long, value_name = "N", value_parser = parse_sigma)]
    sigma: f32,
    /// The same seed gives the same noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(args: &Args) -> Outcome {
    if same_file::is_same_file(&args.input, &args.output).unwrap_or(false) {
        let output = args.output.display();
        return Err(Failure::Usage(format!("{output} is the input, which is never written to")));
    }
    Kind::Picture.may_replace(&args.output)?;
    let mut picture = Picture::read(&args.input)?;
    picture.set_rgb(&with_noise(&picture, args.sigma, args.seed));
    Ok(picture.write(&args.output, &args.input)?)
}

/// The picture's RGB plus unclipped white Gaussian noise. A grey picture stays grey.
pub fn with_noise(picture: &Picture, sigma: f32, seed: u64) -> Vec<f32> {
    let (key, samples_per_draw) = (squares::key(seed), if picture.is_grey() { 3 } else { 1 });
    let mut rgb = picture.rgb();
    rgb.par_chunks_mut(samples_per_draw).enumerate().for_each(|(index, samples)| {
        let noise = squares::normal(key, index as u64) * sigma / 255.0;
        samples.iter_mut().for_each(|sample| *sample += noise);
    });
    rgb
}
