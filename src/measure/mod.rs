//! What is learnt from the whole picture before the network runs, so that every tile and crop agrees: its noise,
//! and the curve through which the network sees it. All jobs share this.

mod curve;
mod fit;
mod groups;
pub mod levels;
pub mod means;
pub mod noise;
pub mod probes;

use rayon::prelude::*;

pub use curve::{Curve, Tone};
pub use groups::SharedMeasures;

use crate::Range;
use crate::picture::{Depth, Picture, PictureError, Raster, View};
use fit::{Fit, PLAIN_NOISE, fit};
use probes::Probe;

/// What is known of a picture beyond its pixels.
#[derive(Clone, Copy, Default)]
pub struct Known<'a> {
    pub linear: bool,
    /// Whether its file shows it to be one.
    pub is_measurement: bool,
    pub is_video: bool,
    /// That of the frames like it.
    pub measure: Option<&'a Measure>,
}

impl Known<'_> {
    /// `picture` has had its hidden pixels covered.
    pub fn measure(self, picture: View, range: Range) -> Measure {
        let measure = self.measure.cloned().unwrap_or_else(|| Measure::at(picture, self.linear, range));
        Measure { is_measurement: measure.is_measurement || self.is_measurement, ..measure }
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Measure {
    pub fit: Fit,
    /// The noise's deviation as the network sees it, with white at 1.
    pub noise: f32,
    /// Whether what looks like noise is text, hatching or a dither.
    pub is_drawn: bool,
    /// Whether its mean levels are to be kept exactly. Grey of over 8 bits is taken to be one.
    pub is_measurement: bool,
}

impl Measure {
    pub fn of(picture: &Picture, range: Range) -> Result<Self, PictureError> {
        let covered = picture.view().with_hidden_covered()?;
        Ok(Self::at(covered.as_ref().map_or(picture.view(), Raster::view), picture.linear, range))
    }

    /// A whole picture as the network would be shown it: interleaved RGB.
    pub fn show(&self, picture: View) -> Result<Vec<f32>, PictureError> {
        let covered = picture.with_hidden_covered()?;
        let (shown, [width, height]) = (covered.as_ref().map_or(picture, Raster::view), picture.size());
        let mut rgb = vec![[0.0; 3]; width * height];
        rgb.par_chunks_mut(width).enumerate().for_each(|(y, row)| show_row(shown, y, &self.fit.curve, row));
        Ok(rgb.into_flattened())
    }

    /// `picture` has had its hidden pixels covered.
    pub fn at(picture: View, linear: bool, range: Range) -> Self {
        let _span = tracing::info_span!("measure").entered();
        Self::at_probes(
            &probes::sparse(picture),
            || probes::dense(picture),
            (picture.layout.depth, linear),
            range,
        )
    }

    fn at_probes(
        sparse: &[Probe],
        dense: impl FnOnce() -> Vec<Probe>,
        (depth, linear): (Depth, bool),
        range: Range,
    ) -> Self {
        let recorded = probes::recorded(sparse);
        let is_drawn = probes::are_drawn(&recorded);
        let is_measurement =
            depth != Depth::U8 && sparse.first().is_some_and(|probe| probe.planes.len() == 1);
        let through = |fit: Fit| {
            let noise = noise::deviation(&recorded, |sample, channel| fit.curve.forward(sample, channel));
            Self { fit, noise, is_drawn, is_measurement }
        };
        let unfitted = through(Fit { curve: Curve::unfitted(linear, range), magnification: 1.0, hint: 0.0 });
        let may_need_fit = match depth {
            _ if range == Range::Full => false,
            // Eight bits hold no noise too faint for the network.
            Depth::U8 => false,
            Depth::U16 if !linear => unfitted.noise < PLAIN_NOISE,
            _ => true,
        };
        if !may_need_fit || fit(sparse, &recorded, linear).is_none() {
            return unfitted;
        }
        // Only the few pictures that need a fit pay for the probes that make it a good one.
        let dense = dense();
        let fitted = fit(&dense, &probes::recorded(&dense), linear);
        fitted.inspect(|fit| tracing::debug!("{fit:?}")).map_or(unfitted, through)
    }

    /// For display values whose noise is known.
    pub fn plain(noise: f32) -> Self {
        Self {
            fit: Fit { curve: Curve::unfitted(false, Range::Auto), magnification: 1.0, hint: 0.0 },
            noise,
            is_drawn: false,
            is_measurement: false,
        }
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

/// One row as the network sees it.
pub fn show_row(picture: View, y: usize, curve: &Curve, rgb: &mut [[f32; 3]]) {
    let layout = picture.layout;
    if curve.is_identity() && layout.channels() == 3 && matches!(layout.depth, Depth::U8 | Depth::U16) {
        return layout.depth.load(picture.row(y), rgb.as_flattened_mut());
    }
    for (rgb, colour) in rgb.iter_mut().zip(picture.colours(y).chunks_exact(picture.layout.colours())) {
        *rgb = match *colour {
            [red, green, blue] => [curve.forward(red, 0), curve.forward(green, 1), curve.forward(blue, 2)],
            _ => [curve.forward(colour[0], 0); 3],
        };
    }
}
