//! Whether a picture that was denoised at full strength would gain from a larger sigma.

use crate::job::Summary;

/// Noise this strong is never missed by a network that is left to judge it.
const UNMISTAKABLE_NOISE: f32 = 15.0 / 255.0;

pub fn add(mut summary: Summary, sigma: Option<f32>) -> Summary {
    let Summary { noise, removed, measure, .. } = &mut summary;
    // The measure takes a texture that fills the picture, such as scanned text, for noise. The network does not.
    if sigma.is_none() && *noise > measure.as_sigma(UNMISTAKABLE_NOISE) && *removed < *noise / 3.0 {
        *noise = *removed;
    } else if *removed < (*noise / 2.0).max(measure.as_sigma(1.0 / 255.0))
        && !(measure.is_drawn && *noise == 0.0)
    {
        let doubled = 2.0 * noise.max(sigma.unwrap_or(0.0));
        summary.stronger_sigma = Some(doubled.max(measure.as_sigma(5.0 / 255.0)).min(255.0));
    }
    summary
}
