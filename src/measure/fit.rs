//! Fits the range that a picture uses into the network's, so that its noise is as large as noise in
//! a photo. A level is 1/255 of the network's range; networks know noise of about 1 to 55 levels.

use rayon::prelude::*;

use super::curve::{Curve, Tone};
use super::noise;
use super::probes::{PROBES_A_TASK, Probe, SIDE, quantile};

/// A picture that a fit would stretch less than this is ordinary, and is left as it is.
const LEAST_GAIN: f32 = 3.0;
/// So is one whose noise the network can see already.
pub const PLAIN_NOISE: f32 = 2.0 / 255.0;
/// Noise below this is hardly more than a network's own errors.
const FAINTEST_NOISE: f32 = 1.5 / 255.0;
/// A stretch makes the noise no larger than this.
const LOUDEST_NOISE: f32 = 15.0 / 255.0;
/// Noise of this size gains nothing from being larger.
const AMPLE_NOISE: f32 = 6.0 / 255.0;
/// A rare highlight needs to be in the range if it is within this many times its own noise of the
/// picture's middle. Beyond that its noise does not show, as with a star.
const CLEAR_SIGNAL: f32 = 24.0;
/// The range is up to this many times what is needed, where that takes in more highlights.
const WIDENING: f32 = 3.0;
/// Room for the extremes that no probe has met.
const HEADROOM: f32 = 1.1;
/// A linear picture whose bright parts lie between this and 1 has been exposed for a display.
const DIMMEST_WHITE: f32 = 1.0 / 16.0;
/// The sRGB curve is nearly straight up to white divided by this.
const WHITE_OVER_FOOT: f32 = 100.0;
/// Light that spans more than this in display values is squeezed until a blind network takes its
/// noise for texture, so the network is told the noise.
const DEEP_SPAN: f32 = 2.0;

/// How one channel's samples are spread in one probe.
#[derive(Clone, Copy)]
struct Spread {
    /// The third sample from each end, which a hot pixel does not move.
    extremes: [f32; 2],
    quartiles: [f32; 2],
    median: f32,
    /// The deviation of the finest noise, whatever else is in the probe.
    grain: f32,
}

impl Spread {
    fn of(plane: &[f32]) -> Self {
        /// Under white noise of deviation 1, a fifth of the second differences are smaller than this. The
        /// smallest fifth is taken because even text leaves that many alone.
        const SMALL_BEND: f32 = 0.62;
        let bends = plane.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).abs());
        // Each search leaves the samples parted at its rank, so the next has fewer to look at.
        let mut samples = plane.to_vec();
        let mut rank = |from: f32, share: f32, to: f32| {
            let [from, at, to] =
                [from, share, to].map(|share| (share * (plane.len() - 1) as f32).round() as usize);
            *samples[from..=to].select_nth_unstable_by(at - from, f32::total_cmp).1
        };
        let median = rank(0.0, 0.5, 1.0);
        let (lower, lowest) = (rank(0.0, 0.25, 0.5), rank(0.0, 0.008, 0.25));
        let (upper, highest) = (rank(0.5, 0.75, 1.0), rank(0.75, 0.992, 1.0));
        // What reaches white is clipped or written on the picture, and has no noise to be seen.
        let grain = if highest == 1.0 { 0.0 } else { quantile(bends, 0.2) / SMALL_BEND };
        Self { extremes: [lowest, highest], quartiles: [lower, upper], median, grain }
    }

    fn through(&self, tone: Tone) -> Self {
        let [extremes, quartiles] =
            [self.extremes, self.quartiles].map(|ends| ends.map(|end| tone.forward(end)));
        Self {
            extremes,
            quartiles,
            median: tone.forward(self.median),
            grain: self.grain * tone.slope(self.median),
        }
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Fit {
    pub curve: Curve,
    /// How much larger a small change is to the network than in the picture's own display values.
    pub magnification: f32,
    /// What the network is told if the user gives no sigma; 0 for nothing.
    pub hint: f32,
}

/// `None` for a picture that is best left as it is. Only `recorded` probes call for a stretch.
pub fn fit(all: &[Probe], recorded: &[&Probe], linear: bool) -> Option<Fit> {
    let probes = if recorded.is_empty() { &all.iter().collect() } else { &recorded.to_vec() };
    let spreads = |channel: usize| {
        probes
            .par_iter()
            .with_min_len(PROBES_A_TASK)
            .map(|probe| Spread::of(&probe.planes[channel]))
            .collect()
    };
    let channels: Vec<Vec<Spread>> = (0..probes.first()?.planes.len()).map(spreads).collect();
    let pooled = channels.concat();
    let tone = if linear { exposure(&pooled) } else { Tone::Display };
    let through_tone =
        |spreads: &[Spread]| -> Vec<_> { spreads.iter().map(|spread| spread.through(tone)).collect() };

    let bounds: Vec<_> = channels.iter().map(|spreads| bounds(&through_tone(spreads))).collect();
    let toned = through_tone(&pooled);
    let noise = noise::deviation(recorded, |sample, _| tone.forward(sample));
    // Floats have no digits for a range much narrower than its distance from 0.
    let spans = bounds.iter().map(|[low, high]| (high - low).max(1e-4 * high.abs()));
    let span = spans.fold(noise / LOUDEST_NOISE, f32::max);

    let is_measured = recorded.iter().map(|probe| probe.planes[0].len()).sum::<usize>() >= SIDE * SIDE;
    let is_faint = is_measured && span * LEAST_GAIN < 1.0 && noise < PLAIN_NOISE;
    let is_in_range = toned.iter().all(|spread| match tone {
        Tone::Display => (-0.25..=1.25).contains(&spread.median),
        Tone::Light { white } => {
            white == 1.0 && spread.extremes.iter().all(|end| (-0.02..=1.02).contains(end))
        }
    });
    if is_in_range && !is_faint || !span.is_normal() {
        return None;
    }

    // Each channel has its own black, since a sky's cast may be far wider than its detail.
    let black = |channel: usize| {
        let [low, high] = bounds[channel % bounds.len()];
        low - (span - (high - low)) / 4.0
    };
    let middle = quantile(pooled.iter().map(|spread| spread.median), 0.5);
    let magnification = tone.slope(middle) / span / own_slope(&pooled, linear, middle);
    let grain = || quantile(toned.iter().map(|spread| spread.grain), 0.5);
    let hint = if linear && span > DEEP_SPAN { grain() / span } else { 0.0 };
    let noisy_levels =
        toned.iter().filter(|spread| spread.grain / span > FAINTEST_NOISE).map(|spread| spread.median);
    let noisy_up_to = if linear { noisy_levels.fold(1.0, f32::max) } else { f32::INFINITY };
    Some(Fit { curve: Curve::new(tone, [0, 1, 2].map(black), 1.0 / span, noisy_up_to), magnification, hint })
}

/// The lowest and the highest value that the network should see.
fn bounds(spreads: &[Spread]) -> [f32; 2] {
    let middle = quantile(spreads.iter().map(|spread| spread.median), 0.5);
    [(0, -1.0), (1, 1.0)].map(|(end, sign)| {
        let extreme = |spread: &Spread| sign * (spread.extremes[end] - middle);
        let bulk = quantile(spreads.iter().map(|spread| sign * (spread.quartiles[end] - middle)), 0.9);
        let noisy_extremes = spreads.iter().map(|spread| extreme(spread).min(CLEAR_SIGNAL * spread.grain));
        let needed = bulk.max(quantile(noisy_extremes, 0.995));
        let all = spreads.iter().map(extreme).fold(0.0, f32::max);
        middle + sign * (HEADROOM * all).min(WIDENING * needed)
    })
}

/// Chooses white for linear light. A lower white turns more of the curve into a logarithm, which
/// lifts the noise of deep shadows and flattens that of highlights. So white is lowered only for as
/// long as that makes the picture's faintest noise much easier to see.
fn exposure(spreads: &[Spread]) -> Tone {
    let sizes = spreads.iter().map(|spread| spread.quartiles[0].abs().max(spread.quartiles[1].abs()));
    let bright = quantile(sizes, 0.995);
    let dark = quantile(spreads.iter().map(|spread| spread.extremes[0]), 0.005);
    let highest = if (DIMMEST_WHITE..=1.0).contains(&bright) || !bright.is_normal() { 1.0 } else { bright };
    // Noise that reaches 0 belongs on the straight foot of the sRGB curve, or it would be torn in two.
    let around_zero = |&Spread { extremes: [lowest, _], quartiles: [lower, upper], .. }: &Spread| {
        if lower <= 0.0 { (upper - lower).max(-lowest) } else { 0.0 }
    };
    let lowest = (WHITE_OVER_FOOT * quantile(spreads.iter().map(around_zero), 0.9)).min(f32::MAX);
    let faintest_noise = |tone: Tone| {
        let grains = spreads.iter().map(|spread| spread.grain * tone.slope(spread.median));
        quantile(grains, 0.15) / (tone.forward(bright) - tone.forward(dark))
    };
    let tones = (0..16).map(|step| Tone::Light { white: (highest / 4f32.powi(step)).max(lowest) });
    let trials: Vec<_> = tones.map(|tone| (tone, faintest_noise(tone))).collect();
    let best = trials.iter().map(|(_, noise)| *noise).fold(0.0, f32::max);
    let enough = if trials[0].1 >= PLAIN_NOISE.min(best / 2.0) { 0.0 } else { AMPLE_NOISE.min(0.7 * best) };
    trials.iter().find(|(_, noise)| *noise >= enough).unwrap_or(&trials[0]).0
}

/// The slope at `sample` of the picture's own display values, on which `--sigma` is given. Floats far
/// above 1, such as counts, have no white but the level that a tenth of them exceed.
fn own_slope(spreads: &[Spread], linear: bool, sample: f32) -> f32 {
    const OVEREXPOSED: f32 = 1.5;
    let bright = quantile(spreads.iter().map(|spread| spread.median.abs()), 0.9);
    let white = if bright > OVEREXPOSED { bright } else { 1.0 };
    if linear { Tone::Light { white }.slope(sample) } else { 1.0 / white }
}
