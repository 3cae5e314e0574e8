//! What the network is shown: narrow and deep ranges, and equal channels. tools/make_scenes.py draws the files.

use std::path::Path;

use crate::pixels::Pixels;
use crate::sandbox::{Sandbox, input};

const ALL: ([usize; 2], [usize; 2]) = ([0, 0], [96, 64]);

fn scene(name: &str) -> Pixels {
    Pixels::read(&input(&format!("../scenes/{name}")))
}

/// With the default model. `line` begins with the input.
fn denoised(sandbox: &Sandbox, line: &str) -> Pixels {
    sandbox.d4r(&format!("denoise {line} out.tif --device cpu")).ends(0, &[]);
    sandbox.pixels("out.tif")
}

/// The fall in error, in dB.
fn gain(noisy: &Pixels, result: &Pixels, clean: &Pixels) -> f32 {
    20.0 * (noisy.distance(clean).rms() / result.distance(clean).rms()).log10()
}

fn mean(pixels: &Pixels) -> f64 {
    pixels.values.iter().map(|value| f64::from(*value)).sum::<f64>() / pixels.values.len() as f64
}

/// A part's gain, and how far its mean has moved: as a share of that mean, and of the noise.
fn judge(name: &str, (origin, size): ([usize; 2], [usize; 2])) -> (f32, f64, f64) {
    let result = denoised(&Sandbox::new(), &format!("@../scenes/{name}"));
    assert_eq!(result.kind(), scene(name).kind());
    let [noisy, result, clean] =
        [scene(name), result, scene(&format!("clean/{name}"))].map(|pixels| pixels.crop(origin, size));
    let (shift, noise) = ((mean(&result) - mean(&noisy)).abs(), noisy.distance(&clean).rms() / 255.0);
    (gain(&noisy, &result, &clean), shift / mean(&noisy), shift / f64::from(noise))
}

/// As 16-bit grey or RGB.
fn save(pixels: &Pixels, path: &Path) {
    let [width, height] = pixels.size;
    let mut file =
        format!("P{} {width} {height} 65535\n", if pixels.channels == 1 { 5 } else { 6 }).into_bytes();
    file.extend(pixels.values.iter().flat_map(|value| ((value * 65535.0).round() as u16).to_be_bytes()));
    std::fs::write(path, file).unwrap();
}

fn edited(pixels: &Pixels, each: impl Fn(usize, usize, usize, f32) -> f32) -> Pixels {
    let each = &each;
    let pixel = |(x, y)| (0..).zip(pixels.at(x, y)).map(move |(channel, value)| each(x, y, channel, *value));
    Pixels { values: pixels.places().flat_map(pixel).collect(), ..*pixels }
}

#[test]
fn narrow_ranges_are_cleaned_and_keep_their_level() {
    for name in ["range_12_bits.tif", "range_thermal.tif", "range_sky_stack.tif", "range_dim_float.tif"] {
        let (gain, _, shift) = judge(name, ALL);
        assert!(gain > 8.0 && shift < 0.05, "{name}: {gain} dB, and moved by {shift} of its noise");
    }
}

#[test]
fn a_room_and_its_window_are_both_cleaned_and_keep_their_means() {
    for (part, least) in [(([0, 20], [96, 44]), 6.0), (([0, 0], [96, 20]), 3.0)] {
        let (gain, shift, _) = judge("room_with_window.tif", part);
        assert!(gain > least && shift < 0.01, "{part:?}: {gain} dB, and moved by {shift}");
    }
}

#[test]
fn a_noisy_render_is_not_darkened() {
    let (gain, shift, _) = judge("render_darkens.tif", ALL);
    assert!(gain > 3.0 && shift < 0.005, "{gain} dB, and moved by {shift}");
}

#[test]
fn equal_channels_stay_equal() {
    let sandbox = Sandbox::new();
    for name in ["grey_as_rgb.png", "halftone.png", "checkerboard.png"] {
        for options in ["", "--depth 16", "--transfer linear --luma 0.5"] {
            let result = sandbox.result(&format!("@../scenes/{name} a.png {options}"));
            assert!(result.values.chunks(3).all(|rgb| rgb == [rgb[0]; 3]), "{name} {options}");
        }
    }
}

#[test]
fn borders_captions_and_hot_pixels_do_not_spoil_the_fit() {
    type Mark = fn(usize, usize) -> Option<f32>;
    let border: Mark = |x, y| (x < 11 || y < 5).then_some(0.0);
    let caption: Mark = |x, y| (y >= 54).then_some(f32::from(x % 7 < 3 && (56..62).contains(&y)));
    let hot_pixel: Mark = |x, y| (x == 40 && y == 9).then_some(1.0);
    let sandbox = Sandbox::new();
    for name in ["range_12_bits.tif", "range_thermal.tif"] {
        for (mark, stays) in [(border, true), (caption, true), (hot_pixel, false)] {
            let noisy = edited(&scene(name), |x, y, _, value| mark(x, y).unwrap_or(value));
            save(&noisy, &sandbox.path("in.pgm"));
            let (result, clean) = (denoised(&sandbox, "in.pgm"), scene(&format!("clean/{name}")));
            let [was, is] =
                [&noisy, &result].map(|pixels| pixels.less(&clean, |x, y| mark(x, y).is_none()).rms());
            assert!(is < was / 2.0, "{name}: {was} became {is}");
            assert!(!stays || result.less(&noisy, |x, y| mark(x, y).is_some()).rms() < was, "{name}");
        }
    }
}

#[test]
fn a_tinted_sky_is_cleaned_and_stars_far_above_it_are_kept() {
    let star = |x: usize, y: usize| {
        let distance = (x % 32).abs_diff(12).pow(2) + (y % 32).abs_diff(20).pow(2);
        0.9 * 0.3f32.powi(x as i32 / 32) * (-0.5 * distance as f32).exp()
    };
    let [noisy, clean] = ["range_sky_stack.tif", "clean/range_sky_stack.tif"]
        .map(|name| edited(&scene(name), |x, y, channel, value| value + 0.02 * channel as f32 + star(x, y)));
    let sandbox = Sandbox::new();
    save(&noisy, &sandbox.path("in.ppm"));
    let result = denoised(&sandbox, "in.ppm");
    let [was, is] = [&noisy, &result].map(|pixels| pixels.less(&clean, |x, y| star(x, y) < 1e-5).rms());
    assert!(is < was / 2.5, "{was} became {is}");
    assert!(result.less(&noisy, |x, y| star(x, y) > 0.05).largest() < 0.1);
}

#[test]
fn photos_are_not_fitted_however_dark() {
    let (sandbox, day) = (Sandbox::new(), Pixels::read(&input("png/rgb16.png")));
    let night = edited(&day, |x, y, _, value| if x < 3 && y < 3 { 1.0 } else { 0.25 * value });
    for photo in [day, night] {
        save(&photo, &sandbox.path("in.ppm"));
        assert_eq!(sandbox.result("in.ppm a.png"), sandbox.result("in.ppm a.png --range full"));
    }
    let thermal = |options| sandbox.result(&format!("@../scenes/range_thermal.tif a.png {options}"));
    assert_ne!(thermal("--range auto"), thermal("--range full"));
}

#[test]
fn sigma_is_in_the_files_own_levels_whatever_the_fit() {
    let (sandbox, noisy) = (Sandbox::new(), scene("range_12_bits.tif"));
    save(&noisy.map(|value| 16.0 * value), &sandbox.path("bright.pgm"));
    let removed = [0.2, 0.8].map(|sigma| {
        let fitted = denoised(&sandbox, &format!("@../scenes/range_12_bits.tif --sigma {sigma}"));
        let bright = denoised(&sandbox, &format!("bright.pgm --sigma {}", 16.0 * sigma));
        assert!(fitted.distance(&bright.map(|value| value / 16.0)).rms() < 0.15, "{sigma}");
        fitted.distance(&noisy).rms()
    });
    assert!(removed[0] < removed[1], "{removed:?}");
}

#[test]
fn crops_and_tiles_of_a_fitted_picture_are_part_of_the_whole_result() {
    let (sandbox, small) = (Sandbox::new(), scene("range_thermal.tif"));
    let mut wide = Pixels { size: [480, 64], values: Vec::new(), ..small };
    wide.values = wide.places().map(|(x, y)| small.at(x % 96, y)[0] + x as f32 * 1e-5).collect();
    save(&wide, &sandbox.path("in.pgm"));
    for options in ["", "--transfer linear --depth 32"] {
        let whole = sandbox.result(&format!("in.pgm a.tif {options}"));
        assert_eq!(sandbox.result(&format!("in.pgm a.tif {options} --tile 1")), whole);
        let part = sandbox.result(&format!("in.pgm a.tif {options} --crop 101x9+175+50"));
        assert_eq!(part, whole.crop([175, 50], [101, 9]));
    }
}

#[test]
fn a_measurement_s_crop_is_rounded_as_the_whole_is_wherever_it_lies() {
    let (sandbox, small) = (Sandbox::new(), scene("range_thermal.tif"));
    let mut large = Pixels { size: [160, 160], values: Vec::new(), ..small };
    large.values = large.places().map(|(x, y)| small.at(x % 96, y % 64)[0] + (x + y) as f32 * 1e-5).collect();
    save(&large, &sandbox.path("in.pgm"));
    for job in ["denoise", "upscale --scale 2"] {
        let result = |options: &str| {
            sandbox.d4r(&format!("{job} in.pgm a.tif --model fast --device cpu {options}")).ends(0, &[]);
            sandbox.pixels("a.tif")
        };
        let whole = result("");
        // In each half of a square, and across squares.
        for (start, side) in [(66, 12), (82, 13), (50, 60)] {
            let part = result(&format!("--crop {side}x{side}+{start}+{start}"));
            assert_eq!(part, whole.crop([start; 2], [side; 2]), "{job} at {start}");
        }
    }
}

#[test]
fn a_clean_checkerboard_keeps_its_contrast() {
    let (before, after) =
        (scene("checkerboard.png"), denoised(&Sandbox::new(), "@../scenes/checkerboard.png"));
    let contrast = |pixels: &Pixels| -> f32 {
        pixels.places().map(|(x, y)| pixels.at(x, y)[0] * if (x + y) % 2 == 1 { 1.0 } else { -1.0 }).sum()
    };
    let kept = contrast(&after) / contrast(&before);
    assert!(kept > 0.9, "{kept} of the contrast is kept");
}

#[test]
fn lone_hot_pixels_go_and_stars_stay() {
    let is_hot = |x: usize, y: usize| x % 16 == 7 && y % 16 == 5;
    let star = |x: usize, y: usize| (-0.5 * (x.abs_diff(47).pow(2) + y.abs_diff(13).pow(2)) as f32).exp();
    let noisy = edited(&scene("hot_pixels.png"), |x, y, _, value| value + (1.0 - value) * star(x, y));
    let sandbox = Sandbox::new();
    save(&noisy, &sandbox.path("in.ppm"));
    let result = denoised(&sandbox, "in.ppm");
    let neighbours = edited(&result, |x, y, channel, _| result.at(x.saturating_sub(2), y)[channel]);
    let [was, is] = [&noisy, &result].map(|pixels| pixels.less(&neighbours, is_hot).rms());
    assert!(is < was / 4.0, "hot pixels stood out by {was}, and now by {is}");
    assert!(result.less(&noisy, |x, y| star(x, y) > 0.5).largest() < 30.0);
}
