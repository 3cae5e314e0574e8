//! From restored camera colours to a picture that can be shown.

use rawler::imgop::matrix::{multiply, multiply_row1};
use rayon::prelude::*;

use super::colour::Matrix;
use super::exposure::Exposure;
use super::opcodes::Corrections;
use super::tags::reals;
use super::tone::Tone;
use super::{Restored, Shot, levels, tag};
use crate::WhiteBalance;
use crate::job::Development;
use crate::picture::metadata::directory::SHORT;
use crate::picture::metadata::{
    CICP_BT709, CICP_BT2020, CICP_LINEAR, CICP_SRGB, Metadata, Space, profile_of,
};
use crate::picture::{Crop, Depth, Encoding, Format, Picture, PictureError, Raster, View, to_display};

const SRGB_TO_REC_2020: Matrix =
    [[0.627_404, 0.329_283, 0.043_313], [0.069_097, 0.919_541, 0.011_362], [0.016_391, 0.088_013, 0.895_596]];
/// Without a preview to go by, a picture that has no highlights is brightened, but by no more than this, so that night stays night.
const MOST_LIFT: f32 = 2.0;
/// From this share of its range on, the first channel to clip is taken to be clipping.
const NEARLY_CLIPPED: f32 = 0.92;
const PREVIEW_SIDE: usize = 1024;
/// Straight lines between this many points are within one 16-bit level of the sRGB curve.
const CURVE_STEPS: usize = 8192;

struct Developer {
    balance: [f32; 3],
    /// The channel with the least gain, which clips first in white light.
    first: usize,
    /// To the picture's primaries. In a linear picture, also with the exposure.
    matrix: Matrix,
    /// With the sRGB curve. `None` if the picture stays linear.
    display: Option<(Tone, Vec<f32>)>,
}

impl Developer {
    fn new(
        shot: &Shot,
        exposure: &Exposure,
        development: Development,
        is_wide: bool,
        is_linear: bool,
    ) -> Self {
        let balance =
            if shot.is_monochrome() { [1.0; 3] } else { shot.colour.balance_for(development.balance) };
        let first = (0..3).min_by(|one, other| balance[*one].total_cmp(&balance[*other])).unwrap_or(1);
        let baseline = shot.tags.baseline_exposure().exp2();
        let lift = (balance[first] / baseline / exposure.highlights.max(f32::EPSILON)).clamp(1.0, MOST_LIFT);
        let tone = shot.tone.unwrap_or(Tone::new(baseline * lift)).exposed(development.stops.exp2());
        let gain = if is_linear { development.stops.exp2() * baseline } else { 1.0 } / balance[first];
        let matrix =
            if is_wide { multiply(&SRGB_TO_REC_2020, &shot.colour.to_srgb) } else { shot.colour.to_srgb };
        let srgb_curve =
            || (0..CURVE_STEPS + 2).map(|step| to_display(step as f32 / CURVE_STEPS as f32)).collect();
        let display = (!is_linear).then(|| (tone, srgb_curve()));
        Self { balance, first, matrix: matrix.map(|row| row.map(|value| value * gain)), display }
    }

    /// From the camera's light to the picture's values.
    fn develop(&self, values: &mut [f32], grey: bool) {
        let ceiling = self.balance[self.first];
        for pixel in values.chunks_exact_mut(if grey { 1 } else { 3 }) {
            // Once that channel clips, cutting the others at its level keeps highlights neutral.
            let cut =
                ((pixel[self.first % pixel.len()] - NEARLY_CLIPPED) / (1.0 - NEARLY_CLIPPED)).clamp(0.0, 1.0);
            let camera = std::array::from_fn(|at| pixel[at % pixel.len()] * self.balance[at]);
            let light = multiply_row1(
                &self.matrix,
                &camera.map(|light: f32| light - cut * (light - ceiling).max(0.0)),
            );
            let light = self.display.as_ref().map_or(light, |(tone, _)| tone.apply_to(light));
            pixel.iter_mut().zip(light).for_each(|(value, light)| *value = light);
        }
        if let Some((_, curve)) = &self.display {
            for value in values {
                let at = value.clamp(0.0, 1.0) * CURVE_STEPS as f32;
                let step = at as u32;
                let (below, above) = (curve[step as usize], curve[step as usize + 1]);
                *value = below + (above - below) * (at - step as f32);
            }
        }
    }
}

/// Floats stay linear and unclipped, for programs that have tone curves of their own.
pub fn picture(
    shot: &mut Shot,
    restored: Restored,
    area: Crop,
    exposure: &Exposure,
    development: Development,
    encoding: &Encoding,
) -> Result<Picture, PictureError> {
    let _span = tracing::info_span!("develop").entered();
    let (format, depth) = (encoding.format, encoding.depth(Depth::U16)?);
    let is_wide = format == Format::Tiff && depth != Depth::U8;
    let (grey, developer) =
        (restored.pixels.layout.grey, Developer::new(shot, exposure, development, is_wide, depth.is_float()));
    let pixels = corrected(shot, restored, area, depth, &|values| developer.develop(values, grey))?;
    let sensor = &shot.tags.sensor;
    if matches!(reals(sensor, tag::DEFAULT_SCALE)[..], [across, down] if (across / down - 1.0).abs() > 0.001)
    {
        shot.lost.push("the shape of its pixels, which are not square".into());
    }
    if shot.tags.main.has(tag::PRIVATE_DATA) {
        shot.lost.push("the DNG's private data, such as a maker note".into());
    }
    if sensor.has(tag::TONE_MAP) || shot.tags.main.has(tag::TONE_MAP_2) {
        shot.lost.push("the camera's local tone mapping".into());
    }

    let mut metadata = metadata(shot, is_wide);
    metadata.follow(&shot.geometry(area));
    metadata.set_size(area.size);
    let primaries = if is_wide { CICP_BT2020 } else { CICP_BT709 };
    let space = Space::Coded { primaries, transfer: if depth.is_float() { CICP_LINEAR } else { CICP_SRGB } };
    metadata.icc = profile_of(&space, grey).filter(|_| format.holds_photo_metadata());
    let mut picture = Picture::new(Format::Dng, pixels, metadata);
    picture.linear = depth.is_float();
    Ok(picture)
}

/// The camera's light under the white balance, in floats.
pub fn balanced(shot: &mut Shot, restored: Restored, area: Crop) -> Result<Picture, PictureError> {
    let gains = shot.colour.balance[..restored.pixels.layout.colours()].repeat(area.size[0]);
    let balance = |values: &mut [f32]| values.iter_mut().zip(&gains).for_each(|(value, gain)| *value *= gain);
    Ok(Picture::new(
        Format::Dng,
        corrected(shot, restored, area, Depth::F32, &balance)?,
        metadata(shot, false),
    ))
}

/// The numbers with which the script of `d4r compare` develops [`balanced`] light into sRGB.
pub fn for_page(shot: &Shot, exposure: &Exposure, asked: Development) -> serde_json::Value {
    let choice = |balance: Option<WhiteBalance>| {
        let Developer { balance: gains, first, matrix, display } =
            Developer::new(shot, exposure, Development { stops: 0.0, balance }, false, false);
        let (name, tone) =
            (balance.map(|balance| balance.to_string()), display.map(|(tone, _)| tone.numbers()));
        serde_json::json!({ "name": name, "balance": gains, "first": first, "matrix": matrix, "tone": tone })
    };
    let kelvins = (2000..7000).step_by(100).chain((7000..=12000).step_by(250));
    let others =
        kelvins.map(|kelvins| WhiteBalance::Kelvins(kelvins as f32)).filter(|_| !shot.is_monochrome());
    let choices = Vec::from_iter([asked.balance].into_iter().chain(others.map(Some)).map(choice));
    serde_json::json!({ "asShot": shot.colour.balance, "nearlyClipped": NEARLY_CLIPPED, "choices": choices })
}

/// Each row of light gets the file's corrections, and then `finish`.
fn corrected(
    shot: &mut Shot,
    restored: Restored,
    area: Crop,
    depth: Depth,
    finish: &(dyn Fn(&mut [f32]) + Sync),
) -> Result<Raster, PictureError> {
    let corrections =
        Corrections::read(&shot.tags.sensor, tag::OPCODES[2], shot.samples.size(), &mut shot.lost)?;
    let camera = restored.part(area);
    let mut pixels = levels::blank(area.size, camera.layout.grey, depth)?;
    pixels.rows_mut().for_each(|(y, row)| {
        let mut values: Vec<_> =
            levels::row(&camera, y).iter().map(|sample| levels::light(*sample)).collect();
        corrections.apply([area.origin[0], area.origin[1] + y], camera.layout.colours(), &mut values);
        finish(&mut values);
        depth.store(&values, row);
    });
    Ok(pixels)
}

fn metadata(shot: &Shot, is_wide: bool) -> Metadata {
    const SRGB: u64 = 1;
    const AS_THE_PROFILE_SAYS: u64 = 0xFFFF;
    let (mut main, mut metadata) = (shot.tags.main.clone(), Metadata::default());
    let mut take = |tag| main.fields.remove(&tag).map(|field| field.bytes);
    (metadata.xmp, metadata.iptc) = (take(tag::XMP), take(tag::IPTC));
    main.fields.retain(|tag, _| *tag < tag::DNG_VERSION && *tag != tag::ICC);
    if let Some(exif) = main.children.get_mut(&tag::EXIF) {
        // The camera's colour space is that of its JPEGs, and it marks Adobe RGB in this directory.
        exif.children.remove(&tag::INTEROPERABILITY);
        exif.fields.remove(&tag::EXIF_CFA_PATTERN);
        exif.set_numbers(tag::COLOUR_SPACE, SHORT, &[if is_wide { AS_THE_PROFILE_SAYS } else { SRGB }]);
    }
    metadata.exif = Some(main.serialise(false));
    metadata
}

/// A small 8-bit sRGB picture, as stored and with no metadata.
pub fn preview(
    shot: &Shot,
    camera: View,
    exposure: &Exposure,
    development: Development,
) -> Result<Picture, PictureError> {
    let _span = tracing::info_span!("preview").entered();
    let ([width, height], layout) = (camera.size(), camera.layout);
    let cell = width.max(height).div_ceil(PREVIEW_SIDE).min(width).min(height);
    let developer = Developer::new(shot, exposure, development, false, false);
    let mut pixels = levels::blank([width / cell, height / cell], layout.grey, Depth::U8)?;
    pixels.rows_mut().for_each(|(y, row)| {
        let mut columns = vec![0.0; width * layout.colours()];
        for samples in (y * cell..(y + 1) * cell).map(|y| levels::row(&camera, y)) {
            columns.iter_mut().zip(samples).for_each(|(sum, sample)| *sum += levels::light(*sample));
        }
        let means = columns.chunks_exact(cell * layout.colours()).flat_map(|sums| {
            (0..layout.colours())
                .map(|at| sums[at..].iter().step_by(layout.colours()).sum::<f32>() / (cell * cell) as f32)
        });
        let mut values: Vec<_> = means.collect();
        developer.develop(&mut values, layout.grey);
        Depth::U8.store(&values, row);
    });
    Ok(Picture::new(Format::Dng, pixels, Metadata::default()))
}
