//! The curve from a scene's light to a picture's. It is fitted to the camera's own preview, so that a developed
//! shot has the brightness and the blacks that the photographer saw.

use crate::measure::probes::quantile;
use crate::picture::to_display;

const SHOULDER: f32 = 0.42;
const KNEE: f32 = 0.04;
const USUAL_TOE: f32 = 0.03;
/// The shares of a picture that are darker than its blacks, and than its middle.
pub const SHARES: [f32; 2] = [0.05, 0.5];

/// An S that keeps white. At a gain of 1 it lifts the middle tones by a stop, as cameras do.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    /// What the light is multiplied by first.
    gain: f32,
    /// Less makes deeper blacks.
    toe: f32,
    scale: f32,
    /// At most 1. It darkens all but the sensor's white, since a blown sky would turn into flat grey.
    dimming: f32,
}

impl Tone {
    pub fn new(gain: f32) -> Self {
        Self::with_toe(gain, USUAL_TOE)
    }

    fn with_toe(gain: f32, toe: f32) -> Self {
        let unscaled = Self { gain, toe, scale: 1.0, dimming: 1.0 };
        Self { scale: unscaled.apply(1.0).recip(), ..unscaled }
    }

    /// The curve that takes the shot's `lights`, with white at 1, nearest to the preview's at [`SHARES`].
    pub fn fitted(lights: &[f32], preview: [f32; 2]) -> Self {
        let own = SHARES.map(|share| quantile(lights.iter().copied(), share).max(0.0));
        let distance = |tone: &Self| {
            let [black, middle] = [0, 1].map(|at| to_display(tone.apply(own[at])) - to_display(preview[at]));
            // Where the shot leaves the choice open, as a flat or a blown one does, the usual curve is best.
            let oddness = 0.004 * tone.gain.log2().powi(2) + 2.0 * (tone.toe - USUAL_TOE).powi(2);
            black * black + 8.0 * middle * middle + 0.1 * oddness
        };
        // From a quarter to eight times, in twelfths of a stop.
        let gains = (-24..=36).map(|step| (step as f32 / 12.0).exp2());
        let tones =
            gains.flat_map(|gain| (0..=12).map(move |step| Self::with_toe(gain, step as f32 * 0.005)));
        tones.min_by(|one, other| distance(one).total_cmp(&distance(other))).expect("there are candidates")
    }

    /// Brighter or darker by a `factor`.
    pub fn exposed(self, factor: f32) -> Self {
        Self { gain: self.gain * factor.max(1.0), dimming: factor.min(1.0), ..self }
    }

    pub fn apply(self, light: f32) -> f32 {
        let light = light * self.gain * (self.dimming + (1.0 - self.dimming) * light.min(1.0).powi(4));
        self.scale * light * (light + self.toe) / (light * (light + SHOULDER) + KNEE)
    }

    /// Only the largest and the smallest channel go through the curve. The third keeps its place between them, so
    /// the hue stays, up to white. A colour beyond the gamut is made paler.
    pub fn apply_to(self, rgb: [f32; 3]) -> [f32; 3] {
        let (least, most) = (rgb[0].min(rgb[1]).min(rgb[2]), rgb[0].max(rgb[1]).max(rgb[2]));
        let [low, high] = [least, most].map(|light| self.apply(light.max(0.0)).min(1.0));
        let slope = (high - low) / (most - least).max(f32::MIN_POSITIVE);
        rgb.map(|light| low + slope * (light - least))
    }

    /// For the script of `d4r compare`.
    pub fn numbers(self) -> [f32; 5] {
        [self.gain, self.toe, SHOULDER, KNEE, self.scale]
    }
}
