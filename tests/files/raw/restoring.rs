//! The pixels that come out of each kind of sensor.

use super::camera::{BAYER, Camera, Dng, SIZE, X_TRANS, opcodes, signed};
use crate::pixels::Pixels;
use crate::sandbox::Sandbox;

/// In 8-bit levels.
fn error(shown: &Pixels) -> f32 {
    shown.distance(&shown.clean_scene()).rms()
}

/// The same in the sky, which has no edges.
fn sky_error(shown: &Pixels) -> f32 {
    shown.less(&shown.clean_scene(), is_sky).rms()
}

fn is_sky(x: usize, y: usize) -> bool {
    (52..64).contains(&x) && y < 28
}

/// How much a file holds below black depends on its other pixels.
fn above_black(light: Pixels) -> Pixels {
    light.map(|light| light.max(0.0))
}

fn restore(camera: &Camera, flags: &str) -> Dng {
    Sandbox::new().restore(camera.dng(), flags)
}

#[test]
fn every_pattern_in_every_phase_loses_its_noise_and_keeps_its_colours() {
    const SHIFTED_X_TRANS: &str = "GBGGRG RGRBGB GBGGRG GRGGBG BGBRGR GRGGBG";
    let errors = [BAYER, "GR BG", "GB RG", "BG GR", X_TRANS, SHIFTED_X_TRANS].map(|pattern| {
        let camera = Camera { pattern, border: [3, 1], ..Camera::default() };
        let [clean, noisy] = ["", "--strength 0"].map(|flags| restore(&camera, flags).shown(0.5));
        assert_eq!(clean.size, SIZE);
        assert!(sky_error(&clean) < sky_error(&noisy) / 2.5, "{pattern}");
        // At the scene's hard edges between colours, the fast model loses some red and blue.
        assert!(clean.distance(&clean.clean_scene()).shift() < 2.0, "{pattern}");
        // The sky has so few red sites that their noise alone moves its mean by 1.4 levels (one standard error).
        let quiet = restore(&Camera { noise: 0.001, ..camera }, "").shown(0.5);
        for (shown, most) in [(&clean, 2.0), (&quiet, 0.3)] {
            assert!(shown.less(&shown.clean_scene(), is_sky).shift() < most, "{pattern}");
        }
        error(&clean)
    });
    assert!(errors.iter().all(|error| *error < 1.5 * errors[0] && *error < 9.0), "{errors:?}");
}

#[test]
fn three_stops_of_underexposure_change_nothing() {
    let bright = restore(&Camera::default(), "").shown(0.5);
    let dark = restore(&Camera { exposure: |_, _| 0.5 / 8.0, ..Camera::default() }, "").shown(0.5 / 8.0);
    assert!(dark.distance(&bright).rms() < 0.2);
}

#[test]
fn black_is_taken_off_by_site_by_row_and_by_column() {
    let plain = restore(&Camera::default(), "").shown(0.5);
    let camera = Camera { blacks: [2000, 3000, 4500, 1500], border: [1, 3], ..Camera::default() };
    assert!(restore(&camera, "").shown(0.5).distance(&plain).rms() < 0.2);
    let by_lines = Camera::default().with(50714, [1000u16; 4]).with(50715, signed(&[1500.0; SIZE[0]]));
    let by_lines = by_lines.with(50716, signed(&[-500.0; SIZE[1]]));
    assert!(restore(&by_lines, "").shown(0.5).distance(&plain).rms() < 0.2);
}

#[test]
fn noise_below_black_is_not_cut_off() {
    let camera = Camera { exposure: |_, _| 0.01, noise: 1.0, ..Camera::default() };
    let [noisy, clean] = ["--strength 0", ""].map(|flags| restore(&camera, flags));
    assert!(noisy.light.values.iter().any(|light| *light < -0.01));
    // Only as much room is kept as is used.
    assert!((1..400).contains(&clean.tag(50714).unwrap().force_u16(0)));
}

#[test]
fn blown_highlights_stay_at_the_white_level_and_develop_neutral() {
    let sandbox = Sandbox::new();
    let camera =
        Camera { exposure: |x, _| if x < 48 { 0.5 } else { 40.0 }, noise: 0.001, ..Camera::default() };
    let blown = sandbox.restore(camera.dng(), "").light.crop([50, 0], [14, 28]);
    assert!(blown.values.iter().all(|light| *light == 1.0));
    let shown = sandbox.result("in.raw out.jpg").crop([56, 8], [8, 16]);
    assert!(shown.values.iter().all(|value| *value > 0.98), "{shown:?}");
}

#[test]
fn less_strength_keeps_noise_but_brings_no_zippers() {
    let noisy =
        [0.0, 0.5, 1.0].map(|strength| restore(&Camera::default(), &format!("--strength {strength}")).light);
    let halfway = Pixels {
        values: noisy[0].values.iter().zip(&noisy[2].values).map(|(a, b)| (a + b) / 2.0).collect(),
        ..noisy[0]
    };
    assert!(noisy[1].less(&halfway, is_sky).largest() < 0.01 && noisy[0].distance(&noisy[2]).rms() > 1.0);

    // Plain interpolation turns the grey stripes into colours that are 50 levels apart.
    let stripes = restore(&Camera { noise: 0.0, ..Camera::default() }, "--strength 0")
        .shown(0.5)
        .crop([64, 37], [22, 10]);
    assert!(stripes.values.chunks(3).all(|rgb| 255.0 * (rgb[0] - rgb[2]).abs() < 15.0));
}

#[test]
fn luma_alone_keeps_grey_grain() {
    let [clean, grainy] =
        ["", "--luma 0"].map(|flags| restore(&Camera::default(), flags).light.crop([52, 0], [12, 28]));
    let grain: Vec<_> =
        grainy.values.iter().zip(&clean.values).map(|(grainy, clean)| grainy - clean).collect();
    assert!(grainy.distance(&clean).rms() > 0.5);
    assert!(grain.chunks(3).all(|rgb| (rgb[0] / 0.5 - rgb[1]).abs() < 1e-4));
}

#[test]
fn a_crop_or_a_tile_equals_that_part_of_the_whole() {
    for pattern in ["BG GR", X_TRANS] {
        let camera = Camera { pattern, ..Camera::default() }.with(50719, [4u16, 2]).with(50720, [90u16, 60]);
        let whole = restore(&camera, "--luma 0.5").light;
        let part = restore(&camera, "--luma 0.5 --crop 31x20+13+9 --tile 1").light;
        assert_eq!(above_black(part), above_black(whole.crop([17, 11], [31, 20])));
    }
}

#[test]
fn linear_and_monochrome_files_go_through_the_photo_model() {
    for (pattern, channels) in [("RGB", 3), ("W", 1)] {
        let (sandbox, camera) = (Sandbox::new(), Camera { pattern, ..Camera::default() });
        let noisy = sandbox.restore(camera.dng(), "--strength 0").shown(0.5);
        assert_eq!(sandbox.denoise("in.raw out.dng --json").json_lines()[0]["task"], "denoise");
        let clean = sandbox.dng("out.dng").shown(0.5);
        let truth = restore(&Camera { noise: 0.0, ..camera }, "--strength 0").shown(0.5);
        let [before, after] = [noisy, clean].map(|shown| shown.less(&truth, is_sky).rms());
        assert!(after < before / 1.5, "{pattern}: from {before} to {after}");
        assert_eq!(sandbox.result("in.raw out.png").kind(), (SIZE, channels, "u16"));
    }
}

#[test]
fn a_shading_map_is_applied_once() {
    let double = |value: f64| [(value.to_bits() >> 32) as u32, value.to_bits() as u32];
    // From a gain of 1 at the left edge to 2 at the right, for one of the four sites.
    let map = |site: u32| {
        let area = [site / 2, site % 2, SIZE[1] as u32, SIZE[0] as u32, 0, 1, 2, 2];
        let grid = [[1, 2], double(1.0), double(1.0), double(0.0), double(0.0)];
        (9, [&area[..], grid.as_flattened(), &[1, 1f32.to_bits(), 2f32.to_bits()]].concat())
    };
    let shaded =
        Camera { exposure: |x, _| 0.5 / (1.0 + (x as f32 + 0.5) / SIZE[0] as f32), ..Camera::default() };
    let result = restore(&shaded.with(51009, opcodes(&[0, 1, 2, 3].map(map))), "");
    assert!(result.shown(0.5).distance(&restore(&Camera::default(), "").shown(0.5)).rms() < 0.2);
    assert_eq!(result.tag(51009), None);
}

#[test]
fn a_lossy_files_curve_is_applied() {
    let camera = || Camera { pattern: "RGB", noise: 0.0, ..Camera::default() };
    let square =
        [vec![0, 0, 0, 0, 0, 3, 1, 1, 2], vec![0; 4], vec![(1f64.to_bits() >> 32) as u32, 0]].concat();
    let squared = restore(&camera().with(51009, opcodes(&[(8, square)])), "--strength 0").light;
    assert!(
        squared.distance(&restore(&camera(), "--strength 0").light.map(|light| light * light)).largest()
            < 0.01
    );
}

#[test]
fn sites_that_are_marked_bad_are_repaired() {
    let camera = || Camera { noise: 0.0, ..Camera::default() };
    let (mut samples, sandbox) = (camera().samples(), Sandbox::new());
    (samples[10 * SIZE[0] + 56], samples[20 * SIZE[0] + 57]) = (0, 60000);
    let marked = camera().with(51008, opcodes(&[(4, vec![0, 0]), (5, vec![0, 1, 0, 20, 57])]));
    let repaired = sandbox.restore(marked.dng_of(&samples), "--strength 0").light;
    assert!(repaired.distance(&restore(&camera(), "--strength 0").light).largest() < 0.5);
}
