//! Stacks, maps and skies come back as measurements: with their levels, their blanks and their shapes.

use crate::sandbox::{Sandbox, fault};

#[test]
#[ignore = "needs Python"]
fn each_channel_and_each_odd_frame_has_a_range_of_its_own_and_levels_hold() {
    Sandbox::new().script("ranges");
}

#[test]
#[ignore = "needs Python"]
fn blanks_offsets_and_planes_come_back() {
    Sandbox::new().script("blanks");
}

#[test]
fn a_stack_that_is_cut_anywhere_is_refused() {
    let (sandbox, whole) = (Sandbox::new(), std::fs::read(fault("pictures/time-lapse.tif")).unwrap());
    sandbox.denoise("%pictures/cut-stack.tif out.tif").ends(1, &["cut-stack.tif", "damaged"]);
    for tenths in 1..10 {
        sandbox.put("cut.tif", &whole[..whole.len() * tenths / 10]);
        sandbox.denoise("cut.tif out.tif").ends(1, &["cut.tif", "damaged"]);
    }
    assert_eq!(sandbox.files(""), ["cut.tif"]);
}

#[test]
fn fits_checksums_are_checked() {
    let sandbox = Sandbox::new();
    sandbox.denoise("%pictures/bad-checksum.fits out.fits").ends(1, &["bad-checksum.fits", "checksum"]);
    assert_eq!(sandbox.denoise("%pictures/sky.fits out.fits -q").ends(0, &[]).stderr, "");
    let mut edited = std::fs::read(fault("pictures/sky.fits")).unwrap();
    edited[79] = b'!';
    sandbox.put("edited.fits", edited);
    sandbox.denoise("edited.fits a.fits").ends(0, &["warning", "CHECKSUM"]);
}
