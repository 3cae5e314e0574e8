//! What is reported of one denoised picture.

use super::Look;
use crate::Settings;

/// What was found in a picture, and done to it.
///
/// ```
/// # use d4r::{Channels, Denoiser, DeviceOptions, Model, Pixels, Settings};
/// # let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
/// # let go_on = |_| std::ops::ControlFlow::Continue(());
/// let (flat, mut result) = ([128u8; 32 * 32], [0; 32 * 32]);
/// let noisy = Pixels::new(&flat[..], 32, 32, Channels::Grey);
/// let clean = Pixels::new(&mut result[..], 32, 32, Channels::Grey);
/// let summary = denoiser.denoise_into(noisy, clean, &Settings::default(), go_on)?;
/// assert!(summary.noise == 0.0 && summary.removed < 2.0);
/// # Ok::<(), d4r::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The result's width and height, when it is upright.
    pub size: [usize; 2],
    /// The noise's deviation in the whole input, on the scale of [`Settings::sigma`].
    pub noise: f32,
    /// The RMS of the change, on the same scale. For an upscale, the change from plain Catmull-Rom.
    pub removed: f32,
    /// For people to read: what had to be repaired, and what the output could not hold.
    pub warnings: Vec<String>,
    /// More than 1 for a stack or a video. Its size is then its first frame's, and its change the mean.
    pub frames: usize,
    pub(crate) look: Look,
    /// Whether the input was a RAW file's mosaic.
    pub(crate) is_mosaic: bool,
}

impl Summary {
    /// `removed` is as the network sees it.
    pub(crate) fn new(size: [usize; 2], look: Look, removed: f32) -> Self {
        let [noise, removed] = [look.noise, removed].map(|deviation| look.as_sigma(deviation));
        Self { size, noise, removed, warnings: Vec::new(), frames: 1, look, is_mosaic: false }
    }

    /// Whether less than half of the noise went, or too little to see, although all was asked for.
    pub(crate) fn needs_advice(&self, settings: &Settings) -> bool {
        let is_held_back = settings.strength < 1.0 || settings.luma < 1.0 || settings.chroma < 1.0;
        settings.upscale.is_none()
            && !self.is_mosaic
            && !is_held_back
            && self.removed < (self.noise / 2.0).max(self.look.as_sigma(1.0 / 255.0))
    }

    /// A sigma that removes clearly more than these settings did.
    pub(crate) fn stronger_sigma(&self, settings: &Settings) -> f32 {
        let doubled = 2.0 * self.noise.max(settings.sigma.unwrap_or(0.0));
        doubled.max(self.look.as_sigma(5.0 / 255.0)).min(255.0)
    }
}
