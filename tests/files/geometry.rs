//! After a crop or an enlargement, no preview is left and all that counts in pixels is still true.

use memchr::memmem::{find, find_iter};

use crate::sandbox::{Sandbox, fault};

#[test]
fn a_crop_leaves_no_picture_of_the_whole() {
    let sandbox = Sandbox::new();
    let preview = std::fs::read(fault("pictures/clean/preview.jpg")).unwrap();
    let scan = &preview[preview.len() - 60..];
    for place in ["photoshop", "xmp", "maker-note", "jfxx"] {
        for output in ["a.jpg", "a.tif", "a.png", "a.webp"] {
            let line = format!("%pictures/preview-{place}.jpg {output} --crop 32x32+0+0");
            sandbox.denoise(&line).ends(0, &["previews"]);
            let file = sandbox.bytes(output);
            assert!(find(&file, scan).or(find(&file, b"/9j/")).is_none(), "{line}");
            assert!(place != "xmp" || find(&file, b"Rating").is_some(), "{line}");
        }
    }
}

#[test]
fn a_cropped_raw_file_holds_only_its_own_preview() {
    let sandbox = Sandbox::new();
    for output in ["a.dng", "a.jpg"] {
        sandbox
            .denoise(&format!("%raw/preview_in_note.nef {output} --crop 32x32+0+0"))
            .ends(0, &["previews"]);
        // Only a lossy JPEG has tables of steps, and its first is number 0.
        assert_eq!(find_iter(&sandbox.bytes(output), b"\xFF\xDB\x00\x43\x00").count(), 1, "{output}");
    }
}

#[test]
#[ignore = "needs Python and ExifTool"]
fn previews_of_every_kind_go_and_the_other_tags_stay() {
    Sandbox::new().script("previews");
}

#[test]
#[ignore = "needs Python and ExifTool"]
fn maps_skies_microscopes_and_panoramas_stay_true() {
    Sandbox::new().script("coordinates");
}
