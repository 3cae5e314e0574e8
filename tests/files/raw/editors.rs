//! The DNG as other programs see it.

use super::camera::Camera;
use crate::pixels::{Pixels, to_linear};
use crate::sandbox::{Run, Sandbox};

/// Renders a shot without noise and its result with a command that reads `IN` and writes `OUT`.
fn assert_same_colours(program: &str, line: &str) {
    let sandbox = Sandbox::new();
    sandbox.put("before.dng", Camera { exposure: |_, _| 0.2, noise: 0.0, ..Camera::default() }.dng());
    sandbox.denoise("before.dng after.dng").ends(0, &[]);
    let [before, after] = ["before", "after"].map(|name| -> Pixels {
        let line = line.replace("IN", &format!("{name}.dng")).replace("OUT", &format!("{name}.tif"));
        // RawTherapee takes no small file for a RAW one.
        let file = format!("{name}.dng");
        sandbox.put(&file, [sandbox.bytes(&file), vec![0; 100_000]].concat());
        Run::of(sandbox.command(program, &line).env("HOME", sandbox.path(""))).ends(0, &[]);
        let shown = sandbox.pixels(&format!("{name}.tif"));
        // In the sky, away from the edges that editors trim and interpolate in their own ways.
        shown.crop([shown.size[0] / 2 + 6, shown.size[1] / 2 - 20], [8, 12])
    });
    assert!(after.distance(&before).shift() < 1.5, "{before:?} {after:?}");
}

#[test]
#[ignore = "needs LibRaw"]
fn libraw_renders_the_same_colours() {
    assert_same_colours("dcraw_emu", "-w -W -c 0 -T -Z OUT IN");
}

#[test]
#[ignore = "needs darktable"]
fn darktable_renders_the_same_colours() {
    assert_same_colours("darktable-cli", "IN OUT");
}

#[test]
#[ignore = "needs RawTherapee"]
fn rawtherapee_renders_the_same_colours() {
    assert_same_colours("rawtherapee-cli", "-o OUT -t -c IN");
}

#[test]
#[ignore = "needs LibRaw and darktable"]
fn a_camera_whose_white_level_editors_disagree_on_is_as_bright_in_each() {
    let sandbox = Sandbox::new();
    sandbox.copy_fault("raw/canon.cr2", "before.cr2");
    sandbox.denoise("before.cr2 after.dng").ends(0, &[]);
    let grey = |program: &str, line: &str, output: &str| {
        Run::of(sandbox.command(program, &line.replace("OUT", output)).env("HOME", sandbox.path("")))
            .ends(0, &[]);
        let shown = sandbox.pixels(output);
        to_linear(shown.at(shown.size[0] * 5 / 8, shown.size[1] / 4)[1])
    };
    let before = grey("dcraw_emu", "-w -W -T -Z OUT before.cr2", "a.tif");
    assert!((grey("dcraw_emu", "-w -W -T -Z OUT after.dng", "b.tif") / before - 1.0).abs() < 0.04);
    // darktable cannot read the made-up CR2. Its grey is 0.18 of the range up to 4095, where darktable has 3398.
    let found = grey("darktable-cli", "after.dng OUT --core --conf plugins/darkroom/workflow=none", "c.tif");
    assert!((found / (0.18 * 3967.0 / 3270.0) - 1.0).abs() < 0.04, "{found}");
}

#[test]
#[ignore = "needs ExifTool"]
fn exiftool_finds_nothing_wrong() {
    let sandbox = Sandbox::new();
    sandbox.restore(Camera::default().dng(), "");
    let faults =
        |name| Run::of(&mut sandbox.command("exiftool", &format!("-validate -warning -a -s3 {name}"))).text();
    let (before, after) = (faults("in.raw"), faults("out.dng"));
    assert!(after.lines().skip(1).all(|fault| before.contains(fault)), "{after}");
    assert_eq!(sandbox.tags("out.dng")["LensModel"], "Fifty");
}
