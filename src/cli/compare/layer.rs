//! Packs a picture for the page, which cannot use a PNG: mixing needs samples that are finer than
//! eight bits and not clipped, and a browser gives a script neither.
//!
//! A sample is a 16-bit integer, taken through the picture's curve. Each has the one to
//! its left subtracted, and red and blue then have green's difference subtracted. The sign goes to the
//! lowest bit. A band of rows holds all low bytes and then all high ones, deflated.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rayon::prelude::*;

use crate::measure::Curve;
use crate::picture::{Format, PictureError, View, compress};

pub const BAND_ROWS: usize = 128;

/// The bands in base64, with commas between. A sample of `steps` stands for 1.
pub fn pack(picture: View, curve: &Curve, steps: f32) -> Result<String, PictureError> {
    let band = |first: usize| {
        let (mut low, mut high) = (Vec::new(), Vec::new());
        for y in first..picture.layout.height.min(first + BAND_ROWS) {
            let folded = differences(picture, y, curve, steps)
                .into_iter()
                .map(|it| (it << 1 ^ it >> 15).to_le_bytes());
            low.extend(folded.clone().map(|bytes| bytes[0]));
            high.extend(folded.map(|bytes| bytes[1]));
        }
        low.append(&mut high);
        compress(&low).map(|bytes| STANDARD.encode(bytes))
    };
    let bands = (0..picture.layout.height).into_par_iter().step_by(BAND_ROWS).map(band);
    let bands = bands.collect::<Result<Vec<_>, _>>();
    Ok(bands.map_err(|cause| PictureError::Encoder { format: Format::Png, cause })?.join(","))
}

fn differences(picture: View, y: usize, curve: &Curve, steps: f32) -> Vec<i16> {
    let layout = picture.layout;
    let (mut values, colours) = (layout.values(picture.row(y)), picture.colours(y));
    for (pixel, colour) in
        values.chunks_exact_mut(layout.channels()).zip(colours.chunks_exact(layout.colours()))
    {
        colour
            .iter()
            .enumerate()
            .for_each(|(channel, sample)| pixel[channel] = curve.unclipped(*sample, channel));
    }
    let samples: Vec<_> = values.iter().map(|value| (value * steps).round() as i16).collect();
    let mut differences = samples.clone();
    differences[layout.channels()..]
        .iter_mut()
        .zip(samples)
        .for_each(|(it, left)| *it = it.wrapping_sub(left));
    for pixel in differences.chunks_exact_mut(layout.channels()).filter(|_| !layout.grey) {
        (pixel[0], pixel[2]) = (pixel[0].wrapping_sub(pixel[1]), pixel[2].wrapping_sub(pixel[1]));
    }
    differences
}
