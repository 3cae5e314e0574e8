//! Colours that a decoder or a conversion easily gets wrong.

use memchr::memmem::find;

use crate::pixels::Pixels;
use crate::sandbox::{Sandbox, fault};

/// Each of these pictures is a row of four patches.
fn patches(picture: &Pixels) -> [Vec<f32>; 4] {
    [1, 3, 5, 7].map(|eighth| picture.at(picture.size[0] * eighth / 8, picture.size[1] / 2).to_vec())
}

#[test]
fn jpeg_xl_keeps_wide_and_bright_colours() {
    let sandbox = Sandbox::new();
    let p3 = [[230, 50, 40], [50, 210, 60], [50, 80, 200], [128, 128, 128]];
    let pq = [[180, 140, 120], [120, 170, 130], [200, 200, 200], [100, 100, 100]];
    for (name, expected, tolerance, space) in [
        ("p3-lossless", p3, 2.0, b"cICP\x0C\x0D"),
        ("p3-lossy", p3, 6.0, b"cICP\x0C\x0D"),
        ("pq-lossy", pq, 4.0, b"cICP\x09\x10"),
    ] {
        let found = patches(&sandbox.result(&format!("%pictures/{name}.jxl a.png --strength 0")));
        let mut pairs = found.iter().flatten().zip(expected.as_flattened());
        assert!(
            pairs.all(|(found, level)| (255.0 * found - *level as f32).abs() <= tolerance),
            "{name}: {found:?}"
        );
        assert!(find(&sandbox.bytes("a.png"), space).is_some(), "{name}");
    }
}

#[test]
#[ignore = "needs Python"]
fn profiles_and_primaries_hold_across_formats() {
    Sandbox::new().script("colours");
}

#[test]
fn a_jpeg_xl_of_several_frames_never_hangs() {
    let sandbox = Sandbox::new();
    (0..30).for_each(|number| sandbox.copy_fault("pictures/progressive.jxl", &format!("in/{number}.jxl")));
    sandbox.denoise("in out --strength 0 --crop 16x16+0+0 --threads 2").ends(0, &["30 pictures"]);
}

#[test]
fn pq_becomes_light_by_its_own_curve() {
    let lights = patches(&Sandbox::new().result("%pictures/pq.png a.exr --strength 0"));
    for (light, nits) in lights.iter().zip([10.0, 100.0, 203.0, 1000.0]) {
        assert!((light[0] * 203.0 / nits - 1.0).abs() < 0.02, "{lights:?}");
    }
}

#[test]
fn an_upscale_keeps_the_colour_under_clear_pixels() {
    let sandbox = Sandbox::new();
    sandbox.d4r("upscale %pictures/hidden-colour.png a.png --model fast --device cpu").ends(0, &[]);
    let (small, large) = (Pixels::read(&fault("pictures/hidden-colour.png")), sandbox.pixels("a.png"));
    let hidden = Vec::from_iter(large.places().filter(|(x, _)| *x >= 60));
    let squares =
        hidden.iter().map(|&(x, y)| (255.0 * (large.at(x, y)[1] - small.at(x / 2, y / 2)[1])).powi(2));
    assert!(squares.sum::<f32>() / (hidden.len() as f32) < 100.0);
}
