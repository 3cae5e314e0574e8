//! The invertible curve between a picture's samples and the display-encoded 0..1 that networks know.

use std::ops::RangeInclusive;

use crate::Range;
use crate::picture::{to_display, to_linear};

/// The sRGB curve's slope at white, with which the logarithm above white begins.
const SLOPE_AT_WHITE: f32 = 1.055 / 2.4;
/// Unclipped noise on an ordinary picture stays within this, and networks have seen it do so.
const NOISY_RANGE: RangeInclusive<f32> = -1.0..=2.0;
/// In display values; on the logarithm, a factor of 5 in light.
const FADE_LENGTH: f32 = 0.7;
/// A network that moves a clipped sample this far has taken it for a hot pixel.
const LONE_CHANGE: f32 = 0.4;

/// The curve's first step, which gives display values.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Tone {
    /// The samples are display values already.
    Display,
    /// Linear light: the sRGB curve up to this sample, a logarithm above it, and their mirror image below 0.
    Light { white: f32 },
}

impl Tone {
    pub fn forward(self, sample: f32) -> f32 {
        match self {
            Self::Display => sample,
            Self::Light { white } if sample.abs() <= white => to_display(sample / white),
            Self::Light { white } => {
                (1.0 + SLOPE_AT_WHITE * (sample.abs() / white).min(f32::MAX).ln()).copysign(sample)
            }
        }
    }

    fn inverse(self, value: f32) -> f32 {
        match self {
            Self::Display => value,
            Self::Light { white } if value.abs() <= 1.0 => to_linear(value) * white,
            Self::Light { white } => (((value.abs() - 1.0) / SLOPE_AT_WHITE).exp() * white).copysign(value),
        }
    }

    pub fn slope(self, sample: f32) -> f32 {
        let Self::Light { white } = self else { return 1.0 };
        let step = 0.01 * sample.abs().max(0.001 * white);
        (self.forward(sample) - self.forward(sample - step)) / step
    }
}

/// `(tone(sample) - black) * gain`, clipped to what the network knows.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Curve {
    pub tone: Tone,
    pub black: [f32; 3],
    pub gain: f32,
    /// For each channel, the samples that are not clipped.
    pub covered: [RangeInclusive<f32>; 3],
    /// The brightest display value that shows noise. Well above it the change fades out, since the way
    /// back would only magnify the network's own errors.
    pub noisy_up_to: f32,
}

impl Curve {
    pub fn new(tone: Tone, black: [f32; 3], gain: f32, noisy_up_to: f32) -> Self {
        let covered = black.map(|black| tone.inverse(black)..=tone.inverse(black + 1.0 / gain));
        Self { tone, black, gain, covered, noisy_up_to }
    }

    /// Takes 0 for black and 1 for white. Display values are clipped only far outside, and not at all
    /// for [`Range::Full`].
    pub fn unfitted(linear: bool, range: Range) -> Self {
        let covered = if range == Range::Full { f32::MIN..=f32::MAX } else { NOISY_RANGE };
        match linear {
            true => Self::new(Tone::Light { white: 1.0 }, [0.0; 3], 1.0, f32::INFINITY),
            false => Self {
                covered: std::array::from_fn(|_| covered.clone()),
                ..Self::new(Tone::Display, [0.0; 3], 1.0, f32::INFINITY)
            },
        }
    }

    pub fn is_identity(&self) -> bool {
        (self.tone, self.black, self.gain) == (Tone::Display, [0.0; 3], 1.0)
    }

    /// What the network is shown where the logarithm begins, if there is one.
    pub fn knee(&self) -> Option<[f32; 3]> {
        (self.tone != Tone::Display).then(|| self.black.map(|black| (1.0 - black) * self.gain))
    }

    pub fn covers(&self, sample: f32, channel: usize) -> bool {
        self.covered[channel].contains(&sample)
    }

    pub fn unclipped(&self, sample: f32, channel: usize) -> f32 {
        (self.tone.forward(sample) - self.black[channel]) * self.gain
    }

    /// What the network is shown for a sample.
    pub fn forward(&self, sample: f32, channel: usize) -> f32 {
        let value = self.unclipped(sample, channel);
        if self.covers(sample, channel) { value } else { value.clamp(0.0, 1.0) }
    }

    pub fn inverse(&self, value: f32, channel: usize) -> f32 {
        self.tone.inverse(value / self.gain + self.black[channel])
    }

    /// What `sample` becomes when the network has made `result` of it. One that was clipped stays as
    /// it is, like a star, unless the network has pulled it back by about as much as it was clipped.
    pub fn restore(&self, sample: f32, result: f32, channel: usize) -> f32 {
        let beyond_noise = result / self.gain + self.black[channel] - self.noisy_up_to;
        let mut share = (1.5 - beyond_noise / FADE_LENGTH).clamp(0.0, 1.0);
        if !self.covers(sample, channel) {
            let value = self.unclipped(sample, channel);
            let (excess, pull) = if value > 0.5 { (value - 1.0, 1.0 - result) } else { (-value, result) };
            share *= (2.0 * pull / excess.clamp(f32::EPSILON, LONE_CHANGE) - 1.0).clamp(0.0, 1.0);
        }
        let restored = share * self.inverse(result, channel) + (1.0 - share) * sample;
        if restored.is_finite() { restored } else { sample }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_back_through_the_inverse() {
        for tone in [Tone::Display, Tone::Light { white: 0.3 }] {
            let curve = Curve::new(tone, [0.0, -0.5, 0.0], 0.2, f32::INFINITY);
            for (noisy, clean) in [(-0.02, 0.01), (0.001, 0.002), (0.29, 0.31), (2.9, 2.5)] {
                assert!((curve.restore(noisy, curve.forward(clean, 1), 1) - clean).abs() < 1e-5);
            }
        }
    }

    #[test]
    fn a_clipped_sample_stays_unless_the_network_removes_it() {
        let curve = Curve::new(Tone::Display, [0.1; 3], 10.0, f32::INFINITY);
        for (sample, nearly_the_same) in [(0.9, 0.95), (f32::MAX, 0.9), (0.0, 0.05)] {
            assert_eq!(curve.forward(sample, 0), f32::round(nearly_the_same));
            assert_eq!(curve.restore(sample, nearly_the_same, 0), sample);
            assert!((curve.restore(sample, 0.5, 0) - 0.15).abs() < 1e-6);
        }
    }
}
