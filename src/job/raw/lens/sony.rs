//! An ARW's tables: a count, and then values at even steps from the centre to the corner.
//!
//! ExifTool names the tags. Distortion is described at <https://stannum.io/blog/0PwljB>, and what Adobe's converter
//! makes of the fringes at <https://variousphotography.wordpress.com/2015/05/>.

use super::{Curve, DISTORTION, FRINGES, Tables, VIGNETTING, radius};
use crate::picture::metadata::directory::Directory;

const VIGNETTING_TABLE: u16 = 0x7032;
const FRINGE_TABLE: u16 = 0x7035;
const DISTORTION_SETTING: u16 = 0x7036;
const DISTORTION_TABLE: u16 = 0x7037;
const DISTORTION_UNIT: f64 = 16_384.0;
const FRINGE_UNIT: f64 = 2_048_000.0;
/// Fewer say too little of a curve.
const LEAST_KNOTS: usize = 8;

pub fn tables(images: &[Directory], active: [usize; 2], frame: [usize; 2]) -> Option<Tables> {
    // Older cameras have them only in an enciphered block.
    let sensor = images.iter().find(|image| image.has(DISTORTION_TABLE))?;
    // It is not known which corner counts in a frame of another shape than the sensor's.
    if radius(frame) < 0.97 * radius(active) {
        return None;
    }
    let is_used = |tag| sensor.numbers(tag).iter().skip(1).any(|value| *value != 0);
    let values = |tag, curves: usize| {
        let numbers = sensor.numbers(tag);
        let values = numbers.get(1..)?.get(..*numbers.first()? as usize)?;
        let is_sound = is_used(tag) && values.len() >= curves * LEAST_KNOTS && values.len() % curves == 0;
        is_sound.then(|| Vec::from_iter(values.iter().map(|value| f64::from(*value as i16))))
    };
    // Adobe's programs cannot turn an opcode off, so the photographer's choice counts.
    let is_on = !matches!(sensor.number(DISTORTION_SETTING), Some(0 | 255));
    let distortion =
        values(DISTORTION_TABLE, 1).filter(|_| is_on).and_then(|values| curve(&values, DISTORTION_UNIT));
    let fringes = values(FRINGE_TABLE, 2).and_then(|values| {
        let (red, blue) = values.split_at(values.len() / 2);
        Some([curve(red, FRINGE_UNIT)?, curve(blue, FRINGE_UNIT)?])
    });
    let lost = [
        (is_used(DISTORTION_TABLE) && distortion.is_none()).then_some(DISTORTION),
        (is_used(FRINGE_TABLE) && fringes.is_none()).then_some(FRINGES),
        is_used(VIGNETTING_TABLE).then_some(VIGNETTING),
    ];
    Some(Tables { distortion, fringes, lost: lost.into_iter().flatten().collect() })
}

fn curve(values: &[f64], unit: f64) -> Option<Curve> {
    let last = (values.len() - 1) as f64;
    Curve::new(values.iter().enumerate().map(|(at, value)| [at as f64 / last, 1.0 + value / unit]))
}
