//! What is learnt from the whole picture before the network runs, so that every tile and crop agrees.

use rayon::prelude::*;

use super::curve::Curve;
use super::fit::{Fit, fit};
use super::{noise, patches};
use crate::Range;
use crate::picture::{Depth, View};

#[derive(Clone, Debug)]
pub struct Look {
    pub fit: Fit,
    /// The noise's deviation as the network sees it, with white at 1.
    pub noise: f32,
}

impl Look {
    /// `picture` has had its hidden pixels covered.
    pub fn at(picture: View, linear: bool, range: Range) -> Self {
        let _span = tracing::info_span!("measure").entered();
        let sparse = patches::sparse(picture);
        let recorded = patches::recorded(&sparse);
        // Eight bits hold no noise too faint for the network.
        let may_fit = range == Range::Auto && picture.layout.depth != Depth::U8;
        // Only the few pictures that need a fit pay for the patches that make it a good one.
        let fitted = (may_fit && fit(&sparse, &recorded, linear).is_some()).then(|| {
            let dense = patches::dense(picture);
            fit(&dense, &patches::recorded(&dense), linear)
        });
        let unfitted = || Fit { curve: Curve::unfitted(linear, range), magnification: 1.0, hint: 0.0 };
        let fit = fitted.flatten().unwrap_or_else(unfitted);
        tracing::debug!("{fit:?}");
        let noise = noise::deviation(&recorded, |sample, channel| fit.curve.forward(sample, channel));
        Self { fit, noise }
    }

    /// From a deviation as the network sees it to the scale of `--sigma`.
    pub fn as_sigma(&self, deviation: f32) -> f32 {
        255.0 * deviation / self.fit.magnification
    }

    /// What the network is told. A stretch does not take `sigma` beyond the noise that networks have seen.
    pub fn hint(&self, sigma: Option<f32>) -> f32 {
        const LOUDEST_SIGMA: f32 = 60.0;
        sigma.map_or(self.fit.hint, |sigma| {
            (sigma * self.fit.magnification).min(sigma.max(LOUDEST_SIGMA)) / 255.0
        })
    }
}

/// Whether red, green and blue are equal in every pixel. A colour photo says no within its first rows.
pub fn is_neutral(picture: View) -> bool {
    let (layout, size) = (picture.layout, picture.layout.depth.bytes());
    let is_neutral_row = |y| {
        let mut pixels = picture.row(y).chunks_exact(layout.pixel_bytes());
        pixels.all(|pixel| (0..2 * size).all(|at| pixel[at] == pixel[at + size]))
    };
    layout.grey || is_neutral_row(layout.height / 2) && (0..layout.height).into_par_iter().all(is_neutral_row)
}
