//! `d4r noise`.

use std::path::PathBuf;

use rayon::prelude::*;

use super::failure::Outcome;
use super::shared_args::{OverwriteArg, parse_sigma};
use crate::output::{Kind, Output, mark};
use crate::picture::{Encoding, FileError, Format, Picture, WRITTEN_FORMATS};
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
    #[command(flatten)]
    overwrite: OverwriteArg,
}

pub fn run(args: &Args) -> Outcome {
    let Args { input, output, sigma, seed, overwrite } = args;
    overwrite.check(Kind::Picture, &[input], output)?;
    let format = Format::of_path(output).ok_or_else(|| {
        FileError::new(output, format!("the extension names no format: d4r writes {WRITTEN_FORMATS}"))
    })?;
    let (mut picture, content) = Picture::read_with_digest(input)?;
    let (request, mut warnings) = (format!("noise, sigma {sigma}, seed {seed}"), Vec::new());
    picture.set_rgb(&with_noise(&picture, *sigma, *seed));
    picture.set_mark(mark::text(&request));
    let pieces = picture
        .encode(&Encoding::new(format), &mut warnings)
        .map_err(|cause| FileError::new(output, cause))?;
    warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", output.display()));
    Ok(Output::file(output, Some(input)).write(pieces, content, &request)?)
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
