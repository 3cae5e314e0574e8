//! Makes the small picture that an upscale is scored on.

use rayon::prelude::*;

use crate::picture::resample::{Axis, catmull_rom};
use crate::picture::{Crop, Encoding, Format, Picture, PictureError};

#[derive(Clone, Copy)]
pub struct Shrinking {
    pub factor: f64,
    /// Of the JPEG that the small picture is stored as, if it is.
    pub quality: Option<u8>,
    pub crop: Option<Crop>,
}

impl Shrinking {
    /// The small picture, and the clean one without the last rows and columns that no small pixel covers.
    pub fn pair(self, picture: Picture) -> Result<[Picture; 2], PictureError> {
        let picture = picture.upright()?;
        let (area, depth) = (picture.locate(self.crop)?, picture.layout().depth);
        let axes = area.size.map(|side| {
            let small = (side as f64 / self.factor) as usize;
            Axis { small, large: (small as f64 * self.factor).round() as usize }
        });
        let part = |size| picture.part(picture.locate(Some(Crop { size, ..area }))?, depth);
        let (mut small, clean) = (part(axes.map(|axis| axis.small))?, part(axes.map(|axis| axis.large))?);
        small.set_rgb(&shrink(&clean.rgb(), axes));
        if self.quality.is_some() {
            let encoding = Encoding { quality: self.quality, ..Encoding::new(Format::Jpeg) };
            let file = small.encode(&encoding, &mut Vec::new())?.concat();
            small = Picture::decode(&file, u64::MAX, &mut |_, _| Ok(()))?;
        }
        let clean = clean.in_floats(small.linear)?;
        Ok([small, clean])
    }
}

/// Interleaved RGB, by Catmull-Rom that is as much wider as the result is smaller.
fn shrink(rgb: &[f32], [across, down]: [Axis; 2]) -> Vec<f32> {
    let short = shrink_items(rgb, down);
    short.par_chunks(3 * across.large).flat_map_iter(|row| shrink_items(row, across)).collect()
}

/// `values` holds `axis.large` items of equal length: rows, or pixels.
fn shrink_items(values: &[f32], axis: Axis) -> Vec<f32> {
    let (length, ratio) = (values.len() / axis.large, axis.ratio());
    let mut small = vec![0.0; axis.small * length];
    for (index, item) in small.chunks_exact_mut(length).enumerate() {
        let centre = index as f64 + 0.5;
        let reach = ((centre - 2.0) * ratio) as usize..axis.large.min(((centre + 2.0) * ratio) as usize + 1);
        let weight = |at: usize| catmull_rom(((at as f64 + 0.5) / ratio - centre) as f32);
        let sum: f32 = reach.clone().map(weight).sum();
        for at in reach {
            let share = weight(at) / sum;
            item.iter_mut().zip(&values[at * length..]).for_each(|(total, value)| *total += share * value);
        }
    }
    small
}
