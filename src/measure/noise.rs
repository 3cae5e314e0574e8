//! Measures the noise, and how much was removed.
//!
//! Differences between neighbours would miss most of a real camera's noise, which demosaicing and
//! smoothing spread over several pixels. So the noise is all that a tilted plane does not explain, in
//! the flattest probes.

use std::f32::consts::FRAC_1_SQRT_2;

use rayon::prelude::*;

use super::probes::{PROBES_A_TASK, Probe, quantile};

/// Probes rougher than this share of them are taken to hold detail.
const FLATTEST: f32 = 0.25;
/// The same for brightness where there is colour. Most detail is in brightness, and colour differences
/// then show most of the noise.
const FLATTEST_BRIGHTNESS: f32 = 0.1;
/// Under white noise alone, such probes have this share of the true variance.
const FLATTEST_VARIANCE: f32 = 0.93;
/// Brightness and two colour differences, each of length 1.
const AXES: [[f32; 3]; 3] =
    [[0.577_35, 0.577_35, 0.577_35], [FRAC_1_SQRT_2, 0.0, -FRAC_1_SQRT_2], [0.408_25, -0.816_5, 0.408_25]];

/// The noise's deviation in one channel, after `curve`, which takes a sample and its channel.
pub fn deviation(probes: &[&Probe], curve: impl Fn(f32, usize) -> f32 + Sync) -> f32 {
    let variances = |probe: &&Probe| match &probe.planes[..] {
        [red, green, blue] => {
            let pixels = red.iter().zip(green).zip(blue);
            let pixels: Vec<_> = pixels
                .map(|((red, green), blue)| [curve(*red, 0), curve(*green, 1), curve(*blue, 2)])
                .collect();
            AXES.map(|[r, g, b]| {
                unexplained(
                    pixels.iter().map(|[red, green, blue]| r * red + g * green + b * blue),
                    probe.width,
                )
            })
        }
        grey => [unexplained(grey[0].iter().map(|sample| curve(*sample, 0)), probe.width); 3],
    };
    let variances: Vec<_> = probes.par_iter().with_min_len(PROBES_A_TASK).map(variances).collect();
    let flattest = |axis: usize, share| quantile(variances.iter().map(|variances| variances[axis]), share);
    let colour = flattest(1, FLATTEST) + flattest(2, FLATTEST);
    let is_coloured = probes.iter().any(|probe| probe.planes.iter().any(|plane| *plane != probe.planes[0]));
    let brightness = flattest(0, if is_coloured { FLATTEST_BRIGHTNESS } else { FLATTEST });
    ((brightness + colour) / 3.0 / FLATTEST_VARIANCE).sqrt()
}

/// The variance of rows of values about the plane that fits them best.
fn unexplained(values: impl Iterator<Item = f32>, width: usize) -> f32 {
    let values: Vec<f32> = values.collect();
    let (count, height) = (values.len() as f32, values.len() / width);
    let centred = |at: usize, side: usize| at as f32 - (side - 1) as f32 / 2.0;
    let [mut sum, mut squares, mut across, mut down] = [0.0; 4];
    for (y, row) in values.chunks_exact(width).enumerate() {
        for (x, value) in row.iter().enumerate() {
            // A large offset would drown small squares.
            let value = value - values[0];
            (sum, squares) = (sum + value, squares + value * value);
            (across, down) = (across + value * centred(x, width), down + value * centred(y, height));
        }
    }
    let tilt = |moment: f32, side: usize| 12.0 * moment * moment / (count * (side * side - 1).max(1) as f32);
    (squares - sum * sum / count - tilt(across, width) - tilt(down, height)).max(0.0) / (count - 3.0).max(1.0)
}

/// The RMS difference within pairs of probes, after `curve`.
pub fn distance(pairs: impl Iterator<Item = (Probe, Probe)>, curve: impl Fn(f32, usize) -> f32) -> f32 {
    let (mut squares, mut count) = (0.0, 0);
    for (before, after) in pairs {
        for (channel, (before, after)) in before.planes.iter().zip(&after.planes).enumerate() {
            let changes = before.iter().zip(after).map(|(a, b)| curve(*a, channel) - curve(*b, channel));
            squares += changes.map(|change| change * change).sum::<f32>();
            count += before.len();
        }
    }
    (squares / count.max(1) as f32).sqrt()
}
