//! One decoded tile, and its way from YCbCr to RGB.

use super::Fault;
use crate::picture::PictureError;

/// ITU-T H.273's number for planes of green, blue and red.
const IDENTITY: u16 = 0;

#[derive(Clone, Copy)]
pub struct Matrix {
    /// As ITU-T H.273 numbers them.
    pub code: u16,
    pub full_range: bool,
}

impl Matrix {
    /// Of red and of blue in luma. An unspecified matrix is JPEG's.
    fn weights(self) -> Option<[f32; 2]> {
        match self.code {
            1 => Some([0.2126, 0.0722]),
            IDENTITY | 2 | 5 | 6 => Some([0.299, 0.114]),
            4 => Some([0.3, 0.11]),
            7 => Some([0.212, 0.087]),
            9 => Some([0.2627, 0.0593]),
            _ => None,
        }
    }
}

pub struct Planes {
    /// Luma, Cb and Cr, each row by row. Grey has empty chroma.
    pub samples: [Vec<u16>; 3],
    /// The widths of luma and of chroma.
    pub widths: [usize; 2],
    /// Whether chroma has half the columns, and half the rows.
    pub halved: [bool; 2],
    pub bits: u8,
    pub matrix: Matrix,
}

impl Planes {
    pub fn check(&self, [width, height]: [usize; 2]) -> Result<(), Fault> {
        if self.widths[0] < width || self.samples[0].len() < self.widths[0] * height {
            return Err("a tile is smaller than the file says".into());
        }
        let unknown =
            || PictureError::unsupported(format!("colour matrix {}", self.matrix.code), None).into();
        self.matrix.weights().map(drop).ok_or_else(unknown)
    }

    /// Fills pixels of one channel with luma, and those of three with RGB. Each chroma sample serves
    /// the pixels that it covers, as in libheif.
    pub fn colour_row<'a>(&self, y: usize, pixels: impl Iterator<Item = &'a mut [f32]>) {
        let (step, largest) = ((1 << (self.bits - 8)) as f32, ((1 << self.bits) - 1) as f32);
        let [black, span, chroma_span] = if self.matrix.full_range {
            [0.0, largest, largest]
        } else {
            [16.0, 219.0, 224.0].map(|code| code * step)
        };
        let level = |sample: u16| (f32::from(sample) - black) * span.recip();
        let [of_red, of_blue] = self.matrix.weights().unwrap_or_default();
        let [right, down] = self.halved.map(usize::from);
        let chroma_start = (y >> down) * self.widths[1];
        for ((x, pixel), luma) in pixels.enumerate().zip(&self.samples[0][y * self.widths[0]..]) {
            let chroma = [1, 2].map(|plane| self.samples[plane].get(chroma_start + (x >> right)).copied());
            match (pixel, level(*luma), chroma) {
                ([red, green, blue], luma, [Some(cb), Some(cr)]) if self.matrix.code == IDENTITY => {
                    [*red, *green, *blue] = [level(cr), luma, level(cb)];
                }
                ([red, green, blue], luma, [Some(cb), Some(cr)]) => {
                    let [cb, cr] =
                        [cb, cr].map(|sample| (f32::from(sample) - 128.0 * step) * chroma_span.recip());
                    (*red, *blue) = (luma + (2.0 - 2.0 * of_red) * cr, luma + (2.0 - 2.0 * of_blue) * cb);
                    *green = (luma - of_red * *red - of_blue * *blue) * (1.0 - of_red - of_blue).recip();
                }
                (pixel, luma, _) => pixel.fill(luma),
            }
        }
    }
}
