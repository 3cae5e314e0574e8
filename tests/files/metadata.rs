//! Metadata across formats, as ExifTool reads it back.

use image::metadata::Orientation;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, input};

pub fn exif() -> Value {
    json!({
        "Make": "TestMake", "Model": "TestCam 1", "ISO": 6400, "ExposureTime": 1.0 / 60.0, "FNumber": 2.8,
        "LensModel": "TestLens 35mm", "DateTimeOriginal": "2020:01:02 03:04:05",
    })
}

pub fn gps() -> Value {
    json!({"GPSPosition": "1 -30"})
}

pub fn xmp() -> Value {
    json!({"Rating": 4, "Subject": ["test", "café"]})
}

pub fn iptc() -> Value {
    json!({"Keywords": "test", "Caption-Abstract": "Drawn test scene"})
}

/// `null` stands for a tag that must be absent.
#[track_caller]
pub fn assert_tags(tags: &Value, groups: &[Value]) {
    for (name, expected) in groups.iter().flat_map(|group| group.as_object().unwrap()) {
        let near = tags[name].as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-3 * b);
        assert!(
            near || tags[name] == *expected,
            "{}: {name} is {}, not {expected}",
            tags["SourceFile"],
            tags[name]
        );
    }
}

#[test]
#[ignore = "needs ExifTool"]
fn everything_survives_a_trip_through_each_format() {
    let sandbox = Sandbox::new();
    sandbox.copy("jpeg/metadata_wide_gamut.jpg", "0.jpg");
    let profile =
        |name: &str| Run::of(&mut sandbox.command("exiftool", &format!("-b -ICC_Profile {name}"))).stdout;
    for pair in ["0.jpg", "1.png", "2.tif", "3.jpg", "4.tif", "5.png", "6.jpg", "7.webp", "8.tif"].windows(2)
    {
        let run = sandbox.denoise(&pair.join(" ")).ends(0, &[]);
        let tags = sandbox.tags(pair[1]);
        assert_tags(&tags, &[exif(), gps(), xmp(), json!({"XResolution": 300, "Warning": null})]);
        assert!(tags.to_string().contains("test comment"), "{pair:?}");
        assert!(profile(pair[1]).len() == 3504 && profile(pair[1]) == profile("0.jpg"));
        assert_eq!(run.stderr.contains("IPTC"), pair[1] == "7.webp", "{}", run.stderr);
        if pair[1] < "7" {
            assert_tags(&tags, &[iptc()]);
        }
    }
}

#[test]
#[ignore = "needs ExifTool"]
fn big_endian_exif_survives_in_tiff() {
    let sandbox = Sandbox::new();
    for (name, copy) in [("png/rgb16.png", "a.png"), ("png/rgb8.png", "b.png")] {
        sandbox.copy(name, copy);
        sandbox.set_tags(copy, "-ExifByteOrder=MM -EXIF:ISO=800");
        assert_eq!(sandbox.result(&format!("{copy} out.tif --strength 0")), sandbox.pixels(copy));
        assert_tags(&sandbox.tags("out.tif"), &[json!({"ISO": 800, "ExifByteOrder": "MM"})]);
        assert_eq!(
            sandbox.result(&format!("{copy} out.tif --strength 0 --depth 32")).values,
            sandbox.pixels(copy).values
        );
    }
}

#[test]
#[ignore = "needs ExifTool"]
fn resolution_and_text_cross_formats() {
    let sandbox = Sandbox::new();
    for (line, expected) in [
        ("@jpeg/grey.jpg a.png", json!({"PixelsPerUnitX": 23622})),
        ("a.png b.jpg", json!({"XResolution": 600, "ResolutionUnit": 1})),
        ("b.jpg c.tif", json!({"XResolution": 600, "ResolutionUnit": 2})),
        ("c.tif d.webp", json!({"XResolution": 600})),
        (
            "@png/metadata.png e.tif",
            json!({"ImageDescription": "Drawn test scene", "UserComment": "compressed text"}),
        ),
        ("@exr/half_hdr.exr f.png", json!({"Comment": "Drawn test scene"})),
    ] {
        sandbox.denoise(line).ends(0, &[]);
        assert_tags(&sandbox.tags(line.split(' ').nth(1).unwrap()), &[expected]);
    }
}

#[test]
#[ignore = "needs ExifTool"]
fn strip_keeps_only_colour() {
    let sandbox = Sandbox::new();
    for output in ["a.jpg", "a.png", "a.tif", "a.webp"] {
        assert_eq!(
            sandbox
                .denoise(&format!("@jpeg/metadata_wide_gamut.jpg {output} --strip -q"))
                .ends(0, &[])
                .stderr,
            ""
        );
        let tags = sandbox.tags(output);
        assert_tags(&tags, &[json!({"ProfileDescription": "Test wide gamut 1.8", "ThumbnailImage": null})]);
        for word in ["TestMake", "GPS", "Rating", "Drawn test scene", "test comment"] {
            assert!(!tags.to_string().contains(word), "{word} in {output}");
        }
    }
    sandbox.copy("names/twin.jpg", "adobe.jpg");
    sandbox.set_tags("adobe.jpg", "-InteropIndex=R03 -ColorSpace=65535 -Artist=Someone");
    sandbox.denoise("adobe.jpg b.jpg --strip").ends(0, &[]);
    assert_tags(&sandbox.tags("b.jpg"), &[json!({"InteropIndex": "R03", "Artist": null})]);
}

#[test]
fn what_a_format_cannot_hold_is_named() {
    let sandbox = Sandbox::new();
    let all = ["warning: ", "ICC profile", "EXIF", "XMP", "IPTC", "resolution"];
    sandbox.denoise("@tiff/rgb16_metadata.tif a.ppm").ends(0, &all);
    sandbox.denoise("@tiff/rgb16_metadata.tif a.exr").ends(0, &all);
    sandbox.denoise("@png/rgba16.png a.jpg").ends(0, &["alpha", "16-bit"]);
    sandbox.denoise("@exr/half_hdr.exr a.png").ends(0, &["values above 1", "float"]);
    sandbox.denoise("@jpeg/grey.jpg a.webp").ends(0, &["grey ICC profile"]);
}

#[test]
#[ignore = "needs ExifTool"]
fn each_orientation_shows_upright_exactly_once() {
    let sandbox = Sandbox::new();
    for tag in 1..=8 {
        sandbox.copy("png/rgb8.png", "in.png");
        sandbox.set_tags("in.png", &format!("-EXIF:Orientation={tag} -XMP:Orientation={tag}"));
        let mut upright = image::open(input("png/rgb8.png")).unwrap();
        upright.apply_orientation(Orientation::from_exif(tag).unwrap());
        upright.save(sandbox.path("upright.png")).unwrap();
        let upright = sandbox.pixels("upright.png");
        for line in ["a.ppm", "a.png --strip", "a.webp"] {
            assert_eq!(sandbox.result(&format!("in.png {line} --strength 0")), upright, "{tag} {line}");
        }
        assert_eq!(
            Run::of(&mut sandbox.command("exiftool", "-a -n -s3 -Orientation a.webp")).text(),
            "1\n1\n"
        );
        // TIFF keeps the tag, and a crop is of the picture as it is shown.
        sandbox.denoise("in.png a.tif --strength 0 --crop 20x10+3+5").ends(0, &[]);
        assert_eq!(sandbox.result("a.tif b.ppm --strength 0"), upright.crop([3, 5], [20, 10]), "{tag}");
    }
}

#[test]
#[ignore = "needs ExifTool"]
fn a_maker_note_keeps_values_that_overhang_it() {
    let sandbox = Sandbox::new();
    for output in ["a.tif", "a.jpg --crop 9x9+1+1"] {
        sandbox.denoise(&format!("@faults/maker_note_overhang.jpg {output}")).ends(0, &[]);
        assert!(sandbox.tags(&output[..5])["CameraID"].to_string().contains("Drawn test camera"), "{output}");
    }
}

#[test]
#[ignore = "needs Python and ExifTool"]
fn a_maker_note_keeps_values_that_lie_apart_from_it() {
    Sandbox::new().script("maker_notes");
}

/// RAW editors write their TIFFs so.
#[test]
#[ignore = "needs ExifTool"]
fn a_maker_note_far_into_a_tiff_is_moved_with_its_offsets() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@variants/maker_note.jpg near.tif --strength 0").ends(0, &[]);
    sandbox.put("long", "x".repeat(100_000));
    sandbox.set_tags("near.tif", "-XMP:Description<=long");
    assert!(memchr::memmem::find(&sandbox.bytes("near.tif"), b"Test image type") > Some(100_000));
    for output in ["a.tif", "a.png", "a.jpg"] {
        sandbox.denoise(&format!("near.tif {output}")).ends(0, &[]);
        assert_tags(&sandbox.tags(output), &[json!({"CanonImageType": "Test image type", "Warning": null})]);
    }
}

#[test]
#[ignore = "needs ExifTool"]
fn an_encoders_default_resolution_gives_way_to_exif() {
    let sandbox = Sandbox::new();
    for (output, expected) in
        [("a.tif", json!({"XResolution": 300})), ("a.png", json!({"PixelsPerUnitX": 11811}))]
    {
        sandbox.denoise(&format!("@faults/exif_300_jfif_72.jpg {output}")).ends(0, &[]);
        assert_tags(&sandbox.tags(output), &[expected]);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_pngs_curve_still_holds_in_other_formats() {
    Sandbox::new().script("png_curves");
}
