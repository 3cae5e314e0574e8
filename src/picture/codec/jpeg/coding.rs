//! A JPEG's quantisation and subsampling, which are what its quality is.

use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use super::segments::{QUANTISATION, Segment};
use crate::picture::Layout;

/// The least quality of an output, unless `--quality` says otherwise.
const DEFAULT_QUALITY: u8 = 95;
/// Its steps for luma and for chroma: a tenth of those in the standard's annex K.
#[rustfmt::skip]
const DEFAULT_STEPS: [[u16; 64]; 2] = [
    [
         2,  1,  1,  2,  2,  4,  5,  6,
         1,  1,  1,  2,  3,  6,  6,  6,
         1,  1,  2,  2,  4,  6,  7,  6,
         1,  2,  2,  3,  5,  9,  8,  6,
         2,  2,  4,  6,  7, 11, 10,  8,
         2,  4,  6,  6,  8, 10, 11,  9,
         5,  6,  8,  9, 10, 12, 12, 10,
         7,  9, 10, 10, 11, 10, 10, 10,
    ],
    [
         2,  2,  2,  5, 10, 10, 10, 10,
         2,  2,  3,  7, 10, 10, 10, 10,
         2,  3,  6, 10, 10, 10, 10, 10,
         5,  7, 10, 10, 10, 10, 10, 10,
        10, 10, 10, 10, 10, 10, 10, 10,
        10, 10, 10, 10, 10, 10, 10, 10,
        10, 10, 10, 10, 10, 10, 10, 10,
        10, 10, 10, 10, 10, 10, 10, 10,
    ],
];

#[derive(Clone)]
pub struct Coding {
    /// The steps for luma and for chroma, row by row; without them, the standard ones at `quality`.
    tables: Option<[[u16; 64]; 2]>,
    quality: u8,
    /// Pixels for each chroma sample, across and down.
    subsampling: [u8; 2],
}

impl Coding {
    /// `components` are the frame header's: an id, sampling factors and a table number for each.
    pub fn read(segments: &[Segment], components: &[u8]) -> Option<Self> {
        let mut tables = [[u16::MAX; 64]; 4];
        for segment in segments.iter().filter(|segment| segment.marker == QUANTISATION) {
            let mut rest = segment.data;
            while let Some((kind, after)) = rest.split_first() {
                let step_bytes = if kind >> 4 == 0 { 1 } else { 2 };
                let (steps, after) = after.split_at_checked(64 * step_bytes)?;
                for (at, step) in zigzag().zip(steps.chunks(step_bytes)) {
                    tables[usize::from(kind & 3)][at] =
                        step.iter().fold(0, |sum, byte| sum << 8 | u16::from(*byte));
                }
                rest = after;
            }
        }
        let (luma, chroma) = components.as_chunks::<3>().0.split_first()?;
        let table = |component: &[u8; 3]| tables[usize::from(component[2] & 3)];
        let halved = |shift: u8| {
            let factor = |component: &[u8; 3]| component[1] >> shift & 15;
            !chroma.is_empty() && chroma.iter().all(|component| factor(luma) >= 2 * factor(component))
        };
        Some(Self {
            tables: Some([table(luma), chroma.iter().map(table).fold([u16::MAX; 64], finer)]),
            quality: DEFAULT_QUALITY,
            subsampling: [4, 0].map(|shift| 1 + u8::from(halved(shift))),
        })
    }

    /// Without a `quality`, no step is coarser than the input's or than the default quality's.
    pub fn for_output(input: Option<&Self>, quality: Option<u8>, grey: bool) -> Self {
        let subsampling = input.filter(|_| !grey).map_or([1, 1], |input| input.subsampling);
        let mut coding = Self { tables: None, quality: quality.unwrap_or(DEFAULT_QUALITY), subsampling };
        if let Some([luma, chroma]) = input.filter(|_| quality.is_none()).and_then(|input| input.tables) {
            coding.tables = Some([finer(luma, DEFAULT_STEPS[0]), finer(chroma, DEFAULT_STEPS[1])]);
        }
        coding
    }

    /// The pixels that are coded together: what the standard calls a minimum coded unit.
    pub fn block_size(&self) -> [usize; 2] {
        self.subsampling.map(|factor| 8 * usize::from(factor))
    }

    /// Whole rows of a picture, as a file.
    pub fn encode(&self, rows: &[u8], layout: &Layout) -> Result<Vec<u8>, String> {
        let format = if layout.grey { PixelFormat::Grayscale } else { PixelFormat::Rgb };
        let subsampling = match self.subsampling {
            [2, 2] => Subsampling::S420,
            [2, 1] => Subsampling::S422,
            [1, 2] => Subsampling::S440,
            _ => Subsampling::S444,
        };
        let mut encoder = Encoder::new(rows, layout.width, rows.len() / layout.row_bytes(), format)
            .quality(self.quality)
            .subsampling(subsampling)
            .force_baseline(true);
        for (number, steps) in self.tables.into_iter().flatten().enumerate() {
            // An input may have a step of 0, by which nothing can be divided.
            encoder = encoder.quant_table(number, steps.map(|step| step.max(1)));
        }
        encoder.encode().map_err(|error| error.to_string())
    }
}

fn finer(one: [u16; 64], other: [u16; 64]) -> [u16; 64] {
    std::array::from_fn(|at| one[at].min(other[at]))
}

/// The places in an 8x8 block, in the order that files store them.
fn zigzag() -> impl Iterator<Item = usize> {
    (0..15usize).flat_map(|diagonal| {
        let steps = diagonal.saturating_sub(7)..=diagonal.min(7);
        steps.map(
            move |step| {
                if diagonal % 2 == 0 { (diagonal - step) * 8 + step } else { step * 8 + diagonal - step }
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::Depth;
    use crate::picture::codec::jpeg::segments::{BASELINE_FRAME, split};

    fn coding_of(file: &[u8]) -> Coding {
        let (segments, _) = split(file).unwrap();
        let frame = segments.iter().find(|segment| segment.is_frame()).unwrap();
        assert_eq!(frame.marker, BASELINE_FRAME);
        Coding::read(&segments, &frame.data[6..]).unwrap()
    }

    fn one_pixel(coding: &Coding) -> Coding {
        coding_of(&coding.encode(&[0; 3], &Layout::with_channels([1, 1], 3, Depth::U8)).unwrap())
    }

    #[test]
    fn the_default_steps_are_the_encoders() {
        assert_eq!(one_pixel(&Coding::for_output(None, None, false)).tables, Some(DEFAULT_STEPS));
    }

    #[test]
    fn steps_stay_within_what_every_decoder_reads() {
        assert_eq!(one_pixel(&Coding::for_output(None, Some(1), false)).tables, Some([[255; 64]; 2]));
        let zeros = Coding { tables: Some([[0; 64]; 2]), quality: DEFAULT_QUALITY, subsampling: [1, 1] };
        assert_eq!(one_pixel(&zeros).tables, Some([[1; 64]; 2]));
    }

    #[test]
    fn each_subsampling_and_each_table_is_written_as_it_was_read() {
        let tables = Some([1, 2].map(|first| std::array::from_fn(|at| first + at as u16)));
        for subsampling in [[1, 1], [1, 2], [2, 1], [2, 2]] {
            let written = one_pixel(&Coding { tables, quality: DEFAULT_QUALITY, subsampling });
            assert_eq!((written.tables, written.subsampling), (tables, subsampling));
        }
    }
}
