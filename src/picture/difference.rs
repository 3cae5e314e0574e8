//! A picture of what denoising removed.

use rayon::prelude::*;

use super::{Alpha, Buffer, Curve, Depth, Layout, Metadata, Picture, PictureError};

impl Picture {
    /// This picture less `clean`, which has its layout, as display values times `gain` around middle grey.
    pub fn difference(&self, clean: &Self, gain: f32) -> Result<Self, PictureError> {
        let (own, curve) = (self.layout, Curve::of(self));
        let layout = Layout { alpha: Alpha::None, depth: Depth::U8, ..own };
        let mut samples = Buffer::zeroed(layout.bytes())?;
        samples.par_chunks_mut(layout.row_bytes()).enumerate().for_each(|(y, row)| {
            let [noisy, clean] = [self, clean].map(|picture| picture.values(0, y, own.width));
            let pairs =
                noisy.iter().zip(&clean).enumerate().filter(|(at, _)| at % own.channels() < own.colours());
            let removed =
                pairs.map(|(_, (noisy, clean))| 0.5 + gain * (curve.forward(*noisy) - curve.forward(*clean)));
            Depth::U8.store(&removed.collect::<Vec<_>>(), row);
        });
        Ok(Self {
            layout,
            samples,
            linear: false,
            metadata: Metadata::default(),
            origin: self.origin.clone(),
        })
    }
}
