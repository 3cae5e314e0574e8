//! Seeded random sizes, layouts, formats, tiles and crops.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::mark::unmarked;
use crate::sandbox::Sandbox;

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Config::default()
    }
}

/// Writes `in.pam`: noise over stripes, with some alpha fully clear.
fn write_picture(sandbox: &Sandbox, [width, height]: [usize; 2], channels: usize, wide: bool, mut seed: u64) {
    let kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][channels - 1];
    let white = if wide { 65535 } else { 255 };
    let mut file = format!(
        "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {white}\nTUPLTYPE {kind}\nENDHDR\n"
    )
    .into_bytes();
    for at in 0..width * height * channels {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let stripe = (at / channels % width / 9 + at / channels / width / 13 + at % channels) % 5;
        let sample = if stripe == 0 { 0 } else { stripe as u16 * 14_000 + (seed >> 51) as u16 };
        file.extend(&sample.to_be_bytes()[..1 + usize::from(wide)]);
    }
    sandbox.put("in.pam", file);
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn lossless_formats_round_trip(
        size in [1..70usize, 1..70usize],
        channels in 1..=4usize,
        wide: bool,
        format in prop::sample::select(&["png", "tif", "pam", "webp", "exr"][..]),
        seed: u64,
    ) {
        let (channels, wide) = match format {
            "webp" => (channels.max(3), false),
            "exr" => (channels - (channels + 1) % 2, wide),
            _ => (channels, wide),
        };
        let sandbox = Sandbox::new();
        write_picture(&sandbox, size, channels, wide, seed);
        let between = sandbox.result(&format!("in.pam a.{format} --strength 0"));
        prop_assert!(format == "exr" || between == sandbox.pixels("in.pam"));
        sandbox.denoise(&format!("a.{format} b.pam --strength 0 --depth {}", if wide { 16 } else { 8 })).ends(0, &[]);
        prop_assert!(unmarked(&sandbox.bytes("b.pam")) == sandbox.bytes("in.pam"));
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn tiles_and_crops_do_not_change_the_result(
        (long, short, tall) in (1..900usize, 1..90usize, any::<bool>()),
        channels in 1..=4usize,
        wide: bool,
        transfer in prop::sample::select(&["display", "linear"][..]),
        tile in 1..500usize,
        corners: [[prop::sample::Index; 2]; 2],
        seed: u64,
    ) {
        let (sandbox, size) = (Sandbox::new(), if tall { [short, long] } else { [long, short] });
        write_picture(&sandbox, size, channels, wide, seed);
        let result = |options: String| sandbox.result(&format!("in.pam a.png --transfer {transfer} {options}"));
        let (noisy, whole) = (sandbox.pixels("in.pam"), result(String::new()));
        prop_assert_eq!(whole.kind(), noisy.kind());
        prop_assert!(noisy.places().all(|(x, y)| whole.opacity(x, y) == noisy.opacity(x, y)));
        let tiled = result(format!("--tile {tile}"));
        prop_assert!(tiled.distance(&whole).largest() < 1.01);

        let [x, y] = [0, 1].map(|axis| corners[0][axis].index(size[axis]));
        let (width, height) = (1 + corners[1][0].index(size[0] - x), 1 + corners[1][1].index(size[1] - y));
        let part = result(format!("--tile {tile} --crop {width}x{height}+{x}+{y}"));
        prop_assert!(part.distance(&whole.crop([x, y], [width, height])).largest() < 1.01);
    }
}
