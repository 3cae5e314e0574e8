//! HEIC's tiles, through `heifer-hevc-dec`.

use heifer_hevc_dec::Error;
use heifer_hevc_dec::decoder::{DecodeOptions, decode_picture};

use super::Fault;
use super::planes::{Matrix, Planes};
use crate::picture::PictureError;

pub fn decode(stream: &[u8], most_pixels: usize) -> Result<Planes, Fault> {
    let unsupported = |what| PictureError::unsupported(format!("HEIC with {what}"), None).into();
    let options = DecodeOptions { verify_hash: true, max_pixels: most_pixels as u64, ..Default::default() };
    let frame = decode_picture(stream, options).map_err(|error| match error {
        Error::Unimplemented(what) => unsupported(what),
        error => Fault::Damaged(error.to_string()),
    })?;
    if frame.chroma_format != 0 && frame.bit_depth[0] != frame.bit_depth[1] {
        return Err(unsupported("luma and chroma of different depths"));
    }
    Ok(Planes {
        samples: frame.planes,
        widths: [frame.widths[0] as usize, frame.widths[1] as usize],
        halved: [frame.chroma_format < 3, frame.chroma_format == 1],
        bits: frame.bit_depth[0],
        matrix: Matrix { code: frame.matrix_coeffs.into(), full_range: frame.full_range },
    })
}
