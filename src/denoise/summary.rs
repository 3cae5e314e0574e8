//! What is reported of one denoised picture.

use super::Look;
use crate::Settings;

/// So little noise may leave many samples equal, as a drawing has them.
const FAINT_NOISE: f32 = 3.0 / 255.0;
/// Noise this strong is never missed by a network that is left to judge it.
const UNMISTAKABLE_NOISE: f32 = 15.0 / 255.0;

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
        let noise =
            if look.is_drawn && look.noise > FAINT_NOISE && removed < noise / 2.0 { 0.0 } else { noise };
        Self { size, noise, removed, warnings: Vec::new(), frames: 1, look, is_mosaic: false }
    }

    /// Of several frames, the size and the noise are the first one's, and the change is the mean.
    pub(crate) fn with_next(mut self, mut next: Self) -> Self {
        /// Each frame may give its own.
        const MOST_WARNINGS: usize = 20;
        self.frames += 1;
        self.removed += (next.removed - self.removed) / self.frames as f32;
        next.warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(next.warnings);
        self.warnings.truncate(MOST_WARNINGS);
        self
    }

    /// The measure takes a texture that fills the picture, such as scanned text, for noise. The network does not.
    pub(crate) fn without_texture(mut self, settings: &Settings) -> Self {
        let is_strong = self.noise > self.look.as_sigma(UNMISTAKABLE_NOISE);
        if is_strong
            && settings.sigma.is_none()
            && !settings.is_held_back()
            && self.removed < self.noise / 3.0
        {
            self.noise = self.removed;
        }
        self
    }

    /// Whether less than half of the noise went, or too little to see, although all was asked for.
    pub(crate) fn needs_advice(&self, settings: &Settings) -> bool {
        settings.upscale.is_none()
            && !self.is_mosaic
            && !settings.is_held_back()
            && !(self.look.is_drawn && self.noise == 0.0)
            && self.removed < (self.noise / 2.0).max(self.look.as_sigma(1.0 / 255.0))
    }

    /// A sigma that removes clearly more than these settings did.
    pub(crate) fn stronger_sigma(&self, settings: &Settings) -> f32 {
        let doubled = 2.0 * self.noise.max(settings.sigma.unwrap_or(0.0));
        doubled.max(self.look.as_sigma(5.0 / 255.0)).min(255.0)
    }
}
