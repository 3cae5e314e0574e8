//! The lens corrections in a maker's own format. No maker has published theirs. Distortion and colour fringes become
//! a DNG's opcode where public descriptions agree on the tables, and the rest is named as lost.

mod fujifilm;
mod sony;
mod warp;

use super::tag;
use super::tags::Tags;
use crate::picture::metadata::directory::UNDEFINED;
use crate::picture::{Crop, Images};
use warp::{Curve, Warp};

const NIKON_CORRECTIONS: u16 = 0xC7D5;
const UNKNOWN: &str = "any built-in lens corrections";
const DISTORTION: &str = "the built-in correction of lens distortion";
const FRINGES: &str = "the built-in correction of colour fringes";
const VIGNETTING: &str = "the built-in correction of vignetting";

/// What was understood of a file's tables. A radius of 1 is the frame's corner.
#[derive(Default)]
struct Tables {
    /// By the radius in the corrected picture: how many times as far out its green lies on the sensor.
    distortion: Option<Curve>,
    /// By the radius on the sensor: how many times as far out as green its red and its blue lie.
    fringes: Option<[Curve; 2]>,
    lost: Vec<&'static str>,
}

/// `active` is the size of the active area, in which `frame` lies.
pub fn translate(file: &[u8], active: [usize; 2], frame: Crop, tags: &mut Tags, lost: &mut Vec<String>) {
    let images = Images::of(&file.into()).directories;
    let make = tags.main.bytes(tag::MAKE).unwrap_or_default();
    let tables = if make.starts_with(b"SONY") {
        sony::tables(&images, active, frame.size)
    } else if file.starts_with(b"FUJIFILM") {
        fujifilm::tables(file, &tags.main, frame.size)
    } else if images.iter().any(|image| image.has(NIKON_CORRECTIONS)) {
        return lost.push("the built-in lens corrections".into());
    } else if make.starts_with(b"OLYMPUS") || make.starts_with(b"OM ") || file.starts_with(b"IIU") {
        None
    } else {
        return;
    };
    let Some(tables) = tables else { return lost.push(UNKNOWN.into()) };
    if tables.distortion.is_some() || tables.fringes.is_some() {
        match Warp::fitted(tables.distortion, tables.fringes, frame.size) {
            Some(warp) => tags.sensor.set_bytes(tag::OPCODES[2], UNDEFINED, warp.opcodes(active, frame)),
            None => return lost.push("the built-in lens corrections, which no DNG opcode can follow".into()),
        }
    }
    lost.extend(tables.lost.into_iter().map(String::from));
}

/// From the centre to a corner, in pixels.
fn radius([width, height]: [usize; 2]) -> f64 {
    (width as f64).hypot(height as f64) / 2.0
}
