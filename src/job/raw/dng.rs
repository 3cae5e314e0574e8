//! Writes a linear DNG: a JPEG preview under the shot's tags, and below it the camera's colours in tiles.

use rayon::prelude::*;

use super::tags::{Tags, reals, set_reals, set_text};
use super::{Shot, levels, lossless, tag};
use crate::job::{Blend, Development, Request};
use crate::measure::probes::quantile;
use crate::picture::metadata::directory::{
    BYTE, Directory, LONG, RATIONAL, SHORT, SIGNED_RATIONAL, UNDEFINED,
};
use crate::picture::{Encoding, Format, Picture, PictureError, View};

/// darktable ignores the black level of a linear DNG, but measures it where there are masked rows.
const MASKED_ROWS: usize = 2;
const LEAST_BLACK: u16 = 128;
const JPEG: u64 = 7;
/// These are placed relative to the whole active area.
const PLACED_TAGS: [u16; 3] = [tag::USER_CROP, tag::OPCODES[2], tag::TONE_MAP];
const UNPLACED_TAGS: [u16; 4] =
    [tag::NOISE_REDUCTION, tag::DEFAULT_SCALE, tag::BEST_QUALITY_SCALE, tag::ANTI_ALIAS_STRENGTH];

/// `pixels` are the whole active area, unless `is_cropped`.
pub fn write(
    shot: &mut Shot,
    pixels: View,
    preview: Picture,
    is_cropped: bool,
    strip: bool,
) -> Result<Vec<Vec<u8>>, PictureError> {
    let _span = tracing::info_span!("write DNG").entered();
    let lowered = unused_room(pixels);
    let mut sensor = sensor_directory(shot, pixels, lowered, is_cropped);
    let mut main = shot.tags.main.clone();
    if strip {
        strip_tags(&mut main);
    }
    move_maker_note(&mut main);
    let version = main.bytes(tag::DNG_VERSION).unwrap_or_default().max(&[1, 4, 0, 0]).to_vec();
    main.set_bytes(tag::DNG_VERSION, BYTE, version);
    main.set_bytes(
        tag::DNG_BACKWARD_VERSION,
        BYTE,
        vec![1, if tag::OPCODES.iter().any(|list| sensor.has(*list)) { 3 } else { 1 }, 0, 0],
    );
    describe_preview(&mut main, &preview);

    let preview = preview
        .encode(&Encoding { quality: Some(90), ..Encoding::new(Format::Jpeg) }, &mut Vec::new())?
        .concat();
    let tiles = compress(pixels, lowered);
    let lengths: Vec<_> = tiles.iter().map(|tile| tile.len() as u64).collect();
    main.set_numbers(tag::STRIP_BYTE_COUNTS, LONG, &[preview.len() as u64]);
    sensor.set_numbers(tag::TILE_BYTE_COUNTS, LONG, &lengths);
    let mut head = |length: usize| {
        let place = |end: &mut u64, length: &u64| Some(std::mem::replace(end, *end + length));
        let offsets: Vec<_> = lengths.iter().scan((length + preview.len()) as u64, place).collect();
        main.set_numbers(tag::STRIP_OFFSETS, LONG, &[length as u64]);
        sensor.set_numbers(tag::TILE_OFFSETS, LONG, &offsets);
        main.children.insert(tag::SUB_IMAGES, sensor.clone());
        main.serialise(false)
    };
    // The head's length does not depend on the offsets in it.
    let length = head(0).len();
    let head = head(length);
    if (length + preview.len()) as u64 + lengths.iter().sum::<u64>() > u32::MAX.into() {
        return Err(PictureError::DoesNotFit {
            what: "the result".into(),
            format: Format::Dng,
            holds: "4 GB".into(),
        });
    }
    Ok([head, preview].into_iter().chain(tiles).collect())
}

/// Puts into the shot's tags what has been done to it, and the corrections that an editor is to start from.
pub fn record(shot: &mut Shot, request: &Request) {
    let (Development { stops, balance }, Blend { strength, luma, chroma }) =
        (request.development, request.blend);
    let (baseline, is_monochrome) = (shot.tags.baseline_exposure(), shot.is_monochrome());
    let Tags { main, sensor, .. } = &mut shot.tags;
    set_text(main, tag::SOFTWARE, concat!("d4r ", env!("CARGO_PKG_VERSION")));
    if stops != 0.0 || !main.has(tag::BASELINE_EXPOSURE) {
        set_reals(main, tag::BASELINE_EXPOSURE, SIGNED_RATIONAL, &[baseline + stops]);
    }
    if balance.is_some() && !is_monochrome {
        main.fields.remove(&tag::AS_SHOT_WHITE_XY);
        set_reals(main, tag::AS_SHOT_NEUTRAL, RATIONAL, &shot.colour.balance_for(balance).map(f32::recip));
    }
    // So that an editor does not denoise it again by default.
    let earlier = reals(sensor, tag::NOISE_REDUCTION).first().copied().unwrap_or(0.0);
    set_reals(sensor, tag::NOISE_REDUCTION, RATIONAL, &[earlier.max(strength * (luma + chroma) / 2.0)]);
}

/// How far all samples can be lowered. A high black level makes LibRaw dim a linear DNG and tint its
/// highlights, so only as much room stays below black as the darkest rows use.
fn unused_room(pixels: View) -> u16 {
    let darkest = |y| f32::from(levels::row(&pixels, y).iter().copied().min().unwrap_or(0));
    let rows: Vec<_> = (0..pixels.layout.height).into_par_iter().map(darkest).collect();
    (quantile(rows.into_iter(), 0.05) as u16).min(levels::BLACK - LEAST_BLACK)
}

/// TIFF asks for a multiple of 16, and LibRaw misreads a tile that is wider than the picture.
fn tile_side(pixels: View) -> usize {
    let width = pixels.layout.width;
    if width < 16 { width } else { (width / 16 * 16).min(256) }
}

fn compress(pixels: View, lowered: u16) -> Vec<Vec<u8>> {
    let side = tile_side(pixels);
    let ([width, height], channels) = (pixels.size(), pixels.layout.colours());
    let (across, black) = (width.div_ceil(side), [levels::BLACK; 3]);
    let tile = |index: usize| {
        let (left, top) = (index % across * side, index / across * side);
        lossless::tile(side, channels, lowered, |y| match top + y < height {
            true => &levels::row(&pixels, top + y)[left * channels..width.min(left + side) * channels],
            false => &black[..channels],
        })
    };
    (0..across * (height + MASKED_ROWS).div_ceil(side)).into_par_iter().map(tile).collect()
}

fn sensor_directory(shot: &mut Shot, pixels: View, lowered: u16, is_cropped: bool) -> Directory {
    let (own, mut sensor) = (&shot.tags.sensor, shot.tags.main.empty_like());
    let ([width, height], channels) = (pixels.size().map(|side| side as u64), pixels.layout.colours());
    let stored_height = height + MASKED_ROWS as u64;
    let (origin, size) =
        if is_cropped { ([0, 0], pixels.size()) } else { (shot.frame.origin, shot.frame.size) };
    for (tag, kind, numbers) in [
        (tag::SUBFILE_TYPE, LONG, &[0][..]),
        (tag::WIDTH, LONG, &[width]),
        (tag::HEIGHT, LONG, &[stored_height]),
        (tag::BITS_PER_SAMPLE, SHORT, &[16; 3][..channels]),
        (tag::COMPRESSION, SHORT, &[JPEG]),
        (tag::PHOTOMETRIC, SHORT, &[tag::LINEAR_RAW]),
        (tag::SAMPLES_PER_PIXEL, SHORT, &[channels as u64]),
        (tag::PLANAR, SHORT, &[1]),
        (tag::TILE_WIDTH, LONG, &[tile_side(pixels) as u64]),
        (tag::TILE_HEIGHT, LONG, &[tile_side(pixels) as u64]),
        (tag::BLACK_LEVEL, SHORT, &[(levels::BLACK - lowered).into(); 3][..channels]),
        (tag::WHITE_LEVEL, SHORT, &[(levels::WHITE - lowered).into(); 3][..channels]),
        (tag::ACTIVE_AREA, LONG, &[0, 0, height, width]),
        (tag::MASKED_AREAS, LONG, &[height, 0, stored_height, width]),
        (tag::CROP_ORIGIN, LONG, &origin.map(|at| at as u64)),
        (tag::CROP_SIZE, LONG, &size.map(|side| side as u64)),
    ] {
        sensor.set_numbers(tag, kind, numbers);
    }
    if let Some(headroom) = shot.headroom {
        let stored = [levels::BLACK, levels::WHITE].map(|level| level - lowered);
        sensor.set_bytes(tag::OPCODES[0], UNDEFINED, headroom.opcodes(pixels.size(), stored));
    }
    let is_kept = |tag: &u16| UNPLACED_TAGS.contains(tag) || PLACED_TAGS.contains(tag) && !is_cropped;
    sensor
        .fields
        .extend(own.fields.iter().filter(|(tag, _)| is_kept(tag)).map(|(tag, field)| (*tag, field.clone())));
    if is_cropped {
        let has_map = shot.tags.main.fields.remove(&tag::TONE_MAP_2).is_some() || own.has(tag::TONE_MAP);
        if has_map || own.has(tag::OPCODES[2]) {
            shot.lost.push("the lens corrections or tone map, which fit only the whole picture".into());
        }
    }
    sensor
}

fn describe_preview(main: &mut Directory, preview: &Picture) {
    let ([width, height], channels) = (preview.size().map(|side| side as u64), preview.layout().colours());
    // Grey with a gamma of 2.2, or sRGB as YCbCr.
    let (photometric, colour_space) = if preview.is_grey() { (1, 1) } else { (6, 2) };
    for (tag, kind, numbers) in [
        (tag::SUBFILE_TYPE, LONG, &[1][..]),
        (tag::WIDTH, LONG, &[width]),
        (tag::HEIGHT, LONG, &[height]),
        (tag::BITS_PER_SAMPLE, SHORT, &[8; 3][..channels]),
        (tag::COMPRESSION, SHORT, &[JPEG]),
        (tag::PHOTOMETRIC, SHORT, &[photometric]),
        (tag::SAMPLES_PER_PIXEL, SHORT, &[channels as u64]),
        (tag::ROWS_PER_STRIP, LONG, &[height]),
        (tag::PLANAR, SHORT, &[1]),
        (tag::PREVIEW_COLOUR_SPACE, LONG, &[colour_space]),
    ] {
        main.set_numbers(tag, kind, numbers);
    }
    if !preview.is_grey() {
        main.set_numbers(tag::YCBCR_SUBSAMPLING, SHORT, &[1, 1]);
    }
}

/// Leaves what an editor renders by.
fn strip_tags(main: &mut Directory) {
    let is_personal = |tag| matches!(tag, tag::CAMERA_SERIAL_NUMBER | tag::PRIVATE_DATA | tag::ORIGINAL_NAME);
    main.children.clear();
    main.fields.retain(|&tag, _| {
        matches!(tag, tag::MAKE | tag::MODEL | tag::ORIENTATION | tag::SOFTWARE)
            || tag >= tag::DNG_VERSION && !is_personal(tag)
    });
}

/// A maker note may hold offsets into its old file. Adobe's wrapper records where it was, and readers know it.
fn move_maker_note(main: &mut Directory) {
    if main.has(tag::PRIVATE_DATA) || main.number(tag::MAKER_NOTE_SAFETY) == Some(1) {
        return;
    }
    let Some(note) = main.children.get_mut(&tag::EXIF).and_then(|exif| exif.fields.remove(&tag::MAKER_NOTE))
    else {
        return;
    };
    let [length, offset] =
        [note.bytes.len() + 6, note.offset.unwrap_or(0)].map(|count| (count as u32).to_be_bytes());
    let order = if main.big_endian { b"MM" } else { b"II" };
    let mut data = [&b"Adobe\0MakN"[..], &length, order, &offset, &note.bytes].concat();
    data.resize(data.len().next_multiple_of(2), 0);
    main.set_bytes(tag::PRIVATE_DATA, BYTE, data);
}
