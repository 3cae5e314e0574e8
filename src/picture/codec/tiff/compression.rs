//! The ways in which a TIFF's strips and tiles are compressed.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;
use weezl::{BitOrder, LzwStatus};
use zune_core::colorspace::ColorSpace;

use crate::picture::PictureError;
use crate::picture::codec::{deflate, jpeg, packed};

pub const DEFLATE: u64 = 8;

pub enum Compression<'a> {
    None,
    Fax4,
    Lzw,
    Jpeg { tables: &'a [u8], to_rgb: bool },
    Deflate,
    PackBits,
    Zstd,
}

impl<'a> Compression<'a> {
    pub fn new(code: u64, tables: &'a [u8], to_rgb: bool) -> Result<Self, PictureError> {
        match code {
            1 => Ok(Self::None),
            4 => Ok(Self::Fax4),
            5 => Ok(Self::Lzw),
            7 => Ok(Self::Jpeg { tables, to_rgb }),
            DEFLATE | 32946 => Ok(Self::Deflate),
            32773 => Ok(Self::PackBits),
            50000 | 34926 => Ok(Self::Zstd),
            _ => Err(PictureError::unsupported(
                if code == 6 {
                    "TIFF with old-style JPEG".into()
                } else {
                    format!("TIFF compression {code}")
                },
                "export with deflate, LZW or none",
            )),
        }
    }

    /// Fills `rows`, which are those of a strip or tile of `size` pixels. The data may hold `spare` bytes more.
    pub fn expand(&self, stored: &[u8], size: [usize; 2], spare: usize, rows: &mut [u8]) -> Option<()> {
        match self {
            Self::None => rows.copy_from_slice(stored.get(..rows.len())?),
            Self::Fax4 => expand_fax(stored, size, rows)?,
            Self::Lzw => expand_lzw(stored, rows)?,
            Self::Jpeg { tables, to_rgb } => {
                // The tables are a JPEG of their own, whose end and the strip's start fall away.
                let joined = match tables.len().checked_sub(2) {
                    Some(end @ 2..) => [&tables[..end], stored.get(2..)?].concat(),
                    _ => stored.to_vec(),
                };
                jpeg::decode_pixels(&joined, to_rgb.then_some(ColorSpace::RGB), size, rows).ok()?;
            }
            Self::Deflate => deflate::decompress_into(stored, rows, spare)?,
            Self::Zstd => expand_zstd(stored, spare, rows)?,
            Self::PackBits => expand_runs(stored, rows)?,
        }
        Some(())
    }
}

fn expand_lzw(mut stored: &[u8], mut rows: &mut [u8]) -> Option<()> {
    let mut decoder = weezl::decode::Configuration::with_tiff_size_switch(BitOrder::Msb, 8)
        .with_yield_on_full_buffer(true)
        .build();
    while !rows.is_empty() {
        let step = decoder.decode_bytes(stored, rows);
        (stored, rows) = (&stored[step.consumed_in..], &mut rows[step.consumed_out..]);
        if !matches!(step.status, Ok(LzwStatus::Ok)) {
            break;
        }
    }
    rows.is_empty().then_some(())
}

fn expand_zstd(stored: &[u8], spare: usize, rows: &mut [u8]) -> Option<()> {
    let mut stream = StreamingDecoder::new(stored).ok()?;
    stream.read_exact(rows).ok()?;
    std::io::copy(&mut stream.by_ref().take(spare as u64), &mut std::io::sink()).ok()?;
    let frame = stream.into_frame_decoder();
    let is_intact =
        frame.get_checksum_from_data().is_none_or(|sum| Some(sum) == frame.get_calculated_checksum());
    (frame.is_finished() && is_intact).then_some(())
}

fn expand_runs(mut stored: &[u8], mut rows: &mut [u8]) -> Option<()> {
    while !rows.is_empty() {
        let code = *stored.split_off_first()? as i8;
        if code == i8::MIN {
            continue;
        }
        let run = rows.split_off_mut(..(usize::from(code.unsigned_abs()) + 1).min(rows.len()))?;
        if code < 0 {
            run.fill(*stored.split_off_first()?);
        } else {
            run.copy_from_slice(stored.split_off(..run.len())?);
        }
    }
    Some(())
}

fn expand_fax(stored: &[u8], [width, height]: [usize; 2], rows: &mut [u8]) -> Option<()> {
    let (width, height, mut bytes) = (width.try_into().ok()?, height.try_into().ok()?, Vec::new());
    fax::decoder::decode_g4(stored.iter().copied(), width, Some(height), |changes| {
        let pixels = fax::decoder::pels(changes, width).map(|pixel| u16::from(pixel == fax::Color::Black));
        packed::pack(pixels, 1, &mut bytes);
    })?;
    (bytes.len() == rows.len()).then(|| rows.copy_from_slice(&bytes))
}
