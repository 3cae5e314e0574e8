//! What a photographer expects of every built-in model.

mod support;

use d4r::{Denoiser, Device, DeviceOptions, Model, Settings};
use support::random::Random;

const SIDE: usize = 48;

fn each_model(check: impl Fn(&str, &mut dyn FnMut(&[u8], Option<f32>) -> Vec<u8>)) {
    let mut options = DeviceOptions::default();
    options.device = Device::Cpu;
    for name in ["fast", "photo", "best"] {
        let mut denoiser = Denoiser::open(&Model::built_in(name).unwrap(), &options).unwrap();
        check(name, &mut |pixels, sigma| {
            let mut settings = Settings::default();
            settings.sigma = sigma;
            denoiser.denoise(pixels, SIDE, SIDE, &settings).unwrap()
        });
    }
}

/// A grey scene under bell-shaped noise of this deviation, in 8-bit levels.
fn noisy(deviation: f32, scene: impl Fn(f32, f32) -> f32) -> Vec<u8> {
    let mut random = Random::new(1);
    let sample = |at: usize| {
        let noise = random.signed() + random.signed() + random.signed();
        (scene((at / 3 % SIDE) as f32, (at / 3 / SIDE) as f32) + deviation * noise).round() as u8
    };
    (0..SIDE * SIDE * 3).map(sample).collect()
}

#[test]
fn flat_black_and_white_stay_so() {
    each_model(|name, denoise| {
        for level in [0, 255] {
            let flat = vec![level; SIDE * SIDE * 3];
            assert!(denoise(&flat, None) == flat, "{name} changes flat {level}");
        }
    });
}

#[test]
fn a_higher_sigma_removes_more() {
    let input = noisy(15.0, |x, y| 128.0 + 40.0 * (x * 0.5).sin() * (y * 0.4).cos());
    each_model(|name, denoise| {
        let removed = [3.0, 8.0, 15.0, 60.0].map(|sigma| {
            let result = denoise(&input, Some(sigma));
            result.iter().zip(&input).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>()
        });
        assert!(removed.is_sorted() && removed[3] > 2 * removed[0], "{name}: {removed:?}");
    });
}

#[test]
fn stars_keep_their_peak() {
    let (sky, peak) = (20.0, 120.0);
    let from_star = |at: f32| at % 16.0 - 8.0;
    let input = noisy(8.0, |x, y| sky + peak * (-from_star(x).powi(2) - from_star(y).powi(2)).exp());
    each_model(|name, denoise| {
        let result = denoise(&input, None);
        for (x, y) in [(8, 8), (24, 24), (40, 8), (8, 40)] {
            let kept = (f32::from(result[(y * SIDE + x) * 3 + 1]) - sky) / peak;
            assert!(kept > 0.8, "{name} keeps {kept} of the star at ({x}, {y})");
        }
    });
}
