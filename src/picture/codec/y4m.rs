//! YUV4MPEG2, in which ffmpeg pipes video: a line of text, and for each frame a line and its planes.
//!
//! The file does not say which matrix made its YCbCr, and the way back undoes any. So every frame is
//! shown to the network through BT.709's, with black at 16 and white at 235 of 255. That leaves room for
//! noise, and what is clipped all the same is put back afterwards.

use std::io::{BufRead, Read};
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::{Allocate, Pieces};
use crate::picture::read::check_size;
use crate::picture::{Depth, Format, FrameCursor, Layout, Picture, PictureError};

const LONGEST_LINE: u64 = 4096;
const OF_RED: f32 = 0.2126;
const OF_BLUE: f32 = 0.0722;
const WHITE: f32 = 65535.0;

#[derive(Clone)]
pub struct Header {
    /// The line's words but for the size.
    words: String,
    size: [usize; 2],
    /// How often chroma's columns and rows are halved; `None` for grey.
    halvings: Option<[usize; 2]>,
    bits: u32,
    full_range: bool,
}

/// A frame as it was read.
pub struct Frame {
    header: Header,
    planes: Vec<u8>,
}

fn fail(cause: &str) -> PictureError {
    PictureError::damaged(Format::Y4m, cause)
}

fn read_line(stream: &mut dyn BufRead) -> Result<String, PictureError> {
    let mut line = Vec::new();
    stream.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    line.pop_if(|last| *last == b'\n').ok_or_else(|| fail("a header does not end"))?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}

impl Header {
    pub fn read(stream: &mut dyn BufRead, max_pixels: u64) -> Result<Self, PictureError> {
        let line = read_line(stream)?;
        let field = |letter: char| line.split(' ').find_map(|word| word.strip_prefix(letter));
        let [Some(width), Some(height)] = ['W', 'H'].map(|letter| field(letter)?.parse().ok()) else {
            return Err(fail("it gives no size"));
        };
        check_size([width, height], max_pixels)?;
        let colour = field('C').unwrap_or("420");
        let kinds = [
            ("mono", None),
            ("411", Some([2, 0])),
            ("420", Some([1, 1])),
            ("422", Some([1, 0])),
            ("444", Some([0, 0])),
        ];
        let (halvings, bits) = (kinds.into_iter())
            .find_map(|(name, halvings)| match colour.strip_prefix(name)? {
                "" | "jpeg" | "mpeg2" | "paldv" => Some((halvings, 8)),
                bits => Some((
                    halvings,
                    bits.trim_start_matches('p').parse().ok().filter(|bits| (8..=16).contains(bits))?,
                )),
            })
            .ok_or_else(|| {
                PictureError::unsupported(format!("Y4M of colour {colour}"), "give ffmpeg -pix_fmt yuv420p")
            })?;
        let words = line
            .split(' ')
            .skip(1)
            .filter(|word| !word.starts_with(['W', 'H']))
            .flat_map(|word| [" ", word])
            .collect();
        Ok(Self {
            words,
            size: [width, height],
            halvings,
            bits,
            full_range: line.contains("XCOLORRANGE=FULL"),
        })
    }

    /// `None` at the stream's end.
    pub fn read_frame(&self, stream: &mut dyn BufRead) -> Result<Option<Frame>, PictureError> {
        if stream.fill_buf()?.is_empty() {
            return Ok(None);
        } else if !read_line(stream)?.starts_with("FRAME") {
            return Err(fail("a frame does not begin where it should"));
        }
        let bytes = self.plane_bytes(0) + 2 * self.plane_bytes(1);
        let mut planes = bytemuck::try_zeroed_vec(bytes).map_err(|()| PictureError::OutOfMemory { bytes })?;
        stream.read_exact(&mut planes).map_err(|_| fail("it ends within a frame"))?;
        Ok(Some(Frame { header: self.clone(), planes }))
    }

    /// A plane's bytes in a row, and its rows.
    fn plane_shape(&self, plane: usize) -> [usize; 2] {
        let Some(halvings) = (if plane == 0 { Some([0, 0]) } else { self.halvings }) else { return [0, 0] };
        let [width, height] = [0, 1].map(|axis| self.size[axis].div_ceil(1 << halvings[axis]));
        [width * self.bits.div_ceil(8) as usize, height]
    }

    fn plane_bytes(&self, plane: usize) -> usize {
        self.plane_shape(plane).iter().product()
    }

    /// What a plane's codes are multiplied by, and what is then added, to put them on the picture's scale.
    fn scale(&self, plane: usize) -> (f32, f32) {
        let step = (1 << (self.bits - 8)) as f32;
        let (gain, black) = match self.full_range {
            true => (257.0 * 219.0 / (256.0 * step - 1.0), 257.0 * 16.0),
            false => (257.0 / step, 0.0),
        };
        (gain, if plane == 0 { black } else { -128.0 * step * gain })
    }

    fn store(&self, plane: usize, values: &[f32], row: &mut [u8]) {
        let ((gain, shift), largest) = (self.scale(plane), ((1 << self.bits) - 1) as f32);
        let codes =
            values.iter().map(|value| ((value - shift) * gain.recip() + 0.5).clamp(0.0, largest) as u16);
        match self.bits {
            8 => row.iter_mut().zip(codes).for_each(|(byte, code)| *byte = code as u8),
            _ => row
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(codes)
                .for_each(|(bytes, code)| *bytes = code.to_le_bytes()),
        }
    }
}

impl Frame {
    fn load(&self, plane: usize, y: usize) -> Vec<f32> {
        let (header, [row_bytes, _]) = (&self.header, self.header.plane_shape(plane));
        let start: usize = (0..plane).map(|earlier| header.plane_bytes(earlier)).sum();
        let (row, (gain, shift)) = (&self.planes[start + y * row_bytes..][..row_bytes], header.scale(plane));
        match header.bits {
            8 => row.iter().map(|code| f32::from(*code) * gain + shift).collect(),
            _ => row
                .as_chunks()
                .0
                .iter()
                .map(|code| f32::from(u16::from_le_bytes(*code)) * gain + shift)
                .collect(),
        }
    }

    /// A row's grey or RGB samples, not clipped. Each chroma sample serves the pixels that it covers.
    fn colours(&self, y: usize) -> Vec<f32> {
        let luma = self.load(0, y);
        let Some([right, down]) = self.header.halvings else { return luma };
        let (cb, cr, mut rgb) =
            (self.load(1, y >> down), self.load(2, y >> down), vec![[0.0; 3]; luma.len()]);
        for ((pixels, lumas), (cb, cr)) in
            rgb.chunks_mut(1 << right).zip(luma.chunks(1 << right)).zip(cb.iter().zip(&cr))
        {
            let (red, blue) = ((2.0 - 2.0 * OF_RED) * cr, (2.0 - 2.0 * OF_BLUE) * cb);
            let green = (OF_RED * red + OF_BLUE * blue) * (OF_RED + OF_BLUE - 1.0).recip();
            pixels
                .iter_mut()
                .zip(lumas)
                .for_each(|(pixel, luma)| *pixel = [luma + red, luma + green, luma + blue]);
        }
        rgb.into_flattened()
    }

    pub fn decode(self, allocate: &mut Allocate) -> Result<Picture, PictureError> {
        let channels = if self.header.halvings.is_some() { 3 } else { 1 };
        let mut picture =
            allocate(Layout::with_channels(self.header.size.map(|side| side as u32), channels, Depth::U16))?;
        picture.view_mut().rows_mut().for_each(|(y, row)| {
            cast_slice_mut(row)
                .iter_mut()
                .zip(self.colours(y))
                .for_each(|(sample, value): (&mut u16, _)| *sample = (value + 0.5) as u16);
        });
        picture.origin.video = Some(Arc::new(self));
        Ok(picture)
    }
}

pub fn encode(picture: &Picture, cursor: &FrameCursor) -> Result<Pieces, String> {
    let own = picture.origin.video.as_deref().ok_or("it is written only from a Y4M input")?;
    let header @ Header { size: [width, height], .. } =
        &Header { size: picture.size(), ..own.header.clone() };
    let colours = |y: usize| -> Vec<f32> {
        let samples =
            cast_slice::<_, u16>(picture.pixels(0, y, *width)).iter().map(|sample| f32::from(*sample));
        match header.size == own.header.size {
            true => samples
                .zip(own.colours(y))
                .map(|(sample, old)| sample + old - old.clamp(0.0, WHITE))
                .collect(),
            false => samples.collect(),
        }
    };
    let [mut luma, mut cb, mut cr] = [0, 1, 2].map(|plane| vec![0; header.plane_bytes(plane)]);
    let [luma_bytes, chroma_bytes] = [0, 1].map(|plane| header.plane_shape(plane)[0]);
    match header.halvings {
        None => {
            luma.par_chunks_mut(luma_bytes).enumerate().for_each(|(y, row)| header.store(0, &colours(y), row))
        }
        Some([right, down]) => {
            let bands = (
                luma.par_chunks_mut(luma_bytes << down),
                cb.par_chunks_mut(chroma_bytes),
                cr.par_chunks_mut(chroma_bytes),
            );
            bands.into_par_iter().enumerate().for_each(|(band, (rows, cb, cr))| {
                let (mut means, count) =
                    ([(); 2].map(|()| vec![0.0; width.div_ceil(1 << right)]), rows.len() / luma_bytes);
                for (row, y) in rows.chunks_mut(luma_bytes).zip(band << down..) {
                    let rgb = colours(y);
                    let rgb = rgb.as_chunks::<3>().0;
                    let weigh = |[red, green, blue]: &[f32; 3]| {
                        OF_RED * red + (1.0 - OF_RED - OF_BLUE) * green + OF_BLUE * blue
                    };
                    let lumas: Vec<f32> = rgb.iter().map(weigh).collect();
                    header.store(0, &lumas, row);
                    for (means, (channel, weight)) in means.iter_mut().zip([(2, OF_BLUE), (0, OF_RED)]) {
                        for (mean, (pixels, lumas)) in
                            means.iter_mut().zip(rgb.chunks(1 << right).zip(lumas.chunks(1 << right)))
                        {
                            let sum: f32 =
                                pixels.iter().zip(lumas).map(|(pixel, luma)| pixel[channel] - luma).sum();
                            *mean += sum / ((2.0 - 2.0 * weight) * (count * pixels.len()) as f32);
                        }
                    }
                }
                header.store(1, &means[0], cb);
                header.store(2, &means[1], cr);
            });
        }
    }
    let first_line = if cursor.index == 0 {
        format!("YUV4MPEG2 W{width} H{height}{}\n", header.words)
    } else {
        String::new()
    };
    Ok(vec![(first_line + "FRAME\n").into_bytes(), luma, cb, cr])
}
