//! Sample types, extra channels and layers, as tifffile and OpenEXR read them back.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs Python"]
fn a_tiff_keeps_its_sample_type() {
    Sandbox::new().script("tiff_samples");
}

#[test]
#[ignore = "needs Python and ffmpeg"]
fn ycbcr_becomes_rgb() {
    Sandbox::new().script("tiff_ycbcr");
}

#[test]
fn a_cameras_thumbnail_is_no_second_page() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/camera_with_thumbnail.tif a.png").ends(0, &["preview"]);
    assert_eq!(sandbox.pixels("a.png").size, [96, 64]);
}

#[test]
#[ignore = "needs Python"]
fn a_scanners_infrared_is_kept_untouched() {
    Sandbox::new().script("infrared");
}

#[test]
#[ignore = "needs Python"]
fn an_exr_keeps_its_other_layers_and_parts() {
    Sandbox::new().script("exr_layers");
}

#[test]
fn an_exrs_levels_and_subsampling_are_named() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/mipmap.exr a.exr").ends(0, &["warning", "levels of the mipmap"]);
    sandbox.denoise("@faults/refused_subsampled.exr b.exr").ends(1, &["subsampling", "not supported"]);
}
