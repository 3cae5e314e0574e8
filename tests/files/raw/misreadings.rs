//! Kinds of RAW file that are easily misread. Most show greys of 0.03, 0.09, 0.18 and 0.5 above four colours.

use super::camera::NEUTRAL;
use crate::pixels::Pixels;
use crate::sandbox::{Sandbox, fault};

/// The chart's eight patches, in the camera's light.
fn patches(sandbox: &Sandbox, name: &str) -> Vec<[f32; 3]> {
    let run = sandbox.denoise(&format!("%raw/{name} out.dng -q")).ends(0, &[]);
    assert!(!run.stderr.contains("preview"), "{name}: {}", run.stderr);
    let light = sandbox.dng("out.dng").light;
    let patch = |at: usize| {
        let part = light.crop(
            [(2 * (at % 4) + 1) * light.size[0] / 8 - 3, (2 * (at / 4) + 1) * light.size[1] / 4 - 3],
            [6, 6],
        );
        [0, 1, 2].map(|channel| part.values.iter().skip(channel).step_by(3).sum::<f32>() / 36.0)
    };
    (0..8).map(patch).collect()
}

fn grey(picture: &Pixels) -> &[f32] {
    picture.at(picture.size[0] * 5 / 8, picture.size[1] / 4)
}

#[test]
fn restart_markers_and_jpeg_xl_give_the_same_chart() {
    let sandbox = Sandbox::new();
    let expected = patches(&sandbox, "mosaic.dng").into_flattened();
    for name in ["restart_markers.dng", "jxl_12_bits.dng", "jxl_lossy.dng"] {
        let found = patches(&sandbox, name).into_flattened();
        let is_near = |(found, expected): (&f32, &f32)| (found - expected).abs() < 0.03 * expected + 0.002;
        assert!(found.iter().zip(&expected).all(is_near), "{name}: {found:?} for {expected:?}");
    }
}

#[test]
fn a_short_table_of_levels_leaves_white_white() {
    let sandbox = Sandbox::new();
    sandbox.denoise("%raw/table_1024.dng out.dng").ends(0, &[]);
    let light = sandbox.dng("out.dng").light;
    let blown = light.crop([light.size[0] * 3 / 4 + 4, 4], [light.size[0] / 4 - 8, light.size[1] / 2 - 8]);
    assert!(blown.values.iter().all(|value| *value > 0.95));
}

#[test]
fn the_nikon_d1_is_not_pink_and_a_wrong_balance_is_noticed() {
    let sandbox = Sandbox::new();
    assert!(!sandbox.denoise("%raw/nikon_d1.nef a.png").ends(0, &[]).stderr.contains("preview"));
    assert!(grey(&sandbox.pixels("a.png")).windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.02));

    // Red gets green's gain.
    let mut file = std::fs::read(fault("raw/mosaic.dng")).unwrap();
    let neutral = rawler::formats::tiff::IFD::new_root(&mut std::io::Cursor::new(&file), 0).unwrap();
    let at = neutral.get_entry(50728u16).unwrap().offset().unwrap();
    file.copy_within(at + 8..at + 16, at);
    sandbox.put("in.dng", file);
    sandbox.denoise("in.dng out.dng").ends(0, &["warning", "camera's own preview"]);
}

#[test]
fn highlights_above_the_catalogues_white_stay_apart() {
    let greys = patches(&Sandbox::new(), "canon_near_white.cr2");
    assert!((greys[3][1] / greys[2][1] - 1.13).abs() < 0.02, "{greys:?}");
}

#[test]
fn a_shot_that_clips_at_the_catalogues_white_keeps_neutral_highlights() {
    let sandbox = Sandbox::new();
    // Its greys are 0.18, 0.9, 1.2 and 3 times the range of 12 bits, and it clips at 0.82.
    let stored = patches(&sandbox, "canon_clipped.cr2");
    for (found, light) in stored.iter().zip([0.18, 0.9, 1.0, 1.0]) {
        let balanced = [0, 1, 2].map(|at| (found[at] / NEUTRAL[at]).min(1.0));
        assert!(balanced.iter().all(|value| (value / light - 1.0).abs() < 0.02), "{balanced:?}");
    }
    // The DNG's table takes it back to the sensor's own range.
    let [direct, by_dng] = ["%raw/canon_clipped.cr2 a.exr", "out.dng b.exr"].map(|line| sandbox.result(line));
    for x in [12, 36, 60, 84] {
        let (direct, by_dng) = (direct.at(x, 16), by_dng.at(x, 16));
        assert!(
            direct.iter().chain(by_dng).all(|value| (value / direct[1] - 1.0).abs() < 0.02),
            "{direct:?} {by_dng:?}"
        );
    }
    assert!(!sandbox.denoise("out.dng again.dng").ends(0, &[]).stderr.contains("opcode"));
}

#[test]
fn damage_is_told_from_what_is_not_supported() {
    let sandbox = Sandbox::new();
    patches(&sandbox, "canon.cr2");
    sandbox.denoise("%raw/damaged_scan.cr2 a.dng").ends(1, &["damaged_scan.cr2", "damaged RAW"]);
    for name in ["canon.cr2", "mosaic.dng", "restart_markers.dng"] {
        let mut file = std::fs::read(fault(&format!("raw/{name}"))).unwrap();
        let at = memchr::memmem::rfind(&file, b"\xFF\xDA").unwrap() + 100;
        file[at..at + 6].copy_from_slice(b"\xFF\0\xFF\0\xFF\0");
        sandbox.put(name, file);
        sandbox.denoise(&format!("{name} a.dng")).ends(1, &["damaged RAW"]);
    }
    for (name, format) in [("high_efficiency.nef", "High Efficiency"), ("gopro.gpr", "GoPro")] {
        let run =
            sandbox.denoise(&format!("%raw/{name} a.dng")).ends(1, &[format, "not supported", "convert"]);
        assert!(!run.stderr.contains("damaged"), "{}", run.stderr);
    }
    assert!(!sandbox.path("a.dng").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_header_that_asks_for_gigabytes_fails_alone() {
    let sandbox = Sandbox::new();
    (0..8).for_each(|number| sandbox.copy_fault("raw/mosaic.dng", &format!("card/{number}.dng")));
    sandbox.copy_fault("raw/huge_count.cr2", "card/2.cr2.cr2");
    let run = sandbox
        .shell(&format!("ulimit -v 4194304; $D4R denoise card out --threads 2 {}", crate::sandbox::FAST));
    run.ends(1, &["2.cr2.cr2", "damaged", "1 of 9"]);
    assert_eq!(sandbox.files("out").len(), 8);
}
