//! The options that the jobs and `d4r compare` share.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::batch::{Entry, Place};
use crate::cli::failure::{Failure, usage};
use crate::cli::shared_args::{RangeArg, parse_sigma};
use crate::job::{Job, Request};
use crate::picture::{Crop, DEFAULT_MAX_PIXELS};
use crate::{SettingError, Settings, Transfer, WhiteBalance};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Treatment")]
pub struct TreatmentArgs {
    /// How much of the change is applied; to remove more than 1 does, give --sigma
    #[arg(long, value_name = "0..1", default_value = "1", value_parser = parse_share)]
    strength: f32,
    /// The same for brightness alone; less keeps some grain
    #[arg(long, value_name = "0..1", default_value = "1", value_parser = parse_share)]
    luma: f32,
    /// The same for colour alone
    #[arg(long, value_name = "0..1", default_value = "1", value_parser = parse_share)]
    chroma: f32,
    /// The noise's deviation on the 0..255 scale. If noise is left, try twice the level that d4r reports, or more [default: estimated]
    #[arg(long, value_name = "N", value_parser = parse_sigma)]
    sigma: Option<f32>,
    /// Only this part of the upright result, exactly as it would be in the whole
    #[arg(long, value_name = "WxH+X+Y")]
    crop: Option<Crop>,
    /// For a RAW file: stops to brighten by, or if negative to darken by
    #[arg(long, value_name = "STOPS", default_value = "0", allow_negative_numbers = true)]
    exposure: f32,
    /// For a RAW file: the light's colour temperature, or the camera's gains [default: as shot]
    #[arg(long, value_name = "KELVINS|R,G,B")]
    white_balance: Option<WhiteBalance>,
    /// How the samples are encoded; auto asks the colour profile, and takes floats without one for linear
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(["auto", "display", "linear"]).map(transfer))]
    transfer: Transfer,
    #[command(flatten)]
    range: RangeArg,
    /// Refuse larger pictures: a number of pixels, or of megapixels as in 800M [default: 500M]
    #[arg(long, value_name = "N", value_parser = parse_pixels)]
    max_pixels: Option<u64>,
}

impl TreatmentArgs {
    /// Without another `job`, it denoises.
    pub fn request(&self, job: Option<Job>) -> Result<Request, Failure> {
        let Self { strength, luma, chroma, sigma, crop, transfer, exposure, white_balance, .. } = *self;
        if job.is_some() && sigma.is_some() {
            return Err(usage(SettingError::SigmaOutsideDenoising));
        }
        let range = self.range.range;
        let settings = Settings {
            strength,
            luma,
            chroma,
            sigma,
            crop,
            range,
            transfer,
            exposure,
            white_balance,
            upscale: None,
            look: None,
            deblur: None,
            neighbours: None,
        };
        let request = Request::of(&settings).map_err(usage)?;
        Ok(Request { job: job.unwrap_or(request.job), ..request })
    }

    pub fn max_pixels(&self) -> u64 {
        self.max_pixels.unwrap_or(DEFAULT_MAX_PIXELS)
    }
}

fn transfer(name: String) -> Transfer {
    match name.as_str() {
        "display" => Transfer::Display,
        "linear" => Transfer::Linear,
        _ => Transfer::Auto,
    }
}

fn parse_share(text: &str) -> Result<f32, &'static str> {
    match text.parse() {
        Ok(share @ 0.0..=1.0) => Ok(share),
        Ok(1.0..) => Err("expected a number from 0 to 1; to remove more, give --sigma with twice the noise \
                          level that d4r reports, or more"),
        _ => Err("expected a number from 0 to 1"),
    }
}

fn parse_pixels(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_uppercase();
    let suffixes = [("MP", 1e6), ("M", 1e6), ("G", 1e9), ("", 1.0)];
    let count = suffixes
        .iter()
        .find_map(|(suffix, unit)| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * unit));
    count
        .filter(|count| *count >= 1.0)
        .map(|count| count as u64)
        .ok_or("expected a number such as 24000000 or 800M")
}

/// One file to another, with the mistakes refused that would otherwise show only after the work.
pub fn single_entry(input: &Path, output: &Path) -> Result<Entry, Failure> {
    let entry = Entry {
        input: Place::new(input, Place::StandardInput),
        output: Place::new(output, Place::StandardOutput),
    };
    if let Some(output) = entry.output.path() {
        if entry.input.path().is_some_and(|input| !input.exists()) {
            return Err(entry.input.error("no such file or folder").into());
        }
        if output.is_dir() {
            return Err(Failure::Usage(format!("{} is a folder: name the output file", output.display())));
        }
        if !Path::new(".").join(output).parent().is_some_and(Path::is_dir) {
            return Err(entry.output.error("cannot write: its folder does not exist").into());
        }
    }
    // Opening a named pipe to compare it would wait for its other end.
    let handle = |place: &Place| match place {
        Place::File(path) => path.is_file().then(|| same_file::Handle::from_path(path).ok())?,
        Place::StandardInput => entry.output.path().and(same_file::Handle::stdin().ok()),
        Place::StandardOutput => same_file::Handle::stdout().ok(),
    };
    if handle(&entry.input).is_some_and(|input| Some(input) == handle(&entry.output)) {
        return Err(in_place(output));
    }
    Ok(entry)
}

pub fn in_place(output: &Path) -> Failure {
    Failure::Usage(format!("{} is both IN and OUT, and an input is never written to", output.display()))
}
