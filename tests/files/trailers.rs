//! What follows a picture's end: gain maps, videos, captions and further frames.

use std::fs;

use serde_json::json;

use crate::metadata::assert_tags;
use crate::sandbox::{Sandbox, input};

#[test]
#[ignore = "needs ExifTool"]
fn a_motion_photo_keeps_its_video_or_loses_its_tags_too() {
    let (sandbox, original) = (Sandbox::new(), fs::read(input("faults/motion_photo.jpg")).unwrap());
    assert_eq!(sandbox.denoise("@faults/motion_photo.jpg a.jpg -q").ends(0, &[]).stderr, "");
    assert_tags(&sandbox.tags("a.jpg"), &[json!({"MicroVideoOffset": 2000})]);
    assert!(sandbox.bytes("a.jpg").ends_with(&original[original.len() - 2002..]));
    for output in ["b.png", "b.jpg --crop 9x9+0+0", "c.jpg --strip"] {
        sandbox.denoise(&format!("@faults/motion_photo.jpg {output}")).ends(0, &["motion photo's video"]);
        let gone = json!({"MicroVideoOffset": null, "MotionPhoto": null, "Warning": null});
        assert_tags(&sandbox.tags(&output[..5]), &[gone]);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_gain_map_is_where_its_index_says() {
    Sandbox::new().script("gain_map");
}

#[test]
#[ignore = "needs ExifTool"]
fn a_caption_after_the_picture_is_kept_or_named() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/caption_in_trailer.jpg a.jpg").ends(0, &[]);
    assert_tags(&sandbox.tags("a.jpg"), &[json!({"Caption-Abstract": "Drawn test", "Warning": null})]);
    sandbox.denoise("@faults/caption_in_trailer.jpg a.png").ends(0, &["the caption"]);
}

#[test]
fn a_file_of_frames_gives_the_first_and_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@faults/three_frames_piped.png a.png").ends(0, &["warning", "the frames"]);
    for (name, copy) in [("variants/tiny.jpg", "a.jpg"), ("variants/grey10.pgm", "a.pgm")] {
        sandbox.put(copy, fs::read(input(name)).unwrap().repeat(3));
        sandbox.denoise(&format!("{copy} out-{copy}")).ends(0, &["warning", "the frames"]);
    }
}
