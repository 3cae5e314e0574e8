//! A JPEG's quantisation and subsampling, which are what its quality is.

use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, Encoder, QuantizationTableType, SamplingFactor};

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
        let mut file = Vec::with_capacity(rows.len() / 8);
        let mut encoder = Encoder::new(&mut file, self.quality);
        let sampling = SamplingFactor::from_factors(self.subsampling[0], self.subsampling[1]);
        encoder.set_sampling_factor(sampling.unwrap_or(SamplingFactor::F_1_1));
        encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
        if let Some(tables) = self.tables {
            let [luma, chroma] = tables.map(|table| QuantizationTableType::Custom(Box::new(table)));
            encoder.set_quantization_tables(luma, chroma);
        }
        let colour = if layout.grey { ColorType::Luma } else { ColorType::Rgb };
        let height = rows.len() / layout.row_bytes();
        encoder
            .encode(rows, layout.width as u16, height as u16, colour)
            .map_err(|error| error.to_string())?;
        Ok(file)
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
    use crate::picture::codec::jpeg::segments::split;

    #[test]
    fn the_default_steps_are_the_encoders() {
        let layout = Layout::with_channels([1, 1], 3, Depth::U8);
        let file = Coding::for_output(None, None, false).encode(&[0; 3], &layout).unwrap();
        let (segments, _) = split(&file).unwrap();
        let frame = segments.iter().find(|segment| segment.is_frame()).unwrap();
        assert_eq!(Coding::read(&segments, &frame.data[6..]).unwrap().tables, Some(DEFAULT_STEPS));
    }
}
