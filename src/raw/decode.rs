//! From a file's bytes to a [`Shot`], by way of `rawler`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rawler::decoders::{Decoder, FormatHint, RawDecodeParams};
use rawler::imgop::Rect;
use rawler::rawimage::RawPhotometricInterpretation;
use rawler::rawsource::RawSource;
use rawler::{RawImage, RawlerError};

use super::colour::Colour;
use super::pattern::{self, Pattern};
use super::tags::Tags;
use super::{Shot, damaged, levels, opcodes, tag};
use crate::model::Task;
use crate::picture::metadata::directory::{BYTE, Directory};
use crate::picture::{Crop, PictureError, check_size};

const EXPORT: &str = "export a 16-bit TIFF from a RAW editor, and denoise that";
const CONVERT: &str = "convert the file to DNG, or export a 16-bit TIFF from a RAW editor, and denoise that";
/// At most, for a pixel of a mosaic: its sample, its restored colours, and their compressed or developed form.
const MOSAIC_BYTES: usize = 14;
/// The same where they are restored as floats.
const LINEAR_BYTES: usize = 36;

pub fn decode(
    file: impl AsRef<[u8]>,
    max_pixels: u64,
    admit: &mut dyn FnMut(Task, usize),
) -> Result<Shot, PictureError> {
    let _span = tracing::info_span!("decode").entered();
    let (source, first, mut lost) =
        (RawSource::new_from_slice(file.as_ref()), RawDecodeParams::default(), Vec::new());
    drop(file);
    let mut tags = Tags::find(&source, max_pixels, &mut lost)?;
    let decoder = contained(|| rawler::get_decoder(&source))?;

    let mut accept = |size @ [width, height]: [usize; 2], pattern: Option<Pattern>| {
        check_size(size, max_pixels)?;
        let (task, bytes) =
            if pattern.is_some() { (Task::Raw, MOSAIC_BYTES) } else { (Task::Denoise, LINEAR_BYTES) };
        admit(task, width * height * bytes);
        Ok::<_, PictureError>(pattern)
    };
    let decode = |header_only| contained(|| decoder.raw_image(&source, &first, header_only));
    let mut accept_image = |image: &RawImage| accept([image.width, image.height], maker_pattern(image)?);
    let (mut image, pattern) = if tags.is_dng {
        let pattern = accept(dng_size(&tags.sensor)?, dng_pattern(&tags.sensor)?)?;
        (decode(false)?, pattern)
    } else {
        // Not every one of rawler's decoders can stop at the header.
        let early = decode(true).ok().map(|header| accept_image(&header)).transpose()?;
        let image = decode(false)?;
        let pattern = if early.is_some() { maker_pattern(&image)? } else { accept_image(&image)? };
        add_makers_tags(&*decoder, &source, &image, &mut tags, &mut lost);
        (image, pattern)
    };
    drop((decoder, source));

    let (active, frame) = areas(&image)?;
    opcodes::repair_pixels(&tags.sensor, &mut image, &mut lost)?;
    let samples = levels::scale(&image, active, &tags, &mut lost)?;
    let colour = Colour::of(&tags.main, pattern.is_none() && image.cpp == 1);
    Ok(Shot { samples, pattern, frame, colour, tags, lost })
}

/// `rawler` panics on many damaged files.
fn contained<T>(work: impl FnOnce() -> rawler::Result<T>) -> Result<T, PictureError> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(RawlerError::Unsupported { make, model, .. })) if make.is_empty() && model.is_empty() => {
            Err(damaged("it does not say which camera it is from"))
        }
        Ok(Err(RawlerError::Unsupported { what, make, model, .. })) => {
            let camera = if model.starts_with(&make) { model } else { format!("{make} {model}") };
            let what = format!("this RAW file of the {} ({})", camera.escape_debug(), what.escape_debug());
            Err(PictureError::unsupported(what, CONVERT))
        }
        Ok(Err(RawlerError::DecoderFailed(cause))) => Err(damaged(cause.escape_debug())),
        Err(_) => Err(damaged("its data cannot be decoded")),
    }
}

fn dng_size(sensor: &Directory) -> Result<[usize; 2], PictureError> {
    match sensor.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1) {
        1 => {}
        3 if !sensor.has(tag::CFA_PATTERN) => {}
        count => return Err(PictureError::unsupported(format!("a DNG of {count} samples a pixel"), EXPORT)),
    }
    Ok([tag::WIDTH, tag::HEIGHT].map(|side| sensor.number(side).unwrap_or(0) as usize))
}

/// A DNG's pattern starts at its active area.
fn dng_pattern(sensor: &Directory) -> Result<Option<Pattern>, PictureError> {
    if sensor.number(tag::PHOTOMETRIC) != Some(tag::MOSAIC) {
        return Ok(None);
    }
    let colours = sensor.numbers(tag::CFA_PATTERN);
    let is_plain = sensor.number(tag::CFA_LAYOUT).unwrap_or(1) == 1
        && sensor.bytes(tag::CFA_PLANE_COLOURS).is_none_or(|planes| planes == [0, 1, 2]);
    match sensor.numbers(tag::CFA_SIZE)[..] {
        [height, width] if is_plain && height.checked_mul(width) == Some(colours.len() as u64) => {
            known_pattern([width as usize, height as usize], |x, y| colours[y * width as usize + x] as usize)
        }
        _ => Err(other_layout()),
    }
}

fn maker_pattern(image: &RawImage) -> Result<Option<Pattern>, PictureError> {
    let [left, top] = areas(image)?.0.origin;
    match &image.photometric {
        _ if image.fuji_rotation_width.is_some() || !matches!(image.cpp, 1 | 3) => Err(other_layout()),
        RawPhotometricInterpretation::Cfa(filters) if image.cpp == 1 => {
            let cfa = &filters.cfa;
            known_pattern([cfa.width, cfa.height], |x, y| cfa.color_at(top + y, left + x))
        }
        _ => Ok(None),
    }
}

fn known_pattern(
    size: [usize; 2],
    colour: impl Fn(usize, usize) -> usize,
) -> Result<Option<Pattern>, PictureError> {
    Pattern::new(size, colour).map(Some).ok_or_else(other_layout)
}

fn other_layout() -> PictureError {
    PictureError::unsupported("a sensor layout other than Bayer and X-Trans", EXPORT)
}

/// The active area among the stored samples, and the frame within it.
fn areas(image: &RawImage) -> Result<(Crop, Crop), PictureError> {
    let within = |outer: Crop, inner: Option<Rect>| {
        let Some(Rect { p, d }) = inner else { return outer };
        let end = |axis: usize| outer.origin[axis] + outer.size[axis];
        let clamp = |at: [usize; 2]| [0, 1].map(|axis| at[axis].clamp(outer.origin[axis], end(axis)));
        let (origin, end) = (clamp([p.x, p.y]), clamp([p.x.saturating_add(d.w), p.y.saturating_add(d.h)]));
        Crop { origin, size: [0, 1].map(|axis| end[axis] - origin[axis]) }
    };
    let active = within(Crop { origin: [0, 0], size: [image.width, image.height] }, image.active_area);
    let frame = within(active, image.crop_area);
    if active.size.iter().any(|side| *side < pattern::PERIOD) || frame.size.contains(&0) {
        return Err(damaged("its active area or its crop holds next to nothing"));
    }
    Ok((active, Crop { origin: [0, 1].map(|axis| frame.origin[axis] - active.origin[axis]), ..frame }))
}

fn add_makers_tags(
    decoder: &dyn Decoder,
    source: &RawSource,
    image: &RawImage,
    tags: &mut Tags,
    lost: &mut Vec<String>,
) {
    let first = RawDecodeParams::default();
    // This reads the decoder's whole catalogue of lenses.
    if !tags.names_lens() {
        match contained(|| decoder.raw_metadata(source, &first)) {
            Ok(metadata) => tags.add_exif(&metadata),
            Err(_) => lost.push("the lens's name".into()),
        }
    }
    match contained(|| decoder.xpacket(source, &first)) {
        Ok(xmp) => xmp.into_iter().for_each(|xmp| tags.main.set_bytes(tag::XMP, BYTE, xmp)),
        Err(_) => lost.push("damaged XMP".into()),
    }
    tags.add_camera(image);
    if contained(|| decoder.raw_image_count()).is_ok_and(|count| count > 1) {
        lost.push("the frames after the first".into());
    }
    // These makers keep them beside the sensor's data, each in a form of its own.
    if matches!(decoder.format_hint(), FormatHint::ARW | FormatHint::RAF | FormatHint::RW2) {
        lost.push("any built-in lens corrections".into());
    }
}
