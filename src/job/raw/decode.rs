//! From a file's bytes to a [`Shot`], by way of `rawler`.

use rawler::RawImage;
use rawler::imgop::Rect;
use rawler::rawimage::RawPhotometricInterpretation;

use super::colour::Colour;
use super::headroom::Headroom;
use super::pattern::{self, Pattern};
use super::reader::Reader;
use super::tags::Tags;
use super::witness::Preview;
use super::{Shot, damaged, lens, levels, opcodes, samples, tag};
use crate::model::Task;
use crate::picture::metadata::directory::{BYTE, Directory};
use crate::picture::{Crop, PictureError, check_size};

const EXPORT: &str = "export a 16-bit TIFF from a RAW editor, and denoise that";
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
    let mut lost = Vec::new();
    let mut tags = Tags::find(file.as_ref(), max_pixels, &mut lost)?;

    let mut accept = |size @ [width, height]: [usize; 2], pattern: Option<Pattern>| {
        check_size(size, max_pixels)?;
        let (task, bytes) =
            if pattern.is_some() { (Task::Raw, MOSAIC_BYTES) } else { (Task::Denoise, LINEAR_BYTES) };
        admit(task, width * height * bytes);
        Ok::<_, PictureError>(pattern)
    };
    let pattern =
        tags.is_dng.then(|| accept(dng_size(&tags.sensor)?, dng_pattern(&tags.sensor)?)).transpose()?;
    let unpacked = if tags.is_dng { samples::unpacked(file.as_ref(), &tags)? } else { None };
    let reader = Reader::new(unpacked.unwrap_or_else(|| {
        let mut copy = file.as_ref().to_vec();
        samples::hide_table(&mut copy, &tags.sensor);
        copy
    }))?;
    let decode =
        |header_only| reader.ask(move |decoder, source, first| decoder.raw_image(source, first, header_only));
    let mut accept_image = |image: &RawImage| accept([image.width, image.height], maker_pattern(image)?);
    // Not every one of rawler's decoders can stop at the header.
    let early =
        pattern.is_none().then(|| decode(true).ok()).flatten().map(|it| accept_image(&it)).transpose()?;
    let (mut checked, mut preview, bytes) = (Ok(()), None, file.as_ref());
    let image = rayon::in_place_scope(|scope| {
        scope.spawn(|_| checked = samples::check(bytes, &tags));
        scope.spawn(|_| preview = Preview::find(bytes, &tags));
        decode(false)
    });
    let mut image = checked.and(image)?;
    let pattern = match pattern {
        Some(own) => own,
        None if early.is_some() => maker_pattern(&image)?,
        None => accept_image(&image)?,
    };
    let (active, frame) = areas(&image)?;
    if tags.is_dng {
        opcodes::map_stored(&tags.sensor, &mut image)?;
        samples::apply_table(&mut image.data, &tags.sensor);
    } else {
        lost.extend(
            bytes
                .get(6..14)
                .filter(|magic| *magic == b"HEAPCCDR")
                .map(|_| "the CRW's EXIF, such as its date and exposure".into()),
        );
        add_makers_tags(&reader, &image, &mut tags, &mut lost);
        lens::translate(bytes, active.size, frame, &mut tags, &mut lost);
        levels::raise_white(&mut image, &mut tags);
    }
    drop((reader, file));

    opcodes::repair_pixels(&tags.sensor, &mut image, &mut lost)?;
    let samples = levels::scale(&image, active, &tags, &mut lost)?;
    let colour = Colour::of(&tags.main, pattern.is_none() && image.cpp == 1);
    let headroom = pattern.as_ref().filter(|_| !tags.is_dng).and_then(|_| Headroom::of(&image));
    let mut shot = Shot {
        samples,
        pattern,
        frame,
        colour,
        tags,
        lost,
        is_unlike_its_preview: false,
        tone: None,
        headroom,
    };
    preview.inspect(|preview| preview.compare(&mut shot));
    Ok(shot)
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

fn add_makers_tags(reader: &Reader, image: &RawImage, tags: &mut Tags, lost: &mut Vec<String>) {
    tags.take_lens_from_note();
    // This reads the decoder's whole catalogue of lenses.
    if !tags.names_lens() {
        match reader.ask(|decoder, source, first| decoder.raw_metadata(source, first)) {
            Ok(metadata) => tags.add_exif(&metadata),
            Err(_) => lost.push("the lens's name".into()),
        }
    }
    match reader.ask(|decoder, source, first| decoder.xpacket(source, first)) {
        Ok(xmp) => xmp.into_iter().for_each(|xmp| tags.main.set_bytes(tag::XMP, BYTE, xmp)),
        Err(_) => lost.push("damaged XMP".into()),
    }
    tags.add_camera(image);
    if reader.ask(|decoder, _, _| decoder.raw_image_count()).is_ok_and(|count| count > 1) {
        lost.push("the frames after the first".into());
    }
}
