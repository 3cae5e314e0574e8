//! Depth, JPEG quality, conversions between formats, and damage.

use serde_json::json;

use crate::metadata::assert_tags;
use crate::pixels::{Pixels, to_display};
use crate::sandbox::{Sandbox, input};

/// Large enough for every encoder to split it into many strips, and of no round size.
fn large(sandbox: &Sandbox) -> Pixels {
    let small = image::open(input("reference/clean_rgb16.png")).unwrap().to_rgb8();
    let large = image::imageops::resize(&small, 2051, 1703, image::imageops::FilterType::Triangle);
    large.save(sandbox.path("large.ppm")).unwrap();
    sandbox.pixels("large.ppm")
}

#[test]
fn strips_join_into_one_picture_whatever_the_threads() {
    let sandbox = Sandbox::new();
    let original = large(&sandbox);
    for (extension, levels) in [("png", 0.0), ("tif", 0.0), ("pnm", 0.0), ("jpg", 8.0)] {
        let result = sandbox.result(&format!("large.ppm a.{extension} --strength 0 --threads 5"));
        assert!(result.distance(&original).largest() <= levels, "{extension}");
        sandbox.denoise(&format!("large.ppm b.{extension} --strength 0 --threads 1")).ends(0, &[]);
        assert!(sandbox.bytes(&format!("a.{extension}")) == sandbox.bytes(&format!("b.{extension}")));
    }
    let mut encoder = jpeg_encoder::Encoder::new_file(sandbox.path("halved.jpg"), 90).unwrap();
    encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_2_0);
    let samples: Vec<u8> = original.values.iter().map(|value| (value * 255.0).round() as u8).collect();
    encoder.encode(&samples, 2051, 1703, jpeg_encoder::ColorType::Rgb).unwrap();
    assert!(
        sandbox.result("halved.jpg c.jpg --strength 0").distance(&sandbox.pixels("halved.jpg")).largest()
            <= 8.0
    );
}

fn quantisation_steps(file: &[u8]) -> Vec<u8> {
    let starts = file.windows(4).enumerate().filter(|(_, bytes)| *bytes == [0xFF, 0xDB, 0, 67]);
    starts.flat_map(|(at, _)| &file[at + 5..at + 69]).copied().collect()
}

#[test]
fn jpeg_is_no_coarser_than_its_input() {
    let sandbox = Sandbox::new();
    let steps = |line: &str| {
        sandbox.denoise(&format!("{line} --overwrite")).ends(0, &[]);
        quantisation_steps(&sandbox.bytes(line.split(' ').nth(1).unwrap()))
    };
    let (fine, usual) = (steps("@png/rgb8.png 98.jpg --quality 98"), steps("@png/rgb8.png 95.jpg"));
    assert!(fine.len() == 128 && fine != usual);
    assert_eq!(steps("98.jpg a.jpg"), fine);
    assert_ne!(steps("98.jpg 40.jpg --quality 40"), usual);
    assert_eq!(steps("40.jpg a.jpg"), usual);
}

#[test]
#[ignore = "needs ExifTool"]
fn jpeg_keeps_its_subsampling() {
    let sandbox = Sandbox::new();
    for (name, subsampling) in
        [("baseline_420", "2 2"), ("orientation6", "2 1"), ("metadata_wide_gamut", "1 1")]
    {
        sandbox.denoise(&format!("@jpeg/{name}.jpg a.jpg")).ends(0, &[]);
        assert_tags(&sandbox.tags("a.jpg"), &[json!({"YCbCrSubSampling": subsampling})]);
    }
}

#[test]
fn a_deeper_output_gets_the_finer_result() {
    let sandbox = Sandbox::new();
    let narrow = sandbox.result("@png/rgb8.png 8.png --kernels plain");
    for (line, depth) in [("16.png --depth 16", "u16"), ("32.tif --depth 32", "f32")] {
        let wide = sandbox.result(&format!("@png/rgb8.png {line} --kernels plain"));
        let error = wide.map(|value| value.clamp(0.0, 1.0)).distance(&narrow);
        assert!(wide.depth == depth && error.largest() < 0.51 && error.rms() > 0.2);
    }
    assert_eq!(sandbox.result("32.tif back.png --depth 8 --strength 0").values, narrow.values);
}

#[test]
fn linear_and_display_pictures_convert_to_look_alike() {
    let sandbox = Sandbox::new();
    let display = sandbox.result("@png/rgb16.png a.png");
    sandbox.denoise("@png/rgb16.png linear.exr --strength 0").ends(0, &[]);
    let linear = sandbox.result("linear.exr a.exr").map(to_display);
    // One keeps the mean of the light, and the other that of the display values.
    assert!(linear.distance(&display).rms() < 1.5);
    assert!(sandbox.result("linear.exr b.png").distance(&linear).largest() < 0.05);
    let forced = sandbox.result("linear.exr b.exr --transfer display");
    assert!(forced.map(to_display).distance(&linear).rms() > 1.0);
}

#[test]
fn alpha_is_converted_with_its_colour() {
    let (sandbox, straight) = (Sandbox::new(), Pixels::read(&input("png/rgba16.png")));
    let premultiplied = sandbox.result("@png/rgba16.png a.exr --strength 0");
    assert!(straight.places().all(|(x, y)| premultiplied.at(x, y)[2] <= straight.opacity(x, y)));
    let back = sandbox.result("a.exr a.png --strength 0");
    assert!(back.less(&straight, |x, y| straight.opacity(x, y) > 0.0).largest() < 0.01);
    assert_eq!(sandbox.result("@png/rgba8_garbage_under_alpha.png a.ppm").at(95, 0), [1.0; 3]);
}

#[test]
fn a_truncated_file_of_any_format_is_refused() {
    let sandbox = Sandbox::new();
    let names = [
        "png/interlaced.png",
        "jpeg/progressive_restart.jpg",
        "tiff/rgb16_tiled_deflate.tif",
        "tiff/rgb16_planar.tif",
    ];
    let more = ["webp/lossy.webp", "webp/lossless_metadata.webp", "exr/half_hdr.exr", "variants/grey10.pgm"];
    for name in names.into_iter().chain(more) {
        let whole = std::fs::read(input(name)).unwrap();
        for length in [13, 100, whole.len() / 2, whole.len() - 20] {
            sandbox.put(&format!("in/{length}-{}", name.replace('/', "-")), &whole[..length]);
        }
    }
    let progressive = std::fs::read(input("jpeg/progressive_restart.jpg")).unwrap();
    let last_scan = progressive.windows(2).rposition(|marker| marker == [0xFF, 0xDA]).unwrap();
    sandbox.put("in/closed-early.jpg", [&progressive[..last_scan], &[0xFF, 0xD9]].concat());
    sandbox.denoise("in out").ends(1, &["33 of 33 pictures failed"]);
    assert!(sandbox.files("out").is_empty());
}

#[test]
fn limits_are_named() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@png/rgb8.png a.png --max-pixels 6143").ends(1, &["96x64", "--max-pixels"]);
    sandbox.denoise("@png/rgb8.png a.png --max-pixels 6144").ends(0, &[]);
    sandbox.put("wide.pgm", b"P5 70000 1 255\n");
    sandbox.denoise("wide.pgm a.jpg").ends(1, &["70000x1", "65500"]);
    sandbox.put("wider.pgm", b"P5 2000000 1 255\n");
    sandbox.denoise("wider.pgm a.png").ends(1, &["1000000 pixels a side"]);
}
