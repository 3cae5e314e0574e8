//! Between a frame's planes of YCbCr and a picture of 16-bit RGB.
//!
//! The file does not say which matrix made its YCbCr, and the way back undoes any. So every frame is
//! shown to the network through BT.709's, with black at 16 and white at 235 of 255. That leaves room for
//! noise, and what is clipped all the same is put back afterwards.

use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Deref;

use rayon::prelude::*;

use super::{Frame, Header};
use crate::picture::depth::rounded;
use crate::picture::{Depth, Picture};

const OF_RED: f32 = 0.2126;
const OF_BLUE: f32 = 0.0722;
const OF_GREEN: f32 = 1.0 - OF_RED - OF_BLUE;

/// What a row's samples lost by being clipped to 0..1, each with its place in the row.
pub type Clipped = Vec<(u32, f32)>;

impl Header {
    /// What a plane's codes are multiplied by, and what is then added, to put them on the picture's scale.
    pub(super) fn scale(&self, plane: usize) -> (f32, f32) {
        let step = (1 << (self.bits - 8)) as f32;
        let (gain, black) = match self.full_range {
            true => (219.0 / 255.0 / (256.0 * step - 1.0), 16.0 / 255.0),
            false => (1.0 / 255.0 / step, 0.0),
        };
        (gain, if plane == 0 { black } else { -128.0 * step * gain })
    }

    fn store(&self, plane: usize, values: impl Iterator<Item = f32>, row: &mut [u8]) {
        let ((gain, shift), largest) = (self.scale(plane), ((1 << self.bits) - 1) as f32);
        let codes = values.map(|value| rounded((value - shift) * (gain * largest).recip(), largest));
        if self.bits == 8 {
            row.iter_mut().zip(codes).for_each(|(byte, code)| *byte = code as u8);
        } else {
            let pairs = row.as_chunks_mut().0.iter_mut();
            pairs.zip(codes).for_each(|(bytes, code)| *bytes = (code as u16).to_le_bytes());
        }
    }
}

impl<B: Deref<Target = [u8]> + Sync> Frame<B> {
    fn load(&self, plane: usize, y: usize) -> Vec<f32> {
        let (header, [row_bytes, _]) = (&self.header, self.header.plane_shape(plane));
        let start: usize = (0..plane).map(|earlier| header.plane_bytes(earlier)).sum();
        let (row, (gain, shift)) = (&self.planes[start + y * row_bytes..][..row_bytes], header.scale(plane));
        let value = |code: u16| f32::from(code) * gain + shift;
        match header.bits {
            8 => row.iter().map(|code| value((*code).into())).collect(),
            _ => row.as_chunks().0.iter().map(|code| value(u16::from_le_bytes(*code))).collect(),
        }
    }

    /// A row's grey or RGB samples, not clipped. Each chroma sample serves the pixels that it covers.
    pub fn colours(&self, y: usize) -> Vec<f32> {
        let luma = self.load(0, y);
        let Some([right, _]) = self.header.halvings else { return luma };
        let [cb, cr] = [1, 2].map(|plane| self.load(plane, self.header.chroma_row(y)));
        [to_rgb::<1>, to_rgb::<2>, to_rgb::<4>][right](luma, &cb, &cr)
    }

    pub(super) fn fill(&self, picture: &mut Picture) -> Vec<Clipped> {
        let mut view = picture.view_mut();
        let rows = view.rows_mut().map(|(y, row)| {
            let values = self.colours(y);
            Depth::U16.store(&values, row);
            clipped(&values)
        });
        rows.collect()
    }
}

/// `N` pixels share a chroma sample.
fn to_rgb<const N: usize>(mut luma: Vec<f32>, cb: &[f32], cr: &[f32]) -> Vec<f32> {
    let width = luma.len();
    luma.resize(N * cb.len(), 0.0);
    let groups = luma.as_chunks::<N>().0.iter().zip(cb.iter().zip(cr)).map(|(lumas, (cb, cr))| {
        let (red, blue) = ((2.0 - 2.0 * OF_RED) * cr, (2.0 - 2.0 * OF_BLUE) * cb);
        let green = -(OF_RED / OF_GREEN) * red - (OF_BLUE / OF_GREEN) * blue;
        from_fn(|at| [lumas[at] + red, lumas[at] + green, lumas[at] + blue])
    });
    let mut rgb = groups.collect::<Vec<[[f32; 3]; N]>>().into_flattened().into_flattened();
    rgb.truncate(3 * width);
    rgb
}

fn clipped(values: &[f32]) -> Clipped {
    // Most runs have nothing to note, which is seen a vector at a time.
    const RUN: usize = 64;
    let (mut found, is_outside) = (Vec::new(), |value: f32| (value - 0.5).abs() > 0.5);
    for (run, start) in values.chunks(RUN).zip((0..).step_by(RUN)) {
        if run.iter().fold(false, |any, value| any | is_outside(*value)) {
            let outside = (start..).zip(run).filter(|(_, value)| is_outside(**value));
            found.extend(outside.map(|(at, value)| (at, value - value.clamp(0.0, 1.0))));
        }
    }
    found
}

fn luma_of([red, green, blue]: [f32; 3]) -> f32 {
    OF_RED * red + OF_GREEN * green + OF_BLUE * blue
}

/// `colours` gives a row as grey or RGB. Chroma is taken from `shift` pixels further right and down.
pub fn planes(header: &Header, colours: impl Fn(usize) -> Vec<f32> + Sync, shift: [f32; 2]) -> [Vec<u8>; 3] {
    let [width, height] = header.size;
    let [mut luma, mut cb, mut cr] = [0, 1, 2].map(|plane| vec![0; header.plane_bytes(plane)]);
    let [luma_bytes, chroma_bytes] = [0, 1].map(|plane| header.plane_shape(plane)[0]);
    let Some([right, down]) = header.halvings else {
        let rows = luma.par_chunks_mut(luma_bytes).enumerate();
        rows.for_each(|(y, row)| header.store(0, colours(y).into_iter(), row));
        return [luma, cb, cr];
    };
    // A band is the rows that share chroma: one row of it, or one for each field.
    let fields = if header.interlaced { 1 << down } else { 1 };
    let lumas = luma.par_chunks_mut((fields * luma_bytes) << down);
    let bands = (lumas, cb.par_chunks_mut(fields * chroma_bytes), cr.par_chunks_mut(fields * chroma_bytes));
    bands.into_par_iter().enumerate().for_each(|(band, (rows, cb, cr))| {
        let mut sums = vec![(vec![0.0; 3 * width], 0.0); cb.len() / chroma_bytes];
        for (row, y) in rows.chunks_mut(luma_bytes).zip((band * fields) << down..) {
            let mut rgb = colours(y);
            header.store(0, rgb.as_chunks().0.iter().copied().map(luma_of), row);
            if shift[1] > 0.0 {
                let [upper, lower] = [0, 1].map(|tap| colours((y + shift[1] as usize + tap).min(height - 1)));
                rgb = upper
                    .iter()
                    .zip(lower)
                    .map(|(upper, lower)| upper + shift[1].fract() * (lower - upper))
                    .collect();
            }
            let (sums, count) = &mut sums[header.chroma_row(y) - band * fields];
            sums.iter_mut().zip(rgb).for_each(|(sum, value)| *sum += value);
            *count += 1.0;
        }
        for ((sums, count), (cb, cr)) in
            sums.iter().zip(cb.chunks_mut(chroma_bytes).zip(cr.chunks_mut(chroma_bytes)))
        {
            let means = shifted(sums.as_chunks().0, shift[0]);
            let means = [means_of::<1>, means_of::<2>, means_of::<4>][right](&means);
            for (plane, row, channel, weight) in [(1, cb, 2, OF_BLUE), (2, cr, 0, OF_RED)] {
                let chroma =
                    |rgb: &[f32; 3]| (rgb[channel] - luma_of(*rgb)) * (count * (2.0 - 2.0 * weight)).recip();
                header.store(plane, means.iter().map(chroma), row);
            }
        }
    });
    [luma, cb, cr]
}

fn shifted(row: &[[f32; 3]], by: f32) -> Cow<'_, [[f32; 3]]> {
    let at = |x: usize| row[(x + by as usize).min(row.len() - 1)];
    let between = |x| from_fn(|channel| at(x)[channel] + by.fract() * (at(x + 1)[channel] - at(x)[channel]));
    if by == 0.0 { row.into() } else { (0..row.len()).map(between).collect() }
}

/// Of each `N` pixels, and of those that are left over.
fn means_of<const N: usize>(pixels: &[[f32; 3]]) -> Vec<[f32; 3]> {
    let mean = |group: &[[f32; 3]]| {
        from_fn(|channel| group.iter().map(|pixel| pixel[channel]).sum::<f32>() / group.len() as f32)
    };
    let (groups, rest) = pixels.as_chunks::<N>();
    groups.iter().map(|group| mean(group)).chain((!rest.is_empty()).then(|| mean(rest))).collect()
}
