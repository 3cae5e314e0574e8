//! The two looks of an upscale, and what neither may do to a clean picture.

use memchr::memmem::find;

use crate::pixels::Pixels;
use crate::sandbox::{FAST, Sandbox, fault};

const EACH: [&str; 4] =
    ["--look sharp", "--look faithful", "--look sharp --model fast", "--look faithful --model fast"];

fn upscaled(sandbox: &Sandbox, name: &str, options: &str) -> Pixels {
    sandbox.d4r(&format!("upscale {name} out.png {options} --device cpu")).ends(0, &[]);
    sandbox.pixels("out.png")
}

#[test]
fn photos_are_sharp_and_measurements_faithful_and_each_says_which() {
    let sandbox = Sandbox::new();
    for (line, look) in [
        ("@png/rgb8.png a.png", "sharp"),
        ("@png/grey16.png a.png", "sharp"),
        ("@png/rgb8.png a.png --look faithful", "faithful"),
        ("@../scenes/range_12_bits.tif a.tif", "faithful"),
        ("%pictures/geo.tif a.tif", "faithful"),
        ("%pictures/sky.fits a.fits", "faithful"),
        ("%pictures/time-lapse.tif a.tif", "faithful"),
        ("%pictures/time-lapse.tif a.tif --look sharp", "sharp"),
        ("%pictures/stripe.y4m a.y4m", "faithful"),
    ] {
        let run = sandbox.d4r(&format!("upscale {line} {FAST} --json")).ends(0, &[&format!("{look} look")]);
        let (output, words) = (line.split(' ').nth(1).unwrap(), format!("look {look}"));
        assert_eq!(run.json_lines()[0]["look"], look);
        assert!(output == "a.y4m" || find(&sandbox.bytes(output), words.as_bytes()).is_some(), "{line}");
    }
}

#[test]
fn the_looks_differ_in_colour_but_not_in_alpha() {
    let sandbox = Sandbox::new();
    let [sharp, faithful] = [EACH[2], EACH[3]].map(|options| upscaled(&sandbox, "@png/rgba16.png", options));
    assert!(sharp.distance(&faithful).rms() > 0.5);
    assert!(sharp.places().all(|(x, y)| sharp.opacity(x, y) == faithful.opacity(x, y)));
    assert_eq!(upscaled(&sandbox, "@png/rgba16.png", "--model upscale-sharp-fast"), sharp);
    assert_eq!(upscaled(&sandbox, "@png/rgba16.png", "--model upscale-fast"), faithful);
    sandbox
        .d4r("upscale @png/rgb8.png a.png --model upscale --look sharp")
        .ends(2, &["only the look faithful"]);
}

#[test]
fn hard_edges_and_pixel_art_get_no_halos() {
    let (sandbox, art) = (Sandbox::new(), Pixels::read(&fault("pictures/pixel-art.png")));
    for options in EACH.map(|options| format!("{options} --scale 4")) {
        let darkest =
            255.0 * upscaled(&sandbox, "%pictures/edge.png", &options).values.into_iter().fold(1.0, f32::min);
        let large = upscaled(&sandbox, "%pictures/pixel-art.png", &options);
        let beyond = large.places().flat_map(|(x, y)| (0..3).map(move |at| (x, y, at))).map(|(x, y, at)| {
            let near = |own: usize, axis: usize| (own / 4).saturating_sub(1)..art.size[axis].min(own / 4 + 2);
            let around =
                near(y, 1).flat_map(|y| near(x, 0).map(move |x| (x, y))).map(|(x, y)| art.at(x, y)[at]);
            let value = large.at(x, y)[at];
            255.0 * (value - around.clone().fold(0.0, f32::max)).max(around.fold(1.0, f32::min) - value)
        });
        let halo = beyond.fold(0.0, f32::max);
        assert!(darkest >= 85.0 && halo <= 32.0, "{options}: {darkest}, {halo}");
    }
}

#[test]
fn smooth_slopes_get_no_stripes() {
    let (sandbox, truth) = (Sandbox::new(), Pixels::read(&fault("pictures/clean/height-map.tif")));
    for options in EACH {
        let large = upscaled(&sandbox, "%pictures/height-map.png", options);
        let error = |x, y| 65535.0 * large.at(x, y)[0] - truth.at(x, y)[0];
        let inner = Vec::from_iter(
            large
                .places()
                .filter(|(x, y)| (8..large.size[0] - 8).contains(x) && (8..large.size[1] - 8).contains(y)),
        );
        let rms = |of: &dyn Fn(usize, usize) -> f32| {
            (inner.iter().map(|&(x, y)| of(x, y).powi(2)).sum::<f32>() / inner.len() as f32).sqrt()
        };
        let across = rms(&|x, y| error(x - 1, y) - 2.0 * error(x, y) + error(x + 1, y));
        let down = rms(&|x, y| error(x, y - 1) - 2.0 * error(x, y) + error(x, y + 1));
        assert!(
            across.max(down) <= 5.0 && rms(&error) <= 40.0,
            "{options}: {across}, {down}, {}",
            rms(&error)
        );
    }
}
