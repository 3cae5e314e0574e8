//! Between linear light and display values.

use rayon::prelude::*;

use super::{Depth, Picture, PictureError};

/// The sRGB curve, continued beyond 1 and mirrored below 0.
pub fn to_display(linear: f32) -> f32 {
    let size = linear.abs();
    if size <= 0.003_130_8 { linear * 12.92 } else { (1.055 * size.powf(1.0 / 2.4) - 0.055).copysign(linear) }
}

pub fn to_linear(display: f32) -> f32 {
    let size = display.abs();
    if size <= 0.040_45 { display / 12.92 } else { ((size + 0.055) / 1.055).powf(2.4).copysign(display) }
}

impl Picture {
    /// A copy in 32-bit floats that are `linear` or display-encoded, whichever this picture's are.
    pub fn in_floats(&self, linear: bool) -> Result<Self, PictureError> {
        let mut copy = Self { linear, ..self.part(self.locate(None)?, Depth::F32)? };
        if linear != self.linear {
            let (layout, recode) = (copy.layout, if linear { to_linear } else { to_display });
            copy.view_mut().rows_mut().for_each(|(_, row)| {
                let colours: Vec<_> = layout.load_colours(row).into_iter().map(recode).collect();
                layout.store_colours(&colours, row);
            });
        }
        Ok(copy)
    }
}
