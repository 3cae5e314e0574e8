//! The parsers under test. They are private to d4r, so their sources are compiled in here.

#![allow(dead_code, unused_imports, reason = "only the parsers are used")]

#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/picture/mod.rs"]
mod picture;

pub use error::Error;
pub use model::Model;
use picture::{Encoding, Format, Picture, PictureError};

const MAX_PIXELS: u64 = 1 << 14;
const JPEG: &[u8] = include_bytes!("../../tests/inputs/variants/tiny.jpg");

fn decode(bytes: &[u8]) -> Result<Picture, PictureError> {
    static ONE_THREAD: std::sync::Once = std::sync::Once::new();
    ONE_THREAD.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap()
    });
    Picture::decode(bytes, MAX_PIXELS, &mut |_, _| Ok(()))
}

/// Whatever is read must be writable, and what is written must read back at the same size.
pub fn rewrite(bytes: &[u8]) {
    let Ok(picture) = decode(bytes) else { return };
    let size = picture.shown_size();
    let formats = [Format::Png, Format::Jpeg, Format::Tiff, Format::WebP, Format::Pam];
    let encoding = Encoding {
        strip: bytes.len().is_multiple_of(7),
        ..Encoding::new(formats[bytes.len() % formats.len()])
    };
    if encoding.check_size(size).is_ok() {
        let file = picture.encode(&encoding, &mut Vec::new()).unwrap().concat();
        assert_eq!(decode(&file).unwrap().shown_size(), size);
    }
}

/// A small JPEG with one more segment.
pub fn jpeg_with(marker: u8, prefix: &[u8], data: &[u8]) -> Vec<u8> {
    let data = &data[..data.len().min(60_000)];
    let length = (2 + prefix.len() + data.len()) as u16;
    [&JPEG[..2], &[0xFF, marker], &length.to_be_bytes(), prefix, data, &JPEG[2..]].concat()
}
