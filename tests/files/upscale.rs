//! `d4r upscale`. Nothing here depends on the exact weights.

use image::imageops::{FilterType, resize};
use image::{Rgb, Rgb32FImage, RgbImage, Rgba, Rgba32FImage, RgbaImage};
use serde_json::json;

use crate::mark::unmarked;
use crate::metadata::{assert_tags, exif};
use crate::pixels::Pixels;
use crate::sandbox::{D4R, FAST, Run, Sandbox, input};

impl Sandbox {
    fn upscale(&self, line: &str) -> Run {
        self.d4r(&format!("upscale {line} {FAST} --look faithful"))
    }

    /// The output is the second word of `line`.
    #[track_caller]
    pub fn upscaled(&self, line: &str) -> Pixels {
        self.upscale(line).ends(0, &[]);
        self.pixels(line.split(' ').nth(1).unwrap())
    }

    fn put_exr(&self, name: &str, picture: &Rgba32FImage) {
        let (width, height) = (picture.width() as usize, picture.height() as usize);
        let pixel = |x, y| <(f32, f32, f32, f32)>::from(picture[(x as u32, y as u32)].0);
        exr::prelude::write_rgba_file(self.path(name), width, height, pixel).unwrap();
    }
}

fn as_image(pixels: &Pixels) -> Rgb32FImage {
    Rgb32FImage::from_raw(pixels.size[0] as u32, pixels.size[1] as u32, pixels.values.clone()).unwrap()
}

#[test]
fn strength_runs_from_catmull_rom_to_a_result_that_is_nearer_the_truth() {
    let sandbox = Sandbox::new();
    // At this size the sample's noise has gone.
    let truth = image::open(input("../../samples/coffee.png")).unwrap().thumbnail_exact(144, 96);
    truth.save(sandbox.path("truth.png")).unwrap();
    for (scale, width, height) in [(1.5, 96, 64), (2.0, 72, 48), (4.0, 36, 24)] {
        truth.resize_exact(width, height, FilterType::CatmullRom).save(sandbox.path("small.png")).unwrap();
        let [plain, half, full] = [0.0, 0.5, 1.0].map(|strength| {
            sandbox.upscaled(&format!("small.png a.png --depth 16 --scale {scale} --strength {strength}"))
        });
        let expected = resize(&as_image(&sandbox.pixels("small.png")), 144, 96, FilterType::CatmullRom);
        assert!(plain.distance(&Pixels { values: expected.into_raw(), ..plain }).largest() < 0.01);
        // Where either end is clipped, the middle is not their mean.
        let ends = plain.values.iter().zip(&full.values).zip(&half.values);
        let mut inside = ends.filter(|((a, b), _)| a.min(**b) > 0.0 && a.max(**b) < 1.0);
        assert!(inside.all(|((a, b), half)| 255.0 * ((a + b) / 2.0 - half).abs() < 0.1), "at {scale}");
        let truth = sandbox.pixels("truth.png");
        assert!(full.distance(&truth).rms() < plain.distance(&truth).rms(), "at {scale}");
    }
}

#[test]
fn every_kind_of_picture_keeps_its_channels_and_depth() {
    let sandbox = Sandbox::new();
    for name in [
        "png/grey16.png",
        "png/grey_alpha8.png",
        "png/rgba16.png",
        "tiff/float32_linear.tif",
        "exr/half_hdr.exr",
        "exr/half_nan_inf.exr",
        "sizes/1x1.png",
        "sizes/257x3.png",
        "../scenes/range_thermal.tif",
    ] {
        let (small, extension) = (Pixels::read(&input(name)), &name[name.len() - 3..]);
        let large = sandbox.upscaled(&format!("@{name} a.{extension} --scale 1.3"));
        let size = small.size.map(|side| (side as f64 * 1.3).round() as usize);
        assert_eq!(large.kind(), (size, small.channels, small.depth), "{name}");
        assert!(large.values.iter().all(|value| value.is_finite()), "{name}");
        let mean = |pixels: &Pixels| {
            let visible = |(x, y)| pixels.at(x, y)[0] * pixels.opacity(x, y);
            pixels.places().map(visible).filter(|value| value.is_finite()).sum::<f32>()
                / pixels.places().count() as f32
        };
        assert!((mean(&large) / mean(&small) - 1.0).abs() < 0.08, "{name}");
    }
}

#[test]
fn a_crop_or_a_tile_is_the_same_part_of_the_whole_result() {
    let sandbox = Sandbox::new();
    // A PNG is written upright.
    for (name, scale) in [("jpeg/orientation6.jpg", 3.7), ("png/rgba16.png", 1.5)] {
        let line = format!("@{name} a.png --scale {scale}");
        let whole = sandbox.upscaled(&line);
        assert_eq!(sandbox.upscaled(&format!("{line} --crop 50x31+77+9")), whole.crop([77, 9], [50, 31]));
        assert_eq!(sandbox.upscaled(&format!("{line} --tile 1")), whole);
    }
    sandbox.upscale("@png/rgb8.png a.png --crop 100x10+100+0").ends(1, &["outside the 192x128"]);
}

#[test]
fn a_size_is_fitted_by_the_upright_picture() {
    let sandbox = Sandbox::new();
    for (size, expected) in [("150x", [150, 100]), ("x80", [120, 80]), ("300x70", [105, 70])] {
        let line = format!("@jpeg/orientation6.jpg a.png --strength 0 --size {size}");
        assert_eq!(sandbox.upscaled(&line).size, expected);
    }
    sandbox.upscale("@jpeg/orientation6.jpg b.png --size 90x").ends(1, &["orientation6", "96x64", "1 to 4"]);
    sandbox.upscale("@png/rgb8.png b.png --size x300").ends(1, &["4.6875", "1 to 4"]);
    for wrong in ["--scale 0.5", "--scale 5", "--size x", "--size 0x9", "--size 9x9 --scale 2", "--sigma 9"] {
        sandbox.upscale(&format!("@png/rgb8.png b.png {wrong}")).ends(2, &[]);
    }
    assert_eq!(sandbox.files(""), ["a.png"]);
}

#[test]
fn limits_apply_to_the_output_and_are_checked_from_the_header() {
    let sandbox = Sandbox::new();
    sandbox.put("header.pgm", "P5 9000 9000 255\n");
    sandbox.upscale("header.pgm a.png --scale 3").ends(1, &["header.pgm", "27000x27000", "--max-pixels"]);
    sandbox.upscale("header.pgm a.webp").ends(1, &["18000x18000 does not fit WebP"]);
    sandbox.upscale("@png/rgb8.png a.png --max-pixels 24575").ends(1, &["192x128"]);
    sandbox.upscale("@png/rgb8.png a.png --max-pixels 7000 --crop 20x20+0+0").ends(0, &[]);
}

#[test]
fn folders_pipes_and_json_work_as_for_denoising() {
    let sandbox = Sandbox::with_pictures(2);
    let lines = sandbox.upscale("in out --json").ends(0, &["upscaled 2 pictures"]).json_lines();
    let width = 2 * sandbox.pixels("in/00.png").size[0];
    assert!(lines.iter().all(|line| line["task"] == "upscale" && line["width"] == width), "{lines:?}");
    assert!(lines[0]["removed"].as_f64().unwrap() > 0.1);
    sandbox.upscale("in/00.png").ends(0, &["00.upscaled.png"]);
    let mut command = sandbox.command(D4R, &format!("upscale - - {FAST} --look faithful"));
    let piped = Run::of(command.stdin(std::fs::File::open(sandbox.path("in/00.png")).unwrap())).stdout;
    assert!(
        ["in/00.upscaled.png", "out/00.png"]
            .iter()
            .all(|name| unmarked(&sandbox.bytes(name)) == unmarked(&piped))
    );

    let denoising = input("../../models/fast.safetensors");
    Run::of(sandbox.command(D4R, "upscale in/00.png a.png --model").arg(denoising))
        .ends(1, &["`upscale` model"]);
}

/// How much of a pixel a disc covers.
fn disc(x: u32, y: u32, [across, down, radius]: [f32; 3]) -> f32 {
    (radius + 0.5 - (x as f32 + 0.5 - across).hypot(y as f32 + 0.5 - down)).clamp(0.0, 1.0)
}

#[test]
fn an_outline_gets_sharp_and_has_no_fringe() {
    let sandbox = Sandbox::new();
    let (discs, colours) = ([[12.0, 20.0, 7.3], [42.0, 20.0, 15.6]], [[230, 40, 40], [40, 60, 230]]);
    let small = RgbaImage::from_fn(64, 40, |x, y| {
        let (opacity, [red, green, blue]) =
            (disc(x, y, discs[usize::from(x > 22)]), colours[usize::from(x > 22)]);
        Rgba(if opacity > 0.0 { [red, green, blue, (opacity * 255.0).round() as u8] } else { [0, 255, 0, 0] })
    });
    small.save(sandbox.path("small.png")).unwrap();
    let [plain, sharp] =
        [0, 1].map(|at| sandbox.upscaled(&format!("small.png a.png --scale 3 --strength {at}")));

    let truth = |x: usize, y: usize, grown: f32| {
        let [across, down, radius] = discs[usize::from(x > 68)].map(|length| 3.0 * length);
        disc(x as u32, y as u32, [across, down, radius + grown])
    };
    let error = |large: &Pixels| -> f32 {
        large.places().map(|(x, y)| (large.opacity(x, y) - truth(x, y, 0.0)).powi(2)).sum()
    };
    assert!(error(&sharp) < 0.7 * error(&plain), "{} against {}", error(&sharp), error(&plain));
    for (x, y) in sharp.places() {
        let (pixel, own) = (sharp.at(x, y), colours[usize::from(x > 68)]);
        assert!(truth(x, y, 6.0) > 0.0 || pixel[3] == 0.0, "haze at {x},{y}");
        assert!(truth(x, y, -6.0) < 1.0 || pixel[3] == 1.0, "a hole at {x},{y}");
        let fringe = (0..3).map(|at| (255.0 * pixel[at] - f32::from(own[at])).abs()).fold(0.0, f32::max);
        assert!(fringe * pixel[3] < 8.0, "{pixel:?} at {x},{y}");
    }
}

#[test]
fn an_hdr_sun_gets_no_bright_rim() {
    let brightest = |pixels: Pixels| pixels.values.into_iter().fold(0.0, f32::max);
    let sun = brightest(Pixels::read(&input("exr/half_hdr.exr")));
    for strength in [0, 1] {
        let large = Sandbox::new().upscaled(&format!("@exr/half_hdr.exr a.exr --strength {strength}"));
        assert!((0.9..1.02).contains(&(brightest(large) / sun)), "at strength {strength}");
    }
}

#[test]
fn a_star_gets_no_ring_and_a_glow_without_opacity_stays() {
    let sandbox = Sandbox::new();
    let pixel = |x, y| match (x, y) {
        (10, 10) => Rgba([5000.0, 5000.0, 5000.0, 1.0]),
        (..24, _) => Rgba([0.2, 0.2, 0.2, 1.0]),
        _ => Rgba([0.7, 0.0, 0.0, 0.0]),
    };
    sandbox.put_exr("small.exr", &Rgba32FImage::from_fn(40, 24, pixel));
    let large = sandbox.upscaled("small.exr a.exr");
    let around = large.crop([10, 10], [22, 22]);
    let light: f32 = around.places().map(|(x, y)| around.at(x, y)[1]).sum();
    assert!((light / 4.0 / 5000.0 - 1.0).abs() < 0.05, "{light}");
    assert!(around.values.iter().all(|value| *value > 0.0));
    assert_eq!(large.at(70, 20), [0.7, 0.0, 0.0, 0.0]);
}

#[test]
fn other_channels_are_enlarged_without_blending() {
    let sandbox = Sandbox::new();
    sandbox.upscale("@variants/depth.exr a.exr --strength 0").ends(0, &[]);
    let [small, large] = [input("variants/depth.exr"), sandbox.path("a.exr")].map(|path| {
        let layer = exr::prelude::read_first_flat_layer_from_file(path).unwrap().layer_data;
        let depths = layer.channel_data.list.iter().find(|channel| channel.name.eq("Z")).unwrap();
        let values = depths.sample_data.values_as_f32().collect();
        Pixels { size: [layer.size.0, layer.size.1], channels: 1, depth: "f32", values }
    });
    assert_eq!(large.size, small.size.map(|side| 2 * side));
    assert!(large.places().all(|(x, y)| large.at(x, y) == small.at(x / 2, y / 2)));
}

#[test]
fn scale_1_repairs_a_jpeg_and_grey_stays_grey() {
    let sandbox = Sandbox::new();
    let scene = |x, y| crate::pixels::scene(x as usize, y as usize, [96, 64])[1];
    let truth = RgbImage::from_fn(96, 64, |x, y| Rgb([(255.0 * scene(x, y)) as u8; 3]));
    truth.save(sandbox.path("truth.png")).unwrap();
    let damaged = sandbox.result("truth.png small.jpg --strength 0 --quality 25");
    sandbox.d4r("upscale small.jpg a.png --scale 1 --look faithful --device cpu").ends(0, &[]);
    let [repaired, truth] = ["a.png", "truth.png"].map(|name| sandbox.pixels(name));
    assert!(repaired.distance(&truth).rms() < 0.8 * damaged.distance(&truth).rms());
    assert!(repaired.values.chunks(3).all(|rgb| rgb[0] == rgb[1] && rgb[1] == rgb[2]));
}

#[test]
#[ignore = "needs ExifTool"]
fn the_print_size_stays_and_size_tags_follow() {
    let sandbox = Sandbox::new();
    sandbox.copy("jpeg/metadata_wide_gamut.jpg", "small.jpg");
    sandbox.copy("variants/tiny.jpg", "thumbnail.jpg");
    let sizes = "-ExifImageWidth=96 -ExifImageHeight=64 -EXIF:FocalPlaneXResolution=1001";
    sandbox.set_tags("small.jpg", &format!("{sizes} -ThumbnailImage<=thumbnail.jpg"));
    let tags = json!({"ImageWidth": 144, "ExifImageWidth": 144, "ExifImageHeight": 96, "Warning": null});
    for name in ["a.jpg", "a.tif", "a.png", "a.webp"] {
        sandbox.upscale(&format!("small.jpg {name} --scale 1.5 --strength 0")).ends(0, &[]);
        let densities = json!({"XResolution": 450, "YResolution": 450, "FocalPlaneXResolution": 1501.5});
        assert_tags(&sandbox.tags(name), &[exif(), tags.clone(), densities]);
    }
    assert!(sandbox.tags("a.jpg")["ThumbnailImage"].is_null(), "no preview outlives the old pixels");
    assert_tags(&sandbox.tags("a.png"), &[json!({"PixelsPerUnitX": 450.0 / 0.0254})]);
}
