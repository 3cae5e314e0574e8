//! The sensor's data where `rawler` reads it wrongly or too trustingly.

use rawler::RawImageData;
use rayon::prelude::*;

use super::lossless::Scan;
use super::tags::Tags;
use super::{damaged, tag};
use crate::picture::metadata::directory::{Directory, LONG, SHORT};
use crate::picture::{Crop, Images, PictureError};

const LOSSLESS_JPEG: u64 = 7;
const GOPRO: u64 = 9;
const JPEG_XL: u64 = 52546;

/// A strip or a tile.
struct Piece<'a> {
    data: &'a [u8],
    /// In samples, not pixels. Its rows are whole, and it ends with the picture's last.
    place: Crop,
}

impl Piece<'_> {
    fn samples(&self) -> usize {
        self.place.size.iter().product()
    }
}

fn row_samples(sensor: &Directory) -> usize {
    (sensor.number(tag::WIDTH).unwrap_or(0) * sensor.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1)) as usize
}

fn pieces<'a>(file: &'a [u8], sensor: &Directory) -> Vec<Piece<'a>> {
    let number = |tag| sensor.number(tag).map(|number| number.clamp(1, u32::MAX.into()) as usize);
    let (width, height) = (row_samples(sensor).max(1), number(tag::HEIGHT).unwrap_or(1));
    let (across, down, starts, lengths) = match number(tag::TILE_WIDTH) {
        Some(across) => {
            let samples = across * number(tag::SAMPLES_PER_PIXEL).unwrap_or(1);
            (samples, number(tag::TILE_HEIGHT), tag::TILE_OFFSETS, tag::TILE_BYTE_COUNTS)
        }
        None => (width, number(tag::ROWS_PER_STRIP), tag::STRIP_OFFSETS, tag::STRIP_BYTE_COUNTS),
    };
    let down = down.unwrap_or(height);
    let origins = (0..height).step_by(down).flat_map(|y| (0..width).step_by(across).map(move |x| [x, y]));
    let piece = |(origin @ [_, y], (start, length)): ([usize; 2], (u64, u64))| Piece {
        data: file.get(start as usize..start.saturating_add(length) as usize).unwrap_or_default(),
        place: Crop { origin, size: [across, down.min(height - y)] },
    };
    origins.zip(sensor.numbers(starts).into_iter().zip(sensor.numbers(lengths))).map(piece).collect()
}

/// Refuses a DNG or a CR2 whose lossless JPEG is damaged.
pub fn check(file: &[u8], tags: &Tags) -> Result<(), PictureError> {
    let _span = tracing::info_span!("check samples").entered();
    let check = |data, wanted| Scan::find(data).map_or(Ok(()), |scan| scan.decode(wanted, |_| ()));
    if tags.is_dng && tags.sensor.number(tag::COMPRESSION) == Some(LOSSLESS_JPEG) {
        return pieces(file, &tags.sensor)
            .into_par_iter()
            .try_for_each(|piece| check(piece.data, piece.samples()));
    }
    let images =
        if file.get(8..10) == Some(b"CR") { Images::of(&file.into()).directories } else { Vec::new() };
    let mut starts = images.iter().filter_map(|image| file.get(image.number(tag::STRIP_OFFSETS)? as usize..));
    starts.try_for_each(|data| check(data, usize::MAX))
}

/// A DNG with restart markers or JPEG XL, as one with the same tags and plain samples. `None` for any other.
pub fn unpacked(file: &[u8], tags: &Tags) -> Result<Option<Vec<u8>>, PictureError> {
    let (sensor, pieces) = (&tags.sensor, pieces(file, &tags.sensor));
    let (compression, bits) =
        (sensor.number(tag::COMPRESSION), sensor.number(tag::BITS_PER_SAMPLE).unwrap_or(16));
    let is_float = sensor.number(tag::SAMPLE_FORMAT) == Some(3);
    match compression {
        Some(GOPRO) => {
            let advice = "convert it with Adobe DNG Converter or GoPro's gpr_tools, and denoise that";
            return Err(PictureError::unsupported("GoPro's GPR compression (VC-5)", advice));
        }
        Some(LOSSLESS_JPEG)
            if pieces
                .first()
                .and_then(|first| Scan::find(first.data))
                .is_some_and(|it| it.has_restarts()) => {}
        Some(JPEG_XL) if !is_float && bits <= 16 => {}
        _ => return Ok(None),
    }
    let decode = |piece: &Piece| {
        let mut samples = Vec::new();
        if compression == Some(JPEG_XL) {
            samples = jpeg_xl(piece, sensor)?;
        } else if let Some(scan) = Scan::find(piece.data) {
            scan.decode(piece.samples(), |row| samples.extend_from_slice(row))?;
        }
        (samples.len() >= piece.samples())
            .then_some(samples)
            .ok_or_else(|| damaged("a tile holds too few samples"))
    };
    let (width, height) = (row_samples(sensor), sensor.number(tag::HEIGHT).unwrap_or(0) as usize);
    if pieces.last().is_none_or(|last| {
        last.place.origin[0] + last.place.size[0] < width
            || last.place.origin[1] + last.place.size[1] < height
    }) {
        return Err(damaged("some of its tiles are missing"));
    }
    let decoded = pieces.par_iter().map(decode).collect::<Result<Vec<_>, _>>()?;
    let mut plain = plain_head(tags, 2 * width * height);
    let start = plain.len();
    plain
        .try_reserve_exact(2 * width * height)
        .map_err(|_| PictureError::OutOfMemory { bytes: 2 * width * height })?;
    plain.resize(start + 2 * width * height, 0);
    for (Piece { place: Crop { origin: [left, top], size: [across, down] }, .. }, samples) in
        pieces.iter().zip(decoded)
    {
        for (y, row) in (*top..).zip(samples.chunks_exact(*across).take(*down)) {
            let places = plain[start..][2 * (y * width + left)..2 * (y + 1) * width].chunks_exact_mut(2);
            let bytes = if sensor.big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
            places.zip(row).for_each(|(place, sample)| place.copy_from_slice(&bytes(*sample)));
        }
    }
    Ok(Some(plain))
}

/// For one strip of so many bytes, which follows it.
fn plain_head(tags: &Tags, bytes: usize) -> Vec<u8> {
    let (mut page, sensor) = (tags.main.clone(), &tags.sensor);
    page.fields.extend(sensor.fields.clone());
    page.fields.retain(|tag, _| !matches!(*tag, tag::TILE_WIDTH..=tag::SUB_IMAGES | tag::LINEARISATION));
    let channels = sensor.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1) as usize;
    if !page.has(tag::WHITE_LEVEL) {
        let white = (1 << sensor.number(tag::BITS_PER_SAMPLE).unwrap_or(16).min(16)) - 1;
        page.set_numbers(tag::WHITE_LEVEL, LONG, &vec![white; channels]);
    }
    page.set_numbers(tag::BITS_PER_SAMPLE, SHORT, &vec![16; channels]);
    page.set_numbers(tag::COMPRESSION, SHORT, &[1]);
    page.set_numbers(tag::ROWS_PER_STRIP, LONG, &sensor.numbers(tag::HEIGHT));
    page.set_numbers(tag::STRIP_BYTE_COUNTS, LONG, &[bytes as u64]);
    page.set_numbers(tag::STRIP_OFFSETS, LONG, &[0]);
    page.set_numbers(tag::STRIP_OFFSETS, LONG, &[page.serialise(false).len() as u64]);
    page.serialise(false)
}

/// Readers differ on whether fewer than 16 bits are scaled up. The white level tells which the writer meant.
fn jpeg_xl(piece: &Piece, sensor: &Directory) -> Result<Vec<u16>, PictureError> {
    let channels = sensor.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1) as usize;
    let most_pixels = (piece.samples() as u64).max(1 << 20) * 4;
    let tile = crate::picture::Picture::decode(piece.data, most_pixels, &mut |_, _| Ok(()))?;
    let layout = tile.layout();
    if (layout.width * layout.channels(), layout.channels()) != (piece.place.size[0], channels) {
        return Err(damaged("a tile is not of the size that its tags give"));
    }
    let own_white = (1 << sensor.number(tag::BITS_PER_SAMPLE).unwrap_or(16)) - 1;
    let is_scaled = !sensor.has(tag::LINEARISATION) && sensor.number(tag::WHITE_LEVEL) > Some(own_white);
    let white = if is_scaled { 65535.0 } else { own_white as f32 };
    Ok((0..layout.height)
        .flat_map(|y| tile.values(0, y, layout.width))
        .map(|value| (value * white).round() as u16)
        .collect())
}

/// Hides a DNG's table of levels from `rawler`, whose dither overflows on it, by giving its tag another number.
pub fn hide_table(file: &mut [u8], sensor: &Directory) {
    let number = if sensor.big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
    let entries =
        file.get_mut(sensor.table.start + 2..sensor.table.end.saturating_sub(4)).unwrap_or_default();
    for entry in entries.chunks_exact_mut(12).filter(|entry| entry[..2] == number(tag::LINEARISATION)) {
        entry[..2].copy_from_slice(&number(u16::MAX));
    }
}

pub fn apply_table(data: &mut RawImageData, sensor: &Directory) {
    let table = sensor.numbers(tag::LINEARISATION);
    if let (RawImageData::Integer(samples), Some(last)) = (data, table.last()) {
        samples
            .par_iter_mut()
            .for_each(|sample| *sample = *table.get(usize::from(*sample)).unwrap_or(last) as u16);
    }
}
