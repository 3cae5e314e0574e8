//! A picture of what denoising removed.

use rayon::prelude::*;

use super::{Alpha, Buffer, Depth, Layout, Metadata, Picture, PictureError};

impl Picture {
    /// This picture less `clean`, which has its layout, times `gain` around middle grey. `curve` makes
    /// display values of a sample and its channel.
    pub fn difference(
        &self,
        clean: &Self,
        gain: f32,
        curve: impl Fn(f32, usize) -> f32 + Sync,
    ) -> Result<Self, PictureError> {
        let own = self.layout;
        let layout = Layout { alpha: Alpha::None, depth: Depth::U8, ..own };
        let mut samples = Buffer::zeroed(layout.bytes())?;
        samples.par_chunks_mut(layout.row_bytes()).enumerate().for_each(|(y, row)| {
            let [noisy, clean] = [self, clean].map(|picture| picture.view().colours(y));
            let samples = noisy.iter().zip(&clean).zip((0..own.colours()).cycle());
            let removed = samples.map(|((noisy, clean), channel)| {
                0.5 + gain * (curve(*noisy, channel) - curve(*clean, channel))
            });
            Depth::U8.store(&removed.collect::<Vec<_>>(), row);
        });
        Ok(Self {
            layout,
            samples,
            linear: false,
            metadata: Metadata::default(),
            origin: self.origin.clone(),
            warnings: Vec::new(),
        })
    }
}
