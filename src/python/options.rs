//! The fields of `d4r._options.Options`, as the library's settings.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::job::Request;
use crate::picture::DEFAULT_MAX_PIXELS;
use crate::{Blur, Crop, Error, FileOptions, Format, Look, Range, Scale, Settings, Transfer, WhiteBalance};

#[derive(FromPyObject)]
pub struct Options {
    job: String,
    sigma: Option<f32>,
    scale: f64,
    look: Option<String>,
    blur: Option<usize>,
    neighbours: Option<bool>,
    strength: f32,
    luma: f32,
    chroma: f32,
    /// Left, top, width and height.
    crop: Option<[usize; 4]>,
    range: String,
    transfer: String,
    max_pixels: Option<u64>,
    exposure: f32,
    white_balance: Option<Balance>,
    format: Option<String>,
    depth: Option<u8>,
    quality: Option<u8>,
    strip: bool,
    encoder: Option<String>,
    video_quality: Option<u8>,
    start: Option<f64>,
    duration: Option<f64>,
}

#[derive(Clone, Copy, FromPyObject)]
enum Balance {
    Kelvins(f32),
    Gains([f32; 3]),
}

fn choose<T: Copy>(option: &str, given: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|(name, _)| *name == given).map(|(_, choice)| *choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("'{name}'"))).join(", ");
        PyValueError::new_err(format!("{option} is '{given}', expected one of {names}"))
    })
}

impl Options {
    pub fn settings(&self) -> PyResult<Settings> {
        let Self { sigma, neighbours, strength, luma, chroma, exposure, .. } = *self;
        let looks = [("sharp", Look::Sharp), ("faithful", Look::Faithful)];
        let transfers =
            [("auto", Transfer::Auto), ("display", Transfer::Display), ("linear", Transfer::Linear)];
        Ok(Settings {
            sigma,
            neighbours,
            strength,
            luma,
            chroma,
            exposure,
            crop: self.crop.map(|[x, y, width, height]| Crop { origin: [x, y], size: [width, height] }),
            range: choose("range", &self.range, &[("auto", Range::Auto), ("full", Range::Full)])?,
            transfer: choose("transfer", &self.transfer, &transfers)?,
            upscale: (self.job == "upscale").then_some(Scale::By(self.scale)),
            look: self.look.as_ref().map(|look| choose("look", look, &looks)).transpose()?,
            deblur: (self.job == "deblur").then(|| self.blur.map_or(Blur::Measured, Blur::Pixels)),
            white_balance: self.white_balance.map(|balance| match balance {
                Balance::Kelvins(kelvins) => WhiteBalance::Kelvins(kelvins),
                Balance::Gains(gains) => WhiteBalance::Gains(gains),
            }),
        })
    }

    pub fn request(&self) -> PyResult<Request> {
        Ok(Request::of(&self.settings()?).map_err(Error::from)?)
    }

    pub fn max_pixels(&self) -> u64 {
        self.max_pixels.unwrap_or(DEFAULT_MAX_PIXELS)
    }

    pub fn file(&self) -> PyResult<FileOptions> {
        let format = |name: &String| {
            Format::of_extension(name).ok_or_else(|| PyValueError::new_err(format!("'{name}' is no format")))
        };
        let Self { depth, quality, strip, start, duration, .. } = *self;
        let video = crate::VideoOptions {
            encoder: self.encoder.clone(),
            quality: self.video_quality,
            start,
            duration,
        };
        let format = self.format.as_ref().map(format).transpose()?;
        Ok(FileOptions { format, depth, quality, strip, max_pixels: self.max_pixels(), video })
    }
}
