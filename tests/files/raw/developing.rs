//! The tones and colours of a developed shot, and what a DNG tells its editor.

use crate::pixels::{Pixels, to_linear};
use crate::sandbox::Sandbox;

/// In a chart of four patches in each of two rows.
fn patch(picture: &Pixels, at: usize) -> [f32; 3] {
    let [x, y] = [(2 * (at % 4) + 1) * picture.size[0] / 8, (2 * (at / 4) + 1) * picture.size[1] / 4];
    picture.at(x, y).try_into().unwrap()
}

#[test]
fn a_shot_is_about_as_bright_as_its_preview() {
    let sandbox = Sandbox::new();
    let (shot, preview) =
        (sandbox.result("%raw/canon.cr2 a.png"), sandbox.result("%raw/canon.jpg b.png --strength 0"));
    for at in 0..3 {
        assert!((patch(&shot, at)[1] - patch(&preview, at)[1]).abs() < 15.0 / 255.0, "{at}");
    }
}

#[test]
fn bright_colours_keep_their_hue() {
    let shown = Sandbox::new().result("%raw/bright_colours.dng a.png");
    let hue = |at| {
        let [red, green, blue] = patch(&shown, at).map(to_linear);
        (3f32.sqrt() * (green - blue)).atan2(2.0 * red - green - blue).to_degrees()
    };
    assert!(
        (0..8).all(|at| (hue(at) - hue(at / 4 * 4)).abs() < 8.0),
        "{:?}",
        Vec::from_iter((0..8).map(hue))
    );
}

#[test]
fn exposure_and_white_balance_correct_a_shot() {
    let sandbox = Sandbox::new();
    let grey = |options: &str| {
        patch(&sandbox.result(&format!("%raw/mosaic.dng a.png {options}")), 1).map(|it| 255.0 * it)
    };
    let usual = grey("");
    assert!(grey("--exposure=-1")[1] < usual[1] - 15.0 && grey("--exposure 1")[1] > usual[1] + 15.0);
    let ([warm_red, _, warm_blue], [red, _, blue]) =
        (grey("--white-balance 3200"), grey("--white-balance 6504K"));
    assert!(warm_blue > warm_red + 30.0 && (red - blue).abs() < 5.0, "{warm_red} {warm_blue}; {red} {blue}");
    assert!(grey("--white-balance 4,1,1")[0] > usual[0] + 15.0);
    sandbox.denoise("%raw/mosaic.dng a.png --white-balance 32").ends(2, &["--white-balance is 32"]);
    sandbox.denoise("@png/rgb8.png b.png --exposure -1").ends(0, &["warning", "only to RAW"]);
}

#[test]
fn a_lower_exposure_leaves_blown_highlights_white() {
    let shown = Sandbox::new().result("%raw/canon_clipped.cr2 a.png --exposure=-2");
    assert!(patch(&shown, 3).iter().all(|value| *value > 0.98) && patch(&shown, 0)[1] < 0.3, "{shown:?}");
}

#[test]
#[ignore = "needs ExifTool"]
fn a_dng_tells_its_editor_what_was_done() {
    let sandbox = Sandbox::new();
    sandbox.denoise("%raw/canon.cr2 a.dng").ends(0, &[]);
    let tags = sandbox.tags("a.dng");
    assert!(tags["Software"].as_str().unwrap().starts_with("d4r") && tags["BaselineExposure"].is_number());
    assert_eq!(tags["NoiseReductionApplied"], 1);
    let lens = crate::sandbox::Run::of(&mut sandbox.command("exiftool", "-s3 -ExifIFD:LensModel a.dng"));
    assert_eq!(lens.text().trim(), "EF50mm f/1.8 II");

    sandbox.denoise("%raw/mosaic.dng a.dng --luma 0.5 --exposure=-0.5 --white-balance 2,1,4").ends(0, &[]);
    let tags = sandbox.tags("a.dng");
    assert!(
        tags["NoiseReductionApplied"] == 0.75
            && tags["BaselineExposure"] == -0.5
            && tags["AsShotNeutral"] == "0.5 1 0.25"
    );
}

#[test]
fn cameras_are_listed_and_searched() {
    let sandbox = Sandbox::new();
    assert!(sandbox.d4r("cameras").ends(0, &[]).text().lines().count() > 500);
    assert_eq!(sandbox.d4r("cameras canon eos30d").ends(0, &[]).text(), "Canon EOS 30D\n");
    sandbox.d4r("cameras brownie").ends(1, &["brownie", "DNG Converter"]);
}
