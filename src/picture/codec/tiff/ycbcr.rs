//! TIFF's own YCbCr, outside JPEG: each block of luma samples is followed by one Cb and one Cr.

use crate::picture::metadata::directory::{Directory, tag};

pub struct YCbCr {
    /// Pixels for each chroma sample, across and down.
    block: [usize; 2],
    /// Of red, green and blue in luma.
    weights: [f32; 3],
    /// For each component, the code of 0 and the code of its largest value.
    reference: [f32; 6],
}

impl YCbCr {
    pub fn new(page: &Directory) -> Option<Self> {
        let ratios = |tag| -> Vec<f32> {
            page.numbers(tag)
                .as_chunks()
                .0
                .iter()
                .map(|[above, below]| *above as f32 / *below as f32)
                .collect()
        };
        let block = page.numbers(tag::YCBCR_SUBSAMPLING).try_into().unwrap_or([2, 2]);
        block.iter().all(|side| matches!(side, 1 | 2 | 4)).then(|| Self {
            block: block.map(|side| side as usize),
            weights: ratios(tag::YCBCR_COEFFICIENTS).try_into().unwrap_or([0.299, 0.587, 0.114]),
            reference: (ratios(tag::REFERENCE_BLACK_WHITE).try_into())
                .unwrap_or([0.0, 255.0, 128.0, 255.0, 128.0, 255.0]),
        })
    }

    pub fn is_subsampled(&self) -> bool {
        self.block != [1, 1]
    }

    pub fn stored_bytes(&self, [width, height]: [usize; 2]) -> usize {
        let [across, down] = self.block;
        width.div_ceil(across) * height.div_ceil(down) * (across * down + 2)
    }

    /// Gives each pixel of rows of `width` its own three components.
    pub fn spread(&self, stored: &[u8], width: usize, rows: &mut [u8]) {
        let [across, down] = self.block;
        let lumas = across * down;
        for (at, pixel) in rows.as_chunks_mut().0.iter_mut().enumerate() {
            let (x, y) = (at % width, at / width);
            let block = &stored[(y / down * width.div_ceil(across) + x / across) * (lumas + 2)..];
            *pixel = [block[y % down * across + x % across], block[lumas], block[lumas + 1]];
        }
    }

    pub fn convert(&self, pixel: &mut [u8]) {
        let [luma, cb, cr] = [(0, 255.0), (1, 127.0), (2, 127.0)].map(|(at, largest): (usize, f32)| {
            let (zero, top) = (self.reference[2 * at], self.reference[2 * at + 1]);
            (f32::from(pixel[at]) - zero) * largest / (top - zero)
        });
        let [of_red, of_green, of_blue] = self.weights;
        let (red, blue) = (luma + cr * (2.0 - 2.0 * of_red), luma + cb * (2.0 - 2.0 * of_blue));
        let green = (luma - of_red * red - of_blue * blue) / of_green;
        pixel.copy_from_slice(&[red, green, blue].map(|value| (value + 0.5) as u8));
    }
}
