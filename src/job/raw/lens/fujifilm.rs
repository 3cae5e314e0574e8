//! A RAF's tables: a size, some radii on the sensor, and then a value at each radius for each curve.
//!
//! ExifTool names the tags. They are described in <https://github.com/Exiv2/exiv2/pull/1409> and
//! <https://github.com/darktable-org/darktable/pull/14468>.

use super::{Curve, DISTORTION, FRINGES, Tables, VIGNETTING, radius};
use crate::job::raw::tag;
use crate::job::raw::tags::reals;
use crate::picture::metadata::directory::{self, Chain, Directory};

/// Where the header has the offset of the TIFF that holds the sensor's data.
const TIFF_POINTER: usize = 100;
const SENSOR_DIRECTORY: u16 = 0xF000;
const DISTORTION_TABLE: u16 = 0xF00B;
const FRINGE_TABLE: u16 = 0xF00F;
const VIGNETTING_TABLE: u16 = 0xF010;
/// In the maker note.
const CROP_MODE: u16 = 0x104D;

pub fn tables(file: &[u8], main: &Directory, frame: [usize; 2]) -> Option<Tables> {
    let sensor = sensor_directory(file)?;
    let [distortion, fringes, vignetting] = [DISTORTION_TABLE, FRINGE_TABLE, VIGNETTING_TABLE]
        .map(|tag| Vec::from_iter(reals(&sensor, tag).into_iter().map(f64::from)));
    let (radii, [percents]) = columns(&distortion).filter(|_| matches!(distortion.len(), 19 | 23))?;
    // The size is the corner's radius over the count of radii. In a crop mode they are the whole sensor's.
    let is_of_frame = (distortion[0] * radii.len() as f64 / radius(frame) - 1.0).abs() < 0.02;
    if !is_of_frame || crop_mode(main).is_some_and(|mode| mode != 0) {
        return None;
    }
    let mut tables = Tables::default();
    if percents.iter().any(|percent| *percent != 0.0) {
        let factors = percents.iter().map(|percent| 1.0 + percent / 100.0);
        // The value beyond the corner only repeats the last.
        let knots = radii.iter().zip(factors).filter(|(radius, _)| **radius < 1.001);
        tables.distortion = Curve::new(knots.map(|(radius, factor)| [radius / factor, factor]));
        tables.lost.extend(tables.distortion.is_none().then_some(DISTORTION));
    }
    match columns::<2>(&fringes).filter(|_| matches!(fringes.len(), 29 | 31)) {
        Some((_, shifts)) if shifts.concat().iter().all(|shift| *shift == 0.0) => {}
        Some((radii, shifts)) => {
            let [red, blue] = shifts
                .map(|shifts| Curve::new(radii.iter().zip(shifts).map(|(at, shift)| [*at, 1.0 + shift])));
            tables.fringes = red.zip(blue).map(Into::into);
            tables.lost.extend(tables.fringes.is_none().then_some(FRINGES));
        }
        None => tables.lost.extend(sensor.has(FRINGE_TABLE).then_some(FRINGES)),
    }
    let is_dimmed =
        columns(&vignetting).is_some_and(|(_, [percents])| percents.iter().any(|it| *it != 100.0));
    tables.lost.extend(is_dimmed.then_some(VIGNETTING));
    Some(tables)
}

/// The radii, and the values of each curve.
fn columns<const CURVES: usize>(table: &[f64]) -> Option<(&[f64], [&[f64]; CURVES])> {
    let count = table.len().checked_sub(1)? / (CURVES + 1);
    let column = |at: usize| &table[1 + at * count..][..count];
    Some((column(0), std::array::from_fn(|curve| column(curve + 1))))
}

fn sensor_directory(file: &[u8]) -> Option<Directory> {
    let start = u32::from_be_bytes(*file.get(TIFF_POINTER..)?.first_chunk()?);
    let tiff = file.get(start as usize..)?.into();
    let mut chain = Chain::new(&tiff)?;
    chain.at = chain.next(&tiff)?.number(SENSOR_DIRECTORY)? as usize;
    chain.next(&tiff)
}

/// But for its first eight bytes, the note is a TIFF.
fn crop_mode(main: &Directory) -> Option<u64> {
    let note = main.children.get(&tag::EXIF)?.bytes(tag::MAKER_NOTE)?;
    directory::parse(&[b"II*\0", note.get(8..12)?, &note[8..]].concat())?.0.number(CROP_MODE)
}
