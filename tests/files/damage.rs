//! Files that decode without complaint although they are damaged, and small files that would cost much.

use std::fs;

use crate::sandbox::{Sandbox, input};

#[test]
fn a_blanked_stretch_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/damaged.jpg a.png").ends(1, &["damaged JPEG"]);
    sandbox.denoise("@faults/damaged_deflate.tif a.png").ends(1, &["damaged TIFF"]);
    assert!(sandbox.files(".").is_empty());
}

#[test]
fn a_jpeg_with_a_stretch_twice_over_is_refused() {
    let (sandbox, whole) = (Sandbox::new(), fs::read(input("faults/exif_300_jfif_72.jpg")).unwrap());
    for at in (1200..3000).step_by(100) {
        sandbox.put(&format!("in/{at}.jpg"), [&whole[..at + 400], &whole[at..]].concat());
    }
    sandbox.denoise("in out --strength 0").ends(1, &["18 of 18 pictures failed"]);
}

#[test]
fn stray_bytes_before_a_marker_do_no_harm() {
    let sandbox = Sandbox::new();
    for (name, longest) in [("jpeg/baseline_420.jpg", 3000), ("jpeg/progressive_restart.jpg", 40)] {
        let (whole, expected) =
            (fs::read(input(name)).unwrap(), sandbox.result(&format!("@{name} a.png --strength 0")));
        let scan = memchr::memmem::find(&whole, b"\xFF\xDA").unwrap();
        let stray = |length: usize| (0..length).map(|at| (at * at % 251) as u8).collect::<Vec<_>>();
        for (at, bytes) in
            [(scan, stray(9)), (whole.len() - 2, stray(longest)), (whole.len() - 2, vec![0; 999])]
        {
            sandbox.put("odd.jpg", [&whole[..at], &bytes, &whole[at..]].concat());
            assert_eq!(sandbox.result("odd.jpg b.png --strength 0"), expected, "{name} at {at}");
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn a_checksum_is_heeded_and_a_flat_jpeg_is_not_taken_for_blanked() {
    Sandbox::new().script("checksums");
}

#[cfg(target_os = "linux")]
#[test]
fn costly_files_are_refused_within_little_memory() {
    let sandbox = Sandbox::new();
    for name in ["costly_tiles.tif", "costly_iptc.png", "costly_text.png"] {
        sandbox.copy(&format!("faults/{name}"), name);
        let script = format!("ulimit -d 150000; $D4R denoise {name} a.ppm --strength 0 --threads 1");
        sandbox.shell(&script).ends(1, &[name, "beyond the limit"]);
    }
}
