//! Files that cannot be restored.

use super::camera::{Camera, opcodes};
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_refused(file: &[u8], words: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.put("in.dng", file);
    sandbox.denoise("in.dng out.dng").ends(1, &[&["in.dng"], words].concat());
    assert_eq!(sandbox.files(""), ["in.dng"]);
}

#[test]
fn another_sensor_or_an_unknown_camera() {
    let layout = ["other than Bayer and X-Trans", "export"];
    assert_refused(&Camera { pattern: "RRGG RRGG GGBB GGBB", ..Camera::default() }.dng(), &layout);
    assert_refused(&Camera::default().with(33422, [3u8, 4, 5, 1]).dng(), &layout);
    assert_refused(&Camera::default().with(50711, 2u16).dng(), &layout);
    assert_refused(&Camera::default().with(272, "ZZ 9").mamiya(), &["Mamiya", "ZZ 9", "convert"]);
}

#[test]
fn a_damaged_file() {
    for whole in [Camera::default().dng(), Camera::default().mamiya()] {
        assert_refused(&whole[..whole.len() - 1], &["truncated", "ends before"]);
        assert_refused(&whole[..40], &["RAW"]);
    }
    assert_refused(&Camera::default().with(50717, 100u16).dng(), &["black level"]);
    assert_refused(&Camera::default().with(51009, opcodes(&[(9, vec![1, 2])])).dng(), &["opcodes"]);
    // The decoder panics on these.
    assert_refused(&Camera::default().with(50714, [1u16, 2, 3]).dng(), &["damaged"]);
    assert_refused(&Camera::default().with(257, 4000u32).dng(), &["damaged"]);
}

#[test]
fn a_directory_that_loops_or_claims_gigabytes() {
    let file = Camera::default().dng();
    let start = u32::from_le_bytes(file[4..8].try_into().unwrap()) as usize;
    let (mut looped, mut huge) = (file.clone(), file.clone());
    looped[start + 2 + 12 * usize::from(file[start])..][..4].copy_from_slice(&file[4..8]);
    huge[start + 4..start + 10].copy_from_slice(&[5, 0, 0xFF, 0xFF, 0xFF, 0xFF]);
    let mut cut_short = huge.clone();
    cut_short[start..start + 2].copy_from_slice(b"II");
    cut_short.splice(8..12, *b"IIII"); // Phase One's mark, since no directory can tell that it is RAW.
    [looped, huge, cut_short].iter().for_each(|file| assert_refused(file, &["damaged", "loop"]));
}

#[test]
fn a_size_beyond_the_limit_is_refused_from_the_header() {
    let huge = || Camera::default().with(256, 2_000_000_000u32).with(257, 2_000_000_000u32);
    assert_refused(&huge().dng(), &["--max-pixels"]);
    assert_refused(&huge().mamiya(), &["--max-pixels"]);
    assert_refused(&Camera::default().with(322, u32::MAX).with(323, 1u32 << 20).dng(), &["--max-pixels"]);
}

#[test]
fn only_a_raw_file_becomes_a_dng() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@png/rgb8.png out.dng").ends(1, &["rgb8.png", "only a camera RAW file"]);
    sandbox.put("in.dng", Camera::default().dng());
    sandbox.denoise("in.dng out.dng --depth 8").ends(2, &["DNG", "16-bit"]);
}
