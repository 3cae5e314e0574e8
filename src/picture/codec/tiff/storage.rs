//! How one page of a TIFF stores its pixels, and their decoding.

use rayon::prelude::*;

use super::compression::Compression;
use super::predictor::RowCoding;
use super::{
    BLACK_IS_ZERO, CMYK, FLOAT, PALETTE, PREMULTIPLIED_ALPHA, RGB, STRAIGHT_ALPHA, UNSIGNED, WHITE_IS_ZERO,
    YCBCR,
};
use crate::picture::codec::packed;
use crate::picture::metadata::directory::{Directory, tag};
use crate::picture::{Alpha, Depth, Format, Layout, PictureError};

/// A strip is a tile as wide as the picture, but for the last, which stops at the picture's end.
pub struct Storage<'a> {
    pub layout: Layout,
    bits: usize,
    /// Those in the file, of which the first `used` are read.
    channels: usize,
    used: usize,
    planes: usize,
    tiled: bool,
    tile: [usize; 2],
    offsets: Vec<u64>,
    lengths: Vec<u64>,
    compression: Compression<'a>,
    coding: RowCoding,
    reversed_bits: bool,
    inverted: bool,
    /// All the reds, then the greens, then the blues.
    palette: Vec<u64>,
}

impl<'a> Storage<'a> {
    pub fn new(page: &'a Directory) -> Result<Self, PictureError> {
        let fail = |cause: &str| PictureError::damaged(Format::Tiff, cause);
        let unsupported =
            |what: &str| PictureError::unsupported(format!("TIFF with {what}"), "export it as RGB or grey");
        let number = |tag, default: u64| page.number(tag).unwrap_or(default).min(u32::MAX.into()) as usize;
        let (bits, channels) = (number(tag::BITS_PER_SAMPLE, 1), number(tag::SAMPLES_PER_PIXEL, 1));
        let photometric =
            page.number(tag::PHOTOMETRIC).unwrap_or(if channels < 3 { BLACK_IS_ZERO } else { RGB });
        let tables = page.bytes(tag::JPEG_TABLES).unwrap_or_default();
        let compression =
            Compression::new(page.number(tag::COMPRESSION).unwrap_or(1), tables, photometric == YCBCR)?;
        let colours = match photometric {
            WHITE_IS_ZERO | BLACK_IS_ZERO | PALETTE => 1,
            RGB => 3,
            YCBCR if matches!(compression, Compression::Jpeg { .. }) => 3,
            CMYK => return Err(unsupported("CMYK colour")),
            YCBCR => return Err(unsupported("YCbCr colour")),
            _ => return Err(unsupported(&format!("Lab or other colour (interpretation {photometric})"))),
        };
        if !(colours..=16).contains(&channels) {
            return Err(unsupported(&format!("{channels} channels")));
        }
        if page.numbers(tag::BITS_PER_SAMPLE).iter().any(|each| *each != bits as u64) {
            return Err(unsupported("channels of different depths"));
        }
        let depth = match (page.number(tag::SAMPLE_FORMAT).unwrap_or(UNSIGNED), bits) {
            (UNSIGNED, 1..=8) => Depth::U8,
            (UNSIGNED, 9..=16) => Depth::U16,
            (FLOAT, 16) => Depth::F16,
            (FLOAT, 32) => Depth::F32,
            (UNSIGNED | FLOAT, _) => {
                return Err(PictureError::unsupported(
                    format!("{bits}-bit TIFF"),
                    "export 16-bit or 32-bit float",
                ));
            }
            _ => return Err(PictureError::unsupported("TIFF with signed or complex samples", None)),
        };
        let alpha = match page.number(tag::EXTRA_SAMPLES) {
            _ if channels == colours => Alpha::None,
            Some(PREMULTIPLIED_ALPHA) => Alpha::Premultiplied,
            None | Some(STRAIGHT_ALPHA) => Alpha::Straight,
            Some(_) => Alpha::None,
        };
        let (width, height) = (number(tag::WIDTH, 0), number(tag::HEIGHT, 0));
        let mut layout = Layout { width, height, grey: colours == 1, alpha, depth };
        let used = layout.channels();
        let palette = if photometric == PALETTE { page.numbers(tag::COLOUR_MAP) } else { Vec::new() };
        if photometric == PALETTE {
            if depth.is_float() || channels != 1 || palette.len() != 3 << bits {
                return Err(unsupported("this kind of palette"));
            }
            // Most palettes are 8-bit colours, widened by 256 or by 257.
            let narrow = palette.iter().all(|level| level % 257 == 0 || level % 256 == 0);
            layout = Layout { grey: false, depth: if narrow { Depth::U8 } else { Depth::U16 }, ..layout };
        }

        let tiled = page.has(tag::TILE_WIDTH);
        let (tile, offsets, lengths) = if tiled {
            (
                [number(tag::TILE_WIDTH, 0), number(tag::TILE_HEIGHT, 0)],
                tag::TILE_OFFSETS,
                tag::TILE_BYTE_COUNTS,
            )
        } else {
            let rows = number(tag::ROWS_PER_STRIP, u64::MAX).min(height);
            ([width, rows], tag::STRIP_OFFSETS, tag::STRIP_BYTE_COUNTS)
        };
        // Tiles may overhang the picture, but not so far that they escape its limit.
        if tile.contains(&0)
            || tile[0].saturating_mul(tile[1]) > width.saturating_mul(height).saturating_mul(2).max(1 << 22)
        {
            return Err(fail("its size or that of its tiles makes no sense"));
        }
        let planes = if page.number(tag::PLANAR) == Some(2) { channels } else { 1 };
        let predicts = matches!(compression, Compression::Lzw | Compression::Deflate);
        let predictor = page.number(tag::PREDICTOR).filter(|_| predicts).unwrap_or(1);
        if predictor > 3 || predictor > 1 && bits != depth.bytes() * 8 {
            return Err(PictureError::unsupported(
                format!("TIFF predictor {predictor} at {bits} bits"),
                None,
            ));
        }
        Ok(Self {
            layout,
            bits,
            channels,
            used,
            planes,
            tiled,
            tile,
            offsets: page.numbers(offsets),
            lengths: page.numbers(lengths),
            compression,
            coding: RowCoding { predictor, depth, channels: channels / planes, big_endian: page.big_endian },
            reversed_bits: page.number(tag::FILL_ORDER) == Some(2),
            inverted: photometric == WHITE_IS_ZERO,
            palette,
        })
    }

    pub fn white_level(&self) -> Option<u16> {
        packed::white_level(self.bits).filter(|_| self.palette.is_empty())
    }

    pub fn unused_channels(&self) -> usize {
        self.channels - self.used
    }

    pub fn decode(&self, file: &[u8], samples: &mut [u8]) -> Result<(), PictureError> {
        let Layout { width, height, .. } = self.layout;
        let [across, down] = [width.div_ceil(self.tile[0]), height.div_ceil(self.tile[1])];
        let bands = samples.par_chunks_mut(self.tile[1].min(height) * self.layout.row_bytes());
        bands.enumerate().try_for_each(|(band, rows)| {
            for plane in 0..self.planes.min(self.used) {
                for column in 0..across {
                    self.decode_tile(file, (plane * down + band) * across + column, [column, plane], rows)?;
                }
            }
            if self.inverted {
                rows.chunks_exact_mut(self.layout.pixel_bytes()).for_each(|pixel| self.invert(pixel));
            }
            Ok(())
        })
    }

    fn decode_tile(
        &self,
        file: &[u8],
        index: usize,
        [column, plane]: [usize; 2],
        rows: &mut [u8],
    ) -> Result<(), PictureError> {
        let fail =
            || PictureError::damaged(Format::Tiff, format_args!("strip or tile {index} cannot be read"));
        let stored = self.offsets.get(index).and_then(|offset| {
            let rest = file.get(usize::try_from(*offset).ok()?..)?;
            self.lengths.get(index).map_or(Some(rest), |length| rest.get(..usize::try_from(*length).ok()?))
        });
        let mut stored = stored.ok_or_else(fail)?;
        let reversed: Vec<u8>;
        if self.reversed_bits {
            reversed = stored.iter().map(|byte| byte.reverse_bits()).collect();
            stored = &reversed;
        }
        let row_bytes = self.layout.row_bytes();
        let stored_row_bytes = (self.tile[0] * self.coding.channels * self.bits).div_ceil(8);
        let size = [self.tile[0], if self.tiled { self.tile[1] } else { rows.len() / row_bytes }];

        let whole_samples = self.bits == self.coding.depth.bytes() * 8;
        let same_pixels = self.palette.is_empty() && self.coding.channels == self.layout.channels();
        if !self.tiled && whole_samples && same_pixels {
            self.compression.expand(stored, size, rows).ok_or_else(fail)?;
            rows.par_chunks_mut(row_bytes).with_min_len(64).for_each(|row| self.coding.decode(row));
            return Ok(());
        }
        let bytes = stored_row_bytes * size[1];
        let mut tile = bytemuck::try_zeroed_vec(bytes).map_err(|()| PictureError::OutOfMemory { bytes })?;
        self.compression.expand(stored, size, &mut tile).ok_or_else(fail)?;
        for (stored, row) in tile.chunks_exact_mut(stored_row_bytes).zip(rows.chunks_exact_mut(row_bytes)) {
            let pixels = &mut row[column * self.tile[0] * self.layout.pixel_bytes()..];
            if whole_samples {
                self.coding.decode(stored);
            }
            if !self.palette.is_empty() {
                self.look_up(stored, pixels);
            } else if whole_samples {
                self.scatter(stored, plane, pixels);
            } else {
                self.scatter(&self.widen(stored), plane, pixels);
            }
        }
        Ok(())
    }

    /// Packed samples as native ones that span their depth.
    fn widen(&self, stored: &[u8]) -> Vec<u8> {
        let white = ((1 << self.bits) - 1) as f32;
        let levels = packed::unpack(stored, self.bits).take(self.tile[0] * self.coding.channels);
        let values: Vec<f32> = levels.map(|level| f32::from(level) / white).collect();
        let mut samples = vec![0u16; values.len()];
        self.layout.depth.store(&values, bytemuck::cast_slice_mut(&mut samples));
        bytemuck::cast_slice(&samples)[..values.len() * self.layout.depth.bytes()].to_vec()
    }

    fn scatter(&self, samples: &[u8], plane: usize, pixels: &mut [u8]) {
        let bytes = self.layout.depth.bytes();
        let length = self.coding.channels.min(self.used) * bytes;
        let stored = samples.chunks_exact(self.coding.channels * bytes);
        for (pixel, stored) in pixels.chunks_exact_mut(self.layout.pixel_bytes()).zip(stored) {
            pixel[plane * bytes..][..length].copy_from_slice(&stored[..length]);
        }
    }

    fn look_up(&self, stored: &[u8], pixels: &mut [u8]) {
        let indices = packed::unpack(stored, self.bits).take(self.tile[0]);
        let swapped = self.bits == 16 && cfg!(target_endian = "little");
        for (pixel, index) in pixels.chunks_exact_mut(self.layout.pixel_bytes()).zip(indices) {
            let index = usize::from(if swapped { index.swap_bytes() } else { index });
            let colour = [0, 1, 2].map(|channel| self.palette[(channel << self.bits) + index] as u16);
            match self.layout.depth {
                Depth::U8 => pixel.copy_from_slice(&colour.map(|level| (level >> 8) as u8)),
                _ => pixel.copy_from_slice(bytemuck::cast_slice(&colour)),
            }
        }
    }

    fn invert(&self, pixel: &mut [u8]) {
        let mut grey = [0.0];
        self.layout.depth.load(pixel, &mut grey);
        self.layout.depth.store(&[1.0 - grey[0]], pixel);
    }
}
