//! TIFF. Its directories are needed for EXIF anyway, and with them strips decode and encode on all cores.

mod compression;
mod pages;
mod predictor;
mod read;
mod storage;
mod write;
mod ycbcr;

pub use pages::Pages;
pub use read::decode;
pub use write::encode;

use crate::picture::Depth;

const WHITE_IS_ZERO: u64 = 0;
const BLACK_IS_ZERO: u64 = 1;
const RGB: u64 = 2;
const PALETTE: u64 = 3;
const CMYK: u64 = 5;
const YCBCR: u64 = 6;

const UNSIGNED: u64 = 1;
const SIGNED: u64 = 2;
const FLOAT: u64 = 3;

const OTHER_CHANNEL: u64 = 0;
const PREMULTIPLIED_ALPHA: u64 = 1;
const STRAIGHT_ALPHA: u64 = 2;

fn sample_format(depth: Depth) -> u64 {
    match depth {
        _ if depth.is_float() => FLOAT,
        _ if depth.is_unsigned() => UNSIGNED,
        _ => SIGNED,
    }
}
