//! What the outputs say beside their pixels.

use rawler::formats::tiff::Value;

use super::camera::{Camera, NEUTRAL, SIZE, opcodes};
use crate::pixels::{Pixels, to_display};
use crate::sandbox::Sandbox;

fn distortion() -> Value {
    opcodes(&[(1, vec![0; 17])])
}

fn full_camera() -> Camera {
    let camera = Camera::default().with(274, 6u16).with(315, "A. Name").with(700, &b"<x:xmpmeta/>"[..]);
    camera.with(50719, [4u32, 2]).with(50720, [90u32, 60]).with(51022, distortion()).with(51041, [1e-4, 1e-6])
}

fn holds(file: &[u8], text: &str) -> bool {
    file.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn a_dng_keeps_what_an_editor_goes_by() {
    let (sandbox, original) = (Sandbox::new(), full_camera().dng());
    let result = sandbox.restore(original.clone(), "");
    let main = rawler::formats::tiff::IFD::new_root(&mut std::io::Cursor::new(original), 0).unwrap();
    for tag in [271, 272, 274, 315, 700, 50708, 50719, 50720, 50721, 50728, 50730, 50778, 51022] {
        assert_eq!(result.tag(tag).as_ref(), Some(&main.entries[&tag].value), "{tag}");
    }
    assert_eq!(result.tag(34855), Some(6400u16.into()));
    assert_eq!(result.tag(42036).unwrap().as_string().unwrap(), "Fifty");
    assert!(holds(result.tag(50740).unwrap().get_data(), "the maker's note"));
    // The pattern and the noise's profile no longer hold.
    assert_eq!((result.tag(33422), result.tag(51041)), (None, None));

    let [start, length] = [273, 279].map(|tag| result.main.entries[&tag].force_usize(0));
    sandbox.put("preview.jpg", &sandbox.bytes("out.dng")[start..][..length]);
    let preview = sandbox.pixels("preview.jpg");
    assert_eq!(preview.size, [90, 60]);
    assert!(preview.at(2, 2)[0] > 0.8 && preview.at(2, 2)[2] < 0.3, "the red corner: {preview:?}");
}

#[test]
fn a_crop_that_makes_no_sense_is_not_passed_on() {
    let sandbox = Sandbox::new();
    sandbox.put("in.dng", Camera::default().with(50719, [60000u16, 256]).dng());
    sandbox.denoise("in.dng out.dng").ends(0, &[]);
    assert_eq!(sandbox.result("out.dng out.png --strength 0").size, sandbox.result("in.dng in.png").size);
}

#[test]
fn strip_leaves_only_what_rendering_needs() {
    let sandbox = Sandbox::new();
    let result = sandbox.restore(full_camera().dng(), "--strip");
    assert!([274, 50721, 50728, 51022].iter().all(|tag| result.tag(*tag).is_some()));
    assert!(
        !["A. Name", "xmpmeta", "Fifty", "maker's note"]
            .iter()
            .any(|text| holds(&sandbox.bytes("out.dng"), text))
    );
}

#[test]
fn what_is_not_kept_is_named() {
    let sandbox = Sandbox::new();
    sandbox.put("in.dng", full_camera().dng());
    assert!(!sandbox.denoise("in.dng out.dng").ends(0, &[]).stderr.contains("warning"));
    sandbox.denoise("in.dng out.dng --crop 8x8+0+0").ends(0, &["not kept", "lens corrections"]);
    assert_eq!(sandbox.dng("out.dng").tag(51022), None);
    sandbox.denoise("in.dng out.jpg").ends(0, &["not kept", "distortion"]);
    sandbox
        .put("in.dng", Camera::default().with(51009, opcodes(&[(99, vec![])])).with(50828, [1u8; 9]).dng());
    sandbox.denoise("in.dng out.dng").ends(0, &["opcode 99", "the embedded original"]);
}

#[test]
fn a_makers_file_gets_its_cameras_matrices_and_daylight_for_a_missing_balance() {
    let sandbox = Sandbox::new();
    sandbox.put("in.mef", Camera::default().with(274, 3u16).mamiya());
    sandbox.denoise("in.mef out.dng").ends(0, &["no white balance", "daylight"]);
    let result = sandbox.dng("out.dng");
    assert!(result.shown(0.5).distance(&result.light.clean_scene()).shift() < 2.0);
    assert_eq!(result.tag(50708).unwrap().as_string().unwrap(), "Mamiya ZD");
    assert_eq!([274, 50778, 50779].map(|tag| result.tag(tag).unwrap().force_u16(0)), [3, 17, 21]);
    assert!((result.tag(50722).unwrap().force_f32(3) + 0.8689).abs() < 1e-5);
}

#[test]
fn a_white_balance_may_be_given_as_a_chromaticity() {
    let sandbox = Sandbox::new();
    sandbox.put("neutral.dng", Camera::default().dng());
    let daylight = [3127, 3290].map(|above| rawler::formats::tiff::Rational::new(above, 10_000));
    sandbox.put("xy.dng", Camera::default().without(50728).with(50729, daylight).dng());
    assert!(!sandbox.denoise("xy.dng xy.png").stderr.contains("warning"));
    assert!(sandbox.pixels("xy.png").distance(&sandbox.result("neutral.dng neutral.png")).rms() < 0.3);
}

#[test]
fn a_developed_picture_is_upright_framed_and_described() {
    let sandbox = Sandbox::new();
    sandbox.put("in.dng", full_camera().dng());
    let shown = sandbox.result("in.dng out.jpg");
    assert_eq!(shown.kind(), ([60, 90], 3, "u8"));
    assert!(shown.at(57, 2)[0] > 0.8 && shown.at(57, 2)[2] < 0.3, "the red corner has turned");
    assert!(
        ["ICC_PROFILE", "A. Name", "xmpmeta", "Fifty"]
            .iter()
            .all(|text| holds(&sandbox.bytes("out.jpg"), text))
    );
    let part = sandbox.result("in.dng part.png --crop 20x30+35+5");
    assert_eq!(part, sandbox.result("in.dng whole.png").crop([35, 5], [20, 30]));
}

#[test]
fn floats_are_the_scenes_light_and_deep_tiffs_have_a_wide_gamut() {
    let sandbox = Sandbox::new();
    let camera = sandbox.restore(Camera::default().dng(), "").light;
    let values = camera.values.iter().zip(NEUTRAL.iter().cycle()).map(|(light, white)| light / white / 0.5);
    let light = Pixels { values: values.collect(), ..camera };
    // A DNG has only so much room below black.
    let above_black = |light: &Pixels| light.map(|light| light.max(0.0));
    let floats = sandbox.result("in.raw out.exr --depth 32");
    assert!(above_black(&floats).distance(&above_black(&light)).largest() < 0.2);

    // In Rec. 2020, sRGB's red is far from the gamut's edge.
    let red = |pixels: Pixels| <[f32; 3]>::try_from(pixels.at(4, 4)).unwrap();
    let [narrow, wide] =
        ["png", "tif"].map(|extension| red(sandbox.result(&format!("in.raw out.{extension}"))));
    assert!(wide[0] < narrow[0] && wide[1] > narrow[1] + 0.05, "{wide:?} {narrow:?}");
    let [r, g, b] = red(light);
    assert!(
        (red(sandbox.result("in.raw out.tif --depth 32"))[0] - (0.6274 * r + 0.3293 * g + 0.0433 * b)).abs()
            < 2e-3
    );

    // The grey ramp stays grey, and its middle grey is lifted by one to two stops.
    let ramp = sandbox.pixels("out.png").crop([8, SIZE[1] - 4], [80, 1]);
    assert!(ramp.values.chunks(3).all(|rgb| (rgb[0] - rgb[2]).abs() < 0.06));
    assert!((to_display(0.36)..to_display(0.72)).contains(&ramp.at(36, 0)[1]), "{:?}", ramp.at(36, 0));
}
