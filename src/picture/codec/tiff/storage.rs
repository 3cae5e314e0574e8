//! How one page of a TIFF stores its pixels, and their decoding.

use rayon::prelude::*;

use super::compression::Compression;
use super::predictor::RowCoding;
use super::ycbcr::YCbCr;
use super::{
    BLACK_IS_ZERO, CMYK, PALETTE, PREMULTIPLIED_ALPHA, RGB, STRAIGHT_ALPHA, UNSIGNED, WHITE_IS_ZERO, YCBCR,
    sample_format,
};
use crate::picture::codec::packed;
use crate::picture::metadata::directory::{Directory, tag};
use crate::picture::read::check_tiles;
use crate::picture::{Alpha, Depth, Format, Layout, PictureError, Store};

const MOST_CHANNELS: usize = 16;

/// A strip is a tile as wide as the picture, but for the last, which stops at the picture's end.
pub struct Storage<'a> {
    pub layout: Layout,
    /// Those that follow colour and alpha.
    pub other_channels: usize,
    bits: usize,
    planes: usize,
    tiled: bool,
    tile: [usize; 2],
    offsets: Vec<u64>,
    lengths: Vec<u64>,
    compression: Compression<'a>,
    coding: RowCoding,
    reversed_bits: bool,
    inverted: bool,
    ycbcr: Option<YCbCr>,
    /// All the reds, then the greens, then the blues.
    palette: Vec<u64>,
}

impl<'a> Storage<'a> {
    /// `slice` pictures of the same kind lie before the wanted one. A palette or an inversion
    /// that `only_tints` is not applied.
    pub fn new(page: &'a Directory, slice: usize, only_tints: bool) -> Result<Self, PictureError> {
        let fail = |cause: &str| PictureError::damaged(Format::Tiff, cause);
        let unsupported =
            |what: &str| PictureError::unsupported(format!("TIFF with {what}"), "export it as RGB or grey");
        let number = |tag, default: u64| page.number(tag).unwrap_or(default).min(u32::MAX.into()) as usize;
        let (bits, channels) = (number(tag::BITS_PER_SAMPLE, 1), number(tag::SAMPLES_PER_PIXEL, 1));
        let photometric = page.number(tag::PHOTOMETRIC).filter(|_| !only_tints);
        let photometric = photometric.unwrap_or(if channels < 3 { BLACK_IS_ZERO } else { RGB });
        let tables = page.bytes(tag::JPEG_TABLES).unwrap_or_default();
        let compression =
            Compression::new(page.number(tag::COMPRESSION).unwrap_or(1), tables, photometric == YCBCR)?;
        let colours = match photometric {
            WHITE_IS_ZERO | BLACK_IS_ZERO | PALETTE => 1,
            RGB | YCBCR => 3,
            CMYK => return Err(unsupported("CMYK colour")),
            _ => return Err(unsupported(&format!("Lab or other colour (interpretation {photometric})"))),
        };
        if !(colours..=MOST_CHANNELS).contains(&channels) {
            return Err(unsupported(&format!("{channels} channels")));
        }
        if page.numbers(tag::BITS_PER_SAMPLE).iter().any(|each| *each != bits as u64) {
            return Err(unsupported("channels of different depths"));
        }
        let kind = page.number(tag::SAMPLE_FORMAT).unwrap_or(UNSIGNED);
        let is_stored = |depth: &&Depth| (sample_format(**depth), depth.bytes() * 8) == (kind, bits);
        let depth = match (kind, bits) {
            (UNSIGNED, 1..=8) => Depth::U8,
            (UNSIGNED, 9..=16) => Depth::U16,
            _ => *Format::Tiff.depths().iter().find(is_stored).ok_or_else(|| {
                PictureError::unsupported(
                    format!("TIFF with {bits}-bit samples of format {kind}"),
                    "export 16-bit or 32-bit float",
                )
            })?,
        };
        let alpha = match page.number(tag::EXTRA_SAMPLES) {
            _ if channels == colours => Alpha::None,
            Some(PREMULTIPLIED_ALPHA) => Alpha::Premultiplied,
            None | Some(STRAIGHT_ALPHA) => Alpha::Straight,
            Some(_) => Alpha::None,
        };
        let (width, height) = (number(tag::WIDTH, 0), number(tag::HEIGHT, 0));
        let mut layout = Layout { width, height, grey: colours == 1, alpha, depth };
        let other_channels = channels - layout.channels();
        let palette = if photometric == PALETTE { page.numbers(tag::COLOUR_MAP) } else { Vec::new() };
        if photometric == PALETTE {
            if kind != UNSIGNED || bits > 16 || channels != 1 || palette.len() != 3 << bits {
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
        if tile.contains(&0) {
            return Err(fail("its size or that of its tiles is 0"));
        }
        check_tiles(tile, [width, height])?;
        let planes = if page.number(tag::PLANAR) == Some(2) { channels } else { 1 };
        let predicts = matches!(compression, Compression::Lzw | Compression::Deflate | Compression::Zstd);
        let predictor = page.number(tag::PREDICTOR).filter(|_| predicts).unwrap_or(1);
        if predictor > 3 || predictor > 1 && bits != depth.bytes() * 8 {
            return Err(PictureError::unsupported(
                format!("TIFF predictor {predictor} at {bits} bits"),
                None,
            ));
        }
        let ycbcr = match compression {
            _ if photometric != YCBCR => None,
            Compression::Jpeg { .. } => None,
            _ => {
                let is_plain = |ycbcr: &YCbCr| !ycbcr.is_subsampled() || planes == 1 && predictor == 1;
                let ycbcr = YCbCr::new(page)
                    .filter(|ycbcr| (kind, bits, channels) == (UNSIGNED, 8, 3) && is_plain(ycbcr));
                Some(ycbcr.ok_or_else(|| unsupported("this kind of YCbCr colour"))?)
            }
        };
        let slice_bytes =
            (width * bits * (channels / planes)).div_ceil(8).saturating_mul(height).saturating_mul(planes);
        let shift = slice_bytes.saturating_mul(slice) as u64;
        Ok(Self {
            layout,
            other_channels,
            bits,
            planes,
            tiled,
            tile,
            offsets: page.numbers(offsets).into_iter().map(|offset| offset.saturating_add(shift)).collect(),
            lengths: page.numbers(lengths),
            compression,
            coding: RowCoding { predictor, depth, channels: channels / planes, big_endian: page.big_endian },
            reversed_bits: page.number(tag::FILL_ORDER) == Some(2),
            inverted: photometric == WHITE_IS_ZERO,
            ycbcr,
            palette,
        })
    }

    pub fn white_level(&self) -> Option<u16> {
        packed::white_level(self.bits).filter(|_| self.palette.is_empty())
    }

    pub fn pixel_bytes(&self) -> usize {
        self.layout.pixel_bytes() + self.other_channels * self.layout.depth.bytes()
    }

    /// `samples` gets all channels, interleaved.
    pub fn decode(&self, file: &Store, samples: &mut [u8]) -> Result<(), PictureError> {
        let Layout { width, height, .. } = self.layout;
        let [across, down] = [width.div_ceil(self.tile[0]), height.div_ceil(self.tile[1])];
        let bands = samples.par_chunks_mut(self.tile[1].min(height) * width * self.pixel_bytes());
        bands.enumerate().try_for_each(|(band, rows)| {
            for plane in 0..self.planes {
                for column in 0..across {
                    self.decode_tile(file, (plane * down + band) * across + column, [column, plane], rows)?;
                }
            }
            if self.inverted {
                rows.chunks_exact_mut(self.pixel_bytes()).for_each(|pixel| self.invert(pixel));
            } else if let Some(ycbcr) = &self.ycbcr {
                rows.chunks_exact_mut(3).for_each(|pixel| ycbcr.convert(pixel));
            }
            Ok(())
        })
    }

    fn expand(&self, stored: &[u8], size: [usize; 2], rows: &mut [u8]) -> Option<()> {
        // Some writers fill the last strip up to the length of the others.
        let spare = rows.len() / size[1] * self.tile[1];
        let Some(ycbcr) = self.ycbcr.as_ref().filter(|ycbcr| ycbcr.is_subsampled()) else {
            return self.compression.expand(stored, size, spare, rows);
        };
        let mut blocks = bytemuck::try_zeroed_vec(ycbcr.stored_bytes(size)).ok()?;
        self.compression.expand(stored, size, spare, &mut blocks)?;
        ycbcr.spread(&blocks, size[0], rows);
        Some(())
    }

    fn decode_tile(
        &self,
        file: &Store,
        index: usize,
        [column, plane]: [usize; 2],
        rows: &mut [u8],
    ) -> Result<(), PictureError> {
        let fail =
            || PictureError::damaged(Format::Tiff, format_args!("strip or tile {index} cannot be read"));
        let row_bytes = self.layout.width * self.pixel_bytes();
        let stored_row_bytes = (self.tile[0] * self.coding.channels * self.bits).div_ceil(8);
        let size = [self.tile[0], if self.tiled { self.tile[1] } else { rows.len() / row_bytes }];
        let bytes = stored_row_bytes * size[1];
        let stored = self.offsets.get(index).and_then(|offset| {
            let offset = usize::try_from(*offset).ok()?;
            let rest = file.length().checked_sub(offset)?;
            // No compression doubles the data.
            let length =
                self.lengths.get(index).map_or(rest.min(2 * bytes + 1024), |length| *length as usize);
            file.get(offset, length)
        });
        let mut stored = stored.ok_or_else(fail)?;
        if self.reversed_bits {
            stored.to_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }

        let whole_samples = self.bits == self.coding.depth.bytes() * 8;
        let same_pixels = self.palette.is_empty() && self.planes == 1;
        if !self.tiled && whole_samples && same_pixels {
            self.expand(&stored, size, rows).ok_or_else(fail)?;
            rows.par_chunks_mut(row_bytes).with_min_len(64).for_each(|row| self.coding.decode(row));
            return Ok(());
        }
        let mut tile = bytemuck::try_zeroed_vec(bytes).map_err(|()| PictureError::OutOfMemory { bytes })?;
        self.expand(&stored, size, &mut tile).ok_or_else(fail)?;
        for (stored, row) in tile.chunks_exact_mut(stored_row_bytes).zip(rows.chunks_exact_mut(row_bytes)) {
            let pixels = &mut row[column * self.tile[0] * self.pixel_bytes()..];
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
        let length = self.coding.channels * bytes;
        for (pixel, stored) in pixels.chunks_exact_mut(self.pixel_bytes()).zip(samples.chunks_exact(length)) {
            pixel[plane * bytes..][..length].copy_from_slice(stored);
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
        if !self.layout.depth.is_float() {
            return pixel[..self.layout.depth.bytes()].iter_mut().for_each(|byte| *byte = !*byte);
        }
        let mut grey = [0.0];
        self.layout.depth.load(pixel, &mut grey);
        self.layout.depth.store(&[1.0 - grey[0]], pixel);
    }
}
