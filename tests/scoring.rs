//! `d4r eval` and `d4r noise`, as a user runs them.

mod support;

use std::path::Path;

use assert_cmd::assert::Assert;
use image::{GrayImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba};
use serde_json::Value;
use support::golden;
use tempfile::tempdir;

fn d4r(folder: &Path, line: &str) -> Assert {
    assert_cmd::cargo::cargo_bin_cmd!("d4r").current_dir(folder).args(line.split(' ')).assert()
}

fn eval(folder: &Path, options: &str) -> Value {
    let run = d4r(folder, format!("eval . --model fast --device cpu --json {options}").trim()).success();
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

#[track_caller]
fn assert_fails(run: Assert, status: i32, words: &[&str]) {
    let run = run.code(status).stdout("");
    let message = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

fn ramp(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| Rgb([(90 + x) as u8, (90 + y) as u8, 128]))
}

#[test]
fn pairs_score_what_the_golden_result_scores() {
    let folder = tempdir().unwrap();
    let (input, result) = (golden::input(), golden::result("fast", "blind"));
    let mut expected = Vec::new();
    for (name, offset) in [("a", 4.0), ("b.2", 16.0)] {
        let level = |value: f32| (value.clamp(0.0, 1.0) * 255.0).round();
        let clean: Vec<u8> = result.rgb.iter().map(|&value| (level(value) + offset) as u8).collect();
        let errors = result.rgb.iter().zip(&clean).map(|(&a, &b)| f64::from(level(a) - f32::from(b)).powi(2));
        expected.push(10.0 * (255.0 * 255.0 * clean.len() as f64 / errors.sum::<f64>()).log10());
        let clean = RgbImage::from_raw(input.width as u32, input.height as u32, clean).unwrap();
        clean.save(folder.path().join(format!("{name}.clean.ppm"))).unwrap();
        let noisy = folder.path().join(format!("{name}.noisy.png"));
        std::fs::copy(golden::repository_path("tests/golden/input.png"), noisy).unwrap();
    }
    std::fs::write(folder.path().join("a.noisy.xmp"), "a sidecar").unwrap();

    let report = eval(folder.path(), "--kernels plain");
    let near = |score: &Value, expected: f64| (score["psnr"].as_f64().unwrap() - expected).abs() < 0.002;
    assert_eq!(report["pictures"][1]["name"], "b.2");
    assert!(near(&report["pictures"][0], expected[0]), "{report}");
    assert!(near(&report["mean"], (expected[0] + expected[1]) / 2.0), "{report}");
    assert!(report["mean"]["ssim"].as_f64() > report["mean"]["noisy_ssim"].as_f64());
    assert_eq!([&report["model"], &report["device"]], ["fast", "cpu"]);

    let run = d4r(folder.path(), "eval . --model fast --device cpu --kernels plain").success();
    let table = String::from_utf8_lossy(&run.get_output().stdout);
    let mean = format!("{:.2}", report["mean"]["psnr"].as_f64().unwrap());
    assert!(table.lines().last().is_some_and(|line| line.starts_with("mean of 2") && line.contains(&mean)));
}

#[test]
fn sigma_adds_that_much_noise_to_the_clean_pictures_alone() {
    let folder = tempdir().unwrap();
    ramp(80, 70).save(folder.path().join("colour.clean.png")).unwrap();
    ramp(8, 8).save(folder.path().join("colour.noisy.png")).unwrap();
    GrayImage::from_pixel(120, 120, Luma([128])).save(folder.path().join("grey.png")).unwrap();
    let report = eval(folder.path(), "--sigma 25");
    let pictures = report["pictures"].as_array().unwrap();
    assert_eq!(pictures.len(), 2);
    for picture in pictures {
        let [before, after] = ["noisy_psnr", "psnr"].map(|key| picture[key].as_f64().unwrap());
        assert!((before - 20.0 * (255.0f64 / 25.0).log10()).abs() < 0.2, "{picture}");
        assert!(after > before + 10.0, "{picture}");
    }
    assert_eq!(report, eval(folder.path(), "--sigma 25 --threads 1"));
}

/// Runs `d4r denoise` without the network, as a converter.
fn convert(folder: &Path, from: &str, to: &str) {
    d4r(folder, &format!("denoise {from} {to} --strength 0")).success();
}

fn psnr(report: &Value, key: &str) -> f64 {
    report["mean"][key].as_f64().unwrap()
}

#[test]
fn twins_are_compared_upright_in_every_orientation() {
    let file = std::fs::read(golden::repository_path("tests/inputs/jpeg/orientation6.jpg")).unwrap();
    let entry = |bytes: &[u8]| bytes == [0x12, 1, 3, 0, 1, 0, 0, 0] || bytes == [1, 0x12, 0, 3, 0, 0, 0, 1];
    let start = file.windows(8).position(entry).unwrap() + 8;
    let at = start + usize::from(file[start] == 0);
    for (orientation, [tagged, upright]) in
        (1..=8).flat_map(|tag| [(tag, ["noisy", "clean"]), (tag, ["clean", "noisy"])])
    {
        let folder = tempdir().unwrap();
        let (tagged, upright) = (format!("a.{tagged}.jpg"), format!("a.{upright}.png"));
        std::fs::write(folder.path().join(&tagged), [&file[..at], &[orientation], &file[at + 1..]].concat())
            .unwrap();
        d4r(folder.path(), &format!("noise {tagged} {upright} --sigma 0")).success();
        assert_eq!(psnr(&eval(folder.path(), ""), "noisy_psnr"), 100.0, "{tagged} at {orientation}");
    }
}

#[test]
fn a_linear_twin_scores_as_its_png_does() {
    let scores = [["png", "png"], ["exr", "png"], ["png", "exr"], ["exr", "exr"]].map(|[noisy, clean]| {
        let folder = tempdir().unwrap();
        for (from, to) in
            [("png/rgb16", format!("a.noisy.{noisy}")), ("reference/clean_rgb16", format!("a.clean.{clean}"))]
        {
            std::fs::copy(
                golden::repository_path(&format!("tests/inputs/{from}.png")),
                folder.path().join("in.png"),
            )
            .unwrap();
            convert(folder.path(), "in.png", &to);
        }
        let report = eval(folder.path(), "");
        [psnr(&report, "noisy_psnr"), psnr(&report, "psnr")]
    });
    let [noisy, result] = scores[0];
    assert!(scores.iter().all(|[a, b]| (a - noisy).abs() < 0.02 && (b - result).abs() < 0.5), "{scores:?}");
}

#[test]
fn a_narrow_range_is_scored_as_the_network_sees_it() {
    let folder = tempdir().unwrap();
    let copy = |from, to| std::fs::copy(golden::repository_path(from), folder.path().join(to)).unwrap();
    copy("tests/scenes/range_dim_float.tif", "a.noisy.tif");
    copy("tests/scenes/clean/range_dim_float.tif", "a.clean.tif");
    let report = eval(folder.path(), "");
    assert!(
        psnr(&report, "noisy_psnr") < 35.0 && psnr(&report, "psnr") > psnr(&report, "noisy_psnr") + 6.0,
        "{report}"
    );
    assert!(psnr(&eval(folder.path(), "--range full"), "noisy_psnr") > 50.0);
}

#[test]
fn bad_folders_get_an_error_that_names_the_file() {
    let folder = tempdir().unwrap();
    let save = |name: &str, width| ramp(width, 8).save(folder.path().join(name)).unwrap();
    let eval = |arguments: &str| d4r(folder.path(), &format!("eval --model fast --device cpu {arguments}"));
    assert_fails(eval("absent"), 1, &["absent"]);
    assert_fails(eval("."), 1, &["no pairs", "--sigma"]);
    assert_fails(eval(". --sigma 5"), 1, &["no clean pictures"]);
    assert_fails(eval(". --sigma 300"), 2, &["0 to 255"]);
    save("a.noisy.png", 8);
    assert_fails(eval("."), 1, &["a.noisy.png", "a.clean.* is missing"]);
    save("a.clean.png", 9);
    assert_fails(eval("."), 1, &["a.noisy.png", "8x8", "a.clean.png", "9x8"]);
    std::fs::write(folder.path().join("a.clean.png"), "not a picture").unwrap();
    assert_fails(eval("."), 1, &["a.clean.png"]);
    save("a.clean.ppm", 8);
    assert_fails(eval("."), 1, &["a.clean.png", "a.clean.ppm"]);
}

#[test]
fn noise_depends_on_the_seed_alone_and_keeps_depth_and_alpha() {
    let folder = tempdir().unwrap();
    let clean = ImageBuffer::from_pixel(100, 100, Rgba([30_000u16, 30_000, 30_000, 1234]));
    clean.save(folder.path().join("in.png")).unwrap();
    let noise = |options: &str| {
        d4r(folder.path(), &format!("noise in.png out.png --sigma 10 {options}")).success();
        image::open(folder.path().join("out.png")).unwrap().as_rgba16().unwrap().clone()
    };
    let noisy = noise("--seed 7");
    assert!(noisy == noise("--seed 7 --threads 1") && noisy != noise("--seed 8"));
    assert!(noisy.pixels().all(|pixel| pixel[3] == 1234));
    let squares = noisy.pixels().flat_map(|pixel| &pixel.0[..3]).map(|&v| (f64::from(v) - 30_000.0).powi(2));
    let deviation = (squares.sum::<f64>() / 30_000.0).sqrt() / 257.0;
    assert!((deviation - 10.0).abs() < 0.2, "{deviation}");
}

#[test]
fn noise_never_writes_to_its_input() {
    let folder = tempdir().unwrap();
    ramp(8, 8).save(folder.path().join("in.png")).unwrap();
    assert_fails(d4r(folder.path(), "noise in.png ./in.png --sigma 10"), 2, &["in.png", "input"]);
    assert_eq!(image::open(folder.path().join("in.png")).unwrap().into_rgb8(), ramp(8, 8));
}

#[test]
fn an_upscale_is_scored_against_the_picture_that_was_shrunk() {
    use image::imageops::{FilterType::CatmullRom, crop_imm, resize};

    let folder = tempdir().unwrap();
    let whole = image::open(golden::repository_path("samples/coffee.png"))
        .unwrap()
        .thumbnail_exact(150, 100)
        .into_rgb8();
    whole.save(folder.path().join("a.png")).unwrap();
    // The last column and two rows are beyond the small picture.
    let clean = crop_imm(&whole, 30, 10, 96, 63).to_image();
    let plain = resize(&resize(&clean, 32, 21, CatmullRom), 96, 63, CatmullRom);
    let errors = plain.iter().zip(clean.iter()).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2));
    let expected = 10.0 * (255.0 * 255.0 * clean.len() as f64 / errors.sum::<f64>()).log10();

    let [lossless, jpeg] =
        ["", "--quality 30"].map(|more| eval(folder.path(), &format!("--scale 3 --crop 97x65+30+10 {more}")));
    let score = |report: &Value, name: &str| report["mean"][name].as_f64().unwrap();
    assert!((score(&lossless, "noisy_psnr") - expected).abs() < 0.01, "{lossless} against {expected}");
    assert!(score(&lossless, "psnr") > expected && score(&jpeg, "noisy_psnr") < expected - 1.0);
    assert_eq!([&jpeg["scale"], &jpeg["quality"]], [3.0, 30.0]);
    assert_fails(d4r(folder.path(), "eval . --scale 2 --sigma 5"), 2, &["--sigma"]);
}
